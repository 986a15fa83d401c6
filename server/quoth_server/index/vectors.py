"""A scope's vectors, and the binary codes that speed up a search of many.

A vector has one signed byte for each dimension, in the database and in memory alike.
"""

import math
from concurrent.futures import ThreadPoolExecutor

import numkong
import numpy as np
from numpy.typing import NDArray

from quoth_server.index.columns import NamedArrays, with_capacity
from quoth_server.models.interface import CORES, Floats

QuantisedVectors = NDArray[np.int8]

TILE_ROWS = 16_384
"""How many binary codes are worked on at once, which is few enough to stay in the processor's cache."""
BLOCK_ROWS = TILE_ROWS
"""How many vectors share one array. Growing the matrix copies at most one such block."""
MAX_EXACT_ROWS = 3 * BLOCK_ROWS
"""With no more vectors than this, scanning them all is as quick as going by their binary codes."""

TakenVectors = tuple[QuantisedVectors, Floats]
"""Copies of some rows' vectors, and one over the length of each."""

scan_pool = ThreadPoolExecutor(CORES, "quoth-scan")
"""The threads that share the work of a scan."""

_MAX_BYTE = 127
_WORD_BITS = 64
_ROWS_PER_ENCODING_STEP = 4096
_PICKING_COST = 8  # Picking out more than one row in this many costs more than scanning them all.
# Where a sample's rows lie, from 0 to 1. By the golden ratio, since a stride might pick only one speaker's turns.
_SAMPLE_POSITIONS = np.sort(np.arange(2_000) * 0.6180339887 % 1)
# The sign of a dimension in which the query is near zero is noise. Leaving out the weakest 40% loses less than half as
# many of the true nearest as comparing them all does.
_COMPARED_SHARE = 0.6
# The centre is rounded to this. It is far more than any one of thousands of vectors adds, so an erased vector leaves no
# trace there.
_CENTRE_STEP = 1 / 512


def quantise(vectors: Floats) -> QuantisedVectors:
    """Scale each vector to fill a signed byte, and round it. Its direction survives to a cosine of 0.9999."""
    return np.asarray(np.rint(vectors * (_MAX_BYTE / np.abs(vectors).max(axis=-1, keepdims=True))), np.int8)


def dequantise(vectors: QuantisedVectors) -> Floats:
    """Return quantised vectors as floats of length one."""
    floats = vectors.astype(np.float32)
    return np.asarray(floats / np.linalg.norm(floats, axis=-1, keepdims=True), np.float32)


