"""The note of where a session stood before compaction. It is made of quotes, so it needs no model."""

import html
from datetime import datetime
from pathlib import Path

from quoth import memory_block
from quoth.coding_agents.session import LOOK_BACK_BYTES, Bookmark
from quoth.coding_agents.turns import Message

KIND = "handoff"

# Together with the instructions they stay well within what a host lets a hook add.
_QUOTED = {"user": (3, 700), "assistant": (2, 1_500)}  # How many of the latest, and the bytes of each.
_BLOCK_BYTES = 9_000


def compose(host: str, transcript: Path | None, prompt: str, instructions: str) -> str:
    """The latest requests and replies, in order; nothing if there are none. `prompt` is the one being worked on."""
    said = [(message.role, message.text) for message in _latest(host, transcript)]
    if prompt and ("user", prompt) not in said:
        said.append(("user", prompt))
    kept = [
        n for role, (most, _) in _QUOTED.items() for n in [n for n, one in enumerate(said) if one[0] == role][-most:]
    ]
    quotes = [f"{role.title()}: {shortened(text, _QUOTED[role][1])}" for role, text in (said[n] for n in sorted(kept))]
    if instructions:
        quotes.append(f"To keep in mind: {shortened(instructions, 700)}")
    return "\n".join(["Where the session stood before compaction:", *quotes]) if quotes else ""


def framed(text: str, time: datetime) -> str:
    """As a memory block, which the model takes for data and Quoth never stores again."""
    body = shortened("\n  ".join(html.escape(text, quote=False).splitlines()), _BLOCK_BYTES)
    return f"{memory_block.OPENING}## {time:%Y-%m-%d %H:%M}, handoff\n{body}\n{memory_block.CLOSING}"


def shortened(text: str, size: int) -> str:
    """To about that many bytes. The point of a long message comes before or after what was pasted."""
    if len(raw := text.encode()) <= size:
        return text
    return f"{raw[: size // 2].decode(errors='ignore')} … {raw[-size // 2 :].decode(errors='ignore')}"


def _latest(host: str, transcript: Path | None) -> list[Message]:
    """Tools' output can fill megabytes after the last request."""
    for look_back in (LOOK_BACK_BYTES, 32 * LOOK_BACK_BYTES):
        bookmark = Bookmark(host, transcript, look_back)
        whole, messages = not bookmark.offset, list(bookmark.read())
        if whole or any(message.role == "user" for message in messages):
            break
    return messages
