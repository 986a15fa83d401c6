"""Join two dates into a range, as in "from May to October 2020" and "between Monday and Friday"."""

from quoth_server.dates import tense
from quoth_server.dates.arithmetic import (
    RecurringDate,
    one_day,
)
from quoth_server.dates.parts import is_counted_from_today
from quoth_server.dates.scanner import ParsedDate, Scanner, compile_phrase, skip_article
from quoth_server.dates.years import is_amount
from quoth_server.domain.times import Days, Precision

_RANGE_CONNECTOR = compile_phrase(r" ?[-~] ?| (?P<word>to|until|till|til|through|thru|and) ")
_RANGE_CUES = ("from", "between")
_SHORT_END_YEAR = compile_phrase(r"-(?P<year>\d\d)\b(?![-/.:]\d)")
_NOW = compile_phrase(r"(?:now|(?:the )?present|(?:(?:the )?current )?date)\b")


def extend_to_range(scanner: Scanner, start: int, head: ParsedDate) -> ParsedDate | None:
    """Return the range that begins with `head`, the date at `start`, or None if no range begins there.

    An end of the range that names no year or week takes the other end's.
    """
    connector = _RANGE_CONNECTOR.match(scanner.lower, head.end)
    if not connector:
        return None
    cue = skip_article(*scanner.two_words_before(start))
    if connector["word"] == "and" and cue != "between":
        return None
    if connector["word"] == "to" and tense.is_rescheduling(scanner.lower, start):
        return None

    try:
        tail = scanner.parse_nested(connector.end()) or _parse_dependent_end(scanner, connector.end(), head)
        if not tail:
            return None
        when = _range_between(head, tail)
        head_precision = scanner.sample_days(head).precision
        tail_precision = scanner.sample_days(tail).precision
    except ValueError:
        return None

    has_cue = cue in _RANGE_CUES
    if not has_cue and _are_unrelated(head, connector[0], tail, same_precision=head_precision is tail_precision):
        return None

    recurs_every = when.unit if isinstance(when, RecurringDate) else ""
    if head_precision is Precision.YEAR and head.doubtful and isinstance(when, Days):
        # Two numbers that look like years may be amounts, as in "1500-2000 words".
        are_round = when.first.year % 50 == 0 and when.last.year % 50 == 0
        doubtful = are_round or is_amount(scanner, start, tail.end) or cue.endswith("$")
    elif recurs_every == "week" and not has_cue:
        doubtful = True  # "Monday to Friday" is most often opening hours.
    else:
        # A cue removes the doubt, except between two bare ordinals: "from first to third".
        doubtful = head.doubtful and tail.doubtful and (recurs_every == "month" or not has_cue)

    both_recur = isinstance(head.when, RecurringDate) and isinstance(tail.when, RecurringDate)
    relative = both_recur or is_counted_from_today(head) or is_counted_from_today(tail)
    return ParsedDate(tail.end, when, relative=relative, rough=head.rough or tail.rough, doubtful=doubtful)


def _are_unrelated(head: ParsedDate, connector: str, tail: ParsedDate, *, same_precision: bool) -> bool:
    """Return whether two dates only happen to be neighbours.

    They do in "I did it yesterday - today I rest" and in "I moved in 2019 - May was lovely".
    """
    if isinstance(head.when, RecurringDate) and connector == "-" and same_precision:
        return False  # "Monday-Friday next week".
    if is_counted_from_today(head) or is_counted_from_today(tail):
        return "-" in connector or not same_precision
    is_loose_connector = connector.strip() in ("to", "-") and connector != "-"
    return not same_precision and head.relative != tail.relative and is_loose_connector


def _parse_dependent_end(scanner: Scanner, start: int, head: ParsedDate) -> ParsedDate | None:
    """Parse an end of a range that is no date by itself: "now", or the "19" of "2015-19"."""
    now = _NOW.match(scanner.lower, start)
    if now and scanner.stands_alone(now.end()):
        return ParsedDate(now.end(), one_day(scanner.today))

    short_year = _SHORT_END_YEAR.match(scanner.lower, head.end)
    if short_year and isinstance(head.when, Days) and head.when.precision is Precision.YEAR and not head.doubtful:
        year = head.when.first.year // 100 * 100 + int(short_year["year"])
        days = Days(head.when.first.replace(year=year), head.when.last.replace(year=year), Precision.YEAR)
        return ParsedDate(short_year.end(), days, relative=False)
    return None


def _range_between(head: ParsedDate, tail: ParsedDate) -> Days | RecurringDate:
    """Return the days from one date to another. The range recurs if both of its ends do."""
    opening = head.as_range_ends[0] if head.as_range_ends else head.when
    closing = tail.as_range_ends[1] if tail.as_range_ends else tail.when

    def starting_with(first: Days) -> Days:
        last = closing if isinstance(closing, Days) else closing.first_after(first.first)
        return _join(first, last)

    def ending_with(last: Days) -> Days:
        first = opening if isinstance(opening, Days) else opening.last_before(last.last)
        return _join(first, last)

    if isinstance(opening, Days):
        return starting_with(opening)
    if isinstance(closing, Days):
        return ending_with(closing)
    if closing.unit == "year" and opening.unit != "year":  # In "from Monday to 9 May", the end fixes the range.
        return closing.transform(ending_with)
    return opening.transform(starting_with)


def _join(first: Days, last: Days) -> Days:
    """Return the days from the start of one span to the end of another, at the finer of their precisions."""
    if last.last <= first.first or last.first < first.first:
        raise ValueError("it runs backwards")
    return Days(first.first, last.last, min(first.precision, last.precision))
