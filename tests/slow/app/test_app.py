"""The desktop app in a real window, with real models and a real server."""

import json
import os
import re
import subprocess
import sys
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from quoth import Pairing, Record
from quoth_edge.profile import Profile
from quoth_edge.segmenter import Segment
from quoth_mobile.preferences import Preferences
from slow.app.window import Window, python
from support.command import assert_one_line, quoth
from support.harness import eventually, files_holding, free_port
from support.samples import MONDAY, conversation
from support.speech import say

SPARE_KEY = "ana: I put the spare key under the blue flower pot next to the garden door."
PLUMBER = "ben: The plumber is coming on Thursday morning to repair the kitchen sink."
PASSPORT = "ana: My passport is in the bottom drawer of the desk in the bedroom."
TICKETS = "ben: We should buy the train tickets before the prices go up again."


@pytest.fixture
def launch(display, room, bundle):
    """A function that returns a new window of the app, to be opened by a `with` block."""
    return lambda: Window(display, room, python("driven_app.py", room.folder, bundle.folder))


@pytest.fixture
def app(launch, pairing):
    """An open window of the app, paired with the `home` scope."""
    with launch() as window:
        window.pair(pairing.link)
        yield window


def profile_of(room):
    """Open the profile of the scope that the app is paired with."""
    destination = Preferences(room.app_folder).current_destination()
    return Profile(destination.folder, destination.scope)


def find_record(scope, word):
    """Return the first record that holds a lower-case word or phrase, or None."""
    return next((record for record in scope.records() if word in record.text.lower()), None)


def stored_speaker(scope, word):
    """Return the speaker of the first record that holds a word, or None until there is such a record."""
    record = find_record(scope, word)
    return record.speaker if record else None


def test_speech_is_captured_named_and_recalled_and_outlasts_the_server_being_away(launch, room, home_server, home):
    options = ["--data", home_server.folder, "--scope", home.name, "--address", home_server.address, "--json"]
    link = json.loads(quoth("pair", *options).stdout)["link"]
    with launch() as app:
        app.paste_link(link)
        app.see(re.escape(home_server.address))
        app.tap("Pair$")
        app.listen()
        room.say(SPARE_KEY, PLUMBER)
        first = app.speaker_of(".*spare key")
        second = app.speaker_of(".*plumber")
        assert first != second

        app.tap("Speakers", first, "Rename")
        app.fill("Name$", "Ana")
        app.press("Return")
        eventually(lambda: stored_speaker(home, "spare key") == "Ana")

        app.tap("Ask$")
        app.fill("What do you want", "Where is the spare key?")
        app.press("Return")
        assert app.speaker_of("“.*flower pot") == "Ana"

        home_server.stop()
        app.tap("Listen$")
        room.say(PASSPORT, TICKETS)
        assert app.speaker_of(".*passport") == "Ana"
        app.see("Offline · 2 waiting")

        for sent_or_not in ("plumber", "tickets"):
            app.tap(f".*{sent_or_not}", "Delete", "Erase")
            app.see("Listening$")
            app.see_no(f".*{sent_or_not}")
            eventually(lambda word=sent_or_not: not files_holding(room.app_folder, word))
        app.tap("Ask$")
        app.see("Asking needs the server")
        app.tap("History")
        app.fill("Search", "ana drawer")
        app.see_no(".*spare key")
        app.see(".*passport")

    with launch() as app:
        app.see("Offline · 3 waiting")
        app.see("Not listening")
        home_server.start()
        app.see("All sent")
    assert [record.speaker for record in home.records()] == ["Ana", "Ana"]
    assert find_record(home, "passport")
    assert not any(secret in app.log for secret in (Pairing.parse(link).key, "passport"))


