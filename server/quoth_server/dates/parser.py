"""The date parser's main loop: walk a text, try the rules at each word, and keep the phrases that really are dates."""

from collections import defaultdict
from datetime import date

from quoth_server.dates import absolute, calendar_names, ranges, relative, tense, vocabulary
from quoth_server.dates.arithmetic import RecurringDate
from quoth_server.dates.scanner import DateRule, ParsedDate, Scanner, compile_phrase, fold_to_ascii, word_shapes
from quoth_server.dates.vocabulary import NUMBER, UNIT, UNITS, WEEKDAY, WEEKDAYS
from quoth_server.domain.times import DateDirection, DateMention, Days, Precision

_RULES_IN_ORDER = (
    *ranges.PART_RULES,
    *absolute.DAY_RULES,
    *calendar_names.NAME_RULES,
    *calendar_names.WEEKDAY_RULES,
    *relative.OFFSET_RULES,
    *relative.NEARBY_RULES,
    *absolute.YEAR_RULES,
)
"""All the rules. Of those that accept a phrase, the first wins."""


def _group_by_first_word(rules: tuple[DateRule, ...]) -> dict[bytes, list[DateRule]]:
    groups = defaultdict(list)
    for rule in rules:
        for shape in rule.first_words:
            groups[shape.encode()].append(rule)
    return dict(groups)


def _with_plurals(*nouns: str) -> list[str]:
    return [*nouns, *(f"{noun}s" for noun in nouns)]


_RULES_BY_FIRST_WORD = _group_by_first_word(_RULES_IN_ORDER)

_DATE_KEYWORDS = frozenset(
    shape.encode()
    for shape in (
        *vocabulary.MONTHS,
        *vocabulary.WEEKDAYS,
        *vocabulary.SEASONS,
        *relative.DAYS_FROM_TODAY,
        *vocabulary.DAY_AND_MONTH_SHAPES,
        *vocabulary.DIGIT_ORDINAL_SHAPES,
        *_with_plurals(*UNITS, "yr", "wk"),
        *"nineteen thousand 0000 0000s 00s q0".split(),
        *"weekend morning afternoon evening night nite christmas xmas halloween easter eve".split(),
    )
)
"""Every date phrase has a word of one of these shapes, or a slash. A text with neither is not scanned."""

_LIST_SEPARATOR = compile_phrase(r", |,? (?:and|or) ")
_MAX_YEARS_APART_IN_LIST = 50
_MAX_GAP_AFTER_WEEK = 7  # Characters between a week and a weekday that belongs to it.

# The rest of the patterns tell that a phrase is only a fragment of something else.

_LOOK_BACK_CHARACTERS = 32

