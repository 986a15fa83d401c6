"""Rules for the names of weekdays, months, seasons, quarters and holidays: "on Friday", "last March", "Easter 2025".

Many of these are also people's names or ordinary words. So a name by itself counts only after a cue, which is a word
such as "in" or "on" that marks it as a date.
"""

import calendar
import re
from collections.abc import Iterable
from datetime import date

from quoth_server.dates import arithmetic, notes, tense
from quoth_server.dates.arithmetic import ONE_DAY, RecurringDate
from quoth_server.dates.holidays import HOLIDAYS, long_weekend
from quoth_server.dates.numbered_days import parse_digits_on_weekday
from quoth_server.dates.scanner import DateRule, ParsedDate, Scanner, compile_phrase, make_rule, skip_article
from quoth_server.dates.tense import Tense
from quoth_server.dates.vocabulary import (
    DETERMINERS,
    FULL_MONTHS,
    FULL_WEEKDAYS,
    MONTHS,
    SEASONS,
    STEPS,
    WEEKDAY,
    WEEKDAYS,
    any_of,
)
from quoth_server.dates.years import parse_following_year
from quoth_server.domain.times import DateDirection, Days, Precision

_RECURRING_BY_NAME = {
    **{name: arithmetic.every_week_on(weekday) for name, weekday in WEEKDAYS.items()},
    **{name: arithmetic.every_year_in(month) for name, month in MONTHS.items()},
    **{name: arithmetic.every_year_in(first_month, count=3) for name, first_month in SEASONS.items()},
    **{f"q{quarter}": arithmetic.every_year_in(3 * quarter - 2, count=3) for quarter in (1, 2, 3, 4)},
    **{f"h{half}": arithmetic.every_year_in(6 * half - 5, count=6) for half in (1, 2)},
    **HOLIDAYS,
    **{f"{name} weekend": holiday.transform(long_weekend) for name, holiday in HOLIDAYS.items()},
    "weekend": arithmetic.EVERY_WEEKEND,
}

_WEEKDAY_CUES = frozenset("on by since until till before after from for due".split())
_HOLIDAY_CUES = frozenset("on for at since by until till before after over from around during celebrate".split())
_WEEKEND_CUES = frozenset("over on at for during".split())
_STRONG_MONTH_CUES = frozenset("in since during until till through throughout".split())
_WEAK_MONTH_CUES = frozenset("by from before after for of around to".split())
_SEASON_CUES = _STRONG_MONTH_CUES | {"over", "by"}

_ALSO_WORDS = frozenset(["mon", "wed", "sat", "sun"])
_ALSO_FIRST_NAMES = frozenset("april may june august jan mar".split())
_BEFORE_UNKNOWN_WEEKDAY = DETERMINERS | frozenset(
    "the any some same following previous next last first third fourth final black good cyber easter palm ash".split()
)
"""Words after which a weekday is not the one nearest to today, as in "the following Monday" or "Black Friday"."""
_PARTS_OF_DAY = frozenset("morning afternoon evening night lunchtime noon".split())
_AFTER_WEEKDAY = frozenset("off again anyway either unless sounds suits".split())
_MONTHS_TO_SEARCH = 4  # For a "Friday the 13th".
_MAX_DAYS_TO_THIS = 270  # A month that is further off is called "next", not "this".

# What can follow a weekday.
_FOLLOWING_WEEK = compile_phrase(r",? (?:of )?(?P<qualifier>last|this|next) week\b")
_GAP_BEFORE_DATE = compile_phrase(r"\.?(?:, ?| \(| - |-| )")
_BARE_DAY_NUMBER = compile_phrase(r"(?P<day>\d\d?)(?![a-z0-9]|[-:./]\d| ?[ap]\.?m\b| o'clock| to \d)")
_UNPARSED_DATE = compile_phrase(r"\d\d?(?:/\d|\.\d\b)|the \w+(?:th|(?:nty|rty)[-\s]\w+)\b(?! [a-z])")


# Weekdays.


