"""What one line of each host's transcript says. Neither format is documented, and both keep gaining kinds of line."""

import re
from typing import Any, Literal, NamedTuple

from quoth.memory_block import strip_blocks

Entry = dict[str, Any]
Speaker = Literal["user", "assistant"]

BOOKKEEPING = "not a message"
INJECTED = "injected context"
SUBAGENT = "subagent's prompt"
SUMMARY = "compaction summary"

_ROLES: dict[str, Speaker] = {"user": "user", "assistant": "assistant"}
_TEXT_PARTS = ("text", "input_text", "output_text")
_KINDS = (
    (re.compile("result|output"), "tool result"),
    (re.compile("tool_use|call"), "tool call"),
    (re.compile("thinking|reasoning"), "reasoning"),
)
# The elements in which each host puts its own text into a message. People tag their prompts too, so none is a pattern.
_TAGS = {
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
_ELEMENT = re.compile(r"[ \t]*<(?!skill>(?!\s*<name>))([a-z_-]{1,40})(?: [^<>\n]{0,400})?>")
_FENCE = re.compile(r"[ \t]*(`{3,}+(?![^\n]*`)|~{3,}+)")
# How the messages begin that are all the host's, though they have the role of the user.
_NOTICES = {
    "claude-code": re.compile(
        r"Caveat: The messages below were generated|\[Request interrupted by user[a-z ]*\]$"
        r"|This session is being continued from a previous conversation that ran out of context"
    ),
    "codex": re.compile(
        r"# AGENTS\.md instructions(?: for [^\n]*)?\n\s*<INSTRUCTIONS>|</?image(?: name=[^<>]*)?>$"
        r"|Warning: (?:apply_patch was requested|The maximum number of unified exec)"
    ),
}
_IDE_REQUEST = "## My request for Codex:"


class Said(NamedTuple):
    role: Speaker
    text: str
    channel: str = ""
    """Codex writes a message once for the model and again for the screen."""


def claude_code(entry: Entry) -> Said | str:
    """The message, or why there is none."""
    kind, attachment = label(entry, "type"), part(entry, "attachment")
    if label(attachment, "type") == "queued_command" and attachment.get("commandMode", "prompt") == "prompt":
        # Typed while the assistant was at work.
        entry, kind = entry | attachment | {"message": {"content": attachment.get("prompt")}}, "user"
    if kind not in _ROLES:
        if not kind:
            raise ValueError('the line has no "type"')
        return INJECTED if attachment else _reason(kind)
    message, origin = part(entry, "message"), label(part(entry, "origin"), "kind")
    said = _said("claude-code", _ROLES[kind], message.get("content"))
    if isinstance(said, str):
        return said
    if entry.get("isCompactSummary"):
        return SUMMARY
    if entry.get("isApiErrorMessage") or message.get("model") == "<synthetic>":
        return "the host's own notice"
    if entry.get("isMeta") or (kind == "user" and origin not in ("", "human", "cli")):
        return INJECTED
    return SUBAGENT if kind == "user" and entry.get("isSidechain") and origin != "human" else said


def codex(entry: Entry) -> Said | str:
    """The message, or why there is none. Early releases wrote items bare, without a payload."""
    kind, item = label(entry, "type"), part(entry, "payload")
    if kind == "event_msg":
        item = part(item, "item") if item.get("type") == "item_completed" else item
        name = label(item, "type").lower().replace("_", "")
        if name not in ("usermessage", "agentmessage"):
            return _reason(name)
        role: Speaker = "user" if name == "usermessage" else "assistant"
        return _said("codex", role, item.get("message", item.get("content")), label(item, "type"))
    item = item if kind == "response_item" else entry
    if not (item and (kind or item.keys() & {"role", "id", "record_type"})):
        raise ValueError('the line has no "payload"' if kind else 'the line has no "type"')
    if not (name := label(item, "role")):
        return _reason(label(item, "type"))
    if name not in _ROLES:
        return "tool result" if name == "tool" else INJECTED
    if part(entry, "metadata").get("compaction_output"):
        return SUMMARY
    content = item.get("content", item.get("message"))
    # Recent releases say who wrote each part, which holds for kinds of context that `spoken` does not know.
    notes = part(item, "internal_chat_message_metadata_passthrough").get("content_item_metadata")
    if name == "user" and isinstance(content, list) and isinstance(notes, list) and len(content) == len(notes):
        authors = [part(note, "provenance").get("type") if isinstance(note, dict) else None for note in notes]
        if not (content := [one for one, author in zip(content, authors, strict=True) if author != "harness"]):
            return INJECTED
    return _said("codex", _ROLES[name], content, "item")


def spoken(text: str, host: str, role: Speaker) -> str:
    """`text` without what the host or Quoth put into it, and without what no record can hold."""
    text = strip_blocks(text).replace("\0", "").encode(errors="replace").decode().strip()
    if role == "user" and _NOTICES[host].match(text):
        return ""
    if (host, role) == ("codex", "user") and text.startswith("# ") and _IDE_REQUEST in text:
        text = text.partition(_IDE_REQUEST)[2]
    # An element counts only where it opens a line outside fenced code, so a sentence or an example may have one.
    kept, at, tags, unclosed = [], 0, {*_TAGS.get((host, role), ())}, set[str]()
    while at < len(text):
        end = text.find("\n", at) + 1 or len(text)
        if (opening := _ELEMENT.match(text, at)) and opening[1] in tags:
            if (found := text.find(closing := f"</{opening[1]}>", at)) >= 0:
                at = found + len(closing)
                continue
            tags.remove(opening[1])
        elif (fence := _FENCE.match(text, at)) and (mark := fence[1][0]) not in unclosed:
            if closed := re.compile(rf"^[ \t]*+{fence[1][:20]}{mark}*+[ \t\r]*+$", re.MULTILINE).search(text, end):
                end = closed.end()
            else:
                unclosed.add(mark)
        kept.append(text[at:end])
        at = end
    return "".join(kept).strip()


def part(entry: Entry, name: str) -> Entry:
    return value if isinstance(value := entry.get(name), dict) else {}


def label(entry: Entry, name: str) -> str:
    return value if isinstance(value := entry.get(name), str) else ""


def _said(host: str, role: Speaker, content: object, channel: str = "") -> Said | str:
    parts = [{"type": "text", "text": content}] if isinstance(content, str) else content
    if not (isinstance(parts, list) and all(isinstance(one, dict) for one in parts)):
        raise ValueError("the message's content is neither text nor a list of parts")
    texts = [one.get("text") for one in parts if label(one, "type").lower() in _TEXT_PARTS]
    if not all(isinstance(text, str) for text in texts):
        raise ValueError("a text part of the message has no text")
    if text := "\n".join(filter(None, (spoken(text, host, role) for text in texts))):
        return Said(role, text, channel)
    if written := "".join(texts).strip():
        return "command" if re.match(r"<(?:local-)?command-|<bash-|<user_shell", written) else INJECTED
    return _reason(" ".join(label(one, "type") for one in parts), "no text")


def _reason(kind: str, otherwise: str = BOOKKEEPING) -> str:
    return next((reason for pattern, reason in _KINDS if pattern.search(kind)), otherwise)
