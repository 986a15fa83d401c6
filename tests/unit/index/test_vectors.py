import numpy as np
import pytest

from quoth_server.index import vectors


def test_the_cosines_of_a_few_rows_are_those_of_the_whole_scan():
    chance, rows = np.random.default_rng(0), 40_000  # Several blocks.
    matrix = vectors.Matrix(16)
    matrix.grow(rows)
    matrix.set(np.arange(rows), vectors.quantise(chance.normal(size=(rows, 16))))
    query, few = chance.normal(size=16).astype(np.float32), np.array([0, 16_383, 16_384, 39_999])
    assert matrix.cosines_of(few, query) == pytest.approx(matrix.cosines(query)[few], abs=1e-5)
    assert len(matrix.cosines_of(few[:0], query)) == 0
