"""Tests telling speakers apart, and enrolling, naming, merging and forgetting their voices."""

from dataclasses import replace

import pytest

from quoth import InvalidRequestError
from quoth_edge import enrolment
from quoth_edge.events import UNKNOWN
from quoth_edge.profile import Profile
from quoth_edge.speakers import voiceprints
from quoth_edge.speakers.identification import KnownVoice, SpeakerIdentifier
from support.samples import texts
from support.speech import Samples, silence, talk

ANA = "ana: The spare key is in the blue tin behind the coffee machine."
BEN = "ben: My train leaves at half past nine on Friday morning."
ANA_AGAIN = "ana: Please remember to water the roses while we are away."
BEN_AGAIN = "ben: I will call the garage about the winter tyres tomorrow."
CORA = "cora: We could have dinner at the little place by the harbour."


def speakers(utterances):
    return [utterance.speaker for utterance in utterances]


def test_people_who_answer_without_a_pause_are_told_apart_and_known_after_a_restart(hear, either, profile):
    first = hear(talk(ANA, BEN, CORA, pause=0), either)
    assert [utterance.text.split()[:2] for utterance in first] == [["The", "spare"], ["My", "train"], ["We", "could"]]
    ana, ben, cora = speakers(first)
    assert len({ana, ben, cora} - {UNKNOWN}) == 3
    assert speakers(hear(talk(BEN_AGAIN, ANA_AGAIN, pause=0), either, Profile(profile.folder, "home"))) == [ben, ana]


def test_too_little_speech_is_unknown_and_teaches_nothing(hear, profile):
    assert speakers(hear(talk(ANA, "ana: Yes.")))[1] == UNKNOWN
    assert len(profile.voices()) == 1


def test_of_two_voices_that_are_one_person_the_named_or_better_known_is_chosen(models):
    speech = talk(ANA)
    heard = voiceprints.compute(models.voice_encoder, speech)

    def label(*named):
        """Return the voice that is chosen when those in `named` have names."""
        known = {
            voice: KnownVoice(replace(heard, seconds=seconds), voice, voice in named)
            for voice, seconds in (("a", 9), ("b", 60))
        }
        return SpeakerIdentifier(models.segmentation).identify(heard, speech, known, {})

    assert [label(), label("a"), label("a", "b")] == ["b", "a", None]


def test_the_enrolled_owner_is_recognised_and_named_on_the_server(hear, models, profile, memory, scope):
    owner = enrolment.enrol(models, profile, Samples(talk(ANA, ANA_AGAIN)), " Ana ")
    assert (owner.name, owner.owner) == ("Ana", True)
    hear(talk("ana: I keep my passport in the top drawer of the desk.", BEN, pause=0.3))
    profile.outbox.drain(memory)
    assert [record.speaker == "Ana" for record in scope.records()] == [True, False]
    assert [speaker.id for speaker in scope.speakers() if speaker.owner] == [owner.id]
    with pytest.raises(InvalidRequestError, match="only 0 seconds"):
        enrolment.enrol(models, profile, Samples(silence(3)))
    with pytest.raises(InvalidRequestError, match="more than one voice"):
        enrolment.enrol(models, profile, Samples(talk(ANA, BEN, ANA_AGAIN, pause=0.3)))


def test_merging_and_correcting_reach_the_server_and_later_speech(hear, profile, memory, scope):
    ana, ben = hear(talk(ANA, BEN, pause=0.3))
    profile.rename(ben.speaker, "Ben")
    profile.merge(ben.speaker, ana.speaker)
    profile.outbox.drain(memory)
    assert [record.speaker for record in scope.records()] == ["Ben", "Ben"]
    assert [(voice.name, voice.merged_ids) for voice in profile.voices()] == [("Ben", [ben.speaker])]

    profile.sync(memory)
    profile.merge(ben.speaker, None)
    assert (profile.label(ana.speaker), profile.label(ben.speaker)) == (ana.speaker, "Ben")

    lodger = profile.introduce("The lodger")
    profile.correct(ana.id, lodger)
    assert speakers(hear(talk(ANA_AGAIN))) == [lodger]
    profile.outbox.drain(memory)
    assert sorted(record.speaker for record in scope.records()) == ["Ben", "The lodger", "The lodger"]


def test_forgetting_a_voice_or_deleting_its_words_erases_its_print(hear, profile, memory, scope):
    ana, ben = hear(talk(ANA, BEN, pause=0.3))
    vectors = [known.voiceprint.vector.tobytes()[100:300] for known in profile.voice_store.known_voices().values()]

    def count_prints_on_disk():
        return sum(vector in b"".join(file.read_bytes() for file in profile.folder.iterdir()) for vector in vectors)

    assert count_prints_on_disk() == 2
    profile.forget(ana.speaker)
    profile.delete(external_ids=[ben.id])
    assert count_prints_on_disk() == 0
    assert profile.voices() == []

    profile.outbox.drain(memory)
    assert texts(scope.records()) == [ana.text]
    assert speakers(hear(talk(ANA_AGAIN)))[0] not in (ana.speaker, UNKNOWN)


def test_names_from_the_server_are_adopted_unless_an_edit_here_is_unsent(profile, memory, scope):
    scope.remember("Hello.", speaker="voice-1")
    scope.name_speaker("voice-1", "Theirs")
    profile.sync(memory)
    assert profile.label("voice-1") == "Theirs"
    profile.rename("voice-1", "Mine")
    profile.sync(memory)
    assert profile.label("voice-1") == "Mine"


@pytest.mark.parametrize("has_spoken", [True, False])
def test_a_name_and_owner_that_are_removed_on_the_server_stay_removed(profile, memory, scope, has_spoken):
    scope.remember("Hello.", speaker="voice-1" if has_spoken else "voice-2")
    profile.rename("voice-1", "Ana")
    profile.set_owner("voice-1")
    profile.outbox.drain(memory)
    scope.name_speaker("voice-1", None)
    scope.set_owner(None)
    profile.sync(memory)
    assert profile.label("voice-1") == "voice-1"
    assert profile.voice_store.owner() is None
    assert profile.outbox.pending() == []


def test_undoing_a_merge_gives_back_the_ownership_and_takes_no_name_that_it_did_not_give(profile):
    first = profile.introduce("Ana")
    second = profile.introduce("Ana")
    profile.set_owner(first)
    profile.merge(first, second)
    assert profile.voice_store.owner() == second
    profile.merge(first, None)
    assert (profile.voice_store.owner(), profile.label(second)) == (first, "Ana")


def test_a_profile_serves_one_scope(profile):
    with pytest.raises(InvalidRequestError, match="is for the scope 'home'"):
        Profile(profile.folder, "work")


def test_edits_that_cannot_be_right_are_refused_at_once(profile):
    for edit, cause in (
        (lambda: profile.rename(UNKNOWN, "Ana"), "not one person"),
        (lambda: profile.rename("voice-1", "x" * 300), "at most 256"),
        (lambda: profile.merge("voice-1", "voice-1"), "already one voice"),
    ):
        with pytest.raises(InvalidRequestError, match=cause):
            edit()
    assert profile.outbox.pending() == []
