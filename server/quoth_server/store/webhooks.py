"""Webhooks, and their deliveries, which are queued in the transaction that logs the change."""

from collections.abc import Sequence

from sqlalchemy import Connection, delete, func, insert, select, update

from quoth_server.domain import identifiers, limits, times, webhooks
from quoth_server.domain.scopes import Change, Scope
from quoth_server.domain.webhooks import Delivery, DeliveryState, Webhook
from quoth_server.store import audit, keys, tables
from quoth_server.store.database import announce, reads, writes
from quoth_server.store.tables import deliveries

TOPIC = "deliveries"

_hooks = tables.webhooks
_WEBHOOK = select(*(_hooks.c[name] for name in Webhook._fields))
_DELIVERY = select(*(deliveries.c[name] for name in Delivery._fields))
_PENDING = deliveries.c.state == DeliveryState.PENDING.value
_PAGE_CHARACTERS = 2_000_000


def fan_out(conn: Connection, scope: Scope, change: Change) -> None:
    hooks = _of_tenant(conn, scope.tenant_id) if scope.hooked else ()
    if wanting := [hook for hook in hooks if hook.wants(scope.name, change.kind)]:
        body = webhooks.body(scope.name, change)
        made = (Delivery(f"msg_{identifiers.new_id()}", hook.id, body, change.time, change.time) for hook in wanting)
        conn.execute(insert(deliveries), [delivery._asdict() for delivery in made])
        announce(conn, TOPIC)


@writes
def add(conn: Connection, hook: Webhook, by: str) -> None:
    keys.hold_tenant(conn, hook.tenant_id)
    limits.at_most(limits.WEBHOOKS, len(_of_tenant(conn, hook.tenant_id)) + 1, "the tenant", "webhooks")
    conn.execute(insert(_hooks), hook._asdict())
    audit.note(conn, hook.tenant_id, "webhook.create", by, hook.id)


def _of_tenant(conn: Connection, tenant_id: int) -> list[Webhook]:
    return list(map(Webhook._make, conn.execute(_WEBHOOK.where(_hooks.c.tenant_id == tenant_id).order_by(_hooks.c.id))))


of_tenant = reads(_of_tenant)


@writes
def remove(conn: Connection, hook: Webhook, by: str) -> None:
    conn.execute(delete(deliveries).where(deliveries.c.webhook_id == hook.id))
    conn.execute(delete(_hooks).where(_hooks.c.id == hook.id))
    audit.note(conn, hook.tenant_id, "webhook.delete", by, hook.id)


@reads
def page(conn: Connection, hook: Webhook, state: int, before: str, size: int) -> tuple[list[Delivery], bool]:
    """Newest first, and whether more follow."""
    query = select(deliveries.c.id, func.length(deliveries.c.body)).where(deliveries.c.webhook_id == hook.id)
    query = query.where(deliveries.c.state == state) if state else query
    query = query.where(deliveries.c.id < before) if before else query
    sizes, ids, left = conn.execute(query.order_by(deliveries.c.id.desc()).limit(size + 1)).all(), [], _PAGE_CHARACTERS
    for delivery_id, characters in sizes[:size]:
        if (left := left - characters) >= 0:
            ids.append(delivery_id)
    rows = conn.execute(_DELIVERY.where(deliveries.c.id.in_(ids)).order_by(deliveries.c.id.desc()))
    return list(map(Delivery._make, rows)), len(sizes) > len(ids)


@writes
def replay(conn: Connection, hook: Webhook, ids: Sequence[str]) -> int:
    which = deliveries.c.id.in_(ids) if ids else deliveries.c.state == DeliveryState.FAILED.value
    again = update(deliveries).where(deliveries.c.webhook_id == hook.id, which)
    announce(conn, TOPIC)
    return conn.execute(again.values(state=DeliveryState.PENDING.value, attempts=0, due=times.now())).rowcount


@reads
def waiting(conn: Connection) -> list[Webhook]:
    """Those with a delivery that is due."""
    due = select(deliveries.c.id).where(
        deliveries.c.webhook_id == _hooks.c.id, _PENDING, deliveries.c.due <= times.now()
    )
    return list(map(Webhook._make, conn.execute(_WEBHOOK.where(due.exists()))))


@reads
def count_pending(conn: Connection) -> int:
    return conn.scalars(select(func.count()).where(_PENDING)).one()


@writes
def lease(conn: Connection, hook: Webhook, duration: int) -> Delivery | None:
    now = times.now()
    due = _DELIVERY.where(deliveries.c.webhook_id == hook.id, _PENDING, deliveries.c.due <= now)
    row = conn.execute(due.order_by(deliveries.c.due).limit(1).with_for_update(skip_locked=True)).first()
    if row is None:
        return None
    taken = Delivery._make(row)._replace(attempts=row.attempts + 1, due=now + duration)
    conn.execute(update(deliveries).where(deliveries.c.id == row.id).values(attempts=taken.attempts, due=taken.due))
    return taken


@writes
def finish_delivery(conn: Connection, leased: Delivery, state: DeliveryState, error: str, delay: int) -> None:
    """Unless it was replayed or taken over meanwhile."""
    ours = update(deliveries).where(deliveries.c.id == leased.id, deliveries.c.due == leased.due)
    conn.execute(ours.values(state=state.value, error=error, due=times.now() + delay))


@writes
def trim(conn: Connection, before: int) -> None:
    conn.execute(delete(deliveries).where(deliveries.c.due < before))
