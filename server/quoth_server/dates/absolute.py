"""Years and decades, which must be told from other numbers.

Dates that give a day of the month: "3 May 2024", "May 3-9", "13/04/2024", "the 15th".
"""

import re
from datetime import date

from quoth_server.dates import vocabulary
from quoth_server.dates.arithmetic import Cycle, days_of_month, days_of_year, months, one_day
from quoth_server.dates.scanner import ParsedDate, Scanner, pattern, rule
from quoth_server.dates.vocabulary import (
    FULL_MONTHS,
    JOINING_WORDS,
    MONTH,
    MONTHS,
    NUMBER,
    ONES,
    ORDINAL,
    STEPS,
    YEAR,
    any_of,
    value,
)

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


def counts_something(passage: Scanner, end: int) -> bool:
    """As in "2000 words" and "1500 km"."""
    word = passage.word_after(end)
    return word in _MEASURES or (word.endswith("s") and "'" not in word and word not in JOINING_WORDS)


def in_its_year(passage: Scanner, cycle: Cycle, end: int) -> ParsedDate | None:
    """The occurrence in the year that is named at `end`, if one is."""
    match = _ITS_YEAR.match(passage.low, end)
    if not match:
        return None
    today = passage.today
    if match["which"]:
        return ParsedDate(match.end(), cycle.occurrence(today, STEPS[match["which"]]))
    year = _number(match["year"]) if match["year"] else full_year(match["short"], today)
    if year % 100 == 0 and year != 2000 and counts_something(passage, match.end()):
        return None
    return ParsedDate(match.end(), cycle.occurrence(date(year, 1, 1), 0), relative=False)


def _number(year: str) -> int:
    if year.isdigit():
        return int(year)
    century, *rest = year.replace("two thousand", "twenty").replace("and", "").split()
    return value(century) * 100 + (value(" ".join(rest)) if rest else 0)


def full_year(digits: str, today: date) -> int:
    """Two digits are the latest such year that is at most 20 ahead."""
    return int(digits) if len(digits) == 4 else today.year + 20 - (today.year + 20 - int(digits)) % 100


def is_amount(passage: Scanner, start: int, end: int) -> bool:
    return counts_something(passage, end) or bool(_AMOUNTS.search(passage.low, max(0, start - 24), start))


def _year(passage: Scanner, match: re.Match[str]) -> ParsedDate | None:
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
    return ParsedDate(end, months(year, 1, 12), relative=False, doubtful=not cued)


def _spelled_year(passage: Scanner, match: re.Match[str]) -> ParsedDate | None:
    cued = passage.words_before(match.start())[1] in _SURE_CUES and passage.stands_alone(match.end())
    return _year(passage, match) if cued and match[0] != "two thousand" else None


def _year_and_part(passage: Scanner, match: re.Match[str]) -> ParsedDate | None:
    if match["month"] and not passage.stands_alone(match.end()):
        return None
    size = {"q": 3, "h": 6}.get(match["kind"], 1)
    first = FULL_MONTHS.get(match["month"]) or (int(match["n"]) - 1) * size + 1
    return ParsedDate(match.end(), months(int(match[1]), first, size), relative=False) if first <= 12 else None


def _decade(passage: Scanner, match: re.Match[str]) -> ParsedDate | None:
    far, near = passage.words_before(match.start())
    digits = match[1]
    if len(digits) == 4:
        years = 100 if digits.endswith("00") and digits != "2000" else 10
        return ParsedDate(match.end(), months(int(digits), 1, 12 * years), relative=False, doubtful=near != "the")
    # "In her 30s" is an age and "highs in the 70s" is the weather.
    if _WEATHER.search(passage.low, max(0, match.start() - 60), match.end() + 16) or digits < "50":
        return None
    cued = "the" in (near, far if near == "'" else "") and passage.stands_alone(match.end())
    return ParsedDate(match.end(), months(1900 + int(digits), 1, 120), relative=False, doubtful=not cued)


YEAR_RULES = [
    rule(["0000", "0000s", "00", "00s"], r"((?:1[5-9]|20)\d0|\d0)(?:'?s| s(?![-/']))", _decade),
    rule(
        ["0000"],
        rf"({YEAR})(?: |-)(?:(?P<kind>[qh])(?P<n>[1-4])|(?P<month>{any_of(FULL_MONTHS)})(?!,? \d))",
        _year_and_part,
    ),
    rule(["0000"], YEAR, _year),
    rule(["two", "nineteen"], _SPELLED, _spelled_year),
]


