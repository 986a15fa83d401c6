"""Giving stored records their vectors and the rules' claims: the handler of index jobs."""

import asyncio
from collections.abc import AsyncIterator, Sequence

from quoth_server.domain.jobs import INDEX, Job
from quoth_server.domain.records import StoredRecord
from quoth_server.domain.scopes import Scope
from quoth_server.dynamics import importance
from quoth_server.index import chunker
from quoth_server.index.cache import IndexCache
from quoth_server.index.vectors import quantise
from quoth_server.knowledge import extraction
from quoth_server.models.current_embedder import CurrentEmbedder, LoadedEmbedder
from quoth_server.models.embedder_pool import EmbedderPool
from quoth_server.models.plugins import Plugins
from quoth_server.store import consolidation, scopes, vectors
from quoth_server.store.database import Database

_STEP_RECORDS = 512
_NEARLY_DONE = 1_000  # Records.


class Indexer:
    def __init__(
        self, database: Database, model: CurrentEmbedder, indexes: IndexCache | None, plugins: Plugins
    ) -> None:
        """A process that serves no recalls has no use for `indexes`."""
        self._database, self._model, self._indexes, self._plugins = database, model, indexes, plugins

    async def __call__(self, job: Job) -> None:
        model_id = None
        # Ordinarily once round. If a reindex changes the model meanwhile, the records are embedded again.
        while (scope := await scopes.by_id(self._database, job.scope_id)) and scope.model_id != model_id:
            loaded = await self._model.current(scope.model_id)
            model_id = loaded.model_id
            async for _ in embed_range(self._database, scope, loaded, job.first_seq, job.last_seq, urgent=job.urgent):
                pass
        if scope and job.kind == INDEX:
            await extraction.apply_rules(self._database, scope, loaded, job, self._plugins)
        if scope and self._plugins.scorer:
            await importance.by_plugin(self._database, self._plugins, job, scope)
        if scope and scope.consolidated_seq >= job.first_seq:  # The job had failed, and is retried.
            await consolidation.rewind(self._database, scope.id, job.first_seq)
        # Early in a large import, analysing words would only take time from the storing that is still going on.
        if scope and self._indexes and scope.last_seq - job.last_seq < _NEARLY_DONE:
            self._indexes.follow(scope)
            if not job.urgent:
                self._indexes.warm(scope, loaded.encoder.dimensions)


async def embed_range(
    database: Database, scope: Scope, model: LoadedEmbedder, first_seq: int, last_seq: int, *, urgent: bool = False
) -> AsyncIterator[int]:
    """Embed those records of a range that lack a model's vectors, yielding how many after each commit."""
    more = True
    while more:
        records, more = await vectors.unembedded(database, scope, model.model_id, first_seq, last_seq, _STEP_RECORDS)
        if records:
            await vectors.save(database, scope.id, model.model_id, await embed(model.encoder, records, urgent))
            model.count(scope, [record.text for record in records])
            first_seq = records[-1].seq + 1
            yield len(records)


async def embed(encoder: EmbedderPool, records: Sequence[StoredRecord], urgent: bool) -> dict[int, bytes]:
    # Only the words are embedded. With the speaker's name too, every turn by one person looks alike.
    parts = await asyncio.to_thread(lambda: [[r.text[a:b] for a, b in chunker.split(r.text)] for r in records])
    data = quantise(await encoder.documents([text for own in parts for text in own], urgent=urgent)).tobytes()
    by_seq, start = {}, 0
    for record, own in zip(records, parts, strict=True):
        end = start + len(own) * encoder.dimensions
        by_seq[record.seq], start = data[start:end], end
    return by_seq
