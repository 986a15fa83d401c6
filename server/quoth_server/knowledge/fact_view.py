"""A scope's facts as they were known at one time: its claims, read with its speakers' names and its predicates.

From a key's grant to a scope's ledger.
"""

import functools
import itertools
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from quoth_server.domain.claims import Action, Authority, Claim, Origin
from quoth_server.domain.errors import Reason, ServiceError
from quoth_server.domain.keys import ScopeAccess
from quoth_server.domain.scopes import Scope
from quoth_server.index import tokenizer
from quoth_server.index.cache import IndexCache
from quoth_server.index.claim_index import ClaimIndex, key, value_key
from quoth_server.index.scope_index import ScopeIndex
from quoth_server.knowledge import predicates
from quoth_server.knowledge.facts import Fact, WeightedClaim, facts_of
from quoth_server.models.current_embedder import CurrentEmbedder, LoadedEmbedder
from quoth_server.store import scopes
from quoth_server.store.database import Database

REVIEWED = 0.9
"""The confidence of a model's claim that a reviewer has approved. With less it is only an inference."""

_POSSESSIVE = re.compile(r"['’]s$")
_WORTH_KEEPING = 8  # Claims in a slot.
_NAME_WORDS, _MOST_WORDS = 4, 60


class Slot(NamedTuple):
    """What holds at most one fact at a time."""

    subject: str
    predicate: str
    value: str
    """Empty if the predicate holds one value."""


class FactView:
    def __init__(self, scope: Scope, index: ClaimIndex, known_at: int | None = None) -> None:
        self.scope, self.claims, self.subjects = scope, index, index.subjects
        self.predicates = predicates.of_tenant(scope.predicates)
        # A listing asks about the same few names for every fact. These last only as long as the call.
        self.name = functools.cache(index.subjects.name)
        self.main = functools.cache(lambda name: index.subjects.main(key(name)))
        self._known_at = math.inf if known_at is None else known_at

    @classmethod
    def empty(cls, scope: str, dimensions: int = 0) -> "FactView":
        return cls(Scope(0, scope, 0, 0, 0, 0, 0, 0, 0, "{}"), ClaimIndex(dimensions))

    def find(self, claim_id: str) -> Claim:
        """The claim, or for an edit the one that it is about."""
        claim = self.claims.by_id.get(claim_id)
        if claim and claim.target:
            claim = self.claims.by_seq.get(claim.target)
        if claim is None:
            raise no_such_fact()
        return claim

    def slot_of(self, claim: Claim) -> Slot | None:
        """None if the claim counts for nobody."""
        subject, value = self.claims.places.get(claim.seq) or (self.subjects.filed_under(claim), value_key(claim))
        if not subject:
            return None
        predicate = self.predicates[claim.predicate]
        return Slot(self.subjects.main(subject), predicate.group[0], "" if predicate.one else value)

    def stands_alone(self, claim: Claim) -> bool:
        """Whether nothing else bears on a record's claim, as is usual. It is quicker to tell than the facts."""
        slot = None if claim.seq in self.claims.edits else self.slot_of(claim)
        return slot is not None and all(other is claim for other in self.claims_in(slot))

    def undisputed(self, slot: Slot) -> list[Claim]:
        """A slot's claims if they all just state the same, as is usual, and otherwise none. Then their fact holds."""
        claims = list[Claim]()
        for claim in self.claims_in(slot):
            if claim.action is not Action.STATE or claim.until is not None or claim.seq in self.claims.edits:
                return []
            if claims and (claim.predicate, claim.value) != (claims[0].predicate, claims[0].value):
                return []
            claims.append(claim)
        return claims

    def slots(self, subject: str, only: Iterable[str] = (), least: int = 1) -> Iterator[Slot]:
        """In order, for a subject's main key, and for all of its predicates or `only` some: those of `least` claims."""
        shelves = [shelf for own in self.subjects.keys(subject) if (shelf := self.claims.by_subject.get(own))]
        names = set(only) or {name for shelf in shelves for name in shelf}
        for group in sorted({self.predicates[name].group for name in names}):
            sizes = Counter[str]()
            for shelf, name in itertools.product(shelves, group):
                sizes.update({value: len(claims) for value, claims in shelf.get(name, {}).items()})
            if self.predicates[group[0]].one:
                values = [""] * (sizes.total() >= least)
            else:
                general = sizes.pop("", 0)  # A claim without a value bears on them all.
                values = sorted(value for value, size in sizes.items() if size + general >= least)
            yield from (Slot(subject, group[0], value) for value in values)

    def all_subjects(self) -> set[str]:
        return set(map(self.subjects.main, self.claims.by_subject))

    def named_in(self, query: str) -> set[str]:
        """The main keys of the subjects that a query names. "Pier 3" is not named by "Pier 31"."""
        words = [_POSSESSIVE.sub("", key(word)) for word in query.split()[:_MOST_WORDS]]
        named, place = set(), 0
        while place < len(words):
            for length in range(min(_NAME_WORDS, len(words) - place), 0, -1):
                name = " ".join(words[place : place + length])
                main = self.subjects.main(name)
                if name not in tokenizer.STOP_WORDS and any(
                    own in self.claims.by_subject for own in self.subjects.keys(main)
                ):
                    named.add(main)
                    break
            place += length
        return named

    def claims_in(self, slot: Slot) -> Iterator[Claim]:
        predicate, known_at = self.predicates[slot.predicate], self._known_at
        for own, name in itertools.product(self.subjects.keys(slot.subject), predicate.group):
            if values := self.claims.by_subject.get(own, {}).get(name):
                for value in values if predicate.one else values.keys() & {slot.value, ""}:
                    yield from [claim for claim in values[value].values() if claim.recorded <= known_at]

    def edits_of(self, claim: Claim) -> list[Claim]:
        edits = self.claims.edits.get(claim.seq)
        return [edit for edit in edits.values() if edit.recorded <= self._known_at] if edits else []

    def facts(self, slot: Slot | None) -> list[Fact]:
        return self._worked_out(slot)[0]

    def fact_of(self, claim: Claim) -> Fact | None:
        """The one that a claim states, unless it is retracted or only a rival."""
        return self._worked_out(self.slot_of(claim))[1].get(claim.seq)

    def authority(self, claim: Claim) -> Authority:
        if claim.origin is Origin.CALLER:
            return Authority.EXPLICIT
        if claim.origin is Origin.MODEL and claim.confidence < REVIEWED:
            return Authority.INFERENCE
        own = not claim.subject or self.main(claim.subject) == self.main(self.subjects.speaker(claim))
        return Authority.OWN if own else Authority.HEARSAY

    def subject(self, claim: Claim) -> str:
        """Its present name."""
        return self.name(claim.subject or self.subjects.speaker(claim))

    def entities(self, fact: Fact) -> list[str]:
        named = (self.name(name) for claim in fact.claims for name in claim.entities)
        return list(dict.fromkeys([self.subject(fact.lead), *named]))

    def topics(self, fact: Fact) -> list[str]:
        given = (topic for claim in fact.claims for topic in claim.topics)
        return list(filter(None, dict.fromkeys([self.predicates[fact.lead.predicate].topic, *given])))

    def _worked_out(self, slot: Slot | None) -> tuple[list[Fact], dict[int, Fact]]:
        """A slot's facts, also by the claims that state them."""
        if slot is None:
            return [], {}
        memo, name = self.claims.memo if self._known_at == math.inf else {}, (slot, self.predicates)
        group = self.predicates[slot.predicate].group
        if name in (known := memo.get(slot.subject, {}).get(group, {})):
            return known[name]  # type: ignore[no-any-return]
        facts = facts_of(
            WeightedClaim(claim, self.authority(claim), self.edits_of(claim)) for claim in self.claims_in(slot)
        )
        stating = {claim.seq: fact for fact in facts for claim in fact.claims}
        if len(stating) > _WORTH_KEEPING:
            memo.setdefault(slot.subject, {}).setdefault(group, {})[name] = facts, stating
        return facts, stating


