"""From a key's grant to a scope's ledger."""

from quoth_server.domain.keys import Grant
from quoth_server.domain.scopes import Scope
from quoth_server.index.cache import IndexCache
from quoth_server.index.scope_index import ScopeIndex
from quoth_server.knowledge.ledger import Ledger
from quoth_server.models.active import ActiveModel, Loaded
from quoth_server.store import scopes
from quoth_server.store.database import Database


class Ledgers:
    def __init__(self, database: Database, indexes: IndexCache, model: ActiveModel) -> None:
        self.database, self.model, self._indexes = database, model, indexes

    async def open(self, grant: Grant, known_at: int | None = None) -> Ledger:
        return (await self.open_with_model(grant, known_at))[0]

    async def index_of(self, scope_id: int) -> tuple[Scope, ScopeIndex] | None:
        """For background work, which has no key."""
        scope = await scopes.by_id(self.database, scope_id)
        if scope is None:
            return None
        loaded = await self.model.current(scope.model_id)
        index = await self._indexes.get(scope._replace(model_id=loaded.model_id), loaded.encoder.dimensions)
        return scope, index

    async def open_with_model(self, grant: Grant, known_at: int | None = None) -> tuple[Ledger, Loaded]:
        """With the model that its vectors come from. A scope that was never written has an empty ledger."""
        while scope := await scopes.find(self.database, grant):
            loaded = await self.model.current(scope.model_id)
            if loaded.model_id == scope.model_id:
                index = await self._indexes.get(scope, loaded.encoder.dimensions)
                if index.model_id == loaded.model_id:  # Otherwise a reindex finished just now.
                    return Ledger(scope, index.claims, known_at), loaded
        return Ledger.empty(grant.scope, self.model.loaded.encoder.dimensions), self.model.loaded
