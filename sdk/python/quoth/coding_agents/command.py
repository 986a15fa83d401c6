"""`quoth hook`. Whatever goes wrong in a hook, it says so in the host's own way and exits with 0."""

import gc
import json
import os
import sys
import threading
from pathlib import Path
from typing import NoReturn

from quoth.coding_agents.options import HookError, Options
from quoth.coding_agents.project import project_scope
from quoth.masking import mask_secrets

LIMIT_SECONDS = 6

_HELP = """\
Usage: quoth hook claude-code|codex [OPTIONS]      Handle the event on standard input.
       quoth hook mcp claude-code|codex [OPTIONS]  Run quoth mcp on the project's scope and the global one.
       quoth hook scope [FOLDER]                   Print the scope of a folder's project.

  quoth connect sets up the first two.

Options:
  --data DIR            The data folder; ~/.quoth by default.
  --server HOST:PORT    A server, with its key in the state folder or in QUOTH_KEY.
  --ca FILE, --server-name NAME, --tls on|off
  --scope NAME          The global scope.
  --project-scope NAME  One scope for all projects.
  --budget TOKENS       The most that a recall adds.
  --state DIR           For the key, the outbox and how far each session has been read."""

_finishing = threading.Lock()


def run(arguments: list[str]) -> list[str]:
    """It returns only for `mcp`, with the arguments of the command to run in its place."""
    match arguments:
        case ["mcp", *rest] if "--help" not in rest:
            try:
                return _mcp(Options.parse(rest))
            except (HookError, OSError) as error:
                sys.exit(f"quoth: {error}")
        case ["scope"] | ["scope", _] if "--help" not in arguments:
            print(project_scope(Path(*arguments[1:])))
        case _ if not arguments or "--help" in arguments:
            print(_HELP)
        case _:
            _hook(arguments)
    sys.exit(0)


def _mcp(options: Options) -> list[str]:
    """A host's settings hold one fixed command line for all projects, and must not hold the key."""
    scopes = [f"--scope={scope}" for scope in options.scopes()]
    if not options.server:
        return ["mcp", *scopes, f"--data={options.data_folder}"]
    os.environ["QUOTH_KEY"] = options.key()
    flags = {"server": options.server, "ca": options.ca, "server-name": options.server_name}
    tls = {"on": ["--tls"], "off": ["--no-tls"]}.get(options.tls, [])
    return ["mcp", *scopes, *(f"--{name}={value}" for name, value in flags.items() if value), *tls]


def _hook(arguments: list[str]) -> NoReturn:
    gc.disable()  # The process is too short to gain from it.
    notes: list[str] = []
    late = f"the hook gave up after {LIMIT_SECONDS} seconds"
    threading.Timer(LIMIT_SECONDS, lambda: _finish({}, [*notes, late])).start()
    answer = {}
    try:
        from quoth.coding_agents.hooks import Hook

        event = _event()
        if context := Hook(Options.parse(arguments), event, notes).run():
            answer["hookSpecificOutput"] = {"hookEventName": event["hook_event_name"], "additionalContext": context}
    except HookError as error:
        notes += [] if any(str(error) in note for note in notes) else [str(error)]
    except BaseException as error:  # Even a fault of Quoth's own must not stop the host.
        notes.append(f"the hook failed ({type(error).__name__}: {error})")
    _finish(answer, notes)


def _event() -> dict[str, object]:
    try:
        event = json.loads(sys.stdin.buffer.read())
    except ValueError:
        event = None
    if not isinstance(event, dict):
        raise HookError("its input is not a JSON object; it is meant to be run by Claude Code or Codex")
    return event


def _finish(answer: dict[str, dict[str, object]], notes: list[str]) -> NoReturn:
    """At once, since tearing down the interpreter takes time, and a stuck thread would prevent it."""
    _finishing.acquire()
    try:
        message = " ".join(mask_secrets(f"Quoth: {'. '.join(notes)}.").split())[:1000]
        if whole := {**answer, **({"systemMessage": message} if notes else {})}:
            print(json.dumps(whole), flush=True)
        if notes:  # For the events whose answer a host does not show.
            print(message, file=sys.stderr, flush=True)
    finally:
        os._exit(0)
