"""Rules for dates that are a length of time from today or from another day.

Examples are "two months ago", "a week from Friday" and "the next three days".
"""

import calendar
import itertools
import re
from datetime import date, timedelta
from typing import NamedTuple

from quoth_server.dates import occurrences, tense, vocabulary
from quoth_server.dates.arithmetic import (
    EVERY_WEEKEND,
    ONE_DAY,
    PRECISION_OF_UNIT,
    add_units,
    calendar_period,
    every_week_on,
    one_day,
)
from quoth_server.dates.relative import DAYS_FROM_TODAY, belongs_to_something_else
from quoth_server.dates.scanner import ParsedDate, Scanner, compile_phrase, make_rule
from quoth_server.dates.tense import Tense
from quoth_server.dates.vocabulary import FULL_WEEKDAYS, NUMBER, STEPS, UNIT, any_of, parse_number
from quoth_server.domain.times import DateDirection, Days, Precision

_A_FEW = (2, 4)  # The least and the most that "a few" can mean.
_UNIT_ABBREVIATIONS = {"yr": "year", "wk": "week"}
_HEDGES = frozenset("about around roughly approximately almost nearly over under than like maybe".split())
_FREQUENCIES = frozenset("once twice times hour hours day days".split())
_DURATION_CUES = frozenset("in over for during within throughout from of across".split())
_LARGER_NUMBER_WORDS = frozenset("hundred thousand million billion point".split())
"""Words that make the number after them the end of a larger one, as in "a hundred and two years ago"."""

_TO_THE_DAY = compile_phrase(r" (?P<day>today|yesterday)\b")
"""What makes "a year ago" exact, in "a year ago today"."""
_FULL_WEEKDAY = any_of(FULL_WEEKDAYS)
_ON_WEEKDAY = compile_phrase(rf",? on (?P<weekday>{_FULL_WEEKDAY})\b")
_SMALLER_PARTS = compile_phrase(rf"({NUMBER}|\ba) (month|week|day)")
_SMALLER_PART = rf"(?:,| and|, and)? (?:{NUMBER}|a) (?:month|week|day)s?\b"
"""A further part of a length of time, like the "and two days" of "a week and two days"."""


class _Duration(NamedTuple):
    """A length of time, such as "two or three weeks"."""

    least: float
    most: float
    unit: str
    is_vague: bool
    """Whether it was given loosely, as in "a couple of weeks" or "a week or so"."""
    smaller_parts: tuple[tuple[int, str], ...] = ()
    """Any further counts and their units, as in "a year and two months"."""

    @property
    def finest_unit(self) -> str:
        return self.smaller_parts[-1][1] if self.smaller_parts else self.unit

    def move(self, origin: date, count: float, sign: int) -> date:
        """Return the day `count` units and the smaller parts after `origin`, or before it for a sign of -1."""
        for part_count, unit in ((count, self.unit), *self.smaller_parts):
            origin = add_units(origin, sign * part_count, unit)
        return origin

    def days_from(self, origin: date, direction: DateDirection, *, rough: bool) -> Days:
        """Return the days that lie this far from `origin`."""
        nearer = self.move(origin, self.least, direction.value)
        further = self.move(origin, self.most, direction.value)
        precision = PRECISION_OF_UNIT[self.finest_unit] if rough else Precision.DAY
        return Days(min(nearer, further), max(nearer, further), precision)


def _read_duration(match: re.Match[str]) -> _Duration:
    """Return the length of time in a match of `_duration_pattern`. With no count, it is one unit."""
    count = match["count"] or "a"
    unit = _UNIT_ABBREVIATIONS.get(match["unit"], match["unit"])
    if count.endswith("few"):
        return _Duration(*_A_FEW, unit, is_vague=True)

    least: float
    if "couple" in count:
        least = 2
    elif "half" in count:
        least = 0.5
    elif "." in count:
        least = float(count)
    else:
        least = parse_number(count)
    if match["half_before_unit"] or match["half_after_unit"]:
        least += 0.5

    most = max(least, parse_number(match["most"])) if match["most"] else least
    is_vague = "couple" in count or bool(match["or_so"]) or most > least or least % 1 != 0
    parts = tuple((parse_number(number), part) for number, part in _SMALLER_PARTS.findall(match["smaller_parts"]))
    return _Duration(least, most, unit, is_vague, parts)


