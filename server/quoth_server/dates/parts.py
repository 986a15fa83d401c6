"""Rules for a part of a period: "early March", "the end of the year", "the first Monday of May"."""

import calendar
import functools
import re
from collections.abc import Callable
from datetime import date, timedelta

from quoth_server.dates import arithmetic, tense, vocabulary
from quoth_server.dates.arithmetic import (
    ONE_DAY,
    PRECISION_OF_UNIT,
    RecurringDate,
    add_units,
    calendar_period,
    one_day,
    whole_months,
)
from quoth_server.dates.holidays import HOLIDAYS, long_weekend
from quoth_server.dates.scanner import ParsedDate, Scanner, compile_phrase, make_rule, skip_article
from quoth_server.dates.tense import Tense
from quoth_server.dates.vocabulary import FULL_WEEKDAYS, MONTH, NUMBER, ORDINAL, YEAR, any_of, parse_number
from quoth_server.dates.years import parse_following_year
from quoth_server.domain.times import DateDirection, Days, Precision

_THIRDS = {"early": 0, "earlier": 0, "beginning": 0, "start": 0, "mid": 1, "middle": 1, "late": 2, "later": 2, "end": 2}
"""Which third of a period each word means."""
_POINTS = {"beginning": 0, "start": 0, "middle": 0.5, "end": 1}
"""How far into a period each word points, when it stands at one end of a range."""
_THIRDS_OF_WEEK = ((0, 2), (1, 3), (3, 6))  # The first and the last weekday of each. Monday is 0.
_MEAN_DAYS_IN_MONTH = 30.44
_DECIDING_WEEKDAY = {"week": calendar.THURSDAY, "weekend": calendar.SATURDAY, **FULL_WEEKDAYS}
"""The day that says to which month or year each unit belongs. For a week it is Thursday, as in ISO 8601."""

_CURRENT_PERIOD = compile_phrase(r"(?:the )?(?P<unit>week|month|quarter|year)\b(?! of|-)")
_CURRENT_PERIOD_CUES = frozenset("by at until till before towards toward near around since for".split())
_DEADLINE_CUES = frozenset("by before until till".split())
_HOLIDAY = compile_phrase(any_of(HOLIDAYS))
_ON_WEEKDAY = compile_phrase(rf"(?:(?<=\s[a-z]{{3}})\.)?,? on (?P<weekday>{any_of(FULL_WEEKDAYS)})\b")
_AGE = compile_phrase(r"\d0'?s")
_BEFORE_UNPUNCTUAL = frozenset(
    """was were be been up am is are i'm arrived left came stayed worked working running home start started
    finish finished leave bed woke open opened close closed""".split()
)
"""Words after which "early" and "late" are about the time of day, as in "I worked late last week"."""


def _parse_period_after(scanner: Scanner, match: re.Match[str]) -> ParsedDate | None:
    """Parse the phrase that follows a match, if it names a week or more."""
    period = scanner.parse_nested(match.end() + 1)
    return period if period and scanner.sample_days(period).length >= 7 else None


def _parse_any_period_after(scanner: Scanner, match: re.Match[str]) -> ParsedDate | None:
    """Parse the period that follows a match, which may also be "the month" or "the year" if a tense says which."""
    current = _CURRENT_PERIOD.match(scanner.lower, match.end() + 1)
    if not current or current["unit"] not in ("month", "year"):
        return _parse_period_after(scanner, match)
    if not tense.direction_from_tense(scanner.lower, match.start(), current.end(), personal=True):
        return _parse_period_after(scanner, match)
    unit = current["unit"]
    return ParsedDate(current.end(), RecurringDate(lambda day, step: calendar_period(day, unit, step), unit))


def transform(parsed: ParsedDate | None, function: Callable[[Days], Days], *, rough: bool = False) -> ParsedDate | None:
    """Apply `function` to the days of a parsed date. Return None if there is no date, or if it raises ValueError."""
    if not parsed:
        return None
    try:
        when = function(parsed.when) if isinstance(parsed.when, Days) else parsed.when.transform(function)
    except ValueError:
        return None
    return ParsedDate(parsed.end, when, relative=parsed.relative, rough=rough or parsed.rough)


def _count_months(period: Days) -> int:
    return round(period.length / _MEAN_DAYS_IN_MONTH)


