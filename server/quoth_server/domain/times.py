"""Instants, and the calendar days that they fall on.

An instant is a number of microseconds since 1970 in UTC. A UTC offset is a number of seconds east of UTC.

A phrase such as "last spring" names a range of days, which is known only to some precision.
"""

import functools
import time
from datetime import UTC, date, datetime, timedelta, timezone
from enum import Enum, IntEnum
from typing import NamedTuple

from quoth_server.domain import limits
from quoth_server.domain.errors import invalid_request

SECOND = 1_000_000
DAY = 86_400 * SECOND

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_NAIVE_EPOCH = _EPOCH.replace(tzinfo=None)
_EPOCH_ORDINAL = _EPOCH.toordinal()
_MICROSECOND = timedelta(microseconds=1)
_EXAMPLE = "2026-03-02T09:30:00+01:00"

# How many characters of an ISO date, such as 2026-06-01, give its year, its month and its day.
_YEAR_CHARACTERS = 4
_MONTH_CHARACTERS = 7
_DAY_CHARACTERS = 10


def now() -> int:
    """Return the present instant."""
    return time.time_ns() // 1000


def parse(text: str, field: str) -> datetime:
    """Read an RFC 3339 time, which must have a UTC offset. An error names it as `field`."""
    try:
        parsed = datetime.fromisoformat(text.upper())
    except ValueError:
        raise invalid_request(f"{field} is not a time such as {_EXAMPLE}") from None
    if parsed.tzinfo is None:
        raise invalid_request(f"{field} has no time zone; give its UTC offset, as in {_EXAMPLE}")
    return parsed


def parse_plausible(text: str, field: str) -> datetime:
    """Read an RFC 3339 time at which something could have been said.

    A time outside `limits.YEARS` is refused, since it usually comes from a zero or from the wrong unit.
    """
    parsed = parse(text, field)
    if parsed.year not in limits.YEARS:
        raise invalid_request(
            f"{field} is in the year {parsed.year}; it must be from {limits.YEARS[0]} to {limits.YEARS[-1]}"
        )
    return parsed


def to_instant(moment: datetime) -> int:
    """Return the instant of a datetime that has a time zone."""
    return (moment - _EPOCH) // _MICROSECOND


def offset_seconds(moment: datetime) -> int:
    """Return a datetime's UTC offset in seconds.

    It is cut to whole minutes, as RFC 3339 needs. Only the zones of a century ago had odd seconds.
    """
    minutes = (moment.utcoffset() or timedelta()) / timedelta(minutes=1)
    return int(minutes) * 60


def to_datetime(at: int, utc_offset: int = 0) -> datetime:
    """Return an instant as a datetime with the given UTC offset."""
    return datetime.fromisoformat(to_rfc3339(at, utc_offset))


def to_rfc3339(at: int, utc_offset: int = 0) -> str:
    """Return an instant as RFC 3339 text with the given UTC offset."""
    local_time = _NAIVE_EPOCH + (at + utc_offset * SECOND) * _MICROSECOND
    return local_time.isoformat() + _format_offset(utc_offset)


@functools.lru_cache(maxsize=256)
def _format_offset(utc_offset: int) -> str:
    """Return a UTC offset as it ends a time, such as "+01:00"."""
    zone = timezone(timedelta(seconds=utc_offset))
    return _EPOCH.replace(tzinfo=zone).isoformat().removeprefix("1970-01-01T00:00:00")


def day_start(day: date, utc_offset: int) -> int:
    """Return the instant at which a day begins at the given UTC offset."""
    return (day.toordinal() - _EPOCH_ORDINAL) * DAY - utc_offset * SECOND


def local_date(at: int, utc_offset: int) -> date:
    """Return the date that an instant falls on at the given UTC offset."""
    return date.fromordinal(local_day_ordinal(at, utc_offset))


def local_day_ordinal(at: int, utc_offset: int) -> int:
    """Return the day that an instant falls on at the given UTC offset, as `date.toordinal` counts."""
    return (at + utc_offset * SECOND) // DAY + _EPOCH_ORDINAL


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
    def iso_characters(self) -> int:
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
            known_part = first[: self.precision.iso_characters]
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
