"""Chooses which Friday, which 15th or which March a text means, or that it could mean more than one."""

from datetime import date
from typing import NamedTuple

from quoth_server.dates import notes, tense
from quoth_server.dates.arithmetic import RecurringDate, every_year_on
from quoth_server.dates.scanner import Scanner, compile_phrase
from quoth_server.dates.tense import Tense
from quoth_server.domain.times import DateDirection, DateMention, Days, Precision

_NEAR_DAYS = {"year": 121, "month": 10}
"""With no tense to go by, an occurrence is taken only if it is this near, and so twice as near as the other."""
_JUST_GONE_DAYS = 14  # "The deadline is 3 May", said on 5 May, is hardly about next year.
_DAYS_IN_CYCLE = {"week": (7,), "year": (365, 366)}
_MAX_GAP_AFTER_PERIOD = len(", on ")
_MAX_GAP_AFTER_MONTH = 300  # Characters between a month and a day that belongs to it.
_MAX_DAYS_IN_SAME_MONTH = 24  # After "1 May", "the 30th" is more likely the day before.

_PROPOSAL = compile_phrase(r"(?: (?:morning|afternoon|evening|night))?(?: instead|\?)")
"""What follows a day that is put forward with no verb: "Lunch on Friday?"."""
_QUESTION_ABOUT = compile_phrase(r"\b(?:what|and|anything)\b[^.?!]*\Z")
_OTHER_CLAUSE = compile_phrase(r"\b(?:and|but|so|then|that|which|who|when|because|since|until|for|from)\b|'s\b")
_CORRECTION = compile_phrase(r"\b(?:instead|actually|sorry|meant?|make (?:it|that)|rather|now)\b")


class NamedMonth(NamedTuple):
    """The last phrase that named a month, which a later "the 21st" may belong to."""

    end: int
    days: Days
    """The days that it names, in an arbitrary year unless it is resolved."""
    is_resolved: bool


def choose(
    scanner: Scanner,
    span: tuple[int, int],
    recurring: RecurringDate,
    previous: DateMention | None = None,
    named_month: NamedMonth | None = None,
) -> Days | None:
    """Return the occurrence of a recurring date that the phrase at `span` means, or None if it means no single one."""
    lower, today = scanner.lower, scanner.today
    start, end = span
    if tense.is_habit(lower, start, end):
        return None
    if previous and not tense.in_same_sentence(lower, previous.end, start):
        previous = None

    clause = tense.read_tense(lower, start, end)
    if recurring.unit == "month" and named_month and _belongs_to_month(scanner, span, clause, named_month):
        day = _day_in_month(scanner, span, recurring, named_month.days)
        if named_month.is_resolved:
            return day
        recurring = _every_year_like(day)

    if previous and _lies_within(scanner, start, recurring, clause, previous):
        return recurring.first_not_over_by(previous.days.first)
    if previous and not previous.relative and abs(previous.days.first.year - today.year) > 1:
        return None  # "In 1969 they landed on July 20" is not counted from today.

    if lower.endswith("since ", 0, start):
        return recurring.nearest(today, DateDirection.PAST)
    if scanner.direction:
        return recurring.nearest(today, scanner.direction)
    if clause is Tense.UNMARKED:
        clause = _guess_tense(scanner, span, recurring, previous)
    return _occurrence_for_tense(recurring, clause, today, previous)


def _lies_within(scanner: Scanner, start: int, recurring: RecurringDate, clause: Tense, period: DateMention) -> bool:
    """Return whether a date is in the week or year named earlier in its clause: "last year we went in May"."""
    is_one_cycle = period.days.length in _DAYS_IN_CYCLE.get(recurring.unit, ())
    if period.rough or not is_one_cycle:
        return False
    if start - period.end <= _MAX_GAP_AFTER_PERIOD:
        return True
    is_whole_clause = not _OTHER_CLAUSE.search(scanner.lower, period.end, start)
    only_bounds = scanner.word_before(period.start) in ("since", "than", "from", "until", "before", "after", "like")
    fits_tense = clause is (Tense.PAST if period.days.first <= scanner.today else Tense.FUTURE)
    return is_whole_clause and fits_tense and not only_bounds