def _third_of(period: Days, index: int) -> Days:
    """Return the early, middle or late part of a period, for an index of 0, 1 or 2."""
    if period.precision is Precision.WEEK:
        first, last = _THIRDS_OF_WEEK[index]
        return Days(period.first + timedelta(days=first), period.first + timedelta(days=last), Precision.DAY)
    if period.precision is Precision.MONTH:
        first, last = ((1, 15), (10, 20), (16, period.last.day))[index]
        return Days(period.first.replace(day=first), period.first.replace(day=last), Precision.WEEK)

    month_count = _count_months(period)
    step = 12 if month_count > 12 else 1  # A decade divides into whole years.
    start = round(month_count / step * index / 3) * step
    stop = round(month_count / step * (index + 1) / 3) * step
    if period.first.day != 1 or start == stop:
        raise ValueError("not whole months")
    return whole_months(period.first.year, period.first.month + start, stop - start)


def _day_beside_point(period: Days, point: str, *, ends_range: bool) -> Days:
    """Return the day just after the start, middle or end of a period, or just before it if a range ends there."""
    offset = int(period.length * _POINTS[point])
    if ends_range:
        offset -= 1
    day = period.first + timedelta(days=offset)
    return Days(day, day, Precision.WEEK if period.precision is Precision.MONTH else Precision.MONTH)


def _means_current_period(scanner: Scanner, match: re.Match[str], cue: str) -> bool:
    """Return whether "the end of the month" is that of this month, rather than of any month or of one long past."""
    start, end = match.span()
    if "of" not in match[0] or tense.is_habit(scanner.lower, start, end):
        return False
    direction = tense.direction_from_tense(scanner.lower, start, end)
    return direction is DateDirection.FUTURE or (direction is None and cue in _CURRENT_PERIOD_CUES)


def _parse_third(scanner: Scanner, match: re.Match[str]) -> ParsedDate | None:
    """Parse the early, middle or late part of a period: "early March", "mid-2023", "the end of the year"."""
    part_word = match["part"]
    period_start = match.end() + 1
    earlier_word, word_before = scanner.two_words_before(match.start())
    cue = skip_article(earlier_word, word_before)

    period: ParsedDate | None
    current = _CURRENT_PERIOD.match(scanner.lower, period_start)
    if current and _means_current_period(scanner, match, cue):
        period = ParsedDate(current.end(), calendar_period(scanner.today, current["unit"]))
    else:
        period = _parse_period_after(scanner, match)
    if not period or word_before in ("my", "your", "his", "her", "their", "our", "too"):
        return None
    if part_word.startswith(("earl", "late")) and is_counted_from_today(period) and word_before in _BEFORE_UNPUNCTUAL:
        return None
    if part_word == "end" and cue in _DEADLINE_CUES:
        return transform(period, lambda days: one_day(days.last))

    part = transform(period, lambda days: _third_of(days, _THIRDS[part_word]), rough=True)
    if not part:
        return None

    # "Early summer" may be about summers in general, and "late 60s" may be an age.
    sample = scanner.sample_days(period)
    is_any_season = isinstance(period.when, RecurringDate) and sample.precision is Precision.SEASON
    is_age = word_before != "the" and _AGE.match(scanner.lower, period_start) is not None
    part = part._replace(doubtful=period.doubtful and (is_any_season or is_age))

    if part_word in _POINTS and sample.length > 7:
        as_start = transform(period, functools.partial(_day_beside_point, point=part_word, ends_range=False))
        as_end = transform(period, functools.partial(_day_beside_point, point=part_word, ends_range=True))
        if as_start and as_end:
            part = part._replace(as_range_ends=(as_start.when, as_end.when))
    return part


def _parse_split_at_today(scanner: Scanner, match: re.Match[str]) -> ParsedDate | None:
    """Parse the current period up to today or from today: "earlier this month", "the rest of this year"."""
    start, end = match.span()
    is_ahead = match[0].startswith(("later", "re"))
    if " the " in match[0]:  # In a story, "later in the year" is in the story's year.
        clause = tense.read_tense(scanner.lower, start, end)
        fits_tense = clause is not Tense.PAST if is_ahead else clause is Tense.PAST
        if not fits_tense or tense.is_habit(scanner.lower, start, end) or scanner.word_after(end) in ("of", "that"):
            return None

    period = calendar_period(scanner.today, match["unit"])
    if match[0].startswith("later"):
        if scanner.today == period.last:  # On a Sunday, the week that is meant may be the coming one.
            return ParsedDate(end, period, doubtful=True)
        return ParsedDate(end, period._replace(first=max(scanner.today, _start_of_second_half(period))), rough=True)
    return ParsedDate(end, period._replace(first=scanner.today) if is_ahead else period._replace(last=scanner.today))


