"""What follows a rule's match in a clause: the value or values that it states, and the date that goes with them."""

from datetime import date
from typing import NamedTuple

from quoth_server import dates
from quoth_server.domain.times import DateDirection, Days
from quoth_server.index.chunker import Span
from quoth_server.knowledge.rules.clauses import MAX_DISTANCE, SourceText
from quoth_server.knowledge.rules.grammar import Tense, ValueShape, get_pattern, get_word_list

_MAX_VALUE_CHARACTERS = 200
_MAX_LINK_CHARACTERS = 60


# Values.


def find_value_end(text: SourceText, shape: ValueShape, start: int) -> int:
    """Return where the value, or the list of values, that begins at `start` ends."""
    lower = text.lower
    limit = start + MAX_DISTANCE
    position = start
    if shape.several and (items := get_pattern("{commas}").match(lower, start, limit)):
        position = items.end()  # The commas of a list do not end it.

    for stop in get_pattern(shape.stop).finditer(lower, position, limit):
        # A stop word with a capital is part of a name, as in "Google Drive".
        if not get_pattern(" [A-Z][a-z]").match(text.original, stop.start()):
            return stop.start()
    return min(limit, len(lower))


def split_values(text: SourceText, shape: ValueShape, start: int, end: int) -> list[Span]:
    """Return the values between `start` and `end`, up to the first that does not fit the shape."""
    last_is_unfinished = shape.unfinished and get_pattern(shape.unfinished).match(text.lower, end)
    end = start + len(text.original[start:end].rstrip(" \t\r\n,.-"))
    if shape.clipped and end - start > _MAX_VALUE_CHARACTERS:
        whole_words = text.original[start : start + _MAX_VALUE_CHARACTERS + 1].rpartition(" ")[0]
        end = start + len(whole_words.rstrip())

    items = _split_list(text.lower, start, end) if shape.several else [(start, end)]
    if last_is_unfinished:
        items.pop()

    values = []
    for item_start, item_end in items:
        value_end = _find_name_end(text, shape, item_start, item_end) if shape.capital else item_end
        if not _fits_shape(text.lower[item_start:value_end], shape):
            break  # What follows a refused item may be part of it: "I love your hat and scarf".
        values.append((item_start, value_end))
    return values


def _split_list(lower: str, start: int, end: int) -> list[Span]:
    """Return the items of a list such as "figs, plums and pears". A set phrase like "fish and chips" is one item."""
    if get_pattern("{pair}").search(lower, start, end):
        return [(start, end)]

    separators = list(get_pattern(",? (?:and|or) |, ").finditer(lower, start, end))
    starts = [start, *(separator.end() for separator in separators)]
    ends = [*(separator.start() for separator in separators), end]
    items: list[Span] = []
    for item in zip(starts, ends, strict=True):
        if items and _shares_word(lower, items[-1], item, only_two=len(separators) == 1):
            items[-1] = (items[-1][0], item[1])
        else:
            items.append(item)
    return items


def _shares_word(lower: str, previous: Span, item: Span, *, only_two: bool) -> bool:
    """Return whether two neighbouring items may share a word, and so must stay together.

    Those of "baking bread and buns" share their first word, and those of "old and rare books" their last.
    """
    start, end = item
    if get_pattern(r"[a-z]+ing\b|{count} ").match(lower, start, end):
        return False
    if get_pattern("(?:[a-z]+ing|to) ").match(lower, *previous):
        return True
    return only_two and " " in lower[start:end] and not lower.startswith("the ", start)


def _find_name_end(text: SourceText, shape: ValueShape, start: int, end: int) -> int:
    """Return where the name that begins at `start` ends, or `start` itself if no name begins there."""
    if shape.known and text.lower[start:end] in get_word_list(shape.known):
        return end
    if shape.capital == "first":
        first_word = text.original[start:end].removeprefix("the ").partition(" ")[0]
        return end if _has_capital(first_word) else start

    name_end = start
    for word in get_pattern(r"\S+").finditer(text.original, start, end):
        is_number_in_name = name_end > start and word[0][0].isdigit()
        if _has_capital(word[0]) or is_number_in_name:
            name_end = word.end()
        elif not get_pattern("{particle}").fullmatch(word[0]):
            break

    if name_end == start and shape.capital == "loosely" and _is_typed_without_capitals(text, start):
        return start if get_pattern("{no_name}").match(text.lower, start, end) else end
    # In "the Lisbon office" the name only describes something else.
    return name_end if name_end == end or shape.capital == "leading" else start


def _has_capital(words: str) -> bool:
    return words != words.lower()


