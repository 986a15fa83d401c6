"""Stores a profile's voiceprints, names, merges and owner, in a SQLite file that never leaves the device.

Its tables are:

- `voices`: each voice's name, ownership and merge, and the mean of its utterances' voiceprints.
- `prints`: the voiceprint of each utterance that a voice was learned from.
- `barred`: the utterances that nothing may be learned from again.
- `loans`: what each merge passed on, as a `MergeTransfer`.
- `profile`: the scope, and a count of the edits made on this device.
"""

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
from quoth_edge.speakers import voiceprints
from quoth_edge.speakers.identification import KnownVoice
from quoth_edge.speakers.voiceprints import Voiceprint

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
_MAX_PRINTS_PER_VOICE = 100  # The oldest are dropped, so that a voice adapts to a new room or a new microphone.


@dataclass(frozen=True, slots=True)
class Voice:
    """A person who has a voiceprint, as shown to the user. It includes the voices merged into it."""

    id: str
    name: str | None
    owner: bool
    seconds: float
    """How much speech the voiceprints were computed from."""
    last_heard: datetime
    merged_ids: list[str]
    """The ids of the voices that are merged into this one."""


class MergeTransfer(NamedTuple):
    """The name and ownership that a merge passed to the remaining voice, which undoing the merge takes back."""

    recipient_id: str
    name: str | None
    owner: bool


