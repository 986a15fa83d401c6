"""What the hooks remember about a host's session between events: chiefly, how far they have read its transcript."""

import contextlib
import copy
import json
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import BinaryIO

from quoth.coding_agents.private_files import replace_file
from quoth.coding_agents.turn_tracker import TranscriptMessage, TurnTracker, hash_strings

LOOK_BACK_BYTES = 2 * 1024 * 1024
"""How much is read of a transcript that began before the hooks did.

More would take a hook past its time limit. `quoth import` can read the rest.
"""

_CHECKSUM_BYTES = 1024
_STATE_LIFETIME_SECONDS = 30 * 86_400


class TranscriptCursor:
    """A position in a transcript, at the start of a line, from which its messages can be read."""

    def __init__(self, host: str, transcript: Path | None) -> None:
        """Start at the top of the file or, if it is longer than LOOK_BACK_BYTES, about that far from its end."""
        self.transcript = transcript if transcript and transcript.is_file() else None
        """None if the host keeps no transcript, or has not yet begun one."""
        self.tracker = TurnTracker(host)
        self.offset = 0
        self.checksum = ""
        """A hash of the bytes just before `offset`."""
        self.is_mid_turn = False
        """Whether it is within a turn whose start it has not seen, and whose messages it therefore cannot give ids."""

        if self.transcript:
            start = self.transcript.stat().st_size - LOOK_BACK_BYTES
            if start > 0:
                self._skip_ahead(self.transcript, start)

    def is_unchanged_at(self, offset: int, checksum: str) -> bool:
        """Return whether a saved position is still good. A host may rewrite its transcript."""
        if not self.transcript:
            return True
        with self.transcript.open("rb") as file:
            return _checksum_before(file, offset) == checksum

    def read_messages(self) -> Iterator[TranscriptMessage]:
        """Yield the messages from here on, and move past them. A line that is still being written is left."""
        if not self.transcript:
            return
        with self.transcript.open("rb") as file:
            file.seek(self.offset)
            for line in file:
                message = self._parse_line(line)
                if message is None and not line.endswith(b"\n"):
                    break
                self.offset += len(line)
                if not isinstance(message, TranscriptMessage):
                    continue

                if self.tracker.turn_id or message.role == "user":
                    self.is_mid_turn = False
                if not self.is_mid_turn:
                    yield message
            self.checksum = _checksum_before(file, self.offset)

    def _skip_ahead(self, transcript: Path, offset: int) -> None:
        """Move to the first line that starts after an offset."""
        with transcript.open("rb") as file:
            self._parse_line(file.readline())  # Codex gives the session's id only in the first line.
            file.seek(offset)
            file.readline()
            self.offset = file.tell()
            self.is_mid_turn = True
            self.checksum = _checksum_before(file, self.offset)

    def _parse_line(self, line: bytes) -> TranscriptMessage | str | None:
        """Return the line's message, or the reason why it has none, or None if it is malformed."""
        try:
            return self.tracker.read(json.loads(line))
        except (ValueError, RecursionError):
            return None


