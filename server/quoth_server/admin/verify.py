"""quoth verify."""

import asyncio
import contextlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from quoth_server.data_folder import DataFolder
from quoth_server.domain import limits
from quoth_server.domain.scopes import Scope
from quoth_server.knowledge import extraction
from quoth_server.models.current_embedder import CurrentEmbedder, LoadedEmbedder
from quoth_server.models.usage_meter import UsageMeter
from quoth_server.records.index_job import embed
from quoth_server.settings import Settings
from quoth_server.store import claims, consolidation, erase, integrity, records, scopes
from quoth_server.store.database import Database

_ALIKE = 0.9  # Between runtimes and batches a text's cosine with itself stays over 0.95, and with another under 0.9.


class Verdict(NamedTuple):
    scopes: int
    records: int
    sampled: int
    problems: list[str]


def verify(
    path: Path, flags: Mapping[str, Any], sample: int, rebuild: bool, progress: Callable[[int, int], None]
) -> Verdict:
    """With `rebuild`, the problems are those that are left after it."""
    folder = DataFolder(path)
    settings = Settings.load(folder.path, **flags)

    async def run() -> Verdict:
        async with contextlib.AsyncExitStack() as stack:
            database = await stack.enter_async_context(folder.inspect(settings.database.get_secret_value()))
            if damage := await integrity.damage(database):
                return Verdict(0, 0, 0, [*damage, "only a backup can mend that; see quoth restore"])
            stack.push_async_callback((meter := UsageMeter(database, settings.prices)).close)
            stack.callback(
                (
                    model := await CurrentEmbedder.open(database, settings.model_spec, settings.runtime_options, meter)
                ).close
            )
            if rebuild:
                await _rebuild(database, model.loaded, progress)
            return await _check(database, model.loaded, sample)

    return asyncio.run(run())


async def _check(database: Database, model: LoadedEmbedder, size: int) -> Verdict:
    every, problems = await scopes.every(database), await integrity.faults(database)
    sampled = await integrity.sample(database, every, size)
    numbered = [record._replace(seq=number) for number, (record, _) in enumerate(sampled)]
    fresh = await embed(model.encoder, numbered, urgent=False) if sampled else {}
    if wrong := sum(not _alike(data, fresh[n], model.encoder.dimensions) for n, (_, data) in enumerate(sampled)):
        problems.append(f"{wrong:,} of {len(sampled):,} sampled records have vectors that are not those of their text")
    return Verdict(len(every), sum(scope.record_count for scope in every), len(sampled), problems)


def _alike(stored: bytes, fresh: bytes, dimensions: int) -> bool:
    if len(stored) != len(fresh):
        return False
    one, other = (np.frombuffer(data, np.int8).reshape(-1, dimensions).astype(np.float32) for data in (stored, fresh))
    return bool(np.all((one * other).sum(1) > _ALIKE * np.linalg.norm(one, axis=1) * np.linalg.norm(other, axis=1)))


async def _rebuild(database: Database, model: LoadedEmbedder, progress: Callable[[int, int], None]) -> None:
    every = await scopes.every(database)
    done, total = 0, sum(scope.last_seq for scope in every)
    for scope in every:
        await integrity.mend(database, scope.id)
        await _embed_claims(database, scope, model)
        seq = 0
        while seq < scope.last_seq and (run := await records.run_after(database, scope, seq, limits.BATCH)):
            data, seq = await embed(model.encoder, run, urgent=False), run[-1].seq
            await integrity.overwrite(database, scope.id, model.model_id, data, of_claims=False)
            model.count(scope, [record.text for record in run])
            found = [claim for record in run for claim in extraction.by_rules(record)]
            await extraction.derive(database, scope, found, model, urgent=False)
            progress(done + seq, total)
        await consolidation.restart(database, scope.id)
        done += scope.last_seq
    await erase.flush(database)


async def _embed_claims(database: Database, scope: Scope, model: LoadedEmbedder) -> None:
    for first in range(1, scope.last_claim + 1, limits.BATCH):
        stored = await claims.between(database, scope, first, first + limits.BATCH - 1)
        fresh = await extraction.embedded([claim for claim, _ in stored], model, urgent=False)
        data = {claim.seq: vector for claim, vector in fresh if vector}
        await integrity.overwrite(database, scope.id, model.model_id, data, of_claims=True)
