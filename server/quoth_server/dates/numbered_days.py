"""Rules for days that are written with numbers: "3 May 2024", "13/04/2024", "the 15th".

Most of the work is to tell these from other numbers. A cue is a word before a number, such as "in" or "on", that marks
it as a date.
"""

import re
from datetime import date

from quoth_server.dates import tense, vocabulary
from quoth_server.dates.arithmetic import RecurringDate, every_month_on, every_year_on, one_day, whole_months
from quoth_server.dates.scanner import ParsedDate, Scanner, compile_phrase, make_rule, skip_article
from quoth_server.dates.tense import Tense
from quoth_server.dates.vocabulary import (
    MONTH,
    MONTHS,
    ONES,
    ORDINAL,
    STEPS,
    YEAR,
    any_of,
    parse_number,
)
from quoth_server.dates.years import (
    MEASURE_WORDS,
    SPELLED_UNDER_100,
    SPELLED_YEAR,
    counts_something,
    expand_year,
    parse_following_year,
)
from quoth_server.domain.times import DateDirection, Days, Precision

_DAY_CUES = frozenset("on by since until till from before after between due through".split())
_MONTH_CUES = _DAY_CUES | {"in", "for", "during"}
_BARE_ORDINAL_CUES = _DAY_CUES | {"for"}
_BEFORE_COMING_DAY = frozenset(
    "to for back go come leave leaving return returning arrive arriving start starting about".split()
)
_LEAST_SPELLED_DAY = 4  # "On the first" and "for the second" are seldom days.
_DURATION_WORDS = (*vocabulary.UNITS, "time", "hour", "minute")
_NUMBERING_WORDS = frozenset("version v release build chapter section page room no. number score rated ip".split())
_AFTER_FRACTION = compile_phrase(r""" ?(?:"|inch|in\.|of\b|th\b|mm\b|cups?\b|scale\b|basis\b|odds\b)""")
_EITHER_ORDER = compile_phrase(
    rf"(?P<first>0?[1-9]|1[0-2])/(?P<second>0?[1-9]|1[0-2])(?:/(?P<year>{YEAR}|\d\d))?(?![a-z0-9]|[/.]\d)"
)
_MORE_RANKS = compile_phrase(
    rf"(?:,|,? (?:and|or|to|through)) (?:the )?{ORDINAL} (?:centur|floor|grade|place|hole|round)"
)
"""What follows the first ordinal in "the 3rd and 4th floors"."""
_JOINED_SHORT_YEAR = compile_phrase(r"[-/](?P<year>\d\d)\b(?![-/:])")
_NUMBER_AFTER = compile_phrase(r" \d\d\b(?![-:.]\d| ?[ap]\.?m\b| o'clock)")
_SPACED_SHORT_YEAR = compile_phrase(r" \d\d(?=[.?!,]?(?:\n|$))")


def _parse_century(scanner: Scanner, match: re.Match[str]) -> ParsedDate | None:
    """Parse "the 15th century", as the years from 1400 to 1499."""
    number = parse_number(match["ordinal"])
    if not 2 <= number <= 22 or scanner.word_after(match.end()) in MEASURE_WORDS:
        return None
    days = whole_months(100 * (number - 1), month=1, count=12 * 100)
    return ParsedDate(match.end(), days, relative=False, doubtful=not scanner.stands_alone(match.end()))


# Dates in digits alone.


def _follows_numbering_word(scanner: Scanner, match: re.Match[str]) -> bool:
    """Return whether the match numbers something, as in "version 2024.01.15"."""
    return scanner.word_before(match.start()) in _NUMBERING_WORDS


def _month_and_day(match: re.Match[str]) -> tuple[int, int] | None:
    """Return the groups `first` and `second` as a month and a day, or None if either could be the month."""
    smaller, larger = sorted((int(match["first"]), int(match["second"])))
    return (smaller, larger) if smaller == larger or larger > 12 else None


def _parse_year_first(scanner: Scanner, match: re.Match[str]) -> ParsedDate | None:
    """Parse a date that begins with its year: "2024-05-03", "2024/5/3", "2024-May-03", "on 20240503"."""
    needs_cue = match["separator"] in ("", " ") and match["month"].isdigit()
    if needs_cue and scanner.word_before(match.start()) not in _DAY_CUES and not _is_to_come(scanner, match):
        return None
    looks_like_version = match["separator"] == "." and len(match[0]) < len("2024.05.03")
    if looks_like_version or _follows_numbering_word(scanner, match):
        return None
    month = MONTHS.get(match["month"]) or int(match["month"])
    day = date(int(match["year"]), month, int(match["day"]))
    return ParsedDate(match.end("day"), one_day(day), relative=False)


