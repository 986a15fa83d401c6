"""The file of voiceprints and names. It never leaves the device. `docs/guides/voice.md` gives its format."""

import contextlib
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import numpy as np

from quoth import Speaker
from quoth._local_file import LocalFile
from quoth.errors import invalid
from quoth_edge.speakers.labelling import Known
from quoth_edge.speakers.voiceprints import Print, combine

_MIGRATIONS = (
    """
    CREATE TABLE voices (
        id TEXT PRIMARY KEY,
        name TEXT,
        owner INTEGER NOT NULL DEFAULT 0,
        merged_into TEXT,
        vector BLOB,
        seconds REAL NOT NULL DEFAULT 0,
        last_heard REAL
    );
    CREATE TABLE prints (
        utterance TEXT PRIMARY KEY,
        voice TEXT NOT NULL,
        vector BLOB NOT NULL,
        seconds REAL NOT NULL,
        heard REAL NOT NULL,
        enrolled INTEGER NOT NULL
    );
    CREATE INDEX prints_of_voice ON prints (voice);
    CREATE TABLE barred (utterance TEXT PRIMARY KEY);
    CREATE TABLE loans (voice TEXT PRIMARY KEY, borrower TEXT NOT NULL, name TEXT, owner INTEGER NOT NULL);
    CREATE TABLE profile (scope TEXT, edits INTEGER NOT NULL);
    INSERT INTO profile VALUES (NULL, 0)
    """,
)
_MOST_PRINTS = 100  # For a voice. The oldest go, so that it follows a new room or a new microphone.


@dataclass(frozen=True, slots=True)
class Voice:
    id: str
    name: str | None
    owner: bool
    seconds: float
    """Of the speech that its voiceprint rests on."""
    last_heard: datetime
    merged_ids: list[str]


class Loan(NamedTuple):
    """What a merge gave to the voice that remained, and its undoing takes back."""

    borrower: str
    name: str | None
    owner: bool


