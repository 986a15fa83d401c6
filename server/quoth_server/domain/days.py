"""A phrase such as "last spring" names a range of days, which is known only to some precision."""

from datetime import date
from enum import Enum, IntEnum
from typing import NamedTuple

# How many characters of an ISO date, such as 2026-06-01, give its year, its month and its day.
_YEAR_CHARACTERS = 4
_MONTH_CHARACTERS = 7
_DAY_CHARACTERS = 10


class Precision(IntEnum):
    """How exactly a time is known."""

    SAID = 1
    """No date was given. The time is that of the record, and what it says was true by then."""
    EXACT = 2
    DAY = 3
    WEEK = 4
    MONTH = 5
    SEASON = 6
    """Also a quarter or a half of a year."""
    YEAR = 7

    @property
    def characters(self) -> int:
        """How many characters of an ISO date are known at this precision. A week is written as one of its days."""
        if self is Precision.YEAR:
            return _YEAR_CHARACTERS
        if self >= Precision.MONTH:
            return _MONTH_CHARACTERS
        return _DAY_CHARACTERS


class Days(NamedTuple):
    """A range of calendar days, with both ends included."""

    first: date
    last: date
    precision: Precision

    @property
    def length(self) -> int:
        """The number of days in the range."""
        return (self.last - self.first).days + 1

    def __str__(self) -> str:
        """Write the range as briefly as ISO 8601 allows: 2026, 2026-06, 2026-06-01, or 2026-06-01 to 06-07."""
        first = self.first.isoformat()
        last = self.last.isoformat()

        if first == last:
            # A single day with a coarser precision is the middle of something like "two months ago".
            known_part = first[: self.precision.characters]
            return f"about {known_part}" if self.precision > Precision.DAY else known_part

        if self._is_whole_months():
            is_whole_years = (self.first.month, self.last.month) == (1, 12)
            characters = _YEAR_CHARACTERS if is_whole_years else _MONTH_CHARACTERS
            first = first[:characters]
            last = last[:characters]
            return first if first == last else f"{first} to {last}"

        if self.first.year == self.last.year:
            last = last[len("YYYY-") :]
        return f"{first} to {last}"

    def _is_whole_months(self) -> bool:
        return self.first.day == 1 and date.fromordinal(self.last.toordinal() + 1).day == 1


class DateDirection(Enum):
    """Which way to look from today when a phrase, such as "on Friday", does not say."""

    PAST = -1
    FUTURE = 1


class DateMention(NamedTuple):
    """A phrase in a text, and the days that it names."""

    start: int
    """Where the phrase starts, in code points. A leading "on", "in", "by" or "since" is not a part of it."""
    end: int
    days: Days
    relative: bool
    """Whether resolving it needed today's date. False for "3 May 2024"."""
    rough: bool
    """Whether `days` is an estimate, as for "two weeks ago". The truth may be off by half a unit of its precision."""
