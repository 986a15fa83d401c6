"""Records into an Ingest stream: batched as they come, bounded in memory, and sent again after an outage."""

import threading
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from quoth._convert.records import decode_ack, encode_record
from quoth._transport import cancellation, indexing
from quoth._transport.connection import Attempts, Connection
from quoth.errors import QuothError, for_reason
from quoth.types import Ack, Record
from quoth.v1 import memory_service_pb2, record_pb2

_BATCH_RECORDS = 1000
_BATCH_BYTES = 2 * 1024 * 1024
# What may be awaiting its last ack. Enough to keep the server busy while a batch is on its way.
_WINDOW_RECORDS = 4 * _BATCH_RECORDS
_WINDOW_BYTES = 8 * _BATCH_BYTES
_LINGER_SECONDS = 0.05  # How long a record from a slow source waits for company.


@dataclass(slots=True)
class _Entry:
    message: record_pb2.Record | None
    """None if the record was rejected here."""
    size: int
    ack: Ack | None
    settled: bool
    fresh_id: bool = False


class Upload:
    """The caller's thread adds records; a thread of its own runs the stream."""

    def __init__(
        self,
        connection: Connection,
        options: memory_service_pb2.IngestRequest,
        on_ack: Callable[[Ack], object] | None,
    ) -> None:
        self._connection, self._options, self._on_ack = connection, options, on_ack
        self._changed = threading.Condition()
        self._window: deque[_Entry] = deque()  # From the first unsettled record on, in order.
        self._window_bytes = 0
        self._unsent: deque[_Entry] = deque()
        self._sent: dict[int, _Entry] = {}  # By position in the present stream; a new dict for each attempt.
        self._acks: list[Ack] = []
        self._complete = self._ended = False
        self._error: BaseException | None = None
        self._cancellation = cancellation.Cancellation()
        threading.Thread(target=self._run, name="quoth-ingest", daemon=True).start()

    @property
    def has_room(self) -> bool:
        return not self._ended and len(self._window) < _WINDOW_RECORDS and self._window_bytes < _WINDOW_BYTES

    def wait_for_room(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self.has_room or self._ended)
        if self._error:
            raise self._error

    def add(self, record: Record) -> None:
        encoded = encode_record(record)
        entry = (
            _Entry(None, 0, encoded, True)
            if isinstance(encoded, Ack)
            else _Entry(encoded, encoded.ByteSize(), None, False, fresh_id=not record.external_id)
        )
        with self._changed:
            self._window.append(entry)
            self._window_bytes += entry.size
            self._unsent.append(entry)
            if len(self._unsent) in (1, _BATCH_RECORDS):
                self._changed.notify_all()

    def finish(self) -> list[Ack]:
        """Wait for the last ack of everything added."""
        with self._changed:
            self._complete = True
            self._changed.notify_all()
            self._changed.wait_for(lambda: self._ended)
        if self._error:
            raise self._error
        return self._acks

    def cancel(self) -> None:
        self._cancellation.cancel()

    def _run(self) -> None:
        cancellation.current.set(self._cancellation)
        attempts = Attempts(self._connection, None)
        try:
            while True:
                try:
                    self._attempt(attempts)
                    break
                except QuothError as error:
                    attempts.failed(error)
        except BaseException as error:  # Raised again in the caller's thread.
            self._error = error
        with self._changed:
            self._ended = True
            self._changed.notify_all()

    def _attempt(self, attempts: Attempts) -> None:
        """Send what has no ack yet. A stored record must not go again: it could undo a later replace or delete."""
        with self._changed:
            self._unsent, self._sent = deque(entry for entry in self._window if entry.ack is None), {}
            sent, stored = self._sent, [entry for entry in self._window if entry.ack and not entry.settled]
            self._changed.notify_all()
        indexing.settle(self._connection, [entry.ack for entry in stored if entry.ack])
        for entry in stored:
            entry.settled = True
        if self._release():
            attempts.progressed()
        for response in self._connection.stream(self._connection.memory.Ingest, self._requests(sent), None):
            with self._changed:
                newly_acked = any(sent[message.position].ack is None for message in response.acks)
                for message in response.acks:
                    self._note(sent, message)
            if self._release() or newly_acked or not self._window:
                attempts.progressed()
        self._release()
        if self._window or not self._complete:
            raise for_reason("UNREACHABLE", f"{self._connection.address} ended the stream early; try again")

    def _requests(self, sent: dict[int, _Entry]) -> Iterator[memory_service_pb2.IngestRequest]:
        def over() -> bool:
            return self._ended or self._sent is not sent

        position = 0
        if not self._window:
            yield self._options  # No records. Its answer shows that the server is there even while the source is quiet.
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._unsent or self._complete or over())
                self._changed.wait_for(
                    lambda: len(self._unsent) >= _BATCH_RECORDS or self._complete or over(), _LINGER_SECONDS
                )
                if over() or not self._unsent:
                    return
                batch: list[record_pb2.Record] = []
                size = 0
                while self._unsent and len(batch) < _BATCH_RECORDS and size < _BATCH_BYTES:
                    entry = self._unsent.popleft()
                    if entry.message is not None:
                        sent[position] = entry
                        batch.append(entry.message)
                        position, size = position + 1, size + entry.size
            # Sent even if all were rejected here, since its answer is what moves them out of the window.
            request = memory_service_pb2.IngestRequest(records=batch)
            request.MergeFrom(self._options)
            yield request

    def _note(self, sent: dict[int, _Entry], message: record_pb2.Ack) -> None:
        entry = sent[message.position]
        ack = decode_ack(message, generated_id=entry.fresh_id)
        entry.ack, entry.settled = ack, ack.index_state != "pending" or not self._options.wait_for_index
        if entry.settled:
            del sent[message.position]

    def _release(self) -> bool:
        """Move the settled records at the front out of the window, and tell whether there were any."""
        released: list[Ack] = []
        with self._changed:
            while self._window and self._window[0].settled and (ack := self._window[0].ack):
                self._window_bytes -= self._window.popleft().size
                released.append(ack)
            self._changed.notify_all()
        self._acks += released
        for ack in released if self._on_ack else ():
            self._on_ack(ack)  # type: ignore[misc]
        return bool(released)
