"""Slack's export: users.json and the lists of channels, beside a folder for each channel with a file for each day."""

import html
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any

from quoth.importers import json_stream
from quoth.importers.context import Context, Format, Glimpse
from quoth.importers.files import File
from quoth.importers.items import Broken, Item, Skipped, storable
from quoth.importers.json_stream import Object
from quoth.importers.timestamps import instant
from quoth.types import Record

_SPOKEN = (None, "bot_message", "file_comment", "file_share", "me_message", "reply_broadcast", "thread_broadcast")
_REFERENCE = re.compile(r"<((?:[@#!]|[a-z][\w+.-]*:)[^<>|]+)(?:\|([^<>]*))?>")
_ENTITY = re.compile("&(?:amp|lt|gt);")  # The only three that Slack writes.
_TS = re.compile(r"\d+\.\d+")
_ADDED_BOT = re.compile(r"/services/(B\w+)\|([^<>]+)>")


@dataclass(slots=True)
class _Workspace:
    names: dict[str, str] = field(default_factory=dict)
    """Of people, bots and channels, by id."""
    bots: set[str] = field(default_factory=set)
    folders: dict[str, tuple[str, str]] = field(default_factory=dict)
    """The id and the session of each conversation, by the name of its folder."""


def _is_message(given: Object) -> bool:
    return given.get("type") == "message" and isinstance(ts := given.get("ts"), str) and bool(_TS.fullmatch(ts))


def _recognises(glimpse: Glimpse) -> bool:
    return isinstance(glimpse.outline, list) and any(map(_is_message, glimpse.outline))


def _read(glimpse: Glimpse, context: Context) -> Iterator[Item]:
    file = glimpse.file
    users = file.near("../users.json") or file.near("../org_users.json")
    if not users:
        context.note("Slack's users.json was not found, so people may have ids for names; import the whole export.")
    if (key := ("slack", users and users.name)) not in context.memo:
        context.memo[key] = _workspace(file, users)
    workspace: _Workspace = context.memo[key]
    folder = PurePosixPath((file.near(PurePosixPath(file.name).name) or file).name).parent.name
    channel, session = workspace.folders.get(folder, (folder, f"#{folder}"))
    for place, message in json_stream.items(file, {(): []}):
        outcome = message if isinstance(message, Broken) else _record(message, channel, session, workspace, context)
        for piece in storable(outcome) if isinstance(outcome, Record) else [outcome]:
            yield place, piece


def _workspace(day: File, users: File | None) -> _Workspace:
    workspace, handles = _Workspace(), {}
    for user in _listed(users):
        handles[user["id"]] = user.get("name") or user["id"]
        workspace.names[user["id"]] = _name(user, user.get("profile")) or user["id"]
        if user.get("is_bot"):
            workspace.bots.add(user["id"])
    namesakes = Counter(workspace.names.values())
    for own_id, name in workspace.names.items():
        if namesakes[name] > 1:  # One speaker would mix the facts of the two.
            workspace.names[own_id] = f"{name} ({handles[own_id]})"
    for kind in ("channels", "groups", "mpims", "dms"):
        for channel in _listed(day.near(f"../{kind}.json")):
            name = workspace.names[channel["id"]] = str(channel.get("name") or channel["id"])
            workspace.folders[name] = channel["id"], name if kind == "dms" else f"#{name}"
    return workspace


def _listed(file: File | None) -> Iterator[Object]:
    for _, one in json_stream.items(file, {(): []}) if file else ():
        if isinstance(one, dict) and isinstance(one.get("id"), str):
            yield one


def _name(*profiles: Any) -> str | None:
    """The full name if there is one, since that is what others call them."""
    known = [profile for profile in profiles if isinstance(profile, dict)]
    names = (profile.get(key) for key in ("real_name", "display_name", "name") for profile in known)
    return next((name for name in names if name and isinstance(name, str)), None)


def _record(
    message: Object, channel: str, session: str, workspace: _Workspace, context: Context
) -> Record | Skipped | Broken:
    text, subtype, names = message.get("text") or "", message.get("subtype"), workspace.names
    if not isinstance(text, str):
        return Broken("its text is not a string")
    if subtype not in _SPOKEN:
        if subtype == "bot_add" and (added := _ADDED_BOT.search(text)):
            names[added[1]] = added[2]
        return Skipped("deleted message" if subtype in ("tombstone", "message_deleted") else "system notice")
    if not (time := instant(message.get("ts"))):
        return Broken('it has no time in "ts"')
    comment = message.get("comment")
    author = str((comment if isinstance(comment, dict) else message).get("user") or message.get("bot_id") or "")
    is_bot = subtype == "bot_message" or author in workspace.bots or (message.get("bot_id") and author not in names)
    if not text.strip() and isinstance(attachments := message.get("attachments"), list):
        text = "\n".join(_attached(one) for one in attachments if isinstance(one, dict))
    if not (text := _plain(text, names)).strip():
        return Skipped("media" if message.get("files") or message.get("file") else "no text")
    speaker = (is_bot and _name({"name": message.get("username")}, message.get("bot_profile"))) or names.get(author)
    return Record(
        text,
        speaker=speaker or _name(message.get("user_profile")) or author or "unknown",
        role="tool" if is_bot else "user",
        session=f"{session}/{thread}" if (thread := message.get("thread_ts")) else session,
        time=context.local(time),
        source="slack",
        external_id=f"slack:{channel}:{message['ts']}",
    )


def _attached(attachment: Object) -> str:
    """Integrations put their words here. Beside a message's own text it is only the preview of a link."""
    parts = [attachment.get(key) for key in ("pretext", "title", "text")]
    return "\n".join(map(str, filter(None, parts))) or str(attachment.get("fallback") or "")


def _plain(text: str, names: dict[str, str]) -> str:
    def spelled(reference: re.Match[str]) -> str:
        target, label = reference.groups()
        if target[0] in "@#":
            return target[0] + (names.get(target[1:]) or label or target[1:])
        if target[0] == "!":
            return label or f"@{target[1:]}"
        bare = re.sub("^(?:https?://|mailto:|tel:)", "", target)
        return target if not label else label if label in (target, bare) else f"{label} ({target})"

    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), _REFERENCE.sub(spelled, text))


FORMAT = Format("slack", _recognises, _read)
