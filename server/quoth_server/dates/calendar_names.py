"""A weekday alone, with its week, or with its date: "on Friday", "Friday next week", "Friday, 3 May".

Weekdays, months, seasons, quarters and holidays, alone or after "last", "this" or "next".
"""

import re
from datetime import timedelta

from quoth_server.dates import arithmetic, vocabulary
from quoth_server.dates.absolute import in_its_year
from quoth_server.dates.arithmetic import Cycle, around
from quoth_server.dates.scanner import ParsedDate, Scanner, pattern, rule
from quoth_server.dates.tense import is_habit, tense
from quoth_server.dates.vocabulary import HOLIDAYS, MONTHS, OWNERS, SEASONS, STEPS, WEEKDAY, WEEKDAYS, any_of
from quoth_server.domain.days import DateDirection, Days, Precision

_WEEKDAY_CYCLES = {name: arithmetic.weekdays(n) for name, n in WEEKDAYS.items()}
_NOT_THIS_WEEKS = OWNERS | frozenset(
    "the any some same following previous next last first third fourth final black good cyber easter palm ash".split()
)
_PARTS_OF_DAY = frozenset("morning afternoon evening night lunchtime noon".split())
_ITS_WEEK = pattern(r",? (?:of )?(last|this|next) week\b")
_APPOSED = pattern(r"\.?(?:, ?| \(| - |-| )")
_UNREAD_DATE = pattern(r"\d\d?(?:/\d|\.\d\b)|the \w+(?:th|(?:nty|rty)[-\s]\w+)\b(?! [a-z])")
_BARE_DAY = pattern(r"(\d\d?)(?![a-z0-9]|[-:./]\d| ?[ap]\.?m\b| o'clock| to \d)")


def with_date(passage: Scanner, name: str, end: int) -> ParsedDate | None:
    """The date after a weekday, as in "Friday, 3 May". The weekday settles what that leaves open."""
    if name not in WEEKDAYS or not (gap := _APPOSED.match(passage.low, end)):
        return None
    reading, today = passage.inner(gap.end()), passage.today
    if not reading and gap[0] == " " and (bare := _BARE_DAY.match(passage.low, gap.end())):
        reading = (
            ParsedDate(bare.end(), arithmetic.days_of_month(int(bare[1]))) if passage.stands_alone(bare.end()) else None
        )
    if not reading:
        # The date that follows cannot be read, and it may be weeks away.
        unread = _UNREAD_DATE.match(passage.low, gap.end())
        return unread and ParsedDate(unread.end(), _WEEKDAY_CYCLES[name], doubtful=True)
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
            return ParsedDate(reading.end, days)
    return reading._replace(doubtful=False) if when.unit == "year" else reading._replace(doubtful=True)


def _weekday(passage: Scanner, match: re.Match[str]) -> ParsedDate | None:
    name, (start, end) = match[0], match.span()
    if week := _ITS_WEEK.match(passage.low, end):
        return ParsedDate(week.end(), _WEEKDAY_CYCLES[name].occurrence(passage.today, STEPS[week[1]]))
    if day := with_date(passage, name, end):
        return day
    near, following = passage.words_before(start)[1], passage.word_after(end)
    if near in _NOT_THIS_WEEKS or following == "of" or passage.follows_name(start) or passage.runs_into_name(end):
        return None
    if following in ("mornings", "afternoons", "evenings", "nights"):
        return None
    alone = passage.stands_alone(end) or following in _PARTS_OF_DAY
    if near in ("on", "by", "since", "until", "till", "before", "after", "from", "for", "due"):
        cued = name in vocabulary.FULL_WEEKDAYS or name not in ("sun", "sat", "wed") or passage.text[start].isupper()
        cued = cued and (alone or near == "on")
    else:
        # A weekday with no word before it or after it is a heading or an item in a timetable.
        cued = name in vocabulary.FULL_WEEKDAYS and alone and bool(near[-1:].isalpha() or following)
        cued = cued and not passage.low.startswith(("*", ":"), end)
    return ParsedDate(end, _WEEKDAY_CYCLES[name], doubtful=not cued)


def _in_week(passage: Scanner, match: re.Match[str]) -> ParsedDate | None:
    if passage.words_before(match.start())[1] in OWNERS | {"the"}:
        return None
    return ParsedDate(match.end(), _WEEKDAY_CYCLES[match["name"]].occurrence(passage.today, STEPS[match["which"]]))


WEEKDAY_RULES = [
    rule(["last", "this", "next"], rf"(?P<which>last|this|next) week,? (?:on )?(?P<name>{WEEKDAY})", _in_week),
    rule(WEEKDAYS, WEEKDAY, _weekday),
]


