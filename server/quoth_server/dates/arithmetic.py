"""Calendar arithmetic. A day that does not exist raises ValueError or OverflowError.

Names that come round again, such as "Friday" or "3 May", and the choice of one occurrence.
"""

import calendar
from collections.abc import Callable
from datetime import date, timedelta
from typing import NamedTuple

from quoth_server.domain.days import DateDirection, Days, Precision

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


_BACK = range(0, -9, -1)  # 29 February can be eight years away.
_ONWARD = range(-1, 9)  # A winter can have begun in the year before.


class Cycle(NamedTuple):
    occurrence: Callable[[date, int], Days]
    """The one in a day's week, month or year, or so many of those on. Raises ValueError if that has none."""
    unit: str

    def latest(self, day: date) -> Days:
        """The last that has begun by `day`."""
        return self._seek(day, _BACK, lambda days: days.first <= day)

    def soonest(self, day: date) -> Days:
        """The first that has not ended before `day`."""
        return self._seek(day, _ONWARD, lambda days: days.last >= day)

    def before(self, day: date) -> Days:
        return self._seek(day, _BACK, lambda days: days.last < day)

    def after(self, day: date) -> Days:
        return self._seek(day, _ONWARD, lambda days: days.first > day)

    def toward(self, lean: DateDirection | None, today: date) -> Days:
        if lean is None:
            past, coming = self.latest(today), self.soonest(today)
            return past if today - past.last <= coming.first - today else coming
        if self.unit == "week":  # On a Friday, "I went on Friday" is not about today.
            return self.before(today) if lean is DateDirection.PAST else self.after(today)
        return self.latest(today) if lean is DateDirection.PAST else self.soonest(today)

    def narrowed(self, part: Callable[[Days], Days]) -> "Cycle":
        return Cycle(lambda day, step: part(self.occurrence(day, step)), self.unit)

    def _seek(self, day: date, steps: range, fits: Callable[[Days], bool]) -> Days:
        for step in steps:
            try:
                days = self.occurrence(day, step)
            except ValueError:
                continue
            if fits(days):
                return days
        raise ValueError("no such day")


EASTERS = Cycle(lambda day, step: one_day(easter(day.year + step)), "year")
WEEKENDS = Cycle(lambda day, step: around(day, "weekend", step), "week")


def weekdays(weekday: int) -> Cycle:
    return Cycle(lambda day, step: one_day(day + timedelta(7 * step + weekday - day.weekday())), "week")


def days_of_month(number: int) -> Cycle:
    return Cycle(lambda day, step: one_day(around(day, "month", step).first.replace(day=number)), "month")


def days_of_year(month: int, number: int) -> Cycle:
    return Cycle(lambda day, step: one_day(date(day.year + step, month, number)), "year")


def months_of_year(month: int, count: int = 1) -> Cycle:
    return Cycle(lambda day, step: months(day.year + step, month, count), "year")
