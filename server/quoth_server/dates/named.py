"""Weekdays, months, seasons, quarters and holidays, alone or after "last", "this" or "next"."""

import re
from datetime import timedelta

from quoth_server.dates import cycles, words
from quoth_server.dates.cycles import Cycle
from quoth_server.dates.mention import Lean
from quoth_server.dates.passage import Passage, Reading, rule
from quoth_server.dates.spans import around
from quoth_server.dates.tense import is_habit, tense
from quoth_server.dates.weekdays import with_date
from quoth_server.dates.words import HOLIDAYS, MONTHS, OWNERS, SEASONS, STEPS, WEEKDAYS, any_of
from quoth_server.dates.years import in_its_year
from quoth_server.domain.days import Days

_CYCLES = {
    **{name: cycles.weekdays(n) for name, n in WEEKDAYS.items()},
    **{name: cycles.months_of_year(n) for name, n in MONTHS.items()},
    **{name: cycles.months_of_year(n, 3) for name, n in SEASONS.items()},
    **{f"q{n + 1}": cycles.months_of_year(3 * n + 1, 3) for n in range(4)},
    **{name: cycles.days_of_year(*day) for name, day in HOLIDAYS.items()},
    "easter": cycles.EASTERS,
    "easter sunday": cycles.EASTERS,
    "weekend": cycles.WEEKENDS,
}
_NAME = any_of(name.replace("s ", "'?s ").replace("st ", r"st\.? ") for name in _CYCLES)
_STILL_THIS = 270  # Days. A month that is further off is called "next".
_TIME_CUES = frozenset("in since during until till through throughout".split())
_LOOSE_CUES = frozenset("by from before after for of around to".split())
_ALSO_PEOPLE = frozenset("april may june august jan mar".split())


def _name(match: re.Match[str]) -> str:
    return " ".join(match["name"].replace("'", "").replace(".", "").split())


def _this(passage: Passage, cycle: Cycle, start: int, end: int) -> Days:
    """That of this week or year, unless the tense rules it out."""
    today, said = passage.today, tense(passage.low, start, end)
    own, coming = cycle.occurrence(today, 0), cycle.soonest(today)
    if coming.first <= today or (said is Lean.FUTURE and (coming.first - today).days < _STILL_THIS):
        return coming
    if said is Lean.PAST:
        return own if own.first <= today else cycle.toward(None, today)
    return coming if cycle.unit == "week" and today.weekday() >= 5 else own


def _qualified(passage: Passage, match: re.Match[str]) -> Reading | None:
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
        return Reading(end, _this(passage, cycle, match.start(), end))
    if STEPS[which] < 0:
        # On a Thursday, "last Wednesday" is not yesterday.
        return Reading(end, cycle.before(today - timedelta(which == "last" and name in WEEKDAYS)))
    if which == "next" and cycle.unit == "week":
        return Reading(end, cycle.occurrence(today, 1))
    return Reading(end, cycle.after(today))


def _yearly(passage: Passage, match: re.Match[str]) -> Reading | None:
    name, (start, end) = _name(match), match.span()
    cycle, (far, near) = _CYCLES[name], passage.words_before(start)
    if dated := in_its_year(passage, cycle, end):
        return dated if name != "may" or not dated.relative or passage.text[start].isupper() or near == "in" else None
    if passage.runs_into_name(end) or passage.low.startswith("'s", end):
        return None
    alone = passage.stands_alone(end)
    if name in MONTHS:
        loose = near in _LOOSE_CUES and alone and name in words.FULL_MONTHS and name not in _ALSO_PEOPLE
        loose |= near in ("by", "before", "after") and alone and passage.text[start].isupper() and name != "jan"
        cued = loose or (near in _TIME_CUES and (alone or name not in ("may", "mar") or passage.text[start].isupper()))
    elif name in HOLIDAYS or name.startswith("easter"):
        cued = alone and near in ("on", "for", "at", "since", "by", "until", "till", "before", "after", "over")
    else:
        # "In summer" is as often about summers in general, so it takes a tense to make it one.
        cue = far if near == "the" else near
        cued = alone and (cue in _TIME_CUES or cue in ("over", "by")) and _is_one_time(passage, start, end)
    return Reading(end, cycle, doubtful=not cued)


def _is_one_time(passage: Passage, start: int, end: int) -> bool:
    return tense(passage.low, start, end, firm=True) is not None and not is_habit(passage.low, start, end)


def _weekend(passage: Passage, match: re.Match[str]) -> Reading | None:
    far, near = passage.words_before(match.start())
    if near != "the" or far not in ("over", "on", "at", "for", "during") or not passage.stands_alone(match.end()):
        return None
    if not _is_one_time(passage, *match.span()):
        return None
    current = around(passage.today, "weekend")
    return Reading(match.end(), current if current.first <= passage.today else cycles.WEEKENDS)


_QUALIFIER = rf"(?:this (?=past|coming|upcoming|last|next))?(?P<which>{any_of(STEPS.keys() - {'current', 'previous'})})"
_YEARLY = {name.partition(" ")[0] for name, cycle in _CYCLES.items() if cycle.unit == "year"}

RULES = [
    rule(STEPS, rf"{_QUALIFIER} (?P<name>{_NAME})", _qualified),
    rule([*_YEARLY, "q0", "valentine"], rf"(?P<name>{_NAME})", _yearly),
    rule(["weekend"], "weekend", _weekend),
]
