"""Deleting, from the tables through to the write-ahead log and this process's index."""

from collections.abc import Sequence

from quoth_server.domain import limits, names
from quoth_server.domain.errors import invalid
from quoth_server.domain.keys import Grant, Key, Permission
from quoth_server.index.cache import IndexCache
from quoth_server.store import erasure, scopes
from quoth_server.store.database import Database


class Deleter:
    """Each call flushes even if nothing matched, so that repeating one finishes an incomplete erasure."""

    def __init__(self, database: Database, indexes: IndexCache) -> None:
        self._database, self._indexes = database, indexes

    async def records(
        self, key: Key, scope: str, record_ids: Sequence[str], external_ids: Sequence[str]
    ) -> tuple[int, int]:
        """Return how many records were erased, and the scope's revision."""
        grant = key.grant(scope, Permission.DELETE)
        limits.at_most(limits.BATCH, len(record_ids) + len(external_ids), "the request", "ids")
        own = names.labels(record_ids, "record_ids", limits.BATCH)
        external = names.labels(external_ids, "external_ids", limits.BATCH)
        if not own and not external:
            raise invalid("give at least one of record_ids and external_ids")
        result = await erasure.erase_records(self._database, grant, own, external)
        await self._finish(grant)
        return result

    async def session(self, key: Key, scope: str, session: str) -> tuple[int, int]:
        grant = key.grant(scope, Permission.DELETE)
        result = await erasure.erase_session(self._database, grant, names.required_label(session, "session"))
        await self._finish(grant)
        return result

    async def scope(self, key: Key, scope: str) -> int:
        erased = await erasure.erase_scope(self._database, key.grant(scope, Permission.DELETE))
        if erased:
            self._indexes.drop(erased.id)
        await erasure.flush(self._database)
        return erased.record_count if erased else 0

    async def _finish(self, grant: Grant) -> None:
        if scope := await scopes.find(self._database, grant):
            self._indexes.follow(scope)
        await erasure.flush(self._database)
