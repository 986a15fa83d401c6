"""quoth outbox."""

from pathlib import Path
from typing import Annotated

import typer

from quoth.errors import for_reason, invalid
from quoth.outbox import Outbox
from quoth_cli.device import ProfileFolder, bind, check_accepted, check_destination, deliver, is_profile, profile_folder
from quoth_cli.options import DEFAULT_SCOPE, AsJson, Destination, ScopeName, group, with_memory
from quoth_cli.output import counted, note, print_json, say, show
from quoth_cli.voice.options import unlearn

app = typer.Typer()
outbox = group(app, "outbox", "See and send what waits on this device.")

File = Annotated[Path | None, typer.Option(dir_okay=False, help="An outbox; by default that of quoth listen.")]
Ids = Annotated[list[int] | None, typer.Argument(help="Entries, by the ids that quoth outbox lists.")]


@outbox.command("list")
@with_memory(lazily=True)
def list_(
    _: Destination,
    scope: ScopeName = DEFAULT_SCOPE,
    profile: ProfileFolder = None,
    file: File = None,
    as_json: AsJson = False,
) -> None:
    """List what is pending, then what the server rejected."""
    if not (opened := _existing(scope, profile, file)):
        return
    show([*opened.pending(), *opened.rejected()], ("id", "scope", "action", "subject", "error"), as_json)
    status = opened.status()
    note(f"{status.pending:,} pending and {status.rejected:,} rejected in {opened.path}.")
    if status.error:
        note(f"The last attempt to send failed: {status.error}")


@outbox.command()
@with_memory(create=True, lazily=True)
def send(
    destination: Destination,
    scope: ScopeName = DEFAULT_SCOPE,
    profile: ProfileFolder = None,
    file: File = None,
    rejected: Annotated[bool, typer.Option("--rejected", help="Also try again what was rejected.")] = False,
    as_json: AsJson = False,
) -> None:
    """Send all that is pending. To send it elsewhere than it was meant for, type --server or --data."""
    if not (opened := _existing(scope, profile, file)):
        return
    of_profile = is_profile(opened.path.parent)
    if of_profile and not destination.typed:
        check_destination(opened, destination)
    if rejected:
        opened.retry()
    before = opened.status()
    with destination.open() as memory:
        deliver(opened, memory, destination)
    if of_profile and destination.typed:
        bind(opened, destination)
    refused = opened.status().rejected - before.rejected
    if as_json:
        print_json({"sent": before.pending - refused, "rejected": refused})
    else:
        say(f"Sent {counted(before.pending - refused, 'write')} to {destination.name}.")
    check_accepted(refused)


@outbox.command()
@with_memory(lazily=True)
def discard(
    _: Destination,
    ids: Ids = None,
    rejected: Annotated[bool, typer.Option("--rejected", help="All that the server rejected.")] = False,
    scope: ScopeName = DEFAULT_SCOPE,
    profile: ProfileFolder = None,
    file: File = None,
    as_json: AsJson = False,
) -> None:
    """Erase entries without sending them."""
    if bool(ids) == rejected:
        raise invalid("give the ids of entries, or --rejected")
    if not (opened := _existing(scope, profile, file)):
        return
    chosen = set(ids or (entry.id for entry in opened.rejected()))
    if is_profile(opened.path.parent):
        entries = (*opened.pending(), *opened.rejected())
        unlearn(opened.path.parent, [one.subject for one in entries if one.id in chosen and one.action == "record"])
    count = opened.discard(chosen)
    if as_json:
        print_json({"discarded": count})
    else:
        say(f"Discarded {counted(count, 'write')}.")


def _existing(scope: str, profile: Path | None, file: Path | None) -> Outbox | None:
    path = (file or profile_folder(scope, profile) / "outbox.db").expanduser()
    if path.exists():
        return Outbox(path)
    if file or profile:
        raise for_reason("NOT_FOUND", f"there is no outbox at {path}")
    note(f"This device has no outbox for the scope {scope!r}.")
    return None
