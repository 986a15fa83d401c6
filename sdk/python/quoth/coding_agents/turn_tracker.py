"""Following a transcript from turn to turn, to give each of its messages a session, a time and an external id."""

import hashlib
from datetime import UTC, datetime
from typing import TYPE_CHECKING, NamedTuple

from quoth.coding_agents.transcript_formats import (
    SKIP_SUBAGENT_PROMPT,
    JsonObject,
    MessageRole,
    ParsedMessage,
    get_object,
    get_string,
    parse_entry,
)
from quoth.masking import mask_secrets

if TYPE_CHECKING:
    from quoth.types import Record

_UUID_CHARACTERS = 36
_RECENT_MESSAGES = 8  # How many are remembered to recognise Codex's second copy, which comes within a line or two.


class TranscriptMessage(NamedTuple):
    """A masked message that is ready to be stored.

    It has the fields of a Record, and stands in for one because a hook cannot spare the time to import `quoth.types`.
    """

    text: str
    role: MessageRole
    session: str
    time: datetime | None
    source: str
    external_id: str

    def to_records(self) -> "list[Record]":
        """Return the message as a record, or as several if it is too long for one."""
        from quoth.chat import split_long_record
        from quoth.types import Record

        return split_long_record(Record(**self._asdict()))


class TurnTracker:
    """Reads the entries of one transcript in order, and keeps track of the session and the turn that they are in.

    A turn is a prompt and all that the assistant says in reply. A message's external id comes from its turn, its role,
    its masked text, and how often the turn has had that text. So a hook can work out the id of a message that the host
    has not yet written down, and a forked session adds only what is new.
    """

    def __init__(self, host: str) -> None:
        self.host = host
        self.session = ""
        self.time = ""
        """The time of the latest entry that had one, in ISO 8601."""
        self.turn_id = ""
        """The host's id for the current turn, if it gives one."""
        self.turn_start_time = ""
        """When the user last spoke, which stands in for a missing `turn_id`."""
        self._is_subagent = False
        """Whether the "user" of this transcript is another agent."""
        self._message_counts: dict[str, int] = {}
        """How often each message has come in this turn, by its hash."""
        self._recent_channels: dict[str, list[str]] = {}
        """The channels on which each of the latest messages has come, by its hash, oldest first."""

    def dump_state(self) -> JsonObject:
        """Return all that it has tracked, as JSON that holds no message's text.

        The keys are in the hooks' state files, so they must stay as they are.
        """
        return {
            "host": self.host,
            "session": self.session,
            "time": self.time,
            "turn": self.turn_id,
            "opened": self.turn_start_time,
            "delegated": self._is_subagent,
            "counts": self._message_counts,
            "echoes": self._recent_channels,
        }

    def load_state(self, state: JsonObject) -> None:
        """Go on from a state that `dump_state` gave. Whatever that lacks stays as it is."""
        state = self.dump_state() | state
        self.host = state["host"]
        self.session = state["session"]
        self.time = state["time"]
        self.turn_id = state["turn"]
        self.turn_start_time = state["opened"]
        self._is_subagent = state["delegated"]
        self._message_counts = state["counts"]
        self._recent_channels = state["echoes"]

    def read(self, entry: JsonObject) -> TranscriptMessage | str:
        """Return the next entry's message, or the reason why it has none. Raise ValueError if it is malformed.

        An entry without a time that can be read has the time of the one before.
        """
        if not isinstance(entry, dict):
            raise ValueError("the line is not a JSON object")
        if time := _parse_time(entry.get("timestamp") or entry.get("created_at")):
            self.time = time.isoformat()

        if self.host == "codex":
            self._track_codex_entry(entry)
        else:
            self._track_claude_code_entry(entry)
        parsed = parse_entry(self.host, entry)
        if isinstance(parsed, str):
            return parsed
        if parsed.role == "user" and self._is_subagent:
            return SKIP_SUBAGENT_PROMPT

        masked = parsed._replace(text=mask_secrets(parsed.text))
        if self._check_for_copy(masked):
            return "repeated line"
        return self.add_message(masked.role, masked.text)

    def begin_turn(self, turn_id: str) -> None:
        """Start a new turn, unless the id is empty or is that of the current turn."""
        if turn_id and turn_id != self.turn_id:
            self.turn_id = turn_id
            self._message_counts = {}

    def add_message(self, role: MessageRole, masked_text: str) -> TranscriptMessage:
        """Count a message in the current turn, and return it with its session, time and id."""
        if role == "user" and not self.turn_id and self.time != self.turn_start_time:
            self.turn_start_time = self.time
            self._message_counts = {}
        # Without a session's id, the time of the first message keeps the turns together.
        self.session = self.session or f"{self.host} {self.time}".strip()

        message_hash = hash_strings(role, masked_text)
        count = self._message_counts.get(message_hash, 0) + 1
        self._message_counts[message_hash] = count
        return TranscriptMessage(
            text=masked_text,
            role=role,
            session=self.session,
            time=_parse_time(self.time),
            source=self.host,
            external_id=f"{self.host}:{hash_strings(self._turn_key(), message_hash, str(count))}",
        )

    def has_heard_turn(self, turn_id: str) -> bool:
        """Return whether this is the current turn, and it has had a message. Codex opens a turn before its prompt."""
        return bool(turn_id) and turn_id == self.turn_id and bool(self._message_counts)

    def turn_has_message(self, role: MessageRole, masked_text: str) -> bool:
        """Return whether the current turn has had this message."""
        return hash_strings(role, masked_text) in self._message_counts

    def _turn_key(self) -> str:
        """Return what identifies the current turn. A UUID needs no session, so it is the same in a forked session."""
        if len(self.turn_id) == _UUID_CHARACTERS:
            return self.turn_id
        return f"{self.session} {self.turn_id or self.turn_start_time}"

    def _track_claude_code_entry(self, entry: JsonObject) -> None:
        if entry.get("type") not in ("user", "assistant", "attachment"):
            return
        agent_id = get_string(entry, "agentId")  # Only a subagent's entries have one.
        self.session = get_string(entry, "sessionId") or self.session
        if agent_id and agent_id not in self.session:
            self.session = f"{self.session}/{agent_id}"

        # A subagent's entries have the id of the prompt that it works for, so its own id is added to that.
        if prompt_id := get_string(entry, "promptId"):
            self.begin_turn(prompt_id + agent_id)

    def _track_codex_entry(self, entry: JsonObject) -> None:
        entry_type = get_string(entry, "type")
        payload = get_object(entry, "payload")
        is_header = entry_type == "session_meta" or "instructions" in entry
        if is_header and not self.session:  # Only the first counts, since a fork goes on to repeat its parent's.
            self.session = get_string(payload or entry, "id")
            self._is_subagent = "subagent" in get_object(payload, "source")
        elif entry_type == "turn_context" or payload.get("type") in ("task_started", "turn_started"):
            self.begin_turn(get_string(payload, "turn_id"))

    def _check_for_copy(self, message: ParsedMessage) -> bool:
        """Remember a message, and return whether it is only a copy of a recent one.

        The same words on another channel are a copy. On the same channel, they were really said again.
        """
        if not message.channel:
            return False
        message_hash = hash_strings(message.role, "".join(message.text.split()))
        earlier_channels = self._recent_channels.pop(message_hash, [])
        is_copy = bool(earlier_channels) and message.channel not in earlier_channels

        self._recent_channels[message_hash] = [*earlier_channels, message.channel] if is_copy else [message.channel]
        self._recent_channels = dict(list(self._recent_channels.items())[-_RECENT_MESSAGES:])
        return is_copy


def hash_strings(*parts: str) -> str:
    """Return a hash of some strings, as 32 hexadecimal digits. Stored ids and scopes' names depend on it."""
    return hashlib.blake2b("\n".join(parts).encode(errors="replace"), digest_size=16).hexdigest()


def _parse_time(value: object) -> datetime | None:
    """Parse a time in ISO 8601, or return None. Without an offset it is in UTC, which both hosts write."""
    if not isinstance(value, str):
        return None
    try:
        time = datetime.fromisoformat(value)
    except ValueError:
        return None
    return time if time.tzinfo else time.replace(tzinfo=UTC)
