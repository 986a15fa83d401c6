"""Dates that give a day of the month: "3 May 2024", "May 3-9", "13/04/2024", "the 15th"."""

import re
from datetime import date

from quoth_server.dates import words
from quoth_server.dates.cycles import days_of_month, days_of_year
from quoth_server.dates.passage import Passage, Reading, pattern, rule
from quoth_server.dates.spans import months, one_day
from quoth_server.dates.words import MONTH, MONTHS, ORDINAL, STEPS, YEAR, value
from quoth_server.dates.years import counts_something, full_year, in_its_year

_DAY = rf"(?:{ORDINAL}|\d\d?(?![0-9]|[.,:]\d\d?\b(?![-.])|,000|%| ?[ap]\.?m\b))"
_UP_TO = r"(?: ?[-~] ?| (?:to|until|till|through|thru|and) )(?:the )?"
_ORDINAL_WORDS = ["twenty", "thirty", *words.ORDINAL_WORDS, *words.ORDINALS]
_DAY_CUES = frozenset("on by since until till from before after between due through".split())
_NUMBERING = frozenset("version v release build chapter section page room no. number score rated ip".split())
_SHORT_YEAR = pattern(r"[-/](\d\d)\b(?![-/:])")
_SPACED_YEAR = pattern(r" \d\d(?=[.?!,]?(?:\n|$))")
_RANKED = pattern(rf"(?:,|,? (?:and|or|to|through)) (?:the )?{ORDINAL} (?:centur|floor|grade|place|hole|round)")
_MEASURE = pattern(r""" ?(?:"|inch|in\.|of\b|th\b|mm\b|cups?\b|scale\b|basis\b|odds\b)""")


def _numbered(passage: Passage, match: re.Match[str]) -> bool:
    return passage.words_before(match.start())[1] in _NUMBERING


def _year_first(passage: Passage, match: re.Match[str]) -> Reading | None:
    if _numbered(passage, match) or (match[2] == "." and len(match[0]) < len("2024.05.03")):
        return None
    month = MONTHS.get(match["month"]) or int(match["month"])
    return Reading(match.end("day"), one_day(date(int(match["year"]), month, int(match["day"]))), relative=False)


def _month_and_day(one: int, other: int) -> tuple[int, int] | None:
    """None if they can be read either way."""
    return (min(one, other), max(one, other)) if one == other or max(one, other) > 12 else None


def _year_last(passage: Passage, match: re.Match[str]) -> Reading | None:
    order = _month_and_day(int(match[1]), int(match[3]))
    if not order or _numbered(passage, match):
        return None
    year, cued = match["year"], passage.words_before(match.start())[1] in _DAY_CUES
    day = date(full_year(year, passage.today), *order)
    return Reading(match.end(), one_day(day), False, doubtful=len(year) == 2 and match[2] != "/" and not cued)


def _fraction(passage: Passage, match: re.Match[str]) -> Reading | None:
    order = _month_and_day(int(match[1]), int(match[2]))
    if not order or match[0] == "24/7" or _MEASURE.match(passage.low, match.end()):
        return None
    cue = passage.words_before(match.start())[1]
    cued = cue in _DAY_CUES and (cue == "on" or passage.stands_alone(match.end()))
    return Reading(match.end(), days_of_year(*order), doubtful=not cued)


def _numeric_month(passage: Passage, match: re.Match[str]) -> Reading | None:
    year, month = int(match["year"]), int(match["month"])
    if month == (year + 1) % 100 or year < 1900 or _numbered(passage, match):  # 2011-12 is a school year.
        return None
    cued = passage.words_before(match.start())[1] in _DAY_CUES | {"in", "for", "during"}
    return Reading(match.end(), months(year, month), relative=False, doubtful=not cued)


