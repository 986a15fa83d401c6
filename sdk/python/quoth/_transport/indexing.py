"""Learning how the indexing of stored records ends, without sending them again."""

from collections.abc import Iterable

from quoth._convert.admin import decode_job
from quoth._transport.connection import Connection
from quoth.errors import NotFoundError
from quoth.types import Ack
from quoth.v1 import job_service_pb2


def settle(connection: Connection, acks: Iterable[Ack]) -> None:
    """Wait for the jobs of the pending acks, and give each its final index state."""
    errors: dict[str | None, str | None] = {}
    for ack in acks:
        if ack.index_state == "pending":
            if ack.job_id not in errors:
                errors[ack.job_id] = error_of(connection, ack.job_id)
            ack.error = errors[ack.job_id]
            ack.index_state, ack.job_id = ("failed", ack.job_id) if ack.error else ("done", None)


def error_of(connection: Connection, job_id: str | None) -> str | None:
    try:
        response = connection.call_within(None, connection.jobs.WaitJob, job_service_pb2.WaitJobRequest(id=job_id))
    except NotFoundError:
        return "the scope was deleted before the record was indexed"
    return decode_job(response.job).error