def _parse_offset(scanner: Scanner, match: re.Match[str]) -> ParsedDate | None:
    """Parse a day that is a length of time away: "two months ago", "in a week", "three days after Christmas"."""
    earlier_word, word_before = scanner.two_words_before(match.start())
    if word_before in _LARGER_NUMBER_WORDS or earlier_word in _LARGER_NUMBER_WORDS:
        return None

    duration = _read_duration(match)
    if any(unit == duration.unit for _, unit in duration.smaller_parts):
        return None  # "Two weeks and three weeks ago" are two dates.
    if duration.smaller_parts and word_before in STEPS:
        return None
    if duration.smaller_parts and word_before == "and" and earlier_word.rstrip("s") in vocabulary.UNITS:
        # In "for the last month and a week and two days ago", it is not clear where the first date ends.
        return ParsedDate(match.end(), one_day(scanner.today), doubtful=True)
    if word_before == "within" or (earlier_word in ("less", "fewer") and word_before == "than"):
        return _parse_at_most(scanner, match, duration)
    parsed = _parse_distance(scanner, match, duration)
    return parsed and (
        _narrow_to_weekday(scanner, parsed, duration, _ON_WEEKDAY.match(scanner.lower, parsed.end)) or parsed
    )


def _parse_at_most(scanner: Scanner, match: re.Match[str], duration: _Duration) -> ParsedDate | None:
    """Parse the days up to a length of time away: "less than a week ago", "I'll reply within three days"."""
    start, end = match.span()
    today = scanner.today
    relation = match["relation"] or ""
    if relation == "ago":
        days = Days(duration.move(today, duration.most, -1), today, Precision.DAY)
    elif relation in ("from", "after", "before"):
        anchor = scanner.parse_nested(end + 1)
        if not anchor or not isinstance(anchor.when, Days) or anchor.when.length > 1:
            return ParsedDate(anchor.end if anchor else end, one_day(today), doubtful=True)
        other_end = duration.move(anchor.when.first, duration.most, -1 if relation == "before" else 1)
        days = Days(min(anchor.when.first, other_end), max(anchor.when.first, other_end), Precision.DAY)
        end = anchor.end
    else:
        is_deadline = scanner.word_before(start) == "within" or scanner.lower.endswith("in less than ", 0, start)
        is_once = not (tense.is_hypothetical(scanner.lower, start) or tense.is_habit(scanner.lower, start, end))
        is_coming = tense.direction_from_tense(scanner.lower, start, end) is DateDirection.FUTURE
        if relation != "from now" and not (is_deadline and is_once and is_coming and scanner.word_after(end) != "of"):
            return None
        days = Days(today, duration.move(today, duration.most, 1), Precision.DAY)
    return ParsedDate(end, days, rough=duration.is_vague)


def _narrow_to_weekday(
    scanner: Scanner, parsed: ParsedDate, duration: _Duration, weekday: re.Match[str] | None
) -> ParsedDate | None:
    """Return the named weekday in the week that is some days or weeks away: "in two weeks on Friday"."""
    if not weekday or duration.is_vague or duration.unit not in ("day", "week") or not isinstance(parsed.when, Days):
        return None
    day = every_week_on(FULL_WEEKDAYS[weekday["weekday"]]).occurrence(parsed.when.first, 0)
    if abs((day.first - parsed.when.first).days) > 1 and duration.unit == "day":
        return None
    return ParsedDate(max(parsed.end, weekday.end()), day)


def _parse_weekday_then_offset(scanner: Scanner, match: re.Match[str]) -> ParsedDate | None:
    """Parse a weekday in a week that is some weeks away: "Friday two weeks ago", "Monday in two weeks"."""
    count = parse_number(match["count"])
    if not match["relation"] and not match["within"]:
        return None
    step = -count if match["relation"] == "ago" else count
    return ParsedDate(match.end(), every_week_on(FULL_WEEKDAYS[match["weekday"]]).occurrence(scanner.today, step))


