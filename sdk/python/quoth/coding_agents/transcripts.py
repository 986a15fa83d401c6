"""From the lines of a Claude Code or Codex transcript to masked records, with the ids that the hooks give them."""

from typing import Literal

from quoth.coding_agents.transcript_formats import Entry, label, part
from quoth.coding_agents.turns import Turns
from quoth.types import Record

Host = Literal["claude-code", "codex"]

_CODEX_LINES = ("session_meta", "response_item", "event_msg", "turn_context", "compacted", "world_state")
# Each type with a field that goes with it, since other programs' JSON has a "type" and a "sessionId" too.
_CLAUDE_LINES = {
    "summary": "leafUuid",
    "file-history-snapshot": "snapshot",
    "queue-operation": "operation",
    "attachment": "attachment",
    "permission-mode": "sessionId",
    "last-prompt": "sessionId",
    "custom-title": "sessionId",
    "ai-title": "sessionId",
}


def host_of(entry: Entry) -> Host | None:
    """Who wrote this line, if it tells. Not every line of a transcript does."""
    if not isinstance(entry, dict):
        return None
    kind = label(entry, "type")
    if kind in _CODEX_LINES and part(entry, "payload"):
        return "codex"
    is_turn = "sessionId" in entry and (part(entry, "message") or entry.keys() >= {"uuid", "parentUuid"})
    if kind and "text" not in entry and (is_turn or _CLAUDE_LINES.get(kind) in entry):
        return "claude-code"
    early_header = entry.keys() >= {"id", "timestamp", "instructions"} or entry.get("record_type") == "state"
    early_call = kind in ("function_call", "function_call_output", "function_result")
    return "codex" if early_header or early_call else None


class Transcript:
    """Give it each line of one file, in order."""

    def __init__(self, host: str) -> None:
        self._turns = Turns(host)

    def read(self, entry: Entry) -> list[Record] | str:
        """The line's records, or the reason why it has none. Raises ValueError if it is malformed."""
        message = self._turns.read(entry)
        return message if isinstance(message, str) else message.records()
