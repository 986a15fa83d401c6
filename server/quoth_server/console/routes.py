"""The console's routes, with the handlers for its static files, for pairing a device and for downloading an export."""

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

from quoth.pairing import DEFAULT_DEVICE_NAME, Pairing
from quoth.v1.admin_service_pb2 import Listener
from quoth.v1.memory_service_pb2 import DESCRIPTOR, ExportScopeRequest
from quoth_server.access.sessions import SessionSecret
from quoth_server.api.grpc_server import BoundServer
from quoth_server.api.http.context import HttpContext, error_response
from quoth_server.api.http.cookies import OriginPolicy
from quoth_server.api.middleware import Servicer
from quoth_server.console.auth import ConsoleAuth, get_sign_in_status, read_json_fields, sign_in, sign_out
from quoth_server.console.importing import ImportHandler
from quoth_server.domain import identifiers
from quoth_server.domain.errors import Reason, ServiceError

_Handler = Callable[[HttpContext], Awaitable[Response | None]]

_STATIC_FOLDER = Path(__file__).with_name("static")

_CONTENT_SECURITY_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data: blob:; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
)
"""It lets a page load nothing from anywhere but this server."""
_STATIC_HEADERS = {
    "Content-Security-Policy": _CONTENT_SECURITY_POLICY,
    "Cache-Control": "no-cache",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
}
# Not from `mimetypes`, which believes the machine, and some machines call JavaScript text/plain.
_MEDIA_TYPES = {
    ".html": "text/html",
    ".js": "text/javascript",
    ".css": "text/css",
    ".svg": "image/svg+xml",
    ".png": "image/png",
}

_MEMORY_SERVICE = DESCRIPTOR.services_by_name["MemoryService"]
_UNSAFE_IN_FILE_NAME = re.compile(r"[^\w .-]|^\.")
_QR_PIXELS_PER_SQUARE = 8


def build_routes(
    base_servicer: Servicer, grpc_server: BoundServer, origin_policy: OriginPolicy, data_folder: Path
) -> list[Route]:
    """Return the console's routes, for the HTTP server to serve beside the API's."""
    app = base_servicer.app
    auth = ConsoleAuth(app, grpc_server.local_address)

    def get_static_file(request: Request) -> Response:
        try:
            origin_policy.check_host(request)
            return _static_file_response(request)
        except ServiceError as error:
            return error_response(error)

    def route(method: str, path: str, handler: _Handler, context_class: type[HttpContext] = HttpContext) -> Route:
        return Route(path, _Endpoint(handler, origin_policy, context_class), methods=[method])

    return [
        Route("/", get_static_file),
        Route("/console/static/{name:path}", get_static_file),
        route("POST", "/console/session", partial(sign_in, app)),
        route("GET", "/console/session", partial(get_sign_in_status, app)),
        route("DELETE", "/console/session", partial(sign_out, app)),
        route("POST", "/console/import", ImportHandler(auth, base_servicer.shutdown, data_folder)),
        route("POST", "/console/pairing", partial(_pair_device, auth, base_servicer.listener)),
        route("GET", "/console/export", partial(_download_export, grpc_server), _DownloadContext),
    ]


@dataclass(frozen=True, slots=True)
class _Endpoint:
    """An ASGI endpoint that runs a handler with a new context for each request."""

    handler: _Handler
    origin_policy: OriginPolicy
    context_class: type[HttpContext]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Serve one request."""
        context = self.context_class(Request(scope, receive), send, self.origin_policy)
        await context.run(partial(self.handler, context))


def _static_file_response(request: Request) -> Response:
    """Return the file in `static` that a request names, or 304 if the browser has it already.

    The ETag is a hash of the content, since the files from a wheel all have the same date.
    """
    name = request.path_params.get("name", "index.html")
    file = _STATIC_FOLDER / name
    if not (name.isprintable() and file.suffix in _MEDIA_TYPES and _is_static_file(file)):
        raise ServiceError(Reason.NOT_FOUND, "the console has no such file")

    content = file.read_bytes()
    etag = f'"{hashlib.sha256(content).hexdigest()[:32]}"'
    headers = {**_STATIC_HEADERS, "ETag": etag}
    if etag in request.headers.get("if-none-match", ""):
        return Response(status_code=304, headers=headers)
    return Response(content, headers=headers, media_type=_MEDIA_TYPES[file.suffix])


def _is_static_file(file: Path) -> bool:
    """Return whether a path is a file inside the `static` folder."""
    try:
        return ".." not in file.relative_to(_STATIC_FOLDER).parts and file.is_file()
    except (ValueError, OSError):
        return False


async def _pair_device(auth: ConsoleAuth, listener: Listener, context: HttpContext) -> Response:
    """Handle POST /console/pairing: make a key for a device, and return the link and QR code, as `quoth pair` does."""
    await auth.admit(context)
    fields = await read_json_fields(context, "scope", "address", "name")
    scope = fields.get("scope", "")
    address = identifiers.check_label(fields.get("address", "").strip(), "address")
    device_name = fields.get("name") or DEFAULT_DEVICE_NAME

    # A proxy that gives the console its TLS is taken to do the same for gRPC, as deploy/nginx.conf does.
    behind_tls_proxy = not listener.tls and context.origin_policy.is_secure(context.request)
    if behind_tls_proxy and not address:
        host = context.request.headers["host"]
        address = host if urlsplit(f"//{host}").port else f"{host}:443"

    with auth.client(context) as memory:
        pairing = await asyncio.to_thread(Pairing.create, memory, scope, address=address, name=device_name)
    pairing = replace(pairing, tls=pairing.tls or behind_tls_proxy)
    qr_uri = await asyncio.to_thread(lambda: pairing.qr_code().png_data_uri(scale=_QR_PIXELS_PER_SQUARE))
    return JSONResponse({"link": pairing.link, "qr": qr_uri, "key_id": pairing.key_id, "note": pairing.warning})


class _DownloadContext(HttpContext):
    """A context that sends ExportScope's stream as a plain file, and not as events."""

    def console_session_secret(self) -> SessionSecret:
        """Return the console session's secret, with the page's part taken from the query.

        A download is a link, which can send no header. The server logs no query.
        """
        page_part = self.request.query_params.get("half", "")
        return self.origin_policy.read_session_secret(self.request)._replace(page=page_part)

    async def write(self, message: Any) -> None:
        """Send the lines of an ExportScopeResponse."""
        await self.send_chunk("".join(f"{line}\n" for line in message.lines))

    async def send_keep_alive(self) -> None:
        """Send nothing, since whatever was sent would be in the file."""

    async def abort_stream(self, error: ServiceError) -> None:
        """Leave the response unfinished, so that the browser reports the download as failed."""


async def _download_export(grpc_server: BoundServer, context: HttpContext) -> None:
    """Handle GET /console/export?scope=NAME&half=SECRET: send a scope's export as a download."""
    scope = context.request.query_params.get("scope", "")
    file_stem = _UNSAFE_IN_FILE_NAME.sub("_", scope)
    context.stream_headers = {
        "content-type": "application/x-ndjson",
        "content-disposition": f"attachment; filename*=UTF-8''{quote(file_stem)}.quoth.jsonl",
        "cross-origin-resource-policy": "same-origin",
    }

    async def get_request() -> ExportScopeRequest:
        await context.read_body(max_mebibytes=0)
        context.mark_body_read()
        return ExportScopeRequest(scope=scope)

    servicer = grpc_server.servicers[_MEMORY_SERVICE]
    await servicer.serve(_MEMORY_SERVICE.methods_by_name["ExportScope"], context, get_request)
