"""Reading a ledger: facts that pass a filter, in order or by meaning, and one fact's history.

The people and things that a ledger's facts name, and which of them share a fact.
"""

import asyncio
import heapq
from collections import defaultdict
from collections.abc import AsyncIterator, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple, TypeVar

import numpy as np

from quoth_server.domain.claims import Claim, Kind
from quoth_server.index import tokenizer
from quoth_server.index.claim_index import key
from quoth_server.knowledge import extraction, predicates
from quoth_server.knowledge.fact_view import FactView, Slot, tags
from quoth_server.knowledge.facts import Fact, Status
from quoth_server.models.embedder_pool import EmbedderPool
from quoth_server.models.interface import Floats

T = TypeVar("T")
DuePlace = tuple[int, int, int]

_NEVER_DUE = date.max.toordinal() + 1
_SLOTS_A_TURN = 200  # A few milliseconds. Between turns the event loop serves other calls.
_PAGE_CHARACTERS = 1_000_000
_LEAST_SEARCHED = 50
_WORDS_WEIGHT = 0.3  # Against a cosine: enough for an exact name to beat its near synonyms.


@dataclass(frozen=True, slots=True)
class FactFilter:
    valid_at: int
    all_time: bool = False
    subjects: tuple[str, ...] = ()
    entities: tuple[str, ...] = ()
    predicates: tuple[str, ...] = ()
    kinds: tuple[Kind, ...] = ()
    statuses: tuple[Status, ...] = ()
    topics: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    contested: bool = False

    def may_pass(self, ledger: FactView, slot: Slot) -> bool:
        """Whether a slot's facts are worth working out."""
        if self.contested and (ledger.undisputed(slot) or not _may_have_rivals(ledger, [*ledger.claims_in(slot)])):
            return False
        return not self.kinds or any(claim.kind in self.kinds for claim in ledger.claims_in(slot))

    def passes(self, ledger: FactView, fact: Fact) -> bool:
        status, lead = fact.status(self.valid_at), fact.lead
        if status not in (self.statuses or (Status.ACTIVE, Status.SUPERSEDED)):
            return False
        if not (self.all_time or fact.holds_at(self.valid_at) or (self.statuses and status is Status.SUPERSEDED)):
            return False
        return (
            (not self.kinds or lead.kind in self.kinds)
            and (not self.predicates or lead.predicate in self.predicates)
            and (not self.contested or bool(fact.rivals))
            and (not self.subjects or _meet(ledger, self.subjects, [ledger.subject(lead)]))
            and (not self.entities or _meet(ledger, self.entities, ledger.entities(fact)))
            and (not self.topics or not {*map(key, self.topics)}.isdisjoint(map(key, ledger.topics(fact))))
            and (not self.tags or {*self.tags} <= {*tags(fact)})
        )


class FactResolver:
    """The facts that claims state. Unlike a ledger as known in the past, it works out each slot only once."""

    def __init__(self, ledger: FactView) -> None:
        self._ledger, self._slots, self._facts = ledger, set[Slot | None](), dict[int, Fact]()

    def fact(self, claim: Claim) -> Fact | None:
        if claim.seq not in self._facts and (slot := self._ledger.slot_of(claim)) not in self._slots:
            self._slots.add(slot)
            self._facts.update((own.seq, fact) for fact in self._ledger.facts(slot) for own in fact.claims)
        return self._facts.get(claim.seq)


async def in_turns(items: Iterable[T]) -> AsyncIterator[T]:
    for count, item in enumerate(items, 1):
        yield item
        if count % _SLOTS_A_TURN == 0:
            await asyncio.sleep(0)


def canonical_subjects(ledger: FactView, names: Iterable[str]) -> set[str]:
    return set(map(ledger.main, names))


async def page(ledger: FactView, only: FactFilter, after: Slot | None, size: int) -> tuple[list[Fact], Slot | None]:
    """And the slot after which the next page begins, if there may be one."""
    found: list[Fact] = []
    characters = 0
    async for slot, facts in passing(ledger, only, after):
        found += facts
        characters += sum(map(_characters, facts))
        if len(found) >= size or characters > _PAGE_CHARACTERS:
            return found, slot
    return found, None


