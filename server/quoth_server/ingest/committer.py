"""Shared commits: all batches that arrive during one commit go into the next together."""

import asyncio
from collections import deque
from collections.abc import Callable

from quoth_server.domain.errors import Reason, ServiceError
from quoth_server.domain.records import Ack
from quoth_server.store import appending
from quoth_server.store.appending import Batch, Pause
from quoth_server.store.database import Database

_COMMIT_RECORDS = 4_000  # Bounds how long one commit keeps other writers waiting.

_Waiter = tuple[Batch, asyncio.Future[list[Ack]]]


class Committer:
    def __init__(self, database: Database, pauses: Callable[[int], Pause | None] = lambda _: None) -> None:
        """`pauses` gives what to wait for between the steps of one commit, given the tenant with most in it."""
        self._database, self._pauses = database, pauses
        self._waiting: deque[_Waiter] = deque()
        self._draining: asyncio.Task[None] | None = None

    async def commit(self, batch: Batch) -> list[Ack]:
        """Return once the batch is durable."""
        acks: asyncio.Future[list[Ack]] = asyncio.get_running_loop().create_future()
        self._waiting.append((batch, acks))
        if self._draining is None or self._draining.done():
            self._draining = asyncio.create_task(self._drain())
        return await acks

    async def close(self) -> None:
        if self._draining:
            await self._draining

    async def _drain(self) -> None:
        while self._waiting:
            group: list[_Waiter] = []
            size = 0
            while self._waiting and size < _COMMIT_RECORDS:
                batch, acks = self._waiting.popleft()
                if not acks.cancelled():
                    group.append((batch, acks))
                    size += len(batch.records)
            if group:
                await self._commit(group)

    async def _commit(self, group: list[_Waiter]) -> None:
        batches = [batch for batch, _ in group]
        pause = self._pauses(max(batches, key=lambda batch: len(batch.records)).grant.tenant_id)
        try:
            results = await appending.append(self._database, batches, pause)
        except Exception as error:  # Handed to the callers.
            outage = isinstance(error, ServiceError) and error.reason is Reason.STORE_UNAVAILABLE
            for waiter in group:
                if len(group) > 1 and not outage:
                    await self._commit([waiter])  # One batch's fault must not fail the others.
                elif not waiter[1].done():
                    waiter[1].set_exception(error)
            return
        for (_, acks), result in zip(group, results, strict=True):
            if acks.done():
                continue
            if isinstance(result, ServiceError):
                acks.set_exception(result)
            else:
                acks.set_result(result)
