"""Tests of a quote's relevance: the same scale in every pack, and weights files from before there was one."""

import json

import pytest

from quoth import InvalidRequestError, Memory, Record
from quoth_server.recall.ranker import Ranker
from support.samples import filler, texts

RELEVANT = 0.1
NOTES = [
    "The spare key is under the blue flowerpot.",
    "My physician prescribed antibiotics.",
    "The wifi password is heron-42.",
    "My dog is called Biscuit.",
    "The kiln fires on Mondays.",
]


def relevant(pack):
    return texts(item for item in pack.evidence if item.relevance >= RELEVANT)


@pytest.mark.parametrize("filler_count", [0, 300])
def test_only_the_answer_is_relevant_in_a_small_scope_as_in_a_large_one(scope, filler_count):
    scope.ingest([*map(Record, NOTES), *filler(filler_count)])
    queries = ["Where is the spare key?", "what medicine did the doctor give?", "wifi", "What is my dog's name?"]
    for query, answer in zip(queries, NOTES, strict=False):
        assert relevant(scope.recall(query)) == [answer]
    assert scope.recall(queries[0]).evidence[0].relevance > 0.7
    for query in ("What is the capital of Mongolia?", "When does my passport expire?", "thanks!"):
        assert relevant(scope.recall(query)) == []


def test_relevance_falls_with_the_rank_and_is_one_without_a_query(scope):
    scope.ingest([*map(Record, NOTES), *filler(40)])
    relevances = [item.relevance for item in scope.recall("Does the kettle need a clean?").evidence]
    assert relevances == sorted(relevances, reverse=True)
    assert 0 <= relevances[-1] < relevances[0] <= 1
    assert {item.relevance for item in scope.recall().evidence} == {1}


def test_each_of_many_answers_is_relevant(scope):
    sports = ["tennis", "golf", "rugby", "cricket", "hockey", "squash", "chess", "darts", "netball", "snooker"]
    scope.ingest([*map(Record, NOTES), *(Record(f"I like playing {sport}.") for sport in sports)])
    assert len(relevant(scope.recall("What do I like playing?"))) == len(sports)


def test_a_ranker_without_weights_for_relevance_uses_the_shipped_ones(tmp_path):
    shipped = Ranker.load()
    older = json.dumps(shipped.weights_by_kind)
    (tmp_path / "weights.json").write_text(older)
    assert Ranker.load(tmp_path / "weights.json") == Ranker.from_json(older) == shipped


def test_weights_for_relevance_that_are_incomplete_are_refused(tmp_path):
    shipped = Ranker.load()
    path = tmp_path / "weights.json"
    path.write_text(json.dumps({**shipped.weights_by_kind, "relevance": {"closeness": 1}}))
    with (
        pytest.raises(InvalidRequestError, match="cannot read the ranker"),
        Memory.open(tmp_path / "data", ranker=path),
    ):
        pass