def _is_typed_without_capitals(text: SourceText, position: int) -> bool:
    """Return whether the sentence is typed so casually that a name in it would have no capital either.

    A phone gives a capital to a sentence's first word and to "I", so those do not count.
    """
    start, end = text.sentence_at(position)
    sentence = text.original[start:end]
    if _has_capital(get_pattern(r"\bI\b").sub("", sentence[1:])):
        return False
    return sentence[:1].islower() or not sentence.endswith(".")


def _fits_shape(value: str, shape: ValueShape) -> bool:
    return bool(
        len(value) <= _MAX_VALUE_CHARACTERS
        and len(value.split()) <= shape.words
        and get_pattern(r"\w").search(value)
        and get_pattern(shape.need).search(value)
        and not (shape.refuse and get_pattern(shape.refuse).search(value))
    )


# Dates.


class Timing(NamedTuple):
    """The date of a statement, and what that leaves of its value."""

    value_end: int
    """Where the value ends once the date is cut from it."""
    days: Days | None = None
    """When it began, happened or is due, if the clause says."""


class _ClauseDate(NamedTuple):
    """A date in a clause."""

    start: int
    """The offset of the link, or of the date if there is none."""
    link: str
    """The words that tie the date to the clause, such as " since" or " back in"."""
    days: Days


def find_timing(text: SourceText, tense: Tense, clause_start: int, value: Span, today: date) -> Timing | None:
    """Return the date that a clause gives to its statement, or None if what it says of time rules the statement out.

    That happens for a state that is only temporary, a change that lies long back, and a deed or deadline with no date.
    """
    value_start, value_end = value
    if tense is Tense.TIMELESS:
        return Timing(value_end)
    if tense is Tense.CHOICE:
        # A date in what was decided, as in "to launch on Friday", is part of the value.
        before_value = _find_dates(text, (clause_start, value_start), today, DateDirection.PAST)
        is_dated = before_value and before_value[0].days.first <= today
        return Timing(value_end, before_value[0].days if is_dated else None)

    direction = DateDirection.FUTURE if tense.is_commitment else DateDirection.PAST
    clause_dates = _find_dates(text, (clause_start, _find_clause_end(text, tense, value_end)), today, direction)
    if tense is Tense.STATE:
        if _is_temporary(text, clause_start, value):
            return None
        beginnings = (named.days for named in clause_dates if "since" in named.link and named.days.first <= today)
        return Timing(value_end, next(beginnings, None))
    if not clause_dates:
        return _timing_without_date(text, tense, value_end)

    first = clause_dates[0]
    end_without_date = first.start if value_start < first.start < value_end else value_end
    if tense.is_commitment:
        if first.days.last >= today and not get_pattern(r"\b(?:for|from|of|about|since|after)\b").search(first.link):
            return Timing(end_without_date, first.days)
        return Timing(value_end) if tense is Tense.FUTURE else None
    if len(clause_dates) == 1 and first.days.first <= today and not get_pattern("{other_time}").search(first.link):
        return Timing(end_without_date, first.days)
    return None


def _is_temporary(text: SourceText, clause_start: int, value: Span) -> bool:
    """Return whether words such as "for the summer" stand before or after the value."""
    value_start, value_end = value
    temporary = get_pattern("{temporary}")
    return bool(
        temporary.match(text.lower, value_end, value_end + MAX_DISTANCE)
        or temporary.match(text.lower, clause_start, value_start)
    )


def _timing_without_date(text: SourceText, tense: Tense, value_end: int) -> Timing | None:
    if tense in (Tense.DEED, Tense.DEADLINE):
        return None
    limit = value_end + MAX_DISTANCE
    if tense is Tense.CHANGE and get_pattern("{long_ago}|{temporary}").match(text.lower, value_end, limit):
        return None
    return Timing(value_end)


def _find_clause_end(text: SourceText, tense: Tense, value_end: int) -> int:
    """Return how far to look for a date. The value of a deed or a commitment already runs to the end of its clause."""
    if tense is Tense.DEED or tense.is_commitment:
        year = get_pattern(r", \d{4}\b").match(text.lower, value_end)
        return year.end() if year else value_end
    stop = get_pattern("{clause_end}").search(text.lower, value_end, value_end + MAX_DISTANCE)
    return stop.start() if stop else value_end


def _find_dates(text: SourceText, span: Span, today: date, direction: DateDirection) -> list[_ClauseDate]:
    lower = text.lower
    start, end = span
    if not get_pattern("{date_sign}").search(lower, start, end):
        return []

    clause_dates = []
    for mention in dates.find(text.original[start:end], today, direction):
        if lower.startswith("'s", start + mention.end):  # "Last week's report" dates the report.
            continue
        before = f" {lower[start : start + mention.start]}"
        link_match = get_pattern("{link}").search(before, max(0, len(before) - _MAX_LINK_CHARACTERS))
        link = link_match[0] if link_match else ""
        clause_dates.append(_ClauseDate(start + mention.start - len(link), link, mention.days))
    return clause_dates
