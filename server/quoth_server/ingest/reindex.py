"""Changing the embedder. New vectors are built beside the old, which keep serving until one transaction swaps them."""

from collections.abc import Callable
from dataclasses import replace

from quoth_server.domain.models import ModelSpec
from quoth_server.ingest.indexing import embed_range
from quoth_server.models.active import Loaded, load_encoder
from quoth_server.models.loading import Host
from quoth_server.models.meter import Meter
from quoth_server.store import erasure, scopes, vectors
from quoth_server.store.database import Database


async def reindex(
    database: Database, spec: ModelSpec, host: Host, meter: Meter, progress: Callable[[int, int], None]
) -> int:
    """Return how many records were embedded. If it is interrupted, running it again goes on from there."""
    encoder = await load_encoder(spec, host)
    try:
        begun = [model for model in await vectors.models_like(database, spec) if encoder.agrees_with(model.probe)]
        model = replace(begun[0], spec=spec) if begun else await vectors.add_model(database, spec, encoder.probe)
        done, total = 0, await vectors.count_unembedded(database, model.id)
        for scope in await scopes.every(database):
            async for count in embed_range(database, scope, Loaded(model.id, encoder, meter), 1, scope.last_seq):
                done += count
                progress(done, max(done, total))
        await vectors.switch_model(database, model)
    finally:
        encoder.close()
    await erasure.compact(database, force=True)  # Dropping the old vectors moved rows; see `blanking`.
    return done
