"""What every call shares, over gRPC or HTTP: its key, its admission, its line in the log, and its end at a stop.

Whether this process should be sent calls. One that is not ready is still alive, and restarting it would not help.
"""

import asyncio
import contextlib
import logging
import re
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

import grpc
from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.message import DecodeError

from quoth.v1.admin_service_pb2 import Listener
from quoth_server import logs
from quoth_server.access.sessions import SessionSecret
from quoth_server.api.metrics import Metrics
from quoth_server.app import App
from quoth_server.domain import identifiers
from quoth_server.domain.errors import Reason, ServiceError, invalid, loggable
from quoth_server.domain.keys import Key
from quoth_server.store import vectors
from quoth_server.store.database import Database

log = logging.getLogger(__name__)

Request = TypeVar("Request")

GRACE_SECONDS = 10
"""How long calls may go on once the server is stopping."""

CODES = {
    Reason.INVALID_REQUEST: grpc.StatusCode.INVALID_ARGUMENT,
    Reason.LIMIT_EXCEEDED: grpc.StatusCode.INVALID_ARGUMENT,
    Reason.BAD_KEY: grpc.StatusCode.UNAUTHENTICATED,
    Reason.NOT_PERMITTED: grpc.StatusCode.PERMISSION_DENIED,
    Reason.NOT_FOUND: grpc.StatusCode.NOT_FOUND,
    Reason.ALREADY_EXISTS: grpc.StatusCode.ALREADY_EXISTS,
    Reason.CURSOR_EXPIRED: grpc.StatusCode.OUT_OF_RANGE,
    Reason.REVISION_NOT_REACHED: grpc.StatusCode.FAILED_PRECONDITION,
    Reason.NO_RERANKER: grpc.StatusCode.FAILED_PRECONDITION,
    Reason.NO_LANGUAGE_MODEL: grpc.StatusCode.FAILED_PRECONDITION,
    Reason.WRONG_JOB_STATE: grpc.StatusCode.FAILED_PRECONDITION,
    Reason.MODEL_MISMATCH: grpc.StatusCode.FAILED_PRECONDITION,
    Reason.MODEL_UNAVAILABLE: grpc.StatusCode.UNAVAILABLE,
    Reason.STORE_UNAVAILABLE: grpc.StatusCode.UNAVAILABLE,
    Reason.STOPPING: grpc.StatusCode.UNAVAILABLE,
    Reason.ERASURE_INCOMPLETE: grpc.StatusCode.ABORTED,
    Reason.RATE_LIMITED: grpc.StatusCode.RESOURCE_EXHAUSTED,
    Reason.QUOTA_EXCEEDED: grpc.StatusCode.RESOURCE_EXHAUSTED,
    Reason.INTERNAL: grpc.StatusCode.INTERNAL,
}
REQUEST_ID = "x-request-id"

_USABLE_ID = re.compile(r"[\w.:-]{1,64}", re.ASCII)
_LASTING = ("Ingest", "Watch", "ExportScope")
_UNTIMED = (*_LASTING, "WaitJob")


class Context(Protocol):
    """As much of gRPC's as the servicers use."""

    def invocation_metadata(self) -> Iterable[Any] | None: ...

    async def read(self) -> Any: ...

    async def write(self, message: Any, /) -> None: ...


class BrowserContext:
    """One whose caller may have sent the console's cookie in place of a key."""

    def session(self) -> SessionSecret | None:
        """The session's secret, or None if the call is not the console's."""
        raise NotImplementedError


class ShutdownSignal:
    """Ends open-ended waits when the server stops, so that only real work delays it."""

    def __init__(self) -> None:
        self._waits: set[asyncio.Timeout] = set()
        self.begun = False

    def begin(self) -> None:
        self.begun = True
        for wait in self._waits:
            wait.reschedule(0)

    @contextlib.asynccontextmanager
    async def interrupts(self) -> AsyncIterator[None]:
        try:
            async with asyncio.timeout(0 if self.begun else None) as wait:
                self._waits.add(wait)
                try:
                    yield
                finally:
                    self._waits.discard(wait)
        except TimeoutError:
            raise ServiceError(Reason.STOPPING, "the server is stopping; try again when it is back") from None


@dataclass(frozen=True)
class Servicer:
    """A unary method takes its request and the caller's key. One that streams also takes the context."""

    app: App
    stopping: ShutdownSignal
    listener: Listener
    metrics: Metrics
    log_calls: bool

    def caller(self, context: Context) -> Awaitable[Key]:
        """A lasting stream asks again at each step, so that a revocation ends it."""
        if isinstance(context, BrowserContext) and (session := context.session()) is not None:
            return self.app.keys.sessions.authenticate(session)
        return self.app.keys.authenticate(_header(context, "authorization").strip().rpartition(" ")[2])

    async def serve(self, method: MethodDescriptor, context: Context, request: Callable[[], Awaitable[Any]]) -> Any:
        """Raises ServiceError, or is cancelled. The request is fetched only for a caller who has been admitted."""
        started, outcome, key = time.perf_counter(), "CANCELLED", None
        try:
            key = await self.caller(context)
            self.app.rate_limiter.admit(key)
            with self.app.rate_limiter.stream(key) if method.name in _LASTING else contextlib.nullcontext():
                streams = [context] if method.server_streaming else []
                response = await getattr(self, method.name)(decoded(await request()), key, *streams)
            outcome = "OK"
            return response
        except Exception as failure:
            error = reported(failure, method.name)
            outcome = error.reason.name
            raise error from None
        finally:
            seconds = time.perf_counter() - started
            self.metrics.observe(method.name, outcome, seconds)
            if key:
                timed = outcome == "OK" and method.name not in _UNTIMED
                self.metrics.recent.note(
                    key.tenant_id, method.name, outcome not in ("OK", "CANCELLED"), seconds if timed else None
                )
            if self.log_calls:
                who = {"tenant": key.tenant, "key_id": key.id} if key else {}
                fields = {"method": method.name, "outcome": outcome, "milliseconds": round(seconds * 1000, 1), **who}
                log.info("Call", extra={"fields": fields})


def name_request(context: Context) -> str:
    """The caller's own id for the call if it has a usable one, or a new one. The log carries it from here on."""
    given = _header(context, REQUEST_ID)
    logs.request_id.set(own := given if _USABLE_ID.fullmatch(given) else identifiers.new_id())
    return own


def decoded(request: Request) -> Request:
    if isinstance(request, DecodeError):
        raise invalid("the message cannot be decoded; its strings must be valid UTF-8, without lone surrogates")
    return request


def _header(context: Context, name: str) -> str:
    return str(next((value for own, value in context.invocation_metadata() or () if own == name), ""))


def reported(error: BaseException, method: str) -> ServiceError:
    """What the caller is told. An unexpected error goes to the log instead."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, ServiceError):
        return error
    if isinstance(error, grpc.aio.InternalError):
        raise asyncio.CancelledError  # The client has gone, and a write to it failed.
    log.error("%s failed: %s", method, loggable(error))
    message = f"{method} failed inside the server; its log has the details, under {logs.request_id.get()}"
    return ServiceError(Reason.INTERNAL, message)


_PATIENCE_SECONDS = 3


async def not_ready_reason(database: Database, stopping: ShutdownSignal) -> str:
    """Empty if it is ready. Anyone may ask, so it names no address."""
    if stopping.begun:
        return "stopping"
    try:
        async with asyncio.timeout(_PATIENCE_SECONDS):
            await vectors.active_model(database)
    except (ServiceError, TimeoutError):
        return "the database does not answer"
    return ""
