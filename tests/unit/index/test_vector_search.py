import numpy as np
import pytest

from quoth_server.index import vectors
from quoth_server.index.vector_search import _STRIDE, VectorSearch, top
from quoth_server.index.vectors import BinaryCodes

ROWS, DIMENSIONS = vectors.EXACT_ROWS + 9_000, 200


@pytest.fixture(scope="module", params=[0, 2], ids=["spread like MiniLM", "bunched like E5"])
def large(request):
    """Blends of two topics. The last rows arrive after the signs are begun."""
    chance = np.random.default_rng(0)
    topics = chance.normal(size=(500, DIMENSIONS)) + request.param * chance.normal(size=DIMENSIONS)
    blends = topics[chance.integers(500, size=(2, ROWS + 10))].sum(axis=0) + chance.normal(size=(ROWS + 10, DIMENSIONS))
    blends = (blends / np.linalg.norm(blends, axis=1, keepdims=True)).astype(np.float32)
    matrix = vectors.Matrix(DIMENSIONS)
    for rows in np.split(np.arange(ROWS), [ROWS - 8_000]):
        matrix.grow(rows[-1] + 1)
        matrix.set(rows, vectors.quantise(blends[rows]))
        matrix.sign()
    assert matrix.signs
    return matrix, blends[ROWS:]


@pytest.mark.parametrize("every", [1, 2, 1000])
def test_going_by_signs_finds_nearly_all_of_the_nearest_that_pass_a_filter(large, every):
    (matrix, queries), eligible, kept = large, np.arange(ROWS) % every == every - 1, []
    for query in queries:
        found = VectorSearch(matrix, np.ones(ROWS, bool), query).nearest(eligible, 20)
        assert eligible[found].all()
        kept.append(np.isin(np.argsort(-np.where(eligible, matrix.cosines(query), -1))[:20], found).mean())
    assert np.mean(kept) > 0.95


def test_cosines_stay_exact_and_their_background_close(large):
    matrix, (query, *_) = large
    near, exact, rows = (
        VectorSearch(matrix, np.ones(ROWS, bool), query),
        matrix.cosines(query),
        np.array([[9, 3], [ROWS - 1, 9]]),
    )
    assert near.cosines(rows) == pytest.approx(exact[rows], abs=1e-6)
    count, total, squares = near.background()
    assert total / count == pytest.approx(exact.mean(), abs=float(exact.std()) / 10)
    assert np.sqrt(squares / count - (total / count) ** 2) == pytest.approx(exact.std(), rel=0.1)


def test_the_top_is_exact_even_if_the_sample_holds_all_the_best():
    scores = np.arange(5000) + 10_000 * (np.arange(5000) % _STRIDE == 0)
    assert sorted(top(scores, np.ones(5000, bool), 200)) == sorted(np.argsort(-scores)[:200])


def test_an_erased_vector_leaves_the_sample():
    matrix, query = vectors.Matrix(2), np.array([1, 0], np.float32)
    matrix.grow(2)
    matrix.set(np.arange(2), np.array([[127, 0], [0, 127]], np.int8))
    assert set(matrix.sampled_cosines(query).round()) == {0, 1}
    matrix.set(np.arange(1), np.zeros((1, 2), np.int8))
    assert set(matrix.sampled_cosines(query).round()) == {0}


def test_agreement_counts_past_a_byte_for_a_wide_model():
    query, signs, out = np.linspace(-1, 1, 1000, dtype=np.float32), BinaryCodes(np.zeros(1000)), np.empty(2, np.uint16)
    signs.grow(2)
    signs.set(np.arange(2), np.stack([query, -query]))
    signs.agreement(signs.masks(query), range(2), out)
    assert out.tolist() == [600, 0]
