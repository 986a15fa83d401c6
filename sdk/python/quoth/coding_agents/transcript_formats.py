"""Parsing one line of Claude Code's or Codex's transcript, which is a file of JSON Lines.

A parsed line is called an entry. Neither format is documented, and both keep gaining new types of entry. So an entry
that is not a message is never an error: the parsers return a short reason for skipping it.
"""

import re
from typing import Any, Literal, NamedTuple

from quoth.memory_block import strip_blocks

JsonObject = dict[str, Any]
MessageRole = Literal["user", "assistant"]

SKIP_SUBAGENT_PROMPT = "subagent's prompt"
_SKIP_NOT_A_MESSAGE = "not a message"
_SKIP_INJECTED = "injected context"
_SKIP_SUMMARY = "compaction summary"
_SKIP_REASONS_BY_TYPE = (
    (re.compile("result|output"), "tool result"),
    (re.compile("tool_use|call"), "tool call"),
    (re.compile("thinking|reasoning"), "reasoning"),
)

_ROLES: dict[str, MessageRole] = {"user": "user", "assistant": "assistant"}
_CODEX_EVENT_ROLES: dict[str, MessageRole] = {"usermessage": "user", "agentmessage": "assistant"}
_TEXT_PART_TYPES = ("text", "input_text", "output_text")

# The tags in which each host puts its own text into a message. People put tags in their prompts too, so these are
# listed one by one and not matched by a pattern.
_INJECTED_TAGS = {
    ("claude-code", "user"): """
        system-reminder command-name command-message command-args command-contents local-command-stdout
        local-command-stderr local-command-caveat bash-input bash-stdout bash-stderr ide_opened_file ide_selection
        ide_diagnostics user-prompt-submit-hook session-start-hook task-notification teammate-message""".split(),
    ("codex", "user"): """
        environment_context user_instructions codex_internal_context goal_context apps_instructions
        plugins_instructions skills_instructions skill recommended_plugins subagent_notification turn_aborted
        user_shell_command user_action hook_prompt""".split(),
    ("codex", "assistant"): ["oai-mem-citation"],
}
_OPENING_TAG = re.compile(r"[ \t]*<(?!skill>(?!\s*<name>))([a-z_-]{1,40})(?: [^<>\n]{0,400})?>")
_CODE_FENCE = re.compile(r"[ \t]*(`{3,}+(?![^\n]*`)|~{3,}+)")
# The beginnings of the messages that a host writes entirely by itself, though they have the role of the user.
_HOST_NOTICES = {
    "claude-code": re.compile(
        r"Caveat: The messages below were generated|\[Request interrupted by user[a-z ]*\]$"
        r"|This session is being continued from a previous conversation that ran out of context"
    ),
    "codex": re.compile(
        r"# AGENTS\.md instructions(?: for [^\n]*)?\n\s*<INSTRUCTIONS>|</?image(?: name=[^<>]*)?>$"
        r"|Warning: (?:apply_patch was requested|The maximum number of unified exec)"
    ),
}
_IDE_REQUEST_HEADING = "## My request for Codex:"
"""In a prompt from an editor, what the user typed comes after this, below the editor's own context."""


class ParsedMessage(NamedTuple):
    """What the user or the assistant said in one entry, before its secrets are masked."""

    role: MessageRole
    text: str
    channel: str = ""
    """Which copy this is. Codex writes each message once for the model and again for the screen."""


def get_object(parent: JsonObject, key: str) -> JsonObject:
    """Return the object at a key, or an empty one if the value is missing or of another type."""
    value = parent.get(key)
    return value if isinstance(value, dict) else {}


def get_string(parent: JsonObject, key: str) -> str:
    """Return the string at a key, or an empty one if the value is missing or of another type."""
    value = parent.get(key)
    return value if isinstance(value, str) else ""


