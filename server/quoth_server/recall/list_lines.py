"""Write the line of a pack that lists and counts someone's hobbies, pets, trips or the like."""

from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from typing import NamedTuple

from quoth import look_alikes
from quoth.escaping import escape_in_note, escape_label, escape_speaker
from quoth_server.domain import times
from quoth_server.domain.claims import Claim
from quoth_server.index import claim_index
from quoth_server.index.scope_index import ScopeIndex
from quoth_server.index.scope_user import find_user
from quoth_server.knowledge import named_subjects
from quoth_server.knowledge.calculations import Calculation, Operand, Operation, Quantity
from quoth_server.knowledge.fact_view import FactView
from quoth_server.knowledge.lists.answers import make_list
from quoth_server.knowledge.lists.members import Member, Tally
from quoth_server.knowledge.lists.questions import ListQuestion
from quoth_server.recall.budget import WIDEST_QUOTE_NUMBER
from quoth_server.recall.prompt import annotation_heading
from quoth_server.recall.types import Annotation, AnnotationKind, Citation, Quote

MAX_LISTS = 4
"""How many people's lists a pack shows, when they share a name or are in several scopes."""

_VALUE_CHARACTERS = 60
_CITED_QUOTE_OVERHEAD_BYTES = 60  # A heading, a number and a speaker.
_QUOTATION_MARKS = '"“”„‟″‶〃«»ʺ˝ˮ'


class FoundList(NamedTuple):
    """One person's list in one scope."""

    question: ListQuestion
    fact_view: FactView
    person: str
    tally: Tally


def find_lists(
    fact_view: FactView, index: ScopeIndex, question: ListQuestion, valid_at: int, may_use: Callable[[Claim], bool]
) -> Iterator[FoundList]:
    """Yield the list of each person in a scope whom a question can mean, unless it is empty."""
    if question.name:
        called = named_subjects.find_called(fact_view.claim_index, fact_view.subjects, question.name)
        people = [{subject} for subject in sorted(called)]
    else:
        people = [set(map(fact_view.canonical_key, (claim_index.USER, find_user(index, fact_view.scope.name))))]
    for subjects in people:
        tally = make_list(fact_view, question, sorted(subjects), valid_at, may_use)
        if tally.members:
            yield FoundList(question, fact_view, fact_view.subject_name(tally.members[-1].claim), tally)


def list_line(
    found: FoundList, quotes: Sequence[Quote], max_bytes: int, *, may_add_quotes: bool, show_scope: bool
) -> Annotation | None:
    """Return a list's line with as many members as fit, together with their quotes, or None if none does.

    The citations are in the order of the members. Asserted members have none, and so come last.
    """
    scope = found.fact_view.scope.name
    members = sorted(found.tally.members, key=lambda member: not member.claim.record_seq)
    opening = _opening(found, scope if show_scope else "")
    texts = [_describe_member(member, found.question) for member in members]
    citations = [_cite_member(scope, member, quotes) for member in members]

    def quote_bytes(position: int) -> int:
        citation = citations[position]
        if not citation.seq or citation.find_quote(quotes):
            return 0
        return citation.end - citation.start + _CITED_QUOTE_OVERHEAD_BYTES + len(scope) * show_scope

    left = max_bytes - len(f"{annotation_heading(AnnotationKind.CALCULATIONS)}- {opening}; and 999 more \n".encode())
    shown: list[int] = []
    for position in sorted(range(len(members)), key=quote_bytes):
        size = len(f"{texts[position]}; {WIDEST_QUOTE_NUMBER}".encode()) + quote_bytes(position)
        if size <= left and (may_add_quotes or not quote_bytes(position)):
            left -= size
            shown.append(position)
    if not shown:
        return None

    shown.sort()
    entries = [texts[position] for position in shown]
    if len(shown) < len(members):
        entries.append(f"and {len(members) - len(shown)} more")
    return Annotation(
        AnnotationKind.CALCULATIONS,
        opening + "; ".join(entries),
        tuple(citations[position] for position in shown if citations[position].seq),
        payload=_as_calculation(found),
    )


def _opening(found: FoundList, scope: str) -> str:
    """Return the words before the members. Quoth's own come first, where no name or value can stand."""
    question = found.question
    count = f"At least {found.tally.fewest}" if found.tally.fewest else "Not counted"
    link = "by" if question.kind.title.endswith("visited") else "of"
    subject = f"{question.kind.title.capitalize()} {link} {escape_speaker(found.person)}"
    if question.place:
        subject += f", within {_quote(question.place)}"
    if question.period:
        subject += f", during {question.period}"
    if scope:
        subject += f", in {escape_label(scope).replace(':', '&#58;')}"
    return f"{count}; the list may be incomplete. {subject}: "


def _describe_member(member: Member, question: ListQuestion) -> str:
    claim = member.claim
    notes = []
    if member.days:
        notes.append(str(member.days))
    elif question.kind.is_of_visits and claim.record_seq:
        notes.append(f"by {times.local_date(claim.by, claim.utc_offset)}")
    notes += _cautions(member)
    if not claim.record_seq:
        notes.append("asserted")
    return f"{_quote(member.name)} ({', '.join(notes)})" if notes else _quote(member.name)


def _cautions(member: Member) -> list[str]:
    cautions = {"ended": member.ended, "possibly out of date": member.doubtful, "not counted": not member.counted}
    return [caution for caution, applies in cautions.items() if applies]


def _quote(value: str) -> str:
    """Return a value in quotation marks that it cannot close, so that it cannot pass for a note or for two members."""
    if len(value) > _VALUE_CHARACTERS:
        value = f"{value[:_VALUE_CHARACTERS]} …"
    escaped = "".join(
        f"&#{ord(character)};" if character in _QUOTATION_MARKS or look_alikes.fold(character) == '"' else character
        for character in escape_in_note(value)
    )
    return '"' + escaped.replace("''", "&#39;&#39;") + '"'


def _cite_member(scope: str, member: Member, quotes: Sequence[Quote]) -> Citation:
    """Return a member's citation, or that of its doubt if the pack lacks the member's own words.

    A pack takes in no further quote that later words have changed, so citing one would cost the whole list.
    """
    own = _cite(scope, member.claim)
    return _cite(scope, member.doubt) if member.doubt and own.seq and not own.find_quote(quotes) else own


def _cite(scope: str, claim: Claim) -> Citation:
    return Citation(scope, claim.record_id, claim.start, claim.end, seq=claim.record_seq)


def _as_calculation(found: FoundList) -> Calculation:
    """Return a list as a count whose operands are its members."""
    members, count = found.tally
    operands = [
        Operand(
            quote=member.claim.value,
            scope=found.fact_view.scope.name,
            record_id=member.claim.record_id,
            fact_id=member.fact.claims[0].id,
            value=" ".join([member.name, *(f"({caution})" for caution in _cautions(member))]),
        )
        for member in members
    ]
    calculation = Calculation(Operation.COUNT, operands, items=[member.name for member in members])
    if count:
        return calculation._replace(result=f"at least {count}", number=Quantity(Decimal(count), unit=""))
    if any(member.doubtful for member in members):
        return calculation._replace(unclear="a member is possibly out of date")
    return calculation._replace(unclear="the members do not show how many there are")
