"""What every date rule works with: the text being scanned, the form of a rule, and the date that a rule returns."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

from quoth_server.dates.arithmetic import RecurringDate
from quoth_server.dates.vocabulary import FUNCTION_WORDS
from quoth_server.domain.times import DateDirection, Days

_ACCENTED_LETTER = re.compile("[À-ÖØ-öø-ɏ]")
_ASCII_LOOKALIKES = {
    "‘": "'",
    "“": '"',
    "”": '"',
    "–": "-",
    "—": "-",
    "‑": "-",
    "\xa0": " ",
    "\u202f": " ",
}
_WORD = re.compile(r"[a-z0-9]{1,20}")
_NEXT_WORD = re.compile(r" {1,2}([a-z][a-z']{0,20})")
_OPENING_PUNCTUATION = '("*'
_LOOK_BACK_CHARACTERS = 32
_MAX_NESTING = 3  # Enough for "the end of the first week of May", and it keeps the work linear.


def _shape_of(character: str) -> str:
    if not (character.isascii() and character.isalnum()):
        return " "
    return "0" if character.isdigit() else character.lower()


_SHAPE_TABLE = bytes(ord(_shape_of(chr(code))) for code in range(256))


def word_shapes(text: str) -> bytes:
    """Return the text with ASCII letters in lower case, 0 for each digit and a space for anything else.

    So "May 3rd, 2024" becomes "may 0rd  0000". Each code point gives one byte, so offsets are kept. Rules are looked
    up by the shape of a phrase's first word.
    """
    return text.encode("ascii", "replace").translate(_SHAPE_TABLE)


def fold_to_ascii(text: str) -> str:
    """Return the text as lower-case ASCII with the same offsets, which `str.lower` alone would not keep."""
    if not text.isascii():
        text = text.replace("’", "'")  # In most chat it is the only such character.
    if not text.isascii():
        text = _ACCENTED_LETTER.sub("x", text)
        for typographic, plain in _ASCII_LOOKALIKES.items():
            text = text.replace(typographic, plain)
        text = text.encode("ascii", "replace").decode()
    return text.lower()


def compile_phrase(source: str) -> re.Pattern[str]:
    """Compile a regular expression in which a space also matches two spaces, or the break in a wrapped line."""
    return re.compile(source.replace(" ", r"(?:\x20\x20?|\n(?=[a-z]))"), re.ASCII)


class ParsedDate(NamedTuple):
    """What a rule makes of a phrase, before the parser checks it against its surroundings."""

    end: int
    """The offset at which the phrase ends."""
    when: Days | RecurringDate
    """The days that it names, or a recurring date of which the parser has yet to choose an occurrence."""
    relative: bool = True
    """Whether its meaning depends on today's date."""
    rough: bool = False
    """Whether the days are only approximate, as for "two weeks ago"."""
    doubtful: bool = False
    """Whether it counts only as part of a longer phrase or of a list, like "May" or "2020" with no "in" before it."""
    as_range_ends: tuple[Days | RecurringDate, Days | RecurringDate] | None = None
    """What it means as the start and as the end of a range, if not `when`. In a range, "the end of May" is a point."""


ParseFunction = Callable[["Scanner", re.Match[str]], ParsedDate | None]


class DateRule(NamedTuple):
    """One kind of date phrase: how to recognise it, and how to parse it."""

    first_words: Iterable[str]
    """The shapes of the words that the phrase can start with. A leading "the" is not part of the phrase."""
    pattern: re.Pattern[str]
    parse: ParseFunction
    """Parses a match of `pattern`, or returns None to leave the phrase to later rules."""


def make_rule(first_words: Iterable[str], source: str, parse: ParseFunction) -> DateRule:
    """Return a rule whose pattern is `source`, and must not end in the middle of a word."""
    return DateRule(first_words, compile_phrase(rf"(?:{source})(?![a-z0-9])"), parse)


