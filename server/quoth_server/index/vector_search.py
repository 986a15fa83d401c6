"""Searching a scope's vectors for those nearest to a query.

A small scope is scanned exactly. In a large one, the binary codes pick a shortlist, and only that is compared exactly.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from quoth_server.index.vectors import TILE_ROWS, VectorMatrix, scan_pool
from quoth_server.models.interface import CORES, Floats

# How many rows are compared exactly for each one that is wanted. `docs/reference/benchmarks.md` has the share of the
# true nearest that this finds.
_SHORTLIST_FACTOR = 40
_SAMPLE_STRIDE = 31  # A prime, so that speakers who take turns are all in a sample.
_SAMPLE_MARGIN = 8  # Ranks, so that a threshold from a sample is seldom too high.


class CosineStats(NamedTuple):
    """Sums over a query's cosines with every embedded span, from which their mean and variance follow."""

    count: int  # type: ignore[assignment]
    total: float
    sum_of_squares: float


class VectorSearch:
    """One query against one scope's vectors. Hold the index's lock for as long as it is in use."""

    def __init__(self, matrix: VectorMatrix, embedded: NDArray[np.bool_], query: Floats) -> None:
        """Start the scan. In a large scope it goes on in other threads until `nearest` needs it."""
        self._matrix = matrix
        self._embedded = embedded
        self._query = query
        self._all_cosines = None if matrix.codes else matrix.cosines(query)
        if matrix.codes:
            row_count = len(matrix)
            masks = matrix.codes.query_masks(query)
            rows_per_thread = math.ceil(row_count / (CORES * TILE_ROWS)) * TILE_ROWS
            self._agreement = np.empty(row_count, np.uint16)
            self._scans = []
            for start in range(0, row_count, rows_per_thread):
                rows = range(start, min(start + rows_per_thread, row_count))
                self._scans.append(scan_pool.submit(matrix.codes.count_agreement, masks, rows, self._agreement))

    def nearest(self, eligible: NDArray[np.bool_], count: int) -> NDArray[np.intp]:
        """Return up to `count` of the eligible rows, those nearest to the query, in no order."""
        eligible = eligible & self._embedded
        if self._all_cosines is not None:
            return top_rows(self._all_cosines, eligible, count)

        for scan in self._scans:
            scan.result()
        shortlist = np.sort(top_rows(self._agreement, eligible, count * _SHORTLIST_FACTOR))
        return _keep_highest(shortlist, self._matrix.cosines_for_rows(shortlist, self._query), count)

    def cosines(self, rows: NDArray[np.integer]) -> Floats:
        """Return the query's exact cosine with each row. `rows` may have any order and shape.

        A row without a vector gets zero, and `NO_ROW` gets the cosine of the last row.
        """
        if self._all_cosines is not None:
            return self._all_cosines.take(rows)
        distinct_rows, positions = np.unique(rows % len(self._matrix), return_inverse=True)
        return self._matrix.cosines_for_rows(distinct_rows, self._query).take(positions).reshape(rows.shape)

    def cosine_stats(self) -> CosineStats:
        """Return sums over the query's cosines with the whole scope. In a large scope they come from a sample."""
        count = int(np.count_nonzero(self._embedded))
        cosines = self._all_cosines
        scale = 1.0
        if cosines is None:
            cosines = self._matrix.sampled_cosines(self._query)
            scale = count / max(len(cosines), 1)
        return CosineStats(count, scale * float(cosines.sum()), scale * float(np.square(cosines).sum()))


def top_rows(scores: NDArray[Any], eligible: NDArray[np.bool_], count: int) -> NDArray[np.intp]:
    """Return up to `count` of the eligible rows, those with the highest scores, in no order."""
    # A sample gives a score that about twice `count` rows should reach. Nearly always enough do, which spares sorting
    # the rest.
    sample = scores[::_SAMPLE_STRIDE][eligible[::_SAMPLE_STRIDE]]
    rank = 2 * count // _SAMPLE_STRIDE + _SAMPLE_MARGIN
    if len(sample) > rank:
        threshold = np.partition(sample, -rank)[-rank]
        rows = np.flatnonzero(scores >= threshold)
        rows = rows[eligible[rows]]
        if len(rows) >= count:
            return _keep_highest(rows, scores[rows], count)

    rows = np.flatnonzero(eligible)
    return _keep_highest(rows, scores[rows], count)


def _keep_highest(rows: NDArray[np.intp], scores: NDArray[Any], count: int) -> NDArray[np.intp]:
    if len(rows) <= count:
        return rows
    return rows[scores.argpartition(-count)[-count:]]
