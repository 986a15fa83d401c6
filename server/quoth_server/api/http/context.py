"""gRPC's errors as HTTP's.

One HTTP request and its answer, which is whole or a stream of events. It is also a servicer's context.
"""

import asyncio
import json
import math
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from typing import Any

import grpc
from google.protobuf import json_format
from google.protobuf.message import Message
from grpc import StatusCode
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.types import Send

from quoth_server.access.sessions import SessionSecret
from quoth_server.api.http.cookies import HEADER, OriginPolicy
from quoth_server.api.middleware import CODES, REQUEST_ID, BrowserContext, name_request, reported
from quoth_server.domain.errors import Reason, RetryLaterError, ServiceError

# As google/rpc/code.proto maps them.
_STATUSES = {
    **dict.fromkeys((StatusCode.INVALID_ARGUMENT, StatusCode.FAILED_PRECONDITION, StatusCode.OUT_OF_RANGE), 400),
    StatusCode.UNAUTHENTICATED: 401,
    StatusCode.PERMISSION_DENIED: 403,
    StatusCode.NOT_FOUND: 404,
    **dict.fromkeys((StatusCode.ALREADY_EXISTS, StatusCode.ABORTED), 409),
    StatusCode.RESOURCE_EXHAUSTED: 429,
    StatusCode.INTERNAL: 500,
    StatusCode.UNAVAILABLE: 503,
}


def error_body(error: ServiceError) -> dict[str, Any]:
    wait = {"retry_after_seconds": error.seconds} if isinstance(error, RetryLaterError) else {}
    return {"code": CODES[error.reason].name, "reason": error.reason.name, "message": str(error)[:1000], **wait}


def error_response(error: ServiceError, status: int | None = None) -> Response:
    headers = {"WWW-Authenticate": "Bearer"} if error.reason is Reason.BAD_KEY else {}
    if isinstance(error, RetryLaterError):
        headers["Retry-After"] = str(math.ceil(error.seconds))
    return JSONResponse(error_body(error), status or _STATUSES[CODES[error.reason]], headers)


async def unrouted(_: Request, error: Any) -> Response:
    advice = "POST to a path such as /quoth.v1.MemoryService/Recall; /openapi.json lists them all"
    reason = Reason.NOT_FOUND if error.status_code == 404 else Reason.INVALID_REQUEST
    answer = error_response(ServiceError(reason, f"there is no such call; {advice}"), error.status_code)
    answer.headers.update(error.headers or {})
    return answer


INLINE_BYTES = 20_000
"""Protobuf's JSON is pure Python, so more than this would hold up other calls."""

_KEEPALIVE_SECONDS = 15  # Proxies close a stream that is silent for about a minute.


class HttpContext(BrowserContext):
    headers: Mapping[str, str] = {"content-type": "text/event-stream"}
    """Of a stream."""

    def __init__(self, request: Request, send: Send, guard: OriginPolicy) -> None:
        self.request, self.guard, self._send = request, guard, send
        self.streaming = self._ended = False
        self._incoming, self._begun = iter(list[Message]()), asyncio.Event()
        self._always = {
            REQUEST_ID: name_request(self),
            "cache-control": "no-store",
            "x-content-type-options": "nosniff",
        }

    async def run(self, handler: Callable[[], Awaitable[Response | None]]) -> None:
        """The handler gives a response, or streams. It is cancelled if the client goes."""
        tasks = [asyncio.ensure_future(self._serve(handler)), asyncio.ensure_future(self._watch())]
        try:
            await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for task in tasks:
                task.cancel()

    async def body(self, mebibytes: int) -> bytes:
        return b"".join([chunk async for chunk in self.chunks(mebibytes, "the request is too large")])

    async def chunks(self, mebibytes: int, problem: str) -> AsyncIterator[bytes]:
        """Of the body. One that says it is too long is refused before any is read."""
        declared, size, chunks = int(self.request.headers.get("content-length") or 0), 0, self.request.stream()
        while max(size, declared) <= mebibytes * 2**20:
            try:
                if (chunk := await anext(chunks, None)) is None:
                    return
            except ClientDisconnect:
                raise asyncio.CancelledError from None
            size += len(chunk)
            yield chunk
        raise ServiceError(Reason.LIMIT_EXCEEDED, f"{problem}; the limit is {mebibytes} MiB")

    def begin(self, messages: Sequence[Message] = ()) -> None:
        """Once the body has been read."""
        self._incoming = iter(messages)
        self._begun.set()

    def invocation_metadata(self) -> list[tuple[str, str]]:
        return self.request.headers.items()

    def session(self) -> SessionSecret | None:
        headers = self.request.headers
        return self.guard.session(self.request) if HEADER in headers and "authorization" not in headers else None

    async def read(self) -> object:
        return next(self._incoming, grpc.aio.EOF)

    async def write(self, message: Message) -> None:
        oneofs = message.DESCRIPTOR.oneofs
        name = message.WhichOneof(oneofs[0].name) if oneofs else None
        await self.event(name, await as_json(message), getattr(message, "cursor", ""))

    async def event(self, name: str | None, data: str, event_id: str = "") -> None:
        fields = {"event": name, "id": event_id, "data": data}
        await self.chunk("".join(f"{field}: {value}\n" for field, value in fields.items() if value) + "\n")

    async def chunk(self, text: str, *, more: bool = True) -> None:
        self._ended = not more
        if not self.streaming:  # Not before, so that a call which fails at once has its own status.
            self.streaming, headers = True, {**self.headers, **self._always, "x-accel-buffering": "no"}
            encoded = [(name.encode(), value.encode()) for name, value in headers.items()]
            await self._send({"type": "http.response.start", "status": 200, "headers": encoded})
        await self._send({"type": "http.response.body", "body": text.encode(), "more_body": more})

    async def keep_alive(self) -> None:
        await self.chunk(":\n\n")

    async def break_off(self, error: ServiceError) -> None:
        await self.event("error", json.dumps(error_body(error)))
        await self.chunk("", more=False)

    async def _serve(self, handler: Callable[[], Awaitable[Response | None]]) -> None:
        try:
            response = await handler()
        except Exception as failure:
            error = reported(failure, self.request.scope["path"])
            if self.streaming:
                return await self.break_off(error)
            response = error_response(error)
        if response is None:
            return await self.chunk("", more=False)
        response.headers.update(self._always)
        await response(self.request.scope, self.request.receive, self._send)

    async def _watch(self) -> None:
        """Once the body has been read, keep a quiet stream open, and return if the client goes."""
        await self._begun.wait()
        while True:
            try:
                async with asyncio.timeout(_KEEPALIVE_SECONDS):
                    await self.request.receive()
            except TimeoutError:
                if self.streaming and not self._ended:
                    await self.keep_alive()
            else:
                return


async def as_json(message: Message) -> str:
    def dump() -> str:
        fields = json_format.MessageToDict(
            message, always_print_fields_with_no_presence=True, preserving_proto_field_name=True
        )
        return json.dumps(fields)  # In ASCII, since some readers of events also break lines at U+2028.

    return dump() if message.ByteSize() < INLINE_BYTES else await asyncio.to_thread(dump)
