"""A hook's way to the memory: brief calls to a server that is already running, and the outbox when they fail.

The rest of the SDK is imported only when it is needed, which is not while all goes well with a local server.
"""

import contextlib
import fcntl
import re
import threading
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from quoth.coding_agents import loopback
from quoth.coding_agents.files import make_folder
from quoth.coding_agents.options import HookError, Options
from quoth.coding_agents.turns import Message
from quoth.v1 import memory_service_pb2 as pb
from quoth.v1 import record_pb2

if TYPE_CHECKING:
    from quoth import Memory, Outbox

CALL_SECONDS = 2.0

_LOOPBACK = re.compile(r"\[?(127\.0\.0\.1|localhost|::1)\]?:(\d{1,5})")
_ROLES = {"user": record_pb2.ROLE_USER, "assistant": record_pb2.ROLE_ASSISTANT}


class Client:
    def __init__(self, options: Options, notes: list[str]) -> None:
        """What the person should know is added to `notes`."""
        self._options, self._notes = options, notes
        self._outage = ""
        """Once the server has failed to answer, it is not waited for again."""

    def recall(self, scopes: Sequence[str], query: str) -> str:
        """The block, or nothing if nothing matched well."""
        now, budget = datetime.now(UTC).astimezone().isoformat(), int(self._options.budget)
        request = pb.RecallRequest(scopes=scopes, query=query, budget=budget, asked_at=now)
        pack = self._ask("Recall", request, lambda last: last.HasField("pack")).pack
        return "" if pack.weak else str(pack.prompt)

    def latest(self, scope: str, kind: str, session: str = "") -> tuple[str, datetime] | None:
        """The text and time of the newest such record."""
        only = record_pb2.Filter(kinds=[kind], sessions=[session] if session else [])
        request = pb.ListRecordsRequest(scope=scope, filter=only, newest_first=True, page_size=1)
        found = [stored.record for stored in self._ask("ListRecords", request).records]
        return (found[0].text, datetime.fromisoformat(found[0].time)) if found else None

    def latest_queued(self, scope: str, kind: str, session: str = "") -> tuple[str, datetime] | None:
        for entry in reversed(self._outbox().pending() if self._is_waiting() else []):
            record = entry.record
            if (
                record
                and record.time
                and (entry.scope, record.kind) == (scope, kind)
                and session in ("", record.session)
            ):
                return record.text, record.time
        return None

    def store(self, scope: str, messages: Sequence[Message]) -> None:
        """On return they are durable, on the server or in the outbox."""
        # The offset tells the server which day "yesterday" was.
        messages = [one._replace(time=one.time and one.time.astimezone()) for one in messages]
        with contextlib.suppress(HookError):
            request = pb.WriteRequest(scope=scope, records=map(_encoded, messages))
            acks = self._ask("Write", request).acks if messages else []
            if all(ack.status != record_pb2.ACK_STATUS_REJECTED or ack.id_taken for ack in acks):
                self.catch_up()
                return
        records = [record for message in messages for record in message.records()]
        self._outbox().scope(scope).ingest(records, unless_taken=True)
        self.catch_up()

    def catch_up(self) -> None:
        """Send what waits in the outbox, for a short while."""
        if not self._is_waiting():
            return
        try:
            self._drain(self._address())
        except HookError as error:
            self._notes.append(f"{error}. What was said waits in the outbox, and a later hook sends it")

    def _drain(self, address: str) -> None:
        from quoth._transport.cancellation import Cancellation, current

        outbox, cancellation = self._outbox(), Cancellation()
        before, timer = outbox.status().rejected, threading.Timer(CALL_SECONDS, cancellation.cancel)
        token = current.set(cancellation)
        timer.start()
        try:
            with self._connected(address) as memory:
                outbox.drain(memory)
        finally:
            timer.cancel()
            current.reset(token)
        if refused := outbox.rejected()[before:]:
            self._notes.append(f"a record was rejected ({refused[-1].error}); see quoth outbox --file {outbox.path}")

    def _ask(self, name: str, request: Any, is_last: Callable[[Any], bool] = lambda _: True) -> Any:
        """The last response of a MemoryService call, which must be safe to make twice."""
        address, options = self._address(), self._options
        plain = options.tls == "off" or not (options.tls or options.ca or options.server_name)
        if plain and (local := _LOOPBACK.fullmatch(address)):
            path, body = f"/quoth.v1.MemoryService/{name}", request.SerializeToString()
            try:
                replies = loopback.call(local[1], int(local[2]), path, options.key(), body, CALL_SECONDS)
            except TimeoutError:
                raise self._down(_slow(address)) from None
            except ConnectionRefusedError:
                raise self._down(f"cannot reach a Quoth server at {address}; start it with quoth serve") from None
            except OSError:
                replies = []
            if replies and is_last(last := getattr(pb, f"{name}Response").FromString(replies[-1])):
                return last
        with self._connected(address) as memory:
            connection = memory._connection
            if name == "Recall":
                return list(connection.stream(connection.memory.Recall, request, CALL_SECONDS))[-1]
            return connection.call(getattr(connection.memory, name), request)

    @contextlib.contextmanager
    def _connected(self, address: str) -> "Iterator[Memory]":
        from quoth import Memory, QuothError, UnavailableError

        options = self._options
        trust: Any = {"ca": options.ca or None, "server_name": options.server_name or None}
        trust["tls"] = options.tls == "on" if options.tls else None
        try:
            with Memory.connect(address, options.key(), timeout=CALL_SECONDS, retry_for=0, **trust) as memory:
                yield memory
        except QuothError as error:
            if error.reason in ("DEADLINE", "CLOSED"):
                raise self._down(_slow(address)) from None
            raise (self._down if isinstance(error, UnavailableError) else HookError)(str(error)) from None

    def _address(self) -> str:
        if self._outage:
            raise HookError(self._outage)
        folder = self._options.data_folder
        if address := self._options.server or running_server(folder):
            return address
        raise self._down(f"no server is running on {folder}; start one with quoth serve")

    def _down(self, why: str) -> HookError:
        self._outage = why
        return HookError(why)

    def _outbox(self) -> "Outbox":
        from quoth.outbox import Outbox

        make_folder(self._options.state_folder)
        return Outbox(self._options.outbox_file)

    def _is_waiting(self) -> bool:
        """Asked of the file itself, whose format is public."""
        if not (file := self._options.outbox_file).exists():
            return False
        import sqlite3

        # If it is busy or damaged, whoever next writes to it finds out.
        with contextlib.suppress(sqlite3.Error), contextlib.closing(sqlite3.connect(file, 0.2)) as database:
            return bool(database.execute("SELECT 1 FROM entries WHERE error IS NULL LIMIT 1").fetchone())
        return False


def running_server(folder: Path) -> str | None:
    """The address that `Folder.advertised` gives. Its lock tells a live server from the file that a killed one left."""
    with contextlib.suppress(FileNotFoundError), (folder / "server.lock").open("rb") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return (folder / "server.address").read_text().strip()
    return None


def _slow(address: str) -> str:
    return f"{address} did not answer within {CALL_SECONDS:g} seconds"


def _encoded(message: Message) -> record_pb2.Record:
    fields: dict[str, Any] = {"role": _ROLES[message.role], "time": message.time and message.time.isoformat()}
    return record_pb2.Record(**message._asdict() | fields)
