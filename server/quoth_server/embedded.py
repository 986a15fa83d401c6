"""Runs the server inside a client's process, for `Memory.open`.

Importing this module is quick, since a client that finds a running server needs none of the server's code.
"""

import asyncio
import atexit
import contextlib
import os
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from quoth.errors import for_reason
from quoth_server.data_folder import DataFolder
from quoth_server.domain.errors import ServiceError

_loops: dict[int, asyncio.AbstractEventLoop] = {}
_starting = threading.Lock()


class LocalServer(NamedTuple):
    """How a client on this machine reaches the server of a data folder."""

    address: str
    admin_key: str
    """Empty if the folder holds none."""


@contextlib.contextmanager
def open_folder(path: Path, *, create: bool, prefer_running: bool, settings: dict[str, Any]) -> Iterator[LocalServer]:
    """Serve a data folder until the block ends, or with `prefer_running` find the server that already serves it."""
    with contextlib.ExitStack() as stack:
        with as_client_errors():
            folder = DataFolder(path)
            address = folder.running_server() if prefer_running else None
            if address is None:
                embedded = EmbeddedServer(folder, create=create, settings=settings)
                stack.callback(embedded.close)
                address = embedded.server.local_address
            admin_key = folder.admin_key()
        yield LocalServer(address, admin_key)


@contextlib.contextmanager
def as_client_errors() -> Iterator[None]:
    """Raise the server's errors as the SDK's, for code that calls the server without going through gRPC."""
    try:
        yield
    except ServiceError as error:
        raise for_reason(error.reason.name, str(error)) from error.__cause__


class EmbeddedServer:
    """Listens on a free loopback port, and like any server answers only to a key."""

    def __init__(self, folder: DataFolder, *, create: bool, settings: dict[str, Any]) -> None:
        from quoth_server.server import serve
        from quoth_server.settings import Settings

        chosen = Settings.load(folder.path, **settings)
        role = "api" if chosen.role == "api" else "all"  # A worker would not answer its own client.
        unset = {"http": "", "tls": None, "tls_cert": None, "tls_key": None}
        private = chosen.model_copy(update={"listen": "127.0.0.1:0", "role": role, **unset})
        self._stack, self._loop, self._pid = contextlib.AsyncExitStack(), _shared_loop(), os.getpid()
        starting = self._stack.enter_async_context(serve(folder, private, create=create, public=False))
        started = asyncio.run_coroutine_threadsafe(starting, self._loop)
        try:
            self.server = started.result()
        finally:
            started.cancel()  # If the wait was interrupted.
        atexit.register(self.close)

    def close(self) -> None:
        atexit.unregister(self.close)
        if os.getpid() == self._pid:  # A forked child has this object, but not the thread that would answer.
            asyncio.run_coroutine_threadsafe(self._stack.aclose(), self._loop).result()


def _shared_loop() -> asyncio.AbstractEventLoop:
    """One loop for every embedded server in a process, because grpc.aio misbehaves with two."""
    from quoth_server.server import new_event_loop

    with _starting:
        if os.getpid() not in _loops:
            loop = _loops[os.getpid()] = new_event_loop()
            threading.Thread(target=loop.run_forever, name="quoth-server", daemon=True).start()
        return _loops[os.getpid()]
