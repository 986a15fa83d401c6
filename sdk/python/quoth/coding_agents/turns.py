"""Following a transcript from line to line, and naming its messages."""

import hashlib
from datetime import UTC, datetime
from typing import TYPE_CHECKING, NamedTuple

from quoth.coding_agents import transcript_formats
from quoth.coding_agents.transcript_formats import Entry, Said, Speaker, label, part
from quoth.masking import mask_secrets

if TYPE_CHECKING:
    from quoth.types import Record

_UUID_CHARACTERS = 36
_ECHOES_KEPT = 8  # A message's copy comes within a line or two.


class Message(NamedTuple):
    """A record's fields. A hook cannot spare the time to import `quoth.types`."""

    text: str
    role: Speaker
    session: str
    time: datetime | None
    source: str
    external_id: str
    kind: str | None = None

    def records(self) -> "list[Record]":
        from quoth.chat import pieces
        from quoth.types import Record

        return pieces(Record(**self._asdict()))


class Turns:
    """Give it each line of one file, in order. Its attributes hold no text, and JSON can hold them.

    An external id comes from the turn, the role, the masked text and how often the turn has had that text. So a hook
    can name a message that the host has not yet written down, and a forked session adds only what is new.
    """

    def __init__(self, host: str) -> None:
        self.host, self.session, self.time = host, "", ""
        self.turn = ""
        """The host's id for the turn, if it gives one."""
        self.opened = ""
        """When the person last spoke, which stands in for that."""
        self.delegated = False
        """Whether the "user" is another agent."""
        self.counts: dict[str, int] = {}
        """How often each message has come in this turn."""
        self.echoes: dict[str, list[str]] = {}
        """The channels on which each of the latest messages has come."""

    def read(self, entry: Entry) -> Message | str:
        """The line's message, or the reason why it has none. Raises ValueError if it is malformed."""
        if not isinstance(entry, dict):
            raise ValueError("the line is not a JSON object")
        if time := _time(entry.get("timestamp") or entry.get("created_at")):
            self.time = time.isoformat()
        said = self._codex(entry) if self.host == "codex" else self._claude_code(entry)
        if isinstance(said, str):
            return said
        if said.role == "user" and self.delegated:
            return transcript_formats.SUBAGENT
        said = said._replace(text=mask_secrets(said.text))
        return "repeated line" if self._is_echo(said) else self.add(said.role, said.text)

    def begin(self, turn: str) -> None:
        if turn and turn != self.turn:
            self.turn, self.counts = turn, {}

    def add(self, role: Speaker, masked: str) -> Message:
        """The next message. A line without a time that can be read has that of the line before."""
        if role == "user" and not self.turn and self.time != self.opened:
            self.opened, self.counts = self.time, {}
        # Without a session's id, the time of the first message keeps the turns together.
        self.session = self.session or f"{self.host} {self.time}".strip()
        words = digest(role, masked)
        self.counts[words] = self.counts.get(words, 0) + 1
        turn = self.turn if len(self.turn) == _UUID_CHARACTERS else f"{self.session} {self.turn or self.opened}"
        own_id = f"{self.host}:{digest(turn, words, str(self.counts[words]))}"
        return Message(masked, role, self.session, _time(self.time), self.host, own_id)

    def has(self, role: Speaker, masked: str) -> bool:
        """Whether the present turn has had this message."""
        return digest(role, masked) in self.counts

    def _claude_code(self, entry: Entry) -> Said | str:
        if entry.get("type") in ("user", "assistant", "attachment"):
            session, agent = label(entry, "sessionId") or self.session, label(entry, "agentId")
            self.session = session if agent in session else f"{session}/{agent}"
            # A subagent's lines have the id of the prompt that it works for.
            self.begin(label(entry, "promptId") and label(entry, "promptId") + agent)
        return transcript_formats.claude_code(entry)

    def _codex(self, entry: Entry) -> Said | str:
        kind, payload = label(entry, "type"), part(entry, "payload")
        # A fork goes on to repeat its parent's header.
        if not self.session and (kind == "session_meta" or "instructions" in entry):
            self.session = label(payload or entry, "id")
            self.delegated = "subagent" in part(payload, "source")
        elif kind == "turn_context" or payload.get("type") in ("task_started", "turn_started"):
            self.begin(label(payload, "turn_id"))
        return transcript_formats.codex(entry)

    def _is_echo(self, said: Said) -> bool:
        """The same words on the same channel were said again; on another they are only written again."""
        if not said.channel:
            return False
        words = digest(said.role, "".join(said.text.split()))
        earlier = self.echoes.pop(words, [])
        is_echo = bool(earlier) and said.channel not in earlier
        self.echoes[words] = [*earlier, said.channel] if is_echo else [said.channel]
        self.echoes = dict([*self.echoes.items()][-_ECHOES_KEPT:])
        return is_echo


def digest(*parts: str) -> str:
    return hashlib.blake2b("\n".join(parts).encode(errors="replace"), digest_size=16).hexdigest()


def _time(written: object) -> datetime | None:
    """Both hosts write UTC."""
    try:
        time = datetime.fromisoformat(written)  # type: ignore[arg-type]
    except (TypeError, ValueError):
        return None
    return time if time.tzinfo else time.replace(tzinfo=UTC)
