"""Runs of days, as people name them."""

from datetime import date
from enum import IntEnum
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
        if first == last:
            return first
        if self.first.day == 1 and date.fromordinal(self.last.toordinal() + 1).day == 1:
            if first[:4] == last[:4] and (self.first.month, self.last.month) == (1, 12):
                return first[:4]
            return first[:7] if first[:7] == last[:7] else f"{first[:7]} to {last[:7]}"
        return f"{first} to {last[5:] if first[:4] == last[:4] else last}"
