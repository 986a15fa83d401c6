"""External ids for what has none of its own."""

import contextlib
import hashlib
import json
import sqlite3
import weakref

from quoth.errors import for_reason

_IN_MEMORY = 200_000  # About 25 MB.


def digest(*identity: object) -> bytes:
    return hashlib.sha256(json.dumps(identity).encode()).digest()[:16]


class DerivedIds:
    """Counts the items of one file that are alike, so that each is kept and a later export repeats their ids."""

    def __init__(self, prefix: str, in_memory: int = _IN_MEMORY) -> None:
        self._prefix, self._in_memory = prefix, in_memory
        self._counts: dict[bytes, int] = {}
        self._overflow: sqlite3.Connection | None = None

    def next(self, *identity: object) -> str:
        key = digest(*identity)
        if key in self._counts or len(self._counts) < self._in_memory:
            count = self._counts[key] = self._counts.get(key, 0) + 1
        else:
            try:
                count = self._count_on_disk(key)
            except sqlite3.OperationalError as error:
                message = f"cannot write a temporary file ({error}); make room, or set TMPDIR, and import again"
                raise for_reason("LOCAL_FILE", message) from None
        return f"{self._prefix}-{key.hex()}-{count}"

    def _count_on_disk(self, key: bytes) -> int:
        if self._overflow is None:
            self._overflow = sqlite3.connect("", check_same_thread=False)  # A nameless file that SQLite removes.
            weakref.finalize(self, self._overflow.close)
            self._overflow.executescript(
                "PRAGMA journal_mode = OFF; PRAGMA cache_size = -64000;"
                "CREATE TABLE counts (key BLOB PRIMARY KEY, count INTEGER) WITHOUT ROWID"
            )
        with contextlib.suppress(sqlite3.IntegrityError):
            self._overflow.execute("INSERT INTO counts VALUES (?, 1)", (key,))
            return 1
        self._overflow.execute("UPDATE counts SET count = count + 1 WHERE key = ?", (key,))
        return int(self._overflow.execute("SELECT count FROM counts WHERE key = ?", (key,)).fetchone()[0])