def _parse_year_last(scanner: Scanner, match: re.Match[str]) -> ParsedDate | None:
    """Parse a date that ends with its year: "13/04/2024", "4/13/24"."""
    month_and_day = _month_and_day(match)
    if not month_and_day or _follows_numbering_word(scanner, match):
        return None

    day = date(expand_year(match["year"], scanner.today), *month_and_day)
    needs_cue = len(match["year"]) == 2 and match["separator"] != "/"
    doubtful = needs_cue and scanner.word_before(match.start()) not in _DAY_CUES
    return ParsedDate(match.end(), one_day(day), relative=False, doubtful=doubtful)


def _parse_slashed_day(scanner: Scanner, match: re.Match[str]) -> ParsedDate | None:
    """Parse a day and a month with no year, which may also be a fraction: "on 4/13"."""
    month_and_day = _month_and_day(match)
    if not month_and_day or match[0] == "24/7" or _AFTER_FRACTION.match(scanner.lower, match.end()):
        return None
    cue = scanner.word_before(match.start())
    has_cue = cue in _DAY_CUES or _is_to_come(scanner, match)
    is_date = cue == "on" or (has_cue and scanner.stands_alone(match.end()))
    return ParsedDate(match.end(), every_year_on(*month_and_day), doubtful=not is_date)


def _is_to_come(scanner: Scanner, match: re.Match[str]) -> bool:
    """Return whether a number says when something is to happen, as in "I'll be back 4/13" or "moved to the 12th"."""
    cue = skip_article(*scanner.two_words_before(match.start()))
    if cue not in _BEFORE_COMING_DAY:
        return False
    clause = tense.read_tense(scanner.lower, *match.span())
    return clause is Tense.PLANNED if cue == "to" else clause.direction is DateDirection.FUTURE


def _readings(first: str, second: str) -> list[tuple[int, int]]:
    """Return two numbers as a month and a day, with the month first and then with the day first."""
    return [(int(first), int(second)), (int(second), int(first))]


def parse_digits_on_weekday(scanner: Scanner, start: int, weekday: int) -> ParsedDate | None:
    """Parse digits such as "7/6" after a weekday, if only one order of day and month falls on that weekday."""
    match = _EITHER_ORDER.match(scanner.lower, start)
    if not match:
        return None
    matching = set()
    for month, day in _readings(match["first"], match["second"]):
        if match["year"]:
            days = one_day(date(expand_year(match["year"], scanner.today), month, day))
        else:
            days = every_year_on(month, day).nearest(scanner.today)
        if days.first.weekday() == weekday:
            matching.add(days)
    return ParsedDate(match.end(), matching.pop(), relative=not match["year"]) if len(matching) == 1 else None


def _parse_digit_range(scanner: Scanner, match: re.Match[str]) -> ParsedDate | None:
    """Parse a range of two dates in digits, if together they show the order of day and month: "5/1-5/7", "3/4-3/19".

    They do if only one order gives real days, or if only one keeps the range within a month.
    """
    cue = scanner.word_before(match.start())
    if " and " in match[0] and cue != "between":
        return None
    if " to " in match[0] and tense.is_rescheduling(scanner.lower, match.start()):
        return None
    last_year = match["last_year"] or match["year"]
    starts, ends = _readings(match["first"], match["second"]), _readings(match["third"], match["fourth"])
    orders = [
        (opening, closing) for opening, closing in zip(starts, ends, strict=True) if max(opening[0], closing[0]) <= 12
    ]
    if len(set(orders)) > 1:
        orders = [(opening, closing) for opening, closing in orders if opening[0] == closing[0] and opening < closing]
    if len(set(orders)) != 1 or _AFTER_FRACTION.match(scanner.lower, match.end()):
        return None
    opening, closing = orders[0]

    def ending_in(year: int) -> Days:
        first_year = expand_year(match["year"], scanner.today) if match["year"] else year - (closing < opening)
        first, last = date(first_year, *opening), date(year, *closing)
        if last <= first:
            raise ValueError("it runs backwards")
        return Days(first, last, Precision.DAY)

    if last_year:
        wraps = not match["last_year"] and closing < opening
        return ParsedDate(match.end(), ending_in(expand_year(last_year, scanner.today) + wraps), relative=False)
    is_plain = max(opening[1], closing[1]) > 12 and scanner.stands_alone(match.end())
    recurring = RecurringDate(lambda day, step: ending_in(day.year + step), "year")
    return ParsedDate(match.end(), recurring, doubtful=not is_plain and cue not in _BARE_ORDINAL_CUES)