class Voices:
    """Each utterance's print is kept apart, so that correcting or deleting the utterance also mends the voice."""

    def __init__(self, path: Path) -> None:
        self._file = LocalFile(path, "a voice profile", b"QVoi", _MIGRATIONS)
        self.path = self._file.path

    def claim(self, scope: str) -> str:
        """The scope that the file belongs to, which is the first to claim it."""
        with self._file.writing() as db:
            db.execute("UPDATE profile SET scope = ? WHERE scope IS NULL", (scope,))
            return str(db.execute("SELECT scope FROM profile").fetchone()[0])

    def edits(self) -> int:
        """It grows with each change here of a name, a merge or the owner."""
        with self._file.reading() as db:
            return _edits(db)

    def names(self) -> dict[str, str | None]:
        """Every id, with a voiceprint or without. One that is merged has no name of its own."""
        with self._file.reading() as db:
            return dict(db.execute("SELECT id, CASE WHEN merged_into IS NULL THEN name END FROM voices"))

    def owner(self) -> str | None:
        with self._file.reading() as db:
            return next((_person(db, voice) for (voice,) in db.execute("SELECT id FROM voices WHERE owner")), None)

    def known(self) -> dict[str, Known]:
        with self._file.reading() as db:
            rows = db.execute(
                """SELECT v.id, v.vector, v.seconds, p.id, p.name NOTNULL OR p.owner
                FROM voices v JOIN voices p ON p.id = coalesce(v.merged_into, v.id) WHERE v.vector NOTNULL"""
            )
            return {voice: Known(_print(*stored), person, bool(named)) for voice, *stored, person, named in rows}

    def listed(self) -> list[Voice]:
        """Those that have a voiceprint: the owner, then the most recently heard."""
        with self._file.reading() as db:
            rows = db.execute(
                """SELECT p.id, p.name, p.owner, sum(v.seconds), max(v.last_heard), group_concat(v.id, char(10))
                FROM voices p JOIN voices v ON p.id = coalesce(v.merged_into, v.id)
                GROUP BY p.id HAVING count(v.vector) ORDER BY 3 DESC, 5 DESC"""
            ).fetchall()
        return [
            Voice(voice, name, bool(owner), seconds, _local(heard), sorted(set(ids.split("\n")) - {voice}))
            for voice, name, owner, seconds, heard, ids in rows
        ]

    def person(self, voice: str) -> tuple[str, str | None]:
        """The voice that it is merged into or itself, and that one's name."""
        with self._file.reading() as db:
            person = _person(db, voice)
            return person, (db.execute("SELECT name FROM voices WHERE id = ?", (person,)).fetchone() or (None,))[0]

    def learn(self, voice: str, utterance: str, voiceprint: Print, time: datetime, *, enrolled: bool = False) -> None:
        row = (utterance, voice, voiceprint.vector.astype("<f4").tobytes(), voiceprint.seconds, time.timestamp())
        with self._file.writing() as db:
            if db.execute("SELECT 1 FROM barred WHERE utterance = ?", (utterance,)).fetchone():
                return
            db.execute("INSERT OR IGNORE INTO prints VALUES (?, ?, ?, ?, ?, ?)", (*row, enrolled))
            db.execute(
                """DELETE FROM prints WHERE rowid IN
                (SELECT rowid FROM prints WHERE voice = ? ORDER BY enrolled DESC, rowid DESC LIMIT -1 OFFSET ?)""",
                (voice, _MOST_PRINTS),
            )
            _recompute(db, [voice])

    def reassign(self, utterance: str, voice: str) -> None:
        with self._file.writing() as db:
            earlier = [old for (old,) in db.execute("SELECT voice FROM prints WHERE utterance = ?", (utterance,))]
            db.execute("UPDATE prints SET voice = ? WHERE utterance = ?", (voice, utterance))
            _recompute(db, [*earlier, voice])

    def unlearn(self, utterances: Sequence[str]) -> None:
        self._erase("utterance = ?", utterances)

    def bar(self, utterances: Sequence[str]) -> None:
        """Unlearn them, and learn nothing from them if they are heard again."""
        with self._file.writing() as db:
            db.executemany("INSERT OR IGNORE INTO barred VALUES (?)", [(utterance,) for utterance in utterances])
        self.unlearn(utterances)

    def forget(self, voice: str) -> None:
        """Its name stays, since what it said is still shown under it."""
        self._erase("voice IN (SELECT id FROM voices WHERE coalesce(merged_into, id) = ?)", [self.person(voice)[0]])

    def rename(self, voice: str, name: str | None) -> None:
        with self._editing() as db:
            _ensure(db, [voice])
            db.execute("UPDATE voices SET name = ? WHERE id = ?", (name, voice))

    def merge(self, voice: str, into: str | None) -> None:
        with self._editing() as db:
            if into and _person(db, into) == voice:
                raise invalid("those are already one voice")
            _ensure(db, filter(None, (voice, into)))
            into = into and _person(db, into)
            db.execute(
                "UPDATE voices SET merged_into = ?1 WHERE id = ?2 OR (?1 NOTNULL AND merged_into = ?2)", (into, voice)
            )

    def lend(self, voice: str, loan: Loan) -> None:
        with self._file.writing() as db:
            db.execute("INSERT OR REPLACE INTO loans VALUES (?, ?, ?, ?)", (voice, *loan))

    def end_loan(self, voice: str) -> Loan | None:
        with self._file.writing() as db:
            row = db.execute("SELECT borrower, name, owner FROM loans WHERE voice = ?", (voice,)).fetchone()
            db.execute("DELETE FROM loans WHERE voice = ?", (voice,))
        return Loan(row[0], row[1], bool(row[2])) if row else None

    def set_owner(self, voice: str | None) -> None:
        with self._editing() as db:
            _ensure(db, filter(None, [voice]))
            db.execute("UPDATE voices SET owner = id IS ?", (voice,))

    def adopt(self, speakers: Sequence[Speaker], edits: int) -> None:
        """Have the server's names, merges and owner and no others, unless there was an edit here since `edits`."""
        with self._file.writing() as db:
            if _edits(db) != edits:
                return
            db.execute("UPDATE voices SET merged_into = NULL, owner = 0")
            for speaker in speakers:
                _ensure(db, [speaker.id, *speaker.merged_ids])
                db.executemany(
                    "UPDATE voices SET merged_into = ? WHERE id = ?", [(speaker.id, m) for m in speaker.merged_ids]
                )
            # A merged voice keeps its name for when the merge is undone, as it does on the server.
            db.execute("UPDATE voices SET name = NULL WHERE merged_into IS NULL")
            rows = [(speaker.name, speaker.owner, speaker.id) for speaker in speakers]
            db.executemany("UPDATE voices SET name = nullif(?, id), owner = ? WHERE id = ?", rows)

    @contextlib.contextmanager
    def _editing(self) -> Iterator[sqlite3.Connection]:
        with self._file.writing() as db:
            db.execute("UPDATE profile SET edits = edits + 1")
            yield db

    def _erase(self, condition: str, values: Sequence[str]) -> None:
        with self._file.writing() as db:
            voices = {
                v for value in values for (v,) in db.execute(f"SELECT voice FROM prints WHERE {condition}", (value,))
            }
            db.executemany(f"DELETE FROM prints WHERE {condition}", [(value,) for value in values])
            _recompute(db, voices)
        if voices:
            self._file.scrub()


def _edits(db: sqlite3.Connection) -> int:
    return int(db.execute("SELECT edits FROM profile").fetchone()[0])


def _person(db: sqlite3.Connection, voice: str) -> str:
    row = db.execute("SELECT merged_into FROM voices WHERE id = ?", (voice,)).fetchone()
    return str(row[0]) if row and row[0] else voice


def _ensure(db: sqlite3.Connection, voices: Iterable[str]) -> None:
    db.executemany("INSERT OR IGNORE INTO voices (id) VALUES (?)", [(voice,) for voice in voices])


def _recompute(db: sqlite3.Connection, voices: Iterable[str]) -> None:
    for voice in voices:
        _ensure(db, [voice])
        rows = db.execute("SELECT vector, seconds, heard FROM prints WHERE voice = ?", (voice,)).fetchall()
        whole = combine(_print(vector, seconds) for vector, seconds, _ in rows)
        vector, heard = (whole.vector.astype("<f4").tobytes(), max(row[2] for row in rows)) if rows else (None, None)
        query = "UPDATE voices SET vector = ?, seconds = ?, last_heard = ? WHERE id = ?"
        db.execute(query, (vector, whole.seconds, heard, voice))


def _print(vector: bytes, seconds: float) -> Print:
    return Print(np.frombuffer(vector, "<f4"), seconds)


def _local(timestamp: float) -> datetime:
    return datetime.fromtimestamp(timestamp, UTC).astimezone()
