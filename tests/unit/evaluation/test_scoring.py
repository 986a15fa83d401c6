import math
import random

import pytest

from quoth_server.evaluation.datasets import LabelledRecord, Question
from quoth_server.evaluation.scoring import Quote, score
from quoth_server.fitting import intervals
from support.harness import MONDAY

TEXTS = {"a": "We moved to Lisbon last week.", "b": "Yes.", "long": "word " * 399 + "Porto"}
TEXTS |= {str(n): f"Nothing of note, part {n}." for n in range(5)}
RECORDS = {name: LabelledRecord(id=name, text=text, time=MONDAY, session=name) for name, text in TEXTS.items()}


def marks(evidence, *quotes, **fields):
    """A quote is a record's id, or that with a start and an end."""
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


def test_the_interval_of_independent_marks_is_the_textbook_one_every_time():
    values, scopes = [1] * 300 + [0] * 100, ["only"] * 400
    found = intervals.mean(values, scopes)
    assert (found.value, found.over) == (0.75, "questions")
    assert (found.low, found.high) == pytest.approx((0.7076, 0.7924), abs=0.006)
    assert intervals.mean(values, scopes) == found


def test_questions_that_rise_and_fall_with_their_scope_count_as_one():
    scopes = [n // 20 for n in range(400)]
    found = intervals.mean([scope % 2 for scope in scopes], scopes)
    assert found.over == "scopes"
    assert (found.low, found.high) == pytest.approx((0.28, 0.72), abs=0.05)
    assert intervals.paired([0] * 400, [scope < 3 for scope in scopes], scopes).p == 0.25


def test_three_right_out_of_three_is_no_certainty():
    found = intervals.mean([1, 1, 1], "abc")
    assert (found.low, found.high) == pytest.approx((0.2924, 1), abs=1e-4)  # Clopper and Pearson's.


def test_a_quantile_has_an_interval_around_it():
    values = random.Random(0).sample(range(400), 400)
    found = intervals.quantile(values, ["only"] * 400, 0.5)
    assert (found.value, found.low, found.high) == pytest.approx((200, 180, 220), abs=3)


def test_the_paired_test_of_right_and_wrong_is_the_sign_test():
    found = intervals.paired([0] * 8 + [1] * 92, [1] * 8 + [0] + [1] * 91, ["only"] * 100)
    assert (found.better, found.worse, found.p) == (8, 1, 20 / 512)
    assert found.change.value == pytest.approx(0.07)
    sampled = intervals.paired([0] * 20 + [1] * 10, [1] * 20 + [0] * 10, ["only"] * 30)
    assert sampled.p == pytest.approx(0.0987, abs=0.012)
    assert intervals.paired([0, 1], [0, 1], "ab").p == 1
