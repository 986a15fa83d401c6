"""Cut a value out of a clause, and refuse one that would mean nothing alone."""

from quoth_server.index.spans import Span
from quoth_server.knowledge.rules.grammar import Shape, pattern, words
from quoth_server.knowledge.rules.passage import REACH, Passage

MAX_VALUE = 200


def end_of(passage: Passage, shape: Shape, start: int) -> int:
    lower = passage.lower
    listed = pattern("{commas}").match(lower, start, start + REACH) if shape.several else None
    stop = pattern(shape.stop).search(lower, listed.end() if listed else start, start + REACH)
    return stop.start() if stop else min(start + REACH, len(lower))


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
    cuts = [cut.span() for cut in pattern(",? (?:and|or) |, ").finditer(lower, start, end)]
    items = list(zip([start, *(after for _, after in cuts)], [*(before for before, _ in cuts), end], strict=True))
    # In "old and rare books" the items share a word, and only the whole says so.
    texts = [lower[first:last] for first, last in items]
    if pattern("(?:[a-z]+ing|to) ").match(texts[0]):
        apart = all(pattern(r"[a-z]+ing\b").match(text) for text in texts)
    else:
        apart = len(items) > 2 or " " not in texts[-1] or bool(pattern("{count} |[a-z]+ing ").match(texts[-1]))
    return items if apart and not pattern("{pair}").search(lower, start, end) else [(start, end)]


def _name_end(passage: Passage, shape: Shape, start: int, end: int) -> int:
    if shape.capital == "first":
        name = passage.text[start:end].removeprefix("the ").partition(" ")[0]
        return end if name != name.lower() or name in words("platform") else start
    last = start
    for word in pattern(r"\S+").finditer(passage.text, start, end):
        if word[0] != word[0].lower() or (last > start and word[0][0].isdigit()):
            last = word.end()
        elif not pattern("{particle}").fullmatch(word[0]):
            break
    if last == start and shape.capital == "loosely" and _is_casual(passage, start):
        return start if passage.lower.startswith("the ", start) and end - start > len("the usa") else end
    # In "the Lisbon office" or "Python scripts" the name only describes something else.
    return last if last == end or shape.capital == "always" else start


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
