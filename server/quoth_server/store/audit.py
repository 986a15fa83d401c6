"""The log of key, export and delete actions. Each is noted in the transaction that does it.

It knows a scope by its id and a hash of its name, so that deleting the scope leaves no name behind.
"""

from typing import NamedTuple

from sqlalchemy import Connection, delete, func, insert, select

from quoth_server.domain import identifiers, times
from quoth_server.domain.scopes import Scope
from quoth_server.store.database import reads, writes
from quoth_server.store.tables import audit, scopes


class AuditEvent(NamedTuple):
    id: str
    time: int
    action: str
    key_id: str
    subject: str
    amount: int
    scope: str


def note(conn: Connection, on: Scope | int, action: str, by: str, subject: str = "", amount: int = 0) -> None:
    """`on` is a scope, or a tenant's id. `by` is a key's id, or empty for the server itself."""
    row = {"id": identifiers.new_id(), "time": times.now(), "action": action, "key_id": by, "subject": subject}
    if isinstance(on, Scope):
        row |= {"of_scope": on.id, "scope_hash": identifiers.id_hash(on.name)}
    conn.execute(insert(audit), {**row, "amount": amount, "tenant_id": on.tenant_id if isinstance(on, Scope) else on})


add = writes(note)


@reads
def page(conn: Connection, tenant_id: int, scope: str, before: str, size: int) -> list[AuditEvent]:
    query = select(*(audit.c[name] for name in AuditEvent._fields[:-1]), func.coalesce(scopes.c.name, ""))
    query = query.outerjoin_from(audit, scopes, scopes.c.id == audit.c.of_scope).where(audit.c.tenant_id == tenant_id)
    if scope:
        query = query.where(audit.c.scope_hash == identifiers.id_hash(scope))
    if before:
        query = query.where(audit.c.id < before)
    return list(map(AuditEvent._make, conn.execute(query.order_by(audit.c.id.desc()).limit(size))))


@writes
def trim(conn: Connection, before: int) -> None:
    conn.execute(delete(audit).where(audit.c.time < before))