class VoiceStore:
    """The file of a profile's voices. Edits should go through `Profile`, which also sends them to the server.

    Each utterance's voiceprint is stored separately, so that correcting or deleting the utterance also corrects the
    voice that was learned from it.
    """

    def __init__(self, path: Path) -> None:
        self._file = LocalFile(path, "a voice profile", b"QVoi", _MIGRATIONS)
        self.path = self._file.path

    def claim_scope(self, scope: str) -> str:
        """Assign the file to this scope unless it has one already, and return the scope that it belongs to."""
        with self._file.write_transaction() as db:
            db.execute("UPDATE profile SET scope = ? WHERE scope IS NULL", (scope,))
            return str(db.execute("SELECT scope FROM profile").fetchone()[0])

    def edit_count(self) -> int:
        """Return how many times a name, a merge or the owner has been changed on this device."""
        with self._file.read_transaction() as db:
            return _read_edit_count(db)

    def names(self) -> dict[str, str | None]:
        """Return the name of every voice, with a voiceprint or without, by id. A merged voice has None."""
        with self._file.read_transaction() as db:
            return dict(db.execute("SELECT id, CASE WHEN merged_into IS NULL THEN name END FROM voices"))

    def owner(self) -> str | None:
        """Return the owner's id after merges, or None if there is no owner."""
        with self._file.read_transaction() as db:
            row = db.execute("SELECT id FROM voices WHERE owner").fetchone()
            return _read_person_id(db, row[0]) if row else None

    def known_voices(self) -> dict[str, KnownVoice]:
        """Return every voice that has a voiceprint, merged or not, by id."""
        with self._file.read_transaction() as db:
            rows = db.execute(
                """SELECT v.id, v.vector, v.seconds, p.id, p.name NOTNULL OR p.owner
                FROM voices v JOIN voices p ON p.id = coalesce(v.merged_into, v.id) WHERE v.vector NOTNULL"""
            )
            return {
                voice_id: KnownVoice(_decode_voiceprint(vector, seconds), person_id, bool(named))
                for voice_id, vector, seconds, person_id, named in rows
            }

    def list_voices(self) -> list[Voice]:
        """Return the people who have a voiceprint: the owner first, then the most recently heard."""
        with self._file.read_transaction() as db:
            rows = db.execute(
                """SELECT p.id, p.name, p.owner, sum(v.seconds), max(v.last_heard), group_concat(v.id, char(10))
                FROM voices p JOIN voices v ON p.id = coalesce(v.merged_into, v.id)
                GROUP BY p.id HAVING count(v.vector) ORDER BY 3 DESC, 5 DESC"""
            ).fetchall()
        return [
            Voice(
                id=person_id,
                name=name,
                owner=bool(owner),
                seconds=seconds,
                last_heard=datetime.fromtimestamp(last_heard, UTC).astimezone(),
                merged_ids=sorted(set(voice_ids.split("\n")) - {person_id}),
            )
            for person_id, name, owner, seconds, last_heard, voice_ids in rows
        ]

    def resolve(self, voice_id: str) -> tuple[str, str | None]:
        """Return the id and name of the voice that this one is merged into, or its own if it is not merged."""
        with self._file.read_transaction() as db:
            person_id = _read_person_id(db, voice_id)
            row = db.execute("SELECT name FROM voices WHERE id = ?", (person_id,)).fetchone()
        name = row[0] if row else None
        return person_id, name

    def learn(
        self, voice_id: str, utterance_id: str, voiceprint: Voiceprint, time: datetime, *, enrolled: bool = False
    ) -> None:
        """Add an utterance's voiceprint to a voice, unless the utterance is blocked or has been learned from already.

        When a voice has too many voiceprints, the `enrolled` ones are the last to be dropped.
        """
        row = (utterance_id, voice_id, _encode_vector(voiceprint), voiceprint.seconds, time.timestamp(), enrolled)
        with self._file.write_transaction() as db:
            if db.execute("SELECT 1 FROM barred WHERE utterance = ?", (utterance_id,)).fetchone():
                return
            db.execute("INSERT OR IGNORE INTO prints VALUES (?, ?, ?, ?, ?, ?)", row)
            db.execute(
                """DELETE FROM prints WHERE rowid IN
                (SELECT rowid FROM prints WHERE voice = ? ORDER BY enrolled DESC, rowid DESC LIMIT -1 OFFSET ?)""",
                (voice_id, _MAX_PRINTS_PER_VOICE),
            )
            _recompute_voiceprints(db, [voice_id])

    def reassign(self, utterance_id: str, voice_id: str) -> None:
        """Move an utterance's voiceprint, if one is stored, to another voice."""
        with self._file.write_transaction() as db:
            rows = db.execute("SELECT voice FROM prints WHERE utterance = ?", (utterance_id,))
            previous_ids = [previous_id for (previous_id,) in rows]
            db.execute("UPDATE prints SET voice = ? WHERE utterance = ?", (voice_id, utterance_id))
            _recompute_voiceprints(db, [*previous_ids, voice_id])

    def unlearn(self, utterance_ids: Sequence[str]) -> None:
        """Erase the voiceprints of these utterances."""
        self._erase_voiceprints("utterance = ?", utterance_ids)

    def block_utterances(self, utterance_ids: Sequence[str]) -> None:
        """Erase the voiceprints of these utterances, and learn nothing from them if they are transcribed again."""
        rows = [(utterance_id,) for utterance_id in utterance_ids]
        with self._file.write_transaction() as db:
            db.executemany("INSERT OR IGNORE INTO barred VALUES (?)", rows)
        self.unlearn(utterance_ids)

    def forget(self, voice_id: str) -> None:
        """Erase all of a person's voiceprints. Their name stays, since what they said is still shown under it."""
        person_id, _ = self.resolve(voice_id)
        self._erase_voiceprints("voice IN (SELECT id FROM voices WHERE coalesce(merged_into, id) = ?)", [person_id])

    def rename(self, voice_id: str, name: str | None) -> None:
        """Set a voice's name, or remove it with None."""
        with self._counted_edit() as db:
            _add_missing_voices(db, [voice_id])
            db.execute("UPDATE voices SET name = ? WHERE id = ?", (name, voice_id))

    def merge(self, voice_id: str, target_id: str | None) -> None:
        """Merge a voice, and any that are merged into it, into another. With None, undo this one voice's merge."""
        with self._counted_edit() as db:
            if target_id and _read_person_id(db, target_id) == voice_id:
                raise invalid("those are already one voice")
            _add_missing_voices(db, filter(None, (voice_id, target_id)))
            if target_id:
                target_id = _read_person_id(db, target_id)
            db.execute(
                "UPDATE voices SET merged_into = ?1 WHERE id = ?2 OR (?1 NOTNULL AND merged_into = ?2)",
                (target_id, voice_id),
            )

    def save_transfer(self, voice_id: str, transfer: MergeTransfer) -> None:
        """Record what merging this voice passed on."""
        row = (voice_id, transfer.recipient_id, transfer.name, transfer.owner)
        with self._file.write_transaction() as db:
            db.execute("INSERT OR REPLACE INTO loans VALUES (?, ?, ?, ?)", row)

    def pop_transfer(self, voice_id: str) -> MergeTransfer | None:
        """Remove and return the record of what merging this voice passed on, if there is one."""
        with self._file.write_transaction() as db:
            row = db.execute("SELECT borrower, name, owner FROM loans WHERE voice = ?", (voice_id,)).fetchone()
            db.execute("DELETE FROM loans WHERE voice = ?", (voice_id,))
        if not row:
            return None
        recipient_id, name, owner = row
        return MergeTransfer(recipient_id, name, bool(owner))

    def set_owner(self, voice_id: str | None) -> None:
        """Make this voice the only owner, or leave none with None."""
        with self._counted_edit() as db:
            if voice_id:
                _add_missing_voices(db, [voice_id])
            db.execute("UPDATE voices SET owner = id IS ?", (voice_id,))

    def replace_speakers(self, speakers: Sequence[Speaker], expected_edit_count: int) -> None:
        """Replace all names, merges and the owner with the server's.

        This does nothing if an edit has been made here since `edit_count` returned `expected_edit_count`.
        """
        with self._file.write_transaction() as db:
            if _read_edit_count(db) != expected_edit_count:
                return

            db.execute("UPDATE voices SET merged_into = NULL, owner = 0")
            for speaker in speakers:
                _add_missing_voices(db, [speaker.id, *speaker.merged_ids])
                merges = [(speaker.id, merged_id) for merged_id in speaker.merged_ids]
                db.executemany("UPDATE voices SET merged_into = ? WHERE id = ?", merges)

            # A merged voice keeps its name for when the merge is undone, as it does on the server.
            db.execute("UPDATE voices SET name = NULL WHERE merged_into IS NULL")
            rows = [(speaker.name, speaker.owner, speaker.id) for speaker in speakers]
            db.executemany("UPDATE voices SET name = nullif(?, id), owner = ? WHERE id = ?", rows)

    @contextlib.contextmanager
    def _counted_edit(self) -> Iterator[sqlite3.Connection]:
        """Open a write transaction that adds one to `edit_count`."""
        with self._file.write_transaction() as db:
            db.execute("UPDATE profile SET edits = edits + 1")
            yield db

    def _erase_voiceprints(self, condition: str, values: Sequence[str]) -> None:
        """Delete the voiceprints that match a SQL condition for any of the values, and leave no copy in the file."""
        with self._file.write_transaction() as db:
            affected_ids: set[str] = set()
            for value in values:
                rows = db.execute(f"SELECT voice FROM prints WHERE {condition}", (value,))
                affected_ids.update(voice_id for (voice_id,) in rows)
            db.executemany(f"DELETE FROM prints WHERE {condition}", [(value,) for value in values])
            _recompute_voiceprints(db, affected_ids)
        if affected_ids:
            self._file.scrub()


