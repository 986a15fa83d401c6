"""What the app and the listener tell each other. On a phone they are two processes, and either may be killed."""

import contextlib
import time
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from enum import StrEnum
from pathlib import Path

from quoth import QuothError
from quoth._local_file import LocalFile, LocalLock

_MIGRATIONS = (
    """
    CREATE TABLE board (
        wish TEXT NOT NULL, phase TEXT NOT NULL, note TEXT NOT NULL, behind REAL NOT NULL, called_at REAL
    );
    INSERT INTO board VALUES ('stop', 'stopped', '', 0, NULL)
    """,
)
_START_SECONDS = 30  # For a slow phone to start a process and import gRPC and NumPy.
_LOCK_WAIT_SECONDS = 2


class Wish(StrEnum):
    LISTEN = "listen"
    PAUSE = "pause"
    STOP = "stop"


class Phase(StrEnum):
    STOPPED = "stopped"
    STARTING = "starting"
    LISTENING = "listening"
    PAUSED = "paused"
    FINISHING = "finishing"

    @property
    def caption(self) -> str:
        return {Phase.STOPPED: "Not listening", Phase.STARTING: "Getting ready"}.get(self, self.capitalize())


@dataclass(frozen=True, slots=True)
class ListenerState:
    phase: Phase
    note: str
    """While starting, what is being done. Once stopped, the error that stopped it, if any."""
    behind: float
    """Seconds of speech that wait to be recognised."""


class Board:
    def __init__(self, folder: Path) -> None:
        self._file = LocalFile(folder / "board.db", "the listener's state", b"QBrd", _MIGRATIONS)
        self._lock, self._meter = LocalLock(folder / "listener.lock"), folder / "meter"

    def call(self) -> bool:
        """Ask for listening, and return whether a listener must be started for it."""
        with self._file.writing() as db:
            db.execute("UPDATE board SET wish = ?", (Wish.LISTEN,))
            query = "UPDATE board SET phase = ?, note = '', behind = 0, called_at = ? WHERE phase = ?"
            return db.execute(query, (Phase.STARTING, time.time(), Phase.STOPPED)).rowcount > 0

    def wish(self, wish: Wish) -> None:
        with self._file.writing() as db:
            db.execute("UPDATE board SET wish = ?", (wish,))

    def wished(self) -> Wish:
        with self._file.reading() as db:
            return Wish(db.execute("SELECT wish FROM board").fetchone()[0])

    def state(self) -> ListenerState:
        with self._file.reading() as db:
            phase, note, behind = db.execute("SELECT phase, note, behind FROM board").fetchone()
        return ListenerState(Phase(phase), note, behind)

    def report(self, phase: Phase, note: str = "") -> None:
        with self._file.writing() as db:
            db.execute("UPDATE board SET phase = ?, note = ?, called_at = NULL", (phase, note))

    def report_behind(self, seconds: float) -> None:
        with self._file.writing() as db:
            db.execute("UPDATE board SET behind = ?", (seconds,))

    @contextlib.contextmanager
    def held(self) -> Iterator[None]:
        """Be the one listener."""
        with self._lock.attempt(_LOCK_WAIT_SECONDS) as taken:
            if not taken:
                raise QuothError("Quoth is already listening", "ALREADY_EXISTS")
            self._meter.write_bytes(bytes(2))
            yield

    def clear_if_dead(self) -> Phase | None:
        """Mark a listener that was killed, or that never came, as stopped. Return the phase that it was in."""
        if self.state().phase is Phase.STOPPED or self._lock.is_held():
            return None
        with self._file.writing() as db:  # Again, now that no listener can change its phase.
            phase, called_at = db.execute("SELECT phase, called_at FROM board").fetchone()
            if phase == Phase.STOPPED or self._lock.is_held() or abs(time.time() - (called_at or 0)) < _START_SECONDS:
                return None
            note = "listening did not start; try again" if called_at else "the system ended listening; start it again"
            db.execute("UPDATE board SET phase = ?, note = ?, called_at = NULL", (Phase.STOPPED, note))
        return Phase(phase)

    def show_level(self, loudness: float, speaking: bool) -> None:
        """Two bytes in a plain file, since ten commits a second would wear out a phone's storage."""
        with contextlib.suppress(OSError), self._meter.open("r+b") as meter:
            meter.write(bytes([round(min(max(loudness, 0), 1) * 255), speaking]))

    def level(self) -> tuple[float, bool]:
        try:
            loudness, speaking = self._meter.read_bytes()
        except (OSError, ValueError):
            return 0.0, False
        return loudness / 255, bool(speaking)

    def last_heard(self) -> datetime:
        return datetime.fromtimestamp(self._meter.stat().st_mtime, UTC)
