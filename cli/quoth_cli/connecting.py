"""quoth connect."""

import difflib
import importlib.util
import os
import shlex
import shutil
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from quoth.coding_agents import settings
from quoth.coding_agents.client import running_server
from quoth.coding_agents.files import replace_file
from quoth.coding_agents.options import BUDGET, HOME, LARGEST_BUDGET, Options
from quoth.coding_agents.project import PREFIX
from quoth.coding_agents.turns import digest
from quoth.errors import DeadlineError, PermissionDeniedError, UnavailableError, for_reason, invalid
from quoth.masking import mask_secrets
from quoth.memory import Memory
from quoth.outbox import Outbox
from quoth_cli.options import DEFAULT_SCOPE, Destination, with_memory
from quoth_cli.output import counted, note, say

app = typer.Typer()

_CHECK_SECONDS = 5
_STYLES = {"+": "green", "-": "red", "@": "cyan"}


class Host(StrEnum):
    CLAUDE_CODE = "claude-code"
    CODEX = "codex"


@app.command()
@with_memory(lazily=True)
def connect(
    destination: Destination,
    host: Host,
    scope: Annotated[
        str, typer.Option("--scope", "-s", envvar="QUOTH_SCOPE", help="The global scope, which every project reads.")
    ] = DEFAULT_SCOPE,
    project_scope: Annotated[str | None, typer.Option(help="One scope for all projects, not one each.")] = None,
    budget: Annotated[int, typer.Option(min=64, max=LARGEST_BUDGET, help="The most tokens a recall adds.")] = BUDGET,
    mcp: Annotated[bool, typer.Option(help="Also give the model the tools of quoth mcp.")] = True,
    undo: Annotated[bool, typer.Option("--undo", help="Take Quoth out of the settings again.")] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")] = False,
) -> None:
    """Give Claude Code or Codex a memory. It shows the change to the host's settings, and asks first."""
    options, private = None, dict[Path, str]()
    if not undo:
        for name in (scope, project_scope or scope):
            if not name or name != name.strip() or "*" in name or not name.isprintable() or len(name) > 200:
                raise invalid(f"{name[:40]!r} is not a scope's name, which is one short line without * or outer spaces")
        chosen = Options(host.value, scope=scope, project_scope=project_scope or "", budget=str(budget))
        options, private = _placed(chosen, destination)
        if mcp and not (mcp := bool(importlib.util.find_spec("mcp"))):
            note("The model gets no tools without the mcp extra; pip install 'quoth[mcp]', and connect again.")
    plan = settings.plan(host, options, mcp=mcp)
    changed = {path: text for path, text in private.items() if not path.exists() or path.read_text() != text}
    _show(plan, changed)
    if plan.edits or changed:
        if not (yes or _agreed()):
            note("Nothing was changed.")
            raise typer.Exit(1)
        # Planned again, since a running host may have written to its settings while the question was open.
        _write(changed | {edit.path: edit.after for edit in settings.plan(host, options, mcp=mcp).edits})
    if plan.present and (not options or plan.present.state_folder != options.state_folder):
        _retire(plan.present)
    if options:
        _explain(options, again=not (plan.edits or changed))
    else:
        say(f"Disconnected {host}. Its memories stay." if plan.edits else f"{host} is not connected.")


def _placed(options: Options, destination: Destination) -> tuple[Options, dict[Path, str]]:
    """The options with their destination, and the files of Quoth's own that it needs."""
    if destination.is_folder:
        return options._replace(data=destination.name), {}
    own = digest(destination.name, str(settings.files(options.host)[0]))[:8]
    state = HOME.expanduser() / "agents" / f"{options.host}-{own}"
    if destination.paired_scope:
        options = options._replace(project_scope=options.project_scope or destination.paired_scope)
    with destination.open() as memory:
        access, tls = memory._connection.access, "on" if memory._connection.tls else "off"
        if not access.key:
            raise invalid("there is no key for the server; put one in QUOTH_KEY")
        _check_key(memory, options)
    options = options._replace(server=destination.name, state=str(state), server_name=access.server_name, tls=tls)
    private = {options.key_file: f"{access.key}\n"}
    if access.roots:
        options = options._replace(ca=str(state / "ca.pem"))
        private[Path(options.ca)] = access.roots.decode(errors="replace")
    return options, private


def _check_key(memory: Memory, options: Options) -> None:
    """Now, and not in a warning at every prompt."""
    try:
        memory.recall(scopes=options.scopes(), budget=64, reinforce=False, timeout=_CHECK_SECONDS)
        fits = "write" in memory.status().key.permissions
    except PermissionDeniedError:
        fits = False
    except (UnavailableError, DeadlineError) as error:
        note(f"The key is not checked: {error}")
        return
    if not fits:
        needed = f"read {options.scope}, and read and write {options.project_scope or PREFIX + '*'}"
        raise for_reason("NOT_PERMITTED", f"the hooks need a key that may {needed}; make one with quoth keys create")


def _show(plan: settings.Plan, private: dict[Path, str]) -> None:
    for edit in plan.edits:
        before, after, name = edit.before.splitlines(), edit.after.splitlines(), str(edit.path)
        for line in difflib.unified_diff(before, after, name, name, n=2, lineterm=""):
            say((mask_secrets(line), _STYLES.get(line[:1], "")))  # The lines around may hold the host's own keys.
    for path in private:
        say(f"Also writes {path}, which only you can read.")
    for remark in plan.notes:
        note(remark)


def _agreed() -> bool:
    try:
        return typer.confirm("Make this change?", err=True)
    except typer.Abort:
        raise invalid("nothing was changed, since there was no answer; give --yes to skip the question") from None


def _write(texts: dict[Path, str]) -> None:
    for path in texts:
        if path.exists() and not os.access(path, os.W_OK):
            raise for_reason("LOCAL_FILE", f"nothing was changed, since {path} is read-only")
    for path, text in texts.items():
        try:
            replace_file(path, text)
        except OSError as error:
            raise for_reason("LOCAL_FILE", f"cannot write {path}: {error.strerror}; mend that and try again") from None


def _retire(old: Options) -> None:
    """Remove what those hooks kept, except writes that are not yet sent."""
    for name in ("key", "ca.pem"):
        (old.state_folder / name).unlink(missing_ok=True)
    shutil.rmtree(old.state_folder / "sessions", ignore_errors=True)
    if old.outbox_file.exists() and (pending := Outbox(old.outbox_file).status().pending):
        where = ["--server", old.server] if old.server else ["--data", str(old.data_folder)]
        command = shlex.join(["quoth", "outbox", "send", "--file", str(old.outbox_file), *where])
        note(f"The outbox still holds {counted(pending, 'write')}; to send what is there: {command}")


def _explain(options: Options, *, again: bool) -> None:
    say(f"{options.host} is already connected." if again else f"Connected {options.host}, from its next session on.")
    say(f"Turns in this folder go to the scope {options.scopes()[0]}. Every project also reads {options.scope}.")
    if options.host == Host.CODEX and not again:
        say("Codex runs no new hook until you trust it: start codex, and review them with /hooks.")
    if not options.server and not running_server(options.data_folder):
        say(f"The hooks need a running server: {shlex.join(['quoth', 'serve', '--data', options.data])}")
