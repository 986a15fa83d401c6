"""A whole server: the data folder, the core and the listeners."""

import asyncio
import contextlib
import sys
from collections.abc import AsyncIterator
from dataclasses import dataclass

from quoth.v1.admin_service_pb2 import Listener
from quoth_server.api import tls
from quoth_server.api.addresses import Address
from quoth_server.api.calls import Servicer, Stopping
from quoth_server.api.listener import Listening, listen
from quoth_server.api.metrics import Metrics
from quoth_server.core import Core, open_core
from quoth_server.folder import Folder
from quoth_server.settings import Settings

_DEAF = Listening("", "", {})


def new_event_loop() -> asyncio.AbstractEventLoop:
    """uvloop takes a twentieth off a recall, whose many hand-overs between threads each wake the loop."""
    if sys.platform == "win32":
        return asyncio.new_event_loop()
    import uvloop

    return uvloop.new_event_loop()


@dataclass(frozen=True, slots=True)
class Server:
    core: Core
    address: str
    """Empty for a worker."""
    local_address: str
    """Where a program on this machine reaches it without TLS."""
    http_url: str


@contextlib.asynccontextmanager
async def serve(
    folder: Folder, settings: Settings, *, create: bool = True, public: bool = True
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
        core = await stack.enter_async_context(open_core(database, settings))
        shared, listening, http_url = (
            Servicer(core, Stopping(), Listener(), Metrics(core), settings.log_calls),
            _DEAF,
            "",
        )
        if address:
            listening = await stack.enter_async_context(listen(shared, address, secure, public))
        if web:
            # Here, since their libraries are slow to import.
            from quoth_server.api.http.browsers import Guard
            from quoth_server.api.http.listener import listen as listen_http
            from quoth_server.console.routes import routes

            guard = Guard(web.host, settings.console_urls)
            console = routes(shared, listening, guard, folder.path) if address else []
            http = listen_http(shared, listening.servicers, web, secure, guard, console)
            http_url = await stack.enter_async_context(http)
            shared.listener.console_url = next(iter(settings.console_urls), http_url)
        stack.callback(shared.stopping.begin)
        yield Server(core, listening.address, listening.local_address, http_url)
