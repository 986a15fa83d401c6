"""Tells when a reading is only a piece of something else, where half an answer would be a wrong one.

Walks a text, and keeps the readings that their surroundings bear out.
"""

from collections import defaultdict
from datetime import date

from quoth_server.dates import absolute, calendar_names, ranges, relative, vocabulary
from quoth_server.dates.arithmetic import Cycle
from quoth_server.dates.ranges import extended
from quoth_server.dates.scanner import DateRule, ParsedDate, Scanner, folded, pattern, shapes
from quoth_server.dates.tense import is_arranged, is_habit, same_sentence, tense
from quoth_server.dates.vocabulary import NUMBER, UNIT, UNITS, WEEKDAY, WEEKDAYS
from quoth_server.domain.days import DateDirection, DateMention, Days, Precision

_LOOK_BACK = 32
_TOKEN_BEFORE = pattern(r"(?:[a-z0-9$#@_=\\/]|\d[-.,:]|\$ )\Z")
_DAYS_BEFORE = pattern(r"\b\d\d?(?:-| to | and )\d\d? (?:in|of) \Z")
_TOKEN_AFTER = pattern(r"[_@]|-\d+\b(?![:.]\d| ?[ap]m)|\.[a-z]{2,4}\b(?! )")
_LONGER_BEFORE = pattern(
    rf"\b(?:(?:{UNIT}|night|weekend)s?,? (?:before|after|prior to|following|since|(?:\d\d? )?of)"
    rf"|(?:{NUMBER}|a|few|several) {UNIT}s?,? (?:from|starting(?: from| on)?)"
    r"|(?:more|less|fewer) than|hundred|thousand|(?:twenty|thirty)[-\s]\w+)(?: the)?(?: year)? \Z"
)
_LONGER_AFTER = pattern(
    r",? (?:(?:of|in) )?(?:that|the same|the following|the previous|the next|each|every) (?:year|month|week)\b"
    r"| (?:a while|a long time|\w+ years|years) (?:ago|back)\b"
    r"| (?:hundred|thousand)\b| (?:two thousand|(?:seven|eigh|nine)teen \w)"
    rf"|,? (?:{NUMBER}|a) {UNIT}s? (?:ago|from|after|before)\b"
)
_COUNT = pattern(rf"(?:the )?(?:\w+ )?(?:{NUMBER}|an?) {UNIT}")
_COUNT_BEFORE = pattern(rf"(?:\b(?:{NUMBER}|a) {UNIT}s?(?:,| and)?|\b{WEEKDAY},?) \Z")
_COUNT_AFTER = pattern(rf" (?:and {NUMBER} {UNIT}s?\b(?! ago| later)|on {WEEKDAY}\b)")
_COUNTED = pattern(rf"\b(?:{NUMBER}|a) {UNIT}s?(?: (?:ago|from|after|before)(?: \w+)?)? on \Z")
_SIGNS = frozenset(
    word.encode()
    for word in (
        *(unit + plural for unit in (*UNITS, "night", "weekend") for plural in ("", "s")),
        *WEEKDAYS,
        *"than hundred thousand twenty thirty".split(),
    )
)
"""Each pattern that looks back over words needs one of these, and testing for them is ten times cheaper."""


def is_fragment(passage: Scanner, start: int, end: int, *, recurs: bool) -> bool:
    """Of a price, an address or a part number, or of a longer phrase such as "the week before Friday"."""
    low, back = passage.low, max(0, start - _LOOK_BACK)
    if _TOKEN_BEFORE.search(low, max(0, start - 2), start) or _TOKEN_AFTER.match(low, end):
        return True
    if low[start].isdigit() and low[start - 1 : start] in ("-", ".") and low[start - 2 : start - 1].isalpha():
        return True
    if low.startswith("month", end - 5) and _DAYS_BEFORE.search(low, back, start):  # "From 4 to 9 in next month."
        return True
    counted = not recurs and _COUNT.match(low, start)
    if (recurs and _LONGER_AFTER.match(low, end)) or (counted and _COUNT_AFTER.match(low, end)):
        return True
    if _SIGNS.isdisjoint(passage.shapes[back:start].split()):
        return False
    return bool(
        _LONGER_BEFORE.search(low, back, start)
        or (recurs and _COUNTED.search(low, back, start))
        or (counted and _COUNT_BEFORE.search(low, back, start))
    )


