"""Dates and times as phones and spreadsheets write them, and which of their numbers is the day."""

import functools
import re
from collections import Counter
from collections.abc import Iterable
from datetime import UTC, date, datetime, time, timedelta, timezone
from typing import NamedTuple, get_args

from quoth.errors import invalid
from quoth.importers.context import Context
from quoth.importers.items import DateOrder

MARKS = "\u061c\u200e\u200f\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069"
"""They set the direction of text, and are invisible."""

_PLAIN = dict.fromkeys(map(ord, MARKS)) | {ord("："): ":"}
_DATE = re.compile(r"(?<![\d:])(\d{1,4}) ?([-/.]) ?(\d{1,2}) ?\2 ?(\d{1,4})(?![\d:])")
_CJK_DATE = re.compile(r"(\d{2,4}) ?([年년]) ?(\d{1,2}) ?[月월] ?(\d{1,2}) ?[日일]")
_NAMED_DATES = (
    re.compile(r"(?<![\d:])(?P<day>\d\d?)(?:st|nd|rd|th|\.)?[- ](?P<month>[a-z]{3,9})\.?,?[- ](?P<year>\d{4}|\d\d)\b"),
    re.compile(r"\b(?P<month>[a-z]{3,9})\.? (?P<day>\d\d?)(?:st|nd|rd|th)?,? (?P<year>\d{4})\b"),
)
_CLOCK = re.compile(r"(?<!\d)(\d\d?)(?::|\.| ?h ?)(\d\d)(?:(?::|\.| min )(\d\d)(?:[.,](\d+))?)?(?!\d)")
_OFFSET = re.compile(r"(?:\b(?:utc|gmt|z)\b ?)?([-+])(\d\d?):?(\d\d)?$|\b(?:utc|gmt|z)$")
# Counted from 1970, a number of such a length and start would be before 1977.
_COMPACT = re.compile(r"((?:19|20)\d{6})(\d{4})(?:(\d\d)(\d{3}|\.\d*)?)?")
_MONTHS = "january february march april may june july august september october november december".split()
_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday".split()
_FILLERS = {*"t at à às a las um uhr alle ore om kl klo plkst h s г ч р ж в о น m d b a la".split(), *_WEEKDAYS}
_FILLERS |= {day[:3] for day in _WEEKDAYS}
# The words for parts of the day, from Unicode's CLDR, by the first of the twelve hours in which each is used.
_PERIOD_WORDS = {
    0: "am vm fm ap de dop pd pg rn sa to öö vorm morgens matin priekšp priešpiet πμ дп утра претпл ص قظ قبلازظهر "
    "לפנה״צ सुबह पूर्वाह्न 上午 早上 清晨 凌晨 午夜 午前 오전 새벽 ก่อนเที่ยง ກ່ອນທ່ຽງ "
    "delamañana delamadrugada damanhã damadrugada",
    10: "mittags midi दोपहर 中午 дня delmediodía",
    12: "pm nm em ip du odp pop md ptg in ch tk ös nachm abends soir pēcp popiet μμ пп вечера попл م بظ بعدازظهر "
    "אחה״צ शाम अपराह्न 下午 傍晚 午後 오후 หลังเที่ยง ຫຼັງທ່ຽງ delatarde datarde",
    18: "nachts ночи रात 晚上 半夜 밤 delanoche danoite",
}
_PERIODS = {word: hour for hour, words in _PERIOD_WORDS.items() for word in words.split()}
_YEAR_FIRST = ("午前", "午後", "오전", "오후")
_ERAS = re.compile(r"令和|平成|民國|民国|\br\b")


class Day(NamedTuple):
    """Three numbers as written."""

    numbers: tuple[int, int, int]
    order: DateOrder | None
    """Where the way of writing shows it."""
    short_year: bool

    def read(self, order: DateOrder | None) -> date | None:
        return _date(self, self.order or order or "dmy")


class Stamp(NamedTuple):
    day: Day
    clock: tuple[int, int, int, int] | None
    offset: timedelta | None
    clock_first: bool
    unknown: str
    """Words that are left over. They may mean "in the afternoon", so the time is not to be trusted."""

    def read(self, order: DateOrder | None) -> datetime:
        """It has a zone only if it gave an offset. Raises ValueError."""
        if self.unknown:
            raise ValueError(f"{self.unknown[:40]!r} in its time is not understood")
        if not (day := self.day.read(order)):
            raise ValueError("its date does not exist")
        try:
            zone = None if self.offset is None else timezone(self.offset)
            return datetime.combine(day, time(*self.clock or (0, 0, 0, 0)), zone)
        except ValueError:
            raise ValueError("its time of day does not exist") from None


@functools.lru_cache(1024)
def stamp(written: str) -> Stamp | None:
    """None if there is no date in it. Digits may be of any script."""
    text = " ".join(written.translate(_PLAIN).lower().split())
    if not (found := _day(text)):
        return None
    day, start, end = found
    rest, clock, offset = f"{text[:start]} {text[end:]}", None, None
    if at := _CLOCK.search(rest):
        clock = (int(at[1]), int(at[2]), int(at[3] or 0), int((at[4] or "")[:6].ljust(6, "0")))
        rest = f"{rest[: at.start()]} {rest[at.end() :]}"
        if zone := _OFFSET.search(rest):
            offset = timedelta(hours=int(zone[2] or 0), minutes=int(zone[3] or 0)) * (-1 if zone[1] == "-" else 1)
            rest = rest[: zone.start()]
    words = re.sub(r"[,،、.]", " ", rest).split()
    for first in range(len(words) if clock else 0):  # "p. m." is two words, and a filler may come before it.
        for last in range(len(words), first, -1):
            if clock and (opens := _PERIODS.get("".join(words[first:last]))) is not None:
                hour = clock[0] if clock[0] > 12 else (opens + (clock[0] - opens) % 12) % 24
                clock, words[first:last] = (hour, *clock[1:]), [""] * (last - first)
    unknown = " ".join(word for word in words if word and word not in _FILLERS)
    return Stamp(day, clock, offset, bool(at and at.start() < start), unknown)


