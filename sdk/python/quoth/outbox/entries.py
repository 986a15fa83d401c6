"""The outbox's SQLite file and its entries. `docs/guides/outbox.md` gives the format, which TypeScript's SDK shares."""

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
from quoth.v1 import record_pb2 as record_pb

Action = Literal["record", "delete", "delete_by_record_id", "name", "merge", "owner", "correct"]
"""What an entry asks the server to do. "record" stores a record, and the others are called edits."""

UNLESS_TAKEN = "unless_taken"
"""The `value` of a record's entry that is dropped, rather than rejected, if its external id holds other text."""

_APPLICATION_ID = b"QOut"
# An entry is pending while its `error` is null. `obstacles` holds the last failure to send each scope's entries.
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
_MAX_SQLITE_INTEGER = 2**63 - 1
_BATCH_ENTRIES = 500
_BATCH_BYTES = 2 * 1024 * 1024


@dataclass(frozen=True, slots=True)
class OutboxEntry:
    """One write that waits in an outbox, or that the server has rejected."""

    id: int
    """The id to give to `Outbox.retry` or `Outbox.discard`."""
    scope: str
    """The scope that it writes to."""
    action: Action
    """What it does: store a record, delete one, or make a change about speakers."""
    subject: str
    """The id of the record or the speaker that the action is about."""
    value: str
    """The action's argument, such as the new name or the other speaker."""
    record: Record | None
    """The record to store. None for any other action, or if its bytes are damaged."""
    error: str | None
    """Why it was rejected. None while it is pending."""


@dataclass(frozen=True, slots=True)
class OutboxStatus:
    """How much an outbox holds, and what keeps it from being sent."""

    pending: int
    """How many entries wait to be sent."""
    rejected: int
    """How many entries were rejected, and are set aside."""
    error: str | None
    """Why the last attempt to send what is pending failed."""
    reason: str | None
    """That error's `QuothError.reason`, such as UNREACHABLE or BAD_KEY."""


class NewEntry(NamedTuple):
    """An entry that is about to be queued. Its fields are in the order in which they are inserted."""

    action: Action
    subject: str
    value: str = ""
    record: bytes = b""
    """A serialised quoth.v1.Record, or empty for an edit."""


class EntryRow(NamedTuple):
    """An entry as the file holds it, with its record still serialised."""

    id: int
    scope: str
    action: Action
    subject: str
    value: str
    record: bytes
    error: str | None

    def parse_record(self) -> record_pb.Record | None:
        """Return the record's message, or None if the entry is an edit or its bytes are damaged."""
        if self.action != "record":
            return None
        try:
            return record_pb.Record.FromString(self.record)
        except DecodeError:
            return None


