"""Runs of days, as people name them.

What the resolver is told and what it answers.
"""

from datetime import date
from enum import Enum, IntEnum
from typing import NamedTuple


class Precision(IntEnum):
    SAID = 1
    """No date was given. The time is that of the record, and the thing was so by then."""
    EXACT = 2
    DAY = 3
    WEEK = 4
    MONTH = 5
    SEASON = 6
    """Also a quarter or a half of a year."""
    YEAR = 7

    @property
    def characters(self) -> int:
        """How much of an ISO date is known. A week is given by a day."""
        return 4 if self is Precision.YEAR else 7 if self >= Precision.MONTH else 10


class Days(NamedTuple):
    first: date
    last: date
    """Included."""
    precision: Precision

    @property
    def length(self) -> int:
        return (self.last - self.first).days + 1

    def __str__(self) -> str:
        """As short as ISO 8601 allows: 2026, 2026-06, 2026-06-01, or 2026-06-01 to 06-07."""
        first, last = self.first.isoformat(), self.last.isoformat()
        if first == last:  # Unless it is known to the day, it is the middle of something like "two months ago".
            return "about " * (self.precision > Precision.DAY) + first[: self.precision.characters]
        if self.first.day == 1 and date.fromordinal(self.last.toordinal() + 1).day == 1:
            length = 4 if (self.first.month, self.last.month) == (1, 12) else 7
            return " to ".join(dict.fromkeys((first[:length], last[:length])))
        return f"{first} to {last[5:] if first[:4] == last[:4] else last}"


class DateDirection(Enum):
    """Which way to look from today when a phrase, such as "on Friday", does not say."""

    PAST = -1
    FUTURE = 1


class DateMention(NamedTuple):
    start: int
    """With `end`, the code points of the phrase, without a leading "on", "in", "by" or "since"."""
    end: int
    days: Days
    relative: bool
    """It needed today's date. False for "3 May 2024"."""
    rough: bool
    """As in "two weeks ago": `days` is nominal, and the truth may be off by half a unit of its precision."""
