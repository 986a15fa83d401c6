"""Answer a question that asks for a list, from one scope's facts."""

from collections.abc import Callable, Collection, Sequence

from quoth_server.domain import times
from quoth_server.domain.claims import Claim, ClaimAction
from quoth_server.domain.times import Days
from quoth_server.knowledge.fact_view import FactView
from quoth_server.knowledge.lists import headcounts, travel, values
from quoth_server.knowledge.lists.kinds import Counting
from quoth_server.knowledge.lists.members import MAX_MEMBERS, Member, Tally, gather_members
from quoth_server.knowledge.lists.questions import ListQuestion


def make_list(
    view: FactView, question: ListQuestion, subjects: Collection[str], at: int, may_use: Callable[[Claim], bool]
) -> Tally:
    """Return the list of one person, who may go by several subjects, as it stands at an instant.

    A list with a member that may be out of date has no count.
    """
    kind = question.kind
    gathered = gather_members(view, subjects, kind.predicates, at, may_use)
    if not gathered:  # A first name can mean thousands of people, of whom most have no list.
        return Tally([], 0)
    if kind.is_of_visits:
        members = travel.find_visits(gathered, question.period, question.place, at, may_use)
        if kind.counting is Counting.TRIPS and not question.place:
            members = travel.away_from_home(members, gather_members(view, subjects, ["lives_in"], at, may_use))
    else:
        members = _choose_states(gathered, question)

    if kind.counting is Counting.VALUES:
        tally = values.tally_values(members)
    elif kind.counting is Counting.HEADS:
        tally = headcounts.tally_heads(kind, members, _find_losses(view, subjects, kind.predicates, gathered, at))
    elif kind.counting is Counting.TRIPS:
        tally = travel.tally_trips(members)
    else:
        tally = travel.tally_places(members, kind.counting)
    return tally._replace(fewest=0) if any(member.doubtful for member in tally.members) else tally


def _choose_states(members: Sequence[Member], question: ListQuestion) -> list[Member]:
    """Return the members that are of the class asked about, and that held at the time asked about."""
    members = [member for member in members if not values.is_mere_taste(member)]
    if only := question.kind.only:
        members = [member for member in members if values.has_word_of(member, only)]
    if period := question.period:
        members = [member for member in members if _held_in(member, period)]
    members = values.without_repeats(members)
    if not (period or question.includes_ended):
        members = [member for member in members if not member.ended]
    return members[-MAX_MEMBERS:]


def _held_in(member: Member, period: Days) -> bool:
    fact = member.fact
    start = times.day_start(period.first, fact.utc_offset)
    end = times.day_start(period.last, fact.utc_offset) + times.DAY
    return fact.start < end and (fact.end is None or fact.end > start)


def _find_losses(
    view: FactView, subjects: Collection[str], predicates: Sequence[str], members: Sequence[Member], at: int
) -> list[Claim]:
    """Return the latest denials of some predicates' values, and each ended member's claim, dated by its end."""
    losses = [member.claim._replace(by=member.fact.end or at) for member in members if member.ended]
    for key in (key for subject in subjects for key in view.subjects.all_keys(subject)):
        for predicate in predicates:
            for claims in view.claim_index.by_subject.get(key, {}).get(predicate, {}).values():
                denials = (claim for claim in claims.values() if claim.action is ClaimAction.DENY and claim.by <= at)
                losses += [denial for denial in denials if not view.edits_of(denial)]
    return sorted(losses, key=lambda loss: loss.by)[-MAX_MEMBERS:]
