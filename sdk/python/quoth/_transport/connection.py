"""The channel to a server: credentials, deadlines, retries and typed errors."""

import ipaddress
import random
import threading
import time
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import grpc
from google.protobuf.message import Message

from quoth._transport.cancellation import current, stopped_by
from quoth.errors import QuothError, RateLimitedError, UnavailableError, for_reason, invalid
from quoth.v1 import (
    admin_service_pb2_grpc,
    document_service_pb2_grpc,
    dynamics_service_pb2_grpc,
    job_service_pb2_grpc,
    knowledge_service_pb2_grpc,
    memory_service_pb2_grpc,
    webhook_service_pb2_grpc,
)

PAGE = 1000
"""The most items that the server gives on a page, or takes in one request."""

# A server that has never answered is more likely a wrong address than one that is restarting.
_RETRY_SECONDS_AT_FIRST = 2.0
_RETRY_SECONDS = 30.0
_LONGEST_WAIT_SECONDS = 60
_OPTIONS: tuple[tuple[str, int | str], ...] = (
    ("grpc.max_receive_message_length", 64 * 1024 * 1024),
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 1000),
    ("grpc.use_local_subchannel_pool", 1),  # Or a new client inherits another's backoff.
    ("grpc.keepalive_time_ms", 30_000),
    ("grpc.http2.max_pings_without_data", 0),
    ("SingleThreadedUnaryStream", 1),  # Saves starting a thread for each recall.
)


@dataclass(frozen=True, slots=True)
class Access:
    """What another process needs, besides the address, to make the same connection."""

    key: str = field(repr=False)
    roots: bytes | None
    server_name: str


class Connection:
    def __init__(
        self,
        address: str,
        key: str,
        *,
        tls: bool | None = None,
        ca: str | Path | bytes | None = None,
        server_name: str | None = None,
        timeout: float | None,
        retry_for: float | None = None,
    ) -> None:
        loopback, key = is_loopback(address), key.strip()
        if not (key.isascii() and key.isprintable()):
            raise for_reason("BAD_KEY", "the key holds characters that no key has; copy it again")
        self.address, self.timeout, self._retry_for = address, timeout, retry_for
        self.tls = (ca is not None or bool(server_name) or not loopback) if tls is None else tls
        self._metadata = (("authorization", f"Bearer {key}"),) if key else ()
        self.access = Access(key, _roots(ca) if self.tls else None, server_name or "")
        self._answered = self._closed = False
        options = [*_OPTIONS, ("grpc.enable_http_proxy", int(not loopback))]
        if self.tls:
            if server_name:
                options.append(("grpc.ssl_target_name_override", server_name))
            self._channel = grpc.secure_channel(address, grpc.ssl_channel_credentials(self.access.roots), options)
        else:
            self._channel = grpc.insecure_channel(address, options)
        self.memory: Any = memory_service_pb2_grpc.MemoryServiceStub(self._channel)
        self.knowledge: Any = knowledge_service_pb2_grpc.KnowledgeServiceStub(self._channel)
        self.documents: Any = document_service_pb2_grpc.DocumentServiceStub(self._channel)
        self.dynamics: Any = dynamics_service_pb2_grpc.DynamicsServiceStub(self._channel)
        self.jobs: Any = job_service_pb2_grpc.JobServiceStub(self._channel)
        self.webhooks: Any = webhook_service_pb2_grpc.WebhookServiceStub(self._channel)
        self.admin: Any = admin_service_pb2_grpc.AdminServiceStub(self._channel)

    def close(self) -> None:
        self._closed = True
        self._channel.close()

    def call(self, method: Any, request: Message, *, retry: bool = True) -> Any:
        """A unary call under the connection's timeout. Pass `retry=False` if doing it twice would differ."""
        return self.call_within(self.timeout, method, request, retry=retry)

    def call_within(self, timeout: float | None, method: Any, request: Message, *, retry: bool = True) -> Any:
        attempts = Attempts(self, timeout)
        while True:
            try:
                self._check_open()
                if cancellation := current.get():
                    future = method.future(request, timeout=attempts.time_left, metadata=self._metadata)
                    with stopped_by(cancellation, future.cancel):
                        response = future.result()
                else:
                    response = method(request, timeout=attempts.time_left, metadata=self._metadata)
            except grpc.RpcError as error:
                attempts.failed(self._typed(error), retry=retry)
            except grpc.FutureCancelledError:
                raise QuothError("the call was cancelled", "CLOSED") from None
            else:
                self._answered = True
                return response

    def stream(self, method: Any, request: Message | Iterator[Message], timeout: float | None) -> Generator[Any]:
        """One attempt at a streaming call, which is cancelled when the iterator is closed."""
        self._check_open()
        call = method(request, timeout=timeout, metadata=self._metadata)
        try:
            with stopped_by(current.get(), call.cancel):
                for response in call:
                    self._answered = True
                    yield response
        except grpc.RpcError as error:
            raise self._typed(error) from None

    def pages(self, method: Any, request: Any, items: Callable[[Any], Iterator[Any]]) -> Generator[Any]:
        while True:
            response = self.call(method, request)
            yield from items(response)
            if not response.next_page_token:
                return
            request.page_token = response.next_page_token

    @property
    def patience(self) -> float:
        """For how many seconds an outage is retried."""
        if self._retry_for is not None:
            return self._retry_for
        return _RETRY_SECONDS if self._answered else _RETRY_SECONDS_AT_FIRST

    def _check_open(self) -> None:
        if self._closed:
            raise QuothError("this Memory is closed; open or connect again", "CLOSED")

    def _typed(self, error: Any) -> QuothError:
        self._check_open()
        code, details = error.code(), error.details() or ""
        trailers = dict(error.trailing_metadata() or ())
        if reason := trailers.get("quoth-reason"):
            self._answered, typed = True, for_reason(reason, details)
            typed.request_id, wait = trailers.get("x-request-id"), trailers.get("quoth-retry-after-ms")
            typed.retry_after = int(wait) / 1000 if wait else None
            return typed
        if code is grpc.StatusCode.DEADLINE_EXCEEDED:
            return for_reason("DEADLINE", f"{self.address} did not answer in time; try again, or raise the timeout")
        if code is grpc.StatusCode.RESOURCE_EXHAUSTED:
            return for_reason("LIMIT_EXCEEDED", f"the request is too large ({details}); the limit is 16 MiB")
        # A server cancels the calls that outlast its grace when it stops.
        if code in (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.CANCELLED):
            cause = details.rpartition(": ")[2].strip()[:200]
            expects = "that it uses TLS with a certificate that you trust" if self.tls else "that it does not need TLS"
            advice = f"start it with quoth serve, or check the address and {expects}"
            return for_reason("UNREACHABLE", f"cannot reach a Quoth server at {self.address} ({cause}); {advice}")
        return QuothError(f"{self.address} answered {code.name} ({details}); check that it is a Quoth server")