def _parse_weekday(scanner: Scanner, match: re.Match[str]) -> ParsedDate | None:
    """Parse a weekday alone, or with its week or date: "on Friday", "Friday next week", "Friday, 3 May"."""
    name = match[0]
    start, end = match.span()
    recurring = _RECURRING_BY_NAME[name]
    if week := _FOLLOWING_WEEK.match(scanner.lower, end):
        return ParsedDate(week.end(), recurring.occurrence(scanner.today, STEPS[week["qualifier"]]))
    if with_date := _parse_date_after_weekday(scanner, name, end):
        return with_date

    word_before = scanner.word_before(start)
    word_after = scanner.word_after(end)
    if word_before in _BEFORE_UNKNOWN_WEEKDAY or word_after in ("of", "mornings", "afternoons", "evenings", "nights"):
        return None
    has_clock_time = notes.CLOCK_AFTER.match(scanner.lower, end) is not None
    has_time = has_clock_time or word_after in _PARTS_OF_DAY
    if scanner.begins_name(end) or (scanner.ends_name(start) and not has_time and not _follows_person(scanner, start)):
        return None

    stands_alone = has_time or scanner.stands_alone(end) or word_after in _AFTER_WEEKDAY
    if has_clock_time and (word_before.rstrip(",")[-1:].isalpha() or word_after == "at"):
        is_date = name not in _ALSO_WORDS or scanner.text[start].isupper() or word_after != "at"
    elif word_before in _WEEKDAY_CUES or _is_planned(scanner, start, end):
        is_ordinary_word = name in _ALSO_WORDS and name != "mon" and not scanner.text[start].isupper()
        is_date = not is_ordinary_word and (stands_alone or word_before == "on")
    else:
        # A weekday with no word on either side is a heading, or an item in a timetable.
        has_neighbour = word_before[-1:].isalpha() or bool(word_after)
        is_heading = not has_neighbour or scanner.lower.startswith(("*", ":"), end)
        is_weekday = name in FULL_WEEKDAYS or (name not in _ALSO_WORDS and _has_tense(scanner, start, end))
        is_date = is_weekday and stands_alone and not is_heading
    return ParsedDate(end, recurring, doubtful=not is_date)


def _follows_person(scanner: Scanner, start: int) -> bool:
    """Return whether the name before a weekday is someone's, as in "lunch with Priya Friday"."""
    return scanner.two_words_before(start)[0] in (
        "with",
        "w/",
        "see",
        "seeing",
        "saw",
        "meet",
        "meeting",
        "met",
        "call",
    )


def _is_planned(scanner: Scanner, start: int, end: int) -> bool:
    """Return whether something is moved to a name or arranged for it, which makes even "Sat" or "April" a date."""
    return scanner.word_before(start) in ("to", "for") and tense.read_tense(scanner.lower, start, end) is Tense.PLANNED


def _parse_date_after_weekday(scanner: Scanner, name: str, end: int) -> ParsedDate | None:
    """Parse the date that follows a weekday, as in "Friday, 3 May". Return None if `name` is not a weekday."""
    if name not in WEEKDAYS:
        return None
    gap = _GAP_BEFORE_DATE.match(scanner.lower, end)
    if not gap:
        return None

    parsed = scanner.parse_nested(gap.end()) or parse_digits_on_weekday(scanner, gap.end(), WEEKDAYS[name])
    if not parsed and gap[0] == " ":
        number = _BARE_DAY_NUMBER.match(scanner.lower, gap.end())
        if number and scanner.stands_alone(number.end()):  # "Friday 13".
            parsed = ParsedDate(number.end(), arithmetic.every_month_on(int(number["day"])))
    if not parsed:
        # A date that cannot be parsed may be weeks away, so the weekday before it must not count by itself.
        unparsed = _UNPARSED_DATE.match(scanner.lower, gap.end())
        return ParsedDate(unparsed.end(), _RECURRING_BY_NAME[name], doubtful=True) if unparsed else None

    if gap[0] == " (" and scanner.lower.startswith(")", parsed.end):
        parsed = parsed._replace(end=parsed.end + 1)
    return _reconcile_with_weekday(scanner, end - len(name), parsed, WEEKDAYS[name])


