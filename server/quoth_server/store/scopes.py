"""Scope rows, and the change log that advances with them."""

from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, and_, bindparam, delete, exists, func, insert, or_, select, update

from quoth_server.domain import times
from quoth_server.domain.keys import PatternAccess, ScopeAccess
from quoth_server.domain.scopes import Change, ChangeKind, Scope
from quoth_server.store import keys, tables, webhooks
from quoth_server.store.database import Database, announce, reads, upsert, writes
from quoth_server.store.tables import changes, scopes, state, tenants

_JOINED: dict[str, ColumnElement[Any]] = {
    "model_id": select(state.c.model_id).scalar_subquery(),
    **{
        name: select(tenants.c[name]).where(tenants.c.id == scopes.c.tenant_id).scalar_subquery()
        for name in ("predicates", "ranker")
    },
    "hooked": exists().where(tables.webhooks.c.tenant_id == scopes.c.tenant_id),
}
_SCOPE = select(*(_JOINED[name] if name in _JOINED else scopes.c[name] for name in Scope._fields))
_BY_NAME = _SCOPE.where(scopes.c.tenant_id == bindparam("tenant_id"), scopes.c.name == bindparam("scope"))
_BY_ID = _SCOPE.where(scopes.c.id == bindparam("id"))
_LOCK_BY_NAME = _BY_NAME.with_for_update(of=scopes)
_LOCK_BY_ID = _BY_ID.with_for_update(of=scopes)
_ADVANCE = update(scopes).where(scopes.c.id == bindparam("scope_id"))


def topic(scope_name: str) -> tuple[str, str]:
    """The bell of a scope. Tenants with a name in common share it, which costs them a needless look."""
    return ("scope", scope_name)


async def find(database: Database, grant: ScopeAccess) -> Scope | None:
    return next(map(Scope._make, await database.look_up(_BY_NAME, grant._asdict())), None)


@reads
def by_id(conn: Connection, scope_id: int) -> Scope | None:
    """For background work, which has no key."""
    row = conn.execute(_BY_ID, {"id": scope_id}).first()
    return None if row is None else Scope._make(row)


@reads
def every(conn: Connection) -> list[Scope]:
    """For the operator's commands."""
    return [Scope._make(row) for row in conn.execute(_SCOPE.order_by(scopes.c.id))]


@reads
def page(conn: Connection, reach: PatternAccess, after: str, size: int) -> list[Scope]:
    query = _SCOPE.where(within(reach), scopes.c.name > after).order_by(scopes.c.name).limit(size)
    return [Scope._make(row) for row in conn.execute(query)]


@reads
def totals(conn: Connection, reach: PatternAccess) -> tuple[int, int]:
    """How many scopes there are, and how many records in them."""
    count, records = conn.execute(select(func.count(), func.sum(scopes.c.record_count)).where(within(reach))).one()
    return count, int(records or 0)


@reads
def changes_after(conn: Connection, scope: Scope, revision: int, limit: int) -> list[Change] | None:
    """The next changes up to the scope's revision, or None if the log no longer has them."""
    wanted = min(limit, scope.revision - revision)
    query = select(*(changes.c[name] for name in Change._fields)).order_by(changes.c.revision)
    query = query.where(changes.c.scope_id == scope.id, changes.c.revision.between(revision + 1, revision + wanted))
    found = [Change(row.revision, ChangeKind(row.kind), *row[2:]) for row in conn.execute(query)]
    return found if len(found) == wanted else None


async def trim_log(database: Database, before: int) -> None:
    """A scope a transaction, since holding several in any order but a writer's could deadlock with it."""
    newest_old = select(changes.c.scope_id, func.max(changes.c.revision)).where(changes.c.time < before)
    for scope_id, revision in await database.read(lambda c: c.execute(newest_old.group_by(changes.c.scope_id)).all()):
        await _trim(database, scope_id, revision)


