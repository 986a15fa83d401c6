"""The vocabulary of dates, as tables and as pieces of pattern."""

from collections.abc import Iterable


def any_of(words: Iterable[str]) -> str:
    return f"(?:{'|'.join(sorted(words, key=lambda word: (-len(word), word)))})"


def _numbered(words: str, start: int = 1) -> dict[str, int]:
    return {word: n for n, word in enumerate(words.split(), start)}


FULL_MONTHS = _numbered("january february march april may june july august september october november december")
MONTHS = {**FULL_MONTHS, **{name[:3]: n for name, n in FULL_MONTHS.items()}, "sept": 9}
FULL_WEEKDAYS = _numbered("monday tuesday wednesday thursday friday saturday sunday", 0)
WEEKDAYS = {**FULL_WEEKDAYS, **{name[:3]: n for name, n in FULL_WEEKDAYS.items()}}
WEEKDAYS |= {"tues": 1, "weds": 2, "thur": 3, "thurs": 3}
SEASONS = {"spring": 3, "summer": 6, "autumn": 9, "fall": 9, "winter": 12}
"""Each one's first month, as meteorologists count them north of the equator."""
HOLIDAYS = {
    "christmas": (12, 25),
    "christmas day": (12, 25),
    "christmas eve": (12, 24),
    "xmas": (12, 25),
    "boxing day": (12, 26),
    "new years eve": (12, 31),
    "new years day": (1, 1),
    "valentines day": (2, 14),
    "st patricks day": (3, 17),
    "halloween": (10, 31),
}
"""Only those that fall on one date wherever English is spoken, unlike Thanksgiving or Independence Day."""
STEPS = {"last": -1, "past": -1, "previous": -1, "this": 0, "current": 0, "next": 1, "coming": 1, "upcoming": 1}
OWNERS = frozenset("my your his her its our their whose very second every each a an one that".split())
"""After these, "last" and "next" count within something else than the calendar."""
UNITS = "day week fortnight month quarter year decade".split()

_ONES = _numbered("one two three four five six seven eight nine")
_TEENS = _numbered("ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen", 10)
_TENS = {word: n * 10 for word, n in _numbered("twenty thirty forty fifty sixty seventy eighty ninety", 2).items()}
_FIRST_NINE = _numbered("first second third fourth fifth sixth seventh eighth ninth")
CARDINALS = _ONES | _TEENS | _TENS
ORDINALS = {
    **_FIRST_NINE,
    **_numbered("tenth eleventh twelfth thirteenth fourteenth fifteenth sixteenth seventeenth eighteenth", 10),
    **{"nineteenth": 19, "twentieth": 20, "thirtieth": 30},
}
_VALUES = CARDINALS | ORDINALS | {"a": 1, "an": 1}

MONTH = rf"{any_of(MONTHS)}(?![a-z])"
WEEKDAY = any_of(WEEKDAYS)
UNIT = any_of(UNITS)
YEAR = r"(?:1[5-9]|2[01])\d\d"
ONES = any_of(_ONES)
NUMBER = rf"(?:\d{{1,3}}|{any_of(_TENS)}[-\s]{ONES}|{any_of(CARDINALS)})"
ORDINAL = rf"(?:\d\d?(?:st|nd|rd|th)|(?:twenty|thirty)[-\s]{any_of(_FIRST_NINE)}|{any_of(ORDINALS)})"

# The scanner sees every digit as 0, so these are the shapes of words.
NUMBER_WORDS = ["0", "00", "000", *CARDINALS]
ORDINAL_WORDS = [n + suffix for n in ("0", "00") for suffix in ("st", "nd", "rd", "th")]
JOINED_MONTHS = [shape for name in MONTHS for n in ("0", "00") for shape in (name + n, n + name, f"{n}{name}0000")]

JOINING_WORDS = frozenset(
    """a about after ago also although an and are around as at because been before between both but by can could did
    do does during for from had has have he her his how however i if in instead is it its just last like my next no
    not now of on once only onwards or our please right she should since so still than that the their then there
    these they this though through till to too under until up was we went were what when where which while who will
    with without works would you your""".split()
)
"""Words that can follow a date, but are not what a number counts or what a name describes."""


def value(number: str) -> int:
    """Of "21", "21st", "twenty-one" or "twenty first"."""
    if number[0].isdigit():
        return int(number.rstrip("stndrh"))
    return sum(_VALUES[word] for word in number.replace("-", " ").split())
