"""Rules for a day or a period next to today: "yesterday", "last week", "the year after next"."""

import calendar
import re
from datetime import timedelta

from quoth_server.dates.arithmetic import (
    ONE_DAY,
    calendar_period,
    one_day,
)
from quoth_server.dates.scanner import ParsedDate, Scanner, compile_phrase, make_rule
from quoth_server.dates.vocabulary import DETERMINERS, STEPS, any_of
from quoth_server.domain.times import Days, Precision

DAYS_FROM_TODAY = {"yesterday": -1, "today": 0, "tonight": 0, "tonite": 0, "tomorrow": 1, "tmrw": 1, "tmr": 1}

_NOWADAYS = compile_phrase(
    r"'s (?:world|society|age|digital|fast|modern|market|economy|standards|\w{1,16} (?:world|age|landscape|market))"
)
"""What follows "today" when it means the present age."""
_STATE_FOR_THE = compile_phrase(
    r"(?:^|[.!?] )(?:i'm|im|i am|we're|we are) (?:away|off|out|done|here|home|busy|blocked|booked|closed) for the \Z"
)
_STATE_DISTANCE = len(". we are blocked for the ")


def belongs_to_something_else(scanner: Scanner, match: re.Match[str], *, after_article: bool) -> bool:
    """Return whether "last" or "next" does not count from today, as in "my last week" and "last year of school".

    With `after_article`, the same goes for a phrase that follows "the", as in "the next week".
    """
    if scanner.word_after(match.end()) == "of" and not scanner.lower.startswith(" of course", match.end()):
        return True
    word_before = scanner.word_before(match.start())
    if word_before == "the":
        return after_article
    # These three can also end a clause, as in "I saw her last week".
    return word_before in DETERMINERS and word_before not in ("that", "one", "her")


def _parse_now(scanner: Scanner, match: re.Match[str]) -> ParsedDate | None:
    """Parse "now", which counts only as the start of a range: "between now and Friday"."""
    if scanner.word_before(match.start()) not in ("between", "from"):
        return None
    return ParsedDate(match.end(), one_day(scanner.today), doubtful=True)


def _parse_nearby_day(scanner: Scanner, match: re.Match[str]) -> ParsedDate | None:
    """Parse "yesterday", "today" or "tomorrow", but not "a better tomorrow" or "the leaders of tomorrow"."""
    start, end = match.span()
    earlier_word, word_before = scanner.two_words_before(start)
    if word_before in ("a", "no", "better", "brighter", "usa") or scanner.ends_name(start):
        return None
    follows_plural = word_before == "of" and earlier_word.endswith("s") and earlier_word != "as"
    if follows_plural or _NOWADAYS.match(scanner.lower, end):
        return None
    return ParsedDate(end, one_day(scanner.today + timedelta(days=DAYS_FROM_TODAY[match[0]])))


def _parse_part_of_day(scanner: Scanner, match: re.Match[str]) -> ParsedDate | None:
    """Parse a part of today or of yesterday, as the whole day: "this morning", "last night"."""
    if not match[0].startswith("last"):
        return ParsedDate(match.end(), one_day(scanner.today))
    if belongs_to_something_else(scanner, match, after_article=True):
        return None
    return ParsedDate(match.end(), one_day(scanner.today - ONE_DAY))


def _parse_day_after_tomorrow(scanner: Scanner, match: re.Match[str]) -> ParsedDate:
    """Parse "the day after tomorrow" or "the day before yesterday". With capitals it may be a title."""
    day = scanner.today + timedelta(days=2 if "after" in match[0] else -2)
    is_title = scanner.text[match.start() : match.end()].istitle()
    return ParsedDate(match.end(), one_day(day), doubtful=is_title)


def _parse_period_after_next(scanner: Scanner, match: re.Match[str]) -> ParsedDate | None:
    """Parse a period two away from the current one: "the week after next", "the year before last"."""
    if not scanner.stands_alone(match.end()):
        return None
    step = 2 if "after" in match[0] else -2
    return ParsedDate(match.end(), calendar_period(scanner.today, match["unit"], step))


def _parse_nearby_period(scanner: Scanner, match: re.Match[str]) -> ParsedDate | None:
    """Parse the current period or one beside it: "last week", "this month", "next year"."""
    qualifier = match["qualifier"]
    if qualifier in ("last", "next", "previous", "following") and belongs_to_something_else(
        scanner, match, after_article=True
    ):
        return None
    if qualifier in ("previous", "following") and scanner.word_before(match.start()) not in (
        "",
        "in",
        "for",
        "earlier",
    ):
        return None
    period = calendar_period(scanner.today, match["unit"], STEPS[qualifier])
    if match["working"]:
        period = Days(period.first, period.first + timedelta(days=calendar.FRIDAY), Precision.DAY)
    return ParsedDate(match.end(), period)


def _parse_period_of_absence(scanner: Scanner, match: re.Match[str]) -> ParsedDate | None:
    """Parse the current period in a sentence that tells only how things stand: "I'm away for the week"."""
    start, end = match.span()
    if not _STATE_FOR_THE.search(scanner.lower, max(0, start - _STATE_DISTANCE), start):
        return None
    if match[0] == "day":
        return ParsedDate(end, one_day(scanner.today))
    period = calendar_period(scanner.today, match[0])
    is_nearly_over = (period.last - scanner.today).days < period.length / 4  # Then the next one may be meant.
    return None if is_nearly_over else ParsedDate(end, period)


def _parse_end_of_period(scanner: Scanner, match: re.Match[str]) -> ParsedDate:
    """Parse "by EOM" and "by EOY", the last day of this month and of this year."""
    last_day = calendar_period(scanner.today, "month" if match[0] == "eom" else "year").last
    return ParsedDate(
        match.end(), one_day(last_day), doubtful=scanner.word_before(match.start()) not in ("by", "before")
    )


NEARBY_RULES = [
    make_rule(["now"], "now(?= (?:and|to|until|till|through) )", _parse_now),
    make_rule(DAYS_FROM_TODAY, any_of(DAYS_FROM_TODAY), _parse_nearby_day),
    make_rule(["this", "last"], "this (?:morning|afternoon|evening)|last (?:night|nite|evening)", _parse_part_of_day),
    make_rule(["day"], "day (?:after (?:tomorrow|tmrw?)|before yesterday)", _parse_day_after_tomorrow),
    make_rule(
        ["week", "weekend", "month", "year"], r"(?P<unit>\w{4,7}) (?:after next|before last)", _parse_period_after_next
    ),
    make_rule(
        STEPS,
        r"(?:this (?=coming|upcoming))?(?P<qualifier>last|this|current|next|coming|upcoming|previous|following) "
        r"(?:calendar |(?P<working>work(?:ing)? ?|business )(?=week))?(?P<unit>week|month|quarter|year)",
        _parse_nearby_period,
    ),
    make_rule(["day", "week", "month"], r"(?:day|week|month)(?=[.!]|$)", _parse_period_of_absence),
    make_rule(["eom", "eoy"], "eo[my]", _parse_end_of_period),
]
