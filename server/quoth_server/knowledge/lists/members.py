"""Gather the facts that may be members of a list."""

import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from quoth_server.domain.claims import Claim
from quoth_server.domain.times import Days
from quoth_server.knowledge.fact_view import FactView
from quoth_server.knowledge.facts import Fact, FactStatus

MAX_MEMBERS = 100
"""How many members are compared with each other. A count of only some is still the fewest that there can be."""

_MAX_SLOTS = 1_000


class Member(NamedTuple):
    """One entry of a list."""

    fact: Fact
    claim: Claim
    """The claim that it is worded and cited by."""
    days: Days | None = None
    """When a visit was, if that is known."""
    ended: bool = False
    doubtful: bool = False
    """Later words may have ended it."""
    doubt: Claim | None = None
    """The latest of those words that may be quoted."""
    counted: bool = True
    """False if it may lie outside the period or the class that was asked about."""
    country: str = ""
    """In a list of countries, the one that the visited place lies in."""

    @property
    def name(self) -> str:
        """What the list calls it."""
        return self.country or self.claim.value


class Tally(NamedTuple):
    """The members of a list, and the fewest things that they can stand for."""

    members: Sequence[Member]
    fewest: int
    """0 if they cannot be counted."""


def gather_members(
    view: FactView, subjects: Iterable[str], predicates: Sequence[str], at: int, may_use: Callable[[Claim], bool]
) -> list[Member]:
    """Return a member for each fact of some predicates that had begun by an instant, earliest first."""
    slots = (slot for subject in subjects for slot in view.slots_of(subject, predicates))
    members = []
    for slot in itertools.islice(slots, _MAX_SLOTS):
        for fact in view.facts_in(slot):
            if fact.edited_status is not FactStatus.ACTIVE or fact.start == fact.end or fact.start > at:
                continue
            if usable := [claim for claim in fact.claims if may_use(claim)]:
                quotable = [claim for claim in usable if claim.record_seq and claim.since <= at]
                doubts = fact.doubts_at(at)
                member = Member(
                    fact,
                    (quotable or usable)[-1],
                    ended=not fact.holds_at(at),
                    doubtful=bool(doubts) or (fact.holds_at(at) and bool(fact.rivals)),
                    doubt=next(filter(may_use, reversed(doubts)), None),
                )
                members.append(member)
    return sorted(members, key=lambda member: (member.fact.start, member.claim.start, member.claim.value))


def share_a_sentence(one: Claim, other: Claim) -> bool:
    """Return whether two claims were drawn from the same words."""
    return (
        bool(one.record_seq) and one.record_seq == other.record_seq and one.start < other.end and other.start < one.end
    )
