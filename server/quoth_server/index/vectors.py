"""A scope's vectors: a byte a dimension in the database, and float32 for an exact scan in memory."""

import numpy as np
from numpy.typing import NDArray

from quoth_server.models.interface import Floats

_BLOCK_ROWS = 16_384  # Growth copies at most one block.


def to_bytes(vectors: Floats) -> bytes:
    """Each row is scaled to fill a signed byte. Its direction survives to a cosine of 0.9999."""
    return bytes(np.rint(vectors * (127 / np.abs(vectors).max(axis=1, keepdims=True))).astype(np.int8))


def from_bytes(data: bytes, dimensions: int) -> Floats:
    vectors = np.frombuffer(data, np.int8).reshape(-1, dimensions).astype(np.float32)
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True), np.float32)


class Matrix:
    """Rows of vectors. One that was never set is zero."""

    def __init__(self, dimensions: int) -> None:
        self.dimensions = dimensions
        self._blocks: list[Floats] = []
        self._rows = 0

    def grow(self, rows: int) -> None:
        self._rows = rows
        for number in range(max(len(self._blocks) - 1, 0), -(-rows // _BLOCK_ROWS)):
            if number == len(self._blocks):
                self._blocks.append(np.zeros((0, self.dimensions), np.float32))
            block, needed = self._blocks[number], rows - number * _BLOCK_ROWS
            if len(block) < min(needed, _BLOCK_ROWS):
                self._blocks[number] = np.zeros((min(needed * 3 // 2, _BLOCK_ROWS), self.dimensions), np.float32)
                self._blocks[number][: len(block)] = block

    def set(self, rows: NDArray[np.intp], vectors: Floats) -> None:
        numbers = rows // _BLOCK_ROWS
        for number in np.unique(numbers):
            self._blocks[number][rows[numbers == number] % _BLOCK_ROWS] = vectors[numbers == number]

    def cosines(self, query: Floats) -> Floats:
        cosines = np.empty(self._rows, np.float32)
        for start, block in zip(range(0, self._rows, _BLOCK_ROWS), self._blocks, strict=True):
            np.dot(block[: self._rows - start], query, out=cosines[start : start + _BLOCK_ROWS])
        return cosines

    @property
    def nbytes(self) -> int:
        return sum(block.nbytes for block in self._blocks)
