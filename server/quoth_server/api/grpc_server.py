"""A servicer's methods as gRPC handlers, and its errors as statuses.

The gRPC server: its services, health, reflection and graceful stop.
"""

import asyncio
import contextlib
import functools
import math
from collections.abc import AsyncIterator
from typing import Any, NamedTuple, NoReturn

import grpc
from google.protobuf.descriptor import MethodDescriptor, ServiceDescriptor
from google.protobuf.message import DecodeError, Message
from google.protobuf.message_factory import GetMessageClass
from google.rpc.error_details_pb2 import ErrorInfo, RetryInfo
from google.rpc.status_pb2 import Status
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection, reflection_pb2_grpc

from quoth.v1 import (
    admin_service_pb2,
    document_service_pb2,
    dynamics_service_pb2,
    job_service_pb2,
    knowledge_service_pb2,
    memory_service_pb2,
    webhook_service_pb2,
)
from quoth_server.api.addresses import Address
from quoth_server.api.middleware import CODES, GRACE_SECONDS, REQUEST_ID, Servicer, name_request, not_ready_reason
from quoth_server.api.reflection import CommentedReflection
from quoth_server.api.services.admin import AdminService
from quoth_server.api.services.documents import DocumentService
from quoth_server.api.services.dynamics import DynamicsService
from quoth_server.api.services.jobs import JobService
from quoth_server.api.services.knowledge import KnowledgeService
from quoth_server.api.services.memory import MemoryService
from quoth_server.api.services.webhooks import WebhookService
from quoth_server.api.tls import Tls
from quoth_server.domain import limits
from quoth_server.domain.errors import RetryLaterError, ServiceError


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
    if isinstance(error, RetryLaterError):
        retry, milliseconds = RetryInfo(), math.ceil(error.seconds * 1000)
        retry.retry_delay.FromMilliseconds(milliseconds)
        status.details.add().Pack(retry)
        trailers.append(("quoth-retry-after-ms", str(milliseconds)))
    await context.abort(code, message, (("grpc-status-details-bin", status.SerializeToString()), *trailers))


SERVICES: dict[ServiceDescriptor, type[Servicer]] = {
    memory_service_pb2.DESCRIPTOR.services_by_name["MemoryService"]: MemoryService,
    knowledge_service_pb2.DESCRIPTOR.services_by_name["KnowledgeService"]: KnowledgeService,
    document_service_pb2.DESCRIPTOR.services_by_name["DocumentService"]: DocumentService,
    dynamics_service_pb2.DESCRIPTOR.services_by_name["DynamicsService"]: DynamicsService,
    job_service_pb2.DESCRIPTOR.services_by_name["JobService"]: JobService,
    webhook_service_pb2.DESCRIPTOR.services_by_name["WebhookService"]: WebhookService,
    admin_service_pb2.DESCRIPTOR.services_by_name["AdminService"]: AdminService,
}
_LIVENESS, _READINESS = "liveness", ("", *(service.full_name for service in SERVICES))
_READINESS_SECONDS = 2
_OPTIONS = (
    ("grpc.so_reuseport", 0),  # Or a second server would share the port in silence.
    ("grpc.max_receive_message_length", limits.MESSAGE_BYTES),
    ("grpc.http2.min_ping_interval_without_data_ms", 10_000),  # Clients ping to notice a dead link under a quiet Watch.
    ("grpc.keepalive_time_ms", 120_000),
)


class BoundServer(NamedTuple):
    address: str
    """As bound."""
    local_address: str
    """One that this machine's own commands can use without TLS."""
    servicers: dict[ServiceDescriptor, Servicer]


@contextlib.asynccontextmanager
async def listen(shared: Servicer, wanted: Address, tls: Tls | None, public: bool) -> AsyncIterator[BoundServer]:
    server, checks = grpc.aio.server(options=_OPTIONS), health.aio.HealthServicer()
    try:
        port = server.add_secure_port(str(wanted), tls.credentials) if tls else server.add_insecure_port(str(wanted))
    except RuntimeError:
        raise wanted.refused("the port could not be bound") from None
    address = local = str(wanted._replace(port=port))
    if tls or not wanted.is_loopback:
        local = f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"

    listener = shared.listener
    listener.address = address if public else ""
    if tls:
        listener.tls, listener.certificate, listener.server_name = True, tls.own_certificate, tls.name
    servicers = {service: servicer(**vars(shared)) for service, servicer in SERVICES.items()}
    for service, servicer in servicers.items():
        server.add_generic_rpc_handlers([handlers(service, servicer)])
    for name in (_LIVENESS, *_READINESS):
        await checks.set(name, health_pb2.HealthCheckResponse.SERVING)
    health_pb2_grpc.add_HealthServicer_to_server(checks, server)
    described = CommentedReflection([*(s.full_name for s in SERVICES), health.SERVICE_NAME, reflection.SERVICE_NAME])
    reflection_pb2_grpc.add_ServerReflectionServicer_to_server(described, server)
    await server.start()
    reporting = asyncio.create_task(_report_readiness(shared, checks))
    try:
        yield BoundServer(address, local, servicers)
    finally:
        reporting.cancel()
        await checks.enter_graceful_shutdown()
        await server.stop(GRACE_SECONDS)


async def _report_readiness(shared: Servicer, checks: health.aio.HealthServicer) -> None:
    states = health_pb2.HealthCheckResponse
    while True:
        await asyncio.sleep(_READINESS_SECONDS)
        state = states.NOT_SERVING if await not_ready_reason(shared.app.database, shared.stopping) else states.SERVING
        for name in _READINESS:
            await checks.set(name, state)
