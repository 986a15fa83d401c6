"""Stage 4: fill the budget. A token is four UTF-8 bytes of the prompt, framing included."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np

from quoth_server.domain.limits import TOKEN_BYTES
from quoth_server.index import spans, terms
from quoth_server.models.interface import Floats
from quoth_server.recall import rendering
from quoth_server.recall.gathering import Ints
from quoth_server.recall.rendering import Line, Quote, Section

FRAMING_BYTES = 24
"""Of a quote, on average: its number and speaker, and its part of a heading."""

_LINE_BYTES = 10  # The least that a number, a speaker and a line break usually add.
_SPARES = 6  # Further quotes to try, in case they fill the last gap.


def by_value(scores: Floats, sizes: Ints) -> Ints:
    """The order in which candidates get room: the best one, then the rest by value for their size."""
    priority = scores - np.log(sizes + FRAMING_BYTES)  # A score is a log of odds, so this is value per byte.
    priority[scores.argmax()] = np.inf
    return np.argsort(-priority, kind="stable")


def shortlist(order: Ints, sizes: Ints, budget: int, *, unbroken: bool = False) -> list[int]:
    """Those of `order` that stand a chance of fitting, so that only their text need be read."""
    room = budget * TOKEN_BYTES - rendering.FRAME_BYTES
    costs = sizes[order] + _LINE_BYTES
    count = max(int(costs.cumsum().searchsorted(room)), 1)
    if unbroken:
        return list(order[: count + _SPARES].tolist())
    gap = max(room - int(costs[:count].sum()), 0) + room // 10
    return [*order[:count].tolist(), *order[count:][costs[count:] <= gap][:_SPARES].tolist()]


def pack(
    offered: Sequence[Line], most_bytes: int, query_terms: Collection[str], show_scope: bool, *, unbroken: bool = False
) -> list[Line]:
    """Take each line in turn if it fits, or with `unbroken` until one does not. The first is cut down to fit."""
    room = most_bytes - rendering.FRAME_BYTES
    lines: list[Line] = []
    sections: set[Section] = set()
    for whole in offered:
        for line in (whole,) if lines else _shrinking(whole, query_terms):
            needed = len(f"[{len(lines) + 1}]") + line.size
            if needed <= room and line.section not in sections:
                needed += len(rendering.heading(line.section, show_scope).encode())
            if needed <= room:
                room -= needed
                lines.append(line)
                sections.add(line.section)
                break
        else:
            if unbroken:
                break
    return lines


def cost(quote: Quote, show_scope: bool) -> int:
    """At most, in a pack of under a thousand."""
    line = rendering.line(quote)
    return len(f"{rendering.heading(line.section, show_scope)}[999]{line.text}".encode())


def size(lines: Sequence[Line], show_scope: bool) -> int:
    headings = (rendering.heading(section, show_scope) for section in {line.section for line in lines})
    numbered = (f"[{number}]{line.text}" for number, line in enumerate(lines, 1))
    return rendering.FRAME_BYTES + len("".join((*headings, *numbered)).encode())


def _shrinking(whole: Line, query_terms: Collection[str]) -> Iterator[Line]:
    """Ever shorter cuts of a quote: by sentences and then by words, dropping the end that matches less."""
    yield whole
    quote = whole.quote
    text, wanted = quote.record.text, set(query_terms)

    def matches(span: spans.Span) -> set[str]:
        pieces = map(terms.analyse, text[span[0] : span[1]].split())
        return wanted.intersection(term for p in pieces for term in (*terms.stems(p.words), *p.exact, *p.symbols))

    span = (quote.start, quote.end)
    for divide in (spans.sentences, spans.words):
        parts = divide(text, span)
        best = max(range(len(parts)), key=lambda place: len(matches(parts[place])))
        first, last = 0, len(parts) - 1
        while first < last:
            first, last = (first + 1, last) if best - first > last - best else (first, last - 1)
            span = (parts[first][0], parts[last][1])
            yield rendering.line(quote.cut(*span))
