"""Sending what is due, one delivery at a time for each webhook, so that a slow receiver holds up only itself."""

import asyncio
import logging
import random
from collections.abc import Collection

from quoth_server.domain import times
from quoth_server.domain.errors import loggable
from quoth_server.domain.webhooks import DeliveryState, Webhook
from quoth_server.store import webhooks
from quoth_server.store.database import Database
from quoth_server.webhooks import posting
from quoth_server.webhooks.allowing import Rule

log = logging.getLogger(__name__)

_DELAYS = (1, 5, 30, 300, 1800, 7200, 18_000, 36_000, 36_000)
"""Seconds before each further attempt: a little over a day in all."""
_LEASE = 2 * posting.TIMEOUT_SECONDS * times.SECOND


class Sender:
    def __init__(self, database: Database, rules: Collection[Rule]) -> None:
        self._database, self._rules, self._client = database, rules, posting.new_client()
        self._sending: dict[str, asyncio.Task[None]] = {}
        self._watching = asyncio.create_task(self._watch())

    async def close(self) -> None:
        tasks = [self._watching, *self._sending.values()]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        await self._client.aclose()

    async def _watch(self) -> None:
        with self._database.bells.listen(webhooks.TOPIC) as wait:
            while True:
                try:
                    for hook in await webhooks.waiting(self._database):
                        if hook.id not in self._sending:
                            self._sending[hook.id] = asyncio.create_task(self._send(hook))
                except Exception as error:  # It must outlive a lost connection.
                    log.error("Webhooks will be tried again: %s", loggable(error))
                await wait()

    async def _send(self, hook: Webhook) -> None:
        try:
            while delivery := await webhooks.lease(self._database, hook, _LEASE):
                error = await posting.post(self._client, self._rules, hook, delivery)
                again = error and delivery.attempts <= len(_DELAYS)
                state = DeliveryState.PENDING if again else DeliveryState.FAILED if error else DeliveryState.DELIVERED
                delay = _DELAYS[delivery.attempts - 1] * random.uniform(0.8, 1.2) if again else 0
                await webhooks.settle(self._database, delivery, state, error, int(delay * times.SECOND))
        except Exception as error:  # The lease runs out, and it is sent again.
            log.error("Webhook %s will be tried again: %s", hook.id, loggable(error))
        finally:
            del self._sending[hook.id]
