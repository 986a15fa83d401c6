"""A whole server: the data folder, the core and the gRPC listener."""

import contextlib
from collections.abc import AsyncIterator
from dataclasses import dataclass

from quoth_server.api.listener import Endpoint, listen
from quoth_server.core import Core, open_core
from quoth_server.folder import Folder
from quoth_server.settings import Settings


@dataclass(frozen=True, slots=True)
class Server:
    core: Core
    address: str
    local_address: str
    """Where a program on this machine reaches it without TLS."""


@contextlib.asynccontextmanager
async def serve(folder: Folder, settings: Settings, *, create: bool = True) -> AsyncIterator[Server]:
    """Serve until the block ends, then stop gracefully."""
    endpoint = Endpoint.checked(settings)  # First, so that a port in use is reported before any model is fetched.
    async with (
        folder.open(create=create) as database,
        open_core(database, settings) as core,
        listen(core, endpoint) as (address, local_address),
    ):
        yield Server(core, address, local_address)