def _reconcile_with_weekday(scanner: Scanner, start: int, parsed: ParsedDate, weekday: int) -> ParsedDate | None:
    """Use a weekday to settle the month or year that a date leaves open. Return None if the two are not one day."""
    when = parsed.when
    if isinstance(when, Days):
        if parsed.rough or (parsed.relative and when.first.weekday() != weekday):
            return None
        is_one_day = when.length == 1 and when.precision is Precision.DAY
        return parsed._replace(doubtful=False) if is_one_day else None

    today = scanner.today
    if when.unit == "week" or when.last_begun_by(today).length > 1:
        return None
    candidates = [when.nearest(today), when.last_begun_by(today), when.first_not_over_by(today)]
    if when.unit == "month":
        clause = tense.read_tense(scanner.lower, start, parsed.end)
        if direction := scanner.direction or clause.direction:
            candidates = _in_next_months(when, today, direction)
        elif clause is Tense.PRESENT:
            candidates += _in_next_months(when, today, DateDirection.FUTURE)
    for days in candidates:
        if days.first.weekday() == weekday:
            return ParsedDate(parsed.end, days)
    # No occurrence near today falls on that weekday. "3 May" is still a date then, but "the 3rd" is in doubt.
    return parsed._replace(doubtful=when.unit != "year")


def _in_next_months(day_of_month: RecurringDate, today: date, direction: DateDirection) -> list[Days]:
    months = (arithmetic.add_units(today, direction.value * count, "month") for count in range(_MONTHS_TO_SEARCH))
    return [day_of_month.nearest(day, direction) for day in months]


def _parse_week_then_weekday(scanner: Scanner, match: re.Match[str]) -> ParsedDate | None:
    """Parse a week followed by one of its days: "next week on Friday"."""
    word_before = scanner.word_before(match.start())
    if word_before in DETERMINERS or word_before == "the":
        return None
    recurring = _RECURRING_BY_NAME[match["name"]]
    return ParsedDate(match.end(), recurring.occurrence(scanner.today, STEPS[match["qualifier"]]))


WEEKDAY_RULES = [
    make_rule(
        ["last", "previous", "this", "next"],
        rf"(?P<qualifier>last|previous|this|next) week(?:,? (?:on )?| - (?={WEEKDAY}[.?!]?$))(?P<name>{WEEKDAY})",
        _parse_week_then_weekday,
    ),
    make_rule(WEEKDAYS, WEEKDAY, _parse_weekday),
]


# Any name after "last", "this" or "next", and the names other than weekdays by themselves.


def _normalised_name(match: re.Match[str]) -> str:
    """Return the matched name as `_RECURRING_BY_NAME` spells it, without apostrophes or full stops."""
    return " ".join(match["name"].replace("'", "").replace(".", "").split())


def _parse_qualified_name(scanner: Scanner, match: re.Match[str]) -> ParsedDate | None:
    """Parse a name after a qualifier: "last Friday", "this summer", "next March 3rd"."""
    name = _normalised_name(match)
    if not _qualifier_counts_from_today(scanner, match, name):
        return None

    end = match.end()
    recurring = _RECURRING_BY_NAME[name]
    if scanner.word_after(end) == "of" and not parse_following_year(scanner, recurring, end):
        return None
    if with_date := _parse_date_after_weekday(scanner, name, end):
        # Digits that still recur fall on another weekday, and may as well be the mistake as "next Sunday" may.
        contradicts = isinstance(with_date.when, RecurringDate) and "/" in scanner.lower[end : with_date.end]
        return with_date._replace(doubtful=True) if contradicts else with_date
    if name in MONTHS:
        with_day_or_year = scanner.parse_nested(match.start("name"))
        if with_day_or_year and with_day_or_year.end > end:
            if isinstance(with_day_or_year.when, Days):
                return with_day_or_year
            recurring = with_day_or_year.when
            end = with_day_or_year.end

    qualifier = match["qualifier"]
    today = scanner.today
    if qualifier == "this":
        days = _this_occurrence(scanner, recurring, match.start(), end)
    elif qualifier == "last" and name in WEEKDAYS:
        days = recurring.last_before(today - ONE_DAY)  # On a Thursday, "last Wednesday" is not yesterday.
    elif qualifier in ("next", "following", "previous") and recurring.unit == "week":
        days = recurring.occurrence(today, STEPS[qualifier])
    elif STEPS[qualifier] < 0:
        days = recurring.last_before(today)
    else:
        days = recurring.first_after(today)
    return ParsedDate(end, days)


