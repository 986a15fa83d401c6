"""Speech that waits on disk, because recognition is behind or has failed. No other audio is ever written."""

from collections.abc import Iterable
from datetime import datetime
from pathlib import Path

from quoth._local_file import LocalFile
from quoth.errors import for_reason
from quoth_edge.audio import RATE, from_pcm, seconds, to_pcm
from quoth_edge.events import Failure
from quoth_edge.segmenting import Segment

MOST_SECONDS = 3600
"""115 MB."""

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
_SECONDS = f"length(pcm) / {2.0 * RATE}"


class Held:
    def __init__(self, path: Path) -> None:
        self._file = LocalFile(path, "a store of held speech", b"QHld", _MIGRATIONS)

    def add(self, segment: Segment, error: str | None = None) -> int:
        row = (segment.source, segment.start, segment.time.isoformat(), segment.session, error, to_pcm(segment.samples))
        with self._file.writing() as db:
            if (
                db.execute(f"SELECT total({_SECONDS}) FROM segments").fetchone()[0] + seconds(segment.samples)
                > MOST_SECONDS
            ):
                raise for_reason("LIMIT_EXCEEDED", "an hour of speech is already waiting to be recognised")
            return db.execute("INSERT INTO segments VALUES (NULL, ?, ?, ?, ?, ?, ?)", row).lastrowid or 0

    def next(self) -> tuple[int, Segment] | None:
        """The earliest that has not failed. What was in memory when a pipeline stopped is added after later speech."""
        earliest = "SELECT id FROM segments WHERE error IS NULL ORDER BY julianday(time), id LIMIT 1"
        with self._file.reading() as db:
            query = f"SELECT id, pcm, source, start, time, session FROM segments WHERE id = ({earliest})"
            for number, pcm, source, start, time, session in db.execute(query):
                return number, Segment(from_pcm(pcm), source, start, datetime.fromisoformat(time), session)
        return None

    def waiting_seconds(self) -> float:
        with self._file.reading() as db:
            return float(db.execute(f"SELECT total({_SECONDS}) FROM segments WHERE error IS NULL").fetchone()[0])

    def fail(self, number: int, error: str) -> None:
        with self._file.writing() as db:
            db.execute("UPDATE segments SET error = ? WHERE id = ?", (error, number))

    def failures(self) -> list[Failure]:
        with self._file.reading() as db:
            rows = db.execute(f"SELECT id, time, {_SECONDS}, error FROM segments WHERE error NOTNULL ORDER BY id")
            return [Failure(number, datetime.fromisoformat(time), *rest) for number, time, *rest in rows]

    def retry(self) -> int:
        with self._file.writing() as db:
            return db.execute("UPDATE segments SET error = NULL WHERE error NOTNULL").rowcount

    def remove(self, numbers: Iterable[int]) -> int:
        with self._file.writing() as db:
            count = db.executemany("DELETE FROM segments WHERE id = ?", [(number,) for number in numbers]).rowcount
            emptied = not db.execute("SELECT 1 FROM segments").fetchone()
        if emptied:
            self._file.scrub()
        return max(0, count)
