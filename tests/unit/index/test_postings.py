from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from quoth_server.index import postings, tokenizer, vectors

WORDS = ["oak", "elm", "ash", "fir"]


@given(
    st.lists(st.lists(st.lists(st.sampled_from(WORDS), max_size=6).map(" ".join), min_size=1, max_size=5), max_size=8)
)
def test_postings_count_every_word_however_the_segments_merge(runs):
    index, rows = postings.Postings(), []
    for run in runs:
        segment, lengths = postings.invert(run, [()] * len(run), len(rows))
        index, rows = index.plus(segment), rows + run
        assert lengths.tolist() == [len(text.split()) for text in run]
    found = {(WORDS[term], row): count for term, row, count in zip(*index.find(postings.ids(WORDS)), strict=True)}
    assert found == Counter((word, row) for row, text in enumerate(rows) for word in text.split())


@pytest.mark.parametrize(
    ("piece", "words", "exact"),
    [
        ("Café,", ["cafe"], []),
        ("ＲＡＣＫ", ["rack"], ["^RACK"]),
        ("(v3.1).", ["v3", "1"], ["=v3.1"]),
        ("who’s", ["who", "s"], ["=who's"]),
        ("host=rack-12", ["host", "rack", "12"], ["=rack-12", "=host=rack-12"]),
        ("検修A1", ["検", "修", "検修", "a1"], []),
        ("हिन्दी", ["हिन्दी"], []),
    ],
)
def test_a_piece_gives_its_words_and_exact_forms(piece, words, exact):
    assert tokenizer.analyse(piece)[:2] == (words, exact)


def test_stored_vectors_keep_their_direction_across_blocks():
    original = np.random.default_rng(0).normal(size=(4, 384)).astype(np.float32)
    original /= np.linalg.norm(original, axis=1, keepdims=True)
    matrix, rows = vectors.Matrix(384), np.array([0, 16_383, 16_384, 19_999])
    for count, size in enumerate((1, 16_384, 16_385, 20_000)):
        matrix.grow(size)
        matrix.set(rows[count : count + 1], vectors.quantise(original[count : count + 1]))
    assert min(matrix.cosines(vector)[row] for vector, row in zip(original, rows, strict=True)) > 0.9999


@given(st.text(st.characters(codec="ascii")))
def test_ascii_text_gives_the_same_stems_as_it_does_beside_other_text(text):
    assert tokenizer.of_text(text) == tokenizer.of_text(f"{text} —")
