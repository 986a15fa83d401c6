"""Quoth's part of each host's settings: putting it in and taking it out, and leaving all else as it is."""

import copy
import json
import os
import re
import shlex
import sys
import tomllib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from quoth.coding_agents.command import LIMIT_SECONDS
from quoth.coding_agents.json_edits import rewritten
from quoth.coding_agents.options import HookError, Options
from quoth.errors import QuothError, for_reason

Document = dict[str, Any]

# Each one's timeout, in seconds. Codex allows the last no more than three.
EVENTS = {
    **dict.fromkeys(("SessionStart", "UserPromptSubmit", "Stop", "PreCompact"), LIMIT_SECONDS + 4),
    "SessionEnd": 3,
}

# Without -E and -P, a project's own modules or PYTHONPATH would stand in for those that the hook imports.
_PYTHON = ("-E", "-P", "-m", "quoth", "hook")
_TABLE = re.compile(r"""\s*\[\s*mcp_servers\s*\.\s*(?:quoth|"quoth"|'quoth')\s*[.\]]""")


@dataclass(frozen=True, slots=True)
class Edit:
    path: Path
    before: str
    after: str


@dataclass(slots=True)
class Plan:
    edits: list[Edit] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    present: Options | None = None
    """Those of the hooks that are there now."""


def files(host: str) -> tuple[Path, Path]:
    """The person's own settings for hooks, and for MCP servers."""
    moved = os.environ.get("CODEX_HOME" if host == "codex" else "CLAUDE_CONFIG_DIR")
    folder = Path(moved or ("~/.codex" if host == "codex" else "~/.claude")).expanduser().absolute()
    if host == "codex":
        return folder / "hooks.json", folder / "config.toml"
    return folder / "settings.json", (folder if moved else folder.parent) / ".claude.json"


def plan(host: str, options: Options | None, *, mcp: bool) -> Plan:
    """How the files would change to use these options or, with none, to be rid of Quoth."""
    made, (hooks_file, servers_file) = Plan(), files(host)
    command = shlex.join([sys.executable, *_PYTHON, *options.arguments()]) if options else None
    text, old = _read(hooks_file)
    _add(made, hooks_file, text, _json(text, old, _with_hooks(hooks_file, old, command, made)))
    if options and old.get("disableAllHooks"):
        made.notes.append(f"No hook runs while {hooks_file} has disableAllHooks.")

    server = {"command": sys.executable, "args": [*_PYTHON, "mcp", *options.arguments()]} if options and mcp else None
    text, old = _read(servers_file)
    new = _with_server(servers_file, old, "mcp_servers" if host == "codex" else "mcpServers", server, made)
    _add(
        made,
        servers_file,
        text,
        _toml(servers_file, text, old, new, made) if host == "codex" else _json(text, old, new),
    )
    features = old.get("features") if options and host == "codex" else None
    if isinstance(features, dict) and features.get("hooks", features.get("codex_hooks")) is False:
        made.notes.append(f"No hook runs while [features] in {servers_file} turns hooks off.")
    return made


def _add(made: Plan, path: Path, before: str, after: str) -> None:
    if before != after:
        made.edits.append(Edit(path, before, after))


def _read(path: Path) -> tuple[str, Document]:
    try:
        text = path.read_bytes().decode() if path.exists() else ""
        bare = text.removeprefix("\ufeff")
        document = tomllib.loads(bare) if path.suffix == ".toml" else json.loads(bare.strip() or "{}")
    except OSError as error:
        raise for_reason("LOCAL_FILE", f"cannot read {path}: {error.strerror}") from None
    except ValueError as error:
        raise _unfit(path, f"it cannot be parsed ({error})") from None
    if not isinstance(document, dict):
        raise _unfit(path, "it is not a JSON object")
    return text, document


