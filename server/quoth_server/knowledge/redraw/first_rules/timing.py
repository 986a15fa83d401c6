"""Tie a date in a clause to the statement that the clause makes."""

from datetime import date
from typing import NamedTuple

from quoth_server.dates import DateDirection, find
from quoth_server.domain.times import Days
from quoth_server.knowledge.redraw.first_rules.grammar import Tense, pattern
from quoth_server.knowledge.redraw.first_rules.passage import REACH, Passage


class Timing(NamedTuple):
    end: int
    """Where the value ends once the date is cut from it."""
    days: Days | None = None


class _Dated(NamedTuple):
    start: int
    """With the words that link it to the clause."""
    link: str
    days: Days


def timing(passage: Passage, tense: Tense, head: int, start: int, end: int, today: date) -> Timing | None:
    """For a value from `start` to `end` in the clause that begins at `head`. None if the time rules it out."""
    if tense is Tense.TIMELESS:
        return Timing(end)
    if tense is Tense.CHOICE:
        # A date in what was decided, as in "to launch on Friday", is part of it.
        before = _dates(passage, head, start, today, DateDirection.PAST)
        return Timing(end, before[0].days if before and before[0].days.first <= today else None)
    lower = passage.lower
    ahead = tense in (Tense.FUTURE, Tense.DEADLINE)
    found = _dates(
        passage, head, _clause_end(passage, tense, end), today, DateDirection.FUTURE if ahead else DateDirection.PAST
    )
    if tense is Tense.STATE:
        if pattern("{passing}").match(lower, end, end + REACH) or pattern("{passing}").match(lower, head, start):
            return None
        return Timing(end, next((one.days for one in found if "since" in one.link and one.days.first <= today), None))
    if not found:
        if tense is Tense.CHANGE and pattern("{bygone}|{passing}").match(lower, end, end + REACH):
            return None
        return None if tense in (Tense.DEED, Tense.DEADLINE) else Timing(end)
    dated = found[0]
    cut = dated.start if start < dated.start < end else end
    if ahead:
        if dated.days.last >= today and not pattern(r"\b(?:for|from|of|about|since|after)\b").search(dated.link):
            return Timing(cut, dated.days)
        return Timing(end) if tense is Tense.FUTURE else None
    if dated.days.first <= today and not pattern("{other_time}").search(dated.link) and len(found) == 1:
        return Timing(cut, dated.days)
    return None


def _clause_end(passage: Passage, tense: Tense, end: int) -> int:
    if tense in (Tense.DEED, Tense.FUTURE, Tense.DEADLINE):
        year = pattern(r", \d{4}\b").match(passage.lower, end)
        return year.end() if year else end
    stop = pattern("{clause_end}").search(passage.lower, end, end + REACH)
    return stop.start() if stop else end


def _dates(passage: Passage, start: int, end: int, today: date, lean: DateDirection) -> list[_Dated]:
    lower = passage.lower
    if not pattern("{date_sign}").search(lower, start, end):
        return []
    found = []
    for mention in find(passage.text[start:end], today, lean):
        before = f" {lower[start : start + mention.start]}"
        link = pattern("{link}").search(before, max(0, len(before) - 60))
        words = link[0] if link else ""
        # "Last week's report" is a report.
        if not lower.startswith("'s", start + mention.end):
            found.append(_Dated(start + mention.start - len(words), words, mention.days))
    return found
