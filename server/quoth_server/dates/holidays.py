"""The holidays that are known by name. Those whose day differs much between countries, like Mother's Day, are not."""

import calendar
from datetime import date, timedelta

from quoth_server.dates.arithmetic import EVERY_EASTER, RecurringDate, every_week_on, every_year_on, one_day
from quoth_server.domain.times import Days, Precision


def _weekday_from(month: int, day_of_month: int, weekday: int) -> RecurringDate:
    """Return the first such weekday on or after a day of the year. The third Monday is the first from the 15th."""
    weekly = every_week_on(weekday)
    return RecurringDate(lambda day, step: weekly.first_not_over_by(date(day.year + step, month, day_of_month)), "year")


def _days_after(holiday: RecurringDate, count: int) -> RecurringDate:
    return holiday.transform(lambda days: one_day(days.first + timedelta(days=count)))


def long_weekend(holiday: Days) -> Days:
    """Return the weekend nearest to a holiday, with the holiday itself if it falls from Thursday to Monday."""
    day = holiday.first
    saturday = every_week_on(calendar.SATURDAY).nearest(day).first
    sunday = saturday + timedelta(days=1)
    if day.weekday() in (calendar.TUESDAY, calendar.WEDNESDAY):
        return Days(saturday, sunday, Precision.DAY)
    return Days(min(day, saturday), max(day, sunday), Precision.DAY)


_THANKSGIVING = _weekday_from(11, 22, calendar.THURSDAY)

_NAMES = {
    "new year, new years, new years day, new year day": every_year_on(1, 1),
    "martin luther king day, mlk day": _weekday_from(1, 15, calendar.MONDAY),
    "australia day": every_year_on(1, 26),
    "valentines day": every_year_on(2, 14),
    "presidents day": _weekday_from(2, 15, calendar.MONDAY),
    "international womens day": every_year_on(3, 8),
    "st patricks day, saint patricks day": every_year_on(3, 17),
    "pancake day, shrove tuesday, mardi gras": _days_after(EVERY_EASTER, -47),
    "ash wednesday": _days_after(EVERY_EASTER, -46),
    "palm sunday": _days_after(EVERY_EASTER, -7),
    "good friday": _days_after(EVERY_EASTER, -2),
    "easter, easter day, easter sunday": EVERY_EASTER,
    "easter monday": _days_after(EVERY_EASTER, 1),
    "april fools day, april fools": every_year_on(4, 1),
    "earth day": every_year_on(4, 22),
    "anzac day": every_year_on(4, 25),
    "may day, international workers day": every_year_on(5, 1),
    "memorial day": _weekday_from(5, 25, calendar.MONDAY),
    "juneteenth": every_year_on(6, 19),
    "canada day": every_year_on(7, 1),
    "bastille day": every_year_on(7, 14),
    "labor day": _weekday_from(9, 1, calendar.MONDAY),
    "columbus day, canadian thanksgiving": _weekday_from(10, 8, calendar.MONDAY),
    "halloween": every_year_on(10, 31),
    "bonfire night": every_year_on(11, 5),
    "veterans day, remembrance day": every_year_on(11, 11),
    "thanksgiving, thanksgiving day": _THANKSGIVING,
    "black friday": _days_after(_THANKSGIVING, 1),
    "cyber monday": _days_after(_THANKSGIVING, 4),
    "christmas eve, xmas eve": every_year_on(12, 24),
    "christmas, christmas day, xmas": every_year_on(12, 25),
    "boxing day": every_year_on(12, 26),
    "new years eve, nye": every_year_on(12, 31),
}
HOLIDAYS = {name: holiday for names, holiday in _NAMES.items() for name in names.split(", ")}
"""Each holiday by its names, without apostrophes. Thanksgiving and Labor Day are those of the United States."""