def _parse_counted_weekdays(scanner: Scanner, match: re.Match[str]) -> ParsedDate | None:
    """Parse a weekday or a weekend that is counted off from today: "two Sundays ago", "three weekends from now"."""
    weeks = timedelta(weeks=parse_number(match["count"]) - 1)
    recurring = EVERY_WEEKEND if match["name"] == "weekend" else every_week_on(FULL_WEEKDAYS[match["name"]])
    if match["relation"] == "ago":
        return ParsedDate(match.end(), recurring.last_before(scanner.today - weeks))
    return ParsedDate(match.end(), recurring.first_after(scanner.today + weeks))


def _parse_working_days(scanner: Scanner, match: re.Match[str]) -> ParsedDate | None:
    """Parse a run of working days beside today: "the next four business days". It ignores holidays, so it is rough."""
    count, step = parse_number(match["count"]), STEPS[match["qualifier"]]
    if not count or belongs_to_something_else(scanner, match, after_article=False):
        return None
    days_away = (scanner.today + timedelta(days=step * distance) for distance in itertools.count(1))
    working = list(itertools.islice((day for day in days_away if day.weekday() < calendar.SATURDAY), count))
    return ParsedDate(match.end(), Days(min(working), max(working), Precision.DAY), rough=True)


def _parse_distance(scanner: Scanner, match: re.Match[str], duration: _Duration) -> ParsedDate | None:
    """Parse the day that lies a length of time from today, or from the date that follows."""
    start, end = match.span()
    earlier_word, word_before = scanner.two_words_before(start)
    is_hedged = word_before in _HEDGES
    relation = match["relation"] or ""
    if relation != "from now" and relation.startswith(("before", "after", "from", "starting")):
        is_span = word_before == "for" or "starting" in relation
        return _parse_offset_from_date(scanner, match, duration, is_span=is_span, rough=duration.is_vague or is_hedged)

    if not relation and word_before not in ("in", "for") and (week_on := _parse_weeks_on(scanner, match, duration)):
        return week_on
    if relation == "back" and not _back_means_ago(scanner, start, end):
        return None
    if not relation and not _is_time_from_now(scanner, match, cue=earlier_word if is_hedged else word_before):
        return None

    if relation == "ago" and (to_the_day := _TO_THE_DAY.match(scanner.lower, end)):
        origin = scanner.today + timedelta(days=DAYS_FROM_TODAY[to_the_day["day"]])
        days = duration.days_from(origin, DateDirection.PAST, rough=duration.is_vague)
        return ParsedDate(to_the_day.end(), days, rough=duration.is_vague)

    rough = duration.is_vague or is_hedged or duration.finest_unit != "day"
    direction = DateDirection.PAST if relation in ("ago", "back") else DateDirection.FUTURE
    return ParsedDate(end, duration.days_from(scanner.today, direction, rough=rough), rough=rough)


def _parse_weeks_on(scanner: Scanner, match: re.Match[str], duration: _Duration) -> ParsedDate | None:
    """Parse the British "a week on Friday", which is a week after the coming Friday."""
    weekday = _ON_WEEKDAY.match(scanner.lower, match.end())
    if not weekday or duration.unit not in ("week", "fortnight") or duration.is_vague or "," in weekday[0]:
        return None
    start, end = match.start(), weekday.end()
    if tense.read_tense(scanner.lower, start, end) is Tense.PAST or scanner.word_before(start) in _FREQUENCIES:
        return None
    coming = every_week_on(FULL_WEEKDAYS[weekday["weekday"]]).first_after(scanner.today)
    return ParsedDate(end, one_day(duration.move(coming.first, duration.least, 1)))


