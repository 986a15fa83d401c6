"""Tests of transcribed speech that its recogniser was unsure of: it is quoted, and nothing is drawn from it."""

import pytest

from quoth import Record
from support.samples import texts

pytestmark = pytest.mark.sqlite_only

UNSURE = {"transcript_confidence": 0.4}
JOB = "I work at Fenwick Labs."


def test_an_unsure_transcript_is_recalled_but_gives_no_fact(scope):
    scope.remember(JOB, metadata=UNSURE)
    scope.remember("Use the blue paint.", kind="decision", metadata={"transcript_confidence": 0})
    assert scope.facts(all_time=True) == []
    assert scope.capture([Record(JOB, metadata=UNSURE)], preview=True) == []
    assert JOB in texts(scope.recall("Where do I work?").evidence)


@pytest.mark.parametrize(
    "metadata",
    [{"transcript_confidence": 0.7}, {"transcript_confidence": "low"}, {"other": UNSURE}, {"confidence": 0.1}],
    ids=["at the threshold", "no number", "nested", "another key"],
)
def test_any_other_mark_leaves_a_record_its_facts(scope, metadata):
    scope.remember(JOB, metadata=metadata)
    assert [fact.value for fact in scope.facts()] == ["Fenwick Labs"]


def test_an_unsure_transcript_neither_ends_a_fact_nor_doubts_it(scope):
    scope.remember(JOB)
    scope.remember("I'm vegetarian.")
    scope.remember("I eat meat again now.", metadata=UNSURE)
    scope.remember("I no longer work at Fenwick Labs.", metadata=UNSURE)
    assert [(fact.value, fact.possibly_out_of_date) for fact in scope.facts()] == [
        ("vegetarian", False),
        ("Fenwick Labs", False),
    ]


def test_an_unsure_transcript_is_no_standing_instruction(scope):
    scope.remember("From now on, always answer in French.", metadata=UNSURE)
    scope.remember("From now on, always use metric units.", metadata={"transcript_confidence": 0.9})
    assert texts(scope.instructions()) == ["From now on, always use metric units."]