def _read_edit_count(db: sqlite3.Connection) -> int:
    return int(db.execute("SELECT edits FROM profile").fetchone()[0])


def _read_person_id(db: sqlite3.Connection, voice_id: str) -> str:
    """Return the id of the voice that this one is merged into, or its own."""
    row = db.execute("SELECT merged_into FROM voices WHERE id = ?", (voice_id,)).fetchone()
    return str(row[0]) if row and row[0] else voice_id


def _add_missing_voices(db: sqlite3.Connection, voice_ids: Iterable[str]) -> None:
    db.executemany("INSERT OR IGNORE INTO voices (id) VALUES (?)", [(voice_id,) for voice_id in voice_ids])


def _recompute_voiceprints(db: sqlite3.Connection, voice_ids: Iterable[str]) -> None:
    """Set each voice's voiceprint to the mean of its utterances', or clear it if it has none."""
    for voice_id in voice_ids:
        _add_missing_voices(db, [voice_id])
        rows = db.execute("SELECT vector, seconds, heard FROM prints WHERE voice = ?", (voice_id,)).fetchall()
        mean = voiceprints.combine(_decode_voiceprint(vector, seconds) for vector, seconds, _ in rows)
        mean_vector = _encode_vector(mean) if rows else None
        last_heard = max((heard_at for _, _, heard_at in rows), default=None)
        db.execute(
            "UPDATE voices SET vector = ?, seconds = ?, last_heard = ? WHERE id = ?",
            (mean_vector, mean.seconds, last_heard, voice_id),
        )


def _encode_vector(voiceprint: Voiceprint) -> bytes:
    return voiceprint.vector.astype("<f4").tobytes()


def _decode_voiceprint(vector: bytes, seconds: float) -> Voiceprint:
    return Voiceprint(np.frombuffer(vector, "<f4"), seconds)
