"""The device's copy of a scope's latest records, so that they can be read and deleted offline."""

import sqlite3
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple, Self

from quoth import Evidence, StoredRecord
from quoth._local_file import LocalFile
from quoth_edge.events import Gap, Utterance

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
_SELECT = "SELECT id, external, text, speaker, time FROM lines"
_LONGEST_TEXT = 1500  # Of a document, only the opening is kept and shown.
_GAPS_KEPT = timedelta(days=2)


@dataclass(frozen=True, slots=True)
class Line:
    id: str
    """The external id if the record has one, since that is all that an unsent record has."""
    external: bool
    text: str
    speaker: str
    """An id, or empty for a record that nobody said."""
    time: datetime
    name: str = ""
    """What to call the speaker. The journal does not keep it, since it changes."""

    @classmethod
    def of(cls, record: StoredRecord | Evidence) -> Self:
        text = record.text if len(record.text) <= _LONGEST_TEXT else f"{record.text[:_LONGEST_TEXT]}…"
        key, time = record.external_id or record.record_id, record.time or datetime.now(UTC)
        return cls(key, bool(record.external_id), text, record.speaker_id or "", time, record.speaker or "")


class Mark(NamedTuple):
    """How the journal stood before the server was asked."""

    edits: int
    ids: frozenset[str]


class Journal:
    def __init__(self, folder: Path) -> None:
        self._file = LocalFile(folder / "journal.db", "the app's history", b"QJnl", _MIGRATIONS)

    def add(self, heard: Utterance) -> None:
        with self._file.writing() as db:
            db.execute(
                "INSERT INTO lines VALUES (?, 1, ?, ?, ?, 1) ON CONFLICT DO UPDATE SET heard_here = 1",
                (heard.id, heard.text, heard.speaker, heard.time.timestamp()),
            )
            _count(db)

    def note_gap(self, gap: Gap) -> None:
        end = gap.end.timestamp() if gap.end else None
        with self._file.writing() as db:
            db.execute("DELETE FROM gaps WHERE end < ?", ((gap.start - _GAPS_KEPT).timestamp(),))
            db.execute("INSERT OR REPLACE INTO gaps VALUES (?, ?, ?)", (gap.start.timestamp(), end, gap.reason))

    def end_gaps(self, end: datetime) -> None:
        with self._file.writing() as db:
            db.execute("UPDATE gaps SET end = max(start, ?) WHERE end IS NULL", (end.timestamp(),))

    def erase(self, line_id: str) -> None:
        with self._file.writing() as db:
            db.execute("DELETE FROM lines WHERE id = ?", (line_id,))
            _count(db, edit=True)
        self._file.scrub()

    def attribute(self, line_id: str, speaker: str) -> None:
        with self._file.writing() as db:
            db.execute("UPDATE lines SET speaker = ? WHERE id = ?", (speaker, line_id))
            _count(db, edit=True)

    def changes(self) -> int:
        """It grows whenever the lines change."""
        with self._file.reading() as db:
            return int(db.execute("SELECT changes FROM counters").fetchone()[0])

    def lines(self) -> list[Line]:
        """Newest first."""
        with self._file.reading() as db:
            return list(map(_line, db.execute(f"{_SELECT} ORDER BY time DESC, rowid DESC")))

    def transcript(self, since: datetime, limit: int) -> list[Line | Gap]:
        """The last of what this device heard and missed, oldest first."""
        with self._file.reading() as db:
            query = f"{_SELECT} WHERE heard_here AND time >= ? ORDER BY time DESC LIMIT ?"
            items: list[Line | Gap] = list(map(_line, db.execute(query, (since.timestamp(), limit))))
            gaps = db.execute("SELECT start, end, reason FROM gaps WHERE end IS NULL OR end >= ?", (since.timestamp(),))
            items += [Gap(_moment(start), end and _moment(end), reason) for start, end, reason in gaps]
        return sorted(items, key=lambda item: item.time if isinstance(item, Line) else item.start)[-limit:]

    def mark(self) -> Mark:
        with self._file.reading() as db:
            ids = frozenset(line_id for (line_id,) in db.execute("SELECT id FROM lines"))
            return Mark(db.execute("SELECT edits FROM counters").fetchone()[0], ids)

    def mirror(self, mark: Mark, lines: Sequence[Line], unsent: Collection[str]) -> bool:
        """Hold the server's `lines`, the `unsent` ids and what was heard since `mark`, and erase the rest.

        After an edit since the mark, the server's lines could undo it. Then this does nothing, and returns False.
        """
        with self._file.writing() as db:
            if db.execute("SELECT edits FROM counters").fetchone()[0] != mark.edits:
                return False
            gone = mark.ids - {line.id for line in lines} - set(unsent)
            db.executemany("DELETE FROM lines WHERE id = ?", [(line_id,) for line_id in gone])
            query = "UPDATE lines SET text = ?1 WHERE id = ?2 AND text != ?1"
            replaced = db.executemany(query, [(line.text, line.id) for line in lines]).rowcount
            db.executemany(
                "INSERT INTO lines VALUES (?, ?, ?, ?, ?, 0) ON CONFLICT DO UPDATE"
                " SET speaker = excluded.speaker, time = excluded.time",
                [(n.id, n.external, n.text, n.speaker, n.time.timestamp()) for n in reversed(lines)],
            )
            _count(db)
        if gone or replaced > 0:
            self._file.scrub()
        return True


def _count(db: sqlite3.Connection, *, edit: bool = False) -> None:
    db.execute("UPDATE counters SET changes = changes + 1, edits = edits + ?", (edit,))


def _line(row: tuple[str, int, str, str, float]) -> Line:
    line_id, external, text, speaker, time = row
    return Line(line_id, bool(external), text, speaker, _moment(time))


def _moment(timestamp: float) -> datetime:
    return datetime.fromtimestamp(timestamp, UTC)
