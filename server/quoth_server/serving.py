"""A whole server: the data folder, the core and the gRPC listener."""

import asyncio
import contextlib
import sys
from collections.abc import AsyncIterator
from dataclasses import dataclass, replace

from quoth_server.api import tls
from quoth_server.api.listener import Endpoint, listen
from quoth_server.core import Core, open_core
from quoth_server.folder import Folder
from quoth_server.settings import Settings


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
    local_address: str
    """Where a program on this machine reaches it without TLS."""


@contextlib.asynccontextmanager
async def serve(
    folder: Folder, settings: Settings, *, create: bool = True, public: bool = True
) -> AsyncIterator[Server]:
    """Serve until the block ends, then stop gracefully. Only a `public` server tells its callers where it listens."""
    endpoint = Endpoint.checked(settings)  # First, so that a port in use is reported before any model is fetched.
    async with folder.open(create=create) as database:
        if settings.tls == "auto":
            endpoint = replace(endpoint, tls=await asyncio.to_thread(tls.self_signed, folder))
        async with open_core(database, settings) as core, listen(core, endpoint, public) as (address, local_address):
            yield Server(core, address, local_address)