def instant(value: object, *, counted: bool = True) -> datetime | None:
    """A time from ISO 8601, or if `counted` from 20260302093000 or the seconds, or any thousandth, since 1970."""
    text = str(value).strip()
    try:
        if re.fullmatch(r"\d{9,19}(?:\.\d*)?", text):
            if not counted:
                return None
            if compact := _COMPACT.fullmatch(text):
                day, clock, second, fraction = compact.groups("00")
                return datetime.fromisoformat(f"{day}T{clock}{second}.{fraction.lstrip('.') or 0}")
            seconds = float(text)
            while seconds >= 1e10:
                seconds /= 1000
            return datetime.fromtimestamp(seconds, UTC)
        return datetime.fromisoformat(text.upper()) if isinstance(value, str) else None
    except ValueError:
        return None


def settle(stamps: Iterable[tuple[int, Stamp]], name: str, context: Context, *, recent: bool = False) -> DateOrder:
    """The order of day and month that all of a file's numbered dates allow. Raises if that is open.

    With `recent`, the dates are known to be of this century, so two digits can show another calendar.
    """
    lines: dict[Day, int] = {}
    for line, one in stamps:
        lines.setdefault(one.day, line)
        if _ERAS.search(one.unknown):
            raise invalid(_foreign(name, "a Japanese or Minguo era"))
    calendars = Counter(_calendar(day, recent) for day in lines)
    if calendars and (calendar := calendars.most_common(1)[0][0]):
        raise invalid(_foreign(name, f"the {calendar}"))
    given, days = context.options.date_order, [day for day in lines if not day.order]
    readings = {order: [day.read(order) for day in days] for order in get_args(DateOrder)}
    if given != "ymd" and not _year_may_lead(days, readings):
        del readings["ymd"]
    real = [n for n in range(len(days)) if any(dates[n] for dates in readings.values())]
    fitting: list[DateOrder] = [order for order, dates in readings.items() if all(dates[n] for n in real)]
    if given in fitting or (given and not fitting):
        return given or "dmy"
    if not fitting:
        first, second = (next(lines[days[n]] for n in real if not readings[order][n]) for order in ("mdy", "dmy"))
        raise invalid(
            f"{name} has the day first in line {first} and the month first in line {second}, so nothing in it was "
            "stored; give --date-order dmy or mdy"
        )
    if unclear := [n for n in real if len({readings[order][n] for order in fitting}) > 1]:
        dates = " or ".join(dict.fromkeys(f"{readings[order][unclear[0]]:%d %B %Y}".lstrip("0") for order in fitting))
        raise invalid(
            f"{name} does not show which is the day and which the month (line {lines[days[unclear[0]]]} may be "
            f"{dates}), so nothing in it was stored; give --date-order {' or '.join(fitting)}"
        )
    if given:
        context.note(f"The dates in {name} can only be {fitting[0]}, so --date-order {given} was not applied to them.")
    return fitting[0]


def _day(text: str) -> tuple[Day, int, int] | None:
    if found := _DATE.search(text) or _CJK_DATE.search(text):
        first, separator, second, third = found.groups()
        leads = len(first) > 2 or separator in "年년" or any(word in text for word in _YEAR_FIRST)
        short = len(first) < 3 and len(third) < 3
        order: DateOrder | None = "ymd" if leads and len(third) < 3 else None
        return Day((int(first), int(second), int(third)), order, short), *found.span()
    for found in (found for pattern in _NAMED_DATES for found in pattern.finditer(text)):
        if month := next((n for n, name in enumerate(_MONTHS, 1) if name.startswith(found["month"])), None):
            return Day((int(found["day"]), month, int(found["year"])), "dmy", len(found["year"]) < 3), *found.span()
    return None


@functools.lru_cache(1024)
def _date(day: Day, order: DateOrder) -> date | None:
    parts = dict(zip(order, day.numbers, strict=True))
    year = parts["y"] + ((2000 if parts["y"] < 69 else 1900) if day.short_year else 0)  # As POSIX has it.
    try:
        return date(year, parts["m"], parts["d"])
    except ValueError:
        return None


def _year_may_lead(days: list[Day], readings: dict[DateOrder, list[date | None]]) -> bool:
    """22/03/18 is rarely 2022, so only if that makes a few weeks of what would otherwise be years."""
    if not days or not all(day.short_year for day in days) or not all(readings["ymd"]):
        return False
    spans = {
        order: max(filter(None, dates)) - min(filter(None, dates)) for order, dates in readings.items() if all(dates)
    }
    return all(spans["ymd"] * 10 < span for order, span in spans.items() if order != "ymd")


def _calendar(day: Day, recent: bool) -> str | None:
    year = day.numbers[0] if day.order == "ymd" else max(day.numbers)
    if day.short_year:
        if not recent or year < 40:
            return None
        year += 1400 if year < 52 else 2500 if year < 88 else 1300
    ranges = {
        "Minguo": range(98, 200),
        "Persian (Solar Hijri)": range(1300, 1420),
        "Islamic (Hijri)": range(1420, 1500),
        "Buddhist": range(2450, 2700),
        "Hebrew": range(5700, 5900),
    }
    return next((name for name, years in ranges.items() if year in years), None)


def _foreign(name: str, calendar: str) -> str:
    return f"the dates in {name} are in {calendar} calendar; set the device to the Gregorian one and export again"
