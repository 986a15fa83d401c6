"""A text being read, the rules that read it, and what they give."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

from quoth_server.dates.arithmetic import Cycle
from quoth_server.dates.vocabulary import JOINING_WORDS
from quoth_server.domain.days import DateDirection, Days

_SHAPES = bytes(
    ord("0" if c.isdigit() else c.lower() if c.isalpha() else " ") if c.isascii() else ord(" ")
    for c in map(chr, range(256))
)
_ACCENTED = re.compile("[À-ÖØ-öø-ɏ]")
_LOOKALIKES = {"’": "'", "‘": "'", "“": '"', "”": '"', "–": "-", "—": "-", "‑": "-", "\xa0": " ", "\u202f": " "}
_WORD = re.compile(r"[a-z0-9]{1,20}")
_NEXT_WORD = re.compile(r" {1,2}([a-z][a-z']{0,20})")
_LOOK_BACK = 32
_MAX_DEPTH = 3  # Enough for "the end of the first week of May", and it keeps the work linear.


def shapes(text: str) -> bytes:
    """One byte a code point: letters in lower case, 0 for a digit and a space for the rest."""
    return text.encode("ascii", "replace").translate(_SHAPES)


def folded(text: str) -> str:
    """Lower-case ASCII with the same offsets, which `lower` alone would not keep."""
    if not text.isascii():
        text = _ACCENTED.sub("x", text)
        for fancy, plain in _LOOKALIKES.items():
            text = text.replace(fancy, plain)
        text = text.encode("ascii", "replace").decode()
    return text.lower()


def pattern(source: str) -> re.Pattern[str]:
    """A space in `source` also matches two, or the break in a wrapped line."""
    return re.compile(source.replace(" ", r"(?:\x20\x20?|\n(?=[a-z]))"), re.ASCII)


class ParsedDate(NamedTuple):
    end: int
    when: Days | Cycle
    relative: bool = True
    rough: bool = False
    doubtful: bool = False
    """No date by itself, like "May" or "2020" without a cue, but one inside a longer phrase."""
    edges: "tuple[Days | Cycle, Days | Cycle] | None" = None
    """What it means instead as the start and as the end of a range, where "the end of May" is a point."""


Read = Callable[["Scanner", re.Match[str]], ParsedDate | None]


class DateRule(NamedTuple):
    openers: Iterable[str]
    """The shapes of the words that the phrase can start with. A leading "the" is not part of it."""
    pattern: re.Pattern[str]
    read: Read


def rule(openers: Iterable[str], source: str, read: Read) -> DateRule:
    return DateRule(openers, pattern(rf"(?:{source})(?![a-z0-9])"), read)


@dataclass(slots=True)
class Scanner:
    text: str
    low: str
    shapes: bytes
    today: date
    lean: DateDirection | None
    rules: Mapping[bytes, Sequence[DateRule]]
    depth: int = 0
    reached: int = 0
    """The end of the furthest phrase that a rule has tried to read."""

    def read(self, at: int, rules: Sequence[DateRule]) -> ParsedDate | None:
        """The first rule that gives a reading wins. Raises ValueError if the phrase names no real day."""
        for _, phrase, read in rules:
            if match := phrase.match(self.low, at):
                self.reached = max(self.reached, match.end())
                if reading := read(self, match):
                    return reading
        return None

    def inner(self, at: int) -> ParsedDate | None:
        """The phrase at `at`, as a part of a longer one."""
        word = _WORD.match(self.low, at + 4 * self.low.startswith("the ", at))
        if not word or self.depth == _MAX_DEPTH:
            return None
        self.depth += 1
        try:
            return self.read(word.start(), self.rules.get(shapes(word[0]), ()))
        finally:
            self.depth -= 1

    def sample(self, reading: ParsedDate) -> Days:
        """One of the times that it can mean, to tell its length and precision by."""
        return reading.when if isinstance(reading.when, Days) else reading.when.latest(self.today)

    def words_before(self, at: int) -> tuple[str, str]:
        """The two words before `at`, with their punctuation, and empty where the line has none."""
        far, near = ["", "", *self.low[max(0, at - _LOOK_BACK) : at].rpartition("\n")[2].rsplit(None, 2)][-2:]
        return far.lstrip('("*'), near.lstrip('("*')

    def word_after(self, at: int) -> str:
        """Empty if punctuation comes first."""
        match = _NEXT_WORD.match(self.low, at)
        return match[1] if match else ""

    def stands_alone(self, end: int) -> bool:
        """Nothing follows that the phrase could be counting or describing."""
        word = self.word_after(end)
        return not word or word.partition("'")[0] in JOINING_WORDS

    def runs_into_name(self, end: int) -> bool:
        """As in "June Carter" or "Saturday Night Live"."""
        return (
            not self.stands_alone(end) and self.text[end + 1].isupper() and not self.text[end + 2 : end + 3].isupper()
        )

    def follows_name(self, at: int) -> bool:
        """As in "Theresa May", "Black Friday" or "USA Today". The capital of a sentence's first word is no sign."""
        far, near = self.words_before(at)
        if not near.isalpha() or near in JOINING_WORDS or not self.text[at].isupper():
            return False
        return self.text[max(0, at - len(near) - 1)].isupper() and (far[-1:].isalnum() or far[-1:] == ",")