def parse_entry(host: str, entry: JsonObject) -> ParsedMessage | str:
    """Return the entry's message, or the reason why it has none. Raise ValueError if it is malformed."""
    return _parse_codex_entry(entry) if host == "codex" else _parse_claude_code_entry(entry)


def _parse_claude_code_entry(entry: JsonObject) -> ParsedMessage | str:
    entry_type = get_string(entry, "type")
    attachment = get_object(entry, "attachment")
    if get_string(attachment, "type") == "queued_command" and attachment.get("commandMode", "prompt") == "prompt":
        # The user typed this while the assistant was at work. It is reshaped into an ordinary prompt.
        entry = entry | attachment | {"message": {"content": attachment.get("prompt")}}
        entry_type = "user"

    if not entry_type:
        raise ValueError('the line has no "type"')
    if entry_type not in _ROLES:
        return _SKIP_INJECTED if attachment else _skip_reason(entry_type)

    role = _ROLES[entry_type]
    message = get_object(entry, "message")
    parsed = _parse_content("claude-code", role, message.get("content"))
    if isinstance(parsed, str):
        return parsed

    origin = get_string(get_object(entry, "origin"), "kind")
    if entry.get("isCompactSummary"):
        return _SKIP_SUMMARY
    if entry.get("isApiErrorMessage") or message.get("model") == "<synthetic>":
        return "the host's own notice"
    if entry.get("isMeta") or (role == "user" and origin not in ("", "human", "cli")):
        return _SKIP_INJECTED
    if role == "user" and entry.get("isSidechain") and origin != "human":
        return SKIP_SUBAGENT_PROMPT
    return parsed


def _parse_codex_entry(entry: JsonObject) -> ParsedMessage | str:
    entry_type = get_string(entry, "type")
    if entry_type == "event_msg":
        return _parse_codex_event(get_object(entry, "payload"))

    # Early releases wrote each item bare, and not as the payload of an entry.
    item = get_object(entry, "payload") if entry_type == "response_item" else entry
    if entry_type and not item:
        raise ValueError('the line has no "payload"')
    if not entry_type and not item.keys() & {"role", "id", "record_type"}:
        raise ValueError('the line has no "type"')

    role = get_string(item, "role")
    if not role:
        return _skip_reason(get_string(item, "type"))
    if role not in _ROLES:
        return "tool result" if role == "tool" else _SKIP_INJECTED
    if get_object(entry, "metadata").get("compaction_output"):
        return _SKIP_SUMMARY
    return _parse_codex_item(item, _ROLES[role])


def _parse_codex_event(payload: JsonObject) -> ParsedMessage | str:
    """Parse an event, which holds the copy of a message that was shown on the screen."""
    event = get_object(payload, "item") if payload.get("type") == "item_completed" else payload
    event_type = get_string(event, "type")
    normalised_type = event_type.lower().replace("_", "")  # Both user_message and UserMessage occur.
    if normalised_type not in _CODEX_EVENT_ROLES:
        return _skip_reason(normalised_type)

    content = event.get("message", event.get("content"))
    return _parse_content("codex", _CODEX_EVENT_ROLES[normalised_type], content, channel=event_type)


def _parse_codex_item(item: JsonObject, role: MessageRole) -> ParsedMessage | str:
    """Parse an item, which holds the copy of a message that the model saw."""
    content = item.get("content", item.get("message"))

    # Recent releases say who wrote each part, which also catches context that `strip_injected_text` does not know.
    metadata = get_object(item, "internal_chat_message_metadata_passthrough").get("content_item_metadata")
    if role == "user" and isinstance(content, list) and isinstance(metadata, list) and len(content) == len(metadata):
        content = [part for part, about in zip(content, metadata, strict=True) if not _is_written_by_codex(about)]
        if not content:
            return _SKIP_INJECTED
    return _parse_content("codex", role, content, channel="item")


def _is_written_by_codex(part_metadata: object) -> bool:
    return isinstance(part_metadata, dict) and get_object(part_metadata, "provenance").get("type") == "harness"