_CYCLES = {
    **{name: arithmetic.weekdays(n) for name, n in WEEKDAYS.items()},
    **{name: arithmetic.months_of_year(n) for name, n in MONTHS.items()},
    **{name: arithmetic.months_of_year(n, 3) for name, n in SEASONS.items()},
    **{f"q{n + 1}": arithmetic.months_of_year(3 * n + 1, 3) for n in range(4)},
    **{name: arithmetic.days_of_year(*day) for name, day in HOLIDAYS.items()},
    "easter": arithmetic.EASTERS,
    "easter sunday": arithmetic.EASTERS,
    "weekend": arithmetic.WEEKENDS,
}
_NAME = any_of(name.replace("s ", "'?s ").replace("st ", r"st\.? ") for name in _CYCLES)
_STILL_THIS = 270  # Days. A month that is further off is called "next".
_TIME_CUES = frozenset("in since during until till through throughout".split())
_LOOSE_CUES = frozenset("by from before after for of around to".split())
_ALSO_PEOPLE = frozenset("april may june august jan mar".split())


def _name(match: re.Match[str]) -> str:
    return " ".join(match["name"].replace("'", "").replace(".", "").split())


def _this(passage: Scanner, cycle: Cycle, start: int, end: int) -> Days:
    """That of this week or year, unless the tense rules it out."""
    today, said = passage.today, tense(passage.low, start, end)
    own, coming = cycle.occurrence(today, 0), cycle.soonest(today)
    if coming.first <= today or (said is DateDirection.FUTURE and (coming.first - today).days < _STILL_THIS):
        return coming
    if said is DateDirection.PAST:
        return own if own.first <= today else cycle.toward(None, today)
    return coming if cycle.unit == "week" and today.weekday() >= 5 else own


def _qualified(passage: Scanner, match: re.Match[str]) -> ParsedDate | None:
    name, which, today = _name(match), match["which"], passage.today
    cycle, end, near = _CYCLES[name], match.end(), passage.words_before(match.start())[1]
    if which == "this":
        verb = name == "may" and passage.text[match.start("name")].islower() and passage.word_after(end)
        if verb or name in ("sat", "sun", "mar") or (name == "march" and passage.text[match.start("name")].islower()):
            return None
    elif near in OWNERS - {"that"} or (near == "the" and which in ("last", "next")):
        return None
    if passage.word_after(end) == "of" and not in_its_year(passage, cycle, end):
        return None
    if day := with_date(passage, name, end):
        return day
    if name in MONTHS and (day := passage.inner(match.start("name"))) and day.end > end:
        if isinstance(day.when, Days):
            return day
        cycle, end = day.when, day.end
    if which == "this":
        return ParsedDate(end, _this(passage, cycle, match.start(), end))
    if STEPS[which] < 0:
        # On a Thursday, "last Wednesday" is not yesterday.
        return ParsedDate(end, cycle.before(today - timedelta(which == "last" and name in WEEKDAYS)))
    if which == "next" and cycle.unit == "week":
        return ParsedDate(end, cycle.occurrence(today, 1))
    return ParsedDate(end, cycle.after(today))


def _yearly(passage: Scanner, match: re.Match[str]) -> ParsedDate | None:
    name, (start, end) = _name(match), match.span()
    cycle, (far, near) = _CYCLES[name], passage.words_before(start)
    if dated := in_its_year(passage, cycle, end):
        return dated if name != "may" or not dated.relative or passage.text[start].isupper() or near == "in" else None
    if passage.runs_into_name(end) or passage.low.startswith("'s", end):
        return None
    alone = passage.stands_alone(end)
    if name in MONTHS:
        loose = near in _LOOSE_CUES and alone and name in vocabulary.FULL_MONTHS and name not in _ALSO_PEOPLE
        loose |= near in ("by", "before", "after") and alone and passage.text[start].isupper() and name != "jan"
        cued = loose or (near in _TIME_CUES and (alone or name not in ("may", "mar") or passage.text[start].isupper()))
    elif name in HOLIDAYS or name.startswith("easter"):
        cued = alone and near in ("on", "for", "at", "since", "by", "until", "till", "before", "after", "over")
    else:
        # "In summer" is as often about summers in general, so it takes a tense to make it one.
        cue = far if near == "the" else near
        cued = alone and (cue in _TIME_CUES or cue in ("over", "by")) and _is_one_time(passage, start, end)
    return ParsedDate(end, cycle, doubtful=not cued)


def _is_one_time(passage: Scanner, start: int, end: int) -> bool:
    return tense(passage.low, start, end, firm=True) is not None and not is_habit(passage.low, start, end)


def _weekend(passage: Scanner, match: re.Match[str]) -> ParsedDate | None:
    far, near = passage.words_before(match.start())
    if near != "the" or far not in ("over", "on", "at", "for", "during") or not passage.stands_alone(match.end()):
        return None
    if not _is_one_time(passage, *match.span()):
        return None
    current = around(passage.today, "weekend")
    return ParsedDate(match.end(), current if current.first <= passage.today else arithmetic.WEEKENDS)


_QUALIFIER = rf"(?:this (?=past|coming|upcoming|last|next))?(?P<which>{any_of(STEPS.keys() - {'current', 'previous'})})"
_YEARLY = {name.partition(" ")[0] for name, cycle in _CYCLES.items() if cycle.unit == "year"}

NAMED_RULES = [
    rule(STEPS, rf"{_QUALIFIER} (?P<name>{_NAME})", _qualified),
    rule([*_YEARLY, "q0", "valentine"], rf"(?P<name>{_NAME})", _yearly),
    rule(["weekend"], "weekend", _weekend),
]