class SessionState:
    """A session's place in its transcript and its pending prompt, kept in a small file between hooks.

    If that file is lost, messages are read again, but their ids keep them from being stored twice.
    """

    def __init__(self, state_folder: Path, host: str, session_id: str, transcript: Path | None) -> None:
        """Load the session's state, or start afresh if there is none that can be read."""
        self._file = state_folder / "sessions" / f"{hash_strings(session_id, str(transcript))}.json"
        self._session_id = session_id
        self._cursor = TranscriptCursor(host, transcript)
        self._pending_prompt = ""
        """The masked prompt, from when it is submitted until its turn is stored."""
        self._prompt_time = ""
        self._prompt_turn_id = ""

        with contextlib.suppress(OSError, ValueError, TypeError):
            self._load()

    def set_pending_prompt(self, prompt: str, turn_id: str = "") -> None:
        """Keep a masked prompt that was submitted just now. An empty one clears it."""
        self._pending_prompt = prompt
        self._prompt_time = _now_iso()
        self._prompt_turn_id = turn_id

    def read_new_messages(self) -> list[TranscriptMessage]:
        """Return the transcript's messages that no hook has read yet."""
        return list(self._cursor.read_messages())

    def read_unfinished_turn(self, turn_id: str) -> list[TranscriptMessage]:
        """Return the transcript's new messages, and then the request being worked on if the transcript lacks it.

        A pending prompt of another turn is left out, since another hook may have refused it.
        """
        messages = self.read_new_messages()
        if turn_id != self._prompt_turn_id:
            return messages
        return messages + self._predict_missing_messages(turn_id, self._pending_prompt, reply="")

    def finish_turn(self, turn_id: str, reply: str) -> list[TranscriptMessage]:
        """Return the messages to store at the end of a turn, and clear the pending prompt.

        They are the transcript's new messages, and then the prompt and the masked final reply if the transcript lacks
        them. It may lag behind the hooks, or be turned off.
        """
        messages = self.read_new_messages()
        prompt = self._pending_prompt
        self._pending_prompt = ""
        if reply and messages and messages[-1].role == "assistant" and reply.endswith(messages[-1].text):
            return messages
        return messages + self._predict_missing_messages(turn_id, prompt, reply)

    def save(self) -> None:
        """Write the state for the next hook."""
        cursor = self._cursor
        saved = [
            self._pending_prompt,
            self._prompt_time,
            cursor.offset,
            cursor.checksum,
            cursor.is_mid_turn,
            cursor.tracker.dump_state(),
            self._prompt_turn_id,
        ]
        replace_file(self._file, json.dumps(saved))

    def _predict_missing_messages(self, turn_id: str, prompt: str, reply: str) -> list[TranscriptMessage]:
        """Return those of a turn's prompt and reply that the transcript lacks, with the ids that it would give."""
        # The missing lines may yet be written. They must then get these same ids, so the real tracker must not count
        # them now.
        tracker = copy.deepcopy(self._cursor.tracker)
        tracker.session = tracker.session or self._session_id

        messages = []
        if not tracker.has_heard_turn(turn_id) and not tracker.turn_has_message("user", prompt):
            if prompt and not turn_id and self._cursor.transcript:
                return []  # Only the transcript can give this turn its ids.
            tracker.begin_turn(turn_id)
            tracker.turn_start_time = tracker.turn_start_time or self._prompt_time
            tracker.time = self._prompt_time
            if prompt:
                messages.append(tracker.add_message("user", prompt))

        if reply and not tracker.turn_has_message("assistant", reply):
            tracker.time = _now_iso()
            messages.append(tracker.add_message("assistant", reply))
        return messages

    def _load(self) -> None:
        saved = json.loads(self._file.read_bytes())
        prompt, prompt_time, offset, checksum, is_mid_turn, tracker_state, *later_fields = saved
        self._pending_prompt = prompt
        self._prompt_time = prompt_time
        self._prompt_turn_id = later_fields[0] if later_fields else ""  # An earlier release did not save it.

        cursor = self._cursor
        if cursor.is_unchanged_at(offset, checksum):
            cursor.offset = offset
            cursor.checksum = checksum
            cursor.is_mid_turn = is_mid_turn
            cursor.tracker.load_state(dict(tracker_state))


def delete_old_state_files(state_folder: Path) -> None:
    """Delete the state of each session that no hook has written to for thirty days."""
    for file in (state_folder / "sessions").glob("*"):
        with contextlib.suppress(FileNotFoundError):
            if file.stat().st_mtime < time.time() - _STATE_LIFETIME_SECONDS:
                file.unlink()


def _checksum_before(file: BinaryIO, offset: int) -> str:
    if not offset:
        return ""
    start = max(0, offset - _CHECKSUM_BYTES)
    file.seek(start)
    return hash_strings(file.read(offset - start).hex())


def _now_iso() -> str:
    return datetime.now(UTC).isoformat()
