"""quoth outbox."""

from pathlib import Path
from typing import Annotated

import typer

from quoth.cli.device import ProfileFolder, deliver, profile_folder
from quoth.cli.options import DEFAULT_SCOPE, AsJson, Destination, ScopeName, group, with_memory
from quoth.cli.output import counted, note, print_json, say, show
from quoth.errors import for_reason, invalid
from quoth.outbox import Outbox

app = typer.Typer()
outbox = group(app, "outbox", "See and send what waits on this device.")

File = Annotated[Path | None, typer.Option(dir_okay=False, help="An outbox; by default that of quoth listen.")]
Ids = Annotated[list[int] | None, typer.Argument(help="Entries, by the ids that quoth outbox lists.")]


@outbox.command("list")
def list_(
    scope: ScopeName = DEFAULT_SCOPE, profile: ProfileFolder = None, file: File = None, as_json: AsJson = False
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
    """Send all that is pending."""
    if not (opened := _existing(scope, profile, file)):
        return
    if rejected:
        opened.retry()
    before = opened.status()
    with destination.open() as memory:
        deliver(opened, memory, destination)
    refused = opened.status().rejected - before.rejected
    if as_json:
        print_json({"sent": before.pending - refused, "rejected": refused})
    else:
        say(f"Sent {counted(before.pending - refused, 'write')} to {destination.name}.")
    if refused:
        raise for_reason("REJECTED", f"the server rejected {counted(refused, 'write')}; quoth outbox says why")


@outbox.command()
def discard(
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
    count = opened.discard(ids or [entry.id for entry in opened.rejected()])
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
