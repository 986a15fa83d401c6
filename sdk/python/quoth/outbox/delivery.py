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
from quoth.outbox.entries import UNLESS_TAKEN, Entries, Row
from quoth.scope import Scope
from quoth.v1 import memory_service_pb2, record_pb2

_BATCH_SECONDS = 120
_POLL_SECONDS = 1.0  # For entries that another process adds.
_FIRST_DELAY_SECONDS = 0.5
_LONGEST_DELAY_SECONDS = 60.0
_STOPS_EVERY_SCOPE = (UnavailableError, AuthenticationError, RateLimitedError)


def drain(entries: Entries, memory: Memory) -> None:
    """Send all that is pending. A scope that is held up does not hold up the others; its error is raised last."""
    if not entries.waiting_scopes():
        return
    with _sole_sender(entries):
        held_up: dict[str, QuothError] = {}
        while names := [name for name in entries.waiting_scopes() if name not in held_up]:
            for name in names:  # A batch each, so that a busy scope cannot starve the rest.
                try:
                    if batch := entries.next_batch(name):
                        _send(entries, memory.scope(name), batch)
                except QuothError as error:
                    _check_wanted()
                    if isinstance(error, _STOPS_EVERY_SCOPE):
                        entries.note_obstacle(entries.waiting_scopes(), error)
                        raise
                    entries.note_obstacle([name], error)
                    held_up[name] = error
        if held_up:
            raise next(iter(held_up.values()))


class Sender:
    """A thread that drains an outbox whenever it holds something, backing off after each failure."""

    def __init__(self, entries: Entries, memory: Memory) -> None:
        self._entries, self._memory = entries, memory
        self._added, self._hurried = threading.Event(), threading.Event()
        self._cancellation = cancellation.Cancellation()
        self._thread = threading.Thread(target=self._run, name="quoth-outbox", daemon=True)
        self._thread.start()

    def added(self) -> None:
        self._added.set()

    def hurry(self) -> None:
        self._hurried.set()
        self._added.set()

    def stop(self) -> None:
        self._cancellation.cancel()
        self.hurry()
        self._thread.join()

    def _run(self) -> None:
        cancellation.current.set(self._cancellation)
        delay = _FIRST_DELAY_SECONDS
        while True:
            self._added.clear()
            self._hurried.clear()
            if self._cancellation.requested.is_set():
                return
            try:
                drain(self._entries, self._memory)
            except QuothError as error:  # The outbox's status shows it.
                # If only one scope is held up, another's new entry need not wait.
                wake = self._hurried if isinstance(error, _STOPS_EVERY_SCOPE) else self._added
                wake.wait(error.retry_after or delay * random.uniform(0.5, 1))
                delay = min(delay * 2, _LONGEST_DELAY_SECONDS)
            else:
                delay = _FIRST_DELAY_SECONDS
                self._added.wait(_POLL_SECONDS)


@contextlib.contextmanager
def _sole_sender(entries: Entries) -> Iterator[None]:
    """Two senders could reorder edits."""
    while True:
        with LocalLock(entries.path.with_name(f"{entries.path.name}.lock")).attempt(0.2) as taken:
            if taken:
                yield
                return
        _check_wanted()


def _check_wanted() -> None:
    if cancellation.is_requested():
        raise QuothError("the outbox was stopped", "CLOSED")


def _send(entries: Entries, scope: Scope, batch: list[Row]) -> None:
    try:
        if batch[0].action == "record":
            _send_records(entries, scope, batch)
            return
        _apply(scope, batch[0])
    except InvalidRequestError as error:
        entries.settle(scope.name, {row.id: str(error) for row in batch})
    except PermissionDeniedError as error:
        # Another key may allow it. Until then, an edit that this key cannot make must not keep records back.
        if batch[0].action == "record":
            raise
        entries.settle(scope.name, {batch[0].id: str(error)})
    else:
        entries.settle(scope.name, {batch[0].id: None})


def _send_records(entries: Entries, scope: Scope, batch: list[Row]) -> None:
    records = {row.id: message for row in batch if (message := row.message()) is not None}
    if len(records) < len(batch):
        entries.settle(scope.name, {row.id: "it is damaged on this device" for row in batch if row.id not in records})
        return
    request = memory_service_pb2.IngestRequest(scope=scope.name, records=records.values())
    connection, answered = scope._connection, 0
    for response in connection.stream(connection.memory.Ingest, iter([request]), _BATCH_SECONDS):
        outcomes = {batch[ack.position].id: _refusal(batch[ack.position], ack) for ack in response.acks}
        entries.settle(scope.name, outcomes)
        answered += len(outcomes)
    if answered < len(batch):
        raise for_reason("UNREACHABLE", f"{connection.address} ended the stream early; try again")


def _refusal(row: Row, ack: record_pb2.Ack) -> str | None:
    excused = row.value == UNLESS_TAKEN and ack.id_taken
    return ack.error if ack.status == record_pb2.ACK_STATUS_REJECTED and not excused else None


def _apply(scope: Scope, edit: Row) -> None:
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
            with contextlib.suppress(NotFoundError):  # It has been deleted, so there is nothing to correct.
                scope.correct_speaker(scope.get(external_id=edit.subject).record_id, edit.value)
        case unknown:
            raise invalid(f"this release of Quoth does not know the action {unknown}; upgrade Quoth")
