"""Small SQLite files and locks on a client's device, which threads and processes may share."""

import contextlib
import sqlite3
from collections.abc import Iterator, Sequence
from pathlib import Path

from quoth.errors import QuothError, for_reason

_LOCK_WAIT_SECONDS = 30


class LocalFile:
    """Only its owner can read it, a commit outlasts a power cut, and no log keeps what was deleted."""

    def __init__(self, path: Path, what: str, mark: bytes, migrations: Sequence[str]) -> None:
        """`mark` is four bytes that tell this kind of file from others. Each migration makes the next version."""
        self.path, self._what = path.expanduser().resolve(), what
        with self._reported():
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            _create(self.path)
        self._migrate(int.from_bytes(mark), migrations)

    @contextlib.contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        with self._connected() as connection:
            connection.execute("BEGIN")
            yield connection

    @contextlib.contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """One transaction, which is durable when the block ends."""
        with self._connected() as connection:
            connection.executescript("PRAGMA synchronous=EXTRA; PRAGMA secure_delete=ON")
            connection.execute("BEGIN IMMEDIATE")
            yield connection
            connection.execute("COMMIT")

    def scrub(self) -> None:
        """Rewrite the file. Even a secure delete can leave a copy of a row that once moved between pages."""
        with self._connected() as connection:
            # Android has no folder for temporary files that SQLite could find.
            connection.executescript("PRAGMA temp_store=MEMORY; VACUUM")

    def _migrate(self, mark: int, migrations: Sequence[str]) -> None:
        with self.writing() as connection:
            found, version, tables = (
                connection.execute(query).fetchone()[0]
                for query in ("PRAGMA application_id", "PRAGMA user_version", "SELECT count(*) FROM sqlite_master")
            )
            if tables and found != mark:
                raise self._unusable("it is a database of another kind")
            if version > len(migrations):
                raise self._unusable("a newer release of Quoth wrote it; upgrade Quoth")
            for number, script in enumerate(migrations[version:], version + 1):
                for statement in f"{script}; PRAGMA application_id={mark}; PRAGMA user_version={number}".split(";"):
                    connection.execute(statement)

    @contextlib.contextmanager
    def _connected(self) -> Iterator[sqlite3.Connection]:
        with (
            self._reported(),
            contextlib.closing(sqlite3.connect(self.path, _LOCK_WAIT_SECONDS, isolation_level=None)) as connection,
        ):
            yield connection

    @contextlib.contextmanager
    def _reported(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise self._unusable(str(error)) from None
        except OSError as error:
            raise self._unusable(error.strerror or str(error)) from None

    def _unusable(self, cause: str) -> QuothError:
        return for_reason("LOCAL_FILE", f"cannot use {self.path} as {self._what}: {cause}")


class LocalLock:
    """It is SQLite's lock on an empty file, which works between threads too and ends with its process."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def attempt(self, seconds: float) -> contextlib.AbstractContextManager[bool]:
        """Wait that long for it, and say whether the block holds it."""
        return self._run("PRAGMA journal_mode=OFF; BEGIN EXCLUSIVE", seconds)

    def is_held(self) -> bool:
        with self._run("PRAGMA schema_version", 0) as ran:
            return not ran

    @contextlib.contextmanager
    def _run(self, script: str, seconds: float) -> Iterator[bool]:
        with contextlib.ExitStack() as stack:
            try:
                _create(self._path)
                connection = sqlite3.connect(self._path, seconds, isolation_level=None)
                stack.enter_context(contextlib.closing(connection)).executescript(script)
                ran = True
            except (sqlite3.Error, OSError) as error:
                if getattr(error, "sqlite_errorcode", None) != sqlite3.SQLITE_BUSY:
                    raise for_reason("LOCAL_FILE", f"cannot lock {self._path}: {error}") from None
                ran = False
            yield ran


def _create(path: Path) -> None:
    # Only if it is missing: closing any handle on it drops this process's SQLite locks.
    if not path.exists():
        path.touch(0o600)
