"""The words that dates are made of, as lookup tables and as fragments of regular expression."""

from collections.abc import Iterable


def any_of(words: Iterable[str]) -> str:
    """Return a regular expression that matches any of the words, and tries the longest first."""
    longest_first = sorted(words, key=lambda word: (-len(word), word))
    return f"(?:{'|'.join(longest_first)})"


def _number_in_order(words: str, start: int = 1) -> dict[str, int]:
    """Map each of the space-separated words to its position, counting from `start`."""
    return {word: number for number, word in enumerate(words.split(), start)}


def _abbreviate(names: dict[str, int]) -> dict[str, int]:
    return {name[:3]: number for name, number in names.items()}


FULL_MONTHS = _number_in_order("january february march april may june july august september october november december")
MONTHS = FULL_MONTHS | _abbreviate(FULL_MONTHS) | {"sept": 9}

FULL_WEEKDAYS = _number_in_order("monday tuesday wednesday thursday friday saturday sunday", start=0)
WEEKDAYS = FULL_WEEKDAYS | _abbreviate(FULL_WEEKDAYS) | {"tues": 1, "weds": 2, "thur": 3, "thurs": 3}

SEASONS = {"spring": 3, "summer": 6, "autumn": 9, "fall": 9, "winter": 12}
"""The first month of each season, as meteorologists count them north of the equator."""

STEPS = {
    **dict.fromkeys(["last", "past", "previous"], -1),
    **dict.fromkeys(["this", "current"], 0),
    **dict.fromkeys(["next", "coming", "upcoming", "following"], 1),
}
"""How many weeks, months or years away from the current one each qualifier points."""

DETERMINERS = frozenset("my your his her its our their whose very second every each a an one that".split())
"""Words after which "last" and "next" do not count from today, as in "my last week" or "the very next day"."""

UNITS = "day week fortnight month quarter year decade".split()

FUNCTION_WORDS = frozenset(
    """a about after ago also although an and are around as at because been before between both but by can could did
    do does during for from had has have he her his how however i if in instead is it its just last like my next no
    not now of on once only onwards or our please right she should since so still than that the their then there
    these they this though through till to too under until up was we went were what when where which while who will
    with without works would you your""".split()
)
"""Words that can follow a date, since they are neither what a number counts nor what a name describes."""

# Numbers in words.

_ONES = _number_in_order("one two three four five six seven eight nine")
_TEENS = _number_in_order("ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen", start=10)
_TENS = {"twenty": 20, "thirty": 30, "forty": 40, "fifty": 50, "sixty": 60, "seventy": 70, "eighty": 80, "ninety": 90}
_FIRST_TO_NINTH = _number_in_order("first second third fourth fifth sixth seventh eighth ninth")
_TENTH_TO_TWENTIETH = _number_in_order(
    "tenth eleventh twelfth thirteenth fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth",
    start=10,
)
CARDINALS = _ONES | _TEENS | _TENS
ORDINALS = _FIRST_TO_NINTH | _TENTH_TO_TWENTIETH | {"thirtieth": 30}
_NUMBER_WORDS = CARDINALS | ORDINALS | {"a": 1, "an": 1}

# Fragments of regular expression. None of them has a capturing group.

MONTH = rf"{any_of(MONTHS)}(?![a-z])"
WEEKDAY = any_of(WEEKDAYS)
UNIT = any_of(UNITS)
YEAR = r"(?:1[5-9]|2[01])\d\d"
ONES = any_of(_ONES)
NUMBER = rf"(?:\d{{1,3}}|{any_of(_TENS)}[-\s]{ONES}|{any_of(CARDINALS)})"
ORDINAL = rf"(?:\d\d?(?:st|nd|rd|th)|(?:twenty|thirty)[-\s]{any_of(_FIRST_TO_NINTH)}|{any_of(ORDINALS)})"

# Word shapes, in which every digit is 0. See `scanner.word_shapes`.

NUMBER_SHAPES = ["0", "00", "000", *CARDINALS]
DIGIT_ORDINAL_SHAPES = ["0st", "0nd", "0rd", "0th", "00st", "00nd", "00rd", "00th"]
DAY_AND_MONTH_SHAPES = [
    shape for month in MONTHS for day in ("0", "00") for shape in (month + day, day + month, f"{day}{month}0000")
]
"""The shapes of a date that is written as one word, such as "May3", "3May" or "03May2024"."""


def parse_number(number: str) -> int:
    """Return the value of a cardinal or an ordinal: "21", "21st", "twenty-one" or "twenty first"."""
    if number[0].isdigit():
        return int(number.rstrip("stndrh"))  # The letters of "st", "nd", "rd" and "th".
    return sum(_NUMBER_WORDS[word] for word in number.replace("-", " ").split())
