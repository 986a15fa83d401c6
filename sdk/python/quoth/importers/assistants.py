"""ChatGPT's and Claude's exports: arrays of conversations, each a tree of which one branch is on the screen."""

import functools
import re
from collections.abc import Callable, Iterator, Mapping
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from quoth.coding_agents.transcript_formats import part
from quoth.errors import invalid
from quoth.importers import json_stream
from quoth.importers.context import Context, Format, Glimpse
from quoth.importers.identity import digest
from quoth.importers.items import Broken, Item, Outcome, Skipped, storable
from quoth.importers.json_stream import Object
from quoth.importers.timestamps import instant
from quoth.types import Record

_OTHER_BRANCH = Skipped("edited or regenerated")
_TOOL = Skipped("tool call or result")
_REASONING = Skipped("reasoning")
_NO_TEXT = Skipped("no text")
_SKEW = timedelta(minutes=1)  # A prompt has the browser's time and its reply the server's, which can be earlier.
# ChatGPT marks citations and widgets with private characters. Of an entity, the name is part of the sentence.
_ENTITY = re.compile('\ue200entity\ue202\\["[^"]*", ?"([^"]*)"[^\ue200\ue201]*\ue201')
_MARKUP = re.compile("\ue200[^\ue200\ue201]*\ue201|[\ue203-\ue206]|【[\\d:]+†[^【】]*】")
_UNSHOWN_BLOCK = "```\nThis block is not supported on your current device yet.\n```"


class _Conversation(NamedTuple):
    id: Any
    title: Any
    started: Any
    branch: list[tuple[Any, Any]]
    """The id and the body of each message that is on the screen, in order."""
    others: int
    """How many messages are on other branches."""


class _Application(NamedTuple):
    name: str
    key: str
    """What only its conversations have."""
    time: str
    conversation: Callable[[Object], _Conversation]
    message: Callable[[Object], list[Record] | Skipped]
    """Raises ValueError if it is malformed."""

    def holds(self, given: Object) -> bool:
        return self.key in given and "text" not in given


def _chatgpt_conversation(given: Object) -> _Conversation:
    if not isinstance(given.get("mapping"), dict):
        raise ValueError('the conversation has no "mapping" of messages')
    nodes = {key: node for key, node in given["mapping"].items() if isinstance(node, dict)}
    leaf = str(given.get("current_node"))
    parents = {key: str(node.get("parent")) for key, node in nodes.items()}
    if leaf not in nodes:
        leaf = _latest(parents, {key: part(node, "message").get("create_time") for key, node in nodes.items()})
    branch = [(key, nodes[key]["message"]) for key in _ancestry(leaf, parents) if nodes[key].get("message")]
    others = sum(bool(node.get("message")) for node in nodes.values()) - len(branch)
    own_id = given.get("conversation_id") or given.get("id")
    return _Conversation(own_id, given.get("title"), given.get("create_time"), branch, others)


def _chatgpt_message(message: Object) -> list[Record] | Skipped:
    role, content = part(message, "author").get("role"), part(message, "content")
    kind = str(content.get("content_type", "text"))
    if role not in ("user", "assistant", "tool", "system", "developer"):
        raise ValueError(f"its author's role is {str(role)[:40]!r}, which is not known")
    if role in ("system", "developer") or kind.endswith("editable_context"):
        return Skipped("instructions")
    if role == "tool" or message.get("recipient") not in (None, "all"):
        return _TOOL
    if kind in ("thoughts", "reasoning_recap") or message.get("channel") == "analysis":
        return _REASONING
    if part(message, "metadata").get("is_visually_hidden_from_conversation"):
        return Skipped("hidden message")
    parts = content.get("parts") or [content.get("text")]
    if not isinstance(parts, list):
        raise ValueError("its parts are not a list")
    texts = (one.get("text") if isinstance(one, dict) else one for one in parts)  # Speech comes as an object.
    text = "\n".join(text for text in texts if isinstance(text, str) and text)
    if role == "assistant" and not text.isascii():
        text = _MARKUP.sub("", _ENTITY.sub(r"\1", text))
    return [Record(text, role=role)] if text.strip() else _NO_TEXT


def _claude_conversation(given: Object) -> _Conversation:
    if not isinstance(messages := given.get("chat_messages"), list):
        raise ValueError('the conversation has no list of "chat_messages"')
    branch = [(message.get("uuid") if isinstance(message, dict) else None, message) for message in messages]
    nodes = {str(key): message for key, message in branch if key}
    parents = {key: str(message.get("parent_message_uuid")) for key, message in nodes.items()}
    # Older exports are flat. In a tree the first messages share one parent, and no other is missing.
    outside = {parent for parent in parents.values() if parent not in nodes}
    if len(nodes) == len(messages) and len(outside) == 1 and outside != {*parents.values()}:
        leaf = str(given.get("current_leaf_message_uuid"))
        if leaf not in nodes:
            leaf = _latest(parents, {key: message.get("created_at") for key, message in nodes.items()})
        branch = [(key, nodes[key]) for key in _ancestry(leaf, parents)]
    others = len(messages) - len(branch)
    return _Conversation(given.get("uuid"), given.get("name"), given.get("created_at"), branch, others)


