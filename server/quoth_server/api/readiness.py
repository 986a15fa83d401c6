"""Whether this process should be sent calls. One that is not ready is still alive, and restarting it would not help."""

import asyncio

from quoth_server.api.calls import Stopping
from quoth_server.domain.errors import ServiceError
from quoth_server.store import vectors
from quoth_server.store.database import Database

_PATIENCE_SECONDS = 3


async def obstacle(database: Database, stopping: Stopping) -> str:
    """Empty if it is ready. Anyone may ask, so it names no address."""
    if stopping.begun:
        return "stopping"
    try:
        async with asyncio.timeout(_PATIENCE_SECONDS):
            await vectors.active_model(database)
    except (ServiceError, TimeoutError):
        return "the database does not answer"
    return ""
