"""Keeps speech on disk while recognition is behind or has failed. No other audio is ever written."""

from collections.abc import Iterable
from datetime import datetime
from pathlib import Path

from quoth._local_file import LocalFile
from quoth.errors import for_reason
from quoth_edge.audio import RATE, duration, from_pcm, to_pcm
from quoth_edge.events import Failure
from quoth_edge.segmenter import Segment

MAX_SECONDS = 3600
"""The most speech that may be on disk at once, which takes 115 MB."""

_MIGRATIONS = (
    """
    CREATE TABLE segments (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        source TEXT NOT NULL,
        start REAL NOT NULL,
        time TEXT NOT NULL,
        session TEXT NOT NULL,
        error TEXT,
        pcm BLOB NOT NULL
    )
    """,
)
_SECONDS_SQL = f"length(pcm) / {2.0 * RATE}"  # A sample takes two bytes.


class PendingAudio:
    """A SQLite file of segments that have not been recognised.

    A segment without an error is waiting for its turn. One with an error has failed, and stays until it is retried
    or removed.
    """

    def __init__(self, path: Path) -> None:
        self._file = LocalFile(path, "a store of held speech", b"QHld", _MIGRATIONS)

    def add(self, segment: Segment, error: str | None = None) -> int:
        """Store a segment and return its row id, or raise if the file would then hold more than `MAX_SECONDS`."""
        pcm = to_pcm(segment.samples)
        row = (segment.source_key, segment.start, segment.time.isoformat(), segment.session, error, pcm)
        with self._file.write_transaction() as db:
            stored_seconds = db.execute(f"SELECT total({_SECONDS_SQL}) FROM segments").fetchone()[0]
            if stored_seconds + duration(segment.samples) > MAX_SECONDS:
                raise for_reason("LIMIT_EXCEEDED", "an hour of speech is already waiting to be recognised")
            return db.execute("INSERT INTO segments VALUES (NULL, ?, ?, ?, ?, ?, ?)", row).lastrowid or 0

    def earliest_waiting(self) -> tuple[int, Segment] | None:
        """Return the earliest segment that has not failed, with its row id, or None if there is none.

        The order is by time and not by id, because a pipeline that stops saves the segments in its memory last.
        """
        earliest_id = "SELECT id FROM segments WHERE error IS NULL ORDER BY julianday(time), id LIMIT 1"
        query = f"SELECT id, pcm, source, start, time, session FROM segments WHERE id = ({earliest_id})"
        with self._file.read_transaction() as db:
            row = db.execute(query).fetchone()
        if row is None:
            return None

        row_id, pcm, source_key, start, time, session = row
        segment = Segment(
            samples=from_pcm(pcm),
            source_key=source_key,
            start=start,
            time=datetime.fromisoformat(time),
            session=session,
        )
        return row_id, segment

    def waiting_seconds(self) -> float:
        """Return the total length of the segments that have not failed."""
        with self._file.read_transaction() as db:
            return float(db.execute(f"SELECT total({_SECONDS_SQL}) FROM segments WHERE error IS NULL").fetchone()[0])

    def mark_failed(self, row_id: int, error: str) -> None:
        """Record why a segment could not be recognised, which takes it out of the queue."""
        with self._file.write_transaction() as db:
            db.execute("UPDATE segments SET error = ? WHERE id = ?", (error, row_id))

    def failures(self) -> list[Failure]:
        """Return the failed segments, in the order in which they were stored."""
        with self._file.read_transaction() as db:
            rows = db.execute(f"SELECT id, time, {_SECONDS_SQL}, error FROM segments WHERE error NOTNULL ORDER BY id")
            return [
                Failure(row_id, datetime.fromisoformat(time), seconds, error) for row_id, time, seconds, error in rows
            ]

    def retry_failures(self) -> int:
        """Put every failed segment back in the queue, and return how many there were."""
        with self._file.write_transaction() as db:
            return db.execute("UPDATE segments SET error = NULL WHERE error NOTNULL").rowcount

    def remove(self, row_ids: Iterable[int]) -> int:
        """Delete segments, and return how many there were. An emptied file is rewritten, to leave no audio."""
        with self._file.write_transaction() as db:
            count = db.executemany("DELETE FROM segments WHERE id = ?", [(row_id,) for row_id in row_ids]).rowcount
            is_empty = not db.execute("SELECT 1 FROM segments").fetchone()
        if is_empty:
            self._file.scrub()
        return max(0, count)
