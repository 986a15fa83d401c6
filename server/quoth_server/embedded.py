"""The server inside a client's process, for `Memory.open`."""

import asyncio
import atexit
import contextlib
import os
import threading
from typing import Any

from quoth_server.folder import Folder
from quoth_server.serving import new_event_loop, serve
from quoth_server.settings import Settings

_loops: dict[int, asyncio.AbstractEventLoop] = {}
_starting = threading.Lock()


class EmbeddedServer:
    """Listens on a free loopback port, and like any server answers only to a key."""

    def __init__(self, folder: Folder, *, create: bool, settings: dict[str, Any]) -> None:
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
    with _starting:
        if os.getpid() not in _loops:
            loop = _loops[os.getpid()] = new_event_loop()
            threading.Thread(target=loop.run_forever, name="quoth-server", daemon=True).start()
        return _loops[os.getpid()]
