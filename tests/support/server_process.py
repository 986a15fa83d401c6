"""A real `quoth serve` on loopback."""

import re
import subprocess
import sys
from pathlib import Path

from quoth import Memory
from quoth.coding_agents.local_socket import socket_path
from support.harness import eventually, files_holding, reserve_port

_START_SECONDS = 240
_STOP_SECONDS = 60


class ServerProcess:
    """A server's process, which comes back on the same port when it is started again.

    With `postgres`, its data is in a new database there, or in `database`. Forks share their parent's seed for
    hashing strings, so a test of what must agree between processes passes `forked=False`.
    """

    forker = None
    """If set, servers are forks of it, which start much sooner. Benchmarks leave it unset."""

    def __init__(self, folder, *flags, postgres=None, database=None, forked=True):
        self.folder = Path(folder)
        self.flags = flags
        self.postgres = postgres
        self.database = database
        if postgres and not database:
            self.database = postgres.new_database()
        self.place = ("--data", folder)
        """The flags that name its data to a command."""
        if self.database:
            self.place += ("--database", self.database)
        self._port_holder, port = reserve_port()
        self.address = f"127.0.0.1:{port}"
        self.log_file = self.folder.with_suffix(".log")
        self._forked = forked

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        is_running = self.process.poll() is None
        hook_socket = socket_path(self.address)
        if is_running and hook_socket:
            hook_socket.unlink(missing_ok=True)  # A killed server would leave it behind.
        self.kill()
        self._port_holder.close()

    def start(self):
        """Start the server, and wait until it is ready."""
        arguments = ["serve", *self.place, "--listen", self.address, *self.flags]
        if self.forker and self._forked:
            self.process = self.forker.start(arguments, self.log_file)
        else:
            with self.log_file.open("w") as log:
                self.process = subprocess.Popen([sys.executable, "-m", "quoth", *arguments], stderr=log, stdout=log)

        eventually(self._is_ready_or_ended, _START_SECONDS)
        assert self.process.poll() is None, self.log
        if listening := re.search(r'Listening on ([^\s"]+)', self.log):
            self.address = listening[1]
        return self

    def stop(self):
        """Ask the server to stop, and return its exit status."""
        self.process.terminate()
        return self.process.wait(_STOP_SECONDS)

    def kill(self):
        """End the server at once, as a crash would."""
        self.process.kill()
        self.process.wait()

    def connect(self, **options):
        """Return a client, with the operator's key unless `options` give another."""
        return Memory.connect(self.address, **{"key": self.key, **options})

    def holding(self, needle):
        """Return the files that hold some text, and on PostgreSQL the rows of its dump that do."""
        places = files_holding(self.folder, needle)
        if self.postgres:
            rows = self.postgres.dump(self.database).lower().splitlines()
            places += [row for row in rows if needle.lower() in row]
        return places

    @property
    def log(self):
        return self.log_file.read_text()

    @property
    def url(self):
        """Where it serves HTTP."""
        return re.search(r'HTTP is at ([^\s"]+)', self.log)[1]

    @property
    def key(self):
        """The operator's."""
        return (self.folder / "admin.key").read_text().strip()

    def _is_ready_or_ended(self):
        log = self.log
        return "Listening on" in log or "Working on" in log or self.process.poll() is not None
