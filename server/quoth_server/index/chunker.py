"""Cut a record into spans, the unit that is embedded, ranked and quoted.

Stored vectors line up with these cuts. A change that moves a cut needs a migration that drops the
vectors of long records and queues them for indexing.
"""

import math
import re

# About 180 word pieces of English or 266 Han characters, which MiniLM's window just holds.
SPAN_BYTES = 800

_SENTENCE_END = re.compile(
    r"""
    (?=[.!?…]) (?<![.!?…])
    (?<!^\d) (?<!^\d\d) (?<!\*\d) (?<![ #][ ]\d)              # Not a list's number,
    (?<!\b(?:Mr|Ms|Dr|St|vs)) (?<!\b(?:Mrs|e\.g|i\.e))        # nor an abbreviation.
    [.!?…]+ ["')\]”’*]* (?=\s)
    | [。！？।؟]+
    | (?=\n)
    """,
    re.VERBOSE | re.MULTILINE | re.ASCII,
)
_WORD_END = re.compile(r"(?<=\S)(?=\s)")
_VISIBLE = re.compile(r"\S")
_SHORT_RUN = re.compile(r"\S{1,16}")

Span = tuple[int, int]
"""Start and end in code points, half-open."""


def split(text: str) -> list[Span]:
    """Cut `text` into spans of similar size, at sentence ends where it has any."""
    if len(text) <= SPAN_BYTES and len(text.encode()) <= SPAN_BYTES:
        return [(0, len(text))]
    spans: list[Span] = []
    position, last = 0, len(text.rstrip())
    while visible := _VISIBLE.search(text, position):
        start = visible.start()
        room = _characters_within(text[start : start + SPAN_BYTES], SPAN_BYTES)
        left = last - start
        position = last if left <= room else _cut(text, start, room, left // math.ceil(left / room))
        spans.append((start, start + len(text[start:position].rstrip())))
    return spans


def sentences(text: str, span: Span) -> list[Span]:
    """The sentences of one span, without the white space between them."""
    start, end = span
    found: list[Span] = []
    for cut in (*(match.end() for match in _SENTENCE_END.finditer(text, start, end)), end):
        if visible := _VISIBLE.search(text, start, cut):
            found.append((visible.start(), start + len(text[start:cut].rstrip())))
        start = cut
    return found


def words(text: str, span: Span) -> list[Span]:
    """The words of one span. A long run without spaces counts as several."""
    return [match.span() for match in _SHORT_RUN.finditer(text, *span)]


def _characters_within(text: str, size: int) -> int:
    """How many leading characters of `text` fit in `size` bytes of UTF-8."""
    return len(text.encode()[:size].decode(errors="ignore"))


def _cut(text: str, start: int, room: int, ideal: int) -> int:
    for boundary in (_SENTENCE_END, _WORD_END):
        ends = (match.end() for match in boundary.finditer(text, start + ideal // 2, start + room + 1))
        if fitting := [end for end in ends if end <= start + room]:
            return min(fitting, key=lambda end: abs(end - start - ideal))
    return start + ideal
