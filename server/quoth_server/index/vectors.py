"""A bit for each dimension of each vector: on which side of the scope's centre it lies.

Comparing those with a query's signs reads an eighth of the bytes, and tells which vectors are worth an exact look.

A scope's vectors: a signed byte a dimension, in the database and in memory alike.
"""

import math
from concurrent.futures import ThreadPoolExecutor

import numkong
import numpy as np
from numpy.typing import NDArray

from quoth_server.index.columns import State, grown
from quoth_server.models.interface import CORES, Floats

TILE_ROWS = 16_384  # What is worked on at once stays in the processor's cache.
# The sign of a dimension in which the query is near zero is noise. Leaving out the weakest 40% loses less than half as
# many of the true nearest as comparing them all does.
_COMPARED = 0.6
_CENTRE_STEP = 1 / 512  # Far more than any one of the thousands of vectors adds, so an erased one leaves no trace.


class BinaryCodes:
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
    def restored(cls, state: State) -> "BinaryCodes":
        signs = cls(state["centre"])
        signs._tiles = state["tiles"]
        return signs


def _packed(bits: NDArray[np.bool_]) -> NDArray[np.uint64]:
    return np.packbits(np.pad(bits, ((0, 0), (0, -bits.shape[1] % 64))), axis=1).view(np.uint64)


Bytes = NDArray[np.int8]

BLOCK_ROWS = TILE_ROWS
"""Growth copies at most one block."""
EXACT_ROWS = 3 * BLOCK_ROWS
"""With no more vectors than this, scanning them all is as quick as going by their signs."""
# Where a sample's rows lie, from 0 to 1. By the golden ratio, since a stride might pick only one speaker's turns.
_SAMPLE = np.sort(np.arange(2_000) * 0.6180339887 % 1)

scanners = ThreadPoolExecutor(CORES, "quoth-scan")


def quantise(vectors: Floats) -> Bytes:
    """Each row is scaled to fill a signed byte. Its direction survives to a cosine of 0.9999."""
    return np.asarray(np.rint(vectors * (127 / np.abs(vectors).max(axis=-1, keepdims=True))), np.int8)


