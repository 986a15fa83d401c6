"""The release's voice profile and the app's files open whole."""

import dataclasses
from datetime import UTC, datetime

import numpy as np
import pytest

from quoth_edge.profile import Profile
from quoth_edge.speakers.voiceprints import Voiceprint
from quoth_mobile.history import HistoryLine, LocalHistory
from quoth_mobile.listener_channel import ListenerChannel
from quoth_mobile.preferences import Preferences
from released.reading import find_differences
from support.command import assert_one_line, quoth

LONG_AGO = datetime(2020, 1, 1, tzinfo=UTC)


@pytest.fixture
def profile(unpack):
    return Profile(unpack("profile"), "home")


def read_profile(profile: Profile):
    """Return what a profile holds, under the names that the release gave it."""
    _, segment = profile.pending_audio.earliest_waiting()
    known_voices = profile.voice_store.known_voices()
    outbox = profile.outbox
    return {
        "voices": [
            dataclasses.replace(voice, last_heard=voice.last_heard.astimezone(UTC)) for voice in profile.voices()
        ],
        "names": profile.voice_store.names(),
        "voiceprints": {voice_id: known.voiceprint.vector.tolist() for voice_id, known in known_voices.items()},
        "failures": profile.failures(),
        "segment": {
            "samples": segment.samples.tolist(),
            "source": segment.source_key,
            "start": segment.start,
            "time": segment.time,
            "session": segment.session,
        },
        "outbox": {"status": outbox.status(), "pending": outbox.pending(), "rejected": outbox.rejected()},
    }


def read_line(line: HistoryLine):
    """Return a line of the app's history, under the names that the release gave its fields."""
    return {
        "id": line.id,
        "external": line.has_external_id,
        "text": line.text,
        "speaker": line.speaker_id,
        "time": line.time,
        "name": line.speaker_name,
    }


def test_a_profile_has_its_voices_its_held_speech_and_its_outbox(profile, expected):
    assert find_differences(expected["profile"], read_profile(profile)) == []


def test_a_profile_remembers_which_speech_it_has_finished(profile: Profile):
    _, waiting = profile.pending_audio.earliest_waiting()
    assert waiting not in profile.finished_segments
    assert dataclasses.replace(waiting, start=0.25) in profile.finished_segments


def test_undoing_a_stored_merge_gives_back_the_name_and_the_ownership(profile: Profile):
    profile.merge("voice-b", None)
    voices = {voice.id: (voice.name, voice.owner) for voice in profile.voices()}
    assert voices == {"voice-a": (None, False), "voice-b": ("Ana", True), "voice-c": ("Ben", False)}


def test_each_utterance_keeps_its_voiceprint_and_a_deleted_one_teaches_nothing(profile: Profile):
    profile.correct("utterance-4", "voice-d")
    profile.voice_store.learn("voice-d", "utterance-5", Voiceprint(np.full(256, 1 / 16, np.float32), 9.0), LONG_AGO)
    assert {voice.name: voice.seconds for voice in profile.voices()} == {"Ana": 9, "Ben": 5, "Cleo": 6}


def test_a_profile_still_refuses_to_send_to_another_memory(profile: Profile, tmp_path):
    result = quoth("outbox", "send", "--scope", "home", "--profile", profile.folder, QUOTH_DATA=tmp_path / "other")
    assert_one_line(result, "for memory.example:50051, not for")


def test_the_app_has_its_preferences_its_pairing_and_its_history(unpack, expected):
    folder = unpack("app")
    preferences = Preferences(folder)
    destination = preferences.current_destination()
    history = LocalHistory(destination.folder)
    listener = ListenerChannel(folder).read_state()

    current = {
        "language": preferences.language(),
        "destinations": [
            {"folder": entry.folder.name, "server": entry.server_id, "scope": entry.scope, "address": entry.address}
            for entry in preferences.destinations()
        ],
        "history": [read_line(line) for line in history.lines()],
        "transcript": [
            read_line(item) if isinstance(item, HistoryLine) else item for item in history.transcript(LONG_AGO, 100)
        ],
        "listener": {"phase": listener.phase, "note": listener.note, "behind": listener.behind_seconds},
    }
    assert find_differences(expected["app"], current) == []
    assert destination.sealed_link.decode() == expected["secrets"]["pairing_link"]
    assert find_differences(expected["profile"], read_profile(Profile(destination.folder, destination.scope))) == []
