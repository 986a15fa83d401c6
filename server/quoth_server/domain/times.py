"""Instants are microseconds since 1970 in UTC; offsets are seconds east of it."""

import functools
import time
from datetime import UTC, date, datetime, timedelta, timezone

from quoth_server.domain import limits
from quoth_server.domain.errors import invalid

SECOND = 1_000_000
DAY = 86_400 * SECOND

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_NAIVE_EPOCH = _EPOCH.replace(tzinfo=None)
_EPOCH_DAY = _EPOCH.toordinal()
_MICROSECOND = timedelta(microseconds=1)
_EXAMPLE = "2026-03-02T09:30:00+01:00"


def now() -> int:
    return time.time_ns() // 1000


def parse(text: str, field: str) -> datetime:
    """Read an RFC 3339 time."""
    try:
        moment = datetime.fromisoformat(text.upper())
    except ValueError:
        raise invalid(f"{field} is not a time such as {_EXAMPLE}") from None
    if moment.tzinfo is None:
        raise invalid(f"{field} has no time zone; give its UTC offset, as in {_EXAMPLE}")
    return moment


def parse_plausible(text: str, field: str) -> datetime:
    """Read a time at which something could have been said. Others are usually a zero or a wrong unit."""
    moment = parse(text, field)
    if moment.year not in limits.YEARS:
        raise invalid(f"{field} is in the year {moment.year}; it must be from {limits.YEARS[0]} to {limits.YEARS[-1]}")
    return moment


def instant(moment: datetime) -> int:
    return (moment - _EPOCH) // _MICROSECOND


def offset(moment: datetime) -> int:
    """In whole minutes, as RFC 3339 needs. Only zones of a century ago had seconds."""
    return int((moment.utcoffset() or timedelta()) / timedelta(minutes=1)) * 60


def moment(at: int, utc_offset: int = 0) -> datetime:
    return datetime.fromisoformat(text(at, utc_offset))


def text(at: int, utc_offset: int = 0) -> str:
    return (_NAIVE_EPOCH + (at + utc_offset * SECOND) * _MICROSECOND).isoformat() + _offset_text(utc_offset)


@functools.lru_cache(maxsize=256)
def _offset_text(utc_offset: int) -> str:
    return _EPOCH.replace(tzinfo=timezone(timedelta(seconds=utc_offset))).isoformat()[len("1970-01-01T00:00:00") :]


def day_start(day: date, utc_offset: int) -> int:
    return (day.toordinal() - _EPOCH_DAY) * DAY - utc_offset * SECOND


def local_date(at: int, utc_offset: int) -> date:
    return date.fromordinal(local_day(at, utc_offset))


def local_day(at: int, utc_offset: int) -> int:
    """The day on the speaker's own calendar, as `date.toordinal` counts."""
    return (at + utc_offset * SECOND) // DAY + _EPOCH_DAY