def _parse_numeric_month(scanner: Scanner, match: re.Match[str]) -> ParsedDate | None:
    """Parse a month and its year: "2024-05", "5/2024"."""
    year = int(match["year"])
    month = int(match["month"])
    is_school_year = month == (year + 1) % 100  # Such as 2011-12.
    if is_school_year or year < 1900 or _follows_numbering_word(scanner, match):
        return None
    has_cue = scanner.word_before(match.start()) in _MONTH_CUES or scanner.is_whole_sentence(*match.span())
    return ParsedDate(match.end(), whole_months(year, month), relative=False, doubtful=not has_cue)


# Days of a named month, and ordinals by themselves.


def _parse_day_and_month(scanner: Scanner, match: re.Match[str]) -> ParsedDate | None:
    """Parse a day or a run of days in a named month, with its year if one follows: "3 May 2024", "May 3-9"."""
    end = match.end()
    month = MONTHS[match["month"]]
    day = parse_number(match["day"])
    recurring = every_year_on(month, day)
    words_before = scanner.two_words_before(match.start())

    if match["last_day"]:
        last_day = parse_number(match["last_day"])
        # "3 and 9 May" are two days and not a run, unless "between" comes first.
        are_separate_days = " and " in match[0] and "between" not in words_before and last_day > day + 1
        if are_separate_days and match.start("month") == match.start():  # The year of "May 3 and 9, 2019" is shared.
            with_year = parse_following_year(scanner, recurring, end)
            return with_year and with_year._replace(end=match.end("day"))
        if last_day <= day or are_separate_days:
            return None
        recurring = recurring.transform(lambda days: days._replace(last=days.first.replace(day=last_day)))
    else:
        is_hyphenated = match[0].count("-") == 1 and " " not in match[0]
        if is_hyphenated and (short_year := _JOINED_SHORT_YEAR.match(scanner.lower, end)):  # "07-Aug-19".
            year = expand_year(short_year["year"], scanner.today)
            return ParsedDate(short_year.end(), one_day(date(year, month, day)), relative=False)
        day_comes_first = match.start("day") == match.start()
        if not day_comes_first and match["day"].isalpha() and _NUMBER_AFTER.match(scanner.lower, end):
            return ParsedDate(end, recurring, doubtful=True)  # The 12 of "May first 12" may be a year.
        if day_comes_first and (short_year := _SPACED_SHORT_YEAR.match(scanner.lower, end)):
            return ParsedDate(short_year.end(), recurring, doubtful=True)  # In "12 Jan 24" either number is the day.

    if with_year := parse_following_year(scanner, recurring, end):
        return with_year
    if match["day"].isdigit() and scanner.word_after(end).rstrip("s") in _DURATION_WORDS:
        return None
    if not _is_day_and_month(scanner, match, skip_article(*words_before)):
        return None
    return ParsedDate(end, recurring)


def _parse_day_in_list(scanner: Scanner, match: re.Match[str]) -> ParsedDate | None:
    """Parse a day that takes its month and year from the last of a list: the 3 of "on 3, 9 and 12 May"."""
    cue = skip_article(*scanner.two_words_before(match.start()))
    is_listed = cue in ("on", "at", "for") or cue.rstrip(",stndrh").isdigit() or not match["day"].isdigit()
    last = scanner.parse_nested(match.start("last"))
    if not is_listed or cue == "between" or not last or last.doubtful or scanner.sample_days(last).length > 1:
        return None
    day = parse_number(match["day"])
    if not 1 <= day < scanner.sample_days(last).first.day:
        return None

    def in_same_month(days: Days) -> Days:
        return one_day(days.first.replace(day=day))

    when = in_same_month(last.when) if isinstance(last.when, Days) else last.when.transform(in_same_month)
    return ParsedDate(match.end(), when, relative=last.relative)


def _is_day_and_month(scanner: Scanner, match: re.Match[str], cue: str) -> bool:
    """Return whether a number beside a month's name is a date.

    It is not in "option 2 may work", "we march 10 miles" or "a May first edition".
    """
    if cue in _NUMBERING_WORDS:
        return False
    if cue in _DAY_CUES or " of " in match[0]:
        return True

    month_comes_first = match.start("month") == match.start()
    if not match["day"][0].isdigit():
        return month_comes_first and scanner.stands_alone(match.end())
    if match["month"] not in ("may", "march", "mar"):
        return True

    # These three months are also verbs.
    is_plain_number = match["day"].isdigit()
    if scanner.text[match.start("month")].isupper():
        return not (is_plain_number and counts_something(scanner, match.end()))
    return not scanner.word_after(match.end()) or (month_comes_first and not is_plain_number)


