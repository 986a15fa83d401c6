"""Waiting for a job, whichever process runs it."""

from collections.abc import Awaitable, Callable

from quoth_server.domain.jobs import Job
from quoth_server.domain.keys import Reach
from quoth_server.store import jobs
from quoth_server.store.database import Database

Check = Callable[[Job], Awaitable[None]]
"""It sees the unfinished job, and raises if that is not worth waiting for."""


async def until_final(database: Database, reach: Reach, job_id: str, check: Check | None = None) -> Job:
    with database.bells.listen(jobs.topic(job_id)) as wait:
        while not (job := await jobs.get(database, reach, job_id)).state.final:
            if check:
                await check(job)
            await wait()
        return job
