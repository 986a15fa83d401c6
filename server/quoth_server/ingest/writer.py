"""A write from start to finish: check the key, validate, commit, acknowledge."""

import asyncio
import contextlib
from collections.abc import Sequence

from quoth_server.domain import limits
from quoth_server.domain.errors import Reason, ServiceError
from quoth_server.domain.jobs import JobState
from quoth_server.domain.keys import Key, Permission
from quoth_server.domain.records import Ack, AckStatus, IndexState, Record
from quoth_server.ingest.committer import Committer
from quoth_server.ingest.validation import Submission, admit
from quoth_server.jobs.waiting import until_final
from quoth_server.recall.rota import Rota
from quoth_server.store import erasure
from quoth_server.store.appending import STEP, Batch
from quoth_server.store.database import Database


class Writer:
    def __init__(self, database: Database, extract: bool, rota: Rota) -> None:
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
            await erasure.flush(self._database)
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
