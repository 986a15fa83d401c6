"""Recognising a Claude Code or Codex transcript, and reading it into masked records for an import."""

from typing import Literal

from quoth.coding_agents.transcript_formats import JsonObject, get_object, get_string, parse_entry
from quoth.coding_agents.turn_tracker import TurnTracker
from quoth.secret_shapes import MASK
from quoth.types import Record

Host = Literal["claude-code", "codex"]

_CODEX_ENTRY_TYPES = ("session_meta", "response_item", "event_msg", "turn_context", "compacted", "world_state")
_EARLY_CODEX_CALL_TYPES = ("function_call", "function_call_output", "function_result")
# Claude Code's entries other than messages. Each type comes with a key that it must have, since other programs' JSON
# has a "type" and a "sessionId" too.
_CLAUDE_CODE_KEYS_BY_TYPE = {
    "summary": "leafUuid",
    "file-history-snapshot": "snapshot",
    "queue-operation": "operation",
    "attachment": "attachment",
    "permission-mode": "sessionId",
    "last-prompt": "sessionId",
    "custom-title": "sessionId",
    "ai-title": "sessionId",
}


class TranscriptReader:
    """Turns the entries of one transcript into masked records, with the same ids that the hooks give them."""

    def __init__(self, host: str, *, keep_secrets: bool = False) -> None:
        """With `keep_secrets` the records are not masked, though their ids are still those of the masked ones."""
        self._tracker = TurnTracker(host)
        self._keep_secrets = keep_secrets
        self.secret_count = 0
        """How many secrets were masked in the last message that was read."""

    def read(self, entry: JsonObject) -> list[Record] | str:
        """Return the next entry's records, or the reason why it has none. Raise ValueError if it is malformed.

        Call it with every entry of the file, in order.
        """
        message = self._tracker.read(entry)
        if isinstance(message, str):
            return message

        self.secret_count = 0
        if MASK in message.text and not isinstance(unmasked := parse_entry(self._tracker.host, entry), str):
            if self._keep_secrets:
                return message._replace(text=unmasked.text).to_records()
            self.secret_count = message.text.count(MASK) - unmasked.text.count(MASK)
        return message.to_records()


def detect_host(entry: object) -> Host | None:
    """Return the host that wrote a line of JSON, or None. Not every line of a transcript shows which it was."""
    if not isinstance(entry, dict):
        return None
    if get_string(entry, "type") in _CODEX_ENTRY_TYPES and get_object(entry, "payload"):
        return "codex"
    if _is_claude_code_entry(entry):
        return "claude-code"
    if _is_early_codex_entry(entry):
        return "codex"
    return None


def _is_claude_code_entry(entry: JsonObject) -> bool:
    entry_type = get_string(entry, "type")
    if not entry_type or "text" in entry:  # With "text" it is a plain record.
        return False
    if "sessionId" in entry and (get_object(entry, "message") or entry.keys() >= {"uuid", "parentUuid"}):
        return True
    return _CLAUDE_CODE_KEYS_BY_TYPE.get(entry_type) in entry


def _is_early_codex_entry(entry: JsonObject) -> bool:
    is_header = entry.keys() >= {"id", "timestamp", "instructions"} or entry.get("record_type") == "state"
    return is_header or get_string(entry, "type") in _EARLY_CODEX_CALL_TYPES
