"""Counting what the embedder does for each scope, off the path of a recall."""

import asyncio
import logging
from collections.abc import Collection

from quoth_server.domain import limits
from quoth_server.domain.errors import ServiceError
from quoth_server.domain.limits import ModelUsage, Prices
from quoth_server.domain.scopes import Scope
from quoth_server.store import quotas
from quoth_server.store.database import Database

log = logging.getLogger(__name__)

EMBEDDER = "embedder"
_FLUSH_SECONDS = 10  # What a crash can leave uncounted.


class UsageMeter:
    def __init__(self, database: Database, prices: Prices) -> None:
        self._database, self._prices = database, prices
        self._counts: dict[tuple[quotas.UsageKey, str], tuple[int, int]] = {}
        self._flushing = asyncio.create_task(self._flush_regularly())

    def add(self, model: str, scope: Scope, texts: Collection[str]) -> None:
        if texts:
            self._add(
                (quotas.UsageKey(scope.tenant_id, quotas.today(), scope.id), model), 1, len("".join(texts).encode())
            )

    async def flush(self) -> None:
        counts, self._counts = self._counts, {}
        uses = [
            (place, ModelUsage(EMBEDDER, model, calls, -(-size // limits.TOKEN_BYTES), 0).priced(self._prices))
            for (place, model), (calls, size) in counts.items()
        ]
        try:
            if uses:
                await quotas.add(self._database, uses)
        except ServiceError as error:
            log.warning("Usage is not saved yet: %s", error)
            for name, (calls, size) in counts.items():
                self._add(name, calls, size)

    async def close(self) -> None:
        self._flushing.cancel()
        await self.flush()

    def _add(self, name: tuple[quotas.UsageKey, str], calls: int, size: int) -> None:
        earlier_calls, earlier_size = self._counts.get(name, (0, 0))
        self._counts[name] = earlier_calls + calls, earlier_size + size

    async def _flush_regularly(self) -> None:
        while True:
            await asyncio.sleep(_FLUSH_SECONDS)
            await self.flush()
