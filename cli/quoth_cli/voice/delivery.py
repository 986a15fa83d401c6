"""Sending the writes in a profile's outbox to the memory that they are meant for.

A file beside the outbox names that memory. Without it, what was said while one server was down would go to whichever
memory the next command happened to use.
"""

import contextlib
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from quoth._transport.cancellation import Cancellation, current_cancellation, is_cancelled
from quoth.errors import DeadlineError, PermissionDeniedError, QuothError, UnavailableError, for_reason, invalid
from quoth.memory import Memory
from quoth.outbox import Outbox
from quoth_cli.destination import Destination
from quoth_cli.output import format_count, print_note

if TYPE_CHECKING:
    from quoth_edge.profile import Profile

_DESTINATION_FILE = "destination"


@contextlib.contextmanager
def sending_writes(profile: "Profile", destination: Destination, *, capturing: bool) -> Iterator[Memory | None]:
    """Send the profile's writes before the block and after it. A server that is down is not an error.

    A block that is `capturing` speech starts without waiting for the server, its writes are sent while it runs, and it
    is given None. Any other block is given the memory if the server answered, and None if it did not.
    """
    failed_seconds = sum(failure.seconds for failure in profile.failures())
    check_destination(
        profile.outbox, destination, unrecognised_seconds=profile.pending_audio.waiting_seconds() + failed_seconds
    )
    rejected_before = profile.outbox.status().rejected

    with destination.open() as memory, profile.outbox, contextlib.ExitStack() as stack:
        destination_changed = save_destination(profile.outbox, destination)
        if destination_changed:
            profile.finished_segments.clear()  # So that a file which was heard for the other memory is not skipped.
        stack.callback(_sync_at_end, profile, memory, destination)

        if capturing:
            profile.outbox.start(memory)
            stack.enter_context(_run_in_background(lambda: _sync_at_start(profile, memory)))
            yield None
        else:
            server_answered = _sync_at_start(profile, memory)
            yield memory if server_answered else None

    check_none_rejected(profile.outbox.status().rejected - rejected_before)


def send_pending(outbox: Outbox, memory: Memory, destination: Destination) -> None:
    """Send an outbox's pending writes.

    If a data folder has no server that listens, its work may end with this command, so this waits for indexing too.
    """
    outbox.stop()
    outbox.drain(memory)
    if destination.is_folder and not memory.status().listener.address:
        for job in list(memory.jobs(state=("queued", "running"))):
            if job.kind == "index":  # A language model's job may be one that this server cannot run.
                memory.wait_job(job.id)


def check_destination(outbox: Outbox, destination: Destination, *, unrecognised_seconds: float = 0) -> None:
    """Refuse a destination if the profile still holds writes, or unrecognised speech, meant for another."""
    status = outbox.status()
    saved_name = _read_saved_destination(outbox)
    if saved_name in (None, destination.name):
        return

    write_count = status.pending + status.rejected
    if write_count or unrecognised_seconds:
        backlog = format_count(write_count, "write") if write_count else f"{unrecognised_seconds:.0f} s of speech"
        advice = "name the right one with quoth outbox send --server or --data, or give another --profile"
        raise invalid(f"this device holds {backlog} for {saved_name}, not for {destination.name}; {advice}")


def save_destination(outbox: Outbox, destination: Destination) -> bool:
    """Note which memory a profile's writes are for. Return whether a different one was noted before."""
    saved_name = _read_saved_destination(outbox)
    file = outbox.path.with_name(_DESTINATION_FILE)
    with _reporting_file_errors(file):
        file.touch(0o600)
        file.write_text(destination.name, encoding="utf-8", errors="replace")
    return saved_name not in (None, destination.name)


def check_none_rejected(rejected_count: int) -> None:
    """Raise an error if the server rejected any of the writes that this command sent."""
    if rejected_count > 0:
        writes = format_count(rejected_count, "write")
        raise for_reason("REJECTED", f"the server rejected {writes}; quoth outbox says why")


def _sync_at_start(profile: "Profile", memory: Memory) -> bool:
    """Sync with the server, and return whether that worked. A failure is only noted."""
    try:
        _sync(profile, memory)
    except QuothError as error:
        if not is_cancelled():
            print_note(f"Writes will wait in the outbox: {error}")
        return False
    return True


def _sync_at_end(profile: "Profile", memory: Memory, destination: Destination) -> None:
    """Send what is left and sync. A server that cannot be reached is only noted, and any other failure is raised."""
    try:
        send_pending(profile.outbox, memory, destination)
        _sync(profile, memory)
    except QuothError as error:
        backlog = f"{format_count(profile.outbox.status().pending, 'write')} kept for quoth outbox send"
        if not isinstance(error, UnavailableError | DeadlineError):
            raise for_reason(error.reason, f"{error} ({backlog})") from None
        print_note(f"{destination.name} cannot be reached: {backlog}, or for the next quoth listen.")


def _sync(profile: "Profile", memory: Memory) -> None:
    """Send the pending writes, and then take the server's names, merges and owner of the speakers."""
    profile.outbox.drain(memory)
    with contextlib.suppress(PermissionDeniedError):  # A key that only writes cannot read the speakers.
        profile.sync(memory)


@contextlib.contextmanager
def _run_in_background(work: Callable[[], object]) -> Iterator[None]:
    """Run a function in a thread during the block. When the block ends, its calls to the server are cancelled."""
    cancellation = Cancellation()

    def run() -> None:
        current_cancellation.set(cancellation)
        work()

    thread = threading.Thread(target=run, name="quoth-exchange", daemon=True)
    thread.start()
    try:
        yield
    finally:
        cancellation.cancel()
        thread.join()


def _read_saved_destination(outbox: Outbox) -> str | None:
    file = outbox.path.with_name(_DESTINATION_FILE)
    with _reporting_file_errors(file):
        if not file.exists():
            return None
        return file.read_text(encoding="utf-8", errors="replace") or None


@contextlib.contextmanager
def _reporting_file_errors(file: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise for_reason("LOCAL_FILE", f"cannot use {file}: {error.strerror}") from None