def test_the_owner_is_enrolled_and_a_wrong_speaker_is_corrected_merged_and_forgotten(app, room, home):
    app.tap("Speakers", "Enrol my voice")
    app.fill("Your name", "Ana")
    app.tap("Begin")
    app.see("Keep talking")
    lunch = "ana: Yesterday I had soup and bread for lunch, and then I walked along the river."
    room.say(PASSPORT, lunch, SPARE_KEY, SPARE_KEY)
    app.see("You · ")
    assert not list(home.records())

    app.tap("Listen$")
    app.listen()
    room.say(SPARE_KEY, PLUMBER, TICKETS)
    assert app.speaker_of(".*spare key") == "Ana"
    stranger = app.speaker_of(".*tickets")
    assert stranger.startswith("Voice ")

    app.tap("Stop", ".*plumber", "Someone else said this", "Ana$")
    eventually(lambda: stored_speaker(home, "plumber") == "Ana")
    assert [speaker.name for speaker in home.speakers() if speaker.owner] == ["Ana"]

    app.tap("Speakers", stranger, "Merge with another", "Ana$", "Merge$")
    eventually(lambda: find_record(home, "tickets").speaker == "Ana")
    app.see_no(stranger)
    app.tap("Ana$", "Undo merging")
    eventually(lambda: find_record(home, "tickets").speaker != "Ana")
    app.see(stranger)
    app.tap("Ana$", "Forget this voice", "Forget$")
    app.see_no("You · ")
    app.tap("History")
    assert app.speaker_of(".*spare key") == "Ana"

    app.tap(".*tickets", "Someone else said this", "Someone new")
    app.fill("Name$", "Ben")
    app.press("Return")
    eventually(lambda: find_record(home, "tickets").speaker == "Ben")


def test_an_answer_shows_the_relevant_quotes_and_the_rest_on_request(app, home):
    notes = ["The spare key is under the flower pot.", "Trains are running late."]
    home.ingest(Record(text, speaker="Ana") for text in notes)
    app.tap("Ask$")
    app.fill("What do you want", "Where is the spare key?")
    app.press("Return")
    app.see("“.*flower pot")
    app.see_no("“Trains")
    app.tap("Show 1 less relevant")
    app.see("“Trains")

    app.tap("Where is the spare key")
    app.send("key", "ctrl+a", "BackSpace")
    app.fill("What do you want", "What is my blood type?")
    app.press("Return")
    app.see("Nothing found")
    app.see_no("“")
    app.tap("Show 2 less relevant")
    app.see("“.*flower pot")


def test_open_commitments_are_listed_and_can_be_marked_as_done(app, home):
    home.remember("I'll send the report by Friday.", speaker="Ana", time=MONDAY, wait=True)
    eventually(home.commitments)
    app.tap("Ask$")
    assert app.speaker_of("Send the report") == "Ana"
    app.see("Overdue · Fri 6 Mar")
    app.tap("Send the report", "Mark as done")
    app.see("Ask about anything said")
    assert home.commitments() == []


def test_failed_speech_is_retried_and_capture_outlasts_a_pause_and_a_lost_microphone(app, room):
    segment = Segment(say(*PASSPORT.split(": ")), "held", 0, datetime.now(UTC), "s")
    profile_of(room).pending_audio.add(segment, "no memory")
    app.see(".* of speech could not be recognised.*no memory")
    app.tap("Retry")
    app.see_no(".*could not be recognised")
    app.listen()
    app.see(".*passport")

    app.tap("Pause")
    app.see("Paused")
    app.tap("Resume")
    app.see("Listening$")
    room.put("taken")
    app.see("Not hearing since .*another app has the microphone")
    app.see("Waiting for the microphone")
    room.remove("taken")
    app.see("Missed .*another app has the microphone")
    room.say(SPARE_KEY)
    app.see(".*spare key")


def test_a_link_that_cannot_work_says_why_and_pairs_nothing(launch, room, pairing):
    with launch() as app:
        app.fill("quoth://", "hello")
        app.press("Return")
        app.see("That is not a pairing link")
        app.paste_link(pairing.link[:-40])
        app.see("The pairing link is cut short")
        for change, reason in [
            ({"key": pairing.key[:-2]}, ".*key"),
            ({"scope": "another"}, ".*another"),
            ({"address": f"127.0.0.1:{free_port()}"}, ".*cannot reach"),
            ({"certificate": None}, ".*certificate"),
        ]:
            room.open_link(replace(pairing, **change).link)
            app.tap("Pair$")
            app.see("That did not work")
            app.see(reason)
            app.tap("Close")
        room.open_link(replace(pairing, tls=False).link)
        app.see("This link has no encryption")
        app.press("Escape")
        app.see("Pair with your server")
    assert Preferences(room.app_folder).destinations() == []


def test_what_waits_behind_a_revoked_key_is_sent_after_pairing_again(app, room, admin, home, pairing):
    admin.revoke_key(next(key.id for key in admin.keys() if key.name == home.name))
    profile_of(room).writes.remember(SPARE_KEY)
    app.see("Key refused · 1 waiting")
    app.tap("Pair again")
    app.paste_link(Pairing.create(admin, home.name, address=pairing.address).link)
    app.tap("Pair$")
    app.see("All sent")
    assert find_record(home, "spare key")
    assert not files_holding(room.app_folder, pairing.key)


