"""A whole server: the data folder, the core and the listeners."""

import asyncio
import contextlib
import gc
import logging
import signal
import sys
from collections.abc import AsyncIterator, Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from quoth.v1.admin_service_pb2 import Listener
from quoth_server import logs
from quoth_server.api import tls
from quoth_server.api.addresses import Address
from quoth_server.api.grpc_server import BoundServer, listen
from quoth_server.api.metrics import Metrics
from quoth_server.api.middleware import Servicer, ShutdownSignal
from quoth_server.app import App, open_app
from quoth_server.data_folder import DataFolder
from quoth_server.settings import Settings

if TYPE_CHECKING:
    from starlette.routing import Route

    from quoth_server.api.http.cookies import OriginPolicy


log = logging.getLogger(__name__)

ConsoleRoutes = Callable[[Servicer, BoundServer, "OriginPolicy", Path], "list[Route]"]
"""Builds the console's HTTP routes. The console is a client of the server, so the caller passes it in."""

_DEAF = BoundServer("", "", {})


def new_event_loop() -> asyncio.AbstractEventLoop:
    """uvloop takes a twentieth off a recall, whose many hand-overs between threads each wake the loop."""
    if sys.platform == "win32":
        return asyncio.new_event_loop()
    import uvloop

    return uvloop.new_event_loop()


@dataclass(frozen=True, slots=True)
class Server:
    app: App
    address: str
    """Empty for a worker."""
    local_address: str
    """Where a program on this machine reaches it without TLS."""
    http_url: str


@contextlib.asynccontextmanager
async def serve(
    folder: DataFolder,
    settings: Settings,
    *,
    create: bool = True,
    public: bool = True,
    console: ConsoleRoutes | None = None,
) -> AsyncIterator[Server]:
    """Serve until the block ends, then stop gracefully. Only a `public` server tells its callers where it listens."""
    # First, so that a port in use is reported before any model is fetched.
    secure = tls.from_files(settings.tls_cert, settings.tls_key) if settings.tls_cert and settings.tls_key else None
    protected = bool(secure or settings.tls or settings.insecure)
    address = None if settings.role == "worker" else Address.checked(settings.listen, "--listen", protected)
    web = Address.checked(settings.http, "--http", protected or not address) if settings.http else None
    url = settings.database.get_secret_value()
    async with folder.open(url, create=create, keyed=bool(address)) as database, contextlib.AsyncExitStack() as stack:
        if settings.tls == "auto":
            secure = await asyncio.to_thread(tls.self_signed, folder)
        core = await stack.enter_async_context(open_app(database, settings))
        shared, listening, http_url = (
            Servicer(core, ShutdownSignal(), Listener(), Metrics(core), settings.log_calls),
            _DEAF,
            "",
        )
        if address:
            listening = await stack.enter_async_context(listen(shared, address, secure, public))
        if web:
            # Here, since their libraries are slow to import.
            from quoth_server.api.http.cookies import OriginPolicy
            from quoth_server.api.http.gateway import listen as listen_http

            guard = OriginPolicy(web.host, settings.console_urls)
            console_routes = console(shared, listening, guard, folder.path) if console and address else []
            http = listen_http(shared, listening.servicers, web, secure, guard, console_routes)
            http_url = await stack.enter_async_context(http)
            shared.listener.console_url = next(iter(settings.console_urls), http_url)
        stack.callback(shared.stopping.begin)
        yield Server(core, listening.address, listening.local_address, http_url)


def serve_until_signalled(path: Path, flags: Mapping[str, Any], console: ConsoleRoutes) -> None:
    """Serve until SIGINT or SIGTERM."""
    folder = DataFolder(path)
    settings = Settings.load(folder.path, **flags)
    logs.start(settings.log_format)

    async def run() -> None:
        async with serve(folder, settings, console=console) as server:
            stop, loop = asyncio.Event(), asyncio.get_running_loop()
            for number in (signal.SIGINT, signal.SIGTERM):
                signal.signal(number, lambda *_: loop.call_soon_threadsafe(stop.set))
            gc.freeze()  # The collector need never walk the imported libraries again.
            gc.set_threshold(10_000)  # A batch then comes and goes between collections, which took a fifth of storing.
            sys.setswitchinterval(0.0005)  # Or each hand-over of a recall waits 5 ms for a thread that is indexing.
            encoder = server.app.embedder.loaded.encoder
            with folder.advertised(server.local_address) if server.address else contextlib.nullcontext():
                log.info(
                    "Embedding with %s (%s on %s)", encoder.spec, encoder.placement.runtime, encoder.placement.device
                )
                if server.http_url:
                    log.info("HTTP is at %s", server.http_url)
                if server.http_url and server.address:
                    log.info("So is the console, to which quoth console gives a link")
                if server.address:
                    log.info("The admin key is in %s", folder.key_file)
                    log.info("Listening on %s%s", server.address, " with TLS" * bool(settings.tls or settings.tls_cert))
                else:
                    log.info("Working on the jobs of %s", server.app.database.name)
                await stop.wait()
            log.info("Stopping")

    with asyncio.Runner(loop_factory=new_event_loop) as runner:
        runner.run(run())