def _with_hooks(path: Path, old: Document, command: str | None, made: Plan) -> Document:
    """A hook that is there keeps its place, by which Codex knows which hooks are trusted."""
    new = copy.deepcopy(old)
    events = new.setdefault("hooks", {})
    if not (isinstance(events, dict) and all(isinstance(events.get(event, []), list) for event in EVENTS)):
        raise _unfit(path, 'its "hooks" is not an object of lists')
    for event, seconds in EVENTS.items():
        groups, wanted = events.get(event, []), command
        for group, hook in _hooks(groups):
            if not (present := _options(hook.get("command"))):
                continue
            made.present = present
            if wanted:
                hook["command"], wanted = wanted, None
                continue
            group["hooks"] = [other for other in group["hooks"] if other is not hook]
            if not group["hooks"]:
                groups = events[event] = [other for other in groups if other is not group]
            if not groups:
                del events[event]
        if wanted:
            events[event] = [*groups, {"hooks": [{"type": "command", "command": wanted, "timeout": seconds}]}]
    if not events and old.get("hooks") != {}:
        del new["hooks"]
    return new


def _hooks(groups: list[Any]) -> list[tuple[Document, Document]]:
    shaped = [group for group in groups if isinstance(group, dict) and isinstance(group.get("hooks"), list)]
    return [(group, hook) for group in shaped for hook in group["hooks"] if isinstance(hook, dict)]


def _options(command: object) -> Options | None:
    """Those of a command that `quoth connect` wrote, with whichever Python."""
    try:
        _, *words = shlex.split(str(command))
        return Options.parse(words[len(_PYTHON) :]) if tuple(words[: len(_PYTHON)]) == _PYTHON else None
    except (ValueError, HookError):
        return None


def _with_server(path: Path, old: Document, name: str, server: Document | None, made: Plan) -> Document:
    if not isinstance(servers := old.get(name, {}), dict):
        raise _unfit(path, f'its "{name}" does not list servers by name')
    present = servers.get("quoth")
    arguments = present.get("args") if isinstance(present, dict) else None
    if present is not None and not (isinstance(arguments, list) and tuple(arguments[: len(_PYTHON)]) == _PYTHON):
        made.notes.append(f"{path} has an MCP server of your own named quoth, which is left as it is.")
        return old
    if server:
        return old | {name: servers | {"quoth": (present or {}) | server}}
    if present is None:
        return old
    others = {key: value for key, value in servers.items() if key != "quoth"}
    return old | {name: others} if others else {key: value for key, value in old.items() if key != name}


def _json(text: str, old: Document, new: Document) -> str:
    bare = text.removeprefix("\ufeff")
    return text if new == old else text.removesuffix(bare) + rewritten(bare if bare.strip() else "{}\n", new)


def _toml(path: Path, text: str, old: Document, new: Document, made: Plan) -> str:
    """The edit is made on the lines, so that every comment stays, and is then checked by parsing them."""
    if new == old:
        return text
    server, end = new.get("mcp_servers", {}).get("quoth"), "\r\n" if "\r\n" in text else "\n"
    lines = {
        key: f"{key} = {json.dumps(server[key], ensure_ascii=False)}{end}" for key in ("command", "args") if server
    }
    kept, ours = list[str](), False
    for line in re.findall(r".*\n|.+", text):
        if line.lstrip().startswith("[") and (ours := bool(_TABLE.match(line))) and not server and kept[-1:] == [end]:
            kept.pop()  # The blank line that came with the table.
        if ours and server:
            kept.append(lines.pop(line.partition("=")[0].strip(), line))
        elif not ours or not line.strip() or line.lstrip().startswith("#"):
            kept.append(line)
    if len(lines) == 2:
        kept += [end * (bool(text) + (text[-1:] not in "\n")), f"[mcp_servers.quoth]{end}", *lines.values()]
    edited = "".join(kept)
    try:
        if {"mcp_servers": {}} | tomllib.loads(edited.removeprefix("\ufeff")) == {"mcp_servers": {}} | new:
            return edited
    except ValueError:
        pass
    wanted = (
        "; ".join(f"{key} = {json.dumps(value)}" for key, value in server.items() if key in ("command", "args"))
        if server
        else ""
    )
    advice = f"give mcp_servers.quoth {wanted}" if server else "take out mcp_servers.quoth"
    made.notes.append(f"{path} lays out its MCP servers in a way that Quoth cannot edit; {advice} by hand.")
    return text


def _unfit(path: Path, cause: str) -> QuothError:
    return for_reason("LOCAL_FILE", f"{path} is left alone, since {cause}; mend it and try again")
