"""The data folder: its database, its admin key, and the address of the server that serves it."""

import asyncio
import contextlib
import os
import socket
from collections.abc import AsyncIterator, Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import AsyncFileLock, FileLock, Timeout

from quoth_server.domain.errors import Reason, ServiceError

if TYPE_CHECKING:
    from quoth_server.store.database import Database


class DataFolder:
    """Importing this module is quick, since a command that finds a running server needs nothing else."""

    def __init__(self, path: Path) -> None:
        self.path = path.expanduser().resolve()
        self.database_file = self.path / "quoth.db"
        self.key_file = self.path / "admin.key"
        self._elsewhere_file = self.path / "database.name"
        self._address_file = self.path / "server.address"

    def admin_key(self) -> str:
        with self._reported():
            return self.key_file.read_text("utf-8-sig", "replace").strip() if self.key_file.exists() else ""

    @contextlib.asynccontextmanager
    async def open(self, url: str = "", *, create: bool, keyed: bool = True) -> AsyncIterator["Database"]:
        """The migrated database: PostgreSQL's at `url`, or the folder's own. If `keyed`, `admin.key` works for it."""
        from quoth_server.access.keys import KeyStore
        from quoth_server.store import migrations
        from quoth_server.store.database import Database

        self.prepare(url, create=create)
        async with contextlib.aclosing(Database(url or self.database_file)) as database:
            with self._reported():
                async with AsyncFileLock(self.path / "setup.lock"):
                    self._check(url, create)  # Again, since a move may have held the lock.
                    # Only if it is missing: closing any handle on it drops this process's SQLite locks.
                    if not url and not self.database_file.exists():
                        self.database_file.touch(0o600)  # SQLite gives its log the same mode.
                    await migrations.upgrade(database)
                    if url:
                        self.mark(database.name)
                    keyring = KeyStore(database)
                    if keyed and not await keyring.accepts(self.admin_key()):
                        secret = await keyring.create_operator(f"admin on {socket.gethostname()}" if url else "admin")
                        await asyncio.to_thread(_write_privately, self.key_file, secret)
            yield database

    @contextlib.asynccontextmanager
    async def inspect(self, url: str) -> AsyncIterator["Database"]:
        """The database as it is. Migrating it here would break older servers, and spoil a backup before an upgrade."""
        from quoth_server.store import migrations
        from quoth_server.store.database import Database

        with self._reported():
            self._check(url, create=False)
        async with contextlib.aclosing(Database(url or self.database_file)) as database:
            await migrations.require_current(database)
            yield database

    @contextlib.contextmanager
    def closed_to_others(self) -> Iterator[None]:
        """Keep any other process from opening its SQLite memory."""
        self.prepare("", create=False)
        with self._reported(), FileLock(self.path / "setup.lock"):
            yield

    def prepare(self, url: str, *, create: bool) -> None:
        with self._reported():
            self._check(url, create)
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)

    def mark(self, database_name: str) -> None:
        """Note that the folder's data is in PostgreSQL, so that no command starts an empty memory in its place."""
        if not self._elsewhere_file.exists():
            _write_privately(self._elsewhere_file, database_name)

    def _check(self, url: str, create: bool) -> None:
        if url and self.database_file.exists():
            problem = f"{self.path} holds a SQLite memory, which --database would hide"
            raise ServiceError(Reason.INVALID_REQUEST, f"{problem}; run quoth move, or give another --data")
        if not url and self._elsewhere_file.exists():
            problem = f"the memory of {self.path} is in {self._elsewhere_file.read_text().strip()}"
            advice = "start its server, or give its URL in --database or QUOTH_DATABASE"
            raise ServiceError(Reason.STORE_UNAVAILABLE, f"{problem}; {advice}")
        if not (url or create or self.database_file.exists()):
            advice = "check the path, or make one with quoth serve, quoth remember or quoth import"
            raise ServiceError(Reason.NOT_FOUND, f"there is no memory in {self.path}; {advice}")

    def kept(self, name: str, make: Callable[[], str]) -> Path:
        """A private file, which the first process that needs it makes."""
        file = self.path / name
        with self._reported(), FileLock(self.path / "setup.lock"):
            if not file.exists():
                _write_privately(file, make().strip())
        return file

    @contextlib.contextmanager
    def advertised(self, address: str) -> Iterator[None]:
        """Let commands find this server, unless another already serves the folder. The hooks read both files too."""
        with contextlib.ExitStack() as stack:
            with contextlib.suppress(Timeout):
                stack.enter_context(self._serving_lock().acquire(timeout=0.2))
                _write_privately(self._address_file, address)
                stack.callback(self._address_file.unlink, missing_ok=True)
            yield

    def running_server(self) -> str | None:
        """Its address. The lock tells a live server from the file that a killed one left."""
        with self._reported():
            if not self._address_file.exists():
                return None
            try:
                with self._serving_lock().acquire(timeout=0):
                    self._address_file.unlink(missing_ok=True)
                    return None
            except Timeout:
                with contextlib.suppress(FileNotFoundError):
                    return self._address_file.read_text().strip()
                return None

    def _serving_lock(self) -> FileLock:
        return FileLock(self.path / "server.lock")

    @contextlib.contextmanager
    def _reported(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            message = f"cannot use {self.path} as a data folder: {error.strerror}; give a folder that you can write to"
            raise ServiceError(Reason.STORE_UNAVAILABLE, message) from error


def _write_privately(file: Path, line: str) -> None:
    """Whole or not at all, and never readable by others."""
    draft = file.with_suffix(".new")
    draft.unlink(missing_ok=True)
    with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as handle:
        handle.write(f"{line}\n")
    draft.replace(file)
