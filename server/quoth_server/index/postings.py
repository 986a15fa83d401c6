"""Which rows hold a term, and how often: immutable segments that merge as they grow."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import NDArray

from quoth_server.index import tokenizer
from quoth_server.index.columns import State

Rows = NDArray[np.int32]

_FULL_SEGMENT = 2_000_000  # Postings. Merging beyond this takes long and saves little.


@dataclass(frozen=True, slots=True)
class Segment:
    terms: NDArray[np.int64]
    """Sorted. The postings of the nth lie from offsets[n] up to offsets[n + 1]."""
    offsets: NDArray[np.int64]
    rows: Rows
    counts: NDArray[np.uint8]

    @classmethod
    def of(cls, term_ids: NDArray[np.int64], rows: Rows, counts: NDArray[np.uint8]) -> "Segment":
        """From postings that are in order of term."""
        distinct, starts = np.unique(term_ids, return_index=True)
        return cls(distinct, np.append(starts, len(term_ids)), rows, counts)

    def only(self, alive: NDArray[np.bool_]) -> "Segment":
        """Without the other rows, or any term that only they hold."""
        if (kept := alive[self.rows]).all():
            return self
        sizes = np.add.reduceat(kept, self.offsets[:-1], dtype=np.int64)
        offsets = np.append(0, sizes[sizes > 0].cumsum())
        return Segment(self.terms[sizes > 0], offsets, self.rows[kept], self.counts[kept])


@dataclass(frozen=True, slots=True)
class Postings:
    segments: tuple[Segment, ...] = ()

    def plus(self, segment: Segment) -> "Postings":
        """Each segment stays over twice the size of the next, so a posting is copied a logarithmic number of times."""
        kept = list(self.segments)
        while kept and len(kept[-1].rows) <= min(2 * len(segment.rows), _FULL_SEGMENT):
            segment = _merge(kept.pop(), segment)
        return Postings((*kept, segment) if len(segment.rows) else tuple(kept))

    def find(self, term_ids: NDArray[np.int64]) -> tuple[NDArray[np.intp], Rows, NDArray[np.uint8]]:
        """All postings of some terms: the term's place in `term_ids`, the row, and the count."""
        places: list[int] = []
        rows, counts = [np.empty(0, np.int32)], [np.empty(0, np.uint8)]
        for segment in self.segments:
            at = np.minimum(segment.terms.searchsorted(term_ids), len(segment.terms) - 1)
            for place in np.flatnonzero(segment.terms[at] == term_ids).tolist():
                run = slice(segment.offsets[at[place]], segment.offsets[at[place] + 1])
                places.append(place)
                rows.append(segment.rows[run])
                counts.append(segment.counts[run])
        return np.array(places, np.intp).repeat(list(map(len, rows[1:]))), np.concatenate(rows), np.concatenate(counts)

    def holders(self, term_ids: NDArray[np.int64]) -> NDArray[np.int64]:
        """How many rows hold each term, erased ones too, without reading any."""
        counts = np.zeros(len(term_ids), np.int64)
        for segment in self.segments:
            at = np.minimum(segment.terms.searchsorted(term_ids), len(segment.terms) - 1)
            counts += (segment.offsets[at + 1] - segment.offsets[at]) * (segment.terms[at] == term_ids)
        return counts

    def state(self, alive: NDArray[np.bool_]) -> State:
        kept = [segment for whole in self.segments if len((segment := whole.only(alive)).rows)]
        return {f"{f.name}{n}": getattr(segment, f.name) for n, segment in enumerate(kept) for f in fields(Segment)}

    @classmethod
    def restored(cls, state: State) -> "Postings":
        names = [field.name for field in fields(Segment)]
        return cls(tuple(Segment(*(state[f"{name}{n}"] for name in names)) for n in range(len(state) // len(names))))

    @property
    def nbytes(self) -> int:
        return sum(s.terms.nbytes + s.offsets.nbytes + s.rows.nbytes + s.counts.nbytes for s in self.segments)


def ids(term_list: Iterable[str]) -> NDArray[np.int64]:
    return np.array([tokenizer.term_id(term) for term in term_list], np.int64)


def tag_term(tag: str) -> str:
    return f" {tag}"  # No text gives a term that starts with a space.


def invert(texts: Sequence[str], tags: Sequence[Sequence[str]], first_row: int) -> tuple[Segment, NDArray[np.float32]]:
    """The segment for a run of rows, and each row's length in words. Each distinct piece is analysed once."""
    numbers: dict[str, int] = {}
    pieces = [[*text.split(), *map(tag_term, row_tags)] for text, row_tags in zip(texts, tags, strict=True)]
    used = np.array([numbers.setdefault(piece, len(numbers)) for row in pieces for piece in row], np.intp)
    used_by = np.arange(len(texts)).repeat(list(map(len, pieces)))

    piece_terms: list[str] = []
    sizes, words = np.ones(len(numbers), np.intp), np.zeros(len(numbers))
    for number, piece in enumerate(numbers):
        if piece[0] == " ":
            piece_terms.append(piece)
            continue
        found = tokenizer.analyse(piece)
        own = [*tokenizer.stems(found.words), *found.exact, *found.symbols, *tokenizer.addressed(piece)]
        piece_terms += own
        sizes[number], words[number] = len(own), len(found.words)
    vocabulary, term_numbers = np.unique(ids(piece_terms), return_inverse=True)

    # Expand each use of a piece into its terms, then count equal pairs of term and row.
    repeats = sizes[used]
    within_piece = np.arange(repeats.sum()) - (repeats.cumsum() - repeats).repeat(repeats)
    occurrences = term_numbers[(sizes.cumsum() - sizes)[used].repeat(repeats) + within_piece]
    pairs, counts = np.unique(occurrences * len(texts) + used_by.repeat(repeats), return_counts=True)
    rows = (pairs % len(texts) + first_row).astype(np.int32)
    segment = Segment.of(vocabulary[pairs // len(texts)], rows, np.minimum(counts, 255).astype(np.uint8))
    return segment, np.bincount(used_by, words[used], len(texts)).astype(np.float32)


def _merge(older: Segment, newer: Segment) -> Segment:
    term_ids = np.concatenate([segment.terms.repeat(np.diff(segment.offsets)) for segment in (older, newer)])
    order = term_ids.argsort(kind="stable")
    rows, counts = np.concatenate([older.rows, newer.rows]), np.concatenate([older.counts, newer.counts])
    return Segment.of(term_ids[order], rows[order], counts[order])
