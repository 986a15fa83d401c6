"""Calendar arithmetic. A day that does not exist raises ValueError or OverflowError."""

import calendar
from datetime import date, timedelta

from quoth_server.domain.days import Days, Precision

PRECISIONS = {
    "day": Precision.DAY,
    "week": Precision.WEEK,
    "fortnight": Precision.WEEK,
    "month": Precision.MONTH,
    "quarter": Precision.SEASON,
    "year": Precision.YEAR,
    "decade": Precision.YEAR,
}
_DAYS = {"day": 1, "week": 7, "fortnight": 14}
_MONTHS = {"month": 1, "quarter": 3, "year": 12, "decade": 120}


def one_day(day: date) -> Days:
    return Days(day, day, Precision.DAY)


def months(year: int, month: int, count: int = 1) -> Days:
    """`month` may lie outside 1 to 12, and then counts on into other years."""
    start = year * 12 + month - 1
    first, after = (date(n // 12, n % 12 + 1, 1) for n in (start, start + count))
    precision = Precision.MONTH if count == 1 else Precision.SEASON if count < 12 else Precision.YEAR
    return Days(first, after - timedelta(1), precision)


def shift(day: date, count: float, unit: str) -> date:
    """A month after 31 January is the last day of February."""
    if unit in _DAYS:
        return day + timedelta(round(count * _DAYS[unit]))
    whole = int(count * _MONTHS[unit])
    year, month = divmod(day.year * 12 + day.month - 1 + whole, 12)
    moved = date(year, month + 1, min(day.day, calendar.monthrange(year, month + 1)[1]))
    return moved + timedelta(round((count * _MONTHS[unit] - whole) * 30))


def around(day: date, unit: str, step: int = 0) -> Days:
    """The week, month, quarter or year that holds `day`, or the one `step` on. For a weekend, that of its week."""
    if unit in ("week", "weekend"):
        monday = day + timedelta(7 * step - day.weekday())
        if unit == "weekend":
            return Days(monday + timedelta(5), monday + timedelta(6), Precision.DAY)
        return Days(monday, monday + timedelta(6), Precision.WEEK)
    size = _MONTHS[unit]
    return months(day.year, (day.month - 1) // size * size + 1 + step * size, size)


def easter(year: int) -> date:
    """The Western one, by Oudin's algorithm."""
    golden, century = year % 19, year // 100
    epact = (century - century // 4 - (8 * century + 13) // 25 + 19 * golden + 15) % 30
    moon = epact - epact // 28 * (1 - 29 // (epact + 1) * ((21 - golden) // 11))
    full_moon = date(year, 3, 21) + timedelta(moon)
    return full_moon + timedelta(7 - full_moon.isoweekday() % 7)
