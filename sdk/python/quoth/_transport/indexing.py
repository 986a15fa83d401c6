"""Waiting for stored records to be indexed, by following their jobs rather than by sending them again."""

from collections.abc import Iterable

from quoth._convert.admin import decode_job
from quoth._transport.connection import Connection
from quoth.errors import NotFoundError
from quoth.types import Ack
from quoth.v1 import job_service_pb2 as job_pb


def wait_for_indexing(connection: Connection, acks: Iterable[Ack]) -> None:
    """Wait for the jobs of the acks that are pending, and update each of those acks with its final index state."""
    errors_by_job: dict[str | None, str | None] = {}
    for ack in acks:
        if ack.index_state != "pending":
            continue
        if ack.job_id not in errors_by_job:
            errors_by_job[ack.job_id] = wait_for_index_job(connection, ack.job_id)

        ack.error = errors_by_job[ack.job_id]
        if ack.error:
            ack.index_state = "failed"
        else:
            ack.index_state = "done"
            ack.job_id = None


def wait_for_index_job(connection: Connection, job_id: str | None) -> str | None:
    """Wait for an indexing job to end, and return its error, or None if it has none."""
    request = job_pb.WaitJobRequest(id=job_id)
    try:
        response = connection.call_with_timeout(connection.jobs.WaitJob, request, timeout=None)
    except NotFoundError:
        return "the scope was deleted before the record was indexed"
    return decode_job(response.job).error
