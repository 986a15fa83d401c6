"""Tests the `listen`, `voices` and `outbox` commands, with files and with a real sound server."""

import functools
import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest

from quoth import Pairing
from quoth_edge.segmenter import Segment
from quoth_edge.speakers.voiceprints import Voiceprint
from support.command import assert_one_line, quoth
from support.harness import eventually, free_port, program
from support.samples import MONDAY, texts
from support.speech import silence, talk, write

SPARE_KEY = "ana: The spare key is in the blue tin behind the coffee machine."
SPARE_KEY_TEXT = SPARE_KEY.removeprefix("ana: ")
TRAIN = "ben: My train leaves at half past nine on Friday morning."


@pytest.fixture
def variables(bundle, server, key, profile):
    """The environment variables that point the command at the test's models, profile and server."""
    return {
        "QUOTH_BUNDLE": str(bundle.folder),
        "QUOTH_PROFILE": str(profile.folder),
        "QUOTH_SERVER": server.address,
        "QUOTH_KEY": key,
        "QUOTH_SCOPE": "home",
    }


@pytest.fixture
def run(variables):
    """A function that runs the command with those variables, changed by any keyword arguments."""
    return lambda *arguments, **changes: quoth(*arguments, **variables | changes)


def succeeded(result):
    """Assert that a command succeeded with nothing on stderr, and return its output."""
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


def learn(profile, voice, utterance):
    """Give a voice a made-up voiceprint, as if learned from this utterance."""
    profile.voice_store.learn(voice, utterance, Voiceprint(np.full(256, 1 / 16, np.float32), 3), MONDAY)


@pytest.fixture
def recording(tmp_path):
    """An audio file in which two people each say one sentence."""
    return write(tmp_path / "kitchen.m4a", talk(SPARE_KEY, TRAIN, pause=0.3), "aac", 44_100, "stereo")


def test_a_file_is_heard_offline_then_sent_and_its_voices_can_be_edited(run, recording, server, scope):
    dead_address = f"127.0.0.1:{free_port()}"
    heard = run("listen", "--file", recording, "--time", "2026-03-02T09:00+01:00", "--json", QUOTH_SERVER=dead_address)
    assert heard.returncode == 0
    assert "2 writes kept" in heard.stderr

    ana, ben = map(json.loads, heard.stdout.splitlines())
    assert_one_line(run("outbox", "send"), f"holds 2 writes for {dead_address}")
    assert succeeded(run("outbox", "send", "--server", server.address)).startswith("Sent 2 writes")

    assert "Ana" in succeeded(run("voices", "rename", ana["speaker"], "Ana"))
    evidence = scope.recall("spare key").evidence[0]
    assert (evidence.text, evidence.speaker) == (SPARE_KEY_TEXT, "Ana")
    assert evidence.time.isoformat().startswith("2026-03-02T09:00:0")

    succeeded(run("voices", "correct", ben["external_id"], "ana"))
    assert [record.speaker for record in scope.records()] == ["Ana", "Ana"]


def test_a_stored_utterance_can_go_to_someone_new_who_can_be_renamed_once_forgotten(run, profile, scope):
    scope.remember("Hello.", speaker="voice-1", external_id="hello")
    learn(profile, "voice-1", "hello")
    assert_one_line(run("voices", "correct", "missing", "voice-1"), "no utterance")
    succeeded(run("voices", "correct", "hello", "Cora", "--new"))
    assert run("voices", "forget", "Cora").returncode == 0
    assert profile.voices() == []
    succeeded(run("voices", "rename", "Cora", "Corinne", "--json"))
    assert scope.get(external_id="hello").speaker == "Corinne"


def test_held_speech_keeps_its_destination_and_discarded_text_takes_its_print_along(run, server, key, profile):
    (profile.folder / "destination").write_text("elsewhere")
    profile.pending_audio.add(Segment(silence(2), "held", 0, MONDAY, "s"), "no memory")
    assert_one_line(run("voices", "rename", "voice-1", "Ana"), "2 s of speech for elsewhere")

    learn(profile, "voice-1", profile.writes.remember("Hello."))
    linked = {"QUOTH_SERVER": Pairing(server.address, "home", key).link, "QUOTH_SCOPE": ""}
    assert "voice-1" in succeeded(run("voices", **linked))
    assert succeeded(run("outbox", "discard", 1, 10**20, **linked)) == "Discarded 1 write.\n"
    assert profile.voices() == []


