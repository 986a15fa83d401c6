"""Years and decades, which must be told from other numbers."""

import re
from datetime import date

from quoth_server.dates.cycles import Cycle
from quoth_server.dates.passage import Passage, Reading, pattern, rule
from quoth_server.dates.spans import months
from quoth_server.dates.words import FULL_MONTHS, JOINING_WORDS, NUMBER, ONES, STEPS, YEAR, any_of, value

_SURE_CUES = frozenset("in since during year circa".split())
_CUES = frozenset("of from by until till before after around through for than".split())
_MEASURES = frozenset(
    """people feet ft km kg mm cm ml mg mb gb rpm hz mah kcal sq square usd eur gbp yen percent bc bce ad ce px dpi
    m g w x different more other""".split()
)
_AMOUNTS = re.compile(
    r"\b(?:total|price|cost|costs|budget|score|rating|limit|maximum|minimum|sum|value|count|number|size"
    r"|population|resolution|elevation|height|rent|salary|balance|goal|port|increased|reduced|divided|multiplied)\b"
)
_SPENT = frozenset("words steps days hours minutes seconds years pieces characters pixels cases lines".split())
_WEATHER = re.compile(r"\b(?:temp|highs?\b|lows?\b|weather|degrees|fahrenheit|scor)")
_GLUED = re.compile(r"[.,:/]\d|[%$+]|-[a-z]")
_UNDER_100 = rf"(?!\d){NUMBER}"
_SPELLED = rf"two thousand(?: (?:and )?{_UNDER_100})?|(?:nineteen|twenty) (?!{ONES}\b){_UNDER_100}"
_ITS_YEAR = pattern(
    rf"(?: ?, ?| of | in |[-/]|\.? |)(?:(?P<year>{YEAR}|{_SPELLED})|(?:'|(?<=of.)(?=[3-9]\d))(?P<short>\d\d)|"
    r"(?P<which>last|this|next) year)"
    r"(?![a-z0-9]|[.:]\d\d?\b|,\d{3}\b)"
)


def counts_something(passage: Passage, end: int) -> bool:
    """As in "2000 words" and "1500 km"."""
    word = passage.word_after(end)
    return word in _MEASURES or (word.endswith("s") and "'" not in word and word not in JOINING_WORDS)


def in_its_year(passage: Passage, cycle: Cycle, end: int) -> Reading | None:
    """The occurrence in the year that is named at `end`, if one is."""
    match = _ITS_YEAR.match(passage.low, end)
    if not match:
        return None
    today = passage.today
    if match["which"]:
        return Reading(match.end(), cycle.occurrence(today, STEPS[match["which"]]))
    year = _number(match["year"]) if match["year"] else full_year(match["short"], today)
    if year % 100 == 0 and year != 2000 and counts_something(passage, match.end()):
        return None
    return Reading(match.end(), cycle.occurrence(date(year, 1, 1), 0), relative=False)


def _number(year: str) -> int:
    if year.isdigit():
        return int(year)
    century, *rest = year.replace("two thousand", "twenty").replace("and", "").split()
    return value(century) * 100 + (value(" ".join(rest)) if rest else 0)


def full_year(digits: str, today: date) -> int:
    """Two digits are the latest such year that is at most 20 ahead."""
    return int(digits) if len(digits) == 4 else today.year + 20 - (today.year + 20 - int(digits)) % 100


def is_amount(passage: Passage, start: int, end: int) -> bool:
    return counts_something(passage, end) or bool(_AMOUNTS.search(passage.low, max(0, start - 24), start))


def _year(passage: Passage, match: re.Match[str]) -> Reading | None:
    start, end = match.span()
    if _GLUED.match(passage.low, end) or passage.word_after(end) in _MEASURES:
        return None
    year, (far, cue) = _number(match[0]), passage.words_before(start)
    if far in ("financial", "fiscal", "tax", "academic", "school", "model") and cue == "year":
        return None
    if cue in _SURE_CUES:
        cued = passage.word_after(end) not in _SPENT and (year % 50 != 0 or not counts_something(passage, end))
    else:
        plausible = year % 100 != 0 or year == 2000
        cued = cue in _CUES and plausible and passage.stands_alone(end) and not is_amount(passage, start, end)
    return Reading(end, months(year, 1, 12), relative=False, doubtful=not cued)


def _spelled_year(passage: Passage, match: re.Match[str]) -> Reading | None:
    cued = passage.words_before(match.start())[1] in _SURE_CUES and passage.stands_alone(match.end())
    return _year(passage, match) if cued and match[0] != "two thousand" else None


def _year_and_part(passage: Passage, match: re.Match[str]) -> Reading | None:
    if match["month"] and not passage.stands_alone(match.end()):
        return None
    size = {"q": 3, "h": 6}.get(match["kind"], 1)
    first = FULL_MONTHS.get(match["month"]) or (int(match["n"]) - 1) * size + 1
    return Reading(match.end(), months(int(match[1]), first, size), relative=False) if first <= 12 else None


def _decade(passage: Passage, match: re.Match[str]) -> Reading | None:
    far, near = passage.words_before(match.start())
    digits = match[1]
    if len(digits) == 4:
        years = 100 if digits.endswith("00") and digits != "2000" else 10
        return Reading(match.end(), months(int(digits), 1, 12 * years), relative=False, doubtful=near != "the")
    # "In her 30s" is an age and "highs in the 70s" is the weather.
    if _WEATHER.search(passage.low, max(0, match.start() - 60), match.end() + 16) or digits < "50":
        return None
    cued = "the" in (near, far if near == "'" else "") and passage.stands_alone(match.end())
    return Reading(match.end(), months(1900 + int(digits), 1, 120), relative=False, doubtful=not cued)


RULES = [
    rule(["0000", "0000s", "00", "00s"], r"((?:1[5-9]|20)\d0|\d0)(?:'?s| s(?![-/']))", _decade),
    rule(
        ["0000"],
        rf"({YEAR})(?: |-)(?:(?P<kind>[qh])(?P<n>[1-4])|(?P<month>{any_of(FULL_MONTHS)})(?!,? \d))",
        _year_and_part,
    ),
    rule(["0000"], YEAR, _year),
    rule(["two", "nineteen"], _SPELLED, _spelled_year),
]
