"""Changing the embedder. New vectors are built beside the old, which keep serving until one transaction swaps them."""

import asyncio
import contextlib
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from quoth_server.data_folder import DataFolder
from quoth_server.domain.errors import invalid
from quoth_server.domain.models import ModelSpec
from quoth_server.models.current_embedder import LoadedEmbedder, load_encoder
from quoth_server.models.loader import RuntimeOptions
from quoth_server.models.usage_meter import UsageMeter
from quoth_server.records.index_job import embed_range
from quoth_server.settings import Settings
from quoth_server.store import erase, scopes, vectors
from quoth_server.store.database import Database


async def reindex(
    database: Database, spec: ModelSpec, host: RuntimeOptions, meter: UsageMeter, progress: Callable[[int, int], None]
) -> int:
    """Return how many records were embedded. If it is interrupted, running it again goes on from there."""
    encoder = await load_encoder(spec, host)
    try:
        begun = [model for model in await vectors.models_like(database, spec) if encoder.agrees_with(model.probe)]
        model = replace(begun[0], spec=spec) if begun else await vectors.add_model(database, spec, encoder.probe)
        done, total = 0, await vectors.count_unembedded(database, model.id)
        for scope in await scopes.every(database):
            async for count in embed_range(
                database, scope, LoadedEmbedder(model.id, encoder, meter), 1, scope.last_seq
            ):
                done += count
                progress(done, max(done, total))
        await vectors.switch_model(database, model)
    finally:
        encoder.close()
    await erase.compact(database, force=True)  # Dropping the old vectors moved rows; see `blanking`.
    return done


Progress = Callable[[int, int], None]
"""Takes how much is done, and the total."""


def reindex_folder(path: Path, flags: Mapping[str, Any], progress: Progress) -> tuple[str, int]:
    """Return the new model's name, and how many records were embedded."""
    folder = DataFolder(path)
    settings = Settings.load(folder.path, **flags)
    if (spec := settings.model_spec) is None:
        raise invalid("name the new model with --embedder or --plugin")

    async def run() -> int:
        async with (
            folder.open(settings.database.get_secret_value(), create=False, keyed=False) as database,
            contextlib.AsyncExitStack() as stack,
        ):
            stack.push_async_callback((meter := UsageMeter(database, settings.prices)).close)
            return await reindex(database, spec, settings.runtime_options, meter, progress)

    return str(spec), asyncio.run(run())
