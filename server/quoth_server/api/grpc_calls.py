"""A servicer's methods as gRPC handlers, and its errors as statuses."""

import asyncio
import functools
import math
from typing import Any, NoReturn

import grpc
from google.protobuf.descriptor import MethodDescriptor, ServiceDescriptor
from google.protobuf.message import DecodeError, Message
from google.protobuf.message_factory import GetMessageClass
from google.rpc.error_details_pb2 import ErrorInfo, RetryInfo
from google.rpc.status_pb2 import Status

from quoth_server.api.calls import CODES, REQUEST_ID, Servicer, name_request
from quoth_server.domain.errors import NotNow, ServiceError


def handlers(service: ServiceDescriptor, servicer: Servicer) -> grpc.GenericRpcHandler:
    """Like the generated `add_…_to_server`, except that a malformed request gets far enough to be refused properly."""
    return grpc.method_handlers_generic_handler(
        service.full_name, {m.name: _handler(m, servicer) for m in service.methods}
    )


def _handler(method: MethodDescriptor, servicer: Servicer) -> Any:
    async def handle(request: object, context: grpc.aio.ServicerContext[Any, Any]) -> Any:
        async def given() -> object:
            return request

        named = (REQUEST_ID, name_request(context))
        context.set_trailing_metadata((named,))
        try:
            return await servicer.serve(method, context, given)
        except ServiceError as error:
            await _abort(context, error, named)

    shape = "_".join("stream" if many else "unary" for many in (method.client_streaming, method.server_streaming))
    parse = functools.partial(_parse, GetMessageClass(method.input_type))
    make = getattr(grpc, f"{shape}_rpc_method_handler")
    return make(handle, parse, GetMessageClass(method.output_type).SerializeToString)


def _parse(kind: type[Message], data: bytes) -> Message | DecodeError:
    try:
        return kind.FromString(data)
    except DecodeError as error:
        return error


async def _abort(context: grpc.aio.ServicerContext[Any, Any], error: ServiceError, named: tuple[str, str]) -> NoReturn:
    if context.cancelled():
        raise asyncio.CancelledError
    code, message = CODES[error.reason], str(error)[:1000]  # It travels in a header.
    status, trailers = Status(code=code.value[0], message=message), [named, ("quoth-reason", error.reason.name)]
    status.details.add().Pack(ErrorInfo(reason=error.reason.name, domain="quoth"))
    if isinstance(error, NotNow):
        retry, milliseconds = RetryInfo(), math.ceil(error.seconds * 1000)
        retry.retry_delay.FromMilliseconds(milliseconds)
        status.details.add().Pack(retry)
        trailers.append(("quoth-retry-after-ms", str(milliseconds)))
    await context.abort(code, message, (("grpc-status-details-bin", status.SerializeToString()), *trailers))
