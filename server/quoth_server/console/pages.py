"""The files in `static`, under a policy that lets a page load nothing else."""

import hashlib
from pathlib import Path

from starlette.requests import Request
from starlette.responses import Response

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


def page(request: Request) -> Response:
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
