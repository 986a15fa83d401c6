"""Drives the app as a person does, by reading its window and sending it real clicks and keys."""

import contextlib
import json
import os
import re
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from support.harness import ROOT, eventually, program


class Label(NamedTuple):
    """A text in the window, with the position of its centre."""

    text: str
    x: int
    y: int
    markup: bool


@contextlib.contextmanager
def x_server():
    """Run a virtual X server, and yield its display's name."""
    options = ["-displayfd", "1", "-noreset", "-nolisten", "tcp", "-screen", "0", "400x820x24"]
    with subprocess.Popen([program("Xvfb"), *options], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        try:
            yield f":{int(server.stdout.readline())}"
        finally:
            server.terminate()


def python(script, *arguments):
    """Return the command that runs one of this folder's scripts."""
    return [sys.executable, "-P", Path(__file__).with_name(script), *arguments]


class Window:
    """The app's process and its window, open for the length of a `with` block.

    On exit it asserts that the app closed cleanly and logged no unexpected error.
    """

    def __init__(self, display, room, command, **variables):
        self.room = room
        self._command = command
        self._log_file = room.folder / "app.log"
        self._xdotool = program("xdotool")
        defaults = {
            "DISPLAY": display,
            "WAYLAND_DISPLAY": "",
            "PYTHONPATH": str(ROOT / "tests"),
            # Xvfb draws in software, so fewer frames on one thread leave the cores to the other tests.
            "KCFG_GRAPHICS_MAXFPS": "30",
            "LP_NUM_THREADS": "0",
        }
        self._environment = os.environ | defaults | variables

    def __enter__(self):
        with self._log_file.open("a") as log:
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": log}
            self._process = subprocess.Popen(self._command, env=self._environment, text=True, **pipes)
        eventually(self.texts)
        self.id = re.search(r"window:(\d+)", self.send("getmouselocation"))[1]
        self.send("windowfocus", self.id)  # There is no window manager to do it.
        return self

    def __exit__(self, failure, *_):
        with self._process:
            if failure:
                self._process.kill()
        if failure:
            print(self.log, file=sys.stderr)
        else:
            assert self._process.returncode == 0, self.log
            assert "Traceback" not in self.log
            assert "unexpected" not in self.log

    @property
    def log(self):
        return self._log_file.read_text()

    def labels(self, **request):
        """Return the labels that the window shows. With `copy`, first put that text on the clipboard."""
        print(json.dumps(request), file=self._process.stdin, flush=True)
        answer = self._process.stdout.readline()
        assert answer, self.log
        return list(map(Label._make, json.loads(answer)))

    def texts(self):
        return [label.text for label in self.labels()]

    def see(self, pattern):
        """Wait for a text that matches from its start, and return it."""
        return self._find(pattern).text

    def see_no(self, pattern):
        """Wait until no text matches."""
        eventually(lambda: not self._matching(pattern), 60)

    def speaker_of(self, pattern):
        """Return the speaker of the line that matches. A line shows its speaker, its time and then its text."""
        text = self.see(pattern)
        shown = self.texts()
        return shown[shown.index(text) - 2]

    def tap(self, *patterns):
        """For each pattern in turn, click the last text that matches, once it has stopped moving."""
        for pattern in patterns:
            label = self._find_at_rest(pattern)
            self.send("mousemove", label.x, label.y, "click", 1)
            # A scrolling list passes a tap on a little later, once it knows that it is no drag.
            for _ in range(2):
                self.labels()

    def fill(self, hint, text):
        """Tap the field that shows this hint, type the text, and wait for it to appear."""
        self.tap(hint)
        self.send("type", "--delay", 2, "--", text)
        self.see(re.escape(text) + "$")

    def press(self, key):
        self.send("key", key)

    def paste_link(self, link):
        self.labels(copy=link)
        self.tap("Paste")

    def pair(self, link):
        """Open a pairing link, accept it, and wait until the app has nothing left to send."""
        self.room.open_link(link)
        self.see("Pair with this server")
        self.tap("Pair$")
        self.see("All sent")

    def listen(self):
        self.tap("Start listening")
        self.see("Listening$")

    def send(self, *arguments):
        """Run xdotool on the app's display, and return its output."""
        return subprocess.check_output([self._xdotool, *map(str, arguments)], env=self._environment, text=True)

    def _matching(self, pattern):
        return [label for label in self.labels() if re.match(pattern, label.text, re.S | re.I)]

    def _find_at_rest(self, pattern):
        """Return the last label that matches, once two readings in a row agree on it."""
        previous = self._find(pattern)
        while True:
            label = self._find(pattern)
            if label == previous:
                return label
            previous = label

    def _find(self, pattern):
        """Wait for a label that matches, and return the last that does."""
        try:
            return eventually(lambda: self._matching(pattern), 60)[-1]
        except AssertionError:
            raise AssertionError(f"{pattern!r} is not among {self.texts()}") from None
