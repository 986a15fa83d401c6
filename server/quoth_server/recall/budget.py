"""Stage 4: fill the budget. A token is four UTF-8 bytes of the prompt, framing included.

Making room for asides in a full pack, and for the quotes that they cite.
"""

from collections.abc import Awaitable, Callable, Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from quoth_server.domain import limits
from quoth_server.domain.limits import TOKEN_BYTES
from quoth_server.index import chunker, tokenizer
from quoth_server.models.interface import Floats
from quoth_server.recall import prompt
from quoth_server.recall.candidates import Ints
from quoth_server.recall.prompt import Annotation, AnnotationKind, Citation, Quote, QuoteLine, Section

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
    room = budget * TOKEN_BYTES - prompt.FRAME_BYTES
    costs = sizes[order] + _LINE_BYTES
    count = max(int(costs.cumsum().searchsorted(room)), 1)
    if unbroken:
        return list(order[: count + _SPARES].tolist())
    gap = max(room - int(costs[:count].sum()), 0) + room // 10
    return [*order[:count].tolist(), *order[count:][costs[count:] <= gap][:_SPARES].tolist()]


def pack(
    offered: Sequence[QuoteLine],
    most_bytes: int,
    query_terms: Collection[str],
    show_scope: bool,
    *,
    unbroken: bool = False,
) -> list[QuoteLine]:
    """Take each line in turn if it fits, or with `unbroken` until one does not. The first is cut down to fit."""
    room = most_bytes - prompt.FRAME_BYTES
    lines: list[QuoteLine] = []
    sections: set[Section] = set()
    for whole in offered:
        for line in (whole,) if lines else _shrinking(whole, query_terms):
            needed = len(f"[{len(lines) + 1}]") + line.size
            if needed <= room and line.section not in sections:
                needed += len(prompt.heading(line.section, show_scope).encode())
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
    line = prompt.line(quote)
    return len(f"{prompt.heading(line.section, show_scope)}[999]{line.text}".encode())


def size(lines: Sequence[QuoteLine], show_scope: bool) -> int:
    headings = (prompt.heading(section, show_scope) for section in {line.section for line in lines})
    numbered = (f"[{number}]{line.text}" for number, line in enumerate(lines, 1))
    return prompt.FRAME_BYTES + len("".join((*headings, *numbered)).encode())


def _shrinking(whole: QuoteLine, query_terms: Collection[str]) -> Iterator[QuoteLine]:
    """Ever shorter cuts of a quote: by sentences and then by words, dropping the end that matches less."""
    yield whole
    quote = whole.quote
    text, wanted = quote.record.text, set(query_terms)

    def matches(span: chunker.Span) -> set[str]:
        pieces = map(tokenizer.analyse, text[span[0] : span[1]].split())
        return wanted.intersection(term for p in pieces for term in (*tokenizer.stems(p.words), *p.exact, *p.symbols))

    span = (quote.start, quote.end)
    for divide in (chunker.sentences, chunker.words):
        parts = divide(text, span)
        best = max(range(len(parts)), key=lambda place: len(matches(parts[place])))
        first, last = 0, len(parts) - 1
        while first < last:
            first, last = (first + 1, last) if best - first > last - best else (first, last - 1)
            span = (parts[first][0], parts[last][1])
            yield prompt.line(quote.cut(*span))


SHARE = 0.15
"""Of the budget: the most that asides take, with any quotes that are there only because they are cited."""

_SHORTEST_NOTE = len(" (last year = 2026)")


class Packing(NamedTuple):
    offered: Sequence[QuoteLine]
    """In the order in which they get room."""
    budget: int
    query_terms: Collection[str]
    show_scope: bool
    unbroken: bool

    def lines(self, first: Sequence[Quote] = (), reserved: int = 0) -> list[QuoteLine]:
        """`first` follow the best quote, ahead of their turn."""
        ordered = self.offered
        if first:
            ahead = {line.quote.place: line for line in (*ordered[:1], *map(prompt.line, first))}
            ordered = [*ahead.values(), *(line for line in ordered if line.quote.place not in ahead)]
        room = self.budget * limits.TOKEN_BYTES - reserved
        return pack(ordered, room, self.query_terms, self.show_scope, unbroken=self.unbroken)


async def compose(
    plan: Packing,
    lines: list[QuoteLine],
    asides: Sequence[Annotation],
    spares: Iterable[Annotation],
    fetch: Callable[[Sequence[Citation]], Awaitable[list[Quote]]],
) -> tuple[list[QuoteLine], list[Annotation]]:
    """`lines` fill the budget without asides, which come most important first. `fetch` quotes what is not there.

    `spares` are notes that are not worth the room of any quote. They are read only if some is left.
    """
    packed, most = [line.quote for line in lines], int(plan.budget * limits.TOKEN_BYTES * SHARE)
    missing = [cite for aside in asides for cite in aside.cites if not cite.among(packed)]
    fetched = await fetch(missing) if missing and not plan.unbroken else []
    room = _Room(most, len(packed) + len(fetched))
    needed: dict[prompt.Place, Quote] = {}
    paid = []
    for aside in asides:
        cited = [cite.among([*packed, *fetched]) for cite in aside.cites]
        extra = {q.place: q for q in cited if q and q.place not in needed and any(q is other for other in fetched)}
        if None not in cited and room.take(aside, sum(cost(q, plan.show_scope) for q in extra.values())):
            needed.update((quote.place, quote) for quote in cited if quote)
            paid.append(aside)
        elif aside.beside and aside.cites and room.take(bare := aside._replace(cites=())):
            paid.append(bare)
    if paid:
        # Cited quotes get room first, unless that would leave a gap in an unbroken order.
        lines = plan.lines([] if plan.unbroken else list(needed.values()), room.used)
    quotes = [line.quote for line in lines]
    places = {quote.place for quote in quotes}
    kept = [a for a in paid if (not a.beside or a.beside in places) and all(cite.among(quotes) for cite in a.cites)]
    if sum(aside.part is AnnotationKind.TIMELINE for aside in kept) == 1:
        kept = [aside for aside in kept if aside.part is not AnnotationKind.TIMELINE]
    room.left = min(room.left, plan.budget * limits.TOKEN_BYTES - size(lines, plan.show_scope) - room.used)
    if room.left >= _SHORTEST_NOTE:
        kept += (note for note in spares if note.beside in places and room.take(note))
    return lines, kept


class _Room:
    def __init__(self, most: int, quotes: int) -> None:
        self.left, self.used = most, 0
        self._widest, self._parts = quotes + 1, {AnnotationKind.NOTE}

    def take(self, aside: Annotation, cited_bytes: int = 0) -> bool:
        heading = "" if aside.part in self._parts else aside.part.heading
        aside_bytes = len(f"{heading}{aside.shown([self._widest] * len(aside.cites))}".encode())
        if aside_bytes + cited_bytes > self.left:
            return False
        self.left -= aside_bytes + cited_bytes
        self.used += aside_bytes
        self._parts.add(aside.part)
        return True
