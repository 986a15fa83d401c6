"""A bit for each dimension of each vector: on which side of the scope's centre it lies.

Comparing those with a query's signs reads an eighth of the bytes, and tells which vectors are worth an exact look.
"""

import math

import numpy as np
from numpy.typing import NDArray

from quoth_server.index.arrays import State, grown
from quoth_server.models.interface import Floats

TILE_ROWS = 16_384  # What is worked on at once stays in the processor's cache.
# The sign of a dimension in which the query is near zero is noise. Leaving out the weakest 40% loses less than half as
# many of the true nearest as comparing them all does.
_COMPARED = 0.6
_CENTRE_STEP = 1 / 512  # Far more than any one of the thousands of vectors adds, so an erased one leaves no trace.


class Signs:
    def __init__(self, centre: Floats) -> None:
        self._centre = np.asarray(np.rint(centre / _CENTRE_STEP) * _CENTRE_STEP, np.float32)
        # By tile, word and row, so that NumPy's inner loops run along rows.
        self._tiles: NDArray[np.uint64] = np.zeros((0, -(-len(centre) // 64), TILE_ROWS), np.uint64)

    @property
    def nbytes(self) -> int:
        return self._tiles.nbytes

    def grow(self, rows: int) -> None:
        self._tiles = grown(self._tiles, -(-rows // TILE_ROWS))

    def set(self, rows: NDArray[np.intp], vectors: Floats) -> None:
        """They have a length of one, or of zero."""
        self._tiles[rows // TILE_ROWS, :, rows % TILE_ROWS] = _packed(vectors > self._centre)

    def masks(self, query: Floats) -> NDArray[np.uint64]:
        """The bits that are opposite to a query's, and those of its stronger dimensions."""
        # What all texts share, which is most of an E5 vector, says nothing of which are nearest.
        along = float(query @ self._centre) / max(float(self._centre @ self._centre), 1e-9)
        own = query - self._centre * min(along, 1) * float(np.linalg.norm(self._centre))
        strong = np.abs(own) >= np.sort(np.abs(own))[-math.ceil(len(own) * _COMPARED)]
        return _packed(np.stack([own < 0, strong]))[:, :, None]

    def agreement(self, masks: NDArray[np.uint64], rows: range, out: NDArray[np.uint16]) -> None:
        """For some rows that begin a tile, in how many of a query's stronger dimensions each is on its side."""
        opposite, compared = masks
        total = np.min_scalar_type(np.bitwise_count(compared).sum())  # Bytes add up as bytes several times quicker.
        for start in range(rows.start, rows.stop, TILE_ROWS):
            same = self._tiles[start // TILE_ROWS, :, : rows.stop - start] ^ opposite
            same &= compared
            out[start : start + same.shape[1]] = np.bitwise_count(same).sum(axis=0, dtype=total)

    def state(self) -> State:
        return {"centre": self._centre, "tiles": self._tiles}

    @classmethod
    def restored(cls, state: State) -> "Signs":
        signs = cls(state["centre"])
        signs._tiles = state["tiles"]
        return signs


def _packed(bits: NDArray[np.bool_]) -> NDArray[np.uint64]:
    return np.packbits(np.pad(bits, ((0, 0), (0, -bits.shape[1] % 64))), axis=1).view(np.uint64)
