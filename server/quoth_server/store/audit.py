"""The audit log: who made keys, exported, deleted or changed settings. An event commits with the action that it logs.

The log knows a scope by its id and a hash of its name, so that deleting the scope leaves no name behind. Throughout the
store, `actor_id` is the id of the key that asked for an action, and is empty if the server acted by itself.
"""

from typing import NamedTuple

from sqlalchemy import Connection, delete, func, insert, select

from quoth_server.domain import identifiers, times
from quoth_server.domain.scopes import Scope
from quoth_server.store.database import reads, writes
from quoth_server.store.tables import audit, scopes


class AuditEvent(NamedTuple):
    """One entry in the audit log."""

    id: str
    time: int
    action: str
    key_id: str
    subject: str
    """The id or name of the key, webhook or tenant that was acted on, if any was."""
    amount: int
    """The action's number, such as how many records it erased."""
    scope: str
    """The scope's name. Empty if the event is about no scope, or about one that has been deleted."""


def insert_event(
    conn: Connection, on: Scope | int, action: str, actor_id: str, subject: str = "", amount: int = 0
) -> None:
    """Log an action on a scope, or on the tenant with the given id."""
    row: dict[str, object] = {
        "id": identifiers.new_id(),
        "time": times.now(),
        "action": action,
        "key_id": actor_id,
        "subject": subject,
        "amount": amount,
    }
    if isinstance(on, Scope):
        row |= {"tenant_id": on.tenant_id, "of_scope": on.id, "scope_hash": identifiers.hash_id(on.name)}
    else:
        row["tenant_id"] = on
    conn.execute(insert(audit), row)


add_event = writes(insert_event)
"""Log an action in a transaction of its own."""


@reads
def list_page(conn: Connection, tenant_id: int, scope: str, before: str, limit: int) -> list[AuditEvent]:
    """Return a page of a tenant's events, newest first.

    An empty `scope` stands for all. `before` is the id of the previous page's last event, or empty for the first page.
    """
    columns = [audit.c[name] for name in AuditEvent._fields if name != "scope"]
    query = (
        select(*columns, func.coalesce(scopes.c.name, ""))
        .outerjoin_from(audit, scopes, scopes.c.id == audit.c.of_scope)
        .where(audit.c.tenant_id == tenant_id)
    )
    if scope:
        query = query.where(audit.c.scope_hash == identifiers.hash_id(scope))
    if before:
        query = query.where(audit.c.id < before)
    return list(map(AuditEvent._make, conn.execute(query.order_by(audit.c.id.desc()).limit(limit))))


@writes
def trim(conn: Connection, before: int) -> None:
    """Delete the events from before an instant."""
    conn.execute(delete(audit).where(audit.c.time < before))
