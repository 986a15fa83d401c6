"""One RPC over HTTP: JSON in, and JSON or server-sent events out.

The HTTP server, on the event loop that serves gRPC.
"""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from typing import Any

import uvicorn
from google.protobuf import json_format
from google.protobuf.descriptor import MethodDescriptor, ServiceDescriptor
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import BaseRoute, Route
from starlette.types import Receive, Scope, Send

from quoth_server.api.addresses import Address
from quoth_server.api.http import context, openapi
from quoth_server.api.http.context import INLINE_BYTES, HttpContext, as_json
from quoth_server.api.http.cookies import OriginPolicy
from quoth_server.api.middleware import GRACE_SECONDS, Servicer, not_ready_reason
from quoth_server.api.tls import Tls
from quoth_server.domain import limits
from quoth_server.domain.errors import first_line, invalid


class Gateway:
    def __init__(self, servicer: Servicer, method: MethodDescriptor, guard: OriginPolicy) -> None:
        self._servicer, self._method, self._guard = servicer, method, guard

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        exchange = HttpContext(Request(scope, receive), send, self._guard)

        async def request() -> Message:
            exchange.begin(messages := await self._messages(exchange))
            return messages[0]

        async def serve() -> Response | None:
            response = await self._servicer.serve(self._method, exchange, request)
            return Response(await as_json(response), media_type="application/json") if response else None

        await exchange.run(serve)

    async def _messages(self, exchange: HttpContext) -> list[Message]:
        body = await exchange.body(limits.MESSAGE_BYTES // 2**20)
        texts = body.splitlines() if self._method.client_streaming else [body]

        def parse() -> list[Message]:
            return [self._parse(text) for text in [text for text in texts if text.strip()] or [b"{}"]]

        messages: list[Any] = parse() if len(body) < INLINE_BYTES else await asyncio.to_thread(parse)
        if (resumed := exchange.request.headers.get("last-event-id")) and hasattr(messages[0], "cursor"):
            messages[0].cursor = resumed
        return messages

    def _parse(self, text: bytes) -> Message:
        kind = self._method.input_type
        try:
            if not (decoded := text.decode("utf-8-sig")).lstrip().startswith("{"):
                raise ValueError("it must be one JSON object")
            return json_format.Parse(decoded, GetMessageClass(kind)())
        except (json_format.ParseError, ValueError) as error:
            place = "a line of the body" if self._method.client_streaming else "the body"
            raise invalid(f"{place} is not a {kind.name}: {first_line(error)}; see /openapi.json") from None


class _Server(uvicorn.Server):
    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # They are the whole process's to handle.


@contextlib.asynccontextmanager
async def listen(
    shared: Servicer,
    servicers: Mapping[ServiceDescriptor, Servicer],
    wanted: Address,
    tls: Tls | None,
    guard: OriginPolicy,
    console: Sequence[BaseRoute],
) -> AsyncIterator[str]:
    """Give its URL."""
    config = uvicorn.Config(
        _application(shared, servicers, guard, console),
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=False,
        timeout_graceful_shutdown=GRACE_SECONDS,
        ssl_certfile=tls.certificate_file if tls else None,
        ssl_keyfile=tls.key_file if tls else None,
    )
    config.load()
    with wanted.bind() as bound:
        server, port = _Server(config), bound.getsockname()[1]
        running = asyncio.create_task(server.serve([bound]))
        try:
            yield f"{'https' if tls else 'http'}://{wanted._replace(port=port)}"
        finally:
            server.should_exit = True
            await running


def _application(
    shared: Servicer, servicers: Mapping[ServiceDescriptor, Servicer], guard: OriginPolicy, console: Sequence[BaseRoute]
) -> Starlette:
    document = openapi.document(list(servicers))

    async def described(_: Request) -> Response:
        return JSONResponse(document)

    async def alive(_: Request) -> Response:
        return PlainTextResponse("alive\n")

    async def ready(_: Request) -> Response:
        problem = await not_ready_reason(shared.app.database, shared.stopping)
        return PlainTextResponse(f"{problem or 'ready'}\n", 503 if problem else 200)

    async def measured(_: Request) -> Response:
        return Response(await shared.metrics.exposition(), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    pages = {"/openapi.json": described, "/healthz": alive, "/readyz": ready, "/metrics": measured}
    calls = [
        Route(openapi.path(method), Gateway(servicer, method, guard), methods=["POST"])
        for service, servicer in servicers.items()
        for method in service.methods
    ]
    unrouted = dict.fromkeys((404, 405), context.unrouted)
    routes = [*calls, *(Route(*page) for page in pages.items()), *console]
    application = Starlette(routes=routes, exception_handlers={**unrouted})
    application.router.redirect_slashes = False
    return application
