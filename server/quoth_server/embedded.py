"""Runs the server inside a client's process, for `Memory.open`.

Importing this module is quick, since a client that finds a running server needs none of the server's code.
"""

import asyncio
import atexit
import contextlib
import os
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from quoth.errors import for_reason
from quoth_server.data_folder import DataFolder
from quoth_server.domain.errors import ServiceError

_loop_by_pid: dict[int, asyncio.AbstractEventLoop] = {}
_loop_lock = threading.Lock()


class LocalServer(NamedTuple):
    """How a client on this machine reaches the server of a data folder."""

    address: str
    admin_key: str
    """Empty if the folder holds none."""
    close: Callable[[], None]
    """Stops the server, if it was started for this client."""


def open_folder(
    path: Path, *, create: bool, prefer_running: bool, settings: dict[str, Any]
) -> contextlib.closing[LocalServer]:
    """Start a server on a data folder, or with `prefer_running` find the one that already serves it.

    This is no generator, since dropping one would stop a server whose scopes the program still uses.
    """
    with as_client_errors():
        folder = DataFolder(path)
        running_address = folder.running_server() if prefer_running else None
        if running_address:
            return contextlib.closing(LocalServer(running_address, folder.admin_key(), close=lambda: None))
        server = _EmbeddedServer(folder, create=create, overrides=settings)
        return contextlib.closing(LocalServer(server.address, folder.admin_key(), close=server.close))


@contextlib.contextmanager
def as_client_errors() -> Iterator[None]:
    """Raise the server's errors as the SDK's, for code that calls the server without going through gRPC."""
    try:
        yield
    except ServiceError as error:
        raise for_reason(error.reason.name, str(error)) from error.__cause__


class _EmbeddedServer:
    """A server on a background thread. It listens on a free loopback port, and like any other answers only to a key."""

    def __init__(self, folder: DataFolder, *, create: bool, overrides: dict[str, Any]) -> None:
        from quoth_server.server import serve
        from quoth_server.settings import Settings

        settings = Settings.load(folder.path, **overrides)
        private_settings = settings.model_copy(
            update={
                "listen": "127.0.0.1:0",
                "role": "api" if settings.role == "api" else "all",  # A worker would not answer its own client.
                "http": "",
                "tls": None,
                "tls_cert": None,
                "tls_key": None,
            }
        )
        self._stack = contextlib.AsyncExitStack()
        self._loop = _shared_loop()
        self._pid = os.getpid()

        start = self._stack.enter_async_context(serve(folder, private_settings, create=create, public=False))
        started = asyncio.run_coroutine_threadsafe(start, self._loop)
        try:
            self.address = started.result().local_address
        finally:
            started.cancel()  # In case the wait was interrupted.
        atexit.register(self.close)

    def close(self) -> None:
        """Stop the server, and wait until it has stopped."""
        atexit.unregister(self.close)
        if os.getpid() == self._pid:  # A forked child has this object, but not the thread that would answer.
            asyncio.run_coroutine_threadsafe(self._stack.aclose(), self._loop).result()


def _shared_loop() -> asyncio.AbstractEventLoop:
    """Return the one event loop of this process's embedded servers. grpc.aio misbehaves with two."""
    from quoth_server.server import new_event_loop

    pid = os.getpid()
    with _loop_lock:
        if pid not in _loop_by_pid:
            _loop_by_pid[pid] = new_event_loop()
            threading.Thread(target=_loop_by_pid[pid].run_forever, name="quoth-server", daemon=True).start()
        return _loop_by_pid[pid]
