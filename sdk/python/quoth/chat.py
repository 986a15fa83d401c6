"""Reading the message lists of chat APIs: what to recall for the next turn, and what to store of the last."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple, Unpack

from quoth.errors import invalid
from quoth.memory_block import strip_blocks
from quoth.types import Record, RecordFields, Role

Message = Mapping[str, Any] | str | Any
"""A mapping or an object with a "role", and text or a list of parts in "content" or "parts". Bare text is a user's."""

TEXT_CHARACTERS = 200_000
"""The most that one record holds."""

_ROLES: dict[str, Role] = {
    **dict.fromkeys(("user", "human", "HumanMessageChunk"), "user"),
    **dict.fromkeys(("assistant", "ai", "model", "AIMessageChunk"), "assistant"),
    **dict.fromkeys(("system", "developer"), "system"),
}
_TEXT_PARTS = (None, "text", "input_text", "output_text")
_NO_IDS = (None, "", "__fake_id__")  # The OpenAI Agents SDK gives the last to every Chat Completions reply.
_QUERY_CHARACTERS = 2_000  # The embedder reads no more than this.
_FOLLOW_UP_WORDS = 4


class _Said(NamedTuple):
    role: Role
    text: str
    name: str | None
    id: str | None
    opens: bool
    """A turn begins with it."""


def query(messages: Iterable[Message]) -> str:
    """The user's latest words. A follow-up as short as "and her sister?" gets their message before it too."""
    asked = [said.text.strip() for said in _spoken(messages) if said.role == "user" and said.text]
    short = asked and len(asked[-1].split()) <= _FOLLOW_UP_WORDS and len(asked[-1].encode()) < 40
    text = "\n".join(asked[-2:] if short else asked[-1:])
    if len(text) > _QUERY_CHARACTERS:  # The question comes before or after what was pasted.
        text = f"{text[: _QUERY_CHARACTERS // 2]}\n{text[-_QUERY_CHARACTERS // 2 :]}"
    return text


def last_turn(messages: Iterable[Message], **fields: Unpack[RecordFields]) -> list[Record]:
    """The user's latest messages and the replies to them. `speaker` is the user's; the other fields go on each record.

    Instructions, reasoning, tool calls and their results are left out. A message's "id" is its external id.
    """
    spoken = _spoken(messages)
    opening = max((n for n, said in enumerate(spoken) if said.opens), default=0)
    template, records = Record("", **fields), list[Record]()
    for count, said in enumerate(said for said in spoken[opening:] if said.text):
        speaker = said.name or (template.speaker if said.role == "user" else None)
        own_id = f"{template.external_id}:{count}" if template.external_id else said.id
        if own_id and not template.external_id and template.session:  # An application may count from 1 in each chat.
            own_id = f"{template.session}:{own_id}"
        records += pieces(replace(template, text=said.text, role=said.role, speaker=speaker, external_id=own_id))
    return records


def pieces(record: Record) -> list[Record]:
    """The record, or several in a row if its text is past the limit. A blank one would be refused, and is left out."""
    text, own_id = record.text, record.external_id
    return [
        replace(record, text=piece, external_id=f"{own_id}+{n}" if own_id and n else own_id)
        for n, at in enumerate(range(0, len(text), TEXT_CHARACTERS))
        if not (piece := text[at : at + TEXT_CHARACTERS]).isspace()
    ]


def _spoken(messages: Iterable[Message]) -> list[_Said]:
    spoken, before = list[_Said](), "assistant"
    for given in [messages] if isinstance(messages, str | Mapping) or hasattr(messages, "content") else messages:
        message = {"role": "user", "content": given} if isinstance(given, str) else given
        if not (kind := _field(message, "role") or _field(message, "type")):
            raise invalid(f'a message needs a "role" and its "content"; this {type(message).__name__} has no role')
        role = _ROLES.get(kind, "tool")
        if role not in ("user", "assistant"):
            before = before if role == "system" else role
            continue
        parts = _parts(_field(message, "content") or _field(message, "parts"))
        others = {_field(part, "type") for part in parts}.difference(_TEXT_PARTS)
        text = strip_blocks("\n".join(filter(None, map(_text, parts))))
        text = "" if text.isspace() else text
        if role == "assistant":
            opens, before = False, role if text else "tool"
        elif "tool_result" in others:  # Anthropic's API carries a tool's result in a message of the user's.
            opens, before = False, "tool"
        elif text or (others and before == "assistant"):  # A bare picture is a turn, unless a tool took it.
            opens, before = before != role, role
        else:
            continue
        own_id = _field(message, "id")
        spoken.append(_Said(role, text, _field(message, "name"), None if own_id in _NO_IDS else str(own_id), opens))
    return spoken


def _parts(content: Any) -> list[Any]:
    if content is None or isinstance(content, str):
        return [content or ""]
    if not isinstance(content, list | tuple):
        raise invalid(f'the "content" of a message must be text or a list of parts, not {type(content).__name__}')
    return list(content)


def _text(part: Any) -> str:
    if isinstance(part, str):
        return part
    text = _field(part, "text") if _field(part, "type") in _TEXT_PARTS and not _field(part, "thought") else None
    if not isinstance(text, str | None):
        raise invalid(f'the "text" of a part of a message must be text, not {type(text).__name__}')
    return text or ""


def _field(item: Any, name: str) -> Any:
    return item.get(name) if isinstance(item, Mapping) else getattr(item, name, None)
