"""A scope's links as an array: a row of them for each record, at the row of its first span."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from quoth_server.domain.standing import MOST_LINKS, Link
from quoth_server.index.arrays import State, grown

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
