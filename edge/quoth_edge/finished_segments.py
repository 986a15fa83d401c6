"""Remembers which segments of audio files have been transcribed, so that a second run can skip them."""

from pathlib import Path

from quoth._local_file import LocalFile
from quoth_edge.segmenter import Segment

_MIGRATIONS = ("CREATE TABLE segments (id TEXT PRIMARY KEY) WITHOUT ROWID",)


class FinishedSegments:
    """A set of segment ids, in a SQLite file."""

    def __init__(self, path: Path) -> None:
        self._file = LocalFile(path, "a list of what was heard", b"QHrd", _MIGRATIONS)

    def __contains__(self, segment: Segment) -> bool:
        with self._file.read_transaction() as db:
            return bool(db.execute("SELECT 1 FROM segments WHERE id = ?", (segment.id,)).fetchone())

    def add(self, segment: Segment) -> None:
        """Record that a segment has been transcribed."""
        with self._file.write_transaction() as db:
            db.execute("INSERT OR IGNORE INTO segments VALUES (?)", (segment.id,))

    def clear(self) -> None:
        """Forget every segment, so that files are transcribed in full again."""
        with self._file.write_transaction() as db:
            db.execute("DELETE FROM segments")