def _guess_tense(
    scanner: Scanner, span: tuple[int, int], recurring: RecurringDate, previous: DateMention | None
) -> Tense:
    """Return the tense of a clause with no verb: that of the date before it in its sentence, or that of a plan."""
    start, end = span
    if previous and previous.days.first > scanner.today:
        return Tense.FUTURE
    lower = scanner.lower
    if previous or notes.looks_back(lower, start, end):
        return Tense.UNMARKED
    if _PROPOSAL.match(lower, end):
        is_follow_up = _QUESTION_ABOUT.search(lower, max(0, start - 40), start)  # "And on Friday?"
        return Tense.UNMARKED if is_follow_up else Tense.PRESENT
    if not notes.has_clock_time(lower, start, end) and not notes.names_appointment(lower, start, end):
        return Tense.UNMARKED
    # "Dentist, 20 February", noted in March, is hardly about next year.
    is_recent = recurring.unit == "year" and _occurrence_nearby(recurring, scanner.today)
    return Tense.UNMARKED if is_recent else Tense.PRESENT


def _occurrence_for_tense(
    recurring: RecurringDate, clause: Tense, today: date, previous: DateMention | None
) -> Days | None:
    if clause is Tense.PRESENT:
        coming = recurring.first_not_over_by(today)
        if recurring.unit == "year" and coming.first > today:
            days_since = (today - recurring.last_begun_by(today).last).days
            return coming if days_since > _JUST_GONE_DAYS else None
        return coming

    if clause.direction:
        days = recurring.nearest(today, clause.direction)
        if clause is Tense.PLANNED and previous and previous.days.last < today:
            # In "last month I booked it for Friday", a Friday has come since the booking.
            return days if recurring.first_after(previous.days.first) == days else None
        return days
    return _occurrence_nearby(recurring, today)


def _occurrence_nearby(recurring: RecurringDate, today: date) -> Days | None:
    if recurring.unit == "week":
        return None
    nearest = recurring.nearest(today)
    days_away = max((nearest.first - today).days, (today - nearest.last).days)
    return nearest if days_away <= _NEAR_DAYS[recurring.unit] else None


# A day of a month that was named earlier.


def _belongs_to_month(scanner: Scanner, span: tuple[int, int], clause: Tense, month: NamedMonth) -> bool:
    """Return whether a day such as "the 21st" is counted from a month named before it, and not from today."""
    start, _ = span
    if start - month.end > _MAX_GAP_AFTER_MONTH:
        return False
    if is_correction(scanner, span, month) or tense.is_rescheduling(scanner.lower, start):
        return True
    if not month.is_resolved:
        return tense.in_same_sentence(scanner.lower, month.end, start)
    # "I left on 3 May and I'm back on the 21st" may be months later.
    if month.days.last < scanner.today:
        return clause in (Tense.PAST, Tense.EITHER, Tense.UNMARKED)
    return clause is not Tense.PAST or month.days.first <= scanner.today


def is_correction(scanner: Scanner, span: tuple[int, int], month: NamedMonth) -> bool:
    """Return whether a day is offered in place of an earlier date, as in "3 May. Sorry, the 4th"."""
    start, end = span
    is_near = start - month.end <= _MAX_GAP_AFTER_MONTH
    return is_near and bool(_CORRECTION.search(scanner.lower, max(month.end, start - 40), end + len(" instead")))


def _day_in_month(scanner: Scanner, span: tuple[int, int], recurring: RecurringDate, named: Days) -> Days:
    """Return the day in the named month, unless it is plainly just across its edge: "28 April, back on the 3rd"."""
    if named.precision is not Precision.DAY:
        return recurring.first_not_over_by(named.first.replace(day=1))
    in_month = recurring.first_not_over_by(named.last.replace(day=1))
    days_later = (in_month.first - named.last).days
    is_replacement = scanner.lower.startswith(" instead", span[1])
    if 0 <= days_later <= _MAX_DAYS_IN_SAME_MONTH or (is_replacement and abs(days_later) <= _MAX_DAYS_IN_SAME_MONTH):
        return in_month
    return recurring.nearest(named.last)


def _every_year_like(days: Days) -> RecurringDate:
    length = days.last - days.first
    return every_year_on(days.first.month, days.first.day).transform(lambda day: day._replace(last=day.first + length))