def test_history_follows_the_server_and_unpairing_erases_it_with_the_key(app, room, home, pairing):
    home.ingest(conversation("s", "Ana: The safe opens with marmalade.", "Ben: And the gate with porridge."))
    app.tap("History")
    app.see(".*porridge")
    home.delete([find_record(home, "porridge").record_id])
    app.tap("Ask$", "History")
    app.see_no(".*porridge")
    assert files_holding(room.app_folder, "marmalade")

    app.tap("Settings", "Unpair", "Erase$")
    app.see("Pair with your server")
    assert not files_holding(room.app_folder, "marmalade")
    assert not files_holding(room.app_folder, pairing.key)
    assert find_record(home, "marmalade")


def test_text_in_any_script_is_shown_as_it_is_and_never_as_markup(app, home):
    name = "[color=#f00]Eve[/color]"
    lines = ["[b]bold[/b] [size=x] [font=/nowhere]&bl; secret", "مرحبا 你好 नमस्ते 🙂 a\u202eb", "x" * 3000, "a\tb\n\nc"]
    home.ingest([Record(line, speaker=name) for line in reversed(lines)], wait=True)
    app.tap("History")
    assert app.speaker_of(re.escape(lines[0])) == name
    app.see(re.escape(lines[1]))

    shown = app.labels()
    app.tap(re.escape(lines[0]))
    app.see("Copy")
    shown += app.labels()
    app.press("Escape")
    app.tap("Ask$")
    app.fill("What do you want", "[b]bold secret")
    app.press("Return")
    app.see(re.escape(f"“{lines[0]}”"))
    assert not any(label.markup for label in shown + app.labels())


def test_a_language_and_a_bundle_are_picked_and_the_self_test_tells_what_works(app, room, bundle):
    archive = room.folder / "models.zip"
    archive.write_text("not a zip")
    app.tap("Settings", "Language")
    app.fill("Search", "Wel")
    app.tap("Welsh")
    eventually(lambda: Preferences(room.app_folder).language() == "cy")

    app.tap("Models")
    app.fill("The file's path", str(archive))
    app.press("Return")
    app.see(".*not a whole zip")
    bundle.write_zip(archive)
    app.tap("Close", "Models")
    app.fill("The file's path", str(archive))
    app.press("Return")
    app.see(r"openai/whisper-base, \d+ MB")
    archive.unlink()

    app.tap("Self-test")
    room.say(SPARE_KEY)
    app.see("Everything works")
    app.see(".*answered over TLS")

    (room.app_folder / "bundle/voice.onnx").write_bytes(b"")
    app.tap("Close", "Self-test")
    app.see("2 of 3 checks failed")
    app.see("It gives only silence")
    app.see(".*voice.onnx is cut short")
    app.tap("Close", "Models", "Go back to the standard ones")
    app.see("Standard")


def test_what_the_server_refuses_shows_and_goes_to_no_other_server_unasked(app, room, admin, home, pairing):
    home.remember("The first text.", external_id="taken")
    profile_of(room).writes.remember("The safe opens with marmalade.", external_id="taken")
    app.tap("1 refused")
    app.see("The safe opens with marmalade")
    app.press("Escape")

    tenant = admin.create_tenant(home.name).name
    elsewhere = replace(pairing, key=admin.create_key(permissions=["read", "write"], tenant=tenant).secret)
    room.open_link(elsewhere.link)
    app.tap("Pair$", "Different")
    app.see("All sent")
    app.tap("Settings")
    app.see(f"{home.name} · 1 unsent")
    with elsewhere.connect() as memory:
        assert not list(memory.scopes())

    room.open_link(pairing.link)
    app.tap("Pair$", "1 refused", "Discard", "Erase$")
    app.see("All sent")
    assert not files_holding(room.app_folder, "marmalade")


def test_the_command_says_in_one_line_why_it_cannot_start(display, tmp_path):
    (tmp_path / "file").touch()
    command = [sys.executable, "-m", "quoth_mobile", "--folder", tmp_path / "file"]
    for name, why in [("", "no display"), (display, "as the app's settings")]:
        variables = os.environ | {"DISPLAY": name, "WAYLAND_DISPLAY": "", "SDL_VIDEODRIVER": ""}
        assert_one_line(subprocess.run(command, env=variables, capture_output=True, text=True, check=False), why)
