"""The days, weeks, months and years next to today: "yesterday", "last week", "the year after next".

Lengths of time counted from a day: "two months ago", "in a week", "the next three days".
"""

import re
from datetime import date, timedelta

from quoth_server.dates import vocabulary
from quoth_server.dates.arithmetic import PRECISIONS, around, one_day, shift
from quoth_server.dates.scanner import ParsedDate, Scanner, pattern, rule
from quoth_server.dates.tense import is_habit, is_possible, is_present, tense
from quoth_server.dates.vocabulary import NUMBER, OWNERS, STEPS, UNIT, any_of, value
from quoth_server.domain.days import DateDirection, Days, Precision

NEAR = {"yesterday": -1, "today": 0, "tonight": 0, "tonite": 0, "tomorrow": 1, "tmrw": 1, "tmr": 1}
_NOWADAYS = pattern(
    r"'s (?:world|society|age|digital|fast|modern|market|economy|standards|\w{1,16} (?:world|age|landscape|market))"
)


def _near(passage: Scanner, match: re.Match[str]) -> ParsedDate | None:
    far, near = passage.words_before(match.start())
    if near in ("a", "no", "better", "brighter", "usa") or passage.follows_name(match.start()):
        return None
    if _NOWADAYS.match(passage.low, match.end()) or (near == "of" and far.endswith("s") and far != "as"):
        return None
    return ParsedDate(match.end(), one_day(passage.today + timedelta(NEAR[match[0]])))


def _now(passage: Scanner, match: re.Match[str]) -> ParsedDate | None:
    """Only as the start of a range."""
    if passage.words_before(match.start())[1] not in ("between", "from"):
        return None
    return ParsedDate(match.end(), one_day(passage.today), doubtful=True)


def _part_of_day(passage: Scanner, match: re.Match[str]) -> ParsedDate | None:
    last = match[0].startswith("last")
    if last and of_something(passage, match, "the"):
        return None
    return ParsedDate(match.end(), one_day(passage.today - timedelta(last)))


def _two_days_off(passage: Scanner, match: re.Match[str]) -> ParsedDate:
    day = passage.today + timedelta(2 if "after" in match[0] else -2)
    return ParsedDate(match.end(), one_day(day), doubtful=passage.text[match.start() : match.end()].istitle())


def of_something(passage: Scanner, match: re.Match[str], *also: str) -> bool:
    """As in "my last week" and "last year of school"."""
    near = passage.words_before(match.start())[1]
    of = passage.word_after(match.end()) == "of" and not passage.low.startswith(" of course", match.end())
    return of or near in also or (near in OWNERS and near not in ("that", "one", "her"))


def _calendar_unit(passage: Scanner, match: re.Match[str]) -> ParsedDate | None:
    which = match["which"]
    if which in ("last", "next", "previous") and of_something(passage, match, "the"):
        return None
    if which == "previous" and passage.words_before(match.start())[1] not in ("", "in", "for"):
        return None
    return ParsedDate(match.end(), around(passage.today, match["unit"], STEPS[which]))


def _next_but_one(passage: Scanner, match: re.Match[str]) -> ParsedDate | None:
    if not passage.stands_alone(match.end()):
        return None
    return ParsedDate(match.end(), around(passage.today, match["unit"], 2 if "after" in match[0] else -2))


COUNTED_RULES = [
    rule(["now"], "now(?= (?:and|to|until|till|through) )", _now),
    rule(NEAR, any_of(NEAR), _near),
    rule(["this", "last"], "this (?:morning|afternoon|evening)|last (?:night|nite|evening)", _part_of_day),
    rule(["day"], "day (?:after tomorrow|before yesterday)", _two_days_off),
    rule(["week", "weekend", "month", "year"], r"(?P<unit>\w{4,7}) (?:after next|before last)", _next_but_one),
    rule(
        STEPS,
        r"(?:this (?=coming|upcoming))?(?P<which>last|this|current|next|coming|upcoming|previous) "
        r"(?:calendar )?(?P<unit>week|month|quarter|year)",
        _calendar_unit,
    ),
]


_FEW = (2, 4)
_COUNT = rf"(?P<count>(?:a )?couple(?: of)?|(?:a )?few|half an?|\d\d?\.\d|{NUMBER}|an?)"
_LENGTH = (
    rf"{_COUNT}(?:(?:-| to | or )(?P<most>{NUMBER}))?(?P<half> and a half)? ?(?P<unit>{UNIT}|yr|wk)s?"
    r"(?P<more> and a half)?(?P<or_so> or (?:so|two))?"
)
_COUNT_WORDS = [*vocabulary.NUMBER_WORDS, "a", "an", "couple", "few", "half"]
_TO_THE_DAY = pattern(r" (today|yesterday)\b")
_HEDGES = frozenset("about around roughly approximately almost nearly over under than like maybe".split())
_SPANNING = frozenset("in over for during within throughout from of across".split())
_LARGER = frozenset("hundred thousand million billion point".split())
_WAY = (
    r"(?:(?P<time>'?s?'? time)"
    r"|(?:,(?= from| starting))? (?P<way>ago|back|from now|hence|before|after|from|starting(?: from| on)?))?"
)
_STRETCH = rf"(?P<which>{any_of(STEPS.keys() - {'this', 'current'})}) " + _LENGTH.replace(
    _COUNT, f"{_COUNT}?", 1
).replace("|an?)", ")", 1)
_COUNT_FIRST = _LENGTH.replace(
    " ?(?P<unit>", rf" (?P<which>past|last|previous|next|coming|upcoming) (?={UNIT}s)(?P<unit>", 1
)
"""As in "the five past years", but not "we are five next week"."""


