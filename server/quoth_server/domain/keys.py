"""Keys, and the one check that turns a key and a scope name into access.

What keys, sessions and links share: how a secret is made and stored, and when its key no longer counts.
"""

import hashlib
import secrets
from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

from quoth_server.domain import identifiers, times
from quoth_server.domain.errors import Reason, ServiceError, not_permitted
from quoth_server.domain.limits import Quotas

_UNLIMITED = Quotas()


class Permission(IntEnum):
    READ = 1
    WRITE = 2
    DELETE = 3
    ADMIN = 4
    OPERATOR = 5


class Tenant(NamedTuple):
    id: int
    name: str
    created: int


class ScopeAccess(NamedTuple):
    """Leave to use one scope, which need not exist yet. Only `Key.grant` makes one."""

    tenant_id: int
    scope: str


class PatternAccess(NamedTuple):
    """Leave to look across the scopes that match some patterns. Only `Key.reach` makes one."""

    tenant_id: int
    patterns: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Key:
    id: str
    tenant_id: int
    tenant: str
    name: str
    permissions: frozenset[Permission]
    patterns: tuple[str, ...]
    created: int
    expires: int | None = None
    revoked: int | None = None
    parent_id: str | None = None
    quotas: Quotas = _UNLIMITED
    """Its tenant's."""
    session_expires: int | None = None
    """Set if the caller is a browser that signed in with this key."""

    def require(self, *any_of: Permission) -> None:
        if any_of and self.permissions.isdisjoint(any_of):
            needed = " or ".join(permission.name.lower() for permission in any_of)
            raise not_permitted(f"this key lacks the {needed} permission; use one that has it")

    def covers(self, pattern: str) -> bool:
        """Whether this key reaches every scope that a name or pattern stands for."""
        return covered(pattern, self.patterns)

    def grant(self, scope: str, *any_of: Permission) -> ScopeAccess:
        self.require(*any_of)
        if not self.covers(identifiers.scope_name(scope)):
            raise not_permitted(f"this key does not reach the scope {scope!r}; it reaches {', '.join(self.patterns)}")
        return ScopeAccess(self.tenant_id, scope)

    def reach(self, *any_of: Permission) -> PatternAccess:
        self.require(*any_of)
        return PatternAccess(self.tenant_id, self.patterns)


def covered(pattern: str, by: Iterable[str]) -> bool:
    return any(pattern.startswith(own[:-1]) if own.endswith("*") else pattern == own for own in by)


def new_secret(prefix: str) -> str:
    return f"{prefix}_{secrets.token_hex(32)}"


def hashed(secret: str) -> bytes:
    return hashlib.sha256(secret.encode()).digest()  # 256 random bits need no slow hash.


def in_force(key: Key) -> Key:
    if key.revoked is not None:
        raise bad_key("the key was revoked; ask an admin for a new one")
    if key.expires is not None and key.expires <= times.now():
        raise bad_key(f"the key expired at {times.text(key.expires)}; get a new one")
    return key


def bad_key(message: str) -> ServiceError:
    return ServiceError(Reason.BAD_KEY, message)
