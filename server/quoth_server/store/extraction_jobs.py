"""A record is queued for a language model only once, since a call may cost money."""

from sqlalchemy import Connection, func, select

from quoth_server.domain.keys import ScopeAccess
from quoth_server.store import scopes
from quoth_server.store.database import writes
from quoth_server.store.jobs import queue_extraction
from quoth_server.store.records import IS_LIVE
from quoth_server.store.tables import extractions, records


@writes
def queue_missing(conn: Connection, access: ScopeAccess) -> list[str]:
    """Queue extraction for the records that were stored while no language model was set. Return the jobs' ids."""
    scope = scopes.lock(conn, access)
    if scope is None:
        return []

    queued_ranges = conn.execute(
        select(extractions.c.first_seq, extractions.c.last_seq)
        .where(extractions.c.scope_id == scope.id)
        .order_by(extractions.c.last_seq)
    )
    gaps = []
    gap_start = 1
    for first_seq, last_seq in queued_ranges:
        gaps.append((gap_start, first_seq - 1))
        gap_start = last_seq + 1
    gaps.append((gap_start, scope.last_seq))

    length_query = select(records.c.seq, func.length(records.c.text)).where(records.c.scope_id == scope.id, IS_LIVE)
    job_ids = []
    for first_seq, last_seq in gaps:
        rows = conn.execute(length_query.where(records.c.seq.between(first_seq, last_seq)).order_by(records.c.seq))
        job_ids += queue_extraction(conn, scope.id, [(seq, length) for seq, length in rows])
    return list(dict.fromkeys(job_ids))