_DAY = rf"(?:{ORDINAL}|\d\d?(?![0-9]|[.,:]\d\d?\b(?![-.])|,000|%| ?[ap]\.?m\b))"
_UP_TO = r"(?: ?[-~] ?| (?:to|until|till|through|thru|and) )(?:the )?"
_ORDINAL_WORDS = ["twenty", "thirty", *vocabulary.ORDINAL_WORDS, *vocabulary.ORDINALS]
_DAY_CUES = frozenset("on by since until till from before after between due through".split())
_NUMBERING = frozenset("version v release build chapter section page room no. number score rated ip".split())
_SHORT_YEAR = pattern(r"[-/](\d\d)\b(?![-/:])")
_SPACED_YEAR = pattern(r" \d\d(?=[.?!,]?(?:\n|$))")
_RANKED = pattern(rf"(?:,|,? (?:and|or|to|through)) (?:the )?{ORDINAL} (?:centur|floor|grade|place|hole|round)")
_MEASURE = pattern(r""" ?(?:"|inch|in\.|of\b|th\b|mm\b|cups?\b|scale\b|basis\b|odds\b)""")


def _numbered(passage: Scanner, match: re.Match[str]) -> bool:
    return passage.words_before(match.start())[1] in _NUMBERING


def _year_first(passage: Scanner, match: re.Match[str]) -> ParsedDate | None:
    if _numbered(passage, match) or (match[2] == "." and len(match[0]) < len("2024.05.03")):
        return None
    month = MONTHS.get(match["month"]) or int(match["month"])
    return ParsedDate(match.end("day"), one_day(date(int(match["year"]), month, int(match["day"]))), relative=False)


def _month_and_day(one: int, other: int) -> tuple[int, int] | None:
    """None if they can be read either way."""
    return (min(one, other), max(one, other)) if one == other or max(one, other) > 12 else None


def _year_last(passage: Scanner, match: re.Match[str]) -> ParsedDate | None:
    order = _month_and_day(int(match[1]), int(match[3]))
    if not order or _numbered(passage, match):
        return None
    year, cued = match["year"], passage.words_before(match.start())[1] in _DAY_CUES
    day = date(full_year(year, passage.today), *order)
    return ParsedDate(match.end(), one_day(day), False, doubtful=len(year) == 2 and match[2] != "/" and not cued)


def _fraction(passage: Scanner, match: re.Match[str]) -> ParsedDate | None:
    order = _month_and_day(int(match[1]), int(match[2]))
    if not order or match[0] == "24/7" or _MEASURE.match(passage.low, match.end()):
        return None
    cue = passage.words_before(match.start())[1]
    cued = cue in _DAY_CUES and (cue == "on" or passage.stands_alone(match.end()))
    return ParsedDate(match.end(), days_of_year(*order), doubtful=not cued)


def _numeric_month(passage: Scanner, match: re.Match[str]) -> ParsedDate | None:
    year, month = int(match["year"]), int(match["month"])
    if month == (year + 1) % 100 or year < 1900 or _numbered(passage, match):  # 2011-12 is a school year.
        return None
    cued = passage.words_before(match.start())[1] in _DAY_CUES | {"in", "for", "during"}
    return ParsedDate(match.end(), months(year, month), relative=False, doubtful=not cued)


def _with_month(passage: Scanner, match: re.Match[str]) -> ParsedDate | None:
    month, first, end = MONTHS[match["month"]], value(match["day"]), match.end()
    when = days_of_year(month, first)
    far, near = passage.words_before(match.start())
    if match["last"]:
        last = value(match["last"])
        if not first < last or (" and " in match[0] and "between" not in (far, near) and last > first + 1):
            return None
        when = when.narrowed(lambda days: days._replace(last=days.first.replace(day=last)))
    elif match[0].count("-") == 1 and " " not in match[0] and (short := _SHORT_YEAR.match(passage.low, end)):
        return ParsedDate(short.end(), one_day(date(full_year(short[1], passage.today), month, first)), relative=False)
    elif match.start("day") == match.start() and (short := _SPACED_YEAR.match(passage.low, end)):
        return ParsedDate(short.end(), when, doubtful=True)  # In "12 Jan 24" either number can be the day.
    if dated := in_its_year(passage, when, end):
        return dated
    if match["day"].isdigit() and passage.word_after(end).rstrip("s") in (*vocabulary.UNITS, "time", "hour", "minute"):
        return None
    if not _reads_as_date(passage, match, near if near != "the" else far):
        return None
    return ParsedDate(end, when)


