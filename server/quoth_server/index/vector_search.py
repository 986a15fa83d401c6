"""One query against a scope's vectors: exactly in a small scope, and by their signs first in a large one."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from quoth_server.index import vectors
from quoth_server.index.vectors import TILE_ROWS
from quoth_server.models.interface import CORES, Floats

_SHORTLIST = (
    40  # Rows looked at exactly, for each that is wanted. `docs/reference/benchmarks.md` has the share that this finds.
)
_STRIDE = 31  # A prime, so that speakers who take turns are all in a sample.


class CosineStats(NamedTuple):
    """The cosines of a query with every embedded span."""

    count: int  # type: ignore[assignment]
    total: float
    squares: float


class VectorSearch:
    def __init__(self, matrix: vectors.Matrix, embedded: NDArray[np.bool_], query: Floats) -> None:
        """In a large scope the scan goes on in other threads until it is needed. Hold the index's lock throughout."""
        self._matrix, self._embedded, self._query, rows = matrix, embedded, query, len(matrix)
        self._exact = None if matrix.signs else matrix.cosines(query)
        if matrix.signs:
            self._agreement, masks = np.empty(rows, np.uint16), matrix.signs.masks(query)
            share = -(-rows // (CORES * TILE_ROWS)) * TILE_ROWS
            self._scans = [
                vectors.scanners.submit(matrix.signs.agreement, masks, range(a, min(a + share, rows)), self._agreement)
                for a in range(0, rows, share)
            ]

    def nearest(self, eligible: NDArray[np.bool_], count: int) -> NDArray[np.intp]:
        eligible = eligible & self._embedded
        if self._exact is not None:
            return top(self._exact, eligible, count)
        for scan in self._scans:
            scan.result()
        shortlist = np.sort(top(self._agreement, eligible, count * _SHORTLIST))
        return _best(shortlist, self._matrix.cosines_of(shortlist, self._query), count)

    def cosines(self, rows: NDArray[np.integer]) -> Floats:
        """Of rows in any order and shape. A row that has no vector gets zero, and NOBODY whatever the last has."""
        if self._exact is not None:
            return self._exact.take(rows)
        distinct, places = np.unique(rows % len(self._matrix), return_inverse=True)
        return self._matrix.cosines_of(distinct, self._query).take(places).reshape(rows.shape)

    def background(self) -> CosineStats:
        count, cosines, scale = int(np.count_nonzero(self._embedded)), self._exact, 1.0
        if cosines is None:
            cosines = self._matrix.sampled_cosines(self._query)
            scale = count / max(len(cosines), 1)
        return CosineStats(count, scale * float(cosines.sum()), scale * float(np.square(cosines).sum()))


def top(scores: NDArray[Any], eligible: NDArray[np.bool_], count: int) -> NDArray[np.intp]:
    """The eligible rows with the highest scores, in no order."""
    sample, rank = scores[::_STRIDE][eligible[::_STRIDE]], 2 * count // _STRIDE + 8
    if len(sample) > rank:  # Nearly always enough reach a sample's nth best score, which spares sorting the rest.
        among = np.flatnonzero(scores >= np.partition(sample, -rank)[-rank])
        if len(among := among[eligible[among]]) >= count:
            return _best(among, scores[among], count)
    among = np.flatnonzero(eligible)
    return _best(among, scores[among], count)


def _best(rows: NDArray[np.intp], scores: NDArray[Any], count: int) -> NDArray[np.intp]:
    return rows if len(rows) <= count else rows[scores.argpartition(-count)[-count:]]