def _qualifier_counts_from_today(scanner: Scanner, match: re.Match[str], name: str) -> bool:
    """Return whether a qualified name is a date, unlike "this may work", "my last summer" or "the next Friday"."""
    qualifier = match["qualifier"]
    if qualifier == "this":
        is_lower_case = scanner.text[match.start("name")].islower()
        if name == "may":
            return not (is_lower_case and scanner.word_after(match.end()))
        if name == "march":
            return not is_lower_case
        return name not in ("sat", "sun", "mar")

    word_before = scanner.word_before(match.start())
    if word_before == "the":
        if qualifier == "next" and name in HOLIDAYS:  # In a story, it counts from the story's time.
            return tense.read_tense(scanner.lower, *match.span()) in (Tense.PRESENT, Tense.FUTURE)
        return qualifier not in ("last", "next", "previous", "following") or (qualifier == "last" and name in HOLIDAYS)
    if qualifier in ("previous", "following") and word_before not in ("on", "or", "for", "by", "until"):
        return False  # As in "the days following Christmas".
    return word_before == "that" or word_before not in DETERMINERS


def _this_occurrence(scanner: Scanner, recurring: RecurringDate, start: int, end: int) -> Days:
    """Return the occurrence that "this" means: that of the current week or year, unless the tense rules it out."""
    today = scanner.today
    direction = tense.direction_from_tense(scanner.lower, start, end)
    current = recurring.occurrence(today, 0)
    coming = recurring.first_not_over_by(today)

    if coming.first <= today:
        return coming
    if direction is DateDirection.FUTURE and (coming.first - today).days < _MAX_DAYS_TO_THIS:
        return coming
    if direction is DateDirection.PAST:
        return current if current.first <= today else recurring.nearest(today)
    if recurring.unit == "week" and today.weekday() >= calendar.SATURDAY:
        return coming
    return current


def _parse_yearly_name(scanner: Scanner, match: re.Match[str]) -> ParsedDate | None:
    """Parse a month, season, quarter or holiday, with its year if one follows: "in March", "Q3 2025"."""
    name = _normalised_name(match)
    start, end = match.span()
    recurring = _RECURRING_BY_NAME[name]
    earlier_word, word_before = scanner.two_words_before(start)
    is_capitalised = scanner.text[start].isupper()

    if with_year := parse_following_year(scanner, recurring, end):
        if name in HOLIDAYS and isinstance(with_year.when, Days) and scanner.word_after(with_year.end) == "weekend":
            return with_year._replace(end=with_year.end + len(" weekend"), when=long_weekend(with_year.when))
        is_verb = name == "may" and with_year.relative and not is_capitalised and word_before != "in"
        return None if is_verb else with_year  # As in "we may next year".
    if scanner.begins_name(end) or scanner.lower.startswith("'s", end):
        return None

    stands_alone = scanner.stands_alone(end)
    if name in MONTHS:
        cue = "in" if (earlier_word, word_before) == ("in", "the") and stands_alone else word_before
        is_date = _is_month(name, cue, stands_alone=stands_alone, is_capitalised=is_capitalised)
        is_date = is_date or (stands_alone and _is_planned(scanner, start, end))
    elif name.removesuffix(" weekend") in HOLIDAYS:
        is_whole = stands_alone or scanner.word_after(end) in (*_PARTS_OF_DAY, "early", "late")
        # "I'll be back Christmas Eve" needs no cue, unlike "I'll love Christmas".
        is_adverb = (
            name.endswith((" day", " eve")) and tense.direction_from_tense(scanner.lower, start, end) is not None
        )
        is_date = is_whole and (word_before in _HOLIDAY_CUES or is_adverb or _is_planned(scanner, start, end))
    elif name[-1].isdigit():
        is_date = stands_alone and name[0] == "q" and word_before in _SEASON_CUES and _has_tense(scanner, start, end)
    else:
        # "In summer" is as often about summers in general, so it takes a tense to make it a particular one.
        has_cue = skip_article(earlier_word, word_before) in _SEASON_CUES
        is_date = stands_alone and has_cue and _is_single_occasion(scanner, start, end)
    return ParsedDate(end, recurring, doubtful=not is_date)


