"""Sending an outbox's entries: each scope's in order, and each removed only once the server has answered for it."""

import contextlib
import random
import threading
from collections.abc import Iterator

from quoth._local_file import LocalLock
from quoth._transport import cancellation
from quoth.errors import (
    AuthenticationError,
    InvalidRequestError,
    NotFoundError,
    PermissionDeniedError,
    QuothError,
    RateLimitedError,
    UnavailableError,
    for_reason,
    invalid,
)
from quoth.memory import Memory
from quoth.outbox.entries import UNLESS_TAKEN, EntryRow, OutboxFile
from quoth.scope import Scope
from quoth.v1 import memory_service_pb2 as memory_pb
from quoth.v1 import record_pb2 as record_pb

_BATCH_TIMEOUT_SECONDS = 120
_POLL_SECONDS = 1.0  # How often an idle sender looks for entries that another process has added.
_LOCK_ATTEMPT_SECONDS = 0.2  # How long to wait for another sender before checking for a cancellation.
_FIRST_DELAY_SECONDS = 0.5
_MAX_DELAY_SECONDS = 60.0
_ERRORS_THAT_BLOCK_EVERY_SCOPE = (UnavailableError, AuthenticationError, RateLimitedError)


class Sender:
    """A thread that drains an outbox whenever it holds something, backing off after each failure."""

    def __init__(self, file: OutboxFile, memory: Memory) -> None:
        self._file = file
        self._memory = memory
        self._entry_added = threading.Event()
        self._hurried = threading.Event()
        self._cancellation = cancellation.Cancellation()
        self._thread = threading.Thread(target=self._run, name="quoth-outbox", daemon=True)
        self._thread.start()

    def notify_added(self) -> None:
        """Wake the thread for a new entry, unless it is backing off from an error that blocks every scope."""
        self._entry_added.set()

    def hurry(self) -> None:
        """Wake the thread, whatever it is waiting for."""
        self._hurried.set()
        self._entry_added.set()

    def stop(self) -> None:
        """Cancel any call that is under way, and wait for the thread to end."""
        self._cancellation.cancel()
        self.hurry()
        self._thread.join()

    def _run(self) -> None:
        cancellation.current_cancellation.set(self._cancellation)
        delay = _FIRST_DELAY_SECONDS
        while True:
            self._entry_added.clear()
            self._hurried.clear()
            if self._cancellation.requested.is_set():
                return

            try:
                drain(self._file, self._memory)
            except QuothError as error:  # It is not raised to anyone, but the outbox's status shows it.
                # If only one scope is blocked, another scope's new entry need not wait.
                wake_up = self._hurried if isinstance(error, _ERRORS_THAT_BLOCK_EVERY_SCOPE) else self._entry_added
                wake_up.wait(error.retry_after or delay * random.uniform(0.5, 1))
                delay = min(delay * 2, _MAX_DELAY_SECONDS)
            else:
                delay = _FIRST_DELAY_SECONDS
                self._entry_added.wait(_POLL_SECONDS)


def drain(file: OutboxFile, memory: Memory) -> None:
    """Send all that is pending, or raise the error that prevents it.

    A scope that is blocked does not hold up the others. Its error is raised once they are done.
    """
    if not file.pending_scopes():
        return

    with _hold_sender_lock(file):
        errors_by_scope: dict[str, QuothError] = {}
        while True:
            names = [name for name in file.pending_scopes() if name not in errors_by_scope]
            if not names:
                break
            for name in names:  # Each scope sends one batch in its turn, so that a busy one cannot starve the rest.
                try:
                    _send_next_batch(file, memory.scope(name))
                except QuothError as error:
                    _raise_if_cancelled()
                    if isinstance(error, _ERRORS_THAT_BLOCK_EVERY_SCOPE):
                        file.record_failure(file.pending_scopes(), error)
                        raise
                    file.record_failure([name], error)
                    errors_by_scope[name] = error

        if errors_by_scope:
            first_error = next(iter(errors_by_scope.values()))
            raise first_error