# Part of a price, a handle, a path, a file name or a longer number.
_TOKEN_BEFORE = compile_phrase(r"(?:[a-z0-9$#@_=\\/]|\d[-.,:]|\$ )\Z")
_TOKEN_AFTER = compile_phrase(r"[_@]|-\d+\b(?![:.]\d| ?[ap]m)|\.[a-z]{2,4}\b(?! )")
# "From 4 to 9 in [next month]".
_DAY_RANGE_BEFORE = compile_phrase(r"\b\d\d?(?:-| to | and )\d\d? (?:in|of) \Z")
# "The week before [Friday]", "more than [two years ago]".
_LONGER_PHRASE_BEFORE = compile_phrase(
    rf"\b(?:(?:{UNIT}|night|weekend)s?,? (?:before|after|prior to|following|since|(?:\d\d? )?of)"
    rf"|(?:{NUMBER}|a|few|several) {UNIT}s?,? (?:from|starting(?: from| on)?)"
    r"|(?:more|less|fewer) than|hundred|thousand|(?:twenty|thirty)[-\s]\w+)(?: the)?(?: year)? \Z"
)
# "[May] of that year", "[Friday] two weeks ago".
_LONGER_PHRASE_AFTER = compile_phrase(
    r",? (?:(?:of|in) )?(?:that|the same|the following|the previous|the next|each|every) (?:year|month|week)\b"
    r"| (?:a while|a long time|\w+ years|years) (?:ago|back)\b"
    r"| (?:hundred|thousand)\b| (?:two thousand|(?:seven|eigh|nine)teen \w)"
    rf"|,? (?:{NUMBER}|a) {UNIT}s? (?:ago|from|after|before)\b"
)
# A phrase that counts units, and what can extend one: "a year and [two months ago]", "in [two weeks] on Friday".
_COUNT_OF_UNITS = compile_phrase(rf"(?:the )?(?:\w+ )?(?:{NUMBER}|an?) {UNIT}")
_MORE_BEFORE_COUNT = compile_phrase(rf"(?:\b(?:{NUMBER}|a) {UNIT}s?(?:,| and)?|\b{WEEKDAY},?) \Z")
_MORE_AFTER_COUNT = compile_phrase(rf" (?:and {NUMBER} {UNIT}s?\b(?! ago| later)|on {WEEKDAY}\b)")
# "Two weeks ago on [Friday]".
_COUNT_BEFORE_RECURRING = compile_phrase(rf"\b(?:{NUMBER}|a) {UNIT}s?(?: (?:ago|from|after|before)(?: \w+)?)? on \Z")

_LOOK_BACK_KEYWORDS = frozenset(
    word.encode()
    for word in (
        *_with_plurals(*UNITS, "night", "weekend"),
        *WEEKDAYS,
        *"than hundred thousand twenty thirty".split(),
    )
)
"""Each pattern that looks back over whole words needs one of these, and testing for them is ten times cheaper."""


def find(text: str, today: date, direction: DateDirection | None = None) -> list[DateMention]:
    """Return the dates that a text names, in text order and never overlapping.

    A phrase such as "on Friday" does not say which Friday. `direction` then decides. Without it the tense of the clause
    does, or failing that the nearest Friday is taken.
    """
    shapes = word_shapes(text)
    words = shapes.split(b" ")
    if _DATE_KEYWORDS.isdisjoint(words) and "/" not in text:
        return []

    lower = fold_to_ascii(text)
    scanner = Scanner(text, lower, shapes, today, direction, _RULES_BY_FIRST_WORD)
    mentions: list[DateMention] = []
    start = 0
    parsed_up_to = 0
    for word in words:
        if word in _RULES_BY_FIRST_WORD and start >= parsed_up_to:
            try:
                if parsed := scanner.parse(start, _RULES_BY_FIRST_WORD[word]):
                    parsed = ranges.extend_to_range(scanner, start, parsed) or parsed
                    parsed_up_to = parsed.end
                    previous = mentions[-1] if mentions else None
                    if mention := _to_mention(scanner, start, parsed, previous):
                        mentions.append(mention)
            except (ValueError, OverflowError):
                # There is no such day, as in "30 February 2024". Skip all of it, so that "February 2024" is not found.
                parsed_up_to = scanner.furthest_end
        start += len(word) + 1
    return mentions


def _to_mention(scanner: Scanner, start: int, parsed: ParsedDate, previous: DateMention | None) -> DateMention | None:
    """Return the mention for a parsed phrase, or None if its surroundings show that it names no particular days."""
    if parsed.doubtful and not (previous and _continues_list(scanner, start, parsed, previous)):
        return None
    if _is_fragment(scanner, start, parsed.end, recurs=isinstance(parsed.when, RecurringDate)):
        return None
    if _includes_article(scanner, start, parsed.end):
        start -= len("the ")

    if isinstance(parsed.when, Days):
        days: Days | None = parsed.when
    else:
        days = _choose_occurrence(scanner, start, parsed.end, parsed.when, previous)
    if days is None:
        return None
    return DateMention(start, parsed.end, days, parsed.relative, parsed.rough)