def _by_opener() -> dict[bytes, list[DateRule]]:
    rules = defaultdict(list)
    for rule in (
        *ranges.PART_RULES,
        *absolute.WRITTEN_RULES,
        *calendar_names.NAMED_RULES,
        *calendar_names.WEEKDAY_RULES,
        *relative.OFFSET_RULES,
        *relative.COUNTED_RULES,
        *absolute.YEAR_RULES,
    ):
        for opener in rule.openers:
            rules[opener.encode()].append(rule)
    return dict(rules)


_RULES = _by_opener()
_TELLTALES = frozenset(
    word.encode()
    for word in (
        *(vocabulary.MONTHS | vocabulary.WEEKDAYS | vocabulary.SEASONS | relative.NEAR),
        *vocabulary.JOINED_MONTHS,
        *("nineteen", "thousand"),
        *vocabulary.ORDINAL_WORDS,
        *(unit + plural for unit in (*vocabulary.UNITS, "yr", "wk") for plural in ("", "s")),
        *"0000 0000s 00s q0 weekend morning afternoon evening night nite christmas xmas halloween easter eve".split(),
    )
)
"""Every phrase has one of these words, or a slash."""
_AND = pattern(r", |,? (?:and|or) ")


def find(text: str, today: date, lean: DateDirection | None = None) -> list[DateMention]:
    """In text order, never overlapping. Without `lean`, an open direction follows the tense, or else is the nearest."""
    shaped = shapes(text)
    pieces = shaped.split(b" ")
    if _TELLTALES.isdisjoint(pieces) and "/" not in text:
        return []
    passage = Scanner(text, folded(text), shaped, today, lean, _RULES)
    found: list[DateMention] = []
    at = done = 0
    for word in pieces:
        if word in _RULES and at >= done:
            try:
                if reading := passage.read(at, _RULES[word]):
                    reading = extended(passage, at, reading) or reading
                    done = reading.end
                    if mention := _settled(passage, at, reading, found[-1] if found else None):
                        found.append(mention)
            except (ValueError, OverflowError):  # No such day, as in "30 February 2024". Its parts are none either.
                done = passage.reached
        at += len(word) + 1
    return found


def _settled(passage: Scanner, start: int, reading: ParsedDate, previous: DateMention | None) -> DateMention | None:
    low, end, when = passage.low, reading.end, reading.when
    if reading.doubtful and not (previous and _is_listed(passage, start, reading, previous)):
        return None
    if is_fragment(passage, start, end, recurs=isinstance(when, Cycle)):
        return None
    if (
        low.endswith("the ", 0, start)
        and not low[start - 5 : start - 4].isalpha()
        and _takes_article(passage, start, end)
    ):
        start -= 4
    days = _occurrence(passage, start, end, when, previous) if isinstance(when, Cycle) else when
    return days and DateMention(start, end, days, reading.relative, reading.rough)


def _is_listed(passage: Scanner, start: int, reading: ParsedDate, previous: DateMention) -> bool:
    """In "in 2019 and 2021" the first date vouches for the second."""
    if not _AND.fullmatch(passage.low, previous.end, start) or not passage.stands_alone(reading.end):
        return False
    days, before = passage.sample(reading), previous.days
    alike = passage.low[start].isdigit() == passage.low[previous.start].isdigit()
    return alike and days.precision is before.precision and abs(days.first.year - before.first.year) < 50


def _takes_article(passage: Scanner, start: int, end: int) -> bool:
    """In "the 3 May meeting" the article is the meeting's."""
    return passage.stands_alone(end) or passage.low.startswith(("past", "last", "next", "day", "end"), start)


def _occurrence(passage: Scanner, start: int, end: int, cycle: Cycle, previous: DateMention | None) -> Days | None:
    low, today = passage.low, passage.today
    if is_habit(low, start, end):
        return None
    if previous and same_sentence(low, previous.end, start):
        if not previous.relative and abs(previous.days.first.year - today.year) > 1:
            return None  # It is told from that year, not from today.
        if cycle.unit == "week" and previous.days.length == 7 and not previous.rough and start - previous.end < 8:
            return cycle.soonest(previous.days.first)
        if cycle.unit == "month" and previous.days.precision is Precision.DAY and not previous.rough:
            return cycle.toward(None, previous.days.last)  # "Out on 10 April and back on the 17th."
    if low.endswith("since ", 0, start):
        return cycle.toward(DateDirection.PAST, today)
    lean = passage.lean or tense(low, start, end)
    if lean is None and cycle.unit == "week" and is_arranged(low, start):
        return cycle.soonest(today)
    return cycle.toward(lean, today)
