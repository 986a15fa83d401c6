"""The gRPC server: its address, health, reflection and graceful stop."""

import contextlib
import ipaddress
import socket
from collections.abc import AsyncIterator
from dataclasses import dataclass
from urllib.parse import urlsplit

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection, reflection_pb2_grpc

from quoth.v1 import admin_service_pb2, job_service_pb2, knowledge_service_pb2, memory_service_pb2
from quoth_server.api.admin_service import AdminService
from quoth_server.api.calls import Stopping, handlers
from quoth_server.api.job_service import JobService
from quoth_server.api.knowledge_service import KnowledgeService
from quoth_server.api.memory_service import MemoryService
from quoth_server.api.reflection import CommentedReflection
from quoth_server.api.tls import Tls, from_files
from quoth_server.core import Core
from quoth_server.domain import limits
from quoth_server.domain.errors import ServiceError, invalid
from quoth_server.settings import Settings

_GRACE_SECONDS = 10
_SERVICES = {
    memory_service_pb2.DESCRIPTOR.services_by_name["MemoryService"]: MemoryService,
    knowledge_service_pb2.DESCRIPTOR.services_by_name["KnowledgeService"]: KnowledgeService,
    job_service_pb2.DESCRIPTOR.services_by_name["JobService"]: JobService,
    admin_service_pb2.DESCRIPTOR.services_by_name["AdminService"]: AdminService,
}
_OPTIONS = (
    ("grpc.so_reuseport", 0),  # Or a second server would share the port in silence.
    ("grpc.max_receive_message_length", limits.MESSAGE_BYTES),
    ("grpc.http2.min_ping_interval_without_data_ms", 10_000),  # Clients ping to notice a dead link under a quiet Watch.
    ("grpc.keepalive_time_ms", 120_000),
)


@dataclass(frozen=True, slots=True)
class Endpoint:
    host: str
    """In brackets if it is an IPv6 address."""
    port: int
    tls: Tls | None

    @classmethod
    def checked(cls, settings: Settings) -> "Endpoint":
        try:
            parts = urlsplit(f"//{settings.listen}")
            host, port = parts.hostname, parts.port
        except ValueError:
            host = port = None
        if not host or port is None:
            raise invalid(f"cannot listen on {settings.listen!r}; give HOST:PORT, such as 127.0.0.1:50051")
        tls = from_files(settings.tls_cert, settings.tls_key) if settings.tls_cert and settings.tls_key else None
        if not (tls or settings.tls or settings.insecure or _is_loopback(host)):
            advice = "give --tls auto, --tls-cert and --tls-key, or --insecure if something else protects the network"
            raise invalid(f"{settings.listen} is not a loopback address, so keys would travel in the clear; {advice}")
        try:  # gRPC would say only that it failed, after a page of its own log.
            socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
        except OSError as error:
            raise _cannot_listen(settings.listen, (error.strerror or "").partition(" (while")[0]) from None
        return cls(f"[{host}]" if ":" in host else host, port, tls)


@contextlib.asynccontextmanager
async def listen(core: Core, endpoint: Endpoint, public: bool) -> AsyncIterator[tuple[str, str]]:
    """Give the address as bound, and one that this machine's own commands can use without TLS."""
    server, stopping, checks = grpc.aio.server(options=_OPTIONS), Stopping(), health.aio.HealthServicer()
    wanted, tls = f"{endpoint.host}:{endpoint.port}", endpoint.tls
    try:
        port = server.add_secure_port(wanted, tls.credentials) if tls else server.add_insecure_port(wanted)
    except RuntimeError:
        raise _cannot_listen(wanted, "the port could not be bound") from None
    address = local = f"{endpoint.host}:{port}"
    if tls or not _is_loopback(endpoint.host.strip("[]")):
        local = f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"

    listener = admin_service_pb2.Listener(address=address if public else "")
    if tls:
        listener.tls, listener.certificate, listener.server_name = True, tls.own_certificate, tls.name
    for service, servicer in _SERVICES.items():
        server.add_generic_rpc_handlers([handlers(service, servicer(core, stopping, listener))])
        await checks.set(service.full_name, health_pb2.HealthCheckResponse.SERVING)
    health_pb2_grpc.add_HealthServicer_to_server(checks, server)
    described = CommentedReflection([*(s.full_name for s in _SERVICES), health.SERVICE_NAME, reflection.SERVICE_NAME])
    reflection_pb2_grpc.add_ServerReflectionServicer_to_server(described, server)
    await server.start()
    try:
        yield address, local
    finally:
        await checks.enter_graceful_shutdown()
        stopping.begin()
        await server.stop(_GRACE_SECONDS)


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _cannot_listen(address: str, cause: str) -> ServiceError:
    return invalid(f"cannot listen on {address}: {cause}; stop whatever holds it, or choose another with --listen")