def _parse_offset_from_date(
    scanner: Scanner, match: re.Match[str], duration: _Duration, *, is_span: bool, rough: bool
) -> ParsedDate | None:
    """Parse a length of time that is counted from the date after it.

    "A week from Friday" is one day. "For a week from Friday" is a span: the days from Friday up to that one.
    """
    anchor = scanner.parse_nested(match.end() + 1)
    if not anchor or anchor.rough or scanner.sample_days(anchor).length > 1:
        return None
    if is_span and (match["relation"] in ("before", "after") or duration.least < 1):
        return None

    if isinstance(anchor.when, Days):
        origin = anchor.when.first
    else:
        if anchor.doubtful and not scanner.stands_alone(anchor.end):
            return None
        occurrence = occurrences.choose(scanner, (match.start(), anchor.end), anchor.when)
        if not occurrence and anchor.when.unit == "week" and match["relation"] not in ("before", "after"):
            occurrence = anchor.when.first_after(scanner.today)  # "A week from Friday" looks ahead by itself.
        if not occurrence:
            return ParsedDate(anchor.end, anchor.when, doubtful=True)
        origin = occurrence.first

    direction = DateDirection.PAST if match["relation"] == "before" else DateDirection.FUTURE
    days = duration.days_from(origin, direction, rough=rough)
    if is_span:
        days = Days(origin, days.last - ONE_DAY, days.precision)
    return ParsedDate(anchor.end, days, relative=anchor.relative, rough=rough)


def _back_means_ago(scanner: Scanner, start: int, end: int) -> bool:
    """Return whether "two weeks back" is in the past, unlike "two weeks back home"."""
    if tense.direction_from_tense(scanner.lower, start, end) is DateDirection.FUTURE:
        return False
    return scanner.word_after(end) not in ("to", "in", "at", "home")


def _is_time_from_now(scanner: Scanner, match: re.Match[str], cue: str) -> bool:
    """Return whether "in two weeks" says when something will happen, and not how long it takes."""
    if cue != "in":
        return False
    if match["time"]:  # "In two weeks' time."
        return True

    lower = scanner.lower
    start, end = match.span()
    if scanner.word_after(end) in ("of", "since", "before", "after") or not scanner.stands_alone(end):
        return False
    if match[0] in ("a day", "one day") or tense.is_hypothetical(lower, start) or tense.is_habit(lower, start, end):
        return False
    if direction := tense.direction_from_tense(lower, start, end):
        return direction is DateDirection.FUTURE
    if scanner.two_words_before(start)[0] in ("", "or") and lower[end : end + 1] in ("", ".", "?", "!"):
        return True  # "In a week" as a whole answer.
    return scanner.direction is DateDirection.FUTURE or tense.is_present_tense(lower, start)


def _parse_span_beside_today(scanner: Scanner, match: re.Match[str]) -> ParsedDate | None:
    """Parse a span that ends or begins today: "the last three days", "the next two weeks", "over the past year"."""
    words_before = scanner.two_words_before(match.start())
    if not _is_span_beside_today(scanner, match, *words_before):
        return None

    today = scanner.today
    duration = _read_duration(match)
    least, most, unit, is_vague, _ = duration
    count = (least + most) / 2 if (least, most) == _A_FEW else most
    ahead = duration.move(today, count, 1)
    if ahead == today:
        return None

    step = STEPS[match["qualifier"]]
    if unit == "quarter" and not is_vague:  # Only those who keep books count in quarters, and they mean whole ones.
        earliest, latest = sorted(calendar_period(today, unit, steps) for steps in (step, step * int(count)))
        return ParsedDate(match.end(), Days(earliest.first, latest.last, Precision.SEASON))

    precision = PRECISION_OF_UNIT[unit] if is_vague else Precision.DAY
    if step < 0:
        days = Days(duration.move(today, count, -1), today, precision)
    elif "within" in words_before:
        days = Days(today, ahead, precision)
    else:
        days = Days(today + ONE_DAY, ahead, precision)
    return ParsedDate(match.end(), days, rough=is_vague)


