"""The matrix of quantised vectors, and its binary codes."""

import numpy as np
import pytest

from quoth_server.index.vectors import BLOCK_ROWS, BinaryCodes, VectorMatrix, quantise


def test_stored_vectors_keep_their_direction_across_blocks():
    originals = np.random.default_rng(0).normal(size=(4, 384)).astype(np.float32)
    originals /= np.linalg.norm(originals, axis=1, keepdims=True)
    rows = [0, BLOCK_ROWS - 1, BLOCK_ROWS, 19_999]

    matrix = VectorMatrix(384)
    for vector, row in zip(originals, rows, strict=True):
        matrix.grow(row + 1)
        matrix.set(np.array([row]), quantise(vector[None]))

    for vector, row in zip(originals, rows, strict=True):
        assert matrix.cosines(vector)[row] > 0.9999


def test_the_cosines_of_a_few_rows_are_those_of_the_whole_scan():
    rng = np.random.default_rng(0)
    row_count = 40_000  # Several blocks.
    matrix = VectorMatrix(16)
    matrix.grow(row_count)
    matrix.set(np.arange(row_count), quantise(rng.normal(size=(row_count, 16))))

    query = rng.normal(size=16).astype(np.float32)
    rows = np.array([0, BLOCK_ROWS - 1, BLOCK_ROWS, row_count - 1])
    assert matrix.cosines_for_rows(rows, query) == pytest.approx(matrix.cosines(query)[rows], abs=1e-5)
    assert len(matrix.cosines_for_rows(rows[:0], query)) == 0


def test_an_erased_vector_leaves_the_sample():
    matrix = VectorMatrix(2)
    matrix.grow(2)
    matrix.set(np.arange(2), np.array([[127, 0], [0, 127]], np.int8))
    query = np.array([1, 0], np.float32)
    assert set(matrix.sampled_cosines(query).round()) == {0, 1}

    matrix.set(np.arange(1), np.zeros((1, 2), np.int8))
    assert set(matrix.sampled_cosines(query).round()) == {0}


def test_agreement_counts_past_a_byte_for_a_wide_model():
    query = np.linspace(-1, 1, 1000, dtype=np.float32)
    codes = BinaryCodes(centre=np.zeros(1000))
    codes.grow(2)
    codes.set(np.arange(2), np.stack([query, -query]))

    agreement = np.empty(2, np.uint16)
    codes.count_agreement(codes.query_masks(query), range(2), out=agreement)
    assert agreement.tolist() == [600, 0]
