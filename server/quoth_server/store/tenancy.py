"""Deleting a tenant."""

from sqlalchemy import Connection, delete, select, update

from quoth_server.domain import times
from quoth_server.domain.keys import Grant, Key, Tenant
from quoth_server.store import audit, erasure, tables
from quoth_server.store.database import Database, writes
from quoth_server.store.tables import deliveries, keys, scopes, tenants, webhooks

_SCOPES_A_COMMIT = 20  # So that other tenants' writes get their turns.


async def erase(database: Database, tenant: Tenant, caller: Key) -> tuple[list[int], int]:
    """Return its scopes' ids, and how many records they had. If it is interrupted, the tenant is left locked out."""
    await _lock_out(database, tenant)
    ids, count = list[int](), 0
    while erased := await _erase_some(database, tenant, caller, count):
        ids += erased
        count += sum(erased.values())
    await erasure.compact(database, force=True)  # Deleting many rows can leave stray copies of names; see `blanking`.
    return ids, count


@writes
def _lock_out(conn: Connection, tenant: Tenant) -> None:
    conn.execute(
        update(keys).where(keys.c.tenant_id == tenant.id, keys.c.revoked.is_(None)).values(revoked=times.now())
    )
    own = select(webhooks.c.id).where(webhooks.c.tenant_id == tenant.id)
    conn.execute(delete(deliveries).where(deliveries.c.webhook_id.in_(own)))
    conn.execute(delete(webhooks).where(webhooks.c.tenant_id == tenant.id))


@writes
def _erase_some(conn: Connection, tenant: Tenant, caller: Key, count: int) -> dict[int, int]:
    """How many records each scope had. When none is left it erases the rest, with the tenant's row held."""
    conn.execute(select(tenants.c.id).where(tenants.c.id == tenant.id).with_for_update())
    some = select(scopes.c.name).where(scopes.c.tenant_id == tenant.id).order_by(scopes.c.name).limit(_SCOPES_A_COMMIT)
    if names := conn.scalars(some).all():
        erased = (erasure.erase_scope_rows(conn, Grant(tenant.id, name)) for name in names)
        return {scope.id: scope.record_count for scope in erased if scope} or {0: 0}
    for table in tables.metadata.tables.values():  # All of them, so that a new table cannot be forgotten.
        if "tenant_id" in table.c:
            conn.execute(delete(table).where(table.c.tenant_id == tenant.id))
    conn.execute(delete(tenants).where(tenants.c.id == tenant.id))
    audit.note(conn, caller.tenant_id, "tenant.delete", caller.id, tenant.name, count)
    return {}
