"""The data folder: its database, its admin key, and the address of the server that serves it.

Importing this module is quick, since a command that finds a running server needs nothing else of the server.
"""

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
    """The files of one data folder. Several processes may use it at once."""

    def __init__(self, path: Path) -> None:
        self.path = path.expanduser().resolve()
        self.database_file = self.path / "quoth.db"
        self.key_file = self.path / "admin.key"
        self._database_name_file = self.path / "database.name"
        self._address_file = self.path / "server.address"
        self._setup_lock_file = self.path / "setup.lock"

    def admin_key(self) -> str:
        """Return the secret in `admin.key`, or nothing if there is no such file."""
        with self._as_service_errors():
            return self.key_file.read_text("utf-8-sig", "replace").strip() if self.key_file.exists() else ""

    @contextlib.asynccontextmanager
    async def open(self, url: str = "", *, create: bool, with_admin_key: bool = True) -> AsyncIterator["Database"]:
        """Open and migrate the database: PostgreSQL's at `url`, or else the folder's SQLite file.

        With `with_admin_key`, a new operator's key is written to `admin.key` unless the one there works.
        """
        from quoth_server.store import migrations
        from quoth_server.store.database import Database

        self.prepare(url, create=create)
        async with contextlib.aclosing(Database(url or self.database_file)) as database:
            with self._as_service_errors():
                async with AsyncFileLock(self._setup_lock_file):
                    self._check_database(url, create=create)  # Again, since a move may have held the lock.
                    # Only if it is missing: closing any handle on it drops this process's SQLite locks.
                    if not url and not self.database_file.exists():
                        self.database_file.touch(0o600)  # SQLite gives its log the same mode.
                    await migrations.upgrade(database)
                    if url:
                        self.record_database_name(database.name)
                    if with_admin_key:
                        key_name = f"admin on {socket.gethostname()}" if url else "admin"
                        await self._ensure_admin_key(database, key_name)
            yield database

    async def _ensure_admin_key(self, database: "Database", key_name: str) -> None:
        """Write a new operator's key to `admin.key`, unless the one there works."""
        from quoth_server.access.keys import KeyStore

        keys = KeyStore(database)
        if not await keys.accepts(self.admin_key()):
            secret = await keys.create_operator_key(key_name)
            await asyncio.to_thread(_write_privately, self.key_file, secret)

    @contextlib.asynccontextmanager
    async def open_without_migrating(self, url: str) -> AsyncIterator["Database"]:
        """Open the database without migrating it, and refuse one whose schema is not this release's.

        Migrating it here would break older servers, and spoil a backup that is made before an upgrade.
        """
        from quoth_server.store import migrations
        from quoth_server.store.database import Database

        with self._as_service_errors():
            self._check_database(url, create=False)
        async with contextlib.aclosing(Database(url or self.database_file)) as database:
            await migrations.require_current(database)
            yield database

    @contextlib.contextmanager
    def lock_out_others(self) -> Iterator[None]:
        """Keep every other process from opening the folder's SQLite memory until the block ends."""
        self.prepare("", create=False)
        with self._as_service_errors(), FileLock(self._setup_lock_file):
            yield

    def prepare(self, url: str, *, create: bool) -> None:
        """Check that the folder may be used with this database, and make the folder if it is missing."""
        with self._as_service_errors():
            self._check_database(url, create=create)
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)

    def record_database_name(self, database_name: str) -> None:
        """Note that the folder's data is in PostgreSQL, so that no command starts an empty memory in its place."""
        if not self._database_name_file.exists():
            _write_privately(self._database_name_file, database_name)

    def _check_database(self, url: str, *, create: bool) -> None:
        """Refuse a database other than the one that holds the folder's memory, or a missing one unless `create`."""
        if url and self.database_file.exists():
            problem = f"{self.path} holds a SQLite memory, which --database would hide"
            raise ServiceError(Reason.INVALID_REQUEST, f"{problem}; run quoth move, or give another --data")
        if not url and self._database_name_file.exists():
            problem = f"the memory of {self.path} is in {self._database_name_file.read_text().strip()}"
            advice = "start its server, or give its URL in --database or QUOTH_DATABASE"
            raise ServiceError(Reason.STORE_UNAVAILABLE, f"{problem}; {advice}")
        if not (url or create or self.database_file.exists()):
            advice = "check the path, or make one with quoth serve, quoth remember or quoth import"
            raise ServiceError(Reason.NOT_FOUND, f"there is no memory in {self.path}; {advice}")

    def ensure_private_file(self, name: str, make: Callable[[], str]) -> Path:
        """Return the path of a private file in the folder, first writing what `make` returns if it is missing."""
        file = self.path / name
        with self._as_service_errors(), FileLock(self._setup_lock_file):
            if not file.exists():
                _write_privately(file, make().strip())
        return file

    @contextlib.contextmanager
    def advertise(self, address: str) -> Iterator[None]:
        """Let commands find this server until the block ends, unless another already serves the folder.

        The hooks read `server.address` and `server.lock` too, with code of their own that is quicker to import.
        """
        with contextlib.ExitStack() as stack:
            with contextlib.suppress(Timeout):
                stack.enter_context(self._serving_lock().acquire(timeout=0.2))
                _write_privately(self._address_file, address)
                stack.callback(self._address_file.unlink, missing_ok=True)
            yield

    def running_server(self) -> str | None:
        """Return the address of the server that serves the folder, or None.

        A live server holds the lock, which tells its address from one that a killed server left behind.
        """
        with self._as_service_errors():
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
    def _as_service_errors(self) -> Iterator[None]:
        """Raise an OSError as a ServiceError that names the folder."""
        try:
            yield
        except OSError as error:
            message = f"cannot use {self.path} as a data folder: {error.strerror}; give a folder that you can write to"
            raise ServiceError(Reason.STORE_UNAVAILABLE, message) from error


def _write_privately(file: Path, line: str) -> None:
    """Write one line to a file that only this user can read. A reader sees all of it or none."""
    draft = file.with_suffix(".new")
    draft.unlink(missing_ok=True)
    with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as handle:
        handle.write(f"{line}\n")
    draft.replace(file)