class OutboxFile:
    """The queries and updates on an outbox's file. Each method is one transaction."""

    def __init__(self, path: Path) -> None:
        self._file = LocalFile(path, "an outbox", _APPLICATION_ID, _MIGRATIONS)
        self.path = self._file.path

    def append(self, scope: str, entries: Iterable[NewEntry]) -> None:
        """Queue entries after all those that the scope has already."""
        with self._file.write_transaction() as db:
            _insert(db, scope, entries)

    def queue_deletes(self, scope: str, *, record_ids: Sequence[str], external_ids: Sequence[str]) -> None:
        """Queue the deletion of some records, and erase any of them that is still here, with its corrections.

        The delete is queued even for a record that is erased here, since that record may already be on its way.
        """
        with self._file.write_transaction() as db:
            erased = db.executemany(
                "DELETE FROM entries WHERE scope = ? AND subject = ? AND action IN ('record', 'correct')",
                [(scope, external_id) for external_id in external_ids],
            ).rowcount
            _insert(db, scope, [NewEntry("delete", external_id) for external_id in external_ids])
            _insert(db, scope, [NewEntry("delete_by_record_id", record_id) for record_id in record_ids])
        if erased > 0:
            self._file.scrub()

    def pending_scopes(self) -> list[str]:
        """Return the scopes that have entries waiting to be sent."""
        with self._file.read_transaction() as db:
            return [scope for (scope,) in db.execute("SELECT DISTINCT scope FROM entries WHERE error IS NULL")]

    def next_batch(self, scope: str) -> list[EntryRow]:
        """Return what to send next for a scope: its oldest edit alone, or its oldest records up to the next edit."""
        query = f"SELECT {_COLUMNS} FROM entries WHERE scope = ? AND error IS NULL ORDER BY id LIMIT ?"
        batch: list[EntryRow] = []
        batch_bytes = 0
        with self._file.read_transaction() as db:
            for row in map(EntryRow._make, db.execute(query, (scope, _BATCH_ENTRIES))):
                if batch:
                    both_are_records = batch[0].action == "record" and row.action == "record"
                    if batch_bytes >= _BATCH_BYTES or not both_are_records:
                        break
                batch.append(row)
                batch_bytes += len(row.record)
        return batch

    def finish_entries(self, scope: str, errors_by_id: Mapping[int, str | None]) -> None:
        """Remove the entries whose error is None, set the others aside as rejected, and clear the scope's obstacle."""
        delivered = [(entry_id,) for entry_id, error in errors_by_id.items() if error is None]
        rejected = [(error, entry_id) for entry_id, error in errors_by_id.items() if error]
        with self._file.write_transaction() as db:
            db.executemany("DELETE FROM entries WHERE id = ?", delivered)
            db.executemany("UPDATE entries SET error = ? WHERE id = ?", rejected)
            db.execute("DELETE FROM obstacles WHERE scope = ?", (scope,))
            has_pending = db.execute("SELECT 1 FROM entries WHERE error IS NULL").fetchone()
        if not has_pending:
            self._file.scrub()

    def record_failure(self, scopes: Iterable[str], error: QuothError) -> None:
        """Store the error that keeps these scopes' entries from being sent, for `status` to show."""
        rows = [(scope, error.reason, str(error)) for scope in scopes]
        with self._file.write_transaction() as db:
            db.executemany("INSERT OR REPLACE INTO obstacles VALUES (?, ?, ?)", rows)

    def status(self) -> OutboxStatus:
        """Return the counts of entries, with the last failure of one of the scopes that have some pending."""
        with self._file.read_transaction() as db:
            total, rejected = db.execute("SELECT count(*), count(error) FROM entries").fetchone()
            last_failure = db.execute(
                "SELECT message, reason FROM obstacles WHERE scope IN (SELECT scope FROM entries WHERE error IS NULL)"
            ).fetchone()
        message, reason = last_failure or (None, None)
        return OutboxStatus(pending=total - rejected, rejected=rejected, error=message, reason=reason)

    def list_entries(self, *, rejected: bool) -> list[OutboxEntry]:
        """Return either the rejected entries or the pending ones, oldest first."""
        with self._file.read_transaction() as db:
            rows = db.execute(f"SELECT {_COLUMNS} FROM entries WHERE (error IS NOT NULL) = ? ORDER BY id", (rejected,))
            return [_to_entry(EntryRow._make(row)) for row in rows]

    def requeue(self, ids: Iterable[int]) -> int:
        """Make rejected entries pending again, and return how many there were."""
        query = "UPDATE entries SET error = NULL WHERE id = ? AND error IS NOT NULL"
        with self._file.write_transaction() as db:
            count = db.executemany(query, _id_parameters(ids)).rowcount
        return max(0, count)

    def discard(self, ids: Iterable[int]) -> int:
        """Erase entries, and return how many there were."""
        with self._file.write_transaction() as db:
            count = db.executemany("DELETE FROM entries WHERE id = ?", _id_parameters(ids)).rowcount
        self._file.scrub()
        return max(0, count)


def _id_parameters(ids: Iterable[int]) -> list[tuple[int]]:
    """Return the ids that an entry could have, as query parameters. SQLite refuses even to look for a larger number."""
    return [(entry_id,) for entry_id in ids if 0 < entry_id <= _MAX_SQLITE_INTEGER]


def _insert(db: sqlite3.Connection, scope: str, entries: Iterable[NewEntry]) -> None:
    query = "INSERT INTO entries (scope, action, subject, value, record) VALUES (?, ?, ?, ?, ?)"
    db.executemany(query, [(scope, *entry) for entry in entries])


def _to_entry(row: EntryRow) -> OutboxEntry:
    message = row.parse_record()
    return OutboxEntry(
        id=row.id,
        scope=row.scope,
        action=row.action,
        subject=row.subject,
        value=row.value,
        record=None if message is None else decode_record(message),
        error=row.error,
    )
