"""Rules for dates that are counted from today or from another day.

Some name a day or period next to today: "yesterday", "last week", "the year after next". Others give a length of time:
"two months ago", "a week from Friday", "the next three days".
"""

import re
from datetime import date, timedelta
from typing import NamedTuple

from quoth_server.dates import tense, vocabulary
from quoth_server.dates.arithmetic import ONE_DAY, PRECISION_OF_UNIT, add_units, calendar_period, one_day
from quoth_server.dates.scanner import ParsedDate, Scanner, compile_phrase, make_rule
from quoth_server.dates.vocabulary import DETERMINERS, NUMBER, STEPS, UNIT, any_of, parse_number
from quoth_server.domain.times import DateDirection, Days, Precision

DAYS_FROM_TODAY = {"yesterday": -1, "today": 0, "tonight": 0, "tonite": 0, "tomorrow": 1, "tmrw": 1, "tmr": 1}

_A_FEW = (2, 4)  # The least and the most that "a few" can mean.
_UNIT_ABBREVIATIONS = {"yr": "year", "wk": "week"}
_HEDGES = frozenset("about around roughly approximately almost nearly over under than like maybe".split())
_DURATION_CUES = frozenset("in over for during within throughout from of across".split())
_LARGER_NUMBER_WORDS = frozenset("hundred thousand million billion point".split())
"""Words that make the number after them the end of a larger one, as in "a hundred and two years ago"."""

_NOWADAYS = compile_phrase(
    r"'s (?:world|society|age|digital|fast|modern|market|economy|standards|\w{1,16} (?:world|age|landscape|market))"
)
"""What follows "today" when it means the present age."""
_TO_THE_DAY = compile_phrase(r" (?P<day>today|yesterday)\b")
"""What makes "a year ago" exact, in "a year ago today"."""


def _belongs_to_something_else(scanner: Scanner, match: re.Match[str], *, after_article: bool) -> bool:
    """Return whether "last" or "next" does not count from today, as in "my last week" and "last year of school".

    With `after_article`, the same goes for a phrase that follows "the", as in "the next week".
    """
    if scanner.word_after(match.end()) == "of" and not scanner.lower.startswith(" of course", match.end()):
        return True
    word_before = scanner.word_before(match.start())
    if word_before == "the":
        return after_article
    # These three can also end a clause, as in "I saw her last week".
    return word_before in DETERMINERS and word_before not in ("that", "one", "her")


# Days and periods next to today.


def _parse_now(scanner: Scanner, match: re.Match[str]) -> ParsedDate | None:
    """Parse "now", which counts only as the start of a range: "between now and Friday"."""
    if scanner.word_before(match.start()) not in ("between", "from"):
        return None
    return ParsedDate(match.end(), one_day(scanner.today), doubtful=True)


def _parse_nearby_day(scanner: Scanner, match: re.Match[str]) -> ParsedDate | None:
    """Parse "yesterday", "today" or "tomorrow", but not "a better tomorrow" or "the leaders of tomorrow"."""
    start, end = match.span()
    earlier_word, word_before = scanner.two_words_before(start)
    if word_before in ("a", "no", "better", "brighter", "usa") or scanner.ends_name(start):
        return None
    follows_plural = word_before == "of" and earlier_word.endswith("s") and earlier_word != "as"
    if follows_plural or _NOWADAYS.match(scanner.lower, end):
        return None
    return ParsedDate(end, one_day(scanner.today + timedelta(days=DAYS_FROM_TODAY[match[0]])))


def _parse_part_of_day(scanner: Scanner, match: re.Match[str]) -> ParsedDate | None:
    """Parse a part of today or of yesterday, as the whole day: "this morning", "last night"."""
    if not match[0].startswith("last"):
        return ParsedDate(match.end(), one_day(scanner.today))
    if _belongs_to_something_else(scanner, match, after_article=True):
        return None
    return ParsedDate(match.end(), one_day(scanner.today - ONE_DAY))


