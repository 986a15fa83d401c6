"""Tests of naming, aliasing, merging and correcting speakers, and of setting a scope's owner."""

import pytest

from quoth import InvalidRequestError, NotFoundError, Speaker
from support.samples import conversation


@pytest.fixture
def acks(scope):
    """Store one turn from each of three unnamed voices, and return the acknowledgements."""
    turns = (
        "voice-1: I keep bees on the roof.",
        "voice-2: I keep hens in the yard.",
        "voice-3: I keep goats on the hill.",
    )
    stored = scope.ingest(conversation("s", *turns))
    scope.recall("keep")  # So that the edits below must reach an index that is already loaded.
    return stored


def speakers(items):
    return [item.speaker for item in items]


def test_a_speakers_new_name_applies_to_their_earlier_records(scope, acks):
    scope.name_speaker("voice-2", "Marta Reis")
    pack = scope.recall("What does Marta keep?")
    assert pack.evidence[0].speaker == "Marta Reis"
    assert pack.evidence[0].speaker_id == "voice-2"
    assert pack.reading.speakers == ["Marta Reis"]
    assert "[1] Marta Reis: I keep hens" in pack.prompt
    assert [(record.speaker, record.original_speaker) for record in scope.records(speaker="marta reis")] == [
        ("Marta Reis", "voice-2")
    ]


def test_an_alias_names_the_speaker_in_a_query(scope, acks):
    scope.alias_speaker("voice-3", ["Grandpa"])
    assert scope.recall("what does grandpa keep?").evidence[0].speaker_id == "voice-3"


def test_i_in_a_query_means_the_scopes_owner(scope, acks):
    for owner in ("voice-1", "voice-3"):
        scope.set_owner(owner)
        assert scope.recall("What do I keep?").evidence[0].speaker == owner
        assert [speaker.id for speaker in scope.speakers() if speaker.owner] == [owner]


def test_a_merge_joins_two_speakers_and_can_be_undone(scope, acks):
    scope.name_speaker("voice-1", "Tom")
    scope.name_speaker("voice-3", "Thomas")
    scope.set_owner("voice-3")

    scope.merge_speakers("voice-3", "voice-1")
    scope.merge_speakers("voice-3", "voice-1")
    assert scope.speakers()[0] == Speaker("voice-1", "Tom", ["Thomas"], True, ["voice-3"], 2)
    assert speakers(scope.records(speaker="Thomas")) == ["Tom", "Tom"]
    assert speakers(scope.recall(speaker="voice-3").evidence) == ["Tom", "Tom"]
    with pytest.raises(InvalidRequestError, match="itself"):
        scope.merge_speakers("voice-1", "voice-3")

    scope.merge_speakers("voice-3", None)
    assert speakers(scope.records()) == ["Tom", "voice-2", "Thomas"]


def test_a_correction_moves_one_record_and_can_be_undone(scope, acks):
    scope.correct_speaker(acks[0].record_id, "voice-2")
    assert speakers(scope.records(speaker="voice-2")) == ["voice-2", "voice-2"]
    assert speakers(scope.recall(speaker="voice-2").evidence) == ["voice-2", "voice-2"]
    assert list(scope.records(speaker="voice-1")) == scope.recall(speaker="voice-1").evidence == []

    scope.correct_speaker(acks[0].record_id, None)
    assert scope.get(acks[0].record_id).speaker == "voice-1"
    with pytest.raises(NotFoundError):
        scope.correct_speaker("missing", "voice-2")


def test_a_speaker_can_be_named_before_speaking(scope):
    scope.name_speaker("voice-9", "Noor")
    assert scope.get(scope.remember("Hello.", speaker="voice-9").record_id).speaker == "Noor"