async def page_by_due(
    ledger: FactView, only: FactFilter, after: DuePlace | None, size: int
) -> tuple[list[Fact], DuePlace | None]:
    """Like `page`. Each fact stands where its lead claim does, so only those of this page are worked out."""
    claims = (claim for claim in ledger.claims.by_seq.values() if not only.kinds or claim.kind in only.kinds)
    placed = sorted(((claim.due or _NEVER_DUE, claim.since, claim.seq), claim) for claim in claims if not claim.target)
    found, stating, characters = list[Fact](), FactResolver(ledger), 0
    async for place, claim in in_turns(pair for pair in placed if not after or pair[0] > after):
        if (fact := stating.fact(claim)) and fact.lead is claim and only.passes(ledger, fact):
            found.append(fact)
            characters += _characters(fact)
            if len(found) == size or characters > _PAGE_CHARACTERS:
                return found, place
    return found, None


def passing(ledger: FactView, only: FactFilter, after: Slot | None = None) -> AsyncIterator[tuple[Slot, list[Fact]]]:
    return _passing(ledger, only, (slot for slot in _slots(ledger, only, after) if not after or slot > after))


async def search(ledger: FactView, only: FactFilter, query: str, encoder: EmbedderPool, limit: int) -> list[Fact]:
    """The nearest by meaning are ranked again with the words that they share with the query, subject included."""
    wanted, scored = set(tokenizer.of_text(query)), list[tuple[float, Fact]]()
    searches, named = [canonical_subjects(ledger, only.subjects)], ledger.named_in(query)
    # Facts are embedded without their subjects, so a name would only draw those that have a name as their value.
    names = set(tokenizer.of_text(" ".join(named)))
    vector = await encoder.query(" ".join(w for w in query.split() if names.isdisjoint(tokenizer.of_text(w))) or query)
    if named and not only.subjects:
        searches.insert(0, named)
    seen: dict[Slot, float] = {}
    for subjects in searches:
        enough = len(scored) + max(limit, _LEAST_SEARCHED)
        async for slot, facts in _passing(ledger, only, _nearest(ledger, vector, subjects, seen)):
            for fact in facts:
                words = tokenizer.of_text(f"{ledger.subject(fact.lead)} {extraction.sentence(fact.lead)}")
                shared = len(
                    wanted & predicates.query_terms_for(ledger.predicates[fact.lead.predicate]).union(words)
                ) / max(len(wanted), 1)
                scored.append((seen[slot] + _WORDS_WEIGHT * shared, fact))
            if len(scored) >= enough:
                break
    return [fact for _, fact in sorted(scored, key=lambda pair: -pair[0])[:limit]]


def history(ledger: FactView, fact_id: str) -> tuple[list[Fact], list[Claim]]:
    slot = ledger.slot_of(ledger.find(fact_id))
    stated = list(ledger.claims_in(slot)) if slot else []
    edits = [edit for claim in stated for edit in ledger.edits_of(claim)]
    return ledger.facts(slot), sorted([*stated, *edits], key=lambda claim: (claim.recorded, claim.seq))


async def _passing(ledger: FactView, only: FactFilter, slots: Iterable[Slot]) -> AsyncIterator[tuple[Slot, list[Fact]]]:
    async for slot in in_turns(slots):
        if only.may_pass(ledger, slot) and (
            facts := [fact for fact in ledger.facts(slot) if only.passes(ledger, fact)]
        ):
            yield slot, facts


def _slots(ledger: FactView, only: FactFilter, after: Slot | None) -> Iterator[Slot]:
    """In order, all those in which a fact could pass."""
    subjects = canonical_subjects(ledger, only.subjects or only.entities) or ledger.all_subjects()
    ordered = sorted(subject for subject in subjects if not after or subject >= after.subject)
    own = (slot for subject in ordered for slot in ledger.slots(subject, only.predicates, 1 + only.contested))
    if only.subjects or not only.entities:
        return own
    names = (name for subject in subjects for name in ledger.subjects.keys(subject))
    naming = {ledger.slot_of(claim) for name in names for claim in ledger.claims.mentions.get(name, {}).values()}
    return heapq.merge(own, sorted(slot for slot in naming if slot and slot.subject not in subjects))


