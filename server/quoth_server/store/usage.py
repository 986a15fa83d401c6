"""What models were used for. It outlives a scope, without its name, since what was spent stays spent."""

from collections.abc import Iterable
from typing import NamedTuple

from sqlalchemy import Connection, func, select

from quoth_server.domain import times
from quoth_server.domain.quotas import Use
from quoth_server.store.database import reads, upsert, writes
from quoth_server.store.tables import scopes, tenants, usage

_SUMS = ("calls", "prompt_tokens", "completion_tokens", "cost")


class Place(NamedTuple):
    tenant_id: int
    day: int
    of_scope: int


class Row(NamedTuple):
    day: int
    scope: str
    use: Use


def today() -> int:
    return times.local_day(times.now(), 0)


def note(conn: Connection, uses: Iterable[tuple[Place, Use]]) -> None:
    rows = [
        {**place._asdict(), **use._asdict(), "priced": use.cost is not None, "cost": use.cost or 0}
        for place, use in sorted(uses, key=lambda pair: (pair[0], pair[1][:2]))  # One order of locks for all.
    ]
    living = set(conn.scalars(select(tenants.c.id).where(tenants.c.id.in_({row["tenant_id"] for row in rows}))))
    if rows := [row for row in rows if row["tenant_id"] in living]:
        adding = upsert(conn, usage)
        sums = {name: usage.c[name] + adding.excluded[name] for name in _SUMS}
        conn.execute(adding.on_conflict_do_update(index_elements=list(usage.primary_key), set_=sums), rows)


add = writes(note)


def spent_today(conn: Connection, tenant_id: int) -> float:
    return (
        conn.scalar(select(func.sum(usage.c.cost)).where(usage.c.tenant_id == tenant_id, usage.c.day == today())) or 0
    )


@reads
def page(conn: Connection, tenant_id: int, days: tuple[int, int], scope: str, skip: int, size: int) -> list[Row]:
    query = select(usage, scopes.c.name).outerjoin_from(usage, scopes, scopes.c.id == usage.c.of_scope)
    query = query.where(usage.c.tenant_id == tenant_id, usage.c.day.between(*days))
    if scope:
        query = query.where(scopes.c.name == scope)
    return [
        Row(r.day, r.name or "", Use._make([*(getattr(r, n) for n in Use._fields[:-1]), r.cost if r.priced else None]))
        for r in conn.execute(query.order_by(*usage.primary_key).offset(skip).limit(size))
    ]
