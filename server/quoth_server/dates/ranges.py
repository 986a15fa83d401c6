"""A part of a longer time: "early March", "the end of the year", "the first Monday of May", "the week of 3 May".

Two dates joined into one run of days: "from May to October 2020", "between Monday and Friday".
"""

import functools
import re
from collections.abc import Callable
from datetime import date, timedelta

from quoth_server.dates import arithmetic, vocabulary
from quoth_server.dates.absolute import in_its_year, is_amount
from quoth_server.dates.arithmetic import PRECISIONS, Cycle, around, months, one_day, shift
from quoth_server.dates.scanner import ParsedDate, Scanner, pattern, rule
from quoth_server.dates.tense import is_habit, is_moved, tense
from quoth_server.dates.vocabulary import FULL_WEEKDAYS, MONTH, NUMBER, ORDINAL, any_of, value
from quoth_server.domain.days import DateDirection, Days, Precision

_THIRDS = {"early": 0, "beginning": 0, "start": 0, "mid": 1, "middle": 1, "late": 2, "end": 2}
_POINTS = {"beginning": 0, "start": 0, "middle": 0.5, "end": 1}
_CURRENT = pattern(r"(?:the )?(week|month|quarter|year)\b(?! of|-)")
_AGE = pattern(r"\d0'?s")
_BEING = frozenset("was were be been up am is are i'm arrived left came stayed worked working running home".split())
_CUES = frozenset("by at until till before towards toward near around since for".split())


def _part(whole: ParsedDate | None, narrow: Callable[[Days], Days], *, rough: bool = False) -> ParsedDate | None:
    if not whole:
        return None
    try:
        when = narrow(whole.when) if isinstance(whole.when, Days) else whole.when.narrowed(narrow)
    except ValueError:
        return None
    return ParsedDate(whole.end, when, whole.relative, rough or whole.rough)


def _whole(passage: Scanner, at: int) -> ParsedDate | None:
    whole = passage.inner(at)
    return whole if whole and passage.sample(whole).length >= 7 else None


def _third(days: Days, n: int) -> Days:
    if days.precision is Precision.WEEK:
        first, last = ((0, 2), (1, 3), (3, 6))[n]
        return Days(days.first + timedelta(first), days.first + timedelta(last), Precision.DAY)
    if days.precision is Precision.MONTH:
        first, last = ((1, 10), (10, 20), (21, days.last.day))[n]
        return Days(days.first.replace(day=first), days.first.replace(day=last), Precision.WEEK)
    count = round(days.length / 30.44)
    step = 12 if count > 12 else 1  # A decade divides into whole years.
    start, stop = (round(count / step * third / 3) * step for third in (n, n + 1))
    if days.first.day != 1 or start == stop:
        raise ValueError("not whole months")
    return months(days.first.year, days.first.month + start, stop - start)


def _is_now(passage: Scanner, match: re.Match[str], cue: str) -> bool:
    """Whether "the end of the month" is that of this month, rather than of any or of one long past."""
    low, (start, end) = passage.low, match.span()
    if "of" not in match[0] or is_habit(low, start, end):
        return False
    said = tense(low, start, end)
    return said is DateDirection.FUTURE or (said is None and cue in _CUES)


def _portion(passage: Scanner, match: re.Match[str]) -> ParsedDate | None:
    far, near = passage.words_before(match.start())
    cue = far if near == "the" else near
    if (current := _CURRENT.match(passage.low, match.end() + 1)) and _is_now(passage, match, cue):
        whole: ParsedDate | None = ParsedDate(current.end(), around(passage.today, current[1]))
    else:
        whole = _whole(passage, match.end() + 1)
    if not whole or near in ("my", "your", "his", "her", "their", "our", "too"):
        return None
    if match[1] in ("early", "late") and whole.relative and isinstance(whole.when, Days) and near in _BEING:
        return None
    if match[1] == "end" and cue in ("by", "before", "until", "till"):  # A deadline.
        return _part(whole, lambda days: one_day(days.last))
    part = _part(whole, lambda days: _third(days, _THIRDS[match[1]]), rough=True)
    season = isinstance(whole.when, arithmetic.Cycle) and passage.sample(whole).precision is Precision.SEASON
    age = whole.doubtful and near != "the" and _AGE.match(passage.low, match.end() + 1) is not None
    edges = None
    if part and match[1] in _POINTS and passage.sample(whole).length > 7:
        opening, closing = (_part(whole, functools.partial(_edge, match[1], closes)) for closes in (False, True))
        edges = opening and closing and (opening.when, closing.when)
    return part and part._replace(doubtful=age or (season and whole.doubtful), edges=edges)


def _edge(point: str, closes: bool, days: Days) -> Days:
    """The day after a point in `days`, or the day before it for a range that it `closes`."""
    day = days.first + timedelta(int(days.length * _POINTS[point]) - closes)
    return Days(day, day, Precision.WEEK if days.precision is Precision.MONTH else Precision.MONTH)