def _reads_as_date(passage: Scanner, match: re.Match[str], cue: str) -> bool:
    """Not so in "option 2 may work", "we march 10 miles" or "a May first edition"."""
    if cue in _NUMBERING:
        return False
    if cue in _DAY_CUES or " of " in match[0]:
        return True
    if match["day"].isalpha():
        return match.start("month") == match.start() and passage.stands_alone(match.end())
    if match["month"] not in ("may", "march", "mar"):
        return True
    if passage.text[match.start("month")].isupper():
        return not (match["day"].isdigit() and counts_something(passage, match.end()))
    return not passage.word_after(match.end()) or (match.start("month") == match.start() and not match["day"].isdigit())


def _day_alone(passage: Scanner, match: re.Match[str]) -> ParsedDate | None:
    far, near = passage.words_before(match.start())
    when = days_of_month(value(match["day"]))
    if match["which"]:
        step = STEPS[match["which"]]
        return ParsedDate(match.end(), when.occurrence(passage.today, step))
    following = passage.word_after(match.end())
    if following == "of" or not passage.stands_alone(match.end()) or passage.low.startswith("-", match.end()):
        return None
    if _RANKED.match(passage.low, match.end()):
        return None
    cued = match["day"][0].isdigit() and (near == "on" or (near == "the" and far in _DAY_CUES | {"for"}))
    return ParsedDate(match.end(), when, doubtful=not cued)


_MONTH = rf"(?P<month>{MONTH})"
_SHORT_DOT = r"(?:(?<![a-z]{5})(?<!may)(?<!june)(?<!july)\.)?"
_ALONE = r"(?![-/.]\d)"
_NO_RANGE = "(?P<last>(?!))?"

WRITTEN_RULES = [
    rule(
        ["0000"],
        rf"(?P<year>{YEAR})([-/.])(?P<month>\d\d?|{MONTH})\2(?P<day>\d\d?)(?:t\d\d|(?![/.]\d|-\d+\b(?![-/])))",
        _year_first,
    ),
    rule(["0000"], rf"(?P<year>{YEAR})[-/](?P<month>0[1-9]|1[0-2]){_ALONE}", _numeric_month),
    rule(["0", "00"], rf"(\d\d?)([-/.])(\d\d?)\2(?P<year>{YEAR}|(?<!\.)\d\d)(?![/.]\d)", _year_last),
    rule(["0", "00"], rf"(?P<month>0?[1-9]|1[0-2])[-/](?P<year>{YEAR})(?![/.]\d)", _numeric_month),
    rule(["0", "00"], r"(\d\d?)/(\d\d?)(?![/.]\d)", _fraction),
    rule(
        ["0", "00", *_ORDINAL_WORDS, *vocabulary.JOINED_MONTHS],
        rf"(?P<day>{ORDINAL}|\d\d?)(?:{_UP_TO}(?P<last>{ORDINAL}|\d\d?))?(?: (?:day )?of |\.? |[-/])?{_MONTH}"
        rf"(?! \d\d?(?:st|nd|rd|th|, {YEAR}))",
        _with_month,
    ),
    *(
        rule(
            [*MONTHS, *vocabulary.JOINED_MONTHS],
            rf"{_MONTH}{_SHORT_DOT}(?: the | |[-/]|, (?={ORDINAL}))?(?P<day>{_DAY}){last}",
            _with_month,
        )
        for last in (rf"{_UP_TO}(?P<last>{_DAY})(?! (?:of )?{MONTH}|/)", _NO_RANGE)
    ),
    rule(_ORDINAL_WORDS, rf"(?P<day>{ORDINAL})(?: (?:of )?(?P<which>last|this|next) month)?", _day_alone),
]