def tags(fact: Fact) -> list[str]:
    return list(dict.fromkeys(tag for claim in fact.claims for tag in claim.tags))


def sources(fact: Fact) -> list[str]:
    return list(dict.fromkeys(claim.record_id for claim in fact.claims if claim.record_id))


def no_such_fact() -> ServiceError:
    return ServiceError(
        Reason.NOT_FOUND, "there is no such fact in this scope, or it was retracted; check the id and the scope"
    )


class FactViews:
    def __init__(self, database: Database, indexes: IndexCache, model: CurrentEmbedder) -> None:
        self.database, self.model, self._indexes = database, model, indexes

    async def open(self, grant: ScopeAccess, known_at: int | None = None) -> FactView:
        return (await self.open_with_model(grant, known_at))[0]

    async def index_of(self, scope_id: int) -> tuple[Scope, ScopeIndex] | None:
        """For background work, which has no key."""
        scope = await scopes.by_id(self.database, scope_id)
        if scope is None:
            return None
        loaded = await self.model.current(scope.model_id)
        index = await self._indexes.get(scope._replace(model_id=loaded.model_id), loaded.encoder.dimensions)
        return scope, index

    async def open_with_model(self, grant: ScopeAccess, known_at: int | None = None) -> tuple[FactView, LoadedEmbedder]:
        """With the model that its vectors come from. A scope that was never written has an empty ledger."""
        while scope := await scopes.find(self.database, grant):
            loaded = await self.model.current(scope.model_id)
            if loaded.model_id == scope.model_id:
                index = await self._indexes.get(scope, loaded.encoder.dimensions)
                if index.model_id == loaded.model_id:  # Otherwise a reindex finished just now.
                    return FactView(scope, index.claims, known_at), loaded
        return FactView.empty(grant.scope, self.model.loaded.encoder.dimensions), self.model.loaded
