"""Real servers, commands and endpoints for tests, all on loopback."""

import contextlib
import io
import json
import logging
import os
import re
import shutil
import socket
import subprocess
import sys
import threading
import time
import zlib
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from unittest import mock

import pytest

from quoth import Memory, Record
from quoth_cli.main import main

ROOT = Path(__file__).parents[2]
MONDAY = datetime(2026, 3, 2, 9, 0, tzinfo=UTC)
PUMP = (
    "The cellar pump is leaking at the seal again.",
    "The plumber replaced the seal on the cellar pump.",
    "The cellar pump runs quietly since the seal was changed.",
    "I ordered a spare seal for the cellar pump.",
)
"""Related enough to be summed up."""

_NEED_A_PROCESS = {"--help", "--version", "hook", "mcp", "serve"}
"""These take over the process's signals, log, garbage collector or exit."""
_READ_AT_START = {"BROWSER", "TZ"}
"""A process reads these variables once."""

_THINGS = "kettle ladder violin garden printer harbour orchard bicycle lantern notebook".split()
_STATES = "needs a clean|was moved upstairs|looks fine|arrived late|is on the list|was lent out|got repainted".split(
    "|"
)


def filler(count, **fields):
    """Distinct, dull notes."""
    return [Record(f"The {_THINGS[n % 10]} {_STATES[n % 7]}, note {n}.", **fields) for n in range(count)]


def conversation(session, *turns, start=MONDAY):
    """Records from "Speaker: text" lines, a minute apart."""
    return [
        Record(text, speaker=speaker, session=session, time=start + timedelta(minutes=n))
        for n, (speaker, text) in enumerate(turn.split(": ", 1) for turn in turns)
    ]


def texts(items):
    return [item.text for item in items]


def eventually(condition, seconds=90):
    """Wait for something that must happen. The limit only keeps a failure from hanging."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.05)
    return result


def files_holding(folder, needle):
    """Searched by another process, since closing a database file here would drop this one's SQLite locks."""
    script = "import sys, pathlib as p; print(*(f.name for f in p.Path(sys.argv[1]).rglob('*') if f.is_file() and sys.argv[2].encode() in f.read_bytes().lower()))"  # noqa: E501
    return subprocess.check_output([sys.executable, "-c", script, folder, needle.lower()], text=True).split()


def program(name, *folders):
    """The path of a system program. Its absence skips a test, but fails it in CI."""
    found = shutil.which(name) or shutil.which(name, path=os.pathsep.join(map(str, folders)))
    if found is None:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"{name} is not installed")
    return found


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def quoth(*arguments, stdin=None, **variables):
    """Run the command in this process, with some environment variables, and return what `subprocess.run` would.

    That saves a start of Python and a load of the model. A command that needs a process to itself gets one.
    """
    arguments = [str(argument) for argument in arguments]
    if arguments[0] in _NEED_A_PROCESS or variables.keys() & _READ_AT_START:
        return quoth_process(*arguments, stdin=stdin, **variables)

    streams = {
        "stdin": io.TextIOWrapper(io.BufferedReader(io.BytesIO((stdin or "").encode()))),
        "stdout": io.TextIOWrapper(io.BytesIO(), write_through=True),
        "stderr": io.TextIOWrapper(io.BytesIO(), write_through=True),
    }
    status = 0
    with (
        mock.patch.dict(os.environ, {name: str(value) for name, value in variables.items()}),
        mock.patch.multiple(sys, argv=["quoth", *arguments], **streams),
        mock.patch.object(logging.root, "handlers", []),  # So that a warning reaches stderr, as in a process.
    ):
        try:
            main()
        except SystemExit as ended:
            status = ended.code or 0
    output = [streams[name].buffer.getvalue().decode() for name in ("stdout", "stderr")]
    return subprocess.CompletedProcess(arguments, status, *output)


def quoth_process(*arguments, stdin=None, **variables):
    """Run the command in a new Python process, as a user does."""
    command = [sys.executable, "-m", "quoth", *map(str, arguments)]
    return subprocess.run(command, input=stdin, capture_output=True, text=True, env=os.environ | variables, check=False)


def assert_one_line(result, *parts):
    assert result.returncode == 1
    assert len(result.stderr.splitlines()) == 1, result.stderr
    for part in parts:
        assert part in result.stderr


