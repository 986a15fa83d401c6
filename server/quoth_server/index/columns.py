"""What the parts of an index share: arrays that grow, and the form in which they are saved.

The columns of an index: one array an attribute, one row a span, in order of arrival.

A scope's links as an array: a row of them for each record, at the row of its first span.
"""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from quoth_server.domain.record_state import MOST_LINKS, Link

T = TypeVar("T", bound=np.generic)

State = dict[str, NDArray[Any]]
"""A part of an index as named arrays, with nothing of any erased record."""


def grown(buffer: NDArray[T], length: int) -> NDArray[T]:
    """With at least that many rows, the new ones zero. Spare rows take no memory until they are written."""
    if len(buffer) >= length:
        return buffer
    larger = np.zeros((length + length // 4, *buffer.shape[1:]), buffer.dtype)
    larger[: len(buffer)] = buffer
    return larger


NOBODY = -1
"""In `before` and `after`: there is no such neighbour."""

_TYPES: dict[str, type[np.generic]] = {
    **dict.fromkeys(("seq", "time", "arrived", "last_used"), np.int64),
    **dict.fromkeys(("start", "end", "size", "day", "speaker", "source", "kind", "thread"), np.int32),
    **dict.fromkeys(("before", "after", "position", "told_first", "told_last", "uses", "theme"), np.int32),
    **dict.fromkeys(("words", "importance", "stability"), np.float32),
    **dict.fromkeys(("role", "traits"), np.uint8),
    **dict.fromkeys(("alive", "embedded", "pinned", "archived", "stale"), np.bool_),
    "approval": np.int8,
}


class Columns:
    seq: NDArray[np.int64]
    time: NDArray[np.int64]
    start: NDArray[np.int32]
    end: NDArray[np.int32]
    size: NDArray[np.int32]
    """The span's bytes of UTF-8."""
    day: NDArray[np.int32]
    told_first: NDArray[np.int32]
    """With `told_last`, the days that the span speaks of, or 0."""
    told_last: NDArray[np.int32]
    speaker: NDArray[np.int32]
    """Like `source` and `kind`, the number of a label. This is the speaker as written."""
    source: NDArray[np.int32]
    kind: NDArray[np.int32]
    thread: NDArray[np.int32]
    """The number of the session, or one of the record's own if it has none."""
    before: NDArray[np.int32]
    """Like `after`, the neighbouring row in the thread, by time and then arrival."""
    after: NDArray[np.int32]
    position: NDArray[np.int32]
    """How many records of the thread come earlier."""
    words: NDArray[np.float32]
    importance: NDArray[np.float32]
    """The caller's or a rater's, or NaN."""
    role: NDArray[np.uint8]
    traits: NDArray[np.uint8]
    alive: NDArray[np.bool_]
    embedded: NDArray[np.bool_]
    arrived: NDArray[np.int64]
    uses: NDArray[np.int32]
    """From here on, the record's Standing."""
    last_used: NDArray[np.int64]
    stability: NDArray[np.float32]
    pinned: NDArray[np.bool_]
    archived: NDArray[np.bool_]
    stale: NDArray[np.bool_]
    approval: NDArray[np.int8]
    theme: NDArray[np.int32]

    def __init__(self) -> None:
        self._buffers: dict[str, NDArray[Any]] = {name: np.zeros(0, kind) for name, kind in _TYPES.items()}
        self._rows = 0
        self.extend(0, {})

    def __len__(self) -> int:
        return self._rows

    def extend(self, count: int, values: Mapping[str, ArrayLike]) -> None:
        """Append `count` rows. A column that is not given gets zeros."""
        old, self._rows = self._rows, self._rows + count
        for name, buffer in self._buffers.items():
            buffer = self._buffers[name] = grown(buffer, self._rows)
            buffer[old : self._rows] = values.get(name, 0)
            setattr(self, name, buffer[: self._rows])

    def state(self) -> State:
        state, dead = {name: getattr(self, name).copy() for name in _TYPES}, np.flatnonzero(~self.alive)
        for name in _TYPES.keys() - {"seq"}:
            state[name][dead] = 0
        return state

    def restore(self, state: State) -> None:
        self.extend(len(state["seq"]), state)

    @property
    def nbytes(self) -> int:
        return sum(buffer.nbytes for buffer in self._buffers.values())


_LINK = np.dtype([("other", "<u4"), ("similar", "u1"), ("named", "u1"), ("together", "<u2")])  # As they are stored.


class Links:
    def __init__(self) -> None:
        self._table = np.zeros((0, MOST_LINKS), _LINK)

    def __bool__(self) -> bool:
        return bool(len(self._table))

    @property
    def nbytes(self) -> int:
        return self._table.nbytes

    def set(self, rows: NDArray[np.intp], packed: Sequence[bytes]) -> None:
        if not (self or any(packed)):
            return
        self._table = grown(self._table, int(rows.max()) + 1)
        padded = b"".join(data.ljust(MOST_LINKS * _LINK.itemsize, b"\0") for data in packed)
        self._table[rows] = np.frombuffer(padded, _LINK).reshape(-1, MOST_LINKS)

    def state(self, alive: NDArray[np.bool_]) -> State:
        table = self._table[: len(alive)].copy()
        table[~alive[: len(table)]] = 0
        return {"table": table}

    def restore(self, state: State) -> None:
        self._table = state["table"]

    def of(self, row: int) -> list[Link]:
        return [Link._make(link) for link in self._table[row].tolist() if link[0]] if row < len(self._table) else []

    def others(self, rows: NDArray[np.intp]) -> NDArray[np.uint32]:
        """The sequence numbers of all that are linked to some records."""
        linked = self._table["other"][rows[rows < len(self._table)]]
        return np.asarray(linked[linked > 0])

    def firm(self, rows: NDArray[np.intp]) -> NDArray[np.intp]:
        """How many of each record's links rest on more than likeness, which a thousand dull notes have too."""
        counts, known = np.zeros(len(rows), np.intp), rows < len(self._table)
        own = self._table[rows[known]]
        counts[known] = ((own["named"] > 0) | (own["together"] > 1)).sum(axis=1)
        return counts
