"""A scope's vectors: a signed byte a dimension, in the database and in memory alike."""

import os
from concurrent.futures import ThreadPoolExecutor

import numkong
import numpy as np
from numpy.typing import NDArray

from quoth_server.models.interface import Floats

Bytes = NDArray[np.int8]

_BLOCK_ROWS = 16_384  # Growth copies at most one block.
_scanners = ThreadPoolExecutor(os.cpu_count(), "quoth-scan")


def quantise(vectors: Floats) -> Bytes:
    """Each row is scaled to fill a signed byte. Its direction survives to a cosine of 0.9999."""
    return np.asarray(np.rint(vectors * (127 / np.abs(vectors).max(axis=-1, keepdims=True))), np.int8)


class Matrix:
    """Rows of vectors, scanned exactly. One that is not set has a cosine of zero with everything."""

    def __init__(self, dimensions: int) -> None:
        self.dimensions = dimensions
        self._blocks: list[Bytes] = []
        self._inverse_lengths: Floats = np.zeros(0, np.float32)

    def grow(self, rows: int) -> None:
        self._inverse_lengths = np.pad(self._inverse_lengths, (0, rows - len(self._inverse_lengths)))
        for number in range(max(len(self._blocks) - 1, 0), -(-rows // _BLOCK_ROWS)):
            if number == len(self._blocks):
                self._blocks.append(np.zeros((0, self.dimensions), np.int8))
            block, needed = self._blocks[number], rows - number * _BLOCK_ROWS
            if len(block) < min(needed, _BLOCK_ROWS):
                self._blocks[number] = np.zeros((min(needed * 3 // 2, _BLOCK_ROWS), self.dimensions), np.int8)
                self._blocks[number][: len(block)] = block

    def set(self, rows: NDArray[np.intp], vectors: Bytes) -> None:
        """A vector of zeros unsets its row."""
        lengths = np.linalg.norm(vectors.astype(np.float32), axis=1)
        self._inverse_lengths[rows] = (lengths > 0) / np.maximum(lengths, 1)
        numbers = rows // _BLOCK_ROWS
        for number in np.unique(numbers):
            self._blocks[number][rows[numbers == number] % _BLOCK_ROWS] = vectors[numbers == number]

    def cosines(self, query: Floats) -> Floats:
        """Not through BLAS: in float32 it takes four times the memory, and its threads spin on after each call."""
        coarse, rows = quantise(query)[None], len(self._inverse_lengths)
        products = np.empty(rows, np.float32)

        def scan(start: int, block: Bytes) -> None:
            products[start : start + _BLOCK_ROWS] = np.asarray(numkong.cdist(coarse, block[: rows - start], "dot"))

        each = _scanners.map if len(self._blocks) > 1 else map
        list(each(scan, range(0, rows, _BLOCK_ROWS), self._blocks))
        products *= self._inverse_lengths
        products /= np.linalg.norm(coarse.astype(np.float32))
        return products

    def cosines_of(self, rows: NDArray[np.intp], query: Floats) -> Floats:
        """Of some rows, given in order."""
        if len(self._blocks) <= 1 or len(rows) > _BLOCK_ROWS // 4:  # Picking them out would cost more than it saves.
            return self.cosines(query)[rows]
        picked, inverse_lengths = self.take(rows)
        coarse = quantise(query).astype(np.float32)
        products = np.einsum("ij,j->i", picked, coarse)
        return np.asarray(products * inverse_lengths / np.linalg.norm(coarse), np.float32)

    def take(self, rows: NDArray[np.intp]) -> tuple[Bytes, Floats]:
        """Copies of some rows, given in order, and one over the length of each."""
        runs = np.split(rows % _BLOCK_ROWS, rows.searchsorted(np.arange(1, len(self._blocks)) * _BLOCK_ROWS))
        picked = np.concatenate([block[run] for block, run in zip(self._blocks, runs, strict=True)])
        return picked, self._inverse_lengths[rows]

    @property
    def nbytes(self) -> int:
        return self._inverse_lengths.nbytes + sum(block.nbytes for block in self._blocks)
