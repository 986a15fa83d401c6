"""Checking secrets, and making keys that never reach further than their makers."""

from collections.abc import Collection, Sequence

from quoth_server.access.sessions import ConsoleSessions
from quoth_server.domain import identifiers, limits, times
from quoth_server.domain.errors import Reason, ServiceError, invalid, not_permitted
from quoth_server.domain.keys import Key, Permission, Tenant, bad_key, hashed, in_force, new_secret
from quoth_server.store import keys
from quoth_server.store.database import Database

DEFAULT_TENANT = "default"
DEFAULT_TOKEN_SECONDS = 15 * 60

_DATA_PERMISSIONS = frozenset({Permission.READ, Permission.WRITE, Permission.DELETE})


class KeyStore:
    def __init__(self, database: Database) -> None:
        self._database, self.sessions = database, ConsoleSessions(database)

    async def authenticate(self, secret: str) -> Key:
        """Asks the database every time, so that a revocation by any process holds at once."""
        if not secret:
            raise bad_key('no key was sent; set QUOTH_KEY, or send the header "authorization: Bearer KEY"')
        if key := await keys.by_secret(self._database, hashed(secret)):
            return in_force(key)
        if session := self.sessions.lent.get(hashed(secret)):
            return await self.sessions.authenticate(session)
        raise bad_key("the key is not known to this server; use the one in its data folder's admin.key, or a new one")

    async def accepts(self, secret: str) -> bool:
        key = await keys.by_secret(self._database, hashed(secret))
        return key is not None and key.revoked is None

    async def create_operator(self, name: str) -> str:
        """The secret of a new key that may do everything, for whoever owns the data."""
        await keys.add_tenant(self._database, DEFAULT_TENANT)
        tenant = await keys.tenant(self._database, DEFAULT_TENANT)
        key = Key(identifiers.new_id(), tenant.id, tenant.name, name, frozenset(Permission), ("*",), times.now())
        return (await self._add(key, ""))[1]

    async def create_tenant(self, caller: Key, name: str) -> Tenant:
        caller.require(Permission.OPERATOR)
        if tenant := await keys.add_tenant(self._database, identifiers.scope_name(name, "the tenant's name"), caller):
            return tenant
        raise ServiceError(Reason.ALREADY_EXISTS, f"there is already a tenant named {name!r}")

    async def tenants(self, caller: Key) -> list[Tenant]:
        caller.require(Permission.OPERATOR)
        return await keys.all_tenants(self._database)

    async def create(
        self,
        caller: Key,
        name: str,
        permissions: Collection[Permission],
        patterns: Sequence[str],
        expires: int | None,
        tenant_name: str,
    ) -> tuple[Key, str]:
        tenant = await self._managed_tenant(caller, tenant_name)
        if not permissions:
            raise invalid("a key needs at least one permission")
        for permission in sorted(permissions) if Permission.OPERATOR not in caller.permissions else ():
            caller.require(permission)
        if expires is not None and expires <= times.now():
            raise invalid("expires_at is in the past")
        if expires is not None and caller.expires is not None and expires > caller.expires:
            raise not_permitted(f"a new key cannot outlast this one, which expires at {times.text(caller.expires)}")
        reach, label = narrowed(caller, patterns), identifiers.label(name, "name")
        expires = caller.expires if expires is None else expires
        key = Key(
            identifiers.new_id(), tenant.id, tenant.name, label, frozenset(permissions), reach, times.now(), expires
        )
        return await self._add(key, caller.id)

    async def mint(
        self, caller: Key, permissions: Collection[Permission], patterns: Sequence[str], seconds: int | None
    ) -> tuple[Key, str]:
        if caller.parent_id:
            raise not_permitted("a token cannot mint tokens; use the key that minted it")
        allowed = caller.permissions & _DATA_PERMISSIONS
        if not allowed or not allowed.issuperset(permissions):
            raise not_permitted("a token can only have those of read, write and delete that this key has")
        seconds = limits.within(
            limits.TOKEN_SECONDS, DEFAULT_TOKEN_SECONDS if seconds is None else seconds, "ttl_seconds"
        )
        now = times.now()
        expires = min(filter(None, (now + seconds * times.SECOND, caller.expires)))
        rights = (frozenset(permissions) or allowed, narrowed(caller, patterns))
        token = Key(
            identifiers.new_id(), caller.tenant_id, caller.tenant, caller.name, *rights, now, expires, None, caller.id
        )
        return await self._add(token, caller.id)

    async def keys(self, caller: Key, tenant_name: str) -> list[Key]:
        tenant = await self._managed_tenant(caller, tenant_name)
        return [key for key in await keys.of_tenant(self._database, tenant.id) if _manages(caller, key)]

    async def revoke(self, caller: Key, key_id: str) -> Key:
        key = await keys.by_id(self._database, identifiers.required_label(key_id, "id"))
        if key is None or caller.id not in (key.id, key.parent_id):
            caller.require(Permission.ADMIN)
            if key is None or not _manages(caller, key):
                raise ServiceError(Reason.NOT_FOUND, "there is no such key among those that this one manages")
        return await keys.revoke(self._database, key, caller.id)

    async def overseen(self, caller: Key, name: str) -> Tenant:
        """A tenant of which the caller may see what concerns all its scopes."""
        tenant = await self._managed_tenant(caller, name)
        if not caller.covers("*"):
            raise not_permitted("this is about the whole tenant, and needs a key that reaches every scope")
        return tenant

    async def _managed_tenant(self, caller: Key, name: str) -> Tenant:
        caller.require(Permission.ADMIN)
        if name and name != caller.tenant:
            caller.require(Permission.OPERATOR)
        return await keys.tenant(self._database, identifiers.label(name or caller.tenant, "tenant"))

    async def _add(self, key: Key, by: str) -> tuple[Key, str]:
        secret = new_secret("quoth")
        await keys.add(self._database, key, hashed(secret), by)
        return key, secret


def _manages(caller: Key, key: Key) -> bool:
    ordinary_and_ours = key.tenant_id == caller.tenant_id and Permission.OPERATOR not in key.permissions
    return (ordinary_and_ours or Permission.OPERATOR in caller.permissions) and all(map(caller.covers, key.patterns))


def narrowed(caller: Key, patterns: Sequence[str]) -> tuple[str, ...]:
    distinct = identifiers.labels(patterns, "scopes", limits.LIST)
    for pattern in distinct:
        # A prefix may be empty or end in a space, so it is checked with a character in place of its "*".
        identifiers.scope_name(pattern[:-1] + "x" if pattern.endswith("*") else pattern, "a scope pattern")
        if not caller.covers(pattern):
            raise not_permitted(f"{pattern!r} reaches further than this key's {', '.join(caller.patterns)}")
    return distinct or caller.patterns
