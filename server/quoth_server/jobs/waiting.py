"""Waiting for a job, whichever process runs it."""

from quoth_server.domain.jobs import Job
from quoth_server.domain.keys import Reach
from quoth_server.store import jobs
from quoth_server.store.database import Database


async def until_final(database: Database, reach: Reach, job_id: str) -> Job:
    with database.bells.listen(jobs.topic(job_id)) as wait:
        while not (job := await jobs.get(database, reach, job_id)).state.final:
            await wait()
        return job