def _length(match: re.Match[str]) -> tuple[float, float, str, bool]:
    """The least and the most that it can be, the unit, and whether it was said loosely."""
    said, unit = match["count"] or "a", {"yr": "year", "wk": "week"}.get(match["unit"], match["unit"])
    if said.endswith("few"):
        return *_FEW, unit, True
    count = 2 if "couple" in said else 0.5 if "half" in said else float(said) if "." in said else value(said)
    count += 0.5 * bool(match["half"] or match["more"])
    most = max(count, value(match["most"])) if match["most"] else count
    return count, most, unit, bool("couple" in said or match["or_so"] or most > count or count % 1)


def _moved(origin: date, match: re.Match[str], sign: int, *, rough: bool) -> Days:
    least, most, unit, _ = _length(match)
    first, last = sorted(shift(origin, sign * count, unit) for count in (least, most))
    return Days(first, last, PRECISIONS[unit] if rough else Precision.DAY)


def _offset(passage: Scanner, match: re.Match[str]) -> ParsedDate | None:
    (start, end), way = match.span(), match["way"]
    far, near = passage.words_before(start)
    if near in _LARGER or far in _LARGER:
        return None
    *_, unit, loose = _length(match)
    if way in ("before", "after") or (way and way != "from now" and way.startswith(("from", "starting"))):
        return _from_anchor(passage, match, lasting=near == "for" or "starting" in way, rough=loose or near in _HEDGES)
    if way == "back":
        if tense(passage.low, start, end) is DateDirection.FUTURE or passage.word_after(end) in (
            "to",
            "in",
            "at",
            "home",
        ):
            return None
    elif not way and not _is_wait(passage, match, far if near in _HEDGES else near):
        return None
    rough = loose or near in _HEDGES or unit != "day"
    if way == "ago" and (to_the_day := _TO_THE_DAY.match(passage.low, end)):
        anchor = passage.today - timedelta(to_the_day[1] == "yesterday")
        return ParsedDate(to_the_day.end(), _moved(anchor, match, -1, rough=loose), rough=loose)
    return ParsedDate(end, _moved(passage.today, match, -1 if way in ("ago", "back") else 1, rough=rough), rough=rough)


def _from_anchor(passage: Scanner, match: re.Match[str], *, lasting: bool, rough: bool) -> ParsedDate | None:
    """While "a week from Friday" is a day, "for a week from Friday" is the days up to it."""
    anchor = passage.inner(match.end() + 1)
    if not anchor or anchor.rough or passage.sample(anchor).length > 1:
        return None
    if lasting and (match["way"] in ("before", "after") or _length(match)[0] < 1):
        return None

    def move(days: Days) -> Days:
        moved = _moved(days.first, match, -1 if match["way"] == "before" else 1, rough=rough)
        return moved._replace(first=days.first, last=moved.last - timedelta(1)) if lasting else moved

    when = anchor.when
    if not isinstance(when, Days):
        if anchor.doubtful and not passage.stands_alone(anchor.end):
            return None
        lean = passage.lean or tense(passage.low, match.start(), anchor.end)
        when = when.toward(lean or (DateDirection.FUTURE if lasting else None), passage.today)
    return ParsedDate(anchor.end, move(when), anchor.relative, rough)


def _is_wait(passage: Scanner, match: re.Match[str], cue: str) -> bool:
    """Whether "in two weeks" says when, and not how long something takes."""
    low, (start, end) = passage.low, match.span()
    if cue != "in":
        return False
    if match["time"]:
        return True
    if passage.word_after(end) in ("of", "since", "before", "after") or not passage.stands_alone(end):
        return False
    if match[0] in ("a day", "one day") or is_possible(low, start) or is_habit(low, start, end):
        return False
    said = tense(low, start, end)
    return said is DateDirection.FUTURE or (
        said is None and (passage.lean is DateDirection.FUTURE or is_present(low, start))
    )


def _stretch(passage: Scanner, match: re.Match[str]) -> ParsedDate | None:
    far, near = passage.words_before(match.start())
    which, today = match["which"], passage.today
    if of_something(passage, match) or passage.word_after(match.end()) in ("before", "after", "following"):
        return None
    if not match["count"]:
        spanning = near == "the" and far in _SPANNING
        if match[0].endswith("s") or not (spanning or (which == "past" and near in ("the", "this"))):
            return None
        if match["unit"] == "day" and which != "past":
            return None
    if which == "previous" and not match["count"]:  # "Up on the previous year" counts from the year under discussion.
        return None
    if match["unit"] == "decade" and STEPS[which] > 0:  # Ten years from today, or the calendar's next ten.
        return None
    if which in ("next", "previous") and near == "the" and tense(passage.low, *match.span()) is DateDirection.PAST:
        return None
    least, most, unit, loose = _length(match)
    count = (least + most) / 2 if (least, most) == _FEW else most
    if shift(today, count, unit) == today:
        return None
    if unit == "quarter" and not loose:  # Only those who keep books count in quarters, and theirs are whole.
        ends = around(today, unit, STEPS[which]), around(today, unit, STEPS[which] * int(count))
        return ParsedDate(match.end(), Days(min(ends).first, max(ends).last, Precision.SEASON))
    first, last = today + timedelta("within" not in (far, near)), shift(today, count, unit)
    if STEPS[which] < 0:
        first, last = shift(today, -count, unit), today
    return ParsedDate(match.end(), Days(first, last, PRECISIONS[unit] if loose else Precision.DAY), rough=loose)


OFFSET_RULES = [
    rule(STEPS, _STRETCH, _stretch),
    rule(vocabulary.NUMBER_WORDS, _COUNT_FIRST, _stretch),
    rule(_COUNT_WORDS, _LENGTH + _WAY, _offset),
]
