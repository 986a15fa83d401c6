"""Deleting, from the tables through to the write-ahead log and this process's index."""

from collections.abc import Sequence
from typing import NamedTuple

from quoth_server.domain import identifiers, limits
from quoth_server.domain.errors import invalid
from quoth_server.domain.keys import Key, Permission, ScopeAccess
from quoth_server.index.cache import IndexCache
from quoth_server.store import erase, keys, scopes
from quoth_server.store.database import Database


class Retained(NamedTuple):
    erased: int
    kept: int
    before: int | None


class RecordDeleter:
    """Each call flushes even if nothing matched, so that repeating one finishes an incomplete erasure."""

    def __init__(self, database: Database, indexes: IndexCache) -> None:
        self._database, self._indexes = database, indexes

    async def records(
        self, key: Key, scope: str, record_ids: Sequence[str], external_ids: Sequence[str]
    ) -> tuple[int, int]:
        """Return how many records were erased, and the scope's revision."""
        grant = key.grant(scope, Permission.DELETE)
        limits.at_most(limits.BATCH, len(record_ids) + len(external_ids), "the request", "ids")
        own = identifiers.labels(record_ids, "record_ids", limits.BATCH)
        external = identifiers.labels(external_ids, "external_ids", limits.BATCH)
        if not own and not external:
            raise invalid("give at least one of record_ids and external_ids")
        result = await erase.erase_records(self._database, grant, own, external, key.id)
        await self.finish(grant)
        return result

    async def session(self, key: Key, scope: str, session: str) -> tuple[int, int]:
        grant = key.grant(scope, Permission.DELETE)
        result = await erase.erase_session(
            self._database, grant, identifiers.required_label(session, "session"), key.id
        )
        await self.finish(grant)
        return result

    async def scope(self, key: Key, scope: str) -> int:
        erased = await erase.erase_scope(self._database, key.grant(scope, Permission.DELETE), key.id)
        if erased:
            self._indexes.drop(erased.id)
        await erase.flush(self._database)
        return erased.record_count if erased else 0

    async def retain(self, key: Key, scope_name: str, days: int, preview: bool) -> Retained:
        grant = key.grant(scope_name, Permission.DELETE)
        before = erase.cutoff(days) if limits.within(limits.RETENTION_DAYS, days, "days") else None
        if preview:
            scope = await scopes.find(self._database, grant)
            erased = await erase.count_before(self._database, scope, before) if scope and before is not None else 0
        else:
            scope = await erase.choose(self._database, grant, days, key.id)
            erased = await erase.apply(self._database, scope.id)
            await self.finish(grant)
        return Retained(erased, max(0, scope.record_count - erased) if scope else 0, before)

    async def tenant(self, key: Key, name: str) -> int:
        key.require(Permission.OPERATOR)
        if identifiers.required_label(name, "name") == key.tenant:
            raise invalid("a key cannot delete its own tenant, which would leave nobody to operate the server")
        await erase.flush(self._database)  # A repeat finds no tenant, and must still finish the work.
        scope_ids, count = await erase.erase_tenant(self._database, await keys.tenant(self._database, name), key)
        for scope_id in scope_ids:
            self._indexes.drop(scope_id)
        return count

    async def finish(self, grant: ScopeAccess) -> None:
        if scope := await scopes.find(self._database, grant):
            self._indexes.follow(scope)
        await erase.flush(self._database)
