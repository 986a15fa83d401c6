"""Facts, as a pure function of claims.

Claims are sorted by what they say and never by when they arrived, so the order of arrival cannot matter, and deleting
a record needs no repair. Intervals are half-open.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

from quoth_server.domain.claims import Action, Authority, Claim, Origin
from quoth_server.domain.days import Precision
from quoth_server.index.claim_index import key


class Status(IntEnum):
    ACTIVE = 1
    SUPERSEDED = 2
    RESOLVED = 3
    ARCHIVED = 4


_MARKS = {Action.REOPEN: Status.ACTIVE, Action.RESOLVE: Status.RESOLVED, Action.ARCHIVE: Status.ARCHIVED}


class WeightedClaim(NamedTuple):
    """A claim, with what it takes the rest of the scope to know."""

    claim: Claim
    authority: Authority
    edits: Sequence[Claim] = ()
    """In the order made."""


@dataclass(slots=True)
class Fact:
    """Only `facts_of` changes one."""

    about: tuple[str, str]
    """The predicate, and the key of the value."""
    claims: list[Claim] = field(default_factory=list)
    """Those that state it, earliest first."""
    lead: Claim = field(init=False)
    """The latest of the strongest, which gives the fact its wording and kind."""
    authority: Authority = Authority.INFERENCE
    mark: Status = Status.ARCHIVED
    """As edits left it. Stating it afresh makes it active again."""
    start: int = 0
    precision: Precision = Precision.SAID
    utc_offset: int = 0
    end: int | None = None
    ended_by: Claim | None = None
    rivals: list[Claim] = field(default_factory=list)

    def holds_at(self, time: int) -> bool:
        return self.start <= time and (self.end is None or time < self.end)

    def status(self, time: int) -> Status:
        ended = self.end is not None and self.end <= time
        return Status.SUPERSEDED if ended and self.mark is Status.ACTIVE else self.mark


class _Step(NamedTuple):
    """They sort in the order in which they take effect, so that of two at one time the stronger has the last word."""

    time: int
    rank: tuple[int, ...]
    denies: bool
    about: tuple[str, str]
    value: str
    claim: Claim
    authority: Authority
    mark: Status = Status.ACTIVE


def facts_of(claims: Iterable[WeightedClaim]) -> list[Fact]:
    """Earliest first, from claims of which at most one value holds at a time."""
    facts: list[Fact] = []
    last: _Step | None = None
    for step in sorted((step for weighed in claims for step in _steps(weighed)), key=lambda step: step[:5]):
        standing = facts[-1] if facts and facts[-1].end is None else None
        same = standing is not None and step.about in (standing.about, (standing.about[0], ""))
        if step.denies and (not same or (standing and _outlasted(standing, step))):
            continue
        if standing and same != (not step.denies) and step.authority < standing.authority:
            standing.rivals.append(step.claim)
        elif standing and step.denies:
            since = step.claim.since if step.time == step.claim.by else step.time
            standing.end, standing.ended_by = since if since > standing.claims[-1].by else step.time, step.claim
        else:
            if standing is None or not same:
                tied = standing and last and standing.claims[0].by == step.time and _is_tie(last, step)
                beaten = facts.pop() if tied else None
                facts.append(Fact(step.about, rivals=[*beaten.rivals, *beaten.claims] if beaten else []))
                if standing and not tied:
                    standing.end, standing.ended_by = step.time, step.claim
            _support(facts[-1], step)
            last = step
    _date(facts)
    return facts


def _steps(weighed: WeightedClaim) -> Iterable[_Step]:
    claim, authority, edits = weighed
    mark, value = Status.ACTIVE, ((claim.predicate, key(claim.value)), claim.value)
    for edit in edits:
        if edit.action is Action.RETRACT:
            return
        authority = Authority.EXPLICIT if edit.action is Action.CONFIRM else authority
        mark = _MARKS.get(edit.action, mark)
    order = (claim.recorded, claim.seq) if claim.origin is Origin.CALLER else (claim.said, claim.turn)
    yield _Step(claim.by, (authority, *order, claim.start), claim.action is Action.DENY, *value, claim, authority, mark)
    if claim.until is not None:  # First at its instant, so that the next stretch can begin there.
        yield _Step(claim.until, (0,), True, *value, claim, authority)
    for edit in edits:
        if edit.action is Action.END:
            yield _Step(edit.by, (Authority.EXPLICIT, edit.recorded, edit.seq), True, *value, edit, Authority.EXPLICIT)


def _outlasted(fact: Fact, step: _Step) -> bool:
    """Whether this is only the end of one assertion, and another goes on."""
    others = (claim for claim in fact.claims if claim.origin is Origin.CALLER)
    return step.claim.until == step.time and any(claim.until is None or claim.until > step.time for claim in others)


def _is_tie(earlier: _Step, later: _Step) -> bool:
    """Whether two values for one instant contradict each other, and neither merely follows the other."""
    if earlier.authority < later.authority:
        return True
    return earlier.rank[:3] == later.rank[:3] and earlier.claim.record_seq != later.claim.record_seq


def _support(fact: Fact, step: _Step) -> None:
    fact.claims.append(step.claim)
    fact.mark = min(fact.mark, step.mark)
    if step.authority >= fact.authority:
        fact.authority, fact.lead = step.authority, step.claim


def _date(facts: Sequence[Fact]) -> None:
    """A fact begins as early as its claims say, but not while the one before it was still being stated."""
    before = None
    for fact in facts:
        fact.start, fact.precision, fact.utc_offset = min(
            (claim.since, claim.precision, claim.utc_offset)
            if before is None or claim.since > before.claims[-1].by or claim.since == claim.by
            else (claim.by, Precision.SAID, claim.utc_offset)
            for claim in fact.claims
        )
        if before and before.end is not None:
            before.end = min(before.end, fact.start)
        before = fact
