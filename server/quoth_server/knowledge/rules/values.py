"""The value or values that follow a rule's match in a clause."""

from quoth_server.index.chunker import Span
from quoth_server.knowledge.rules.clauses import MAX_DISTANCE, SourceText
from quoth_server.knowledge.rules.grammar import ValueShape, get_pattern, get_word_list
from quoth_server.knowledge.value_types import words

_MAX_VALUE_CHARACTERS = 200
_STOP_START = "(?![a-z])"  # No value stops at a letter, and this is quicker to find out than each way of stopping.


def find_value_end(text: SourceText, shape: ValueShape, start: int) -> int:
    """Return where the value, or the list of values, that begins at `start` ends."""
    lower = text.lower
    limit = start + MAX_DISTANCE
    position = start
    if shape.several and (items := get_pattern("{commas}").match(lower, start, limit)):
        position = items.end()  # The commas of a list do not end it.

    for stop in get_pattern(f"{_STOP_START}(?:{shape.stop})").finditer(lower, position, limit):
        if stop.start() < position:
            continue
        if shape.whole_list and (items := get_pattern("{rest_of_list}").match(lower, stop.start(), limit)):
            position = items.end()
        # A stop word with a capital is part of a name, as in "Google Drive".
        elif not get_pattern(" [A-Z][a-z]").match(text.original, stop.start()):
            return stop.start()
    return min(limit, len(lower))


def split_values(text: SourceText, shape: ValueShape, start: int, end: int) -> list[Span]:
    """Return the values between `start` and `end`, up to the first that does not fit the shape."""
    last_is_unfinished = shape.unfinished and get_pattern(shape.unfinished).match(text.lower, end)
    end = start + len(text.original[start:end].rstrip(" \t\r\n,.-"))
    if shape.clipped and end - start > _MAX_VALUE_CHARACTERS:
        whole_words = text.original[start : start + _MAX_VALUE_CHARACTERS + 1].rpartition(" ")[0]
        end = start + len(whole_words.rstrip())

    items = _split_list(text.lower, shape, start, end) if shape.several else [(start, end)]
    if last_is_unfinished:
        items.pop()

    values = []
    for item_start, item_end in items:
        value_end = _find_name_end(text, shape, item_start, item_end) if shape.capital else item_end
        if not _fits_shape(text.lower[item_start:value_end], shape):
            break  # What follows a refused item may be part of it: "I love your hat and scarf".
        values.append((item_start, value_end))
    return values


def _split_list(lower: str, shape: ValueShape, start: int, end: int) -> list[Span]:
    """Return the items of a list such as "figs, plums and pears". A set phrase like "fish and chips" is one item."""
    if get_pattern("{pair}").search(lower, start, end):
        return [(start, end)]

    separators = list(get_pattern(",? (?:and|or) |, ").finditer(lower, start, end))
    starts = [start, *(separator.end() for separator in separators)]
    ends = [*(separator.start() for separator in separators), end]
    items: list[Span] = []
    for item in zip(starts, ends, strict=True):
        is_whole = items and shape.need and _fits_shape(lower[slice(*items[-1])], shape)  # As "asthma" is.
        if items and not is_whole and _shares_word(lower, items[-1], item, only_two=len(separators) == 1):
            items[-1] = (items[-1][0], item[1])
        else:
            items.append(item)
    return items


def _shares_word(lower: str, previous: Span, item: Span, *, only_two: bool) -> bool:
    """Return whether two neighbouring items may share a word, and so must stay together.

    Those of "baking bread and buns" share their first word, and those of "old and rare books" their last.
    """
    start, end = item
    # "Eggs with ham and feta" is one item.
    if get_pattern(r" (?:with|to|in|on|for|at|about|from|as|like) ").search(lower, *previous):
        return not get_pattern(r"[a-z]+ing\b|to ").match(lower, start, end)
    if get_pattern(r"[a-z]+ing\b|{count} ").match(lower, start, end):
        return False
    if get_pattern("(?:[a-z]+ing|to) ").match(lower, *previous):
        return True
    return only_two and " " in lower[start:end] and not lower.startswith("the ", start)


def _find_name_end(text: SourceText, shape: ValueShape, start: int, end: int) -> int:
    """Return where the name that begins at `start` ends, or `start` itself if no name begins there."""
    if shape.known and text.lower[start:end] in get_word_list(shape.known):
        return end
    if shape.capital == "given name":
        first_word = text.original[start:end].partition(" ")[0]
        if not (first_word.istitle() and words.is_given_name(first_word)):
            return start
    if shape.capital == "unless given name" and words.is_given_name(text.original[start:end]):
        return end
    if shape.capital == "not last":
        return start if text.original[start:end].rpartition(" ")[2].istitle() else end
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

    if name_end == start and shape.capital == "if any":
        return start if _has_capital(text.original[start:end]) else end
    if name_end == start and _needs_no_capital(text, shape, start, end):
        return start if get_pattern("{no_name}").match(text.lower, start, end) else end
    # In "the Lisbon office" the name only describes something else.
    return name_end if name_end == end or shape.capital in ("leading", "if any", "unless given name") else start


def _needs_no_capital(text: SourceText, shape: ValueShape, start: int, end: int) -> bool:
    if shape.capital == "optional":
        return not _has_capital(text.original[start:end])
    return shape.capital == "loosely" and _is_typed_without_capitals(text, start)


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
        and not (shape.rare and (words.is_common_word(value) or words.is_brand(value) or words.is_given_name(value)))
    )
