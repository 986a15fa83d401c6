"""Deleting so that the bytes go too. `blanking` says how a row of content does.

Erasing records once they are old.

Deleting a tenant.
"""

import asyncio
import json
from collections.abc import Sequence

from sqlalchemy import ColumnElement, Connection, Select, delete, func, select, update

from quoth_server.domain import times
from quoth_server.domain.claims import Origin
from quoth_server.domain.errors import Reason, ServiceError
from quoth_server.domain.identifiers import id_hash
from quoth_server.domain.keys import Key, ScopeAccess, Tenant
from quoth_server.domain.scopes import Change, ChangeKind, Scope
from quoth_server.store import audit, feedback, record_state, scopes, snapshot_files, tables, webhooks
from quoth_server.store.database import Database, announce, blank, octets, reads, upsert, writes
from quoth_server.store.records import chunks, stored_bytes
from quoth_server.store.tables import (
    CONTENT,
    claim_uses,
    claim_vectors,
    claims,
    corrections,
    deliveries,
    keys,
    records,
    replies,
    state,
    tenants,
    tombstones,
    vectors,
)

_FLUSH_TRIES = 3
_FLUSH_WAIT_SECONDS = 1.5
_WORTH_COMPACTING = 10_000  # Blank rows. Fewer waste a few megabytes at most.


@writes
def erase_records(
    conn: Connection, grant: ScopeAccess, record_ids: Sequence[str], external_ids: Sequence[str], by: str = ""
) -> tuple[int, int]:
    """Return how many records were erased, and the scope's revision."""
    scope = scopes.lock_or_create(conn, [grant])[grant] if external_ids else scopes.lock(conn, grant)
    if scope is None:
        return 0, 0
    hashes = [id_hash(external_id) for external_id in external_ids]
    count, revision = erase_by_hash(conn, scope, hashes, records.c.record_id.in_(record_ids))
    audit.note(conn, scope, "records.delete", by, amount=count)
    return count, revision


def erase_by_hash(
    conn: Connection, scope: Scope, hashes: Sequence[bytes], *also: ColumnElement[bool]
) -> tuple[int, int]:
    """Those of the external ids that have not arrived are remembered too."""
    _bury(conn, scope, hashes)
    return erase_matching(conn, scope, records.c.external_hash.in_(hashes), *also)


@writes
def erase_session(conn: Connection, grant: ScopeAccess, session: str, by: str = "") -> tuple[int, int]:
    if (scope := scopes.lock(conn, grant)) is None:
        return 0, 0
    count, revision = erase_matching(conn, scope, records.c.session == session)
    audit.note(conn, scope, "session.delete", by, amount=count)
    return count, revision


@writes
def erase_scope(conn: Connection, grant: ScopeAccess, by: str = "") -> Scope | None:
    """Return the scope as it last was."""
    if scope := erase_scope_rows(conn, grant):
        audit.note(conn, scope, "scope.delete", by, amount=scope.record_count)
        webhooks.fan_out(conn, scope, Change(0, ChangeKind.SCOPE_DELETED, [], [], times.now()))
    return scope


def erase_scope_rows(conn: Connection, grant: ScopeAccess) -> Scope | None:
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
        size = stored_bytes(conn, records.c.scope_id == scope.id, records.c.seq.in_(seqs))
        for table in (records, vectors):
            blank(conn, table, table.c.scope_id == scope.id, table.c.seq.in_(seqs))
        derived = select(claims.c.seq).where(claims.c.scope_id == scope.id, claims.c.record_seq.in_(seqs))
        scope = erase_claim_rows(conn, scope, conn.scalars(derived).all())
        conn.execute(delete(corrections).where(corrections.c.scope_id == scope.id, corrections.c.seq.in_(seqs)))
        if scope.last_stamp:
            size += feedback.erase(conn, scope, seqs)
            scope = record_state.erase(conn, scope, seqs)
        scope = scopes.log(conn, scope, ChangeKind.ERASED, chunk, -size)
    saved = select(replies.c.call_id, replies.c.inputs).where(replies.c.scope_id == scope.id, replies.c.job_id > "")
    gone = {seq for seq, _ in doomed}
    for call_id, inputs in conn.execute(saved).all():
        if not gone.isdisjoint(json.loads(inputs)):
            blank(conn, replies, replies.c.scope_id == scope.id, replies.c.call_id == call_id)
    return scope


@writes
def erase_claims(conn: Connection, scope_id: int, seqs: Sequence[int], by: str = "") -> int:
    """Return the scope's revision."""
    if (scope := scopes.lock_id(conn, scope_id)) is None:
        return 0
    audit.note(conn, scope, "fact.delete", by, amount=len(seqs))
    return erase_claim_rows(conn, scope, seqs).revision


