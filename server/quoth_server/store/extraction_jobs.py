"""Queueing records for the writer, each only once, since a call may cost money."""

from collections.abc import Sequence

from sqlalchemy import Connection, func, insert, select, update

from quoth_server.domain import times
from quoth_server.domain.jobs import EXTRACT
from quoth_server.domain.keys import ScopeAccess
from quoth_server.store import jobs, scopes
from quoth_server.store.database import writes
from quoth_server.store.records import LIVE
from quoth_server.store.tables import extractions, records

_JOB_RECORDS, _JOB_CHARACTERS = 32, 40_000
_GATHERING = 2 * times.SECOND  # A job waits this long, so that the next turns of a conversation share its calls.


def queue(conn: Connection, scope_id: int, sizes: Sequence[tuple[int, int]]) -> list[str]:
    """Given each record's sequence number and length, with no queued record between them. The scope is locked."""
    if not sizes:
        return []
    first, last = sizes[0][0], sizes[-1][0]
    before = update(extractions).where(extractions.c.scope_id == scope_id, extractions.c.last_seq == first - 1)
    if not conn.execute(before.values(last_seq=last)).rowcount:
        conn.execute(insert(extractions).values(scope_id=scope_id, first_seq=first, last_seq=last))
    if extended := jobs.extend(conn, EXTRACT, scope_id, first, last, _JOB_RECORDS, urgent=False):
        return [extended]
    spans = jobs.ranges(sizes, _JOB_RECORDS, _JOB_CHARACTERS)
    return [job.id for job in jobs.queue(conn, EXTRACT, scope_id, spans, delay=_GATHERING)]


@writes
def queue_missing(conn: Connection, grant: ScopeAccess) -> list[str]:
    """Those that were written while no writer was set."""
    if (scope := scopes.lock(conn, grant)) is None:
        return []
    done = select(extractions.c.first_seq, extractions.c.last_seq).where(extractions.c.scope_id == scope.id)
    sizes = select(records.c.seq, func.length(records.c.text)).where(records.c.scope_id == scope.id, LIVE)
    after, queued = 0, []
    for first, last in [*conn.execute(done.order_by(extractions.c.last_seq)), (scope.last_seq + 1, 0)]:
        gap = conn.execute(sizes.where(records.c.seq.between(after + 1, first - 1)).order_by(records.c.seq))
        queued += queue(conn, scope.id, [(seq, size) for seq, size in gap])
        after = last
    return list(dict.fromkeys(queued))