def _parse_ordinal_day(scanner: Scanner, match: re.Match[str]) -> ParsedDate | None:
    """Parse a day of the month with no month's name: "on the 15th", "the 3rd of next month"."""
    end = match.end()
    recurring = every_month_on(parse_number(match["day"]))
    if match["qualifier"]:
        return _parse_day_in_month(scanner, match)
    if match["of_the_month"]:  # Without a future tense it is a day of every month.
        is_once = tense.direction_from_tense(scanner.lower, *match.span()) is DateDirection.FUTURE
        return ParsedDate(end, recurring, doubtful=not is_once)

    if scanner.word_after(end) == "of" or not scanner.stands_alone(end) or scanner.lower.startswith("-", end):
        return None
    if _MORE_RANKS.match(scanner.lower, end):
        return None
    earlier_word, word_before = scanner.two_words_before(match.start())
    has_cue = word_before == "on" or (word_before == "the" and earlier_word in _BARE_ORDINAL_CUES)
    has_cue = has_cue or (word_before == "the" and _is_to_come(scanner, match))
    is_date = has_cue and parse_number(match["day"]) >= (1 if match["day"][0].isdigit() else _LEAST_SPELLED_DAY)
    return ParsedDate(end, recurring, doubtful=not is_date)


def _parse_day_in_month(scanner: Scanner, match: re.Match[str]) -> ParsedDate | None:
    """Parse a day in a month that is named by its distance: "the 3rd of next month", but not "3 of last month's"."""
    if match["day"].isdigit() and scanner.lower.startswith("'s", match.end()):
        return None
    recurring = every_month_on(parse_number(match["day"]))
    return ParsedDate(match.end(), recurring.occurrence(scanner.today, STEPS[match["qualifier"]]))


def _parse_days_in_month(scanner: Scanner, match: re.Match[str]) -> ParsedDate | None:
    """Parse a run of days in a month that is named by its distance: "from 4 to 9 next month"."""
    first, last = parse_number(match["day"]), parse_number(match["last_day"])
    if last <= first or (" and " in match[0] and "between" not in scanner.two_words_before(match.start())):
        return None
    day = every_month_on(first).occurrence(scanner.today, STEPS[match["qualifier"]])
    has_cue = not _DAY_CUES.isdisjoint(scanner.two_words_before(match.start()))
    is_date = has_cue or not match["last_day"].isdigit()
    return ParsedDate(match.end(), day._replace(last=day.first.replace(day=last)), doubtful=not is_date)


def _parse_year_day_month(scanner: Scanner, match: re.Match[str]) -> ParsedDate:
    """Parse a date that begins with its year and spells its month: "2024/3/May", "2024, May 3rd"."""
    day = date(int(match["year"]), MONTHS[match["month"]], parse_number(match["day"]))
    return ParsedDate(match.end(), one_day(day), relative=False)


_ORDINAL_SHAPES = ["twenty", "thirty", *vocabulary.DIGIT_ORDINAL_SHAPES, *vocabulary.ORDINALS]
_MONTH_SHAPES = [*MONTHS, *vocabulary.DAY_AND_MONTH_SHAPES]

_SPELLED_DAY = rf"(?:twenty|thirty)[-\s]{ONES}"
"""A day such as "twenty five". A single word, as in "March ten miles", too often counts something."""
_SPELLED_LAST = rf"{any_of(word for word, number in vocabulary.CARDINALS.items() if number <= 30)}(?=[.?!]|$)"
_DAY = rf"(?:{ORDINAL}|{_SPELLED_DAY}|{_SPELLED_LAST}|\d\d?(?![0-9]|[.,:]\d\d?\b(?![-.])|,000|%| ?[ap]\.?m\b))"
"""A day of the month, and not the start of a time, a percentage or a longer number."""
_DIGIT_DAY = r"\d\d?(?:st|nd|rd|th)?"
_UP_TO = r"(?: ?[-~] ?| (?:to|until|till|through|thru|and) )(?:the )?"
_ABBREVIATION_DOT = r"(?:(?<![a-z]{5})(?<!may)(?<!june)(?<!july)\.)?"
_MONTH_THEN_DAY = rf"(?P<month>{MONTH}){_ABBREVIATION_DOT}(?: the | |[-/]|, (?={ORDINAL}))?(?P<day>{_DAY})"
_NO_LAST_DAY = "(?P<last_day>(?!))?"
"""A group that never matches, so that every pattern of `_parse_day_and_month` has the group `last_day`."""

