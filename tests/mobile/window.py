"""Using the app as a person does: reading its window, and sending it real clicks and keys."""

import contextlib
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np

from harness import ROOT, eventually, program


@contextlib.contextmanager
def display(*options, size="400x820"):
    """A new X server's name."""
    command = [program("Xvfb"), "-displayfd", "1", "-nolisten", "tcp", "-screen", "0", f"{size}x24", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            yield f":{server.stdout.readline().strip()}"
        finally:
            server.terminate()


class Window:
    def __init__(self, display, room, bundle):
        self.room, self.folder, self.log_file = room, room / "app", room / "app.log"
        self._xdotool = program("xdotool")
        self._environment = os.environ | {"DISPLAY": display, "PYTHONPATH": str(ROOT / "tests"), "WAYLAND_DISPLAY": ""}
        self._command = [sys.executable, Path(__file__).with_name("driven_app.py"), room, bundle.folder]

    def __enter__(self):
        with self.log_file.open("a") as log:
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": log}
            self._process = subprocess.Popen(self._command, env=self._environment, text=True, **pipes)
        eventually(self.texts)
        self.id = re.search(r"window:(\d+)", self._send("getmouselocation"))[1]
        self._send("windowfocus", self.id)  # There is no window manager to do it.
        return self

    def __exit__(self, failure, *_):
        with self._process:
            if failure:
                self._process.kill()
        assert failure or self._process.returncode == 0, self.log_file.read_text()

    def texts(self):
        return [text for text, _, _ in self._request()]

    def see(self, pattern):
        """Wait for a text that matches from its start, and return it."""
        return self._find(pattern)[0]

    def see_no(self, pattern):
        eventually(lambda: not any(re.match(pattern, text) for text in self.texts()), 30)

    def tap(self, pattern):
        """The last text that matches, once it has stopped moving."""
        found = self._find(pattern)
        while found != (found := self._find(pattern)):
            pass
        self._send("mousemove", found[1], found[2], "click", 1)
        self._request()
        self._request()

    def fill(self, hint, text):
        self.tap(hint)
        self._send("type", "--", text)
        self.see(re.escape(text) + "$")

    def press(self, key):
        self._send("key", key)

    def copy(self, text):
        self._request(copy=text)

    def open_link(self, link):
        """As when a phone's camera app hands one over."""
        self._request(open=link)

    def play(self, samples):
        np.save(self.room / "draft.npy", samples)
        (self.room / "draft.npy").rename(self.room / "speech.npy")

    def _find(self, pattern):
        try:
            return eventually(lambda: [item for item in self._request() if re.match(pattern, item[0], re.S)], 60)[-1]
        except AssertionError:
            raise AssertionError(f"{pattern!r} is not among {self.texts()}") from None

    def _request(self, **request):
        print(json.dumps(request), file=self._process.stdin, flush=True)
        answer = self._process.stdout.readline()
        assert answer, self.log_file.read_text()
        return json.loads(answer)

    def _send(self, *arguments):
        return subprocess.check_output([self._xdotool, *map(str, arguments)], env=self._environment, text=True)
