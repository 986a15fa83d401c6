"""The marks that a pack earns for a question."""

import math

import pytest

from quoth_server.evaluation.datasets import LabelledRecord, Question
from quoth_server.evaluation.scoring import Quote, score
from support.samples import MONDAY

TEXTS = {"a": "We moved to Lisbon last week.", "b": "Yes.", "long": "word " * 399 + "Porto"}
TEXTS |= {str(n): f"Nothing of note, part {n}." for n in range(5)}
RECORDS = {name: LabelledRecord(id=name, text=text, time=MONDAY, session=name) for name, text in TEXTS.items()}


def marks(evidence, *quotes, **fields):
    """Score some quotes for a question. A quote is a whole record's id, or a tuple of an id, a start and an end."""
    spans = [(quote, 0, None) if isinstance(quote, str) else quote for quote in quotes]
    question = Question(text="?", asked=MONDAY, evidence=evidence, **fields)
    return score(question, RECORDS, [Quote(name, start, TEXTS[name][start:end]) for name, start, end in spans])


def test_evidence_is_the_share_of_labelled_records_quoted():
    assert marks(["a", "b"], "b", "a") == {"evidence": 1, "complete": 1, "ndcg": 1}
    assert marks(["a", "b"], "b") == {"evidence": 0.5, "complete": 0, "ndcg": pytest.approx(0.613, abs=1e-3)}
    assert marks(["a"]) == {"evidence": 0, "complete": 0, "ndcg": 0}
    assert marks([], "a") == {}


def test_a_long_record_counts_by_its_first_600_distinct_characters_and_a_scrap_for_nothing():
    assert marks(["long"], ("long", 0, 200), ("long", 100, 300))["evidence"] == 0.5
    assert marks(["long"], ("long", 0, 300), ("long", 900, 1300))["complete"] == 1
    assert marks(["a"], ("a", 0, 19)) == {"evidence": 0, "complete": 0, "ndcg": 0}


def test_ndcg_ranks_records_by_their_first_quote():
    assert marks(["a"], ("long", 0, 50), ("long", 90, 150), "0", "a")["ndcg"] == 1 / math.log2(4)


def test_the_answer_must_survive_the_cut_and_is_marked_only_where_a_record_has_it():
    assert marks(["long"], ("long", 0, 700), answer="porto")["answer"] == 0
    assert marks(["long"], ("long", 1900, None), answer="porto")["answer"] == 1
    assert "answer" not in marks(["a"], "a", answer="Portugal")


def test_all_labelled_sessions_must_be_among_the_first_five():
    assert marks(["a"], *"0123", "a", sessions=["a", "0"])["all@5"] == 1
    assert marks(["a"], *"01234", "a", sessions=["a", "0"])["all@5"] == 0