def _nearest(ledger: FactView, vector: Floats, subjects: set[str], seen: dict[Slot, float]) -> Iterator[Slot]:
    """Those not yet in `seen`, which gets each one's cosine."""
    seqs, cosines = ledger.claims.cosines(vector, subjects)
    for place in np.argsort(-cosines):
        claim = ledger.claims.by_seq.get(int(seqs[place]))
        if claim and (slot := ledger.slot_of(claim)) and slot not in seen:
            seen[slot] = float(cosines[place])
            yield slot


def _may_have_rivals(ledger: FactView, claims: Sequence[Claim]) -> bool:
    """Rivals speak of one instant or differ in authority, which an edit can raise."""
    return len(claims) > 1 and (
        len({claim.by for claim in claims}) < len(claims)
        or len({*map(ledger.authority, claims)}) > 1
        or any(map(ledger.edits_of, claims))
    )


def _characters(fact: Fact) -> int:
    return len(fact.lead.value) + 30 * len(fact.claims)


def _meet(ledger: FactView, wanted: Iterable[str], names: Iterable[str]) -> bool:
    return not canonical_subjects(ledger, wanted).isdisjoint(canonical_subjects(ledger, names))


_FACTS_A_NEIGHBOUR = 3


class Entity(NamedTuple):
    key: str
    name: str
    fact_count: int


class Neighbour(NamedTuple):
    name: str
    facts: list[Fact]


async def page_of_entities(ledger: FactView, prefix: str, after: str, size: int, now: int) -> list[Entity]:
    """By key, from those after one."""
    start, stating, only = f" {key(prefix)}", FactResolver(ledger), FactFilter(now, all_time=True)
    mains = set(map(ledger.subjects.main, (*ledger.claims.by_subject, *ledger.claims.mentions)))
    found: list[Entity] = []
    async for main in in_turns(sorted(main for main in mains if main > after and start in f" {main}")):
        counted: dict[int, Claim] = {}
        async for claim in in_turns(list(_naming(ledger, main))):
            if (fact := stating.fact(claim)) and only.passes(ledger, fact):
                counted.setdefault(fact.lead.seq, claim)
        if counted:
            found.append(Entity(main, _names(ledger, next(iter(counted.values())))[main], len(counted)))
        if len(found) == size:
            break
    return found


async def neighbours(ledger: FactView, entity: str, only: FactFilter, limit: int) -> list[Neighbour]:
    """They are ranked by claims, so that facts need to be worked out only for the first."""
    main, stating, shared = ledger.main(entity), FactResolver(ledger), defaultdict[str, list[Claim]](list)
    async for claim in in_turns([claim for claim in _naming(ledger, main) if claim.entities]):
        for other in _names(ledger, claim).keys() - {main}:
            shared[other].append(claim)
    found: list[Neighbour] = []
    async for other in in_turns(sorted(shared, key=lambda other: (-len(shared[other]), other))):
        facts: dict[int, Fact] = {}
        async for claim in in_turns(sorted(shared[other], key=lambda claim: -claim.seq)):
            if (fact := stating.fact(claim)) and only.passes(ledger, fact):
                facts[fact.lead.seq], name = fact, _names(ledger, claim)[other]
                if len(facts) == _FACTS_A_NEIGHBOUR:
                    break
        if facts:
            found.append(Neighbour(name, list(facts.values())))
        if len(found) == limit:
            break
    return found


def _naming(ledger: FactView, main: str) -> Iterator[Claim]:
    """The claims about an entity, and those with it in their values. One may be both."""
    for own in ledger.subjects.keys(main):
        for values in ledger.claims.by_subject.get(own, {}).values():
            for claims in values.values():
                yield from claims.values()
        yield from ledger.claims.mentions.get(own, {}).values()


def _names(ledger: FactView, claim: Claim) -> dict[str, str]:
    """The present names of those in a claim, by their main keys."""
    written = (*claim.entities, claim.subject or ledger.subjects.speaker(claim))
    return {ledger.main(name): ledger.name(name) for name in written}