@dataclass(slots=True)
class Scanner:
    """A text that is being searched for dates, with the means to parse a phrase and to look at the words around it."""

    text: str
    lower: str
    """The text after `fold_to_ascii`. The rules' patterns are matched against this."""
    shapes: bytes
    """The text after `word_shapes`."""
    today: date
    direction: DateDirection | None
    """Which way the caller says to look from today, when a phrase leaves that open."""
    rules: Mapping[bytes, Sequence[DateRule]]
    """The rules to try, in order, for each shape of a first word."""
    nesting: int = 0
    """How many calls of `parse_nested` are under way."""
    furthest_end: int = 0
    """The end of the furthest phrase that a rule's pattern has matched."""

    def parse(self, start: int, rules: Sequence[DateRule]) -> ParsedDate | None:
        """Parse the phrase at `start` with the first of the rules that accepts it.

        Raises ValueError if the phrase names no real day.
        """
        for _, pattern, parse in rules:
            if match := pattern.match(self.lower, start):
                self.furthest_end = max(self.furthest_end, match.end())
                if parsed := parse(self, match):
                    return parsed
        return None

    def parse_nested(self, start: int) -> ParsedDate | None:
        """Parse the phrase at `start` as part of a longer one, like the "May" of "the end of May"."""
        if self.lower.startswith("the ", start):
            start += len("the ")
        word = _WORD.match(self.lower, start)
        if not word or self.nesting == _MAX_NESTING:
            return None

        self.nesting += 1
        try:
            return self.parse(start, self.rules.get(word_shapes(word[0]), ()))
        finally:
            self.nesting -= 1

    def sample_days(self, parsed: ParsedDate) -> Days:
        """Return one span that the phrase can mean, from which to tell its length and precision."""
        if isinstance(parsed.when, Days):
            return parsed.when
        return parsed.when.last_begun_by(self.today)

    def two_words_before(self, position: int) -> tuple[str, str]:
        """Return the two words before a position, in text order. A word that the line lacks is empty.

        Each keeps the punctuation that follows it, so that the "in" of "come in. May we..." is not taken for a cue.
        """
        line = self.lower[max(0, position - _LOOK_BACK_CHARACTERS) : position].rpartition("\n")[2]
        words = ["", "", *line.rsplit(None, 2)]
        return words[-2].lstrip(_OPENING_PUNCTUATION), words[-1].lstrip(_OPENING_PUNCTUATION)

    def word_before(self, position: int) -> str:
        """Return the word before a position, as `two_words_before` gives it."""
        line = self.lower[max(0, position - _LOOK_BACK_CHARACTERS) : position].rpartition("\n")[2]
        words = line.rsplit(None, 1)
        return words[-1].lstrip(_OPENING_PUNCTUATION) if words else ""

    def word_after(self, position: int) -> str:
        """Return the word after a position, or an empty string if punctuation or a digit comes first."""
        match = _NEXT_WORD.match(self.lower, position)
        return match[1] if match else ""

    def stands_alone(self, end: int) -> bool:
        """Return whether the phrase that ends at `end` is followed by no word that it could count or describe."""
        word = self.word_after(end)
        return not word or word.partition("'")[0] in FUNCTION_WORDS

    def is_whole_sentence(self, start: int, end: int) -> bool:
        """Return whether a phrase is all of its sentence, as an answer may be."""
        return self.word_before(start)[-1:] in ("", ".", "?", "!") and self.lower[end : end + 1] in ("", ".", "?", "!")

    def begins_name(self, end: int) -> bool:
        """Return whether the word that ends at `end` begins a name, as in "June Carter" or "Saturday Night Live"."""
        if self.stands_alone(end):
            return False
        return self.text[end + 1].isupper() and not self.text[end + 2 : end + 3].isupper()

    def ends_name(self, start: int) -> bool:
        """Return whether the word at `start` ends a name, as in "Theresa May", "Black Friday" or "USA Today"."""
        if not self.text[start].isupper():
            return False
        earlier_word, word_before = self.two_words_before(start)
        if not word_before.isalpha() or word_before in FUNCTION_WORDS:
            return False

        is_capitalised = self.text[max(0, start - len(word_before) - 1)].isupper()
        # The first word of a sentence has a capital whether or not it is a name.
        is_mid_sentence = earlier_word[-1:].isalnum() or earlier_word.endswith(",")
        return is_capitalised and is_mid_sentence


def skip_article(earlier_word: str, word_before: str) -> str:
    """Return the word before a phrase, or the one before that if it is "the": the "by" of "by the 15th"."""
    return earlier_word if word_before == "the" else word_before
