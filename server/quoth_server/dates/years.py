"""Rules for years and decades: "2019", "nineteen ninety", "the 1980s", and the year after a day or a month.

Most of the work is to tell these from other numbers. A cue is a word before a number, such as "in" or "on", that marks
it as a date.
"""

import re
from datetime import date

from quoth_server.dates.arithmetic import RecurringDate, whole_months
from quoth_server.dates.scanner import ParsedDate, Scanner, compile_phrase, make_rule
from quoth_server.dates.vocabulary import (
    FUNCTION_WORDS,
    MONTH,
    MONTHS,
    NUMBER,
    ONES,
    STEPS,
    YEAR,
    any_of,
    parse_number,
)

_STRONG_YEAR_CUES = frozenset("in since during year circa cy".split())
_WEAK_YEAR_CUES = frozenset(
    "of from by until till before after around through for than starting ending beginning not except".split()
)

_YEAR_CUE_PAIRS = {("prior", "to"), ("up", "to"), ("back", "to"), ("early", "as"), ("late", "as"), ("compared", "to")}
DECADE_NAMES = {
    name: 1920 + 10 * index
    for index, name in enumerate("twenties thirties forties fifties sixties seventies eighties nineties".split())
}

_NON_CALENDAR_YEARS = ("financial", "fiscal", "tax", "academic", "school", "model")
_MAX_YEARS_AHEAD = 20  # For a year of two digits.
_MONTHS_IN_PART = {"q": 3, "h": 6}  # As in "Q3" and "H1".

# Signs that a number is not a date.

MEASURE_WORDS = frozenset(
    """people feet ft km kg mm cm ml mg mb gb rpm hz mah kcal sq square usd eur gbp yen percent bc bce ad ce px dpi
    m g w x different more other""".split()
)
_COUNTED_AFTER_IN = frozenset(
    "words steps days hours minutes seconds years pieces characters pixels cases lines".split()
)
"""As in "say it in 1999 words"."""
_AMOUNT_WORD = re.compile(
    r"\b(?:total|price|cost|costs|budget|score|rating|limit|maximum|minimum|sum|value|count|number|size"
    r"|population|resolution|elevation|height|rent|salary|balance|goal|port|increased|reduced|divided|multiplied)\b"
)
_AMOUNT_WORD_DISTANCE = 24  # Characters before the number.
_WEATHER_OR_SCORE = re.compile(r"\b(?:temp|highs?\b|lows?\b|weather|degrees|fahrenheit|scor)")
_OPEN_ENDED = compile_phrase(r" (?:(?:or|and) (?:later|earlier|after|before)\b(?! \w)|onwards?\b)")
_NUMBER_GOES_ON = re.compile(r"[.,:/]\d|[%$+]|-[a-z]")

SPELLED_UNDER_100 = rf"(?!\d){NUMBER}"
SPELLED_YEAR = (
    rf"two thousand(?: (?:and )?{SPELLED_UNDER_100})?"
    rf"|(?:seventeen|eighteen|nineteen) hundred (?:and )?{SPELLED_UNDER_100}"
    rf"|(?:nineteen|twenty) (?!{ONES}\b){SPELLED_UNDER_100}"
)
_FOLLOWING_YEAR = compile_phrase(
    rf"(?: ?, ?| of | in |[-/]|\.? |)(?:(?P<year>{YEAR}|{SPELLED_YEAR})|(?:'|(?<=of.)(?=[3-9]\d))(?P<short>\d\d)|"
    r"(?P<qualifier>last|this|next) year)"
    r"(?![a-z0-9]|[.:]\d\d?\b|,\d{3}\b)"
)


def parse_following_year(scanner: Scanner, recurring: RecurringDate, end: int) -> ParsedDate | None:
    """Return the occurrence of a recurring date in the year that follows it at `end`, or None if no year follows.

    The year may be written as "2024", "'24", "nineteen ninety four" or "last year".
    """
    match = _FOLLOWING_YEAR.match(scanner.lower, end)
    if not match:
        return None
    if match["qualifier"]:
        return ParsedDate(match.end(), recurring.occurrence(scanner.today, STEPS[match["qualifier"]]))

    year = _year_number(match["year"]) if match["year"] else expand_year(match["short"], scanner.today)
    if _is_round_hundred(year) and counts_something(scanner, match.end()):
        return None
    return ParsedDate(match.end(), recurring.occurrence(date(year, 1, 1), 0), relative=False)


def is_amount(scanner: Scanner, start: int, end: int) -> bool:
    """Return whether the number from `start` to `end` is an amount, as in "2000 words" or "a total of 1999"."""
    if counts_something(scanner, end):
        return True
    return bool(_AMOUNT_WORD.search(scanner.lower, max(0, start - _AMOUNT_WORD_DISTANCE), start))


def counts_something(scanner: Scanner, end: int) -> bool:
    """Return whether a unit or a plural follows the number that ends at `end`, as in "1500 km" and "2000 words"."""
    word = scanner.word_after(end)
    return word in MEASURE_WORDS or (word.endswith("s") and "'" not in word and word not in FUNCTION_WORDS)


def _is_round_hundred(year: int) -> bool:
    """Return whether a number such as 1500 is likelier to be an amount than a year. 2000 is not."""
    return year % 100 == 0 and year != 2000


