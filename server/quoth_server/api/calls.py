"""What every call shares: its key, the mapping of errors to statuses, and ending when the server stops."""

import asyncio
import contextlib
import functools
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any, NoReturn, TypeVar

import grpc
from google.protobuf.any_pb2 import Any as AnyMessage
from google.protobuf.descriptor import MethodDescriptor, ServiceDescriptor
from google.protobuf.message import DecodeError, Message
from google.protobuf.message_factory import GetMessageClass
from google.rpc.error_details_pb2 import ErrorInfo
from google.rpc.status_pb2 import Status

from quoth.v1.admin_service_pb2 import Listener
from quoth_server.core import Core
from quoth_server.domain.errors import Reason, ServiceError, invalid, loggable
from quoth_server.domain.keys import Key

log = logging.getLogger(__name__)

Context = grpc.aio.ServicerContext[Any, Any]
S = TypeVar("S", bound="Servicer")
Request = TypeVar("Request")
Response = TypeVar("Response")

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
    Reason.INTERNAL: grpc.StatusCode.INTERNAL,
}


class Stopping:
    """Ends open-ended waits when the server stops, so that only real work delays it."""

    def __init__(self) -> None:
        self._waits: set[asyncio.Timeout] = set()
        self._begun = False

    def begin(self) -> None:
        self._begun = True
        for wait in self._waits:
            wait.reschedule(0)

    @contextlib.asynccontextmanager
    async def interrupts(self) -> AsyncIterator[None]:
        try:
            async with asyncio.timeout(0 if self._begun else None) as wait:
                self._waits.add(wait)
                try:
                    yield
                finally:
                    self._waits.discard(wait)
        except TimeoutError:
            raise ServiceError(Reason.STOPPING, "the server is stopping; try again when it is back") from None


class Servicer:
    def __init__(self, core: Core, stopping: Stopping, listener: Listener) -> None:
        self.core, self.stopping, self.listener = core, stopping, listener

    def caller(self, context: Context) -> Awaitable[Key]:
        header = next((value for name, value in context.invocation_metadata() or () if name == "authorization"), "")
        return self.core.keyring.authenticate(str(header).strip().rpartition(" ")[2])


def handlers(service: ServiceDescriptor, servicer: Servicer) -> grpc.GenericRpcHandler:
    """Like the generated `add_…_to_server`, except that a malformed request reaches its method, to be refused there."""

    def handler(method: MethodDescriptor) -> Any:
        shape = "_".join("stream" if many else "unary" for many in (method.client_streaming, method.server_streaming))
        parse = functools.partial(_parse, GetMessageClass(method.input_type))
        make = getattr(grpc, f"{shape}_rpc_method_handler")
        return make(getattr(servicer, method.name), parse, GetMessageClass(method.output_type).SerializeToString)

    return grpc.method_handlers_generic_handler(service.full_name, {m.name: handler(m) for m in service.methods})


def decoded(request: Request) -> Request:
    if isinstance(request, DecodeError):
        raise invalid("the message cannot be decoded; its strings must be valid UTF-8, without lone surrogates")
    return request


def _parse(kind: type[Message], data: bytes) -> Message | DecodeError:
    try:
        return kind.FromString(data)
    except DecodeError as error:
        return error


def unary(
    method: Callable[[S, Request, Key], Awaitable[Response]],
) -> Callable[[S, Request, Context], Awaitable[Response]]:
    """The method gets the authenticated key in place of the context."""

    @functools.wraps(method)
    async def handle(servicer: S, request: Request, context: Context) -> Response:
        try:
            return await method(servicer, decoded(request), await servicer.caller(context))
        except Exception as error:
            await _abort(context, error, method.__name__)

    return handle


def streaming(
    method: Callable[[S, Request, Context], Awaitable[None]],
) -> Callable[[S, Request, Context], Awaitable[None]]:
    """The method writes to the context, and asks for its `caller` as often as it must."""

    @functools.wraps(method)
    async def handle(servicer: S, request: Request, context: Context) -> None:
        try:
            await method(servicer, decoded(request), context)
        except Exception as error:
            await _abort(context, error, method.__name__)

    return handle


async def _abort(context: Context, error: BaseException, method: str) -> NoReturn:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, grpc.aio.InternalError) or context.cancelled():
        raise asyncio.CancelledError  # The client has gone, and a write to it failed.
    if not isinstance(error, ServiceError):
        log.error("%s failed: %s", method, loggable(error))
        error = ServiceError(Reason.INTERNAL, f"{method} failed inside the server; its log has the details")
    code, detail = CODES[error.reason], AnyMessage()
    detail.Pack(ErrorInfo(reason=error.reason.name, domain="quoth"))
    message = str(error)[:1000]  # It travels in a header.
    status = Status(code=code.value[0], message=message, details=[detail])
    trailers = (("grpc-status-details-bin", status.SerializeToString()), ("quoth-reason", error.reason.name))
    await context.abort(code, message, trailers)
