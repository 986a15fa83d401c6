"""The desktop app with a microphone that plays files. It says on stdout what is on its screen when stdin asks."""

import json
import sys
import threading
from pathlib import Path

import numpy as np

from quoth_edge.bundle import Bundle
from quoth_edge.microphone import MicrophoneLost
from quoth_mobile.desktop import DesktopHost
from quoth_mobile.ui import run
from speech import PlayedMicrophone

ROOM, BUNDLE = map(Path, sys.argv[1:3])


class RoomMicrophone(PlayedMicrophone):
    """Plays each speech.npy that appears in the room, and is lost while a file named "taken" is there."""

    def read(self):
        if (ROOM / "taken").exists():
            raise MicrophoneLost("another app has the microphone")
        if (played := ROOM / "speech.npy").exists():
            self.samples, self.position = np.load(played), 0
            played.unlink()
        return super().read()


class RoomHost(DesktopHost):
    def standard_bundle(self, progress):
        return Bundle.open(BUNDLE)

    def microphone(self):
        return RoomMicrophone(np.zeros(0, np.float32))


def shown(widget):
    """Each text with its place in the window. A sheet hides what is under it."""
    from kivy.core.window import Window

    if text := getattr(widget, "text", "") or getattr(widget, "hint_text", ""):
        x, y = widget.to_window(*widget.center)
        yield text, round(x), round(Window.height - y)
    sheet = getattr(widget, "sheet", None)
    for child in [sheet] if sheet else reversed(widget.children):
        yield from shown(child)


def answer(request):
    from kivy.app import App
    from kivy.core.clipboard import Clipboard

    if "copy" in request:
        Clipboard.copy(request["copy"])
    if "open" in request:
        host._link = request["open"]
    print(json.dumps(list(shown(App.get_running_app().root))), flush=True)


def serve():
    for line in sys.stdin:
        while not getattr(sys.modules.get("quoth_mobile.ui.app"), "QuothApp", None):
            threading.Event().wait(0.05)
        from kivy.clock import Clock

        Clock.schedule_once(lambda _, line=line: answer(json.loads(line)), 0.02)
    from kivy.app import App
    from kivy.clock import Clock

    Clock.schedule_once(lambda _: App.get_running_app().stop())


host = RoomHost(ROOM / "app")
threading.Thread(target=serve, daemon=True).start()
run(host)
