"""The date that a clause gives to its statement: when it began, happened or is due."""

from datetime import date
from typing import NamedTuple

from quoth_server import dates
from quoth_server.domain.times import DateDirection, Days
from quoth_server.index.chunker import Span
from quoth_server.knowledge.rules.clauses import MAX_DISTANCE, SourceText
from quoth_server.knowledge.rules.grammar import Tense, get_pattern

_MAX_LINK_CHARACTERS = 60


class Timing(NamedTuple):
    """The date of a statement, and what that leaves of its value."""

    value_end: int
    """Where the value ends once the date is cut from it."""
    days: Days | None = None
    """When it began, happened or is due, if the clause says."""


class _ClauseDate(NamedTuple):
    """A date in a clause."""

    start: int
    """The offset of the link, or of the date if there is none."""
    end: int
    link: str
    """The words that tie the date to the clause, such as " since" or " back in"."""
    days: Days


def find_timing(text: SourceText, tense: Tense, clause_start: int, value: Span, today: date) -> Timing | None:
    """Return the date that a clause gives to its statement, or None if what it says of time rules the statement out.

    That happens for a state that is only temporary, a change that lies long back, and a deed or deadline with no date.
    """
    value_start, value_end = value
    if tense is Tense.TIMELESS:
        return Timing(value_end)
    if tense is Tense.CHOICE:
        # A date in what was decided, as in "to launch on Friday", is part of the value.
        before_value = _find_dates(text, (clause_start, value_start), today, DateDirection.PAST)
        is_dated = before_value and before_value[0].days.first <= today
        return Timing(value_end, before_value[0].days if is_dated else None)

    clause = (clause_start, _find_clause_end(text, tense, value_end))
    if tense is Tense.STATE:
        return None if _is_temporary(text, clause_start, value) else _timing_of_state(text, clause, value_end, today)
    if tense is Tense.CHANGE and get_pattern("{overtaken}").match(text.lower, value_end, value_end + MAX_DISTANCE):
        return None

    clause_dates = _find_dates(text, clause, today, DateDirection.FUTURE if tense.lies_ahead else DateDirection.PAST)
    if not clause_dates:
        return _timing_without_date(text, tense, value_end)
    first = clause_dates[0]
    if tense.is_plan:
        return _timing_of_plan(tense, first, value, today)

    end_without_date = first.start if value_start < first.start < value_end else value_end
    if tense.lies_ahead:
        if first.days.last >= today and not get_pattern(r"\b(?:for|from|of|about|since|after)\b").search(first.link):
            is_cut_short = get_pattern(" (?:and|{determiner}) ").match(text.lower, first.end, value_end)
            return Timing(value_end if is_cut_short else end_without_date, first.days)
        return Timing(value_end) if tense is Tense.FUTURE else None
    if len(clause_dates) == 1 and first.days.first <= today and not get_pattern("{other_time}").search(first.link):
        return Timing(end_without_date, first.days)
    return None


def _timing_of_state(text: SourceText, clause: Span, value_end: int, today: date) -> Timing:
    """Return the timing of a state, which only a date after "since" dates."""
    if text.lower.find("since", *clause) < 0:
        return Timing(value_end)
    clause_dates = _find_dates(text, clause, today, DateDirection.PAST)
    beginnings = (named.days for named in clause_dates if "since" in named.link and named.days.first <= today)
    return Timing(value_end, next(beginnings, None))


def _timing_of_plan(tense: Tense, named: _ClauseDate, value: Span, today: date) -> Timing | None:
    """Return the timing of a plan whose clause names a date. The date is cut from the value only if it ends it."""
    value_start, value_end = value
    if named.days.last < today or get_pattern(r"\b(?:from|of|about|since|after|until|till)\b").search(named.link):
        return Timing(value_end) if tense is Tense.PLAN and named.days.last >= today else None
    ends_value = value_start < named.start < value_end <= named.end
    return Timing(named.start if ends_value else value_end, named.days)


def _is_temporary(text: SourceText, clause_start: int, value: Span) -> bool:
    """Return whether words such as "for the summer" stand before or after the value."""
    value_start, value_end = value
    temporary = get_pattern("{temporary}")
    return bool(
        temporary.match(text.lower, value_end, value_end + MAX_DISTANCE)
        or temporary.match(text.lower, clause_start, value_start)
    )


def _timing_without_date(text: SourceText, tense: Tense, value_end: int) -> Timing | None:
    if tense in (Tense.DEED, Tense.DEADLINE, Tense.DATED_PLAN):
        return None
    limit = value_end + MAX_DISTANCE
    if tense is Tense.CHANGE and get_pattern("{long_ago}|{temporary}").match(text.lower, value_end, limit):
        return None
    return Timing(value_end)


def _find_clause_end(text: SourceText, tense: Tense, value_end: int) -> int:
    """Return how far to look for a date. The value of a deed or a commitment already runs to the end of its clause."""
    if tense is Tense.DEED or tense.lies_ahead:
        year = get_pattern(r", \d{4}\b").match(text.lower, value_end)
        return year.end() if year else value_end
    stop = get_pattern("{clause_end}").search(text.lower, value_end, value_end + MAX_DISTANCE)
    return stop.start() if stop else value_end


def _find_dates(text: SourceText, span: Span, today: date, direction: DateDirection) -> list[_ClauseDate]:
    lower = text.lower
    start, end = span
    if not get_pattern("{date_sign}").search(lower, start, end):
        return []

    clause_dates = []
    for mention in dates.find(text.original[start:end], today, direction):
        if lower.startswith("'s", start + mention.end):  # "Last week's report" dates the report.
            continue
        before = f" {lower[start : start + mention.start]}"
        link_match = get_pattern("{link}").search(before, max(0, len(before) - _MAX_LINK_CHARACTERS))
        link = link_match[0] if link_match else ""
        clause_dates.append(_ClauseDate(start + mention.start - len(link), start + mention.end, link, mention.days))
    return clause_dates