class ServerProcess:
    """`quoth serve`, which comes back on the same port when started again."""

    forker = None
    """If set, servers are forks of it, which start much sooner. Benchmarks leave it unset."""

    def __init__(self, folder, *flags, postgres=None, database=None):
        """With `postgres`, its data is in a new database there, or in `database`."""
        self.postgres, self.database = postgres, database or (postgres and postgres.new_database())
        self.place = ("--data", folder, *(("--database", self.database) if self.database else ()))
        self.folder, self.flags, self.address = Path(folder), flags, "127.0.0.1:0"
        self.log_file = self.folder.with_suffix(".log")

    def start(self):
        arguments = ["serve", *self.place, "--listen", self.address, *self.flags]
        if self.forker:
            self.process = self.forker.start(arguments, self.log_file)
        else:
            with self.log_file.open("w") as log:
                self.process = subprocess.Popen([sys.executable, "-m", "quoth", *arguments], stderr=log, stdout=log)
        eventually(
            lambda: "Listening on" in self.log or "Working on" in self.log or self.process.poll() is not None, 240
        )
        assert self.process.poll() is None, self.log
        if listening := re.search(r'Listening on ([^\s"]+)', self.log):
            self.address = listening[1]
        return self

    def holding(self, needle):
        """The files that hold some text, and on PostgreSQL the rows of its dump."""
        rows = self.postgres.dump(self.database).lower().splitlines() if self.postgres else ()
        return [*files_holding(self.folder, needle), *(row for row in rows if needle.lower() in row)]

    @property
    def log(self):
        return self.log_file.read_text()

    @property
    def url(self):
        return re.search(r'HTTP is at ([^\s"]+)', self.log)[1]

    @property
    def key(self):
        return (self.folder / "admin.key").read_text().strip()

    def connect(self, **options):
        return Memory.connect(self.address, **{"key": self.key, **options})

    def kill(self):
        self.process.kill()
        self.process.wait()

    def stop(self):
        self.process.terminate()
        return self.process.wait(60)

    __enter__ = start

    def __exit__(self, *_):
        self.kill()


class Endpoint(ThreadingHTTPServer):
    """An OpenAI-compatible endpoint that can fail or stall. Its vectors count words, unless given a real model."""

    def __init__(self, embed=None):
        super().__init__(("127.0.0.1", 0), _EndpointHandler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.embed = embed or _count_words
        self.requests = []
        self.fault = None
        """An HTTP status, or bytes to send in place of the answer."""
        self.stall_on = None
        self.released = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    @property
    def settings(self):
        return {"embedder": "counted-words", "embedder_url": self.url}

    def stalled(self):
        return sum(self.stall_on in " ".join(body["input"]) for _, body in self.requests)

    def __exit__(self, *_):
        self.released.set()
        self.shutdown()
        self.server_close()


class _EndpointHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        server, body = self.server, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        server.requests.append((self.headers, body))
        if server.stall_on and server.stall_on in " ".join(body["input"]):
            server.released.wait()
        rows = [{"index": n, "embedding": vector} for n, vector in enumerate(server.embed(body["input"]))]
        answer = server.fault if isinstance(server.fault, bytes) else json.dumps({"data": rows[::-1]}).encode()
        with contextlib.suppress(ConnectionError):
            self.send_response(
                404 if self.path != "/v1/embeddings" else server.fault if isinstance(server.fault, int) else 200
            )
            self.end_headers()
            self.wfile.write(answer)

    def log_message(self, *_):
        pass


class ChatEndpoint(ThreadingHTTPServer):
    """For faults only. It gives its `answers` in turn: text, an HTTP status, or None to say nothing until it closes."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _ChatHandler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.answers, self.requests, self.closed = [], [], threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_):
        self.closed.set()
        self.shutdown()
        self.server_close()


class _ChatHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b'{"data": [{"id": "large"}]}')

    def do_POST(self):
        self.server.requests.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        if (answer := self.server.answers.pop(0)) is None:
            self.server.closed.wait()
            return
        usage = {"prompt_tokens": 1000, "completion_tokens": 100}
        self.send_response(answer if isinstance(answer, int) else 200)
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [{"message": {"content": answer}}], "usage": usage}).encode())

    def log_message(self, *_):
        pass


def _count_words(inputs):
    vectors = [[0.01] * 64 for _ in inputs]
    for vector, text in zip(vectors, inputs, strict=True):
        for word in re.findall(r"\w+", text.lower()):
            vector[zlib.crc32(word.encode()) % 64] += 1
    return vectors
