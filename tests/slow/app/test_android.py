"""The staged app in its two processes, with its own Java and the phone's libraries, over stand-ins for Android."""

import contextlib
import os
import subprocess

import pytest

from slow.app.apk import Apk
from slow.app.window import Window
from support.harness import eventually, files_holding

SPARE_KEY = "ana: I put the spare key under the blue flower pot."


@pytest.fixture(scope="module")
def apk(tmp_path_factory, java_classes, bundle):
    return Apk(tmp_path_factory.mktemp("apk"), java_classes, bundle)


class Phone:
    """An Android phone of one API level, which runs the app's two processes."""

    def __init__(self, apk, display, room, api_level):
        self._apk = apk
        self._display = display
        self._room = room
        self._variables = apk.variables(room, api_level)

    def activity(self):
        """Return the app's window, to be opened by a `with` block."""
        return Window(self._display, self._room, self._apk.activity(), **self._variables)

    @contextlib.contextmanager
    def service(self):
        """Wait until the app asks for the listening service, and run it for the length of the block."""
        eventually(lambda: self._room.has("service"))
        self._room.remove("service")
        with (self._room.folder / "app.log").open("a") as log:
            process = subprocess.Popen(self._apk.service(), env=os.environ | self._variables, stdout=log, stderr=log)
        with process:
            try:
                yield process
            finally:
                process.kill()

    def notifies(self, title):
        """Wait for the notification to have this title, and return its other lines."""
        notification = self._room.folder / "notification"
        eventually(lambda: notification.exists() and notification.read_text().startswith(f"{title}\n"))
        return notification.read_text().splitlines()[1:]


def test_the_service_listens_on_without_the_window_and_the_key_is_only_ever_sealed(apk, display, room, home, pairing):
    phone = Phone(apk, display, room, "36")
    room.put("link", pairing.link.encode())
    room.put("refusing")
    with contextlib.ExitStack() as services:
        with phone.activity() as app:
            app.tap("Pair$", "Start listening")
            app.see("Quoth may not use the microphone")
            assert not room.has("service")
            room.remove("refusing")
            app.tap("Start listening")
            service = services.enter_context(phone.service())
            app.see("Listening$")
            assert phone.notifies("Listening") == ["Only text leaves this phone.", "Pause", "Stop"]
            assert all(map(room.has, ["POST_NOTIFICATIONS", "awake", "padding"]))

            room.put("taken")
            app.see("Not hearing since .*another app has the microphone")
            room.remove("taken")
            app.see("Missed ")
            room.hand_over("tap", b"Pause")
            app.see("Paused")
            eventually(lambda: not room.has("recording") and not room.has("awake"))

        room.hand_over("swipe", b"")
        assert "Resume" in phone.notifies("Paused")
        room.hand_over("tap", b"Resume")
        room.say(SPARE_KEY)
        assert "flower pot" in eventually(lambda: list(home.records()))[0].text

        room.hand_over("tap", b"Stop")
        assert service.wait(60) == 0, app.log
    assert not room.has("notification")
    assert not room.has("recording")
    assert "flower pot" not in app.log
    assert files_holding(room.folder, "flower pot") == ["journal.db"]
    assert files_holding(room.folder, pairing.key) == []


def test_the_oldest_android_picks_a_file_and_outlives_a_killed_service_and_a_lost_keystore(apk, display, room, pairing):
    phone = Phone(apk, display, room, "24")
    with phone.activity() as app:
        app.pair(pairing.link)
        app.tap("Settings", "Models", "Pick a file")
        app.see("Standard")
        room.put("notes.txt", b"not a zip")
        room.put("picked", bytes(room.folder / "notes.txt"))
        app.tap("Models", "Pick a file")
        app.see(".*not a whole zip")
        assert not files_holding(room.app_folder, "not a zip")

        app.tap("Close", "Listen$", "Start listening")
        with phone.service():
            app.see("Listening$")
            assert "Pause" in phone.notifies("Listening")
            eventually(lambda: room.has("recording"))
            room.put("taken")
            app.see("Not hearing since")
        app.see("The system ended listening")
        app.see_no("Not hearing since")

    room.remove("keystore")
    with phone.activity() as app:
        app.see("The Keystore can no longer open the key.*pair again")
        app.pair(pairing.link)
        app.see("Missed ")
