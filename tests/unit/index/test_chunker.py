"""Cutting texts into spans."""

from hypothesis import given
from hypothesis import strategies as st

from quoth_server.index.chunker import SPAN_BYTES, split

PIECES = st.sampled_from(
    ["word ", "End. ", "\n", "锅炉。", "x" * 300, " " * 400, "🙂" * 70, "1. ", "A long sentence goes on and on, " * 4]
)
TEXTS = st.lists(PIECES, min_size=1, max_size=60).map("".join).filter(str.strip)


@given(TEXTS)
def test_spans_are_small_ordered_and_lose_only_white_space(text):
    spans = split(text)
    span_texts = [text[start:end] for start, end in spans]
    edges = [edge for span in spans for edge in span]

    assert all(span_text.strip() and len(span_text.encode()) <= SPAN_BYTES for span_text in span_texts)
    assert edges == sorted(edges)
    assert "".join("".join(span_texts).split()) == "".join(text.split())


def test_the_cuts_that_stored_vectors_depend_on_do_not_move():
    text = ""
    for number in range(40):
        filler = "some words " * (number % 7)
        separator = " " if number % 5 else "\n"
        text += f"Sentence {number} has {filler}in it.{separator}"
    text += "锅炉需要检修。" * 60 + "x" * 900

    assert split(text) == [
        (0, 684),
        (685, 1390),
        (1391, 2107),
        (2108, 2385),
        (2385, 2595),
        (2595, 3045),
        (3045, 3495),
    ]
