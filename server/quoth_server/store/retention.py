"""Erasing records once they are old."""

from sqlalchemy import Connection, func, select, update

from quoth_server.domain import times
from quoth_server.domain.keys import Grant
from quoth_server.domain.scopes import Scope
from quoth_server.store import audit, erasure, scopes, tables
from quoth_server.store.database import Database, reads, writes
from quoth_server.store.tables import records

_A_COMMIT = 1_000  # Records.


def cutoff(days: int) -> int:
    return times.now() - days * times.DAY


@writes
def choose(conn: Connection, grant: Grant, days: int, by: str) -> Scope:
    return set_days(conn, scopes.lock_or_create(conn, [grant])[grant], days, by)


def set_days(conn: Connection, scope: Scope, days: int, by: str) -> Scope:
    conn.execute(update(tables.scopes).where(tables.scopes.c.id == scope.id).values(retention_days=days))
    audit.note(conn, scope, "retention.set", by, amount=days)
    return scope._replace(retention_days=days)


@reads
def count_before(conn: Connection, scope: Scope, before: int) -> int:
    return conn.scalars(select(func.count()).where(records.c.scope_id == scope.id, records.c.time < before)).one()


@reads
def overdue(conn: Connection) -> list[int]:
    """The ids of the scopes that have something to erase."""
    own, days = tables.scopes.c.id, tables.scopes.c.retention_days
    old = select(records.c.seq).where(records.c.scope_id == own, records.c.time < times.now() - days * times.DAY)
    return list(conn.scalars(select(own).where(days > 0, old.exists())))


async def apply(database: Database, scope_id: int) -> int:
    """Return how many records were erased. The caller flushes."""
    total = 0
    while erased := await _erase_some(database, scope_id):
        total += erased
    return total


@writes
def _erase_some(conn: Connection, scope_id: int) -> int:
    if (scope := scopes.lock_id(conn, scope_id)) is None or not scope.retention_days:
        return 0
    old = select(records.c.seq).where(records.c.scope_id == scope_id, records.c.time < cutoff(scope.retention_days))
    if not (seqs := conn.scalars(old.limit(_A_COMMIT)).all()):
        return 0
    audit.note(conn, scope, "retention.delete", "", amount=len(seqs))
    return erasure.erase_matching(conn, scope, records.c.seq.in_(seqs))[0]