def _so_far(passage: Scanner, match: re.Match[str]) -> ParsedDate:
    today, whole = passage.today, around(passage.today, match["unit"])
    days = whole._replace(first=today) if match[0].startswith(("later", "rest")) else whole._replace(last=today)
    return ParsedDate(match.end(), days)


def _nth(days: Days, place: str, unit: str) -> Days:
    n = -1 if place in ("last", "final") else value(place) - 1
    if unit in ("month", "quarter", "half"):
        count = round(days.length / 30.44)
        size = {"month": 1, "quarter": count // 4, "half": count // 2}[unit]
        if count == 1 and unit == "half" and n < 2:
            middle = days.first + timedelta(14)
            return Days(*((middle + timedelta(1), days.last) if n else (days.first, middle)), Precision.WEEK)
        if not size or days.first.day != 1:
            raise ValueError("not whole months")
        part = months(days.first.year, days.first.month + (count - size if n < 0 else n * size), size)
    elif unit == "day":
        part = one_day(days.last if n < 0 else days.first + timedelta(n))
    else:
        # As in ISO 8601, a week belongs where its Thursday is.
        cycle = arithmetic.weekdays({"week": 3, "weekend": 5, **FULL_WEEKDAYS}[unit])
        day = cycle.latest(days.last).first if n < 0 else cycle.soonest(days.first).first + timedelta(7 * n)
        part = one_day(day) if unit in FULL_WEEKDAYS else around(day, unit)
    if part.first > days.last:
        raise ValueError("there are not so many")
    return part


def _ranked(passage: Scanner, match: re.Match[str]) -> ParsedDate | None:
    whole = _whole(passage, match.end() + 1)
    return _part(whole, lambda days: _nth(days, match["place"], match["unit"]))


def _several(passage: Scanner, match: re.Match[str]) -> ParsedDate | None:
    count, unit = value(match["count"]), match["unit"]

    def cut(days: Days) -> Days:
        if not count:
            raise ValueError("no days")
        if unit == "week" and days.precision >= Precision.MONTH:  # Whole weeks, as in "the first week of".
            week = _nth(days, match["place"], unit)
            days = days._replace(first=week.first) if match["place"] == "first" else days._replace(last=week.last)
        if match["place"] == "first":
            return Days(days.first, shift(days.first, count, unit) - timedelta(1), PRECISIONS[unit])
        return Days(shift(days.last + timedelta(1), -count, unit), days.last, PRECISIONS[unit])

    return _part(_whole(passage, match.end() + 1), cut)


def _quarter(passage: Scanner, match: re.Match[str]) -> ParsedDate | None:
    return in_its_year(passage, arithmetic.months_of_year(3 * value(match[1]) - 2, 3), match.end())


def _numbered_week(passage: Scanner, match: re.Match[str]) -> ParsedDate | None:
    """Only with its year, since a bare "week 12" may be that of a course or a pregnancy."""
    year = passage.inner(match.end() + 1)
    if not year or passage.sample(year).precision is not Precision.YEAR or passage.sample(year).length > 366:
        return None
    return _part(year, lambda days: around(date.fromisocalendar(days.first.year, int(match[1]), 1), "week"))


def _month(passage: Scanner, match: re.Match[str]) -> ParsedDate | None:
    return _part(_whole(passage, match.end() + 1), lambda days: days)


def _holding(passage: Scanner, match: re.Match[str]) -> ParsedDate | None:
    day = passage.inner(match.end() + 1)
    if not day or passage.sample(day).precision is not Precision.DAY:
        return None
    if match[1] == "weekend":  # That of a Monday is the one before it.
        return _part(day, lambda days: around(days.first - timedelta(2), "weekend"))
    return _part(day, lambda days: around(days.first, "week"))


_UNIT = "(?P<unit>week|month|quarter|year)"

PART_RULES = [
    rule(
        ["earlier", "later", "rest", "so"], rf"(?:earlier|later(?: on)?|rest of|so far)(?: in)? this {_UNIT}", _so_far
    ),
    rule(["year", "month"], rf"{_UNIT}[-\s]to[-\s]date", _so_far),
    rule(
        ["last", "final", *vocabulary.ORDINAL_WORDS, *vocabulary.ORDINALS],
        rf"(?P<place>last|final|{ORDINAL}) (?P<unit>day|weekend|week|month|quarter|half|{any_of(FULL_WEEKDAYS)})"
        r" (?:of|in)(?= )",
        _ranked,
    ),
    rule(
        [*vocabulary.ORDINAL_WORDS, *vocabulary.ORDINALS],
        "(first|second|third|fourth|1st|2nd|3rd|4th) quarter",
        _quarter,
    ),
    rule(
        ["first", "last", "final"],
        rf"(?P<place>first|last|final) (?P<count>{NUMBER}) (?P<unit>day|week|month)s of(?= )",
        _several,
    ),
    rule(["month", "year"], rf"month of(?= {MONTH})|year of(?= {vocabulary.YEAR})", _month),
    rule(["week"], r"week (\d\d?) of(?= )", _numbered_week),
    rule(["w"], "(w/c)(?= )", _holding),
    rule(["week", "weekend"], "(week|weekend) (?:of|commencing|beginning|starting)(?: on)?(?= )", _holding),
    rule(_THIRDS, r"(early|late|mid|(?:beginning|start|middle|end)(?= of ))(?: of| in)?(?=[-\s])", _portion),
]


_JOINT = pattern(r" ?[-~] ?| (?P<word>to|until|till|til|through|thru|and) ")
_SHORT_YEAR = pattern(r"-(\d\d)\b(?![-/.:]\d)")
_NOW = pattern(r"(?:now|(?:the )?present|(?:(?:the )?current )?date)\b")
_OPENERS = ("from", "between")


def _joined(first: Days, last: Days) -> Days:
    if last.last <= first.first or last.first < first.first:
        raise ValueError("it runs backwards")
    return Days(first.first, last.last, min(first.precision, last.precision))


def extended(passage: Scanner, start: int, head: ParsedDate) -> ParsedDate | None:
    """The range that `head` opens, if it does. An end that names no year or week takes the other's."""
    joint = _JOINT.match(passage.low, head.end)
    if not joint:
        return None
    far, near = passage.words_before(start)
    opener = far if near == "the" else near
    if (joint["word"] == "and" and opener != "between") or (joint["word"] == "to" and is_moved(passage.low, start)):
        return None
    try:
        tail = passage.inner(joint.end()) or _rest(passage, joint.end(), head)
        when = tail and _between(head.edges[0] if head.edges else head.when, tail.edges[1] if tail.edges else tail.when)
        if not tail or not when:
            return None
        one, other = passage.sample(head), passage.sample(tail)
    except ValueError:
        return None
    if opener not in _OPENERS and _is_aside(joint[0], head, tail, alike=one.precision is other.precision):
        return None
    # Two ordinals are no range of days by themselves: "from first to third".
    ordinals = isinstance(when, Cycle) and when.unit == "month"
    doubtful = head.doubtful and tail.doubtful and (ordinals or opener not in _OPENERS)
    if one.precision is Precision.YEAR and head.doubtful and isinstance(when, Days):
        round_numbers = when.first.year % 50 == 0 and when.last.year % 50 == 0
        doubtful = round_numbers or is_amount(passage, start, tail.end) or opener.endswith("$")
    elif isinstance(when, Cycle) and when.unit == "week" and opener not in _OPENERS:
        doubtful = True  # "Monday to Friday" is most often opening hours.
    fixed = any(isinstance(end.when, Days) and not end.relative for end in (head, tail))
    relative = not fixed or any(isinstance(end.when, Days) and end.relative for end in (head, tail))
    return ParsedDate(tail.end, when, relative, head.rough or tail.rough, doubtful)


def _is_aside(joint: str, head: ParsedDate, tail: ParsedDate, *, alike: bool) -> bool:
    """As in "I did it yesterday - today I rest" and "I moved in 2019 - May was lovely"."""
    if any(isinstance(end.when, Days) and end.relative for end in (head, tail)):
        return "-" in joint or not alike
    return not alike and head.relative != tail.relative and joint.strip() in ("to", "-") and joint != "-"


def _rest(passage: Scanner, at: int, head: ParsedDate) -> ParsedDate | None:
    """An end that means nothing alone: "now", or the "19" of "2015-19"."""
    if (now := _NOW.match(passage.low, at)) and passage.stands_alone(now.end()):
        return ParsedDate(now.end(), one_day(passage.today))
    short = _SHORT_YEAR.match(passage.low, head.end)
    if short and isinstance(head.when, Days) and head.when.precision is Precision.YEAR and not head.doubtful:
        year = head.when.first.year // 100 * 100 + int(short[1])
        days = Days(head.when.first.replace(year=year), head.when.last.replace(year=year), Precision.YEAR)
        return ParsedDate(short.end(), days, relative=False)
    return None


def _between(head: Days | Cycle, tail: Days | Cycle) -> Days | Cycle:
    def onward(first: Days) -> Days:
        return _joined(first, tail if isinstance(tail, Days) else tail.after(first.first))

    def backward(last: Days) -> Days:
        return _joined(head if isinstance(head, Days) else head.before(last.last), last)

    if isinstance(head, Days):
        return onward(head)
    if isinstance(tail, Days):
        return backward(tail)
    return tail.narrowed(backward) if tail.unit == "year" != head.unit else head.narrowed(onward)