def _parse_day_after_tomorrow(scanner: Scanner, match: re.Match[str]) -> ParsedDate:
    """Parse "the day after tomorrow" or "the day before yesterday". With capitals it may be a title."""
    day = scanner.today + timedelta(days=2 if "after" in match[0] else -2)
    is_title = scanner.text[match.start() : match.end()].istitle()
    return ParsedDate(match.end(), one_day(day), doubtful=is_title)


def _parse_period_after_next(scanner: Scanner, match: re.Match[str]) -> ParsedDate | None:
    """Parse a period two away from the current one: "the week after next", "the year before last"."""
    if not scanner.stands_alone(match.end()):
        return None
    step = 2 if "after" in match[0] else -2
    return ParsedDate(match.end(), calendar_period(scanner.today, match["unit"], step))


def _parse_nearby_period(scanner: Scanner, match: re.Match[str]) -> ParsedDate | None:
    """Parse the current period or one beside it: "last week", "this month", "next year"."""
    qualifier = match["qualifier"]
    if qualifier in ("last", "next", "previous") and _belongs_to_something_else(scanner, match, after_article=True):
        return None
    if qualifier == "previous" and scanner.word_before(match.start()) not in ("", "in", "for"):
        return None
    return ParsedDate(match.end(), calendar_period(scanner.today, match["unit"], STEPS[qualifier]))


NEARBY_RULES = [
    make_rule(["now"], "now(?= (?:and|to|until|till|through) )", _parse_now),
    make_rule(DAYS_FROM_TODAY, any_of(DAYS_FROM_TODAY), _parse_nearby_day),
    make_rule(["this", "last"], "this (?:morning|afternoon|evening)|last (?:night|nite|evening)", _parse_part_of_day),
    make_rule(["day"], "day (?:after tomorrow|before yesterday)", _parse_day_after_tomorrow),
    make_rule(
        ["week", "weekend", "month", "year"], r"(?P<unit>\w{4,7}) (?:after next|before last)", _parse_period_after_next
    ),
    make_rule(
        STEPS,
        r"(?:this (?=coming|upcoming))?(?P<qualifier>last|this|current|next|coming|upcoming|previous) "
        r"(?:calendar )?(?P<unit>week|month|quarter|year)",
        _parse_nearby_period,
    ),
]


# Lengths of time.


class _Duration(NamedTuple):
    """A length of time, such as "two or three weeks"."""

    least: float
    most: float
    unit: str
    is_vague: bool
    """Whether it was given loosely, as in "a couple of weeks" or "a week or so"."""

    def days_from(self, origin: date, direction: DateDirection, *, rough: bool) -> Days:
        """Return the days that lie this far from `origin`."""
        nearer = add_units(origin, direction.value * self.least, self.unit)
        further = add_units(origin, direction.value * self.most, self.unit)
        precision = PRECISION_OF_UNIT[self.unit] if rough else Precision.DAY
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
    return _Duration(least, most, unit, is_vague)


def _parse_offset(scanner: Scanner, match: re.Match[str]) -> ParsedDate | None:
    """Parse a day that is a length of time away: "two months ago", "in a week", "three days after Christmas"."""
    start, end = match.span()
    earlier_word, word_before = scanner.two_words_before(start)
    if word_before in _LARGER_NUMBER_WORDS or earlier_word in _LARGER_NUMBER_WORDS:
        return None

    duration = _read_duration(match)
    is_hedged = word_before in _HEDGES
    relation = match["relation"] or ""
    if relation != "from now" and relation.startswith(("before", "after", "from", "starting")):
        is_span = word_before == "for" or "starting" in relation
        return _parse_offset_from_date(scanner, match, duration, is_span=is_span, rough=duration.is_vague or is_hedged)

    if relation == "back" and not _back_means_ago(scanner, start, end):
        return None
    if not relation and not _is_time_from_now(scanner, match, cue=earlier_word if is_hedged else word_before):
        return None

    if relation == "ago" and (to_the_day := _TO_THE_DAY.match(scanner.lower, end)):
        origin = scanner.today + timedelta(days=DAYS_FROM_TODAY[to_the_day["day"]])
        days = duration.days_from(origin, DateDirection.PAST, rough=duration.is_vague)
        return ParsedDate(to_the_day.end(), days, rough=duration.is_vague)

    rough = duration.is_vague or is_hedged or duration.unit != "day"
    direction = DateDirection.PAST if relation in ("ago", "back") else DateDirection.FUTURE
    return ParsedDate(end, duration.days_from(scanner.today, direction, rough=rough), rough=rough)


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
        anchor_direction = scanner.direction or tense.direction_from_tense(scanner.lower, match.start(), anchor.end)
        if anchor_direction is None and is_span:
            anchor_direction = DateDirection.FUTURE
        origin = anchor.when.nearest(scanner.today, anchor_direction).first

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
    return scanner.direction is DateDirection.FUTURE or tense.is_present_tense(lower, start)


