"""Deleting so that the bytes go too.

SQLite's `secure_delete` zeroes a deleted row where it lies. But a delete can also make SQLite move
neighbouring rows between pages, and that sometimes leaves a stray copy which outlives the row. So in the
tables that hold content, rows are only ever appended and blanked in place, and neither moves another
row. `compact` later drops the blank rows by rewriting the file.
"""

import asyncio
import json
from collections.abc import Sequence

from sqlalchemy import ColumnElement, Connection, Table, delete, func, select, update

from quoth_server.domain.errors import Reason, ServiceError
from quoth_server.domain.keys import Grant
from quoth_server.domain.names import id_hash
from quoth_server.domain.scopes import ChangeKind, Scope
from quoth_server.store import scopes, tables
from quoth_server.store.database import Database, announce, is_sqlite, upsert, writes
from quoth_server.store.records import chunks
from quoth_server.store.tables import (
    CONTENT,
    claim_vectors,
    claims,
    corrections,
    records,
    replies,
    state,
    tombstones,
    vectors,
)

_FLUSH_TRIES = 3
_FLUSH_WAIT_SECONDS = 1.5
_WORTH_COMPACTING = 10_000  # Blank rows. Fewer waste a few megabytes at most.


@writes
def erase_records(
    conn: Connection, grant: Grant, record_ids: Sequence[str], external_ids: Sequence[str]
) -> tuple[int, int]:
    """Return how many records were erased, and the scope's revision."""
    scope = scopes.lock_or_create(conn, [grant])[grant] if external_ids else scopes.lock(conn, grant)
    if scope is None:
        return 0, 0
    hashes = [id_hash(external_id) for external_id in external_ids]
    _bury(conn, scope, hashes)
    return _erase_matching(conn, scope, records.c.record_id.in_(record_ids), records.c.external_hash.in_(hashes))


@writes
def erase_session(conn: Connection, grant: Grant, session: str) -> tuple[int, int]:
    scope = scopes.lock(conn, grant)
    return (0, 0) if scope is None else _erase_matching(conn, scope, records.c.session == session)


@writes
def erase_scope(conn: Connection, grant: Grant) -> Scope | None:
    """Return the scope as it last was."""
    scope = scopes.lock(conn, grant)
    if scope is None:
        return None
    for table in tables.metadata.tables.values():  # All of them, so that a new table cannot be forgotten.
        if table in CONTENT:
            blank(conn, table, table.c.scope_id == scope.id)
        elif "scope_id" in table.c:
            conn.execute(delete(table).where(table.c.scope_id == scope.id))
    conn.execute(delete(tables.scopes).where(tables.scopes.c.id == scope.id))
    announce(conn, scopes.topic(scope.name))
    return scope


def erase_rows(conn: Connection, scope: Scope, doomed: Sequence[tuple[int, str]]) -> Scope:
    """Erase records of a locked scope and all that derives from them, given sequence numbers and ids."""
    for chunk in chunks(doomed):
        seqs = [seq for seq, _ in chunk]
        for table in (records, vectors):
            blank(conn, table, table.c.scope_id == scope.id, table.c.seq.in_(seqs))
        derived = select(claims.c.seq).where(claims.c.scope_id == scope.id, claims.c.record_seq.in_(seqs))
        scope = erase_claim_rows(conn, scope, conn.scalars(derived).all())
        conn.execute(delete(corrections).where(corrections.c.scope_id == scope.id, corrections.c.seq.in_(seqs)))
        scope = scopes.log(conn, scope, ChangeKind.ERASED, chunk)
    saved = select(replies.c.call_id, replies.c.inputs).where(replies.c.scope_id == scope.id, replies.c.job_id > "")
    gone = {seq for seq, _ in doomed}
    for call_id, inputs in conn.execute(saved).all():
        if not gone.isdisjoint(json.loads(inputs)):
            blank(conn, replies, replies.c.scope_id == scope.id, replies.c.call_id == call_id)
    return scope


@writes
def erase_claims(conn: Connection, scope_id: int, seqs: Sequence[int]) -> int:
    """Return the scope's revision."""
    scope = scopes.lock_id(conn, scope_id)
    return erase_claim_rows(conn, scope, seqs).revision if scope else 0


def erase_claim_rows(conn: Connection, scope: Scope, seqs: Sequence[int]) -> Scope:
    for chunk in chunks(seqs):
        for table in (claims, claim_vectors):
            blank(conn, table, table.c.scope_id == scope.id, table.c.seq.in_(chunk))
        scope = scopes.log_claims(conn, scope, changed=chunk)
    return scope


def blank(conn: Connection, table: Table, *where: ColumnElement[bool]) -> None:
    """Erase rows of one of the `CONTENT` tables."""
    if not is_sqlite(conn):
        conn.execute(delete(table).where(*where))
        return
    nothing = {column.name: None for column in table.c if not column.primary_key}
    count = conn.execute(update(table).where(*where).values(nothing)).rowcount
    if table in (records, claims, replies):
        conn.execute(update(state).values(blanked_rows=state.c.blanked_rows + count))


async def flush(database: Database) -> None:
    """Empty SQLite's write-ahead log, which still holds the pages as they were before an erasure."""
    if database.file is None:
        return
    for _ in range(_FLUSH_TRIES):
        outcome = await database.maintain("PRAGMA wal_checkpoint(TRUNCATE)", _FLUSH_WAIT_SECONDS)
        if outcome and not outcome[0]:
            return
        await asyncio.sleep(0.1)  # Another process's checkpoint turns ours away without any wait.
    raise ServiceError(
        Reason.ERASURE_INCOMPLETE,
        "the change is made, but another process holds the database and so erased text is still in the "
        "write-ahead log; close that process and repeat the call",
    )


async def compact(database: Database, *, force: bool = False) -> bool:
    """Give back SQLite's blank rows once they outnumber the live ones, so that the cost is amortised."""
    if database.file is None or not await _drop_blank_rows(database, force):
        return False
    await database.maintain("VACUUM")
    await flush(database)
    return True


@writes
def _drop_blank_rows(conn: Connection, force: bool) -> bool:
    blanked = conn.scalars(select(state.c.blanked_rows)).one()
    live = conn.scalar(select(func.sum(tables.scopes.c.record_count))) or 0
    if not force and blanked < max(_WORTH_COMPACTING, live):
        return False
    for table, column in CONTENT.items():
        conn.execute(delete(table).where(column.is_(None)))
    conn.execute(update(state).values(blanked_rows=0))
    return True


def _erase_matching(conn: Connection, scope: Scope, *any_of: ColumnElement[bool]) -> tuple[int, int]:
    query = select(records.c.seq, records.c.record_id, records.c.external_hash)
    rows = sorted({row for match in any_of for row in conn.execute(query.where(records.c.scope_id == scope.id, match))})
    _bury(conn, scope, [row.external_hash for row in rows if row.external_hash])
    scope = erase_rows(conn, scope, [(row.seq, row.record_id) for row in rows])
    return len(rows), scope.revision


def _bury(conn: Connection, scope: Scope, hashes: Sequence[bytes]) -> None:
    if hashes:
        rows = [{"scope_id": scope.id, "external_hash": value} for value in hashes]
        conn.execute(upsert(conn, tombstones).on_conflict_do_nothing(), rows)
