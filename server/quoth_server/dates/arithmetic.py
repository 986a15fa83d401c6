"""Calendar arithmetic, on single days and on dates that recur, such as "Friday" or "3 May".

A result that does not exist, such as 30 February, raises ValueError or OverflowError.
"""

import calendar
from collections.abc import Callable
from datetime import date, timedelta
from typing import NamedTuple

from quoth_server.domain.times import DateDirection, Days, Precision

ONE_DAY = timedelta(days=1)
PRECISION_OF_UNIT = {
    "day": Precision.DAY,
    "week": Precision.WEEK,
    "fortnight": Precision.WEEK,
    "month": Precision.MONTH,
    "quarter": Precision.SEASON,
    "year": Precision.YEAR,
    "decade": Precision.YEAR,
}
_DAYS_IN_UNIT = {"day": 1, "week": 7, "fortnight": 14}
_MONTHS_IN_UNIT = {"month": 1, "quarter": 3, "year": 12, "decade": 120}
_DAYS_IN_NOMINAL_MONTH = 30  # For a fraction of a month.

# The steps to try in a search for an occurrence. 29 February can be eight years away.
_STEPS_BACK = range(0, -9, -1)
_STEPS_FORWARD = range(-1, 9)  # From -1, since the current winter can have begun in the year before.


def one_day(day: date) -> Days:
    """Return the span that holds only this day."""
    return Days(day, day, Precision.DAY)


def whole_months(year: int, month: int, count: int = 1) -> Days:
    """Return the span of `count` months that begins with `month` of `year`.

    `month` may lie outside 1 to 12, and then counts on into other years.
    """
    start = year * 12 + month - 1
    stop = start + count
    first_day = date(start // 12, start % 12 + 1, 1)
    day_after = date(stop // 12, stop % 12 + 1, 1)

    if count == 1:
        precision = Precision.MONTH
    elif count < 12:
        precision = Precision.SEASON
    else:
        precision = Precision.YEAR
    return Days(first_day, day_after - ONE_DAY, precision)


def add_units(day: date, count: float, unit: str) -> date:
    """Return the day that lies `count` units after `day`. The count may be negative or fractional.

    A month after 31 January is the last day of February.
    """
    if unit in _DAYS_IN_UNIT:
        return day + timedelta(days=round(count * _DAYS_IN_UNIT[unit]))

    months = count * _MONTHS_IN_UNIT[unit]
    full_months = int(months)
    year, month_index = divmod(day.year * 12 + day.month - 1 + full_months, 12)
    _, days_in_month = calendar.monthrange(year, month_index + 1)
    moved = date(year, month_index + 1, min(day.day, days_in_month))
    return moved + timedelta(days=round((months - full_months) * _DAYS_IN_NOMINAL_MONTH))


def calendar_period(day: date, unit: str, step: int = 0) -> Days:
    """Return the week, month, quarter or year that holds `day`, or the one `step` periods later.

    The unit "weekend" gives the Saturday and Sunday of that week. Weeks begin on Monday.
    """
    if unit in ("week", "weekend"):
        monday = day + timedelta(days=7 * step - day.weekday())
        sunday = monday + timedelta(days=6)
        if unit == "weekend":
            return Days(monday + timedelta(days=calendar.SATURDAY), sunday, Precision.DAY)
        return Days(monday, sunday, Precision.WEEK)

    month_count = _MONTHS_IN_UNIT[unit]
    first_month = (day.month - 1) // month_count * month_count + 1
    return whole_months(day.year, first_month + step * month_count, month_count)


def easter_sunday(year: int) -> date:
    """Return the day of the Western Easter, by Oudin's algorithm."""
    golden = year % 19
    century = year // 100
    epact = (century - century // 4 - (8 * century + 13) // 25 + 19 * golden + 15) % 30
    days_to_full_moon = epact - epact // 28 * (1 - 29 // (epact + 1) * ((21 - golden) // 11))
    full_moon = date(year, 3, 21) + timedelta(days=days_to_full_moon)
    return full_moon + timedelta(days=7 - full_moon.isoweekday() % 7)


class RecurringDate(NamedTuple):
    """A date that comes round every week, month or year, such as "Friday", "the 15th" or "March"."""

    occurrence: Callable[[date, int], Days]
    """Given a day and a step, returns the occurrence in that day's week, month or year, or in the one `step` later.

    It raises ValueError if that period has no occurrence.
    """
    unit: str
    """How often it recurs: "week", "month" or "year"."""

    def last_begun_by(self, day: date) -> Days:
        """Return the last occurrence that begins on or before `day`."""
        return self._search(day, _STEPS_BACK, lambda days: days.first <= day)

    def first_not_over_by(self, day: date) -> Days:
        """Return the first occurrence that ends on or after `day`."""
        return self._search(day, _STEPS_FORWARD, lambda days: days.last >= day)

    def last_before(self, day: date) -> Days:
        """Return the last occurrence that ends before `day`."""
        return self._search(day, _STEPS_BACK, lambda days: days.last < day)

    def first_after(self, day: date) -> Days:
        """Return the first occurrence that begins after `day`."""
        return self._search(day, _STEPS_FORWARD, lambda days: days.first > day)

    def nearest(self, today: date, direction: DateDirection | None = None) -> Days:
        """Return the occurrence nearest to `today` in a direction, or in either if there is none."""
        if direction is None:
            past = self.last_begun_by(today)
            coming = self.first_not_over_by(today)
            return past if today - past.last <= coming.first - today else coming
        if self.unit == "week":  # On a Friday, "I went on Friday" is not about today.
            return self.last_before(today) if direction is DateDirection.PAST else self.first_after(today)
        return self.last_begun_by(today) if direction is DateDirection.PAST else self.first_not_over_by(today)

    def transform(self, function: Callable[[Days], Days]) -> "RecurringDate":
        """Return the recurring date that results from applying `function` to each occurrence."""
        return RecurringDate(lambda day, step: function(self.occurrence(day, step)), self.unit)

    def _search(self, day: date, steps: range, accepts: Callable[[Days], bool]) -> Days:
        """Return the first occurrence, in the order of `steps`, that exists and is accepted."""
        for step in steps:
            try:
                days = self.occurrence(day, step)
            except ValueError:
                continue
            if accepts(days):
                return days
        raise ValueError("no such day")


EVERY_EASTER = RecurringDate(lambda day, step: one_day(easter_sunday(day.year + step)), "year")
EVERY_WEEKEND = RecurringDate(lambda day, step: calendar_period(day, "weekend", step), "week")


def every_week_on(weekday: int) -> RecurringDate:
    """Return a weekday as a recurring date. Monday is 0."""

    def occurrence(day: date, step: int) -> Days:
        return one_day(day + timedelta(days=7 * step + weekday - day.weekday()))

    return RecurringDate(occurrence, "week")


def every_month_on(day_of_month: int) -> RecurringDate:
    """Return a day of the month, such as "the 15th", as a recurring date."""

    def occurrence(day: date, step: int) -> Days:
        return one_day(calendar_period(day, "month", step).first.replace(day=day_of_month))

    return RecurringDate(occurrence, "month")


def every_year_on(month: int, day_of_month: int) -> RecurringDate:
    """Return a day of the year, such as "3 May", as a recurring date."""
    return RecurringDate(lambda day, step: one_day(date(day.year + step, month, day_of_month)), "year")


def every_year_in(first_month: int, count: int = 1) -> RecurringDate:
    """Return a month, or a run of `count` months such as a season, as a recurring date."""
    return RecurringDate(lambda day, step: whole_months(day.year + step, first_month, count), "year")
