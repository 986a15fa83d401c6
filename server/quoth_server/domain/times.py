"""Instants, and the calendar days that they fall on.

An instant is a number of microseconds since 1970 in UTC. A UTC offset is a number of seconds east of UTC.
"""

import functools
import time
from datetime import UTC, date, datetime, timedelta, timezone

from quoth_server.domain import limits
from quoth_server.domain.errors import invalid

SECOND = 1_000_000
DAY = 86_400 * SECOND

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_NAIVE_EPOCH = _EPOCH.replace(tzinfo=None)
_EPOCH_ORDINAL = _EPOCH.toordinal()
_MICROSECOND = timedelta(microseconds=1)
_EXAMPLE = "2026-03-02T09:30:00+01:00"


def now() -> int:
    """Return the present instant."""
    return time.time_ns() // 1000


def parse(text: str, field: str) -> datetime:
    """Read an RFC 3339 time, which must have a UTC offset. An error names it as `field`."""
    try:
        parsed = datetime.fromisoformat(text.upper())
    except ValueError:
        raise invalid(f"{field} is not a time such as {_EXAMPLE}") from None
    if parsed.tzinfo is None:
        raise invalid(f"{field} has no time zone; give its UTC offset, as in {_EXAMPLE}")
    return parsed


def parse_plausible(text: str, field: str) -> datetime:
    """Read an RFC 3339 time at which something could have been said.

    A time outside `limits.YEARS` is refused, since it usually comes from a zero or from the wrong unit.
    """
    parsed = parse(text, field)
    if parsed.year not in limits.YEARS:
        raise invalid(f"{field} is in the year {parsed.year}; it must be from {limits.YEARS[0]} to {limits.YEARS[-1]}")
    return parsed


def instant(moment: datetime) -> int:
    """Return the instant of a datetime that has a time zone."""
    return (moment - _EPOCH) // _MICROSECOND


def offset(moment: datetime) -> int:
    """Return a datetime's UTC offset in seconds.

    It is cut to whole minutes, as RFC 3339 needs. Only the zones of a century ago had odd seconds.
    """
    minutes = (moment.utcoffset() or timedelta()) / timedelta(minutes=1)
    return int(minutes) * 60


def moment(at: int, utc_offset: int = 0) -> datetime:
    """Return an instant as a datetime with the given UTC offset."""
    return datetime.fromisoformat(text(at, utc_offset))


def text(at: int, utc_offset: int = 0) -> str:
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
    return date.fromordinal(local_day(at, utc_offset))


def local_day(at: int, utc_offset: int) -> int:
    """Return the day that an instant falls on at the given UTC offset, as `date.toordinal` counts."""
    return (at + utc_offset * SECOND) // DAY + _EPOCH_ORDINAL
