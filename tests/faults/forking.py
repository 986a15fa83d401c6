"""Runs `quoth` commands in forks of a process that has already imported the server.

A new interpreter takes three seconds of CPU to start serving, and would spend most of a fault run doing so. A fork
takes a tenth of that, and has opened no database and no socket before it runs the command like any other process.
"""

import importlib
import json
import os
import signal
import subprocess
import sys
import threading
from datetime import date

import psutil

_SLOW_TO_IMPORT = "quoth_cli.operating quoth_server.server quoth_server.store.migrations aiosqlite asyncpg httpcore"


class Forker:
    def __enter__(self):
        self._lock, pipes = threading.Lock(), {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self._parent = subprocess.Popen([sys.executable, __file__], **pipes, text=True, process_group=0)
        return self

    def __exit__(self, *_):
        self._parent.communicate()

    def run(self, arguments, log):
        """Start a command with its output going to a file, and give its process."""
        log.touch()
        with self._lock:
            print(json.dumps([str(log), *map(str, arguments)]), file=self._parent.stdin, flush=True)
            return psutil.Process(int(self._parent.stdout.readline()))


def _fork_on_request():
    for module in _SLOW_TO_IMPORT.split():
        importlib.import_module(module)
    from quoth_cli.main import main
    from quoth_server.knowledge.rules import extract

    extract("I moved to Oslo last week, and I live in Oslo.", date(2026, 3, 2))  # Compiles the rules' patterns.
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # So that the dead need no reaping.
    for line in sys.stdin:
        if pid := os.fork():
            print(pid, flush=True)
            continue
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        log, *sys.argv[1:] = json.loads(line)
        descriptor = os.open(log, os.O_WRONLY | os.O_APPEND)
        for stream in (sys.stdout, sys.stderr):
            os.dup2(descriptor, stream.fileno())
        sys.exit(main())
    os.killpg(os.getpid(), signal.SIGKILL)  # The run has ended, however it did. This group is its servers and no more.


if __name__ == "__main__":
    _fork_on_request()