def _year_number(year: str) -> int:
    """Return the value of "1994", "nineteen ninety four" or "two thousand and five"."""
    if year.isdigit():
        return int(year)
    century, *rest = year.replace("two thousand", "twenty").replace("hundred", "").replace("and", "").split()
    year_of_century = parse_number(" ".join(rest)) if rest else 0
    return parse_number(century) * 100 + year_of_century


def expand_year(digits: str, today: date) -> int:
    """Return the year that two or four digits mean. Two mean the latest such year that is at most 20 years ahead."""
    if len(digits) == 4:
        return int(digits)
    latest = today.year + _MAX_YEARS_AHEAD
    return latest - (latest - int(digits)) % 100


# Years and decades.


def _parse_year(scanner: Scanner, match: re.Match[str]) -> ParsedDate | None:
    """Parse a year by itself: "in 2019"."""
    start, end = match.span()
    word_after = scanner.word_after(end)
    if _NUMBER_GOES_ON.match(scanner.lower, end) or word_after in MEASURE_WORDS:
        return None
    earlier_word, cue = scanner.two_words_before(start)
    if earlier_word in _NON_CALENDAR_YEARS and cue == "year":
        return None

    year = _year_number(match[0])
    if cue in _STRONG_YEAR_CUES:
        is_count = word_after in _COUNTED_AFTER_IN or (year % 50 == 0 and counts_something(scanner, end))
        is_date = not is_count
    else:
        has_cue = cue in _WEAK_YEAR_CUES or (earlier_word, cue) in _YEAR_CUE_PAIRS
        is_date = (
            (has_cue or _OPEN_ENDED.match(scanner.lower, end) is not None)
            and not _is_round_hundred(year)
            and scanner.stands_alone(end)
            and not is_amount(scanner, start, end)
        )
    return ParsedDate(end, whole_months(year, month=1, count=12), relative=False, doubtful=not is_date)


def _parse_spelled_year(scanner: Scanner, match: re.Match[str]) -> ParsedDate | None:
    """Parse a year in words, which needs a strong cue: "in nineteen eighty two"."""
    has_cue = scanner.word_before(match.start()) in _STRONG_YEAR_CUES
    if not has_cue or not scanner.stands_alone(match.end()) or match[0] == "two thousand":
        return None
    return _parse_year(scanner, match)


def _parse_calendar_year(scanner: Scanner, match: re.Match[str]) -> ParsedDate:
    """Parse a year as accountants write it: "CY2025", "CY25"."""
    days = whole_months(expand_year(match["year"], scanner.today), month=1, count=12)
    return ParsedDate(match.end(), days, relative=False)


def _parse_year_then_part(scanner: Scanner, match: re.Match[str]) -> ParsedDate | None:
    """Parse a year followed by a quarter, a half or a month: "2025 Q3", "2025-H1", "2025 March"."""
    if match["month"]:
        if not scanner.stands_alone(match.end()):
            return None
        month_count = 1
        first_month = MONTHS[match["month"]]
    else:
        month_count = _MONTHS_IN_PART[match["part"]]
        first_month = (int(match["number"]) - 1) * month_count + 1
        if first_month > 12:
            return None
    return ParsedDate(match.end(), whole_months(int(match["year"]), first_month, month_count), relative=False)


def _parse_decade(scanner: Scanner, match: re.Match[str]) -> ParsedDate | None:
    """Parse a decade or a century: "the 1980s", "the '80s", "the eighties", "the 1800s"."""
    start, end = match.span()
    earlier_word, word_before = scanner.two_words_before(start)
    digits = match["digits"] or str(DECADE_NAMES[match["name"]] - (0 if match["nineteen"] else 1900))
    if len(digits) == 4:
        year_count = 100 if _is_round_hundred(int(digits)) else 10
        days = whole_months(int(digits), month=1, count=12 * year_count)
        # "I bought a 1960s camera" does not date the purchase.
        is_date = word_before == "the" or (word_before in _STRONG_YEAR_CUES and scanner.stands_alone(end))
        return ParsedDate(end, days, relative=False, doubtful=not is_date)

    # "In her 30s" is an age, and "highs in the 70s" is the weather.
    if int(digits) < 50 or _WEATHER_OR_SCORE.search(scanner.lower, max(0, start - 60), end + 16):
        return None
    has_article = word_before == "the" or (word_before == "'" and earlier_word == "the")
    is_date = (has_article or (bool(match["name"]) and word_before in _STRONG_YEAR_CUES)) and scanner.stands_alone(end)
    days = whole_months(1900 + int(digits), month=1, count=12 * 10)
    return ParsedDate(end, days, relative=False, doubtful=not is_date)


YEAR_RULES = [
    make_rule(
        ["0000", "0000s", "00", "00s", "nineteen", *DECADE_NAMES],
        r"(?P<digits>(?:1[5-9]|20)\d0|\d0)(?:'?s| s(?![-/']))"
        rf"|(?P<nineteen>nineteen )?(?P<name>{any_of(DECADE_NAMES)})",
        _parse_decade,
    ),
    make_rule(["cy00", "cy0000"], rf"cy(?P<year>{YEAR}|\d\d)", _parse_calendar_year),
    make_rule(
        ["0000", "0000q0", "0000h0"],
        rf"(?P<year>{YEAR})(?: |[-/])?(?:(?P<part>[qh])(?P<number>[1-4])|(?P<month>{MONTH})(?!,? \d))",
        _parse_year_then_part,
    ),
    make_rule(["0000"], YEAR, _parse_year),
    make_rule(["two", "nineteen"], SPELLED_YEAR, _parse_spelled_year),
]