def _claude_message(message: Object) -> list[Record] | Skipped:
    if (sender := message.get("sender")) not in ("human", "assistant"):
        raise ValueError('its sender is neither "human" nor "assistant"')
    # The message's own "text" has the reasoning in it too, so it serves only where there are no blocks.
    blocks = _objects(message, "content") or [{"type": "text", "text": message.get("text")}]
    texts = (block.get("text") for block in blocks if block.get("type") in ("text", "voice_note"))
    text = "\n\n".join(text for text in texts if isinstance(text, str) and text).replace(_UNSHOWN_BLOCK, "")
    records = [Record(text, role="user" if sender == "human" else "assistant")] if text.strip() else []
    for attached in _objects(message, "attachments"):
        if isinstance(content := attached.get("extracted_content"), str) and content.strip():
            # Not the person's own words, so no facts about them come from it.
            name = str(attached.get("file_name") or "")[:200]
            records.append(Record(content, role="tool", kind="attachment", metadata={"file": name} if name else {}))
    kinds = " ".join(str(block.get("type")) for block in blocks)
    return records or (_TOOL if "tool" in kinds else _REASONING if "thinking" in kinds else _NO_TEXT)


def _latest(parents: Mapping[str, str], times: Mapping[str, Any]) -> str:
    """The leaf that was written last, or else is listed last."""
    inner = {*parents.values()}
    leaves = [key for key in parents if key not in inner] or list(parents)
    return max(reversed(leaves), key=lambda key: time.timestamp() if (time := instant(times[key])) else 0, default="")


def _ancestry(leaf: str, parents: Mapping[str, str]) -> list[str]:
    found: dict[str, None] = {}
    while leaf in parents and leaf not in found:
        found[leaf], leaf = None, parents[leaf]
    return list(reversed(found))


def _objects(given: Object, key: str) -> list[Object]:
    return [one for one in value if isinstance(one, dict)] if isinstance(value := given.get(key), list) else []


def _read(application: _Application, glimpse: Glimpse, context: Context) -> Iterator[Item]:
    paths = json_stream.samples(glimpse.outline, application.holds)
    if not paths and glimpse.outline != []:
        raise invalid(f'{glimpse.file.name} has no conversations with "{application.key}"; leave out --format')
    for place, given in json_stream.items(glimpse.file, paths or {(): []}):
        if isinstance(given, Broken):
            yield place, given
            continue
        try:
            conversation = application.conversation(given)
        except ValueError as error:
            yield place, Broken(str(error))
            continue
        for outcome in _outcomes(application, conversation, context):
            yield place, outcome


def _outcomes(application: _Application, conversation: _Conversation, context: Context) -> Iterator[Outcome]:
    session = str(conversation.id or digest(conversation.started, conversation.branch[:1]).hex())
    title = {"title": conversation.title[:500]} if conversation.title and isinstance(conversation.title, str) else {}
    yield from [_OTHER_BRANCH] * conversation.others
    if not conversation.branch:
        yield Skipped("empty conversation")
    before: datetime | None = None
    for number, (own_id, message) in enumerate(conversation.branch, 1):
        try:
            if not isinstance(message, dict):
                raise ValueError("it is not a JSON object")
            if isinstance(records := application.message(message), Skipped):
                yield records
                continue
            time = _time(message.get(application.time), context) or before or _time(conversation.started, context)
        except ValueError as error:
            yield Broken(f"message {number}: {error}")
            continue
        before = before if time and before and timedelta() < before - time < _SKEW else time
        for n, record in enumerate(records):
            record.external_id = f"{application.name}:{session}:{own_id or number}{f'/{n}' if n else ''}"
            record.session, record.time, record.source = session, before, application.name
            record.metadata = {**title, **record.metadata}
            yield from storable(record)


def _time(written: object, context: Context) -> datetime | None:
    if not written:
        return None
    if not (time := instant(written)):
        raise ValueError(f"its time is {str(written)[:40]!r}, which is neither ISO 8601 nor seconds since 1970")
    return context.local(time)


def _format(application: _Application) -> Format:
    def recognises(glimpse: Glimpse) -> bool:
        return bool(json_stream.samples(glimpse.outline, application.holds))

    return Format(application.name, recognises, functools.partial(_read, application))


CHATGPT = _format(_Application("chatgpt", "mapping", "create_time", _chatgpt_conversation, _chatgpt_message))
CLAUDE = _format(_Application("claude", "chat_messages", "created_at", _claude_conversation, _claude_message))
