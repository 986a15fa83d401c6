"""quoth.v1.JobService."""

from quoth.v1 import job_service_pb2 as pb
from quoth_server.api.convert import records
from quoth_server.api.middleware import Servicer
from quoth_server.domain import identifiers, limits, times
from quoth_server.domain.jobs import Job, JobState
from quoth_server.domain.keys import Key, Permission
from quoth_server.jobs import until_final
from quoth_server.store import jobs

_LOOK = (Permission.READ, Permission.WRITE)


class JobService(Servicer):
    async def GetJob(self, request: pb.GetJobRequest, key: Key) -> pb.GetJobResponse:
        return pb.GetJobResponse(job=_job(await jobs.get(self.app.database, key.reach(*_LOOK), _id(request.id))))

    async def ListJobs(self, request: pb.ListJobsRequest, key: Key) -> pb.ListJobsResponse:
        reach = key.reach(*_LOOK)
        if request.scope:
            reach = reach._replace(patterns=(key.grant(request.scope).scope,))
        states = {records.enum_from(JobState, state, "states").value for state in request.states}
        before, size = identifiers.label(request.page_token, "page_token"), limits.page_size(request.page_size)
        found = await jobs.page(self.app.database, reach, states, before, size + 1)
        return pb.ListJobsResponse(
            jobs=map(_job, found[:size]), next_page_token=found[size - 1].id if found[size:] else ""
        )

    async def WaitJob(self, request: pb.WaitJobRequest, key: Key) -> pb.WaitJobResponse:
        async with self.stopping.interrupts():
            return pb.WaitJobResponse(
                job=_job(await until_final(self.app.database, key.reach(*_LOOK), _id(request.id)))
            )

    async def RetryJob(self, request: pb.RetryJobRequest, key: Key) -> pb.RetryJobResponse:
        job = await jobs.retry(self.app.database, key.reach(Permission.WRITE), _id(request.id))
        return pb.RetryJobResponse(job=_job(job))

    async def CancelJob(self, request: pb.CancelJobRequest, key: Key) -> pb.CancelJobResponse:
        job = await jobs.cancel(self.app.database, key.reach(Permission.WRITE), _id(request.id))
        return pb.CancelJobResponse(job=_job(job))


def _id(job_id: str) -> str:
    return identifiers.required_label(job_id, "id")


def _job(job: Job) -> pb.Job:
    return pb.Job(
        id=job.id,
        kind=job.kind,
        scope=job.scope,
        state=records.wire(job.state),
        attempts=job.attempts,
        error=job.error,
        created_at=times.text(job.created),
        updated_at=times.text(job.updated),
    )
