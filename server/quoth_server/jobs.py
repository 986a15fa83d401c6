"""Workers that lease jobs, keep their leases alive, and record how each ended.

Waiting for a job, whichever process runs it.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass

from quoth_server.domain import identifiers, times
from quoth_server.domain.errors import PermanentJobError, Reason, RetryLaterError, ServiceError, loggable
from quoth_server.domain.jobs import Job, JobState
from quoth_server.domain.keys import PatternAccess
from quoth_server.store import jobs
from quoth_server.store.database import Database

log = logging.getLogger(__name__)

Handler = Callable[[Job], Awaitable[None]]
"""It must be safe to run twice, since a lease can run out under a worker that is only slow."""


@dataclass(frozen=True, slots=True)
class Policy:
    lease_seconds: float = 6
    """How long a dead process's jobs wait. A lease is renewed after a third of this."""
    attempts: int = 5
    first_delay_seconds: float = 0.5
    """Doubles with each failed attempt."""
    lanes: tuple[bool, ...] = (True, True, False, False)
    """Whether each worker takes urgent jobs. With two of each, one's database work overlaps the other's embedding."""
    most_leases: int = 25
    """A job whose leases keep running out may be what is killing the process."""


class Runner:
    def __init__(self, database: Database, handlers: Mapping[str, Handler], policy: Policy | None = None) -> None:
        """Starts at once, and leases only the kinds of job that it has handlers for."""
        self._database, self._handlers, self._policy = database, handlers, policy or Policy()
        self._lease = int(self._policy.lease_seconds * times.SECOND)
        self._served = {True: 0, False: 0}
        lanes = {identifiers.new_id(): urgent for urgent in self._policy.lanes}
        self._workers = {name: asyncio.create_task(self._work(name, urgent)) for name, urgent in lanes.items()}

    async def close(self) -> None:
        """Stop, and hand unfinished jobs back for the next process."""
        for task in self._workers.values():
            task.cancel()
        await asyncio.gather(*self._workers.values(), return_exceptions=True)
        try:
            await jobs.release(self._database, list(self._workers))
        except ServiceError as error:
            log.warning("Leases will be left to run out: %s", error)

    async def _work(self, worker: str, urgent: bool) -> None:
        database, kinds = self._database, list(self._handlers)
        with database.notifier.listen(jobs.queue_topic(urgent)) as wait:
            while True:
                try:
                    while await jobs.any_due(database, kinds, urgent):
                        job = await jobs.lease(database, worker, kinds, urgent, self._lease, self._served[urgent])
                        if job is None:
                            break
                        self._served[urgent] = job.tenant_id
                        await self._attempt(job, worker)
                except Exception as error:  # A worker must outlive a full disk or a lost connection.
                    log.error("A worker will try again: %s", loggable(error))
                await wait()

    async def _attempt(self, job: Job, worker: str) -> None:
        database, policy = self._database, self._policy
        if job.attempts > policy.most_leases:
            error = f"{policy.most_leases} workers stopped while running it; see the server's log and memory"
            await jobs.finish_job(database, job, worker, JobState.FAILED, error)
            return
        running = asyncio.ensure_future(self._handlers[job.kind](job))
        try:
            while not (await asyncio.wait([running], timeout=policy.lease_seconds / 3))[0]:
                if not await jobs.renew(database, job, worker, self._lease):
                    return
        finally:
            running.cancel()
        failure = running.exception()
        if isinstance(failure, ServiceError) and failure.reason is Reason.STORE_UNAVAILABLE:
            raise failure  # An outage must not fail the job. Its lease runs out, and it is taken again.
        if isinstance(failure, RuntimeError) and "cannot schedule new futures" in str(failure):
            return  # An exiting program's thread pools stop before `close` comes to hand the job back.
        if failure is None:
            await jobs.finish_job(database, job, worker, JobState.SUCCEEDED)
            return
        if isinstance(failure, RetryLaterError) and failure.reason is Reason.QUOTA_EXCEEDED:  # No fault of the job's.
            waiting, pause = job._replace(attempts=job.attempts - 1), int(failure.seconds * times.SECOND)
            await jobs.finish_job(database, waiting, worker, JobState.QUEUED, str(failure), pause)
            return
        log.warning("Job %s failed on attempt %d: %s", job.id, job.attempts, loggable(failure))
        error = str(failure) if isinstance(failure, ServiceError) else f"{type(failure).__name__}; see the server's log"
        state = (
            JobState.FAILED
            if job.attempts >= policy.attempts or isinstance(failure, PermanentJobError)
            else JobState.QUEUED
        )
        delay = max(
            policy.first_delay_seconds * 2 ** (job.attempts - 1),
            failure.seconds if isinstance(failure, RetryLaterError) else 0,
        )
        await jobs.finish_job(database, job, worker, state, error, int(delay * times.SECOND))


Check = Callable[[Job], Awaitable[None]]
"""It sees the unfinished job, and raises if that is not worth waiting for."""


async def until_final(database: Database, reach: PatternAccess, job_id: str, check: Check | None = None) -> Job:
    with database.notifier.listen(jobs.topic(job_id)) as wait:
        while not (job := await jobs.get(database, reach, job_id)).state.final:
            if check:
                await check(job)
            await wait()
        return job
