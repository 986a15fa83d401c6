"""The device's copy of a scope's latest records, so that they can be read, searched and deleted offline."""

import sqlite3
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple, Self

from quoth import Evidence, StoredRecord
from quoth._local_file import LocalFile
from quoth_edge.events import Gap, Utterance

# `counters.changes` counts every write to the lines. `counters.edits` counts only the user's deletes and corrections.
_MIGRATIONS = (
    """
    CREATE TABLE lines (
        id TEXT PRIMARY KEY,
        external INTEGER NOT NULL,
        text TEXT NOT NULL,
        speaker TEXT NOT NULL,
        time REAL NOT NULL,
        heard_here INTEGER NOT NULL
    );
    CREATE INDEX lines_by_time ON lines (time);
    CREATE TABLE gaps (start REAL PRIMARY KEY, end REAL, reason TEXT NOT NULL);
    CREATE TABLE counters (changes INTEGER NOT NULL, edits INTEGER NOT NULL);
    INSERT INTO counters VALUES (0, 0)
    """,
)
_SELECT_LINES = "SELECT id, external, text, speaker, time FROM lines"
_MAX_TEXT_LENGTH = 1500  # Of a long record, such as a document, only the opening is kept and shown.
_GAP_RETENTION = timedelta(days=2)


@dataclass(frozen=True, slots=True)
class HistoryLine:
    """A record, as the app shows it."""

    id: str
    """The external id if the record has one, since an unsent record has no other. Otherwise the record id."""
    has_external_id: bool
    text: str
    speaker_id: str
    """Empty for a record that nobody said."""
    time: datetime
    speaker_name: str = ""
    """What to call the speaker. It is not stored, since it can change."""

    @classmethod
    def from_record(cls, record: StoredRecord | Evidence) -> Self:
        """Make a line from a record that the server has listed or recalled."""
        text = record.text
        if len(text) > _MAX_TEXT_LENGTH:
            text = f"{text[:_MAX_TEXT_LENGTH]}…"
        return cls(
            id=record.external_id or record.record_id,
            has_external_id=bool(record.external_id),
            text=text,
            speaker_id=record.speaker_id or "",
            time=record.time or datetime.now(UTC),
            speaker_name=record.speaker or "",
        )


class HistorySnapshot(NamedTuple):
    """The history's state just before the server is asked for its records, to tell what changed meanwhile."""

    edit_count: int
    line_ids: frozenset[str]


