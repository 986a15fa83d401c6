"""Small SQLite files and locks on a client's device, which threads and processes may share."""

import contextlib
import sqlite3
from collections.abc import Iterator, Sequence
from pathlib import Path

from quoth.errors import QuothError, for_reason

_LOCK_WAIT_SECONDS = 30


class LocalFile:
    """A SQLite file that only its owner can read, whose commits outlast a power cut.

    It has no write-ahead log, which would keep what was deleted. Each transaction opens a connection of its own, and
    any failure is raised as a QuothError whose reason is LOCAL_FILE.
    """

    def __init__(self, path: Path, description: str, application_id: bytes, migrations: Sequence[str]) -> None:
        """Open the file, making it if it is missing, and bring it up to date.

        `description` names the file in errors, as in "an outbox". `application_id` is four bytes that tell this kind of
        file from others. Each migration is a script that makes the next version; it is split at every semicolon.
        """
        self.path = path.expanduser().resolve()
        self._description = description
        with self._reporting_errors():
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            _create_if_missing(self.path)
        self._migrate(int.from_bytes(application_id), migrations)

    @contextlib.contextmanager
    def read_transaction(self) -> Iterator[sqlite3.Connection]:
        """Open a transaction in which every query sees the same state of the file."""
        with self._connect() as connection:
            connection.execute("BEGIN")
            yield connection

    @contextlib.contextmanager
    def write_transaction(self) -> Iterator[sqlite3.Connection]:
        """Open a transaction that is durable when the block ends, and is rolled back if the block raises."""
        with self._connect() as connection:
            connection.executescript("PRAGMA synchronous=EXTRA; PRAGMA secure_delete=ON")
            connection.execute("BEGIN IMMEDIATE")
            yield connection
            connection.execute("COMMIT")

    def scrub(self) -> None:
        """Rewrite the file, so that it holds no trace of deleted rows.

        Even a secure delete can leave a copy of a row that once moved between pages.
        """
        with self._connect() as connection:
            # Android has no folder for temporary files that SQLite could find.
            connection.executescript("PRAGMA temp_store=MEMORY; VACUUM")

    def _migrate(self, application_id: int, migrations: Sequence[str]) -> None:
        """Run the migrations that the file lacks, or refuse a file of another kind or from a newer release."""
        with self.write_transaction() as connection:
            (stored_id,) = connection.execute("PRAGMA application_id").fetchone()
            (stored_version,) = connection.execute("PRAGMA user_version").fetchone()
            (schema_size,) = connection.execute("SELECT count(*) FROM sqlite_master").fetchone()
            if schema_size and stored_id != application_id:
                raise self._unusable_error("it is a database of another kind")
            if stored_version > len(migrations):
                raise self._unusable_error("a newer release of Quoth wrote it; upgrade Quoth")

            for version, script in enumerate(migrations[stored_version:], start=stored_version + 1):
                for statement in script.split(";"):  # `executescript` would commit the transaction first.
                    connection.execute(statement)
                connection.execute(f"PRAGMA application_id={application_id}")
                connection.execute(f"PRAGMA user_version={version}")

    @contextlib.contextmanager
    def _connect(self) -> Iterator[sqlite3.Connection]:
        with self._reporting_errors():
            connection = sqlite3.connect(self.path, timeout=_LOCK_WAIT_SECONDS, isolation_level=None)
            with contextlib.closing(connection):
                yield connection

    @contextlib.contextmanager
    def _reporting_errors(self) -> Iterator[None]:
        """Turn an error from SQLite or the operating system into a QuothError that names the file."""
        try:
            yield
        except sqlite3.Error as error:
            raise self._unusable_error(str(error)) from None
        except OSError as error:
            raise self._unusable_error(error.strerror or str(error)) from None

    def _unusable_error(self, cause: str) -> QuothError:
        return for_reason("LOCAL_FILE", f"cannot use {self.path} as {self._description}: {cause}")


class LocalLock:
    """A lock that works between processes and between threads, and is released if its holder's process ends.

    It is SQLite's own lock, on an empty file.
    """

    def __init__(self, path: Path) -> None:
        self._path = path

    def try_acquire(self, seconds: float) -> contextlib.AbstractContextManager[bool]:
        """Wait up to `seconds` for the lock, and hold it for the `with` block. The block is told whether it has it."""
        return self._try_script("PRAGMA journal_mode=OFF; BEGIN EXCLUSIVE", wait_seconds=seconds)

    def is_held(self) -> bool:
        """Return whether anyone holds the lock now."""
        with self._try_script("PRAGMA schema_version", wait_seconds=0) as could_read:
            return not could_read

    @contextlib.contextmanager
    def _try_script(self, script: str, *, wait_seconds: float) -> Iterator[bool]:
        """Run a script on a connection that stays open for the block, and yield False if the file was locked."""
        with contextlib.ExitStack() as stack:
            try:
                _create_if_missing(self._path)
                connection = sqlite3.connect(self._path, timeout=wait_seconds, isolation_level=None)
                stack.callback(connection.close)
                connection.executescript(script)
                succeeded = True
            except (sqlite3.Error, OSError) as error:
                if getattr(error, "sqlite_errorcode", None) != sqlite3.SQLITE_BUSY:
                    raise for_reason("LOCAL_FILE", f"cannot lock {self._path}: {error}") from None
                succeeded = False
            yield succeeded


def _create_if_missing(path: Path) -> None:
    # An existing file must not be opened here: closing any handle on it drops this process's SQLite locks.
    if not path.exists():
        path.touch(mode=0o600)
