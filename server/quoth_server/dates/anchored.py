"""Rules for a date that is placed by another: "the Friday before Christmas", "Monday of the week after next"."""

import re
from datetime import timedelta

from quoth_server.dates.arithmetic import RecurringDate, calendar_period, every_week_on, one_day
from quoth_server.dates.parts import transform
from quoth_server.dates.relative import DAYS_FROM_TODAY
from quoth_server.dates.scanner import ParsedDate, Scanner, make_rule
from quoth_server.dates.vocabulary import DETERMINERS, FULL_WEEKDAYS, STEPS, any_of

_WEEKDAY = rf"(?P<weekday>{any_of(FULL_WEEKDAYS)})"


def _parse_anchor(scanner: Scanner, match: re.Match[str]) -> ParsedDate | None:
    """Parse the date that follows a match, if it is exact and no mere number."""
    anchor = scanner.parse_nested(match.end() + 1)
    if not anchor or anchor.rough or (anchor.doubtful and not scanner.stands_alone(anchor.end)):
        return None
    return anchor


def _parse_weekday_beside(scanner: Scanner, match: re.Match[str]) -> ParsedDate | None:
    """Parse the weekday nearest to a date on one side: "the Friday before Christmas", "Monday after next week"."""
    anchor = _parse_anchor(scanner, match)
    if not anchor or scanner.sample_days(anchor).length > 7:
        return None
    weekday = every_week_on(FULL_WEEKDAYS[match["weekday"]])
    if match["side"] == "before":
        return transform(anchor, lambda days: weekday.last_before(days.first))
    return transform(anchor, lambda days: weekday.first_after(days.last))


def _parse_day_beside(scanner: Scanner, match: re.Match[str]) -> ParsedDate | None:
    """Parse the day next to a date: "the day after Christmas"."""
    anchor = _parse_anchor(scanner, match)
    if not anchor or scanner.word_before(match.start()) != "the" or scanner.sample_days(anchor).length > 1:
        return None
    step = timedelta(days=-1 if match["side"] == "before" else 1)
    return transform(anchor, lambda days: one_day(days.first + step))


def _parse_weekday_in_week(scanner: Scanner, match: re.Match[str]) -> ParsedDate | None:
    """Parse a weekday in the week that follows it: "Friday the week after next", "Monday of the week of 6 July"."""
    weekday = every_week_on(FULL_WEEKDAYS[match["weekday"]])
    week = _parse_anchor(scanner, match)
    if not week or scanner.sample_days(week).length != 7:
        return None
    return transform(week, lambda days: weekday.first_not_over_by(days.first))


def _parse_weekday_after_next(scanner: Scanner, match: re.Match[str]) -> ParsedDate | None:
    """Parse "the Monday after next" or "the Friday before last": the second such day from today."""
    if not scanner.stands_alone(match.end()):
        return None
    weekday = every_week_on(FULL_WEEKDAYS[match["weekday"]])
    if "after" in match[0]:
        return ParsedDate(match.end(), weekday.first_after(scanner.today + timedelta(weeks=1)))
    return ParsedDate(match.end(), weekday.last_before(scanner.today - timedelta(weeks=1)))


def _parse_day_and_a_week(scanner: Scanner, match: re.Match[str]) -> ParsedDate | None:
    """Parse the British "tomorrow week", which is a week after tomorrow."""
    if not scanner.stands_alone(match.end()) or scanner.lower[match.end() + 1 : match.end() + 2].isdigit():
        return None
    return ParsedDate(match.end(), one_day(scanner.today + timedelta(days=DAYS_FROM_TODAY[match["day"]] + 7)))


def _parse_period_then_date(scanner: Scanner, match: re.Match[str]) -> ParsedDate | None:
    """Parse a year or a month followed by a date in it: "next year in April", "next month on the 5th"."""
    inner = scanner.parse_nested(match.end() + 1)
    if not inner or not isinstance(inner.when, RecurringDate) or inner.when.unit != match["unit"]:
        return None
    if scanner.word_before(match.start()) in (*DETERMINERS, "the") or not scanner.stands_alone(inner.end):
        return None
    period = calendar_period(scanner.today, match["unit"], STEPS[match["qualifier"]])
    return ParsedDate(inner.end, inner.when.occurrence(period.first, 0), rough=inner.rough)


ANCHORED_RULES = [
    make_rule(FULL_WEEKDAYS, rf"{_WEEKDAY} (?P<side>before|after)(?= )", _parse_weekday_beside),
    make_rule(FULL_WEEKDAYS, rf"{_WEEKDAY} (?:after next|before last)", _parse_weekday_after_next),
    make_rule(FULL_WEEKDAYS, rf"{_WEEKDAY}(?: of| in)?(?= (?:the )?(?:next |coming )?week\b)", _parse_weekday_in_week),
    make_rule(["day"], r"day (?P<side>before|after)(?= (?!tomorrow|yesterday|tmr))", _parse_day_beside),
    make_rule(["today", "tomorrow"], r"(?P<day>today|tomorrow) week", _parse_day_and_a_week),
    make_rule(
        ["last", "this", "next"],
        r"(?P<qualifier>last|this|next) (?P<unit>year|month)(?:'s|,? (?:in|on))(?= )",
        _parse_period_then_date,
    ),
]
