"""The console's paths."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from quoth_server.api.calls import Servicer
from quoth_server.api.http import failures
from quoth_server.api.http.browsers import Guard
from quoth_server.api.http.exchange import Exchange
from quoth_server.api.listener import Listening
from quoth_server.console import exporting, importing, pages, pairing, signing_in
from quoth_server.console.visits import Visitors
from quoth_server.domain.errors import ServiceError


@dataclass(frozen=True, slots=True)
class _Endpoint:
    handler: Callable[[Exchange], Awaitable[Response | None]]
    guard: Guard
    kind: type[Exchange] = Exchange

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        exchange = self.kind(Request(scope, receive), send, self.guard)
        await exchange.run(partial(self.handler, exchange))


def routes(shared: Servicer, listening: Listening, guard: Guard, folder: Path) -> list[Route]:
    def page(request: Request) -> Response:
        try:
            guard.check_host(request)
            return pages.page(request)
        except ServiceError as error:
            return failures.response(error)

    core, visitors = shared.core, Visitors(shared, listening.local_address)
    endpoints = {
        ("POST", "session"): _Endpoint(partial(signing_in.sign_in, core), guard),
        ("GET", "session"): _Endpoint(partial(signing_in.look, core), guard),
        ("DELETE", "session"): _Endpoint(partial(signing_in.sign_out, core), guard),
        ("POST", "import"): _Endpoint(importing.Importer(visitors, folder), guard),
        ("POST", "pairing"): _Endpoint(partial(pairing.pair, visitors), guard),
        ("GET", "export"): _Endpoint(partial(exporting.export, listening), guard, exporting.Download),
    }
    calls = (Route(f"/console/{name}", endpoint, methods=[method]) for (method, name), endpoint in endpoints.items())
    return [Route("/", page), Route("/console/static/{name:path}", page), *calls]
