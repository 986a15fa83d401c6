"""`quoth connect`: add Quoth's hooks and MCP server to the settings of Claude Code or Codex, or take them out.

The coding agent is called the host. `quoth.coding_agents.host_settings` plans the edits, and this module shows them,
asks, and writes them. For a remote server it also writes the hooks' credentials: a key, and perhaps a certificate.
"""

import difflib
import importlib.util
import os
import shlex
import shutil
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from quoth.coding_agents import host_settings
from quoth.coding_agents.client import running_server
from quoth.coding_agents.hook_options import DEFAULT_BUDGET, DEFAULT_DATA_FOLDER, MAX_BUDGET, MIN_BUDGET, HookOptions
from quoth.coding_agents.private_files import replace_file
from quoth.coding_agents.project_scope import PROJECT_SCOPE_PREFIX
from quoth.coding_agents.turn_tracker import hash_strings
from quoth.errors import DeadlineError, PermissionDeniedError, UnavailableError, for_reason, invalid
from quoth.masking import mask_secrets
from quoth.memory import Memory
from quoth.outbox import Outbox
from quoth_cli.destination import Destination, with_destination
from quoth_cli.options import DEFAULT_SCOPE
from quoth_cli.output import format_count, print_line, print_note

_MAX_SCOPE_CHARACTERS = 200
_KEY_CHECK_TIMEOUT_SECONDS = 5
_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}

app = typer.Typer()


class Host(StrEnum):
    """A coding agent that Quoth can be connected to."""

    CLAUDE_CODE = "claude-code"
    CODEX = "codex"


@app.command()
@with_destination()
def connect(
    destination: Destination,
    host: Host,
    scope: Annotated[
        str, typer.Option("--scope", "-s", envvar="QUOTH_SCOPE", help="The global scope, which every project reads.")
    ] = DEFAULT_SCOPE,
    project_scope: Annotated[str | None, typer.Option(help="One scope for all projects, not one each.")] = None,
    budget: Annotated[
        int, typer.Option(min=MIN_BUDGET, max=MAX_BUDGET, help="The most tokens a memory block takes.")
    ] = DEFAULT_BUDGET,
    mcp: Annotated[bool, typer.Option(help="Also give the model the tools of quoth mcp.")] = True,
    undo: Annotated[bool, typer.Option("--undo", help="Take Quoth out of the settings again.")] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")] = False,
) -> None:
    """Give Claude Code or Codex a memory. It shows the change to the host's settings, and asks first."""
    if undo:
        _disconnect(host, yes=yes)
        return

    _check_scope_name(scope)
    if project_scope:
        _check_scope_name(project_scope)
    options = HookOptions(host.value, scope=scope, project_scope=project_scope or "", budget=str(budget))
    options, credential_files = _add_destination(options, destination)
    if mcp and not importlib.util.find_spec("mcp"):
        print_note("The model gets no tools without the mcp extra; pip install 'quoth[mcp]', and connect again.")
        mcp = False

    changed = _update_settings(host, options, credential_files, mcp=mcp, yes=yes)
    _print_connected(options, changed=changed)


def _disconnect(host: Host, *, yes: bool) -> None:
    changed = _update_settings(host, options=None, credential_files={}, mcp=False, yes=yes)
    print_line(f"Disconnected {host}. Its memories stay." if changed else f"{host} is not connected.")


def _check_scope_name(name: str) -> None:
    is_one_short_line = 0 < len(name) <= _MAX_SCOPE_CHARACTERS and name.isprintable()
    if not is_one_short_line or name != name.strip() or "*" in name:
        raise invalid(f"{name[:40]!r} is not a scope's name, which is one short line without * or outer spaces")


def _add_destination(options: HookOptions, destination: Destination) -> tuple[HookOptions, dict[Path, str]]:
    """Return the hooks' options with the destination filled in, and the text of each credential file that they need."""
    if destination.is_folder:
        return options._replace(data=destination.name), {}

    hooks_file, _ = host_settings.settings_paths(options.host)
    state_id = hash_strings(destination.name, str(hooks_file))[:8]
    state_folder = DEFAULT_DATA_FOLDER.expanduser() / "agents" / f"{options.host}-{state_id}"
    if destination.paired_scope and not options.project_scope:
        options = options._replace(project_scope=destination.paired_scope)

    with destination.open() as memory:
        credentials = memory._connection.credentials
        uses_tls = memory._connection.tls
        if not credentials.key:
            raise invalid("there is no key for the server; put one in QUOTH_KEY")
        _check_key(memory, options)

    options = options._replace(
        server=destination.name,
        state=str(state_folder),
        server_name=credentials.server_name,
        tls="on" if uses_tls else "off",
    )
    credential_files = {options.key_file: f"{credentials.key}\n"}
    if credentials.roots:
        certificate_file = state_folder / "ca.pem"
        options = options._replace(ca=str(certificate_file))
        credential_files[certificate_file] = credentials.roots.decode(errors="replace")
    return options, credential_files