def _parse_span_beside_today(scanner: Scanner, match: re.Match[str]) -> ParsedDate | None:
    """Parse a span that ends or begins today: "the last three days", "the next two weeks", "over the past year"."""
    words_before = scanner.two_words_before(match.start())
    if not _is_span_beside_today(scanner, match, *words_before):
        return None

    today = scanner.today
    least, most, unit, is_vague = _read_duration(match)
    count = (least + most) / 2 if (least, most) == _A_FEW else most
    ahead = add_units(today, count, unit)
    if ahead == today:
        return None

    step = STEPS[match["qualifier"]]
    if unit == "quarter" and not is_vague:  # Only those who keep books count in quarters, and they mean whole ones.
        earliest, latest = sorted(calendar_period(today, unit, steps) for steps in (step, step * int(count)))
        return ParsedDate(match.end(), Days(earliest.first, latest.last, Precision.SEASON))

    precision = PRECISION_OF_UNIT[unit] if is_vague else Precision.DAY
    if step < 0:
        days = Days(add_units(today, -count, unit), today, precision)
    elif "within" in words_before:
        days = Days(today, ahead, precision)
    else:
        days = Days(today + ONE_DAY, ahead, precision)
    return ParsedDate(match.end(), days, rough=is_vague)


def _is_span_beside_today(scanner: Scanner, match: re.Match[str], earlier_word: str, word_before: str) -> bool:
    """Return whether a phrase such as "the next two weeks" is counted from today, and has one clear meaning."""
    start, end = match.span()
    if _belongs_to_something_else(scanner, match, after_article=False):
        return False
    if scanner.word_after(end) in ("before", "after", "following"):
        return False

    qualifier = match["qualifier"]
    if not match["count"]:
        # "Over the last week" and "this past week" are seven days, while "last week" is the calendar's.
        has_cue = word_before == "the" and earlier_word in _DURATION_CUES
        is_span = has_cue or (qualifier == "past" and word_before in ("the", "this"))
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
    if qualifier in ("next", "previous") and word_before == "the":  # In a story, these count from the story's time.
        return tense.direction_from_tense(scanner.lower, start, end) is not DateDirection.PAST
    return True


def _duration_pattern(count: str, before_unit: str = " ?") -> str:
    """Return the pattern of a length of time, such as "two or three weeks" or "a year and a half"."""
    return (
        rf"{count}(?:(?:-| to | or )(?P<most>{NUMBER}))?(?P<half_before_unit> and a half)?"
        rf"{before_unit}(?P<unit>{UNIT}|yr|wk)s?(?P<half_after_unit> and a half)?(?P<or_so> or (?:so|two))?"
    )


_AMOUNT = rf"(?:a )?couple(?: of)?|(?:a )?few|half an?|\d\d?\.\d|{NUMBER}"
_COUNT = rf"(?P<count>{_AMOUNT}|an?)"
_SPAN_QUALIFIER = any_of(STEPS.keys() - {"this", "current"})
_RELATION = (
    r"(?:(?P<time>'?s?'? time)"
    r"|(?:,(?= from| starting))? (?P<relation>ago|back|from now|hence|before|after|from|starting(?: from| on)?))?"
)

OFFSET_RULES = [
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
