"""A scope's facts as they were known at one time: its claims, read with its speakers' names and its predicates."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from quoth_server.domain.claims import Action, Authority, Claim, Origin
from quoth_server.domain.errors import Reason, ServiceError
from quoth_server.domain.scopes import Scope
from quoth_server.index import terms
from quoth_server.index.claim_index import ClaimIndex, value_key
from quoth_server.index.subjects import key
from quoth_server.knowledge import predicates
from quoth_server.knowledge.facts import Fact, Weighed, facts_of

DOUBTFUL = 0.6
"""A claim with less confidence than this is only an inference."""

_POSSESSIVE = re.compile(r"['’]s$")
_NAME_WORDS, _MOST_WORDS = 4, 60


class Slot(NamedTuple):
    """What holds at most one fact at a time."""

    subject: str
    predicate: str
    value: str
    """Empty if the predicate holds one value."""


class Ledger:
    def __init__(self, scope: Scope, index: ClaimIndex, known_at: int | None = None) -> None:
        self.scope, self.claims, self.subjects = scope, index, index.subjects
        self.predicates = predicates.of_tenant(scope.predicates)
        self._known_at = float("inf") if known_at is None else known_at

    @classmethod
    def empty(cls, scope: str, dimensions: int = 0) -> "Ledger":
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
        if not (subject := self.subjects.filed_under(claim)):
            return None
        value = "" if self.predicates[claim.predicate].one else value_key(claim)
        return Slot(self.subjects.main(subject), claim.predicate, value)

    def slots(self, subject: str, only: Iterable[str] = ()) -> Iterator[Slot]:
        """In order, for a subject's main key, and for all of its predicates or `only` some."""
        shelves = [shelf for own in self.subjects.keys(subject) if (shelf := self.claims.shelves.get(own))]
        for name in sorted(set(only) or {name for shelf in shelves for name in shelf}):
            values = {value for shelf in shelves for value in shelf.get(name, ())}
            for value in [""] if values and self.predicates[name].one else sorted(values - {""}):
                yield Slot(subject, name, value)

    def all_subjects(self) -> set[str]:
        return set(map(self.subjects.main, self.claims.shelves))

    def named_in(self, query: str) -> set[str]:
        """The main keys of the subjects that a query names. "Pier 3" is not named by "Pier 31"."""
        words = [_POSSESSIVE.sub("", key(word)) for word in query.split()[:_MOST_WORDS]]
        named, place = set(), 0
        while place < len(words):
            for length in range(min(_NAME_WORDS, len(words) - place), 0, -1):
                name = " ".join(words[place : place + length])
                main = self.subjects.main(name)
                if name not in terms.STOP_WORDS and any(own in self.claims.shelves for own in self.subjects.keys(main)):
                    named.add(main)
                    break
            place += length
        return named

    def claims_in(self, slot: Slot) -> Iterator[Claim]:
        predicate = self.predicates[slot.predicate]
        for own in self.subjects.keys(slot.subject):
            shelf = self.claims.shelves.get(own, {})
            values = shelf.get(slot.predicate, {})
            for value in values if predicate.one else {slot.value, ""}:
                yield from (claim for claim in values.get(value, {}).values() if claim.recorded <= self._known_at)
            for claim in shelf.get(predicate.opposite, {}).get(slot.value, {}).values():
                if claim.action is Action.STATE and claim.recorded <= self._known_at:
                    yield claim._replace(action=Action.DENY, until=None)

    def edits_of(self, claim: Claim) -> list[Claim]:
        return [edit for edit in self.claims.edits.get(claim.seq, {}).values() if edit.recorded <= self._known_at]

    def facts(self, slot: Slot | None) -> list[Fact]:
        claims = self.claims_in(slot) if slot else ()
        return facts_of(Weighed(claim, self.authority(claim), self.edits_of(claim)) for claim in claims)

    def fact_of(self, claim: Claim) -> Fact | None:
        """The one that a claim states, unless it is retracted or only a rival."""
        return next((fact for fact in self.facts(self.slot_of(claim)) if claim in fact.claims), None)

    def authority(self, claim: Claim) -> Authority:
        if claim.origin is Origin.CALLER:
            return Authority.EXPLICIT
        if claim.origin is Origin.MODEL and claim.confidence < DOUBTFUL:
            return Authority.INFERENCE
        main = self.subjects.main
        own = not claim.subject or main(key(claim.subject)) == main(key(self.subjects.speaker(claim)))
        return Authority.OWN if own else Authority.HEARSAY

    def subject(self, claim: Claim) -> str:
        """Its present name."""
        return self.subjects.name(claim.subject or self.subjects.speaker(claim))

    def entities(self, fact: Fact) -> list[str]:
        named = (self.subjects.name(name) for claim in fact.claims for name in claim.entities)
        return list(dict.fromkeys([self.subject(fact.lead), *named]))

    def topics(self, fact: Fact) -> list[str]:
        given = (topic for claim in fact.claims for topic in claim.topics)
        return list(filter(None, dict.fromkeys([self.predicates[fact.lead.predicate].topic, *given])))


def tags(fact: Fact) -> list[str]:
    return list(dict.fromkeys(tag for claim in fact.claims for tag in claim.tags))


def sources(fact: Fact) -> list[str]:
    return list(dict.fromkeys(claim.record_id for claim in fact.claims if claim.record_id))


def no_such_fact() -> ServiceError:
    return ServiceError(
        Reason.NOT_FOUND, "there is no such fact in this scope, or it was retracted; check the id and the scope"
    )