class Attempts:
    """The deadline and the backoff of one operation."""

    def __init__(self, connection: Connection, timeout: float | None) -> None:
        self._connection = connection
        self._deadline = None if timeout is None else time.monotonic() + timeout
        self.progressed()

    @property
    def time_left(self) -> float | None:
        return None if self._deadline is None else self._deadline - time.monotonic()

    def progressed(self) -> None:
        """A later outage is a new one."""
        self._outage: float | None = None
        self._delay = 0.05

    def failed(self, error: QuothError, *, retry: bool = True) -> None:
        """Wait until it is time to try again, or raise `error`."""
        now = time.monotonic()
        self._outage = self._outage or now
        give_up = min(self._outage + self._connection.patience, self._deadline or float("inf"))
        delay, self._delay = self._delay * random.uniform(0.5, 1.5), min(self._delay * 2, 1.0)
        if isinstance(error, RateLimitedError) and error.retry_after and self._connection.patience:
            # Nothing was done, so any call may go again. Callers who were refused together must not return together.
            self._outage, delay = None, error.retry_after + random.uniform(0, min(delay, error.retry_after * 4))
            if error.retry_after > _LONGEST_WAIT_SECONDS or (self._deadline and now + delay >= self._deadline):
                raise error from None
        elif not (retry and isinstance(error, UnavailableError)) or now + delay >= give_up:
            raise error from None
        cancellation = current.get()
        if (cancellation.requested if cancellation else threading.Event()).wait(delay):
            raise error from None


def is_loopback(address: str) -> bool:
    """Raises if it is not HOST:PORT."""
    try:
        parts = urlsplit(f"//{address}")
        host, port = parts.hostname, parts.port
    except ValueError:
        host = port = None
    if not host or port is None or "/" in address:
        raise invalid(f"{address!r} is not a server's address; give HOST:PORT, such as 127.0.0.1:50051")
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _roots(ca: str | Path | bytes | None) -> bytes | None:
    try:
        return ca if ca is None or isinstance(ca, bytes) else Path(ca).read_bytes()
    except OSError as error:
        raise invalid(f"cannot read the certificate {error.filename}: {error.strerror}") from None
