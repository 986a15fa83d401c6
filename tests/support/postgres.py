"""A real PostgreSQL on loopback."""

import itertools
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import psutil

from support.harness import free_port, program


class Postgres:
    """A PostgreSQL cluster in a temporary folder, which runs for the length of a `with` block.

    Unless it is `durable`, it skips fsync, which only the loss of the whole machine would show.
    `within` is where the folder is made, and `programs` is the folder that holds PostgreSQL's programs.
    """

    def __init__(self, *, durable=False, within=None, programs=None):
        versions = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
        self._programs = programs or Path(program("initdb", *versions)).resolve().parent
        self._user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root.
        self._durable = durable
        self._numbers = itertools.count()
        self.folder = Path(tempfile.mkdtemp(dir=within))
        self.port = free_port()
        self.url = f"postgresql://quoth@127.0.0.1:{self.port}"

    def __enter__(self):
        if self._user:
            shutil.chown(self.folder, self._user)
        self._run("initdb", "-D", "data", "-U", "quoth", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
        self.start()
        return self

    def __exit__(self, *_):
        self.crash()
        shutil.rmtree(self.folder)

    def start(self):
        options = f"-p {self.port} -h 127.0.0.1 -k '' -c fsync={'on' if self._durable else 'off'}"
        self._run("pg_ctl", "-D", "data", "start", "-l", "log", "-o", options)

    def crash(self):
        """Stop with no checkpoint, so that the next start must recover."""
        self._run("pg_ctl", "-D", "data", "stop", "-m", "immediate", check=False)

    def limit_files(self, size):
        """Fail its writes past `size` bytes of any file, until it is started again."""
        postmaster = psutil.Process(int((self.folder / "data/postmaster.pid").read_text().split()[0]))
        for process in (postmaster, *postmaster.children()):  # As its own user, which takes no special rights.
            self._run(program("prlimit"), f"--pid={process.pid}", f"--fsize={size}", check=process is postmaster)

    def new_database(self, copy_of=None):
        """Return the URL of a new database, which is empty or a copy of the one at another URL."""
        name = f"test_{next(self._numbers)}"
        template = copy_of.rpartition("/")[2] if copy_of else "template1"
        if copy_of:  # PostgreSQL copies no database that has a connection.
            disconnect = f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '{template}'"
            self.sql(f"{self.url}/postgres", disconnect)
        self.sql(f"{self.url}/postgres", f"CREATE DATABASE {name} TEMPLATE {template}")
        return f"{self.url}/{name}"

    def sql(self, url, statement):
        """Run a statement with psql, and return its rows as text."""
        return self._run("psql", "-XAtc", statement, url).strip()

    def dump(self, url):
        """Return the whole database as pg_dump writes it."""
        return self._run("pg_dump", url)

    def _run(self, name, *arguments, check=True):
        """Run one of PostgreSQL's programs as the cluster's user, and return its output."""
        # Not subprocess's own `user`, which takes a real fork: beside gRPC's threads, the child can abort.
        switch_user = ("setpriv", f"--reuid={self._user}") if self._user else ()
        command = [*switch_user, self._programs / name, *arguments]
        return subprocess.run(command, cwd=self.folder, check=check, capture_output=True, text=True).stdout
