"""The outbox's file. `docs/guides/outbox.md` gives its format, which the TypeScript SDK shares."""

import sqlite3
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from google.protobuf.message import DecodeError

from quoth._convert.records import decode_record
from quoth._local_file import LocalFile
from quoth.errors import QuothError
from quoth.types import Record
from quoth.v1 import record_pb2

Action = Literal["record", "delete", "delete_by_record_id", "name", "merge", "owner", "correct"]

UNLESS_TAKEN = "unless_taken"
"""The value of a record that gives way to other text under its external id."""

_MIGRATIONS = (
    """
    CREATE TABLE entries (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        scope TEXT NOT NULL,
        action TEXT NOT NULL,
        subject TEXT NOT NULL,
        value TEXT NOT NULL,
        record BLOB NOT NULL,
        error TEXT
    );
    CREATE INDEX entries_waiting ON entries (scope, id) WHERE error IS NULL;
    CREATE TABLE obstacles (scope TEXT PRIMARY KEY, reason TEXT NOT NULL, message TEXT NOT NULL)
    """,
)
_COLUMNS = "id, scope, action, subject, value, record, error"
_BATCH_ENTRIES = 500
_BATCH_BYTES = 2 * 1024 * 1024


class Row(NamedTuple):
    id: int
    scope: str
    action: Action
    subject: str
    value: str
    record: bytes
    """A serialised quoth.v1.Record, or nothing."""
    error: str | None

    def message(self) -> record_pb2.Record | None:
        """None if it is an edit, or its bytes are damaged."""
        try:
            return record_pb2.Record.FromString(self.record) if self.action == "record" else None
        except DecodeError:
            return None


@dataclass(frozen=True, slots=True)
class OutboxEntry:
    id: int
    scope: str
    action: Action
    subject: str
    """The id of the record or the speaker that the action is about."""
    value: str
    """The new name, or the other speaker."""
    record: Record | None
    error: str | None
    """Why the server rejected it, if it did."""


@dataclass(frozen=True, slots=True)
class OutboxStatus:
    pending: int
    rejected: int
    error: str | None
    """Why the last attempt to send what is pending failed."""
    reason: str | None
    """That error's `QuothError.reason`, such as UNREACHABLE or BAD_KEY."""


class Entries:
    def __init__(self, path: Path) -> None:
        self._file = LocalFile(path, "an outbox", b"QOut", _MIGRATIONS)
        self.path = self._file.path

    def append(self, scope: str, entries: Iterable[tuple[Action, str, str, bytes]]) -> None:
        with self._file.writing() as db:
            _insert(db, scope, entries)

    def withdraw(self, scope: str, record_ids: Sequence[str], external_ids: Sequence[str]) -> None:
        """Erase what is still here, and queue the deletes all the same: a record may be on its way."""
        with self._file.writing() as db:
            erased = db.executemany(
                "DELETE FROM entries WHERE scope = ? AND subject = ? AND action IN ('record', 'correct')",
                [(scope, external_id) for external_id in external_ids],
            ).rowcount
            _insert(db, scope, [("delete", external_id, "", b"") for external_id in external_ids])
            _insert(db, scope, [("delete_by_record_id", record_id, "", b"") for record_id in record_ids])
        if erased > 0:
            self._file.scrub()

    def waiting_scopes(self) -> list[str]:
        with self._file.reading() as db:
            return [scope for (scope,) in db.execute("SELECT DISTINCT scope FROM entries WHERE error IS NULL")]

    def next_batch(self, scope: str) -> list[Row]:
        """A scope's oldest entry and, if that is a record, the records that directly follow it."""
        batch: list[Row] = []
        size = 0
        with self._file.reading() as db:
            query = f"SELECT {_COLUMNS} FROM entries WHERE scope = ? AND error IS NULL ORDER BY id LIMIT ?"
            for row in map(Row._make, db.execute(query, (scope, _BATCH_ENTRIES))):
                if batch and (size >= _BATCH_BYTES or not batch[0].action == row.action == "record"):
                    break
                batch.append(row)
                size += len(row.record)
        return batch

    def settle(self, scope: str, outcomes: Mapping[int, str | None]) -> None:
        """Remove the entries whose outcome is None, and set the others aside with theirs as the error."""
        with self._file.writing() as db:
            db.executemany("DELETE FROM entries WHERE id = ?", [(n,) for n, error in outcomes.items() if error is None])
            db.executemany("UPDATE entries SET error = ? WHERE id = ?", [(e, n) for n, e in outcomes.items() if e])
            db.execute("DELETE FROM obstacles WHERE scope = ?", (scope,))
            emptied = not db.execute("SELECT 1 FROM entries WHERE error IS NULL").fetchone()
        if emptied:
            self._file.scrub()

    def note_obstacle(self, scopes: Iterable[str], error: QuothError) -> None:
        with self._file.writing() as db:
            rows = [(scope, error.reason, str(error)) for scope in scopes]
            db.executemany("INSERT OR REPLACE INTO obstacles VALUES (?, ?, ?)", rows)

    def status(self) -> OutboxStatus:
        with self._file.reading() as db:
            total, rejected = db.execute("SELECT count(*), count(error) FROM entries").fetchone()
            obstacle = db.execute(
                "SELECT message, reason FROM obstacles WHERE scope IN (SELECT scope FROM entries WHERE error IS NULL)"
            ).fetchone()
        return OutboxStatus(total - rejected, rejected, *(obstacle or (None, None)))

    def listed(self, *, rejected: bool) -> list[OutboxEntry]:
        with self._file.reading() as db:
            rows = db.execute(f"SELECT {_COLUMNS} FROM entries WHERE (error IS NOT NULL) = ? ORDER BY id", (rejected,))
            return [_entry(Row._make(row)) for row in rows]

    def requeue(self, ids: Iterable[int]) -> int:
        with self._file.writing() as db:
            query = "UPDATE entries SET error = NULL WHERE id = ? AND error IS NOT NULL"
            return max(0, db.executemany(query, _possible(ids)).rowcount)

    def discard(self, ids: Iterable[int]) -> int:
        with self._file.writing() as db:
            count = db.executemany("DELETE FROM entries WHERE id = ?", _possible(ids)).rowcount
        self._file.scrub()
        return max(0, count)


def _possible(ids: Iterable[int]) -> list[tuple[int]]:
    """SQLite cannot even look for a number past 64 bits."""
    return [(n,) for n in ids if 0 < n < 2**63]


def _insert(db: sqlite3.Connection, scope: str, entries: Iterable[tuple[Action, str, str, bytes]]) -> None:
    query = "INSERT INTO entries (scope, action, subject, value, record) VALUES (?, ?, ?, ?, ?)"
    db.executemany(query, [(scope, *entry) for entry in entries])


def _entry(row: Row) -> OutboxEntry:
    message = row.message()
    record = None if message is None else decode_record(message)
    return OutboxEntry(row.id, row.scope, row.action, row.subject, row.value, record, row.error)
