"""Where this device keeps a scope's outbox and voices, and how a command hands their writes over."""

import hashlib
import re
from pathlib import Path
from typing import Annotated

import typer

from quoth.cli.options import Destination
from quoth.cli.output import counted
from quoth.errors import for_reason, invalid
from quoth.memory import Memory
from quoth.outbox import Outbox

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


def bind(outbox: Outbox, destination: Destination) -> None:
    """Refuse to send what was said for one memory to another, merely because the next command names that one."""
    file, pending = outbox.path.with_name("destination"), outbox.status().pending
    try:
        earlier = file.read_text("utf-8", "replace") if file.exists() else destination.name
        if pending and earlier != destination.name:
            advice = "send them with quoth outbox send, to either, or give another --profile"
            raise invalid(f"{counted(pending, 'write')} on this device wait for {earlier}; {advice}")
        file.write_text(destination.name, "utf-8", "replace")
    except OSError as error:
        raise for_reason("LOCAL_FILE", f"cannot use {file}: {error.strerror}") from None


def deliver(outbox: Outbox, memory: Memory, destination: Destination) -> None:
    """Send what is pending. A folder's server may end with this command, so there it also waits for indexing."""
    outbox.stop()
    outbox.drain(memory)
    if destination.is_folder and not memory.status().listener.address:
        for job in list(memory.jobs(state=("queued", "running"))):
            memory.wait_job(job.id)
