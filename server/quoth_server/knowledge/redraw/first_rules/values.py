"""Cut a value out of a clause, and refuse one that would mean nothing alone."""

from quoth_server.index.chunker import Span
from quoth_server.knowledge.redraw.first_rules.grammar import Shape, pattern, words
from quoth_server.knowledge.redraw.first_rules.passage import REACH, Passage

MAX_VALUE = 200


def end_of(passage: Passage, shape: Shape, start: int) -> int:
    lower = passage.lower
    listed = pattern("{commas}").match(lower, start, start + REACH) if shape.several else None
    for stop in pattern(shape.stop).finditer(lower, listed.end() if listed else start, start + REACH):
        # With a capital it is part of a name, as in "Google Drive".
        if not pattern(" [A-Z][a-z]").match(passage.text, stop.start()):
            return stop.start()
    return min(start + REACH, len(lower))


def values(passage: Passage, shape: Shape, start: int, end: int) -> list[Span]:
    unfinished = shape.unfinished and pattern(shape.unfinished).match(passage.lower, end)
    end = start + len(passage.text[start:end].rstrip(" \t\r\n,.-"))
    if shape.clipped and end - start > MAX_VALUE:
        end = start + len(passage.text[start : start + MAX_VALUE + 1].rpartition(" ")[0].rstrip())
    items = _items(passage.lower, start, end) if shape.several else [(start, end)]
    if unfinished:
        items.pop()
    if shape.capital:
        items = [(first, _name_end(passage, shape, first, last)) for first, last in items]
    # What follows a refused item may be part of it: "I love your hat and scarf".
    kept = []
    for first, last in items:
        if not _fits(passage.lower[first:last], shape):
            break
        kept.append((first, last))
    return kept


def _items(lower: str, start: int, end: int) -> list[Span]:
    if pattern("{pair}").search(lower, start, end):
        return [(start, end)]
    cuts = [cut.span() for cut in pattern(",? (?:and|or) |, ").finditer(lower, start, end)]
    items: list[Span] = []
    for first, last in zip([start, *(after for _, after in cuts)], [*(before for before, _ in cuts), end], strict=True):
        # The items of "baking bread and buns" share a word, and so may those of "old and rare books".
        if (
            items
            and not pattern(r"[a-z]+ing\b|{count} ").match(lower, first, last)
            and (
                pattern("(?:[a-z]+ing|to) ").match(lower, *items[-1])
                or (len(cuts) == 1 and " " in lower[first:last] and not pattern("the ").match(lower, first))
            )
        ):
            first = items.pop()[0]
        items.append((first, last))
    return items


def _name_end(passage: Passage, shape: Shape, start: int, end: int) -> int:
    """Where the name at `start` ends, which is `start` if there is none."""
    if shape.known and passage.lower[start:end] in words(shape.known):
        return end
    if shape.capital == "first":
        name = passage.text[start:end].removeprefix("the ").partition(" ")[0]
        return end if name != name.lower() else start
    last = start
    for word in pattern(r"\S+").finditer(passage.text, start, end):
        if word[0] != word[0].lower() or (last > start and word[0][0].isdigit()):
            last = word.end()
        elif not pattern("{particle}").fullmatch(word[0]):
            break
    if last == start and shape.capital == "loosely" and _is_casual(passage, start):
        return start if pattern("{no_name}").match(passage.lower, start, end) else end
    # In "the Lisbon office" the name only describes something else.
    return last if last == end or shape.capital == "leading" else start


def _is_casual(passage: Passage, position: int) -> bool:
    """Whether the lack of a capital says nothing. A phone gives one to a sentence's first word and to "I"."""
    first, last = passage.sentence(position)
    sentence = passage.text[first:last]
    rest = pattern(r"\bI\b").sub("", sentence[1:])
    return rest == rest.lower() and (sentence[:1].islower() or not sentence.endswith("."))


def _fits(value: str, shape: Shape) -> bool:
    return bool(
        len(value) <= MAX_VALUE
        and len(value.split()) <= shape.words
        and pattern(r"\w").search(value)
        and pattern(shape.need).search(value)
        and not (shape.refuse and pattern(shape.refuse).search(value))
    )