DAY_RULES = [
    make_rule(["00000000"], rf"(?P<year>{YEAR})(?P<separator>)(?P<month>[01]\d)(?P<day>[0-3]\d)", _parse_year_first),
    make_rule(["0000"], rf"(?P<year>{YEAR})[-/](?P<day>\d\d?)[-/](?P<month>{MONTH})", _parse_year_day_month),
    make_rule(["0000"], rf"(?P<year>{YEAR}),? {_MONTH_THEN_DAY}(?!,? {YEAR}|{_UP_TO}\d)", _parse_year_day_month),
    make_rule(
        ["0", "00"],
        rf"(?P<first>\d\d?)(?:/|-(?=\d\d?-{YEAR}))(?P<second>\d\d?)(?:[-/](?P<year>{YEAR}))?{_UP_TO}"
        rf"(?P<third>\d\d?)[-/](?P<fourth>\d\d?)(?:(?:[-/]|, )(?P<last_year>{YEAR}))?(?![-/.]\d)",
        _parse_digit_range,
    ),
    make_rule(
        ["0000"],
        rf"(?P<year>{YEAR})(?P<separator>[-/.\s])(?P<month>\d\d?|{MONTH})(?P=separator)(?P<day>\d\d?)"
        r"(?:t\d\d|(?![/.]\d|-\d+\b(?![-/])))",
        _parse_year_first,
    ),
    make_rule(["0000"], rf"(?P<year>{YEAR})[-/](?P<month>0[1-9]|1[0-2])(?![-/.]\d)", _parse_numeric_month),
    make_rule(
        ["0", "00"],
        r"(?P<first>\d\d?)(?P<separator>[-/.])(?P<second>\d\d?)(?P=separator)"
        rf"(?P<year>{YEAR}|(?<!\.)\d\d)(?![/.]\d)",
        _parse_year_last,
    ),
    make_rule(["0", "00"], rf"(?P<month>0?[1-9]|1[0-2])[-/](?P<year>{YEAR})(?![/.]\d)", _parse_numeric_month),
    make_rule(["0", "00"], r"(?P<first>\d\d?)/(?P<second>\d\d?)(?![/.]\d)", _parse_slashed_day),
    make_rule(
        ["0", "00", *vocabulary.DIGIT_ORDINAL_SHAPES],
        rf"(?P<day>{_DIGIT_DAY})(?=(?:, {_DIGIT_DAY}){{0,5}},? (?:and|or|&) (?:the )?"
        rf"(?P<last>{_DIGIT_DAY}) (?:of )?{MONTH})",
        _parse_day_in_list,
    ),
    make_rule(
        ["0", "00", *_ORDINAL_SHAPES, *vocabulary.DAY_AND_MONTH_SHAPES],
        rf"(?P<day>{ORDINAL}|{_SPELLED_DAY}|\d\d?)(?:{_UP_TO}(?P<last_day>{ORDINAL}|\d\d?))?"
        rf"(?: (?:day )?of |\.? |[-/])?(?P<month>{MONTH})(?! \d\d?(?:st|nd|rd|th|, {YEAR}))",
        _parse_day_and_month,
    ),
    make_rule(
        vocabulary.CARDINALS,
        rf"(?P<day>{SPELLED_UNDER_100}) (?P<month>{MONTH})(?=,? (?:{YEAR}|{SPELLED_YEAR})\b){_NO_LAST_DAY}",
        _parse_day_and_month,
    ),
    make_rule(
        _MONTH_SHAPES, rf"{_MONTH_THEN_DAY}{_UP_TO}(?P<last_day>{_DAY})(?! (?:of )?{MONTH}|/)", _parse_day_and_month
    ),
    make_rule(_MONTH_SHAPES, _MONTH_THEN_DAY + _NO_LAST_DAY, _parse_day_and_month),
    make_rule(
        ["0", "00", *_ORDINAL_SHAPES],
        rf"(?P<day>{_DAY}){_UP_TO}(?P<last_day>{_DAY}) (?:of |in )?(?P<qualifier>last|this|next) month",
        _parse_days_in_month,
    ),
    make_rule(["0", "00"], r"(?P<day>\d\d?) of (?P<qualifier>last|this|next) month", _parse_day_in_month),
    make_rule(_ORDINAL_SHAPES, rf"(?P<ordinal>{ORDINAL}) century", _parse_century),
    make_rule(
        _ORDINAL_SHAPES,
        rf"(?P<day>{ORDINAL})(?: (?:(?:day )?of (?:the (?=next))?)?(?P<qualifier>last|this|next) month"
        r"|(?P<of_the_month> (?:day )?of the month))?",
        _parse_ordinal_day,
    ),
]
