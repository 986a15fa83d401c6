"""How the app and the listener talk: commands go one way, and the listener's state and sound level the other.

On a phone they are two processes, and either may be killed at any time, so everything goes through files.
"""

import contextlib
import time
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from enum import StrEnum
from pathlib import Path

from quoth import QuothError
from quoth._local_file import LocalFile, LocalLock

# The table has one row. `wish` is the latest `Command`. `called_at` is when a listener was asked for, until it starts.
_MIGRATIONS = (
    """
    CREATE TABLE board (
        wish TEXT NOT NULL, phase TEXT NOT NULL, note TEXT NOT NULL, behind REAL NOT NULL, called_at REAL
    );
    INSERT INTO board VALUES ('stop', 'stopped', '', 0, NULL)
    """,
)
_START_TIMEOUT_SECONDS = 30  # Long enough for a slow phone to start a process and import gRPC and NumPy.
_LOCK_WAIT_SECONDS = 2


class Command(StrEnum):
    """What the user wants the listener to do. ListeningService.java uses the same values."""

    LISTEN = "listen"
    PAUSE = "pause"
    STOP = "stop"


class Phase(StrEnum):
    """What the listener is doing."""

    STOPPED = "stopped"
    STARTING = "starting"
    LISTENING = "listening"
    PAUSED = "paused"
    FINISHING = "finishing"
    """It has been told to stop, and is transcribing the last of the speech."""

    @property
    def caption(self) -> str:
        """The words that show this phase to the user."""
        if self is Phase.STOPPED:
            return "Not listening"
        if self is Phase.STARTING:
            return "Getting ready"
        return self.capitalize()


@dataclass(frozen=True, slots=True)
class ListenerState:
    """What the listener last reported."""

    phase: Phase
    note: str
    """While starting, what is being done. Once stopped, the error that stopped it, if any."""
    behind_seconds: float
    """How much speech waits on disk to be recognised."""


class ListenerChannel:
    """One end of the channel. The app and the listener each open it on the same folder."""

    def __init__(self, folder: Path) -> None:
        self._file = LocalFile(folder / "board.db", "the listener's state", b"QBrd", _MIGRATIONS)
        self._listener_lock = LocalLock(folder / "listener.lock")
        self._level_file = folder / "meter"

    # The app calls these.

    def request_listening(self) -> bool:
        """Send the command to listen, and return whether the caller must start a listener because none is running."""
        with self._file.write_transaction() as db:
            db.execute("UPDATE board SET wish = ?", (Command.LISTEN,))
            query = "UPDATE board SET phase = ?, note = '', behind = 0, called_at = ? WHERE phase = ?"
            return db.execute(query, (Phase.STARTING, time.time(), Phase.STOPPED)).rowcount > 0

    def send_command(self, command: Command) -> None:
        """Replace the current command."""
        with self._file.write_transaction() as db:
            db.execute("UPDATE board SET wish = ?", (command,))

    def read_state(self) -> ListenerState:
        """Return what the listener last reported."""
        with self._file.read_transaction() as db:
            phase, note, behind_seconds = db.execute("SELECT phase, note, behind FROM board").fetchone()
        return ListenerState(Phase(phase), note, behind_seconds)

    def clear_if_dead(self) -> Phase | None:
        """Mark a listener that was killed, or that never started, as stopped.

        Return the phase that it was in, or None if there was no such listener.
        """
        if self.read_state().phase is Phase.STOPPED or self._listener_lock.is_held():
            return None

        with self._file.write_transaction() as db:
            # Check again, now that no listener can change its phase.
            phase, requested_at = db.execute("SELECT phase, called_at FROM board").fetchone()
            if phase == Phase.STOPPED or self._listener_lock.is_held():
                return None
            if abs(time.time() - (requested_at or 0)) < _START_TIMEOUT_SECONDS:
                return None

            if requested_at:
                note = "listening did not start; try again"
            else:
                note = "the system ended listening; start it again"
            db.execute("UPDATE board SET phase = ?, note = ?, called_at = NULL", (Phase.STOPPED, note))
        return Phase(phase)

    def read_level(self) -> tuple[float, bool]:
        """Return the latest loudness, from 0 to 1, and whether someone is speaking."""
        try:
            loudness, speaking = self._level_file.read_bytes()
        except (OSError, ValueError):
            return 0.0, False
        return loudness / 255, bool(speaking)

    def last_level_time(self) -> datetime:
        """Return when the level was last written. For a listener that was killed, that is when it stopped hearing."""
        return datetime.fromtimestamp(self._level_file.stat().st_mtime, UTC)

    # The listener calls these.

    @contextlib.contextmanager
    def lock_listener(self) -> Iterator[None]:
        """Hold the lock that shows that a listener is alive, or raise if another listener has it."""
        with self._listener_lock.try_acquire(_LOCK_WAIT_SECONDS) as acquired:
            if not acquired:
                raise QuothError("Quoth is already listening", "ALREADY_EXISTS")
            self._level_file.write_bytes(bytes(2))
            yield

    def read_command(self) -> Command:
        """Return the current command."""
        with self._file.read_transaction() as db:
            return Command(db.execute("SELECT wish FROM board").fetchone()[0])

    def report_phase(self, phase: Phase, note: str = "") -> None:
        """Set the phase and the note. The app also calls this, if it could not start a listener."""
        with self._file.write_transaction() as db:
            db.execute("UPDATE board SET phase = ?, note = ?, called_at = NULL", (phase, note))

    def report_behind(self, seconds: float) -> None:
        """Set how much speech waits to be recognised."""
        with self._file.write_transaction() as db:
            db.execute("UPDATE board SET behind = ?", (seconds,))

    def report_level(self, loudness: float, speaking: bool) -> None:
        """Set the sound level, as two bytes in a plain file. Ten commits a second would wear out a phone's storage."""
        loudness_byte = round(min(max(loudness, 0), 1) * 255)
        with contextlib.suppress(OSError), self._level_file.open("r+b") as file:
            file.write(bytes([loudness_byte, speaking]))
