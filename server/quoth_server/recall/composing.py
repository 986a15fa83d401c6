"""Making room for asides in a full pack, and for the quotes that they cite."""

from collections.abc import Awaitable, Callable, Collection, Iterable, Sequence
from typing import NamedTuple

from quoth_server.domain import limits
from quoth_server.recall import packing, rendering
from quoth_server.recall.rendering import Aside, Cite, Line, Part, Quote

SHARE = 0.15
"""Of the budget: the most that asides take, with any quotes that are there only because they are cited."""

_SHORTEST_NOTE = len(" (last year = 2026)")


class Packing(NamedTuple):
    offered: Sequence[Line]
    """In the order in which they get room."""
    budget: int
    query_terms: Collection[str]
    show_scope: bool
    unbroken: bool

    def lines(self, first: Sequence[Quote] = (), reserved: int = 0) -> list[Line]:
        """`first` follow the best quote, ahead of their turn."""
        ordered = self.offered
        if first:
            ahead = {line.quote.place: line for line in (*ordered[:1], *map(rendering.line, first))}
            ordered = [*ahead.values(), *(line for line in ordered if line.quote.place not in ahead)]
        room = self.budget * limits.TOKEN_BYTES - reserved
        return packing.pack(ordered, room, self.query_terms, self.show_scope, unbroken=self.unbroken)


async def compose(
    plan: Packing,
    lines: list[Line],
    asides: Sequence[Aside],
    spares: Iterable[Aside],
    fetch: Callable[[Sequence[Cite]], Awaitable[list[Quote]]],
) -> tuple[list[Line], list[Aside]]:
    """`lines` fill the budget without asides, which come most important first. `fetch` quotes what is not there.

    `spares` are notes that are not worth the room of any quote. They are read only if some is left.
    """
    packed, most = [line.quote for line in lines], int(plan.budget * limits.TOKEN_BYTES * SHARE)
    missing = [cite for aside in asides for cite in aside.cites if not cite.among(packed)]
    fetched = await fetch(missing) if missing and not plan.unbroken else []
    room = _Room(most, len(packed) + len(fetched))
    needed: dict[rendering.Place, Quote] = {}
    paid = []
    for aside in asides:
        cited = [cite.among([*packed, *fetched]) for cite in aside.cites]
        extra = {q.place: q for q in cited if q and q.place not in needed and any(q is other for other in fetched)}
        if None not in cited and room.take(aside, sum(packing.cost(q, plan.show_scope) for q in extra.values())):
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
    if sum(aside.part is Part.TIMELINE for aside in kept) == 1:
        kept = [aside for aside in kept if aside.part is not Part.TIMELINE]
    room.left = min(room.left, plan.budget * limits.TOKEN_BYTES - packing.size(lines, plan.show_scope) - room.used)
    if room.left >= _SHORTEST_NOTE:
        kept += (note for note in spares if note.beside in places and room.take(note))
    return lines, kept


class _Room:
    def __init__(self, most: int, quotes: int) -> None:
        self.left, self.used = most, 0
        self._widest, self._parts = quotes + 1, {Part.NOTE}

    def take(self, aside: Aside, cited_bytes: int = 0) -> bool:
        heading = "" if aside.part in self._parts else aside.part.heading
        size = len(f"{heading}{aside.shown([self._widest] * len(aside.cites))}".encode())
        if size + cited_bytes > self.left:
            return False
        self.left -= size + cited_bytes
        self.used += size
        self._parts.add(aside.part)
        return True
