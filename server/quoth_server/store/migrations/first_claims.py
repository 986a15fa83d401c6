"""The part of an upgrade that notes which claims release d3bc884 drew, and where it may have deleted a model's.

It uses this release's own code, so it runs once every migration has been applied.
"""

from sqlalchemy import Connection, func, insert, literal, select

from quoth_server.domain import times
from quoth_server.domain.drawings import FIRST_DRAWING_VERSION, UNPLACED
from quoth_server.store import redraws
from quoth_server.store.tables import audit, claim_tombstones, claims, extractions, records, scopes

REVISION = "0009"
"""The migration that this belongs to."""


def mark(conn: Connection) -> None:
    """Mark every record's claims as outdated. It must come before anything else erases claims."""
    redraws.mark_all_outdated(conn, FIRST_DRAWING_VERSION)

    times_by_scope = _find_last_deletion_times(conn)
    for scope_id in conn.scalars(select(extractions.c.scope_id).distinct()).all():
        if scope_id in times_by_scope:
            _doubt_records_read_by_model(conn, scope_id, arrived_by=times_by_scope[scope_id])


def _find_last_deletion_times(conn: Connection) -> dict[int, int]:
    """Return the last instant at which a fact may have been deleted, by the id of each scope in which one may have.

    A restore counts, since its export showed no deletions. So does a missing claim, as far back as the audit log has
    been trimmed.
    """
    log_start = conn.scalar(select(func.min(audit.c.time))) or times.now()
    claim_count = select(func.count(claims.c.recorded)).where(claims.c.scope_id == scopes.c.id).scalar_subquery()
    times_by_scope = dict.fromkeys(
        conn.scalars(select(scopes.c.id).where(claim_count < scopes.c.last_claim)), log_start
    )

    logged = select(audit.c.of_scope, func.max(audit.c.time)).where(
        audit.c.action.in_(("fact.delete", "scope.restore"))
    )
    for scope_id, time in conn.execute(logged.group_by(audit.c.of_scope)):
        times_by_scope[scope_id] = time
    return times_by_scope


def _doubt_records_read_by_model(conn: Connection, scope_id: int, arrived_by: int) -> None:
    """Give an unplaced tombstone to each record that a model read and that had arrived by an instant.

    What the rules drew can be worked out again, but what a model drew cannot.
    """
    ranges = select(extractions.c.first_seq, extractions.c.last_seq).where(extractions.c.scope_id == scope_id)
    for first_seq, last_seq in conn.execute(ranges).all():
        rows = select(records.c.scope_id, records.c.seq, *map(literal, UNPLACED)).where(
            records.c.scope_id == scope_id, records.c.seq.between(first_seq, last_seq), records.c.arrived <= arrived_by
        )
        conn.execute(insert(claim_tombstones).from_select(["scope_id", "record_seq", "start", "end"], rows))