def test_a_dry_run_knows_the_enrolled_owner_and_keeps_nothing(run, recording, profile, scope, tmp_path):
    sample = write(tmp_path / "me.flac", talk("ana: I am reading a few words so that this computer learns my voice."))
    assert json.loads(run("voices", "enrol", "Ana", "--file", sample, "--json").stdout)["owner"]
    leftover = profile.folder / "dry-run-killed"
    leftover.mkdir()
    (leftover / "lock").touch()

    lines = run("listen", "--file", recording, "--dry-run", "--recogniser", "onnx").stdout.splitlines()
    assert lines[0].endswith(f" Ana: {SPARE_KEY_TEXT}")
    assert " voice-" in lines[1]
    assert list(scope.records()) == profile.outbox.pending() == []
    assert len(profile.voices()) == 1
    assert not list(profile.folder.glob("dry-run-*"))


def test_bad_files_and_options_get_one_line(run, tmp_path):
    (tmp_path / "notes.mp3").write_text("Not a recording.")
    assert_one_line(run("listen", "--file", tmp_path / "notes.mp3"), "notes.mp3 is not audio")
    assert_one_line(run("listen", "--time", "2026-03-02"), "--time is for a --file")
    assert_one_line(run("listen", "--retry", QUOTH_BUNDLE=str(tmp_path)), "quoth bundle build")
    assert_one_line(run("listen", "--file", tmp_path / "notes.mp3", "--time", "9999-12-31T23:59:59Z"), "year 9999")
    assert "no voices" in run("voices", "--data", tmp_path, QUOTH_PROFILE=str(tmp_path / "none")).stderr
    assert not (tmp_path / "none").exists()


@pytest.fixture
def sound_server():
    """A PulseAudio of its own, whose default microphone hears whatever is played."""
    with tempfile.TemporaryDirectory() as folder:  # A socket's path must be short.
        variables = {"PULSE_SERVER": f"unix:{folder}/socket", "PULSE_RUNTIME_PATH": folder, "HOME": folder}
        modules = ["module-null-sink", f"module-native-protocol-unix auth-anonymous=1 socket={folder}/socket"]
        command = [program("pulseaudio"), "-n", "--exit-idle-time=-1", *(f"--load={module}" for module in modules)]
        with subprocess.Popen(command, env=os.environ | variables, stderr=subprocess.DEVNULL) as process:
            eventually(Path(folder, "socket").exists)
            yield variables
            process.kill()


def test_the_microphone_gives_a_live_transcript_until_ctrl_c(variables, sound_server, scope, tmp_path):
    environment = os.environ | variables | sound_server
    speech = np.concatenate([silence(2), talk(SPARE_KEY)])  # The sink takes a moment to wake.
    played = write(tmp_path / "a.wav", speech)
    command = [sys.executable, "-m", "quoth", "listen", "--microphone", "pulse"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=environment, **pipes) as listening:
        try:
            assert "Recognising on" in listening.stderr.readline()
            assert "Listening" in listening.stderr.readline()
            subprocess.run([program("paplay"), played], env=environment, check=True)
            assert listening.stdout.readline().endswith(f": {SPARE_KEY_TEXT}\n")
            assert eventually(lambda: texts(scope.records())) == [SPARE_KEY_TEXT]
            listening.send_signal(signal.SIGINT)
            assert listening.wait() == 0
        finally:
            listening.kill()


def test_a_server_that_never_answers_does_not_delay_capture_and_a_hangup_stops_it(variables, sound_server):
    with socket.create_server(("127.0.0.1", 0)) as mute:
        environment = os.environ | variables | sound_server | {"QUOTH_SERVER": f"127.0.0.1:{mute.getsockname()[1]}"}
        command = [sys.executable, "-m", "quoth", "listen", "--microphone", "pulse", "--recogniser", "onnx"]
        # The tests may run under nohup, which ignores the signal.
        heed_hangups = functools.partial(signal.signal, signal.SIGHUP, signal.SIG_DFL)
        with subprocess.Popen(
            command, env=environment, stderr=subprocess.PIPE, text=True, preexec_fn=heed_hangups
        ) as listening:
            try:
                assert "Recognising on" in listening.stderr.readline()
                assert "Listening" in listening.stderr.readline()  # Not the note that the server did not answer.
                mute.close()
                listening.send_signal(signal.SIGHUP)
                assert listening.wait() == 0
            finally:
                listening.kill()