def _start_of_second_half(period: Days) -> date:
    if period.precision is Precision.YEAR:
        return period.first.replace(month=7)
    return period.first + timedelta(days=15 if period.precision is Precision.MONTH else period.length // 2)


def _nth_part(period: Days, ordinal: str, unit: str) -> Days:
    """Return a numbered part of a period, such as its "second" "week", "last" "friday" or "first" "half"."""
    index = -1 if ordinal in ("last", "final") else parse_number(ordinal) - 1
    if unit in ("month", "quarter", "half"):
        month_count = _count_months(period)
        if month_count == 1 and unit == "half" and index < 2:
            return _half_of_month(period, is_first=index == 0)
        part = _nth_months(
            period, index, size={"month": 1, "quarter": month_count // 4, "half": month_count // 2}[unit]
        )
    elif unit == "day":
        part = one_day(period.last if index < 0 else period.first + timedelta(days=index))
    else:
        part = _nth_weekly(period, index, unit)

    if part.first > period.last:
        raise ValueError("there are not so many")
    return part


def _half_of_month(month: Days, *, is_first: bool) -> Days:
    fifteenth = month.first + timedelta(days=14)
    if is_first:
        return Days(month.first, fifteenth, Precision.WEEK)
    return Days(fifteenth + ONE_DAY, month.last, Precision.WEEK)


def _nth_months(period: Days, index: int, size: int) -> Days:
    """Return one of the runs of `size` months into which a period divides. An index of -1 gives the last."""
    if not size or period.first.day != 1:
        raise ValueError("not whole months")
    offset = _count_months(period) - size if index < 0 else index * size
    return whole_months(period.first.year, period.first.month + offset, size)


def _nth_weekly(period: Days, index: int, unit: str) -> Days:
    """Return one of a period's weeks or weekends, or one occurrence of a weekday. An index of -1 gives the last."""
    deciding_day = arithmetic.every_week_on(_DECIDING_WEEKDAY[unit])
    if index < 0:
        day = deciding_day.last_begun_by(period.last).first
    else:
        day = deciding_day.first_not_over_by(period.first).first + timedelta(weeks=index)
    return one_day(day) if unit in FULL_WEEKDAYS else calendar_period(day, unit)


def _parse_nth_part(scanner: Scanner, match: re.Match[str]) -> ParsedDate | None:
    """Parse a numbered part of a period: "the first Monday of July", "the last week of May"."""
    period = _parse_any_period_after(scanner, match)
    part = transform(period, lambda days: _nth_part(days, match["ordinal"], match["unit"]))
    if part and match["unit"] == "week" and (on_weekday := _ON_WEEKDAY.match(scanner.lower, part.end)):
        weekday = arithmetic.every_week_on(FULL_WEEKDAYS[on_weekday["weekday"]])
        return transform(part._replace(end=on_weekday.end()), lambda week: weekday.first_not_over_by(week.first))
    return part


def _parse_first_or_last_units(scanner: Scanner, match: re.Match[str]) -> ParsedDate | None:
    """Parse several days, weeks or months at one end of a period: "the first two weeks of 2027"."""
    count = parse_number(match["count"])
    unit = match["unit"]
    is_first = match["ordinal"] == "first"

    def cut(period: Days) -> Days:
        if not count:
            raise ValueError("no days")
        if unit == "week" and period.precision >= Precision.MONTH:
            # Count whole weeks, from the one that "the first week of" or "the last week of" would mean.
            period = _nth_part(period, match["ordinal"], unit)
        if is_first:
            day_after = add_units(period.first, count, unit)
            return Days(period.first, day_after - ONE_DAY, PRECISION_OF_UNIT[unit])
        day_after = period.last + ONE_DAY
        return Days(add_units(day_after, -count, unit), period.last, PRECISION_OF_UNIT[unit])

    return transform(_parse_any_period_after(scanner, match), cut)


def _parse_quarter(scanner: Scanner, match: re.Match[str]) -> ParsedDate | None:
    """Parse a quarter with its year, or one still to come: "third quarter 2025". One that is past may be a game's."""
    first_month = 3 * parse_number(match["ordinal"]) - 2
    recurring = arithmetic.every_year_in(first_month, count=3)
    if with_year := parse_following_year(scanner, recurring, match.end()):
        return with_year
    is_coming = tense.direction_from_tense(scanner.lower, *match.span()) is DateDirection.FUTURE
    is_whole = scanner.stands_alone(match.end()) and scanner.word_after(match.end()) != "of"
    return ParsedDate(match.end(), recurring) if is_coming and is_whole else None


def _parse_numbered_week(scanner: Scanner, match: re.Match[str]) -> ParsedDate | None:
    """Parse an ISO week with its year: "week 9 of 2027". A bare "week 12" may be that of a course or a pregnancy."""
    year = scanner.parse_nested(match.end() + 1)
    if not year:
        return None
    sample = scanner.sample_days(year)
    if sample.precision is not Precision.YEAR or sample.length > 366:
        return None

    def numbered_week(days: Days) -> Days:
        monday = date.fromisocalendar(days.first.year, int(match["week"]), 1)
        return calendar_period(monday, "week")

    return transform(year, numbered_week)


def _parse_calendar_week(scanner: Scanner, match: re.Match[str]) -> ParsedDate | None:
    """Parse an ISO week that is called one, or has its year: "calendar week 9", "week 9, 2027"."""

    def occurrence(day: date, step: int) -> Days:
        return calendar_period(date.fromisocalendar(day.year + step, int(match["week"]), 1), "week")

    recurring = RecurringDate(occurrence, "year")
    without_year = ParsedDate(match.end(), recurring) if match["calendar"] else None
    return parse_following_year(scanner, recurring, match.end()) or without_year


def _parse_month_or_year_of(scanner: Scanner, match: re.Match[str]) -> ParsedDate | None:
    """Parse "the month of March" or "the year of 2020". The words before the name remove any doubt about it."""
    return transform(_parse_period_after(scanner, match), lambda days: days)


def _parse_week_of_day(scanner: Scanner, match: re.Match[str]) -> ParsedDate | None:
    """Parse the week or weekend that holds a day: "the week of 3 May", "w/c 3 May"."""
    day = scanner.parse_nested(match.end() + 1)
    if not day or scanner.sample_days(day).precision is not Precision.DAY:
        return None
    if match["unit"] == "weekend" and _HOLIDAY.match(scanner.lower, match.end() + 1):
        return transform(day, long_weekend)
    if match["unit"] == "weekend":  # The weekend of a Monday or a Tuesday is the one before it.
        return transform(day, lambda days: calendar_period(days.first - timedelta(days=2), "weekend"))
    return transform(day, lambda days: calendar_period(days.first, "week"))


_PERIOD_UNIT = "(?P<unit>week|month|quarter|year)"
_ORDINAL_SHAPES = [*vocabulary.DIGIT_ORDINAL_SHAPES, *vocabulary.ORDINALS]

PART_RULES = [
    make_rule(
        ["earlier", "later", "rest", "remainder", "remaining", "so"],
        rf"(?:(?:earlier|later(?: on)?|so far)(?: in the| in this| this)"
        rf"|(?:rest|remainder|remaining) of (?:this|the(?: current)?)) {_PERIOD_UNIT}",
        _parse_split_at_today,
    ),
    make_rule(["year", "month"], rf"{_PERIOD_UNIT}[-\s]to[-\s]date", _parse_split_at_today),
    make_rule(
        ["last", "final", *_ORDINAL_SHAPES],
        rf"(?P<ordinal>last|final|{ORDINAL}) (?P<unit>day|weekend|week|month|quarter|half|{any_of(FULL_WEEKDAYS)})"
        r" (?:of|in)(?= )",
        _parse_nth_part,
    ),
    make_rule(_ORDINAL_SHAPES, "(?P<ordinal>first|second|third|fourth|1st|2nd|3rd|4th) quarter", _parse_quarter),
    make_rule(
        ["first", "last", "final"],
        rf"(?P<ordinal>first|last|final) (?P<count>{NUMBER}) (?P<unit>day|week|month)s of(?= )",
        _parse_first_or_last_units,
    ),
    make_rule(["month", "year"], rf"month of(?= {MONTH})|year of(?= {YEAR})", _parse_month_or_year_of),
    make_rule(["week"], r"week (?P<week>\d\d?) of(?= )", _parse_numbered_week),
    make_rule(["calendar", "iso", "week"], r"(?P<calendar>calendar |iso )?week (?P<week>\d\d?)", _parse_calendar_week),
    make_rule(["w"], "(?P<unit>w/c)(?= )", _parse_week_of_day),
    make_rule(
        ["week", "weekend"],
        "(?P<unit>week|weekend) (?:of|commencing|beginning|starting)(?: on)?(?= )",
        _parse_week_of_day,
    ),
    make_rule(
        _THIRDS,
        r"(?P<part>early|late|(?:earlier|later)(?= (?:last|previous|next) )"
        r"|mid|(?:beginning|start|middle|end)(?= of ))(?: of| in)?(?=[-\s])",
        _parse_third,
    ),
]


def is_counted_from_today(parsed: ParsedDate) -> bool:
    """Return whether a phrase names particular days by counting from today, like "yesterday" or "last March"."""
    return isinstance(parsed.when, Days) and parsed.relative
