"""Tenants, their keys, and the browsers that are signed in with those."""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from sqlalchemy import ColumnElement, Connection, Text, bindparam, cast, delete, func, insert, or_, select, update

from quoth_server.domain import limits as domain_limits
from quoth_server.domain import times
from quoth_server.domain.errors import Reason, ServiceError
from quoth_server.domain.keys import Key, Permission, Tenant
from quoth_server.store import audit
from quoth_server.store.database import Database, reads, upsert, writes
from quoth_server.store.tables import keys, sessions, tenants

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
    tenants.c.quotas,
).join_from(keys, tenants, keys.c.tenant_id == tenants.c.id)
_BY_SECRET = _KEY.where(keys.c.secret_hash == bindparam("secret_hash"))
_OF_SESSION = _KEY.add_columns(sessions.c.expires).join(sessions, sessions.c.key_id == keys.c.id)
_BY_SESSION = _OF_SESSION.where(sessions.c.secret_hash == bindparam("secret_hash"), sessions.c.link_expires.is_(None))
_TENANT = [tenants.c[name] for name in Tenant._fields]


@writes
def add_tenant(conn: Connection, name: str, by: Key | None = None) -> Tenant | None:
    """None if the name is taken."""
    added = upsert(conn, tenants).values(name=name, created=times.now()).on_conflict_do_nothing()
    row = conn.execute(added.returning(*_TENANT)).first()
    if row and by:
        audit.note(conn, by.tenant_id, "tenant.create", by.id, name)
    return None if row is None else Tenant._make(row)


def hold_tenant(conn: Connection, tenant_id: int) -> None:
    """Before giving it something new, so that deleting the tenant cannot miss that."""
    if not conn.scalar(
        select(tenants.c.id).where(tenants.c.id == tenant_id).with_for_update(read=True, key_share=True)
    ):
        raise ServiceError(Reason.BAD_KEY, "this key's tenant has been deleted")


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
def add(conn: Connection, key: Key, secret_hash: bytes, by: str = "") -> None:
    hold_tenant(conn, key.tenant_id)
    if key.parent_id:  # Holding the parent's row means that a revocation cannot miss this token.
        parent = select(keys.c.revoked).where(keys.c.id == key.parent_id).with_for_update(read=True)
        if conn.scalar(parent) is not None:
            raise ServiceError(Reason.BAD_KEY, "this key was revoked; ask an admin for a new one")
    row = {name: getattr(key, name) for name in ("id", "tenant_id", "name", "created", "expires", "parent_id")}
    permissions = sorted(permission.name for permission in key.permissions)
    conn.execute(insert(keys).values(**row, secret_hash=secret_hash, permissions=permissions, patterns=key.patterns))
    audit.note(conn, key.tenant_id, "token.mint" if key.parent_id else "key.create", by, key.id)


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
def revoke(conn: Connection, key: Key, by: str = "") -> Key:
    by_key = _KEY.where(keys.c.id == key.id)
    conn.execute(by_key.with_for_update(of=keys))
    with_tokens = or_(keys.c.id == key.id, keys.c.parent_id == key.id)
    if conn.execute(update(keys).where(with_tokens, keys.c.revoked.is_(None)).values(revoked=times.now())).rowcount:
        audit.note(conn, key.tenant_id, "key.revoke", by, key.id)
    return _key(conn.execute(by_key).one())


@writes
def trim_tokens(conn: Connection, before: int) -> None:
    """And the sessions and links that are over, which nobody looks up afterwards."""
    conn.execute(delete(keys).where(keys.c.parent_id.is_not(None), keys.c.expires < before))
    conn.execute(delete(sessions).where(func.coalesce(sessions.c.link_expires, sessions.c.expires) < times.now()))


@writes
def add_session(conn: Connection, key: Key, secret_hash: bytes, expires: int, link_expires: int | None = None) -> None:
    hold_tenant(conn, key.tenant_id)
    row = {"secret_hash": secret_hash, "expires": expires, "link_expires": link_expires}
    conn.execute(insert(sessions).values(**row, tenant_id=key.tenant_id, key_id=key.id))
    if link_expires is None:
        audit.note(conn, key.tenant_id, "console.sign_in", key.id)


@reads
def by_link(conn: Connection, link_hash: bytes) -> Key | None:
    row = conn.execute(_OF_SESSION.where(_is_open_link(link_hash))).first()
    return None if row is None else _signed_in(row)


@writes
def use_link(conn: Connection, key: Key, link_hash: bytes, secret_hash: bytes) -> bool:
    """Turn it into a session. That is one statement, so of any who try at once only one succeeds."""
    hold_tenant(conn, key.tenant_id)
    using = update(sessions).where(_is_open_link(link_hash)).values(secret_hash=secret_hash, link_expires=None)
    if used := bool(conn.execute(using).rowcount):
        audit.note(conn, key.tenant_id, "console.sign_in", key.id)
    return used


async def by_session(database: Database, secret_hash: bytes) -> Key | None:
    return next(map(_signed_in, await database.look_up(_BY_SESSION, {"secret_hash": secret_hash})), None)


@writes
def end_session(conn: Connection, secret_hash: bytes) -> None:
    conn.execute(delete(sessions).where(sessions.c.secret_hash == secret_hash))


def _is_open_link(link_hash: bytes) -> ColumnElement[bool]:
    return (sessions.c.secret_hash == link_hash) & (sessions.c.link_expires > times.now())


def _signed_in(row: Sequence[Any]) -> Key:
    *key, expires = row
    return replace(_key(key), session_expires=expires)


def _key(row: Sequence[Any]) -> Key:
    key_id, tenant_id, tenant_name, name, permissions, patterns, *rest, limits = row
    allowed = frozenset(Permission[permission] for permission in json.loads(permissions))
    key = Key(key_id, tenant_id, tenant_name, name, allowed, tuple(json.loads(patterns)), *rest)
    return replace(key, quotas=domain_limits.of_tenant(limits))