def _is_span_beside_today(scanner: Scanner, match: re.Match[str], earlier_word: str, word_before: str) -> bool:
    """Return whether a phrase such as "the next two weeks" is counted from today, and has one clear meaning."""
    start, end = match.span()
    if belongs_to_something_else(scanner, match, after_article=False):
        return False
    if scanner.word_after(end) in ("before", "after", "following", "ago"):
        return False

    qualifier = match["qualifier"]
    if not match["count"]:
        # "Over the last week" and "this past week" are seven days, while "last week" is the calendar's.
        has_cue = word_before == "the" and earlier_word in _DURATION_CUES
        is_span = has_cue or (qualifier == "past" and word_before in ("the", "this", "in", "over", "during", "for"))
        if match[0].endswith("s") or not is_span:
            return False
        if match["unit"] == "day" and qualifier != "past":
            return False
        if qualifier == "previous":  # "Up on the previous year" counts from the year under discussion.
            return False

    if (
        match["unit"] == "decade" and STEPS[qualifier] > 0
    ):  # It may be ten years from today, or the calendar's next ten.
        return False
    if qualifier == "following":
        return bool(match["count"]) and tense.read_tense(scanner.lower, start, end) in (Tense.FUTURE, Tense.PRESENT)
    if qualifier in ("next", "previous") and word_before == "the":  # In a story, these count from the story's time.
        return tense.direction_from_tense(scanner.lower, start, end) is not DateDirection.PAST
    return True


def _duration_pattern(count: str, before_unit: str = " ?", most_parts: int = 3) -> str:
    """Return the pattern of a length of time, such as "two or three weeks" or "a year and a half"."""
    return (
        rf"{count}(?:(?:-| to | or )(?P<most>{NUMBER}))?(?P<half_before_unit> and a half)?"
        rf"{before_unit}(?P<unit>{UNIT}|yr|wk)s?(?P<half_after_unit> and a half)?"
        rf"(?P<smaller_parts>(?:(?<!day)(?<!days){_SMALLER_PART}){{0,{most_parts}}})(?P<or_so> or (?:so|two))?"
    )


_AMOUNT = rf"(?:a )?couple(?: of)?|(?:a )?few|half an?|\d\d?\.\d|{NUMBER}"
_COUNT = rf"(?P<count>{_AMOUNT}|an?)"
_SPAN_QUALIFIER = any_of(STEPS.keys() - {"this", "current"})
_RELATION = (
    r"(?:(?P<time>'?s?'? time)"
    r"|(?:,(?= from| starting))? (?P<relation>ago|back|from now|hence|before|after|from|starting(?: from| on)?))?"
)

OFFSET_RULES = [
    make_rule(
        STEPS,
        rf"(?P<qualifier>{_SPAN_QUALIFIER}) (?P<count>{NUMBER}) (?:(?:business|working|work) days|weekdays)",
        _parse_working_days,
    ),
    make_rule(
        vocabulary.NUMBER_SHAPES,
        rf"(?P<count>{NUMBER}) (?P<name>{_FULL_WEEKDAY}|weekend)s (?P<relation>ago|from (?:now|today))",
        _parse_counted_weekdays,
    ),
    # A span cannot end in "ago", so "for the last three months and two days ago" is two dates.
    make_rule(
        ["last", "past"],
        rf"(?P<qualifier>last|past) {_duration_pattern(_COUNT, most_parts=0)}(?=,? and (?:{NUMBER}|a) {UNIT}s? ago\b)",
        _parse_span_beside_today,
    ),
    # "The past five years", "the past year".
    make_rule(
        STEPS,
        rf"(?P<qualifier>{_SPAN_QUALIFIER}) " + _duration_pattern(rf"(?P<count>{_AMOUNT})?"),
        _parse_span_beside_today,
    ),
    # "The five past years". The unit must be plural, which keeps out "we are five next week".
    make_rule(
        vocabulary.NUMBER_SHAPES,
        _duration_pattern(_COUNT, before_unit=rf" (?P<qualifier>past|last|previous|next|coming|upcoming) (?={UNIT}s)"),
        _parse_span_beside_today,
    ),
    make_rule(
        [*vocabulary.NUMBER_SHAPES, "a", "an", "couple", "few", "half"],
        _duration_pattern(_COUNT) + _RELATION,
        _parse_offset,
    ),
]

WEEKS_AWAY_RULES = [
    make_rule(
        FULL_WEEKDAYS,
        rf"(?P<weekday>{_FULL_WEEKDAY}),? (?P<within>in )?(?P<count>{NUMBER}|a) weeks?"
        r"(?: (?P<relation>ago|from (?:now|today)))?",
        _parse_weekday_then_offset,
    ),
]
