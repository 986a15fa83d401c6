"""Lengths of time counted from a day: "two months ago", "in a week", "the next three days"."""

import re
from datetime import date, timedelta

from quoth_server.dates import words
from quoth_server.dates.counted import of_something
from quoth_server.dates.mention import Lean
from quoth_server.dates.passage import Passage, Reading, pattern, rule
from quoth_server.dates.spans import PRECISIONS, around, shift
from quoth_server.dates.tense import is_habit, is_possible, is_present, tense
from quoth_server.dates.words import NUMBER, STEPS, UNIT, any_of, value
from quoth_server.domain.days import Days, Precision

_FEW = (2, 4)
_COUNT = rf"(?P<count>(?:a )?couple(?: of)?|(?:a )?few|half an?|\d\d?\.\d|{NUMBER}|an?)"
_LENGTH = (
    rf"{_COUNT}(?:(?:-| to | or )(?P<most>{NUMBER}))?(?P<half> and a half)? ?(?P<unit>{UNIT}|yr|wk)s?"
    r"(?P<more> and a half)?(?P<or_so> or (?:so|two))?"
)
_COUNT_WORDS = [*words.NUMBER_WORDS, "a", "an", "couple", "few", "half"]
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


def _offset(passage: Passage, match: re.Match[str]) -> Reading | None:
    (start, end), way = match.span(), match["way"]
    far, near = passage.words_before(start)
    if near in _LARGER or far in _LARGER:
        return None
    *_, unit, loose = _length(match)
    if way in ("before", "after") or (way and way != "from now" and way.startswith(("from", "starting"))):
        return _from_anchor(passage, match, lasting=near == "for" or "starting" in way, rough=loose or near in _HEDGES)
    if way == "back":
        if tense(passage.low, start, end) is Lean.FUTURE or passage.word_after(end) in ("to", "in", "at", "home"):
            return None
    elif not way and not _is_wait(passage, match, far if near in _HEDGES else near):
        return None
    rough = loose or near in _HEDGES or unit != "day"
    if way == "ago" and (to_the_day := _TO_THE_DAY.match(passage.low, end)):
        anchor = passage.today - timedelta(to_the_day[1] == "yesterday")
        return Reading(to_the_day.end(), _moved(anchor, match, -1, rough=loose), rough=loose)
    return Reading(end, _moved(passage.today, match, -1 if way in ("ago", "back") else 1, rough=rough), rough=rough)


def _from_anchor(passage: Passage, match: re.Match[str], *, lasting: bool, rough: bool) -> Reading | None:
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
        when = when.toward(lean or (Lean.FUTURE if lasting else None), passage.today)
    return Reading(anchor.end, move(when), anchor.relative, rough)


def _is_wait(passage: Passage, match: re.Match[str], cue: str) -> bool:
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
    return said is Lean.FUTURE or (said is None and (passage.lean is Lean.FUTURE or is_present(low, start)))


def _stretch(passage: Passage, match: re.Match[str]) -> Reading | None:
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
    if which in ("next", "previous") and near == "the" and tense(passage.low, *match.span()) is Lean.PAST:
        return None
    least, most, unit, loose = _length(match)
    count = (least + most) / 2 if (least, most) == _FEW else most
    if shift(today, count, unit) == today:
        return None
    if unit == "quarter" and not loose:  # Only those who keep books count in quarters, and theirs are whole.
        ends = around(today, unit, STEPS[which]), around(today, unit, STEPS[which] * int(count))
        return Reading(match.end(), Days(min(ends).first, max(ends).last, Precision.SEASON))
    first, last = today + timedelta("within" not in (far, near)), shift(today, count, unit)
    if STEPS[which] < 0:
        first, last = shift(today, -count, unit), today
    return Reading(match.end(), Days(first, last, PRECISIONS[unit] if loose else Precision.DAY), rough=loose)


RULES = [
    rule(STEPS, _STRETCH, _stretch),
    rule(words.NUMBER_WORDS, _COUNT_FIRST, _stretch),
    rule(_COUNT_WORDS, _LENGTH + _WAY, _offset),
]