class Matrix:
    """Rows of vectors. One that is not set has a cosine of zero with everything."""

    def __init__(self, dimensions: int) -> None:
        self.dimensions = dimensions
        self.signs: BinaryCodes | None = None
        self._rows = 0
        self._blocks: list[Bytes] = []
        self._inverse_lengths: Floats = np.zeros(0, np.float32)
        self._sample: tuple[Bytes, Floats] | None = None  # Kept until the rows change, since picking it is slow.

    def __len__(self) -> int:
        return self._rows

    @property
    def nbytes(self) -> int:
        parts = (self._inverse_lengths, *self._blocks, *(self._sample or ()), self.signs)
        return sum(part.nbytes for part in parts if part is not None)

    def grow(self, rows: int) -> None:
        self._rows, self._inverse_lengths = rows, grown(self._inverse_lengths, rows)
        self._sample = None
        for number in range(max(len(self._blocks) - 1, 0), -(-rows // BLOCK_ROWS)):
            if number == len(self._blocks):
                self._blocks.append(np.zeros((0, self.dimensions), np.int8))
            self._blocks[number] = grown(self._blocks[number], min(rows - number * BLOCK_ROWS, BLOCK_ROWS))[:BLOCK_ROWS]
        if self.signs:
            self.signs.grow(rows)

    def set(self, rows: NDArray[np.intp], vectors: Bytes) -> None:
        """A vector of zeros unsets its row."""
        self._sample = None
        lengths = np.linalg.norm(floats := vectors.astype(np.float32), axis=1)
        self._inverse_lengths[rows] = inverse = (lengths > 0) / np.maximum(lengths, 1)
        numbers = rows // BLOCK_ROWS
        for number in np.unique(numbers):
            self._blocks[number][rows[numbers == number] % BLOCK_ROWS] = vectors[numbers == number]
        if self.signs:
            self.signs.set(rows, floats * inverse[:, None])

    def sign(self) -> None:
        """Begin to keep signs, if there are now enough vectors to need them."""
        if self.signs or self._rows <= EXACT_ROWS or len(rows := np.flatnonzero(self._inverse_lengths)) <= EXACT_ROWS:
            return
        runs = np.array_split(rows, len(rows) // 4096)
        signs = BinaryCodes(np.mean([self._units(run).mean(axis=0) for run in runs], axis=0))
        signs.grow(self._rows)
        for run in runs:
            signs.set(run, self._units(run))
        self.signs = signs

    def cosines(self, query: Floats) -> Floats:
        """Not through BLAS: in float32 it takes four times the memory, and its threads spin on after each call."""
        coarse, rows = quantise(query)[None], self._rows
        products = np.empty(rows, np.float32)

        def scan(start: int, block: Bytes) -> None:
            products[start : start + BLOCK_ROWS] = np.asarray(numkong.cdist(coarse, block[: rows - start], "dot"))

        each = scanners.map if len(self._blocks) > 1 else map
        list(each(scan, range(0, rows, BLOCK_ROWS), self._blocks))
        products *= self._inverse_lengths[:rows]
        products /= np.linalg.norm(coarse.astype(np.float32))
        return products

    def cosines_of(self, rows: NDArray[np.intp], query: Floats) -> Floats:
        """Of some rows, given in order."""
        if len(rows) > self._rows // 8:  # Picking them out would cost more than it saves.
            return self.cosines(query)[rows]
        return _cosines(*self.take(rows), query)

    def sampled_cosines(self, query: Floats) -> Floats:
        """Of a spread of the rows that are set."""
        if self._sample is None:
            rows = (_SAMPLE * self._rows).astype(np.intp)
            self._sample = self.take(rows[self._inverse_lengths[rows] > 0])
        return _cosines(*self._sample, query)

    def between(self, row: int, other: int) -> float | None:
        """The cosine of two rows, if both are set."""
        scale = float(self._inverse_lengths[row]) * float(self._inverse_lengths[other])
        first, second = (self._blocks[one // BLOCK_ROWS][one % BLOCK_ROWS] for one in (row, other))
        return scale * float(first.astype(np.int32) @ second) if scale else None

    def take(self, rows: NDArray[np.intp]) -> tuple[Bytes, Floats]:
        """Copies of some rows, given in order, and one over the length of each."""
        picked, within = np.empty((len(rows), self.dimensions), np.int8), rows % BLOCK_ROWS
        cuts = rows.searchsorted(np.arange(len(self._blocks) + 1) * BLOCK_ROWS).tolist()
        for block, start, end in zip(self._blocks, cuts, cuts[1:], strict=False):
            if start < end:
                block.take(within[start:end], 0, picked[start:end], "clip")  # In the default mode, `out` is buffered.
        return picked, self._inverse_lengths[rows]

    def state(self) -> State:
        """The large arrays are not copied. A row that is set meanwhile is set again when the log is replayed."""
        blocks = {str(number): block for number, block in enumerate(self._blocks)}
        signs = self.signs.state() if self.signs else {}
        return {"inverse_lengths": self._inverse_lengths[: self._rows].copy(), **blocks, **signs}

    def restore(self, state: State) -> None:
        self._inverse_lengths, self._rows = state["inverse_lengths"], len(state["inverse_lengths"])
        self._blocks = [state[str(number)] for number in range(-(-self._rows // BLOCK_ROWS))]
        self.signs = BinaryCodes.restored(state) if "centre" in state else None

    def _units(self, rows: NDArray[np.intp]) -> Floats:
        picked, inverse_lengths = self.take(rows)
        return np.asarray(picked * inverse_lengths[:, None], np.float32)


def _cosines(picked: Bytes, inverse_lengths: Floats, query: Floats) -> Floats:
    if not len(picked):
        return np.zeros(0, np.float32)
    coarse = quantise(query)[None]
    products = np.asarray(numkong.cdist(coarse, picked, "dot"), np.float32)[0]
    return np.asarray(products * inverse_lengths / np.linalg.norm(coarse.astype(np.float32)), np.float32)