def _parse_content(host: str, role: MessageRole, content: object, channel: str = "") -> ParsedMessage | str:
    """Return the message in some content, which is text or a list of parts, or the reason why there is none."""
    parts = [{"type": "text", "text": content}] if isinstance(content, str) else content
    if not isinstance(parts, list) or not all(isinstance(part, dict) for part in parts):
        raise ValueError("the message's content is neither text nor a list of parts")
    raw_texts = [part.get("text") for part in parts if get_string(part, "type").lower() in _TEXT_PART_TYPES]
    if not all(isinstance(text, str) for text in raw_texts):
        raise ValueError("a text part of the message has no text")

    texts = [strip_injected_text(text, host, role) for text in raw_texts]
    if any(texts):
        return ParsedMessage(role, "\n".join(filter(None, texts)), channel)

    injected = "".join(raw_texts).strip()
    if injected:
        is_command = re.match(r"<(?:local-)?command-|<bash-|<user_shell", injected)
        return "command" if is_command else _SKIP_INJECTED
    part_types = " ".join(get_string(part, "type") for part in parts)
    return _skip_reason(part_types, default="no text")


def _skip_reason(type_name: str, default: str = _SKIP_NOT_A_MESSAGE) -> str:
    """Return the reason for skipping an entry or a part of this type."""
    for pattern, reason in _SKIP_REASONS_BY_TYPE:
        if pattern.search(type_name):
            return reason
    return default


def strip_injected_text(text: str, host: str, role: MessageRole) -> str:
    """Return a message without what the host or Quoth put into it, and without characters that no record can hold."""
    text = strip_blocks(text).replace("\0", "")
    text = text.encode(errors="replace").decode().strip()  # Half of an emoji becomes a question mark.

    if role == "user" and _HOST_NOTICES[host].match(text):
        return ""
    if host == "codex" and role == "user" and text.startswith("# ") and _IDE_REQUEST_HEADING in text:
        _, _, text = text.partition(_IDE_REQUEST_HEADING)
    return _strip_elements(text, _INJECTED_TAGS.get((host, role), [])).strip()


def _strip_elements(text: str, tags: list[str]) -> str:
    """Remove each element that has one of these tags, from its opening tag to its closing one.

    An element counts only where it opens a line outside fenced code, so that a sentence or an example may have one.
    """
    # A tag or a fence that is never closed is searched for only once, which keeps this linear in the text's length.
    closable_tags = set(tags)
    unclosed_fence_marks: set[str] = set()

    kept_pieces = []
    position = 0
    while position < len(text):
        line_break = text.find("\n", position)
        piece_end = line_break + 1 if line_break >= 0 else len(text)

        opening_tag = _OPENING_TAG.match(text, position)
        if opening_tag and opening_tag[1] in closable_tags:
            closing_tag = f"</{opening_tag[1]}>"
            closing_start = text.find(closing_tag, position)
            if closing_start >= 0:
                position = closing_start + len(closing_tag)
                continue
            closable_tags.remove(opening_tag[1])
        elif opening_fence := _CODE_FENCE.match(text, position):
            fence = opening_fence[1]
            if fence[0] not in unclosed_fence_marks:
                if closing_fence := _find_closing_fence(text, fence, piece_end):
                    piece_end = closing_fence.end()
                else:
                    unclosed_fence_marks.add(fence[0])

        kept_pieces.append(text[position:piece_end])
        position = piece_end
    return "".join(kept_pieces)


def _find_closing_fence(text: str, fence: str, start: int) -> re.Match[str] | None:
    """Find the next line that holds only a fence of the same mark, and at least as long, up to twenty marks."""
    pattern = re.compile(rf"^[ \t]*+{fence[:20]}{fence[0]}*+[ \t\r]*+$", re.MULTILINE)
    return pattern.search(text, start)
