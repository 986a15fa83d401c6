import json
import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest

from harness import assert_one_line, eventually, free_port, program, quoth, texts
from speech import silence, talk, write

KEY = "ana: The spare key is in the blue tin behind the coffee machine."
TRAIN = "ben: My train leaves at half past nine on Friday morning."


@pytest.fixture
def variables(bundle, server, key, profile):
    return {
        "QUOTH_BUNDLE": str(bundle.folder),
        "QUOTH_PROFILE": str(profile.folder),
        "QUOTH_SERVER": server.address,
        "QUOTH_KEY": key,
        "QUOTH_SCOPE": "home",
    }


@pytest.fixture
def run(variables):
    return lambda *arguments, **changes: quoth(*arguments, **variables | changes)


@pytest.fixture
def recording(tmp_path):
    return write(tmp_path / "kitchen.m4a", talk(KEY, TRAIN, pause=0.3), "aac", 44_100, "stereo")


def test_a_file_is_heard_offline_then_sent_and_its_voices_can_be_edited(run, recording, profile, scope):
    nobody = f"127.0.0.1:{free_port()}"
    heard = run("listen", "--file", recording, "--time", "2026-03-02T09:00+01:00", "--json", QUOTH_SERVER=nobody)
    assert heard.returncode == 0 and "2 writes kept" in heard.stderr
    ana, ben = map(json.loads, heard.stdout.splitlines())
    assert_one_line(run("voices", "rename", ana["speaker"], "Ana"), f"wait for {nobody}")
    assert run("outbox", "send").stdout.startswith("Sent 2 writes")

    assert "Ana" in run("voices", "rename", ana["speaker"], "Ana").stdout
    found = scope.recall("spare key").evidence[0]
    assert (found.text, found.speaker, found.time.isoformat()[:18]) == (KEY[5:], "Ana", "2026-03-02T09:00:0")
    assert run("voices", "correct", ben["external_id"], "ana").returncode == 0
    assert [record.speaker for record in scope.records()] == ["Ana", "Ana"]
    assert run("voices", "forget", "Ana").returncode == 0
    assert profile.voices() == []


def test_a_dry_run_knows_the_enrolled_owner_and_keeps_nothing(run, recording, profile, scope, tmp_path):
    sample = write(tmp_path / "me.flac", talk("ana: I am reading a few words so that this computer learns my voice."))
    assert json.loads(run("voices", "enrol", "Ana", "--file", sample, "--json").stdout)["owner"]
    lines = run("listen", "--file", recording, "--dry-run", "--recogniser", "onnx").stdout.splitlines()
    assert lines[0].endswith(f" Ana: {KEY[5:]}") and " voice-" in lines[1]
    assert list(scope.records()) == profile.outbox.pending() == [] and len(profile.voices()) == 1


def test_bad_files_and_options_get_one_line(run, tmp_path):
    (tmp_path / "notes.mp3").write_text("Not a recording.")
    assert_one_line(run("listen", "--file", tmp_path / "notes.mp3"), "notes.mp3 is not audio")
    assert_one_line(run("listen", "--time", "2026-03-02"), "--time is for a --file")
    assert_one_line(run("listen", "--retry", QUOTH_BUNDLE=str(tmp_path)), "quoth bundle build")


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
    played = write(tmp_path / "a.wav", np.concatenate([silence(2), talk(KEY)]))  # The sink takes a moment to wake.
    command = [sys.executable, "-m", "quoth", "listen", "--microphone", "pulse"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=environment, **pipes) as listening:
        try:
            assert "Listening" in listening.stderr.readline()
            subprocess.run([program("paplay"), played], env=environment, check=True)
            assert listening.stdout.readline().endswith(f": {KEY[5:]}\n")
            assert eventually(lambda: texts(scope.records())) == [KEY[5:]]
            listening.send_signal(signal.SIGINT)
            assert listening.wait() == 0
        finally:
            listening.kill()
