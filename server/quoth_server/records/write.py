"""Shared commits: all batches that arrive during one commit go into the next together.

A write from start to finish: check the key, validate, commit, acknowledge.
"""

import asyncio
import contextlib
from collections import deque
from collections.abc import Callable, Sequence

from quoth_server.access.scheduler import FairScheduler
from quoth_server.domain import limits
from quoth_server.domain.errors import Reason, ServiceError
from quoth_server.domain.jobs import JobState
from quoth_server.domain.keys import Key, Permission
from quoth_server.domain.records import Ack, AckStatus, IndexState, Record
from quoth_server.jobs import until_final
from quoth_server.records.validate import Submission, admit
from quoth_server.store import erase, ingest
from quoth_server.store.database import Database
from quoth_server.store.ingest import STEP, Batch, Pause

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
            results = await ingest.append(self._database, batches, pause)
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


class RecordWriter:
    def __init__(self, database: Database, extract: bool, rota: FairScheduler) -> None:
        """With `extract`, each record is also queued for the language model."""
        self._database, self._extract, self._rota = database, extract, rota
        self._committer = Committer(database, rota.pauses)

    async def write(
        self, key: Key, scope: str, sent: Sequence[Submission], *, replace: bool = False, restore: bool = False
    ) -> list[Ack]:
        """One ack a record, in order, once all that could be stored is durable."""
        grant = key.grant(scope, Permission.WRITE)
        if replace:
            key.require(Permission.DELETE)
        limits.at_most(limits.BATCH, len(sent), "the message", "records")
        admitted: list[Record | Ack] = []
        pause = self._rota.pauses(key.tenant_id) or (lambda: asyncio.sleep(0))
        with self._rota.importing(key.tenant_id) if len(sent) > STEP else contextlib.nullcontext():
            for start in range(0, len(sent), STEP):
                if start:
                    await pause()
                admitted += map(admit, sent[start : start + STEP])
            records = [item for item in admitted if isinstance(item, Record)]
            batch = Batch(grant, records, replace, restore, self._extract, key.quotas)
            acks = await self._committer.commit(batch) if records else []
        # A duplicate may repeat a replace that was committed, here or by another process, but never flushed.
        if replace and any(ack.replaced or ack.status is AckStatus.DUPLICATE for ack in acks):
            await erase.flush(self._database)
        stored = iter(acks)
        return [next(stored) if isinstance(item, Record) else item for item in admitted]

    async def await_job(self, key: Key, acks: Sequence[Ack]) -> None:
        """Wait for the one job that these acks name, and give them their final index state."""
        reach = key.reach(Permission.WRITE)
        try:
            job = await until_final(self._database, reach, acks[0].job_id)
            error = "" if job.state is JobState.SUCCEEDED else job.error
        except ServiceError as failure:
            if failure.reason is not Reason.NOT_FOUND:
                raise
            error = "the scope was deleted before the record was indexed"
        for ack in acks:
            ack.index_state = IndexState.FAILED if error else IndexState.DONE
            ack.error, ack.job_id = error, ack.job_id if error else ""

    async def close(self) -> None:
        await self._committer.close()


def pending_by_job(acks: Sequence[Ack]) -> list[list[int]]:
    """The places of the acks that await indexing, in groups that share a job."""
    groups: dict[str, list[int]] = {}
    for place, ack in enumerate(acks):
        if ack.index_state is IndexState.PENDING:
            groups.setdefault(ack.job_id, []).append(place)
    return list(groups.values())
