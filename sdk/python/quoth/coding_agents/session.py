"""How far the hooks have read a session's transcript, so that each reads only what is new."""

import contextlib
import copy
import json
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import BinaryIO

from quoth.coding_agents.files import replace_file
from quoth.coding_agents.turns import Message, Turns, digest

LOOK_BACK_BYTES = 2 * 1024 * 1024
"""Of a session that began before the hooks did. More would take a hook past its time; `quoth import` reads the rest."""

_KEPT_SECONDS = 30 * 86_400


class Bookmark:
    """A place in a transcript, at the start of a line."""

    def __init__(self, host: str, transcript: Path | None, look_back: int = LOOK_BACK_BYTES) -> None:
        self.transcript = transcript if transcript and transcript.is_file() else None
        self.turns, self.offset, self.seal = Turns(host), 0, ""
        self.midway = False
        """It is within a turn whose start it has not seen, and so cannot name the messages."""
        if self.transcript and (start := self.transcript.stat().st_size - look_back) > 0:
            with self.transcript.open("rb") as file:
                self._parse(file.readline())  # Codex names the session only here.
                file.seek(start)
                file.readline()
                self.offset, self.midway = file.tell(), True
                self.seal = _seal(file, self.offset)

    def holds(self, offset: int, seal: str) -> bool:
        """Whether the file is, up to there, as it was. A host may rewrite it."""
        if not self.transcript:
            return True
        with self.transcript.open("rb") as file:
            return _seal(file, offset) == seal

    def read(self) -> Iterator[Message]:
        """The messages from here on. A line that is still being written is left for next time."""
        if not self.transcript:
            return
        with self.transcript.open("rb") as file:
            file.seek(self.offset)
            for line in file:
                message = self._parse(line)
                if message is None and not line.endswith(b"\n"):
                    break
                self.offset += len(line)
                if isinstance(message, Message):
                    self.midway &= not (self.turns.turn or message.role == "user")
                    if not self.midway:
                        yield message
            self.seal = _seal(file, self.offset)

    def _parse(self, line: bytes) -> Message | str | None:
        with contextlib.suppress(ValueError, RecursionError):
            return self.turns.read(json.loads(line))
        return None


class Session:
    """Kept in a small file between hooks. If that is lost, what is read again is stored only once."""

    def __init__(self, folder: Path, host: str, name: str, transcript: Path | None) -> None:
        self._file, self._name = folder / "sessions" / f"{digest(name, str(transcript))}.json", name
        self._bookmark = bookmark = Bookmark(host, transcript)
        self.prompt = self._asked_at = ""
        """The masked prompt, until its turn is stored."""
        with contextlib.suppress(OSError, ValueError, TypeError):
            self.prompt, self._asked_at, offset, seal, midway, turns = json.loads(self._file.read_bytes())
            if bookmark.holds(offset, seal):
                bookmark.offset, bookmark.seal, bookmark.midway = offset, seal, midway
                vars(bookmark.turns).update(turns)

    def asked(self, prompt: str) -> None:
        self.prompt, self._asked_at = prompt, _now()

    def unread(self) -> list[Message]:
        return list(self._bookmark.read())

    def finished_turn(self, turn: str, reply: str) -> list[Message]:
        """What is unread, then what the hooks were told but the transcript lacks: it may lag, or be turned off."""
        found, prompt, self.prompt = self.unread(), self.prompt, ""
        turns = copy.deepcopy(self._bookmark.turns)  # The lines may yet come, and must then count as the first.
        turns.session = turns.session or self._name
        if reply and found and found[-1].role == "assistant" and reply.endswith(found[-1].text):
            return found
        if not (turn and turn == turns.turn) and not turns.has("user", prompt):
            if prompt and not turn and self._bookmark.transcript:  # Only the transcript can give this turn its ids.
                return found
            turns.begin(turn)
            turns.opened, turns.time = turns.opened or self._asked_at, self._asked_at
            found += [turns.add("user", prompt)] if prompt else []
        turns.time = _now()
        return [*found, turns.add("assistant", reply)] if reply and not turns.has("assistant", reply) else found

    def save(self) -> None:
        mark = self._bookmark
        state = [self.prompt, self._asked_at, mark.offset, mark.seal, mark.midway, vars(mark.turns)]
        replace_file(self._file, json.dumps(state))


def forget_old_sessions(folder: Path) -> None:
    for file in (folder / "sessions").glob("*"):
        with contextlib.suppress(FileNotFoundError):
            if file.stat().st_mtime < time.time() - _KEPT_SECONDS:
                file.unlink()


def _seal(file: BinaryIO, offset: int) -> str:
    file.seek(start := max(0, offset - 1024))
    return digest(file.read(offset - start).hex()) if offset else ""


def _now() -> str:
    return datetime.now(UTC).isoformat()
