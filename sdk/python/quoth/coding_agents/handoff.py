"""The handoff: a note of where a session stood before its host compacted the conversation.

It only quotes the latest messages, so writing it needs no language model.
"""

import html
from datetime import datetime
from pathlib import Path

from quoth import memory_block
from quoth.coding_agents.session_state import LOOK_BACK_BYTES, TranscriptCursor
from quoth.coding_agents.turn_tracker import TranscriptMessage

RECORD_KIND = "handoff"

# At these sizes the whole note stays well within what a host lets a hook add.
_QUOTE_COUNTS = {"user": 3, "assistant": 2}
_QUOTE_BYTES = {"user": 700, "assistant": 1_500}
_INSTRUCTIONS_BYTES = 700
_BLOCK_BYTES = 9_000

_LONG_LOOK_BACK_BYTES = 32 * LOOK_BACK_BYTES


def compose(host: str, transcript: Path | None, prompt: str, instructions: str) -> str:
    """Return a handoff that quotes the latest requests and replies in order, or an empty string if there are none.

    `prompt` is the request being worked on, which the transcript may not have yet. `instructions` is what the user
    asked the compaction to keep.
    """
    messages = [(message.role, message.text) for message in _read_latest_messages(host, transcript)]
    if prompt and ("user", prompt) not in messages:
        messages.append(("user", prompt))

    quotes = []
    quotes_left = dict(_QUOTE_COUNTS)
    for role, text in reversed(messages):
        if quotes_left[role]:
            quotes_left[role] -= 1
            quotes.append(f"{role.title()}: {shorten(text, _QUOTE_BYTES[role])}")
    quotes.reverse()

    if instructions:
        quotes.append(f"To keep in mind: {shorten(instructions, _INSTRUCTIONS_BYTES)}")
    if not quotes:
        return ""
    return "\n".join(["Where the session stood before compaction:", *quotes])


def as_memory_block(text: str, time: datetime) -> str:
    """Wrap a handoff in a memory block, which the model takes for data and Quoth never stores again."""
    lines = html.escape(text, quote=False).splitlines()
    body = shorten("\n  ".join(lines), _BLOCK_BYTES)
    return f"{memory_block.BLOCK_OPENING}## {time:%Y-%m-%d %H:%M}, handoff\n{body}\n{memory_block.BLOCK_CLOSING}"


def shorten(text: str, max_bytes: int) -> str:
    """Cut text to about this many bytes by dropping its middle.

    The point of a long message usually comes before or after whatever was pasted into it.
    """
    encoded = text.encode()
    if len(encoded) <= max_bytes:
        return text
    start = encoded[: max_bytes // 2].decode(errors="ignore")
    end = encoded[-max_bytes // 2 :].decode(errors="ignore")
    return f"{start} … {end}"


def _read_latest_messages(host: str, transcript: Path | None) -> list[TranscriptMessage]:
    """Return the messages at the end of a transcript.

    Tools' output can fill megabytes after the last request. If that hides every request, look further back.
    """
    cursor = TranscriptCursor(host, transcript)
    reads_whole_file = cursor.offset == 0
    messages = list(cursor.read_messages())
    if reads_whole_file or any(message.role == "user" for message in messages):
        return messages
    return list(TranscriptCursor(host, transcript, _LONG_LOOK_BACK_BYTES).read_messages())
