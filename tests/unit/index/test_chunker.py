from hypothesis import given
from hypothesis import strategies as st

from quoth_server.index.chunker import SPAN_BYTES, split

PIECES = st.sampled_from(
    ["word ", "End. ", "\n", "锅炉。", "x" * 300, " " * 400, "🙂" * 70, "1. ", "A long sentence goes on and on, " * 4]
)


@given(st.lists(PIECES, min_size=1, max_size=60).map("".join).filter(str.strip))
def test_spans_are_small_ordered_and_lose_only_white_space(text):
    spans = split(text)
    assert all(text[start:end].strip() and len(text[start:end].encode()) <= SPAN_BYTES for start, end in spans)
    assert [edge for span in spans for edge in span] == sorted(edge for span in spans for edge in span)
    assert "".join("".join(text[start:end] for start, end in spans).split()) == "".join(text.split())


def test_the_cuts_that_stored_vectors_depend_on_do_not_move():
    text = "".join(f"Sentence {n} has {'some words ' * (n % 7)}in it.{' ' if n % 5 else chr(10)}" for n in range(40))
    assert split(text + "锅炉需要检修。" * 60 + "x" * 900) == [
        (0, 684),
        (685, 1390),
        (1391, 2107),
        (2108, 2385),
        (2385, 2595),
        (2595, 3045),
        (3045, 3495),
    ]
