"""The HTTP server, on the event loop that serves gRPC."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence

import uvicorn
from google.protobuf.descriptor import ServiceDescriptor
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import BaseRoute, Route

from quoth_server.api.addresses import Address
from quoth_server.api.calls import GRACE_SECONDS, Servicer
from quoth_server.api.http import failures, openapi
from quoth_server.api.http.browsers import Guard
from quoth_server.api.http.gateway import Gateway
from quoth_server.api.readiness import obstacle
from quoth_server.api.tls import Tls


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
    guard: Guard,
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
    shared: Servicer, servicers: Mapping[ServiceDescriptor, Servicer], guard: Guard, console: Sequence[BaseRoute]
) -> Starlette:
    document = openapi.document(list(servicers))

    async def described(_: Request) -> Response:
        return JSONResponse(document)

    async def alive(_: Request) -> Response:
        return PlainTextResponse("alive\n")

    async def ready(_: Request) -> Response:
        problem = await obstacle(shared.core.database, shared.stopping)
        return PlainTextResponse(f"{problem or 'ready'}\n", 503 if problem else 200)

    async def measured(_: Request) -> Response:
        return Response(await shared.metrics.exposition(), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    pages = {"/openapi.json": described, "/healthz": alive, "/readyz": ready, "/metrics": measured}
    calls = [
        Route(openapi.path(method), Gateway(servicer, method, guard), methods=["POST"])
        for service, servicer in servicers.items()
        for method in service.methods
    ]
    unrouted = dict.fromkeys((404, 405), failures.unrouted)
    routes = [*calls, *(Route(*page) for page in pages.items()), *console]
    application = Starlette(routes=routes, exception_handlers={**unrouted})
    application.router.redirect_slashes = False
    return application