@writes
def _trim(conn: Connection, scope_id: int, revision: int) -> None:
    conn.execute(_ADVANCE.where(scopes.c.log_floor < revision), {"scope_id": scope_id, "log_floor": revision})
    conn.execute(delete(changes).where(changes.c.scope_id == scope_id, changes.c.revision <= revision))


def scope_exists(conn: Connection, grant: ScopeAccess) -> bool:
    return conn.execute(_BY_NAME, grant._asdict()).first() is not None


def delete_empty(conn: Connection, scope: Scope) -> None:
    """One that this transaction made, and that has nothing."""
    conn.execute(delete(scopes).where(scopes.c.id == scope.id))


def within(reach: PatternAccess) -> ColumnElement[bool]:
    # Not LIKE, which ignores letter case in SQLite.
    matches = (
        func.substr(scopes.c.name, 1, len(pattern) - 1) == pattern[:-1]
        if pattern.endswith("*")
        else scopes.c.name == pattern
        for pattern in reach.patterns
    )
    return and_(scopes.c.tenant_id == reach.tenant_id, or_(*matches))


def lock(conn: Connection, grant: ScopeAccess) -> Scope | None:
    """Hold a scope's row until the transaction ends, which makes revision order commit order."""
    row = conn.execute(_LOCK_BY_NAME, grant._asdict()).first()
    return None if row is None else Scope._make(row)


def lock_id(conn: Connection, scope_id: int) -> Scope | None:
    row = conn.execute(_LOCK_BY_ID, {"id": scope_id}).first()
    return None if row is None else Scope._make(row)


def lock_or_create(conn: Connection, grants: Collection[ScopeAccess]) -> dict[ScopeAccess, Scope]:
    """Lock several scopes in order of tenant and name. Unlike ids, that also orders those not made yet."""
    locked: dict[ScopeAccess, Scope] = {}
    for grant in sorted(grants):
        while (scope := lock(conn, grant)) is None:
            keys.hold_tenant(conn, grant.tenant_id)
            empty = dict.fromkeys(("revision", "last_seq", "record_count", "log_floor"), 0)
            row = {"tenant_id": grant.tenant_id, "name": grant.scope, "created": times.now(), **empty}
            conn.execute(upsert(conn, scopes).on_conflict_do_nothing(), row)
        locked[grant] = scope
    return locked


def log(
    conn: Connection, scope: Scope, kind: ChangeKind, records: Sequence[tuple[int, str]] = (), grown: int = 0
) -> Scope:
    """Record a change to a locked scope, given its records' sequence numbers and ids, and the bytes that it adds."""
    added = len(records) if kind is ChangeKind.STORED else 0
    removed = len(records) if kind is ChangeKind.ERASED else 0
    counters = {
        "revision": scope.revision + 1,
        "last_seq": scope.last_seq + added,
        "record_count": scope.record_count + added - removed,
        "stored_bytes": scope.stored_bytes + grown,
    }
    return _advance(conn, scope, counters, kind, [seq for seq, _ in records], [id_ for _, id_ in records])


def log_claims(conn: Connection, scope: Scope, added: int = 0, changed: Sequence[int] = (), grown: int = 0) -> Scope:
    """The same for claims: how many are new, and the sequence numbers of earlier ones that must be read again."""
    counters = {"revision": scope.revision + 1, "last_claim": scope.last_claim + added}
    counters["stored_bytes"] = scope.stored_bytes + grown
    return _advance(conn, scope, counters, ChangeKind.FACTS, list(changed), [])


def _advance(
    conn: Connection, scope: Scope, counters: dict[str, int], kind: ChangeKind, seqs: list[int], ids: list[str]
) -> Scope:
    conn.execute(_ADVANCE, {"scope_id": scope.id, **counters})
    change = Change(counters["revision"], kind, seqs, ids, times.now())
    conn.execute(insert(changes), {"scope_id": scope.id, **change._asdict(), "kind": kind.value})
    webhooks.fan_out(conn, scope, change)
    announce(conn, topic(scope.name))
    return scope._replace(**counters)  # type: ignore[arg-type]
