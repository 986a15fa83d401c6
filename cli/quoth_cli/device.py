"""Where this device keeps a scope's outbox and voices, and how a command hands their writes over."""

import contextlib
import hashlib
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from quoth.errors import for_reason, invalid
from quoth.memory import Memory
from quoth.outbox import Outbox
from quoth_cli.options import Destination
from quoth_cli.output import counted

_DESTINATION_FILE = "destination"

ProfileFolder = Annotated[
    Path | None,
    typer.Option(
        "--profile", envvar="QUOTH_PROFILE", file_okay=False, help="A folder for this device's voices and outbox."
    ),
]


def profile_folder(scope: str, given: Path | None) -> Path:
    """By default it is outside the data folder, so that no copy of a server's data holds a voiceprint."""
    digest = hashlib.sha256(scope.encode(errors="replace")).hexdigest()[:8]
    return given or Path(typer.get_app_dir("quoth"), "voice", f"{re.sub(r'[^A-Za-z0-9]+', '-', scope)[:40]}-{digest}")


def is_profile(folder: Path) -> bool:
    return (folder.expanduser() / "voices.db").exists()


def check_destination(outbox: Outbox, destination: Destination, held_seconds: float = 0) -> None:
    """Refuse to send what was said for one memory to another, merely because the next command names that one."""
    status, earlier = outbox.status(), _bound(outbox)
    writes = status.pending + status.rejected
    if earlier not in (None, destination.name) and (writes or held_seconds):
        what = counted(writes, "write") if writes else f"{held_seconds:.0f} s of speech"
        advice = "name the right one with quoth outbox send --server or --data, or give another --profile"
        raise invalid(f"this device holds {what} for {earlier}, not for {destination.name}; {advice}")


def bind(outbox: Outbox, destination: Destination) -> bool:
    """Note which memory a profile's writes are for, and return whether that was another before."""
    file, earlier = outbox.path.with_name(_DESTINATION_FILE), _bound(outbox)
    with _reported(file):
        file.touch(0o600)
        file.write_text(destination.name, "utf-8", "replace")
    return earlier not in (None, destination.name)


def check_accepted(refused: int) -> None:
    if refused > 0:
        raise for_reason("REJECTED", f"the server rejected {counted(refused, 'write')}; quoth outbox says why")


def deliver(outbox: Outbox, memory: Memory, destination: Destination) -> None:
    """Send what is pending. A folder's server may end with this command, so there it also waits for indexing."""
    outbox.stop()
    outbox.drain(memory)
    if destination.is_folder and not memory.status().listener.address:
        for job in list(memory.jobs(state=("queued", "running"))):
            if job.kind == "index":  # A language model's job may be one that this server cannot run.
                memory.wait_job(job.id)


def _bound(outbox: Outbox) -> str | None:
    file = outbox.path.with_name(_DESTINATION_FILE)
    with _reported(file):
        return (file.exists() and file.read_text("utf-8", "replace")) or None


@contextlib.contextmanager
def _reported(file: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise for_reason("LOCAL_FILE", f"cannot use {file}: {error.strerror}") from None
