"""The files in `static`, under a policy that lets a page load nothing else.

POST /console/pairing: what `quoth pair` prints.

GET /console/export?scope=NAME&half=SECRET: ExportScope as a download.

The console's paths.
"""

import asyncio
import hashlib
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit

from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from quoth.pairing import DEVICE_NAME, Pairing
from quoth.v1.memory_service_pb2 import DESCRIPTOR, ExportScopeRequest
from quoth_server.access.sessions import SessionSecret
from quoth_server.api.grpc_server import BoundServer
from quoth_server.api.http import context
from quoth_server.api.http.context import HttpContext
from quoth_server.api.http.cookies import OriginPolicy
from quoth_server.api.middleware import Servicer
from quoth_server.console import auth, importing
from quoth_server.console.auth import ConsoleAuth, fields
from quoth_server.domain import identifiers
from quoth_server.domain.errors import Reason, ServiceError

_FOLDER = Path(__file__).with_name("static")
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data: blob:; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
)
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "Cache-Control": "no-cache",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
}
# Not from `mimetypes`, which believes the machine, and some machines call JavaScript text/plain.
_TYPES = {
    ".html": "text/html",
    ".js": "text/javascript",
    ".css": "text/css",
    ".svg": "image/svg+xml",
    ".png": "image/png",
}


def static_file(request: Request) -> Response:
    """Tagged by its content, since files from a wheel all have the same date."""
    name = request.path_params.get("name", "index.html")
    file = _FOLDER / name
    if not (name.isprintable() and file.suffix in _TYPES and _is_inside(file)):
        raise ServiceError(Reason.NOT_FOUND, "the console has no such file")
    content = file.read_bytes()
    headers = {**_HEADERS, "ETag": f'"{hashlib.sha256(content).hexdigest()[:32]}"'}
    if headers["ETag"] in request.headers.get("if-none-match", ""):
        return Response(status_code=304, headers=headers)
    return Response(content, headers=headers, media_type=_TYPES[file.suffix])


def _is_inside(file: Path) -> bool:
    try:
        return ".." not in file.relative_to(_FOLDER).parts and file.is_file()
    except (ValueError, OSError):
        return False


async def pair(visitors: ConsoleAuth, exchange: HttpContext) -> Response:
    await visitors.admit(exchange)
    given, listener = await fields(exchange, "scope", "address", "name"), visitors.shared.listener
    address, name = identifiers.label(given.get("address", "").strip(), "address"), given.get("name") or DEVICE_NAME
    # A proxy that gives the console its TLS is taken to do the same for gRPC, as deploy/nginx.conf does.
    proxied = not listener.tls and exchange.guard.is_secure(exchange.request)
    if proxied and not address:
        host = exchange.request.headers["host"]
        address = host if urlsplit(f"//{host}").port else f"{host}:443"
    with visitors.client(exchange) as memory:
        pairing = await asyncio.to_thread(Pairing.create, memory, given.get("scope", ""), address=address, name=name)
    pairing = replace(pairing, tls=pairing.tls or proxied)
    qr = await asyncio.to_thread(lambda: pairing.qr_code().png_data_uri(scale=8))
    return JSONResponse({"link": pairing.link, "qr": qr, "key_id": pairing.key_id, "note": pairing.warning})


_SERVICE = DESCRIPTOR.services_by_name["MemoryService"]
_NOT_IN_FILE_NAMES = re.compile(r"[^\w .-]|^\.")


class Download(HttpContext):
    def session(self) -> SessionSecret:
        """A link can send no header. The server logs no query."""
        return self.guard.session(self.request)._replace(page=self.request.query_params.get("half", ""))

    async def write(self, message: Any) -> None:
        await self.chunk("".join(f"{line}\n" for line in message.lines))

    async def keep_alive(self) -> None:
        """Whatever it sent would be in the file."""

    async def break_off(self, error: ServiceError) -> None:
        """The response is left unfinished, so that the browser calls the download failed."""


async def export(listening: BoundServer, download: HttpContext) -> None:
    scope = download.request.query_params.get("scope", "")
    name = _NOT_IN_FILE_NAMES.sub("_", scope)
    download.headers = {
        "content-type": "application/x-ndjson",
        "content-disposition": f"attachment; filename*=UTF-8''{quote(name)}.quoth.jsonl",
        "cross-origin-resource-policy": "same-origin",
    }

    async def request() -> ExportScopeRequest:
        await download.body(0)
        download.begin()
        return ExportScopeRequest(scope=scope)

    await listening.servicers[_SERVICE].serve(_SERVICE.methods_by_name["ExportScope"], download, request)


@dataclass(frozen=True, slots=True)
class _Endpoint:
    handler: Callable[[HttpContext], Awaitable[Response | None]]
    guard: OriginPolicy
    kind: type[HttpContext] = HttpContext

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        exchange = self.kind(Request(scope, receive), send, self.guard)
        await exchange.run(partial(self.handler, exchange))


def routes(shared: Servicer, listening: BoundServer, guard: OriginPolicy, folder: Path) -> list[Route]:
    def page(request: Request) -> Response:
        try:
            guard.check_host(request)
            return static_file(request)
        except ServiceError as error:
            return context.error_response(error)

    core, visitors = shared.app, ConsoleAuth(shared, listening.local_address)
    endpoints = {
        ("POST", "session"): _Endpoint(partial(auth.sign_in, core), guard),
        ("GET", "session"): _Endpoint(partial(auth.look, core), guard),
        ("DELETE", "session"): _Endpoint(partial(auth.sign_out, core), guard),
        ("POST", "import"): _Endpoint(importing.Importer(visitors, folder), guard),
        ("POST", "pairing"): _Endpoint(partial(pair, visitors), guard),
        ("GET", "export"): _Endpoint(partial(export, listening), guard, Download),
    }
    calls = (Route(f"/console/{name}", endpoint, methods=[method]) for (method, name), endpoint in endpoints.items())
    return [Route("/", page), Route("/console/static/{name:path}", page), *calls]