def _check_key(memory: Memory, options: HookOptions) -> None:
    """Refuse a key that may not do what the hooks need, which would otherwise show as a warning at every prompt.

    A server that cannot be reached is only noted.
    """
    try:
        memory.recall(scopes=options.scopes(), budget=MIN_BUDGET, reinforce=False, timeout=_KEY_CHECK_TIMEOUT_SECONDS)
        is_sufficient = "write" in memory.status().key.permissions
    except PermissionDeniedError:
        is_sufficient = False
    except (UnavailableError, DeadlineError) as error:
        print_note(f"The key is not checked: {error}")
        return

    if not is_sufficient:
        project_scopes = options.project_scope or f"{PROJECT_SCOPE_PREFIX}*"
        needed = f"read {options.scope}, and read and write {project_scopes}"
        raise for_reason("NOT_PERMITTED", f"the hooks need a key that may {needed}; make one with quoth keys create")


def _update_settings(
    host: Host, options: HookOptions | None, credential_files: dict[Path, str], *, mcp: bool, yes: bool
) -> bool:
    """Show the changes that these options need, ask, and make them. Return whether anything had to change.

    With no options, Quoth is taken out of the host's settings.
    """
    plan = host_settings.plan_changes(host, options, mcp=mcp)
    outdated_files = {path: text for path, text in credential_files.items() if not _file_has_text(path, text)}
    _print_plan(plan, outdated_files)

    needs_change = bool(plan.edits or outdated_files)
    if needs_change:
        if not (yes or _ask_for_confirmation()):
            print_note("Nothing was changed.")
            raise typer.Exit(1)
        # Plan again, since a running host may have written to its settings while the question was open.
        edits = host_settings.plan_changes(host, options, mcp=mcp).edits
        _write_files(outdated_files | {edit.path: edit.after for edit in edits})

    old_options = plan.installed_options
    if old_options and (not options or old_options.state_folder != options.state_folder):
        _remove_hook_state(old_options)
    return needs_change


def _file_has_text(path: Path, text: str) -> bool:
    return path.exists() and path.read_text() == text


def _print_plan(plan: host_settings.SettingsPlan, credential_files: dict[Path, str]) -> None:
    """Print a diff of each settings file, and only the names of the credential files."""
    for edit in plan.edits:
        name = str(edit.path)
        diff = difflib.unified_diff(
            edit.before.splitlines(), edit.after.splitlines(), fromfile=name, tofile=name, n=2, lineterm=""
        )
        for line in diff:
            # The lines around a change may hold the host's own keys.
            print_line((mask_secrets(line), _DIFF_STYLES.get(line[:1], "")))

    for path in credential_files:
        print_line(f"Also writes {path}, which only you can read.")
    for note in plan.notes:
        print_note(note)


def _ask_for_confirmation() -> bool:
    try:
        return typer.confirm("Make this change?", err=True)
    except typer.Abort:
        raise invalid("nothing was changed, since there was no answer; give --yes to skip the question") from None


def _write_files(texts_by_path: dict[Path, str]) -> None:
    """Write each file, but none if any of them is read-only."""
    for path in texts_by_path:
        if path.exists() and not os.access(path, os.W_OK):
            raise for_reason("LOCAL_FILE", f"nothing was changed, since {path} is read-only")

    for path, text in texts_by_path.items():
        try:
            replace_file(path, text)
        except OSError as error:
            raise for_reason("LOCAL_FILE", f"cannot write {path}: {error.strerror}; mend that and try again") from None


def _remove_hook_state(old_options: HookOptions) -> None:
    """Remove the credentials and session state of hooks that are no longer installed.

    Their outbox stays, and if writes still wait in it the user is told how to send them.
    """
    for name in ("key", "ca.pem"):
        (old_options.state_folder / name).unlink(missing_ok=True)
    shutil.rmtree(old_options.state_folder / "sessions", ignore_errors=True)

    outbox_file = old_options.outbox_file
    pending_count = Outbox(outbox_file).status().pending if outbox_file.exists() else 0
    if pending_count:
        command = ["quoth", "outbox", "send", "--file", str(outbox_file)]
        if old_options.server:
            command += ["--server", old_options.server]
        else:
            command += ["--data", str(old_options.data_folder)]
        writes = format_count(pending_count, "write")
        print_note(f"The outbox still holds {writes}; to send what is there: {shlex.join(command)}")


def _print_connected(options: HookOptions, *, changed: bool) -> None:
    """Say where the host's turns will go, and what the user must still do."""
    if changed:
        print_line(f"Connected {options.host}, from its next session on.")
    else:
        print_line(f"{options.host} is already connected.")
    project_scope = options.scopes()[0]
    print_line(f"Turns in this folder go to the scope {project_scope}. Every project also reads {options.scope}.")

    if options.host == Host.CODEX and changed:
        print_line("Codex runs no new hook until you trust it: start codex, and review them with /hooks.")
    if not options.server and not running_server(options.data_folder):
        print_line(f"The hooks need a running server: {shlex.join(['quoth', 'serve', '--data', options.data])}")
