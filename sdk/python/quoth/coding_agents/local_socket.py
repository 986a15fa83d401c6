"""A hook's quick way to a server on this machine: the HTTP API, over a Unix socket that only this user can reach.

Importing gRPC would take more time than all the rest of a hook. So `quoth serve` also answers on a socket whose name
follows from its loopback address, and a hook calls that with the standard library's HTTP client.
"""

import contextlib
import http.client
import json
import os
import re
import socket
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Json = dict[str, Any]

SOCKETS_PARENT = Path("/tmp")
"""Not TMPDIR, in which a hook and its server may differ."""

_LOOPBACK_ADDRESS = re.compile(r"\[?(?P<host>127\.0\.0\.1|localhost|::1)\]?:(?P<port>\d{1,5})")


class SocketCallError(Exception):
    """The call got no good answer. The caller repeats it over gRPC, which names the cause."""


def socket_path(address: str) -> Path | None:
    """Return the socket of the server at a gRPC address, or None if the address is not loopback.

    It is not in the data folder, which a hook that has only an address cannot find, and whose path may be longer
    than the hundred or so bytes that a socket's may be.
    """
    match = _LOOPBACK_ADDRESS.fullmatch(address)
    if match is None:
        return None
    family = "ipv6" if match["host"] == "::1" else "ipv4"
    return SOCKETS_PARENT / f"quoth-{os.geteuid()}" / f"{family}-{match['port']}.sock"


@contextlib.contextmanager
def bind(address: str) -> Iterator[socket.socket]:
    """Listen on the socket of the server that holds a gRPC address, and remove it when the block ends."""
    path = socket_path(address)
    if path is None:
        raise OSError(f"hooks do not take {address} for a loopback address")
    path.parent.mkdir(mode=0o700, exist_ok=True)
    _require_private(path.parent)
    path.unlink(missing_ok=True)  # The caller holds the address, so this can only be left from a killed server.
    try:
        with socket.create_server(str(path), family=socket.AF_UNIX) as listening_socket:
            yield listening_socket
    finally:
        path.unlink(missing_ok=True)


def call(path: Path, method: str, request: Json, *, key: str, timeout: float) -> Json:
    """Call a unary method of MemoryService, and return its response.

    Raises TimeoutError if the server is silent for `timeout` seconds, and SocketCallError for any other failure.
    """
    headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}
    connection = _UnixConnection(path, timeout)
    try:
        connection.request("POST", f"/quoth.v1.MemoryService/{method}", json.dumps(request), headers)
        response = connection.getresponse()
        body = response.read()
    except TimeoutError:
        raise
    except (OSError, ValueError, http.client.HTTPException) as error:  # ValueError: a key that no header can hold.
        raise SocketCallError from error
    finally:
        connection.close()

    if response.status != http.HTTPStatus.OK:
        raise SocketCallError
    try:
        message: Json = json.loads(body)
    except ValueError as error:
        raise SocketCallError from error
    return message


def _require_private(folder: Path) -> None:
    """Refuse a folder that is not this user's alone. In any other, a stranger's socket could collect keys."""
    status = folder.lstat()
    is_open_to_others = status.st_mode & 0o077
    if not stat.S_ISDIR(status.st_mode) or status.st_uid != os.geteuid() or is_open_to_others:
        raise PermissionError(f"{folder} is not a folder that only this user can open")


class _UnixConnection(http.client.HTTPConnection):
    """An HTTP connection to a Unix socket in a private folder."""

    def __init__(self, path: Path, timeout: float) -> None:
        super().__init__("localhost", timeout=timeout)
        self._path = path

    def connect(self) -> None:
        _require_private(self._path.parent)
        self.sock = socket.socket(socket.AF_UNIX)
        self.sock.settimeout(self.timeout)
        self.sock.connect(str(self._path))
