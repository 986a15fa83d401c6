"""Searching a scope that is large enough to have binary codes."""

import numpy as np
import pytest

from quoth_server.index import vectors
from quoth_server.index.vector_search import _SAMPLE_STRIDE, VectorSearch, top_rows

ROWS = vectors.MAX_EXACT_ROWS + 9_000
LATE_ROWS = 8_000
QUERIES = 10
DIMENSIONS = 200
TOPICS = 500
ALL_EMBEDDED = np.ones(ROWS, bool)


@pytest.fixture(scope="module", params=[0, 2], ids=["spread like MiniLM", "bunched like E5"])
def blends(request):
    """Unit vectors that each blend two topics: one for each row, and then the queries."""
    rng = np.random.default_rng(0)
    count = ROWS + QUERIES
    topics = rng.normal(size=(TOPICS, DIMENSIONS)) + request.param * rng.normal(size=DIMENSIONS)
    sums = topics[rng.integers(TOPICS, size=(2, count))].sum(axis=0) + rng.normal(size=(count, DIMENSIONS))
    return (sums / np.linalg.norm(sums, axis=1, keepdims=True)).astype(np.float32)


@pytest.fixture(scope="module")
def matrix(blends):
    """A large matrix, whose last rows arrived after its binary codes were built."""
    matrix = vectors.VectorMatrix(DIMENSIONS)
    for rows in np.split(np.arange(ROWS), [ROWS - LATE_ROWS]):
        matrix.grow(rows[-1] + 1)
        matrix.set(rows, vectors.quantise(blends[rows]))
        matrix.build_codes_if_large()
    assert matrix.codes
    return matrix


@pytest.mark.parametrize("one_in", [1, 2, 1000])
def test_binary_codes_find_nearly_all_of_the_nearest_that_pass_a_filter(matrix, blends, one_in):
    eligible = np.arange(ROWS) % one_in == one_in - 1
    shares_found = []
    for query in blends[ROWS:]:
        nearest = VectorSearch(matrix, ALL_EMBEDDED, query).nearest(eligible, 20)
        assert eligible[nearest].all()
        truly_nearest = np.argsort(-np.where(eligible, matrix.cosines(query), -1))[:20]
        shares_found.append(np.isin(truly_nearest, nearest).mean())
    assert np.mean(shares_found) > 0.95


def test_cosines_stay_exact_and_their_statistics_close(matrix, blends):
    query = blends[ROWS]
    search = VectorSearch(matrix, ALL_EMBEDDED, query)
    exact = matrix.cosines(query)

    rows = np.array([[9, 3], [ROWS - 1, 9]])
    assert search.cosines(rows) == pytest.approx(exact[rows], abs=1e-6)

    stats = search.cosine_stats()
    mean = stats.total / stats.count
    deviation = np.sqrt(stats.sum_of_squares / stats.count - mean**2)
    assert mean == pytest.approx(exact.mean(), abs=float(exact.std()) / 10)
    assert deviation == pytest.approx(exact.std(), rel=0.1)


def test_the_top_rows_are_exact_even_if_the_sample_holds_all_the_best():
    scores = np.arange(5000)
    scores[::_SAMPLE_STRIDE] += 10_000
    assert sorted(top_rows(scores, np.ones(5000, bool), 200)) == sorted(np.argsort(-scores)[:200])