class VectorMatrix:
    """A growing matrix of quantised vectors, one to a row. A row that is not set has a cosine of zero with anything."""

    def __init__(self, dimensions: int) -> None:
        self.dimensions = dimensions
        self.codes: BinaryCodes | None = None
        """The binary codes, once there are more than `MAX_EXACT_ROWS` vectors."""
        self._row_count = 0
        self._blocks: list[QuantisedVectors] = []
        self._inverse_lengths: Floats = np.zeros(0, np.float32)  # Zero for a row that is not set.
        self._sample: TakenVectors | None = None  # Kept until a row changes: picking it is slow.

    def __len__(self) -> int:
        return self._row_count

    @property
    def nbytes(self) -> int:
        """The size of all the arrays."""
        total = self._inverse_lengths.nbytes + sum(block.nbytes for block in self._blocks)
        if self._sample:
            total += sum(array.nbytes for array in self._sample)
        if self.codes:
            total += self.codes.nbytes
        return total

    def grow(self, row_count: int) -> None:
        """Extend the matrix to `row_count` rows. The new rows are not set."""
        self._row_count = row_count
        self._inverse_lengths = with_capacity(self._inverse_lengths, row_count)
        self._sample = None

        last_block = max(len(self._blocks) - 1, 0)
        for number in range(last_block, math.ceil(row_count / BLOCK_ROWS)):
            if number == len(self._blocks):
                self._blocks.append(np.zeros((0, self.dimensions), np.int8))
            rows_in_block = min(row_count - number * BLOCK_ROWS, BLOCK_ROWS)
            self._blocks[number] = with_capacity(self._blocks[number], rows_in_block)[:BLOCK_ROWS]
        if self.codes:
            self.codes.grow(row_count)

    def set(self, rows: NDArray[np.intp], vectors: QuantisedVectors) -> None:
        """Store a vector in each of some rows. A vector of zeros unsets its row."""
        self._sample = None
        floats = vectors.astype(np.float32)
        lengths = np.linalg.norm(floats, axis=1)
        inverse_lengths = (lengths > 0) / np.maximum(lengths, 1)
        self._inverse_lengths[rows] = inverse_lengths

        block_numbers = rows // BLOCK_ROWS
        for number in np.unique(block_numbers):
            in_block = block_numbers == number
            self._blocks[number][rows[in_block] % BLOCK_ROWS] = vectors[in_block]
        if self.codes:
            self.codes.set(rows, floats * inverse_lengths[:, None])

    def build_codes_if_large(self) -> None:
        """Start keeping binary codes, if there are now enough vectors to need them."""
        if self.codes or self._row_count <= MAX_EXACT_ROWS:
            return
        set_rows = np.flatnonzero(self._inverse_lengths)
        if len(set_rows) <= MAX_EXACT_ROWS:
            return

        steps = np.array_split(set_rows, len(set_rows) // _ROWS_PER_ENCODING_STEP)
        codes = BinaryCodes(centre=np.mean([self._unit_vectors(rows).mean(axis=0) for rows in steps], axis=0))
        codes.grow(self._row_count)
        for rows in steps:
            codes.set(rows, self._unit_vectors(rows))
        self.codes = codes

    def cosines(self, query: Floats) -> Floats:
        """Return the cosine of every row with a query.

        This does not go through BLAS, which in float32 takes four times the memory, and whose threads spin on after
        each call.
        """
        quantised_query = quantise(query)[None]
        row_count = self._row_count
        products = np.empty(row_count, np.float32)

        def scan_block(start: int, block: QuantisedVectors) -> None:
            block_products = numkong.cdist(quantised_query, block[: row_count - start], "dot")
            products[start : start + BLOCK_ROWS] = np.asarray(block_products)

        map_blocks = scan_pool.map if len(self._blocks) > 1 else map
        list(map_blocks(scan_block, range(0, row_count, BLOCK_ROWS), self._blocks))

        products *= self._inverse_lengths[:row_count]
        products /= np.linalg.norm(quantised_query.astype(np.float32))
        return products

    def cosines_for_rows(self, rows: NDArray[np.intp], query: Floats) -> Floats:
        """Return the cosines of some rows with a query. The rows must be in ascending order."""
        if len(rows) > self._row_count // _PICKING_COST:
            return self.cosines(query)[rows]
        vectors, inverse_lengths = self.take(rows)
        return _cosines(vectors, inverse_lengths, query)

    def sampled_cosines(self, query: Floats) -> Floats:
        """Return the cosines of a query with an evenly spread sample of the rows that are set."""
        if self._sample is None:
            rows = (_SAMPLE_POSITIONS * self._row_count).astype(np.intp)
            self._sample = self.take(rows[self._inverse_lengths[rows] > 0])
        vectors, inverse_lengths = self._sample
        return _cosines(vectors, inverse_lengths, query)

    def cosine_between(self, row: int, other_row: int) -> float | None:
        """Return the cosine of two rows, or None if either is not set."""
        scale = float(self._inverse_lengths[row]) * float(self._inverse_lengths[other_row])
        if not scale:
            return None
        vector = self._blocks[row // BLOCK_ROWS][row % BLOCK_ROWS]
        other_vector = self._blocks[other_row // BLOCK_ROWS][other_row % BLOCK_ROWS]
        return scale * float(vector.astype(np.int32) @ other_vector)

    def take(self, rows: NDArray[np.intp]) -> TakenVectors:
        """Return copies of some rows' vectors, and one over the length of each. The rows must be in ascending order."""
        vectors = np.empty((len(rows), self.dimensions), np.int8)
        rows_in_block = rows % BLOCK_ROWS
        block_starts = rows.searchsorted(np.arange(len(self._blocks) + 1) * BLOCK_ROWS).tolist()
        for block, start, end in zip(self._blocks, block_starts, block_starts[1:], strict=False):
            if start < end:
                # In the default mode, NumPy would write to `out` through a buffer.
                block.take(rows_in_block[start:end], axis=0, out=vectors[start:end], mode="clip")
        return vectors, self._inverse_lengths[rows]

    def take_any(self, rows: NDArray[np.intp]) -> TakenVectors:
        """Return what `take` does, for rows in any order."""
        if len(self._blocks) == 1:
            return self._blocks[0].take(rows, axis=0), self._inverse_lengths[rows]
        ascending = np.sort(rows)
        vectors, _ = self.take(ascending)
        return vectors[ascending.searchsorted(rows)], self._inverse_lengths[rows]

    def to_arrays(self) -> NamedArrays:
        """Return the arrays, with each block under its number.

        The large ones are not copied. A row that is set while they are being saved is set again when the change log is
        replayed.
        """
        arrays: NamedArrays = {"inverse_lengths": self._inverse_lengths[: self._row_count].copy()}
        for number, block in enumerate(self._blocks):
            arrays[str(number)] = block
        if self.codes:
            arrays |= self.codes.to_arrays()
        return arrays

    def load_arrays(self, arrays: NamedArrays) -> None:
        """Take over the result of `to_arrays`."""
        self._inverse_lengths = arrays["inverse_lengths"]
        self._row_count = len(self._inverse_lengths)
        self._blocks = [arrays[str(number)] for number in range(math.ceil(self._row_count / BLOCK_ROWS))]
        self.codes = BinaryCodes.from_arrays(arrays) if "centre" in arrays else None

    def _unit_vectors(self, rows: NDArray[np.intp]) -> Floats:
        vectors, inverse_lengths = self.take(rows)
        return np.asarray(vectors * inverse_lengths[:, None], np.float32)


class BinaryCodes:
    """One bit for each dimension of each vector, which says on which side of the scope's centre it lies.

    Comparing the bits with a query's reads an eighth of the bytes, and tells which vectors are worth an exact look.
    """

    def __init__(self, centre: Floats) -> None:
        self._centre = np.asarray(np.rint(centre / _CENTRE_STEP) * _CENTRE_STEP, np.float32)
        words_per_code = math.ceil(len(centre) / _WORD_BITS)
        # Indexed by tile, 64-bit word and row, so that NumPy's inner loops run along rows.
        self._tiles: NDArray[np.uint64] = np.zeros((0, words_per_code, TILE_ROWS), np.uint64)

    @property
    def nbytes(self) -> int:
        """The size of the codes."""
        return self._tiles.nbytes

    def grow(self, row_count: int) -> None:
        """Make room for `row_count` codes."""
        self._tiles = with_capacity(self._tiles, math.ceil(row_count / TILE_ROWS))

    def set(self, rows: NDArray[np.intp], vectors: Floats) -> None:
        """Store the codes of some rows' vectors, each of which has a length of one or of zero."""
        self._tiles[rows // TILE_ROWS, :, rows % TILE_ROWS] = _pack_bits(vectors > self._centre)

    def query_masks(self, query: Floats) -> NDArray[np.uint64]:
        """Return two masks for `count_agreement`: the opposite of a query's code, and its stronger dimensions."""
        # What all texts share, which is most of an E5 vector, says nothing of which are nearest. So it is taken away.
        along_centre = float(query @ self._centre) / max(float(self._centre @ self._centre), 1e-9)
        centred = query - self._centre * min(along_centre, 1) * float(np.linalg.norm(self._centre))

        strengths = np.abs(centred)
        is_compared = strengths >= np.sort(strengths)[-math.ceil(len(centred) * _COMPARED_SHARE)]
        return _pack_bits(np.stack([centred < 0, is_compared]))[:, :, None]

    def count_agreement(self, masks: NDArray[np.uint64], rows: range, out: NDArray[np.uint16]) -> None:
        """Write to `out` in how many of a query's stronger dimensions each row is on the same side as the query.

        `rows` must begin at the start of a tile.
        """
        opposite, compared = masks
        sum_type = np.min_scalar_type(np.bitwise_count(compared).sum())  # Bytes add up as bytes several times quicker.
        for start in range(rows.start, rows.stop, TILE_ROWS):
            same = self._tiles[start // TILE_ROWS, :, : rows.stop - start] ^ opposite
            same &= compared
            out[start : start + same.shape[1]] = np.bitwise_count(same).sum(axis=0, dtype=sum_type)

    def to_arrays(self) -> NamedArrays:
        """Return the centre and the codes, without copying them."""
        return {"centre": self._centre, "tiles": self._tiles}

    @classmethod
    def from_arrays(cls, arrays: NamedArrays) -> "BinaryCodes":
        """Rebuild the codes from the result of `to_arrays`."""
        codes = cls(arrays["centre"])
        codes._tiles = arrays["tiles"]
        return codes


def cosine_table(first: TakenVectors, second: TakenVectors) -> Floats:
    """Return the cosines of two sets of vectors, with a row for each vector of the first."""
    (vectors, inverse_lengths), (other_vectors, other_inverse_lengths) = first, second
    if not len(vectors) or not len(other_vectors):
        return np.zeros((len(vectors), len(other_vectors)), np.float32)
    products = np.asarray(numkong.cdist(vectors, other_vectors, "dot"), np.float32)
    return np.asarray(products * inverse_lengths[:, None] * other_inverse_lengths, np.float32)


def _cosines(vectors: QuantisedVectors, inverse_lengths: Floats, query: Floats) -> Floats:
    if not len(vectors):
        return np.zeros(0, np.float32)
    quantised_query = quantise(query)[None]
    products = np.asarray(numkong.cdist(quantised_query, vectors, "dot"), np.float32)[0]
    return np.asarray(products * inverse_lengths / np.linalg.norm(quantised_query.astype(np.float32)), np.float32)


def _pack_bits(bits: NDArray[np.bool_]) -> NDArray[np.uint64]:
    """Pack each row of bits into 64-bit words, padded with zeros."""
    padding = -bits.shape[1] % _WORD_BITS
    return np.packbits(np.pad(bits, ((0, 0), (0, padding))), axis=1).view(np.uint64)