def erase_claim_rows(conn: Connection, scope: Scope, seqs: Sequence[int]) -> Scope:
    for chunk in chunks(seqs):
        size = conn.scalar(stated_bytes(conn, claims.c.scope_id == scope.id, claims.c.seq.in_(chunk))) or 0
        for table in (claims, claim_vectors):
            blank(conn, table, table.c.scope_id == scope.id, table.c.seq.in_(chunk))
        conn.execute(delete(claim_uses).where(claim_uses.c.scope_id == scope.id, claim_uses.c.seq.in_(chunk)))
        scope = scopes.log_claims(conn, scope, changed=chunk, grown=-int(size))
    return scope


def stated_bytes(conn: Connection, *where: ColumnElement[bool]) -> Select[int]:
    """Of the values of callers' claims."""
    size = func.coalesce(func.sum(octets(conn, claims.c.value)), 0)
    return select(size).where(claims.c.origin == Origin.CALLER.value, *where)


async def flush(database: Database) -> None:
    """Remove the copies from before an erasure: snapshots of indexes, and the pages in SQLite's write-ahead log."""
    if database.file is None:
        return
    try:
        await snapshot_files.remove_stale(database)
    finally:
        await _truncate_log(database)


async def _truncate_log(database: Database) -> None:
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


def erase_matching(conn: Connection, scope: Scope, *any_of: ColumnElement[bool]) -> tuple[int, int]:
    query = select(records.c.seq, records.c.record_id, records.c.external_hash)
    rows = sorted({row for match in any_of for row in conn.execute(query.where(records.c.scope_id == scope.id, match))})
    _bury(conn, scope, [row.external_hash for row in rows if row.external_hash])
    scope = erase_rows(conn, scope, [(row.seq, row.record_id) for row in rows])
    return len(rows), scope.revision


def _bury(conn: Connection, scope: Scope, hashes: Sequence[bytes]) -> None:
    if hashes:
        rows = [{"scope_id": scope.id, "external_hash": value} for value in hashes]
        conn.execute(upsert(conn, tombstones).on_conflict_do_nothing(), rows)


_A_COMMIT = 1_000  # Records.


def cutoff(days: int) -> int:
    return times.now() - days * times.DAY


@writes
def choose(conn: Connection, grant: ScopeAccess, days: int, by: str) -> Scope:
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
    return erase_matching(conn, scope, records.c.seq.in_(seqs))[0]


_SCOPES_A_COMMIT = 20  # So that other tenants' writes get their turns.


async def erase_tenant(database: Database, tenant: Tenant, caller: Key) -> tuple[list[int], int]:
    """Return its scopes' ids, and how many records they had. If it is interrupted, the tenant is left locked out."""
    await _lock_out(database, tenant)
    ids, count = list[int](), 0
    while erased := await _erase_some_scopes(database, tenant, caller, count):
        ids += erased
        count += sum(erased.values())
    await compact(database, force=True)  # Deleting many rows can leave stray copies of names; see `blanking`.
    return ids, count


@writes
def _lock_out(conn: Connection, tenant: Tenant) -> None:
    conn.execute(
        update(keys).where(keys.c.tenant_id == tenant.id, keys.c.revoked.is_(None)).values(revoked=times.now())
    )
    own = select(tables.webhooks.c.id).where(tables.webhooks.c.tenant_id == tenant.id)
    conn.execute(delete(deliveries).where(deliveries.c.webhook_id.in_(own)))
    conn.execute(delete(tables.webhooks).where(tables.webhooks.c.tenant_id == tenant.id))


@writes
def _erase_some_scopes(conn: Connection, tenant: Tenant, caller: Key, count: int) -> dict[int, int]:
    """How many records each scope had. When none is left it erases the rest, with the tenant's row held."""
    conn.execute(select(tenants.c.id).where(tenants.c.id == tenant.id).with_for_update())
    some = (
        select(tables.scopes.c.name)
        .where(tables.scopes.c.tenant_id == tenant.id)
        .order_by(tables.scopes.c.name)
        .limit(_SCOPES_A_COMMIT)
    )
    if names := conn.scalars(some).all():
        erased = (erase_scope_rows(conn, ScopeAccess(tenant.id, name)) for name in names)
        return {scope.id: scope.record_count for scope in erased if scope} or {0: 0}
    for table in tables.metadata.tables.values():  # All of them, so that a new table cannot be forgotten.
        if "tenant_id" in table.c:
            conn.execute(delete(table).where(table.c.tenant_id == tenant.id))
    conn.execute(delete(tenants).where(tenants.c.id == tenant.id))
    audit.note(conn, caller.tenant_id, "tenant.delete", caller.id, tenant.name, count)
    return {}
