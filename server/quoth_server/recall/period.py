"""The days that an English query names, such as "3 May 2024", "in March" or "two weeks ago".

A period only favours records and never filters, so a vague phrase gets a generous one. A numeric date
that could be read two ways, such as 03/04/2024, gives none.
"""

import calendar
import re
from collections.abc import Callable
from datetime import date, timedelta
from typing import NamedTuple

_MONTHS = "january february march april may june july august september october november december".split()
_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday".split()
_NUMBERS = {
    **{word: n for n, word in enumerate("one two three four five six seven eight nine ten eleven twelve".split(), 1)},
    **{"a": 1, "an": 1, "a couple of": 2, "couple of": 2, "a few": 3, "few": 3},
}
_UNIT_DAYS = {"day": 1, "week": 7, "month": 30, "year": 365}
_UNIT_SLACK = {"day": 1, "week": 4, "month": 15, "year": 183}

_MONTH = rf"(?P<month>{'|'.join(_MONTHS)}|sept|{'|'.join(name[:3] for name in _MONTHS)})\b\.?"
_DAY = r"(?P<day>\d{1,2})(?:st|nd|rd|th)?"
_YEAR = r"(?P<year>(?:19|20|21)\d\d)"
_COUNT = rf"(?P<count>\d{{1,3}}|{'|'.join(_NUMBERS)})"
_UNIT = r"(?P<unit>day|week|month|year)"


class Period(NamedTuple):
    first: date
    last: date
    start: int
    """With `end`, where the query says so."""
    end: int


_Days = tuple[date, date]


def find_period(query: str, today: date) -> Period | None:
    """The most exact kind of phrase wins. Two of one kind, as in "from 3 May to 9 May", span both."""
    for pattern, resolve in _RULES:
        found = []
        for match in pattern.finditer(query):
            try:
                found.append(
                    Period(*resolve({k: v.casefold() for k, v in match.groupdict("").items()}, today), *match.span())
                )
            except (ValueError, KeyError, OverflowError):  # No such day, as in "30 February".
                continue
        if found:
            return Period(min(p.first for p in found), max(p.last for p in found), found[0].start, found[0].end)
    return None


def _calendar(parts: dict[str, str], today: date) -> _Days:
    """Without a year, the latest such day or month that has begun."""
    name, day = parts["month"], int(parts.get("day") or 0)
    month = int(name) if name.isdigit() else [known[:3] for known in _MONTHS].index(name[:3]) + 1
    year = int(parts.get("year") or today.year - ((month, day) > (today.month, today.day)))
    return date(year, month, day or 1), date(year, month, day or calendar.monthrange(year, month)[1])


def _year(parts: dict[str, str], today: date) -> _Days:
    return date(int(parts["year"]), 1, 1), date(int(parts["year"]), 12, 31)


def _length(parts: dict[str, str]) -> timedelta:
    count = parts["count"] or "a"
    return timedelta(_UNIT_DAYS[parts["unit"]] * (int(count) if count.isdigit() else _NUMBERS[count]))


def _ago(parts: dict[str, str], today: date) -> _Days:
    then, slack = today - _length(parts), timedelta(_UNIT_SLACK[parts["unit"]])
    return then - slack, min(then + slack, today)


def _up_to_today(parts: dict[str, str], today: date) -> _Days:
    return today - _length(parts), today


def _this_or_last(parts: dict[str, str], today: date) -> _Days:
    def opening(day: date) -> date:
        starts = {"week": day - timedelta(day.weekday()), "month": day.replace(day=1), "year": date(day.year, 1, 1)}
        return starts[parts["unit"]]

    last = today if parts["which"] == "this" else opening(today) - timedelta(1)
    return opening(last), last


def _weekday(parts: dict[str, str], today: date) -> _Days:
    weekend = parts["name"] == "weekend"
    weekday = 6 if weekend else _WEEKDAYS.index(parts["name"])
    day = today - timedelta((today.weekday() - weekday - 1) % 7 + 1)
    return day - timedelta(weekend), day


def _near(parts: dict[str, str], today: date) -> _Days:
    back = {"the day before yesterday": 2, "yesterday": 1, "last night": 1}.get(parts["name"], 0)
    return today - timedelta(back), today - timedelta(back)


_RULES: list[tuple[re.Pattern[str], Callable[[dict[str, str], date], _Days]]] = [
    (re.compile(rf"\b(?:{pattern})\b", re.IGNORECASE), resolve)
    for pattern, resolve in (
        (rf"{_YEAR}[-/](?P<month>\d\d?)[-/](?P<day>\d\d?)", _calendar),
        (rf"{_DAY} (?:of )?{_MONTH}(?:,? ?{_YEAR})?", _calendar),
        (rf"{_MONTH} {_DAY}(?:,? ?{_YEAR})?", _calendar),
        (rf"{_MONTH},? (?:of )?{_YEAR}", _calendar),
        (r"(?P<name>the day before yesterday|yesterday|last night|today|tonight|this morning)", _near),
        (rf"{_COUNT} {_UNIT}s? ago", _ago),
        (rf"(?:last|on|past) (?P<name>weekend|{'|'.join(_WEEKDAYS)})", _weekday),
        (rf"(?:in|during|last|this|early|late|mid|of)[ -]{_MONTH}", _calendar),
        (
            rf"(?:past|the last|last(?= {_COUNT.replace('?P<count>', '?:')} ))(?: {_COUNT})? {_UNIT}s?(?! of)",
            _up_to_today,
        ),
        (r"(?P<which>this|last) (?P<unit>week|month|year)(?! of)", _this_or_last),
        (rf"(?:in|during|of) {_YEAR}", _year),
    )
]
