"""Counting how much each scope uses the embedder. Counts are kept in memory, so that a recall need not write them."""

import asyncio
import logging
import math
from collections.abc import Collection

from quoth_server.domain import limits
from quoth_server.domain.errors import ServiceError
from quoth_server.domain.limits import ModelUsage, Prices
from quoth_server.domain.scopes import Scope
from quoth_server.store import quotas
from quoth_server.store.database import Database

log = logging.getLogger(__name__)

_EMBEDDER_ROLE = "embedder"
_FLUSH_SECONDS = 10  # A crash can lose the counts of this long.


class UsageMeter:
    """The embedder's usage since it was last saved. It saves itself regularly, from the moment that it is made."""

    def __init__(self, database: Database, prices: Prices) -> None:
        self._database = database
        self._prices = prices
        # The calls and the bytes of text, by usage key and the model's name.
        self._counts: dict[tuple[quotas.UsageKey, str], tuple[int, int]] = {}
        self._flush_task = asyncio.create_task(self._flush_regularly())

    def add(self, model: str, scope: Scope, texts: Collection[str]) -> None:
        """Count one call that embeds some texts for a scope."""
        if texts:
            usage_key = quotas.UsageKey(scope.tenant_id, quotas.today(), scope.id)
            self._add_counts(usage_key, model, calls=1, text_bytes=len("".join(texts).encode()))

    async def flush(self) -> None:
        """Save the counts. If the database cannot take them, keep them for the next flush."""
        counts = self._counts
        self._counts = {}
        if not counts:
            return

        usages = []
        for (usage_key, model), (calls, text_bytes) in counts.items():
            tokens = math.ceil(text_bytes / limits.BYTES_PER_TOKEN)
            usages.append((usage_key, ModelUsage(_EMBEDDER_ROLE, model, calls, tokens, 0).with_cost(self._prices)))
        try:
            await quotas.add_usage(self._database, usages)
        except ServiceError as error:
            log.warning("Usage is not saved yet: %s", error)
            for (usage_key, model), (calls, text_bytes) in counts.items():
                self._add_counts(usage_key, model, calls, text_bytes)

    async def close(self) -> None:
        """Stop the regular saving, and save once more."""
        self._flush_task.cancel()
        await self.flush()

    def _add_counts(self, usage_key: quotas.UsageKey, model: str, calls: int, text_bytes: int) -> None:
        earlier_calls, earlier_bytes = self._counts.get((usage_key, model), (0, 0))
        self._counts[usage_key, model] = (earlier_calls + calls, earlier_bytes + text_bytes)

    async def _flush_regularly(self) -> None:
        while True:
            await asyncio.sleep(_FLUSH_SECONDS)
            await self.flush()