def _with_month(passage: Passage, match: re.Match[str]) -> Reading | None:
    month, first, end = MONTHS[match["month"]], value(match["day"]), match.end()
    when = days_of_year(month, first)
    far, near = passage.words_before(match.start())
    if match["last"]:
        last = value(match["last"])
        if not first < last or (" and " in match[0] and "between" not in (far, near) and last > first + 1):
            return None
        when = when.narrowed(lambda days: days._replace(last=days.first.replace(day=last)))
    elif match[0].count("-") == 1 and " " not in match[0] and (short := _SHORT_YEAR.match(passage.low, end)):
        return Reading(short.end(), one_day(date(full_year(short[1], passage.today), month, first)), relative=False)
    elif match.start("day") == match.start() and (short := _SPACED_YEAR.match(passage.low, end)):
        return Reading(short.end(), when, doubtful=True)  # In "12 Jan 24" either number can be the day.
    if dated := in_its_year(passage, when, end):
        return dated
    if match["day"].isdigit() and passage.word_after(end).rstrip("s") in (*words.UNITS, "time", "hour", "minute"):
        return None
    if not _reads_as_date(passage, match, near if near != "the" else far):
        return None
    return Reading(end, when)


def _reads_as_date(passage: Passage, match: re.Match[str], cue: str) -> bool:
    """Not so in "option 2 may work", "we march 10 miles" or "a May first edition"."""
    if cue in _NUMBERING:
        return False
    if cue in _DAY_CUES or " of " in match[0]:
        return True
    if match["day"].isalpha():
        return match.start("month") == match.start() and passage.stands_alone(match.end())
    if match["month"] not in ("may", "march", "mar"):
        return True
    if passage.text[match.start("month")].isupper():
        return not (match["day"].isdigit() and counts_something(passage, match.end()))
    return not passage.word_after(match.end()) or (match.start("month") == match.start() and not match["day"].isdigit())


def _day_alone(passage: Passage, match: re.Match[str]) -> Reading | None:
    far, near = passage.words_before(match.start())
    when = days_of_month(value(match["day"]))
    if match["which"]:
        step = STEPS[match["which"]]
        return Reading(match.end(), when.occurrence(passage.today, step))
    following = passage.word_after(match.end())
    if following == "of" or not passage.stands_alone(match.end()) or passage.low.startswith("-", match.end()):
        return None
    if _RANKED.match(passage.low, match.end()):
        return None
    cued = match["day"][0].isdigit() and (near == "on" or (near == "the" and far in _DAY_CUES | {"for"}))
    return Reading(match.end(), when, doubtful=not cued)


_MONTH = rf"(?P<month>{MONTH})"
_SHORT_DOT = r"(?:(?<![a-z]{5})(?<!may)(?<!june)(?<!july)\.)?"
_ALONE = r"(?![-/.]\d)"
_NO_RANGE = "(?P<last>(?!))?"

RULES = [
    rule(
        ["0000"],
        rf"(?P<year>{YEAR})([-/.])(?P<month>\d\d?|{MONTH})\2(?P<day>\d\d?)(?:t\d\d|(?![/.]\d|-\d+\b(?![-/])))",
        _year_first,
    ),
    rule(["0000"], rf"(?P<year>{YEAR})[-/](?P<month>0[1-9]|1[0-2]){_ALONE}", _numeric_month),
    rule(["0", "00"], rf"(\d\d?)([-/.])(\d\d?)\2(?P<year>{YEAR}|(?<!\.)\d\d)(?![/.]\d)", _year_last),
    rule(["0", "00"], rf"(?P<month>0?[1-9]|1[0-2])[-/](?P<year>{YEAR})(?![/.]\d)", _numeric_month),
    rule(["0", "00"], r"(\d\d?)/(\d\d?)(?![/.]\d)", _fraction),
    rule(
        ["0", "00", *_ORDINAL_WORDS, *words.JOINED_MONTHS],
        rf"(?P<day>{ORDINAL}|\d\d?)(?:{_UP_TO}(?P<last>{ORDINAL}|\d\d?))?(?: (?:day )?of |\.? |[-/])?{_MONTH}"
        rf"(?! \d\d?(?:st|nd|rd|th|, {YEAR}))",
        _with_month,
    ),
    *(
        rule(
            [*MONTHS, *words.JOINED_MONTHS],
            rf"{_MONTH}{_SHORT_DOT}(?: the | |[-/]|, (?={ORDINAL}))?(?P<day>{_DAY}){last}",
            _with_month,
        )
        for last in (rf"{_UP_TO}(?P<last>{_DAY})(?! (?:of )?{MONTH}|/)", _NO_RANGE)
    ),
    rule(_ORDINAL_WORDS, rf"(?P<day>{ORDINAL})(?: (?:of )?(?P<which>last|this|next) month)?", _day_alone),
]
