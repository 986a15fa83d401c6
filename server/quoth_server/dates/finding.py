"""Walks a text, and keeps the readings that their surroundings bear out."""

from collections import defaultdict
from datetime import date

from quoth_server.dates import counted, named, offsets, parts, weekdays, words, written, years
from quoth_server.dates.cycles import Cycle
from quoth_server.dates.fragments import is_fragment
from quoth_server.dates.mention import Lean, Mention
from quoth_server.dates.passage import Passage, Reading, Rule, folded, pattern, shapes
from quoth_server.dates.ranges import extended
from quoth_server.dates.tense import is_arranged, is_habit, same_sentence, tense
from quoth_server.domain.days import Days, Precision


def _by_opener() -> dict[bytes, list[Rule]]:
    rules = defaultdict(list)
    for rule in (
        *parts.RULES,
        *written.RULES,
        *named.RULES,
        *weekdays.RULES,
        *offsets.RULES,
        *counted.RULES,
        *years.RULES,
    ):
        for opener in rule.openers:
            rules[opener.encode()].append(rule)
    return dict(rules)


_RULES = _by_opener()
_TELLTALES = frozenset(
    word.encode()
    for word in (
        *(words.MONTHS | words.WEEKDAYS | words.SEASONS | counted.NEAR),
        *words.JOINED_MONTHS,
        *("nineteen", "thousand"),
        *words.ORDINAL_WORDS,
        *(unit + plural for unit in (*words.UNITS, "yr", "wk") for plural in ("", "s")),
        *"0000 0000s 00s q0 weekend morning afternoon evening night nite christmas xmas halloween easter eve".split(),
    )
)
"""Every phrase has one of these words, or a slash."""
_AND = pattern(r", |,? (?:and|or) ")


def find(text: str, today: date, lean: Lean | None = None) -> list[Mention]:
    """In text order, never overlapping. Without `lean`, an open direction follows the tense, or else is the nearest."""
    shaped = shapes(text)
    pieces = shaped.split(b" ")
    if _TELLTALES.isdisjoint(pieces) and "/" not in text:
        return []
    passage = Passage(text, folded(text), shaped, today, lean, _RULES)
    found: list[Mention] = []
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


def _settled(passage: Passage, start: int, reading: Reading, previous: Mention | None) -> Mention | None:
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
    return days and Mention(start, end, days, reading.relative, reading.rough)


def _is_listed(passage: Passage, start: int, reading: Reading, previous: Mention) -> bool:
    """In "in 2019 and 2021" the first date vouches for the second."""
    if not _AND.fullmatch(passage.low, previous.end, start) or not passage.stands_alone(reading.end):
        return False
    days, before = passage.sample(reading), previous.days
    alike = passage.low[start].isdigit() == passage.low[previous.start].isdigit()
    return alike and days.precision is before.precision and abs(days.first.year - before.first.year) < 50


def _takes_article(passage: Passage, start: int, end: int) -> bool:
    """In "the 3 May meeting" the article is the meeting's."""
    return passage.stands_alone(end) or passage.low.startswith(("past", "last", "next", "day", "end"), start)


def _occurrence(passage: Passage, start: int, end: int, cycle: Cycle, previous: Mention | None) -> Days | None:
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
        return cycle.toward(Lean.PAST, today)
    lean = passage.lean or tense(low, start, end)
    if lean is None and cycle.unit == "week" and is_arranged(low, start):
        return cycle.soonest(today)
    return cycle.toward(lean, today)
