"""Tenants and their keys."""

import json
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, Text, bindparam, cast, delete, insert, or_, select, update

from quoth_server.domain import times
from quoth_server.domain.errors import Reason, ServiceError
from quoth_server.domain.keys import Key, Permission, Tenant
from quoth_server.store.database import Database, reads, upsert, writes
from quoth_server.store.tables import keys, tenants

_KEY = select(
    keys.c.id,
    keys.c.tenant_id,
    tenants.c.name,
    keys.c.name,
    cast(keys.c.permissions, Text),
    cast(keys.c.patterns, Text),
    keys.c.created,
    keys.c.expires,
    keys.c.revoked,
    keys.c.parent_id,
).join_from(keys, tenants, keys.c.tenant_id == tenants.c.id)
_BY_SECRET = _KEY.where(keys.c.secret_hash == bindparam("secret_hash"))
_TENANT = [tenants.c[name] for name in Tenant._fields]


@writes
def add_tenant(conn: Connection, name: str) -> Tenant | None:
    """None if the name is taken."""
    added = upsert(conn, tenants).values(name=name, created=times.now()).on_conflict_do_nothing()
    row = conn.execute(added.returning(*_TENANT)).first()
    return None if row is None else Tenant._make(row)


@reads
def tenant(conn: Connection, name: str) -> Tenant:
    row = conn.execute(select(*_TENANT).where(tenants.c.name == name)).first()
    if row is None:
        raise ServiceError(Reason.NOT_FOUND, f"there is no tenant named {name!r}; create it first")
    return Tenant._make(row)


@reads
def all_tenants(conn: Connection) -> list[Tenant]:
    return [Tenant._make(row) for row in conn.execute(select(*_TENANT).order_by(tenants.c.name))]


@writes
def add(conn: Connection, key: Key, secret_hash: bytes) -> None:
    if key.parent_id:  # Holding the parent's row means that a revocation cannot miss this token.
        parent = select(keys.c.revoked).where(keys.c.id == key.parent_id).with_for_update(read=True)
        if conn.scalar(parent) is not None:
            raise ServiceError(Reason.BAD_KEY, "this key was revoked; ask an admin for a new one")
    row = {name: getattr(key, name) for name in ("id", "tenant_id", "name", "created", "expires", "parent_id")}
    permissions = sorted(permission.name for permission in key.permissions)
    conn.execute(insert(keys).values(**row, secret_hash=secret_hash, permissions=permissions, patterns=key.patterns))


async def by_secret(database: Database, secret_hash: bytes) -> Key | None:
    return next(map(_key, await database.look_up(_BY_SECRET, {"secret_hash": secret_hash})), None)


@reads
def by_id(conn: Connection, key_id: str) -> Key | None:
    row = conn.execute(_KEY.where(keys.c.id == key_id)).first()
    return None if row is None else _key(row)


@reads
def of_tenant(conn: Connection, tenant_id: int) -> list[Key]:
    """Keys, not tokens."""
    query = _KEY.where(keys.c.tenant_id == tenant_id, keys.c.parent_id.is_(None)).order_by(keys.c.id)
    return [_key(row) for row in conn.execute(query)]


@writes
def revoke(conn: Connection, key: Key) -> Key:
    by_key = _KEY.where(keys.c.id == key.id)
    conn.execute(by_key.with_for_update(of=keys))
    with_tokens = or_(keys.c.id == key.id, keys.c.parent_id == key.id)
    conn.execute(update(keys).where(with_tokens, keys.c.revoked.is_(None)).values(revoked=times.now()))
    return _key(conn.execute(by_key).one())


@writes
def trim_tokens(conn: Connection, before: int) -> None:
    conn.execute(delete(keys).where(keys.c.parent_id.is_not(None), keys.c.expires < before))


def _key(row: Sequence[Any]) -> Key:
    key_id, tenant_id, tenant_name, name, permissions, patterns, *rest = row
    allowed = frozenset(Permission[permission] for permission in json.loads(permissions))
    return Key(key_id, tenant_id, tenant_name, name, allowed, tuple(json.loads(patterns)), *rest)
