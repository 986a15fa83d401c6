"""The days, weeks, months and years next to today: "yesterday", "last week", "the year after next"."""

import re
from datetime import timedelta

from quoth_server.dates.passage import Passage, Reading, pattern, rule
from quoth_server.dates.spans import around, one_day
from quoth_server.dates.words import OWNERS, STEPS, any_of

NEAR = {"yesterday": -1, "today": 0, "tonight": 0, "tonite": 0, "tomorrow": 1, "tmrw": 1, "tmr": 1}
_NOWADAYS = pattern(
    r"'s (?:world|society|age|digital|fast|modern|market|economy|standards|\w{1,16} (?:world|age|landscape|market))"
)


def _near(passage: Passage, match: re.Match[str]) -> Reading | None:
    far, near = passage.words_before(match.start())
    if near in ("a", "no", "better", "brighter", "usa") or passage.follows_name(match.start()):
        return None
    if _NOWADAYS.match(passage.low, match.end()) or (near == "of" and far.endswith("s") and far != "as"):
        return None
    return Reading(match.end(), one_day(passage.today + timedelta(NEAR[match[0]])))


def _now(passage: Passage, match: re.Match[str]) -> Reading | None:
    """Only as the start of a range."""
    if passage.words_before(match.start())[1] not in ("between", "from"):
        return None
    return Reading(match.end(), one_day(passage.today), doubtful=True)


def _part_of_day(passage: Passage, match: re.Match[str]) -> Reading | None:
    last = match[0].startswith("last")
    if last and of_something(passage, match, "the"):
        return None
    return Reading(match.end(), one_day(passage.today - timedelta(last)))


def _two_days_off(passage: Passage, match: re.Match[str]) -> Reading:
    day = passage.today + timedelta(2 if "after" in match[0] else -2)
    return Reading(match.end(), one_day(day), doubtful=passage.text[match.start() : match.end()].istitle())


def of_something(passage: Passage, match: re.Match[str], *also: str) -> bool:
    """As in "my last week" and "last year of school"."""
    near = passage.words_before(match.start())[1]
    of = passage.word_after(match.end()) == "of" and not passage.low.startswith(" of course", match.end())
    return of or near in also or (near in OWNERS and near not in ("that", "one", "her"))


def _calendar_unit(passage: Passage, match: re.Match[str]) -> Reading | None:
    which = match["which"]
    if which in ("last", "next", "previous") and of_something(passage, match, "the"):
        return None
    if which == "previous" and passage.words_before(match.start())[1] not in ("", "in", "for"):
        return None
    return Reading(match.end(), around(passage.today, match["unit"], STEPS[which]))


def _next_but_one(passage: Passage, match: re.Match[str]) -> Reading | None:
    if not passage.stands_alone(match.end()):
        return None
    return Reading(match.end(), around(passage.today, match["unit"], 2 if "after" in match[0] else -2))


RULES = [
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