def _is_month(name: str, cue: str, *, stands_alone: bool, is_capitalised: bool) -> bool:
    """Return whether a month's name, with no day or year, is the month and not a person or a verb."""
    if cue in _STRONG_MONTH_CUES:
        return stands_alone or is_capitalised or name not in ("may", "mar")
    if not stands_alone or cue not in _WEAK_MONTH_CUES:
        return False
    if name in FULL_MONTHS and name not in _ALSO_FIRST_NAMES:
        return True
    return cue in ("by", "before", "after") and is_capitalised and name != "jan"


def _has_tense(scanner: Scanner, start: int, end: int) -> bool:
    return tense.read_tense(scanner.lower, start, end) is not Tense.UNMARKED


def _is_single_occasion(scanner: Scanner, start: int, end: int) -> bool:
    """Return whether the clause tells of something that the speaker did or will do, and not of a habit."""
    has_tense = tense.direction_from_tense(scanner.lower, start, end, personal=True) is not None
    return has_tense and not tense.is_habit(scanner.lower, start, end)


def _parse_weekend(scanner: Scanner, match: re.Match[str]) -> ParsedDate | None:
    """Parse a weekend with no qualifier: "we painted it over the weekend"."""
    start, end = match.span()
    earlier_word, word_before = scanner.two_words_before(start)
    if word_before != "the" or earlier_word not in _WEEKEND_CUES or not scanner.stands_alone(end):
        return None
    if not _is_single_occasion(scanner, start, end):
        return None
    this_weekend = arithmetic.calendar_period(scanner.today, "weekend")
    has_begun = this_weekend.first <= scanner.today
    return ParsedDate(end, this_weekend if has_begun else arithmetic.EVERY_WEEKEND)


def _any_name(names: Iterable[str]) -> str:
    """Return a pattern for the names, with or without the punctuation of "St. Patrick's Day" and "Workers' Day"."""
    longest_first = sorted(names, key=len, reverse=True)
    patterns = (re.sub(r"s\b", "'?s'?", name).replace("st ", r"st\.? ") for name in longest_first)
    return f"(?:{'|'.join(patterns)})"


def _first_word(name: str) -> str:
    return name.partition(" ")[0]


_NAME = _any_name(_RECURRING_BY_NAME)
_QUALIFIER = any_of(STEPS.keys() - {"current"})
_YEARLY_NAMES = [name for name, recurring in _RECURRING_BY_NAME.items() if recurring.unit == "year"]


def _rule_for_yearly_names(first_word: str) -> DateRule:
    """Return the rule for the names that begin with a word. A pattern for each word keeps "good" and "new" cheap."""
    names = _any_name(name for name in _YEARLY_NAMES if _first_word(name) == first_word)
    shape = re.sub(r"\d", "0", first_word)
    before_apostrophe = shape.removesuffix("s") if first_word in ("valentines", "presidents", "veterans") else shape
    return make_rule({shape, before_apostrophe}, rf"(?P<name>{names})", _parse_yearly_name)


NAME_RULES = [
    make_rule(
        STEPS,
        rf"(?:this (?=past|coming|upcoming|last|next))?(?P<qualifier>{_QUALIFIER}) (?P<name>{_NAME})",
        _parse_qualified_name,
    ),
    *map(_rule_for_yearly_names, dict.fromkeys(map(_first_word, _YEARLY_NAMES))),
    make_rule(["weekend"], "weekend", _parse_weekend),
]