class LocalHistory:
    """A SQLite file of lines, and of the gaps in which the microphone heard nothing."""

    def __init__(self, folder: Path) -> None:
        self._file = LocalFile(folder / "journal.db", "the app's history", b"QJnl", _MIGRATIONS)

    def add_utterance(self, utterance: Utterance) -> None:
        """Add a line that this device has just heard."""
        with self._file.write_transaction() as db:
            db.execute(
                "INSERT INTO lines VALUES (?, 1, ?, ?, ?, 1) ON CONFLICT DO UPDATE SET heard_here = 1",
                (utterance.id, utterance.text, utterance.speaker, utterance.time.timestamp()),
            )
            _count_change(db)

    def save_gap(self, gap: Gap) -> None:
        """Add a gap, or replace the one with the same start. Gaps that ended long before it are dropped."""
        end = gap.end.timestamp() if gap.end else None
        with self._file.write_transaction() as db:
            db.execute("DELETE FROM gaps WHERE end < ?", ((gap.start - _GAP_RETENTION).timestamp(),))
            db.execute("INSERT OR REPLACE INTO gaps VALUES (?, ?, ?)", (gap.start.timestamp(), end, gap.reason))

    def end_open_gaps(self, end: datetime) -> None:
        """Give this end to every gap that has none."""
        with self._file.write_transaction() as db:
            db.execute("UPDATE gaps SET end = max(start, ?) WHERE end IS NULL", (end.timestamp(),))

    def erase(self, line_id: str) -> None:
        """Delete a line, and leave no copy of it in the file."""
        with self._file.write_transaction() as db:
            db.execute("DELETE FROM lines WHERE id = ?", (line_id,))
            _count_change(db, is_user_edit=True)
        self._file.scrub()

    def set_speaker(self, line_id: str, speaker_id: str) -> None:
        """Change who said a line."""
        with self._file.write_transaction() as db:
            db.execute("UPDATE lines SET speaker = ? WHERE id = ?", (speaker_id, line_id))
            _count_change(db, is_user_edit=True)

    def change_count(self) -> int:
        """Return a number that grows whenever the lines change."""
        with self._file.read_transaction() as db:
            return int(db.execute("SELECT changes FROM counters").fetchone()[0])

    def lines(self) -> list[HistoryLine]:
        """Return every line, newest first."""
        with self._file.read_transaction() as db:
            return [_line_from_row(row) for row in db.execute(f"{_SELECT_LINES} ORDER BY time DESC, rowid DESC")]

    def transcript(self, since: datetime, limit: int) -> list[HistoryLine | Gap]:
        """Return the latest of the lines that this device heard and the gaps that it missed, oldest first."""
        items: list[HistoryLine | Gap] = []
        with self._file.read_transaction() as db:
            line_query = f"{_SELECT_LINES} WHERE heard_here AND time >= ? ORDER BY time DESC LIMIT ?"
            for row in db.execute(line_query, (since.timestamp(), limit)):
                items.append(_line_from_row(row))

            gap_query = "SELECT start, end, reason FROM gaps WHERE end IS NULL OR end >= ?"
            for start, end, reason in db.execute(gap_query, (since.timestamp(),)):
                items.append(Gap(_to_datetime(start), _to_datetime(end) if end else None, reason))

        items.sort(key=lambda item: item.time if isinstance(item, HistoryLine) else item.start)
        return items[-limit:]

    def snapshot(self) -> HistorySnapshot:
        """Return the snapshot that `replace_with` needs. Take it before asking the server."""
        with self._file.read_transaction() as db:
            line_ids = frozenset(line_id for (line_id,) in db.execute("SELECT id FROM lines"))
            return HistorySnapshot(_read_edit_count(db), line_ids)

    def replace_with(
        self, server_lines: Sequence[HistoryLine], snapshot: HistorySnapshot, keep_ids: Collection[str]
    ) -> bool:
        """Store the server's lines, given newest first, and erase the others. Return whether that was done.

        The lines in `keep_ids`, and those added since the snapshot, are not erased. If the user has edited a line
        since the snapshot, nothing is done, because the server's lines could undo that edit.
        """
        with self._file.write_transaction() as db:
            if _read_edit_count(db) != snapshot.edit_count:
                return False

            erased_ids = snapshot.line_ids - {line.id for line in server_lines} - set(keep_ids)
            db.executemany("DELETE FROM lines WHERE id = ?", [(line_id,) for line_id in erased_ids])

            # Text is updated in a step of its own, to learn whether any old text must be scrubbed from the file.
            query = "UPDATE lines SET text = ?1 WHERE id = ?2 AND text != ?1"
            replaced_count = db.executemany(query, [(line.text, line.id) for line in server_lines]).rowcount

            rows = [
                (line.id, line.has_external_id, line.text, line.speaker_id, line.time.timestamp())
                for line in reversed(server_lines)
            ]
            db.executemany(
                "INSERT INTO lines VALUES (?, ?, ?, ?, ?, 0) ON CONFLICT DO UPDATE"
                " SET speaker = excluded.speaker, time = excluded.time",
                rows,
            )
            _count_change(db)

        if erased_ids or replaced_count > 0:
            self._file.scrub()
        return True


def _count_change(db: sqlite3.Connection, *, is_user_edit: bool = False) -> None:
    db.execute("UPDATE counters SET changes = changes + 1, edits = edits + ?", (is_user_edit,))


def _read_edit_count(db: sqlite3.Connection) -> int:
    return int(db.execute("SELECT edits FROM counters").fetchone()[0])


def _line_from_row(row: tuple[str, int, str, str, float]) -> HistoryLine:
    line_id, has_external_id, text, speaker_id, timestamp = row
    return HistoryLine(
        id=line_id,
        has_external_id=bool(has_external_id),
        text=text,
        speaker_id=speaker_id,
        time=_to_datetime(timestamp),
    )


def _to_datetime(timestamp: float) -> datetime:
    return datetime.fromtimestamp(timestamp, UTC)