@contextlib.contextmanager
def _hold_sender_lock(file: OutboxFile) -> Iterator[None]:
    """Wait until no other thread or process is sending this outbox, since two senders could reorder its entries."""
    lock = LocalLock(file.path.with_name(f"{file.path.name}.lock"))
    while True:
        with lock.try_acquire(_LOCK_ATTEMPT_SECONDS) as acquired:
            if acquired:
                yield
                return
        _raise_if_cancelled()


def _raise_if_cancelled() -> None:
    if cancellation.is_cancelled():
        raise QuothError("the outbox was stopped", "CLOSED")


def _send_next_batch(file: OutboxFile, scope: Scope) -> None:
    """Send a scope's next run of records, or its next edit. What the server refuses as invalid is set aside."""
    batch = file.next_batch(scope.name)
    if not batch:
        return

    try:
        if batch[0].action == "record":
            _send_records(file, scope, batch)
        else:
            _send_edit(file, scope, batch[0])
    except InvalidRequestError as error:
        file.finish_entries(scope.name, {row.id: str(error) for row in batch})


def _send_records(file: OutboxFile, scope: Scope, batch: list[EntryRow]) -> None:
    """Send a batch of records, and finish each entry as its ack arrives.

    If any is damaged, those are set aside and nothing is sent. The others are then the next batch.
    """
    messages = []
    damaged: dict[int, str] = {}
    for row in batch:
        message = row.parse_record()
        if message is None:
            damaged[row.id] = "it is damaged on this device"
        else:
            messages.append(message)
    if damaged:
        file.finish_entries(scope.name, damaged)
        return

    connection = scope._connection
    request = memory_pb.IngestRequest(scope=scope.name, records=messages)
    answered = 0
    for response in connection.stream(connection.memory.Ingest, iter([request]), timeout=_BATCH_TIMEOUT_SECONDS):
        errors_by_id = {}
        for ack in response.acks:
            row = batch[ack.position]
            errors_by_id[row.id] = _rejection_reason(row, ack)
        file.finish_entries(scope.name, errors_by_id)
        answered += len(errors_by_id)

    if answered < len(batch):
        raise for_reason("UNREACHABLE", f"{connection.address} ended the stream early; try again")


def _rejection_reason(row: EntryRow, ack: record_pb.Ack) -> str | None:
    """Return why a record's entry must be set aside, or None if it can be removed."""
    if ack.status != record_pb.ACK_STATUS_REJECTED:
        return None
    if row.value == UNLESS_TAKEN and ack.id_taken:
        return None
    return ack.error


def _send_edit(file: OutboxFile, scope: Scope, edit: EntryRow) -> None:
    """Send one edit, and finish its entry."""
    try:
        _apply_edit(scope, edit)
    except PermissionDeniedError as error:
        # Another key may allow it. Until then, an edit that this key cannot make must not keep records back.
        file.finish_entries(scope.name, {edit.id: str(error)})
    else:
        file.finish_entries(scope.name, {edit.id: None})


def _apply_edit(scope: Scope, edit: EntryRow) -> None:
    """Make the call to the server that an edit stands for."""
    match edit.action:
        case "delete":
            scope.delete(external_ids=[edit.subject])
        case "delete_by_record_id":
            scope.delete([edit.subject])
        case "name":
            scope.name_speaker(edit.subject, edit.value)
        case "merge":
            scope.merge_speakers(edit.subject, edit.value)
        case "owner":
            scope.set_owner(edit.subject)
        case "correct":
            with contextlib.suppress(NotFoundError):  # The record has been deleted, so there is nothing to correct.
                record = scope.get(external_id=edit.subject)
                scope.correct_speaker(record.record_id, edit.value)
        case unknown:
            raise invalid(f"this release of Quoth does not know the action {unknown}; upgrade Quoth")
