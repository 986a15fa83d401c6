"""Names that come round again, such as "Friday" or "3 May", and the choice of one occurrence."""

from collections.abc import Callable
from datetime import date, timedelta
from typing import NamedTuple

from quoth_server.dates.mention import Lean
from quoth_server.dates.spans import around, easter, months, one_day
from quoth_server.domain.days import Days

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

    def toward(self, lean: Lean | None, today: date) -> Days:
        if lean is None:
            past, coming = self.latest(today), self.soonest(today)
            return past if today - past.last <= coming.first - today else coming
        if self.unit == "week":  # On a Friday, "I went on Friday" is not about today.
            return self.before(today) if lean is Lean.PAST else self.after(today)
        return self.latest(today) if lean is Lean.PAST else self.soonest(today)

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
