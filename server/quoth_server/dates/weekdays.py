"""A weekday alone, with its week, or with its date: "on Friday", "Friday next week", "Friday, 3 May"."""

import re

from quoth_server.dates import cycles, words
from quoth_server.dates.passage import Passage, Reading, pattern, rule
from quoth_server.dates.words import OWNERS, STEPS, WEEKDAY, WEEKDAYS
from quoth_server.domain.days import Days, Precision

_CYCLES = {name: cycles.weekdays(n) for name, n in WEEKDAYS.items()}
_NOT_THIS_WEEKS = OWNERS | frozenset(
    "the any some same following previous next last first third fourth final black good cyber easter palm ash".split()
)
_PARTS_OF_DAY = frozenset("morning afternoon evening night lunchtime noon".split())
_ITS_WEEK = pattern(r",? (?:of )?(last|this|next) week\b")
_APPOSED = pattern(r"\.?(?:, ?| \(| - |-| )")
_UNREAD_DATE = pattern(r"\d\d?(?:/\d|\.\d\b)|the \w+(?:th|(?:nty|rty)[-\s]\w+)\b(?! [a-z])")
_BARE_DAY = pattern(r"(\d\d?)(?![a-z0-9]|[-:./]\d| ?[ap]\.?m\b| o'clock| to \d)")


def with_date(passage: Passage, name: str, end: int) -> Reading | None:
    """The date after a weekday, as in "Friday, 3 May". The weekday settles what that leaves open."""
    if name not in WEEKDAYS or not (gap := _APPOSED.match(passage.low, end)):
        return None
    reading, today = passage.inner(gap.end()), passage.today
    if not reading and gap[0] == " " and (bare := _BARE_DAY.match(passage.low, gap.end())):
        reading = Reading(bare.end(), cycles.days_of_month(int(bare[1]))) if passage.stands_alone(bare.end()) else None
    if not reading:
        # The date that follows cannot be read, and it may be weeks away.
        unread = _UNREAD_DATE.match(passage.low, gap.end())
        return unread and Reading(unread.end(), _CYCLES[name], doubtful=True)
    if gap[0] == " (" and passage.low.startswith(")", reading.end):
        reading = reading._replace(end=reading.end + 1)
    when = reading.when
    if isinstance(when, Days):
        if reading.rough or (reading.relative and when.first.weekday() != WEEKDAYS[name]):
            return None
        return reading._replace(doubtful=False) if when.length == 1 and when.precision is Precision.DAY else None
    if when.unit == "week" or when.latest(today).length > 1:
        return None
    for days in (when.toward(None, today), when.latest(today), when.soonest(today)):
        if days.first.weekday() == WEEKDAYS[name]:
            return Reading(reading.end, days)
    return reading._replace(doubtful=False) if when.unit == "year" else reading._replace(doubtful=True)


def _weekday(passage: Passage, match: re.Match[str]) -> Reading | None:
    name, (start, end) = match[0], match.span()
    if week := _ITS_WEEK.match(passage.low, end):
        return Reading(week.end(), _CYCLES[name].occurrence(passage.today, STEPS[week[1]]))
    if day := with_date(passage, name, end):
        return day
    near, following = passage.words_before(start)[1], passage.word_after(end)
    if near in _NOT_THIS_WEEKS or following == "of" or passage.follows_name(start) or passage.runs_into_name(end):
        return None
    if following in ("mornings", "afternoons", "evenings", "nights"):
        return None
    alone = passage.stands_alone(end) or following in _PARTS_OF_DAY
    if near in ("on", "by", "since", "until", "till", "before", "after", "from", "for", "due"):
        cued = name in words.FULL_WEEKDAYS or name not in ("sun", "sat", "wed") or passage.text[start].isupper()
        cued = cued and (alone or near == "on")
    else:
        # A weekday with no word before it or after it is a heading or an item in a timetable.
        cued = name in words.FULL_WEEKDAYS and alone and bool(near[-1:].isalpha() or following)
        cued = cued and not passage.low.startswith(("*", ":"), end)
    return Reading(end, _CYCLES[name], doubtful=not cued)


def _in_week(passage: Passage, match: re.Match[str]) -> Reading | None:
    if passage.words_before(match.start())[1] in OWNERS | {"the"}:
        return None
    return Reading(match.end(), _CYCLES[match["name"]].occurrence(passage.today, STEPS[match["which"]]))


RULES = [
    rule(["last", "this", "next"], rf"(?P<which>last|this|next) week,? (?:on )?(?P<name>{WEEKDAY})", _in_week),
    rule(WEEKDAYS, WEEKDAY, _weekday),
]
