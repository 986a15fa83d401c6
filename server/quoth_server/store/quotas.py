"""What models were used for. It outlives a scope, without its name, since what was spent stays spent.

Tenants' quotas, and how much of them is taken.
"""

import json
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from sqlalchemy import Connection, func, select, update

from quoth_server.domain import times
from quoth_server.domain.errors import Reason, RetryLaterError, ServiceError
from quoth_server.domain.jobs import CONSOLIDATE, JobState
from quoth_server.domain.limits import ModelUsage, Quotas, exceeded, of_tenant
from quoth_server.store import audit
from quoth_server.store.database import is_sqlite, reads, upsert, writes
from quoth_server.store.jobs import IS_OPEN
from quoth_server.store.tables import jobs, scopes, tenants, usage

_SUMS = ("calls", "prompt_tokens", "completion_tokens", "cost")


class UsageKey(NamedTuple):
    tenant_id: int
    day: int
    of_scope: int


class UsageRow(NamedTuple):
    day: int
    scope: str
    use: ModelUsage


def today() -> int:
    return times.local_day(times.now(), 0)


def note(conn: Connection, uses: Iterable[tuple[UsageKey, ModelUsage]]) -> None:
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
def page(conn: Connection, tenant_id: int, days: tuple[int, int], scope: str, skip: int, size: int) -> list[UsageRow]:
    query = select(usage, scopes.c.name).outerjoin_from(usage, scopes, scopes.c.id == usage.c.of_scope)
    query = query.where(usage.c.tenant_id == tenant_id, usage.c.day.between(*days))
    if scope:
        query = query.where(scopes.c.name == scope)
    return [
        UsageRow(
            r.day,
            r.name or "",
            ModelUsage._make([*(getattr(r, n) for n in ModelUsage._fields[:-1]), r.cost if r.priced else None]),
        )
        for r in conn.execute(query.order_by(*usage.primary_key).offset(skip).limit(size))
    ]


_SOON = 60 * times.SECOND
_BACKLOG_SECONDS = 1  # About as long as a job takes.


class QuotaBudget:
    """What one transaction may still store for a tenant. Make it before locking any scope."""

    def __init__(self, conn: Connection, tenant_id: int, limits: Quotas) -> None:
        self._limits, self._records, self._bytes, self._jobs = limits, 0, 0, 0
        if limits.records is not None or limits.stored_bytes is not None:
            if not is_sqlite(conn):  # Or two replicas could each take the last of it.
                conn.execute(select(func.pg_advisory_xact_lock(tenant_id)))
            self._records, self._bytes = _stored(conn, tenant_id)
        if limits.queued_jobs is not None:
            self._jobs = _open_jobs(conn, tenant_id)

    @property
    def applies(self) -> bool:
        return any(limit is not None for limit in self._limits[2:5])

    def take(self, records: int, size: int, queues: bool = False) -> ServiceError | None:
        """Or give the refusal. What adds nothing always passes, so that a lost ack can be had again."""
        limits = self._limits
        if records > 0 and limits.records is not None and self._records + records > limits.records:
            return exceeded("records", limits.records)
        if size > 0 and limits.stored_bytes is not None and self._bytes + size > limits.stored_bytes:
            return exceeded("stored bytes", limits.stored_bytes)
        if queues and limits.queued_jobs is not None and self._jobs >= limits.queued_jobs:
            message = f"the tenant has its {limits.queued_jobs:,} jobs queued; try again when some are done"
            return RetryLaterError(Reason.RATE_LIMITED, message, _BACKLOG_SECONDS)
        self._records, self._bytes = self._records + records, self._bytes + size
        return None


@writes
def change(conn: Connection, tenant_id: int, given: Mapping[str, float], remove: Collection[str], by: str) -> Quotas:
    mine = tenants.c.id == tenant_id
    before = json.loads(conn.scalar(select(tenants.c.quotas).where(mine).with_for_update(key_share=True)) or "{}")
    after = json.dumps({name: value for name, value in (before | given).items() if name not in remove})
    conn.execute(update(tenants).where(mine).values(quotas=after))
    held_back = (jobs.c.state == JobState.QUEUED.value, jobs.c.due > (now := times.now()))  # Perhaps by its spend.
    conn.execute(update(jobs).where(*held_back, jobs.c.tenant_id == tenant_id).values(due=now))
    audit.note(conn, tenant_id, "quotas.set", by)
    return of_tenant(after)


@reads
def check_room(conn: Connection, tenant_id: int, quota: int, size: int) -> None:
    if _stored(conn, tenant_id)[1] + size > quota:
        raise exceeded("stored bytes", quota)


@reads
def standing(conn: Connection, tenant_id: int) -> tuple[Quotas, Quotas]:
    """The quotas, and what the database knows of their use."""
    used = Quotas(None, None, _open_jobs(conn, tenant_id), *_stored(conn, tenant_id), spent_today(conn, tenant_id))
    return of(conn, tenant_id), used


def check_spend(conn: Connection, tenant_id: int) -> None:
    """A call's cost is known only after it, so the last of a day may overrun the quota."""
    if (quota := of(conn, tenant_id).daily_spend) is not None and spent_today(conn, tenant_id) >= quota:
        message = f"the tenant has spent its {quota:g} for today; wait until midnight UTC, or ask the operator for more"
        raise RetryLaterError(Reason.QUOTA_EXCEEDED, message, (times.DAY - times.now() % times.DAY) / times.SECOND)


def of(conn: Connection, tenant_id: int) -> Quotas:
    return of_tenant(conn.scalar(select(tenants.c.quotas).where(tenants.c.id == tenant_id)) or "{}")


def _stored(conn: Connection, tenant_id: int) -> tuple[int, int]:
    sums = select(func.sum(scopes.c.record_count), func.sum(scopes.c.stored_bytes))
    records, size = conn.execute(sums.where(scopes.c.tenant_id == tenant_id)).one()
    return int(records or 0), int(size or 0)


def _open_jobs(conn: Connection, tenant_id: int) -> int:
    waiting = IS_OPEN & (jobs.c.kind != CONSOLIDATE)
    soon = jobs.c.due < times.now() + _SOON  # Those that wait for tomorrow's spend must not keep writes out until then.
    return conn.scalars(select(func.count()).where(jobs.c.tenant_id == tenant_id, waiting, soon)).one()