def _continues_list(scanner: Scanner, start: int, parsed: ParsedDate, previous: DateMention) -> bool:
    """Return whether a doubtful phrase is listed after a date of the same kind, like "2021" in "in 2019 and 2021"."""
    if not _LIST_SEPARATOR.fullmatch(scanner.lower, previous.end, start) or not scanner.stands_alone(parsed.end):
        return False

    days = scanner.sample_days(parsed)
    written_alike = scanner.lower[start].isdigit() == scanner.lower[previous.start].isdigit()
    years_apart = abs(days.first.year - previous.days.first.year)
    return written_alike and days.precision is previous.days.precision and years_apart < _MAX_YEARS_APART_IN_LIST


def _is_fragment(scanner: Scanner, start: int, end: int, *, recurs: bool) -> bool:
    """Return whether a phrase is only part of something else, where half an answer would be a wrong one.

    That may be a price, an address or a part number, or a longer phrase that no rule parses, such as "the week before
    Friday".
    """
    lower = scanner.lower
    if _TOKEN_BEFORE.search(lower, max(0, start - 2), start) or _TOKEN_AFTER.match(lower, end):
        return True
    # As in "ISO-2022".
    if lower[start].isdigit() and lower[start - 1 : start] in ("-", ".") and lower[start - 2 : start - 1].isalpha():
        return True

    look_back = max(0, start - _LOOK_BACK_CHARACTERS)
    if lower.startswith("month", end - len("month")) and _DAY_RANGE_BEFORE.search(lower, look_back, start):
        return True

    counts_units = not recurs and _COUNT_OF_UNITS.match(lower, start)
    if recurs and _LONGER_PHRASE_AFTER.match(lower, end):
        return True
    if counts_units and _MORE_AFTER_COUNT.match(lower, end):
        return True

    if _LOOK_BACK_KEYWORDS.isdisjoint(scanner.shapes[look_back:start].split()):
        return False
    return bool(
        _LONGER_PHRASE_BEFORE.search(lower, look_back, start)
        or (recurs and _COUNT_BEFORE_RECURRING.search(lower, look_back, start))
        or (counts_units and _MORE_BEFORE_COUNT.search(lower, look_back, start))
    )


def _includes_article(scanner: Scanner, start: int, end: int) -> bool:
    """Return whether a "the" before the phrase belongs to it. In "the 3 May meeting" it belongs to the meeting."""
    lower = scanner.lower
    if not lower.endswith("the ", 0, start):
        return False
    article_start = start - len("the ")
    if lower[article_start - 1 : article_start].isalpha():  # It is only the end of a word such as "bathe".
        return False
    return scanner.stands_alone(end) or lower.startswith(("past", "last", "next", "day", "end"), start)


def _choose_occurrence(
    scanner: Scanner, start: int, end: int, recurring: RecurringDate, previous: DateMention | None
) -> Days | None:
    """Return the occurrence of a recurring date that the text means, or None if it means no particular one."""
    lower = scanner.lower
    today = scanner.today
    if tense.is_habit(lower, start, end):
        return None

    if previous and tense.in_same_sentence(lower, previous.end, start):
        if not previous.relative and abs(previous.days.first.year - today.year) > 1:
            return None  # "In 1969 they landed on July 20" is not counted from today.
        if not previous.rough:
            follows_week = previous.days.length == 7 and start - previous.end <= _MAX_GAP_AFTER_WEEK
            if recurring.unit == "week" and follows_week:
                return recurring.first_not_over_by(previous.days.first)
            if recurring.unit == "month" and previous.days.precision is Precision.DAY:
                return recurring.nearest(previous.days.last)  # "Out on 10 April and back on the 17th."

    if lower.endswith("since ", 0, start):
        return recurring.nearest(today, DateDirection.PAST)
    direction = scanner.direction or tense.direction_from_tense(lower, start, end)
    if direction is None and recurring.unit == "week" and tense.is_arrangement(lower, start):
        return recurring.first_not_over_by(today)
    return recurring.nearest(today, direction)
