"""The parts of a server, wired together. It is the one place that knows them all."""

import asyncio
import contextlib
import functools
import logging
from collections.abc import AsyncIterator
from dataclasses import dataclass
from pathlib import Path

from quoth_server.access.keyring import Keyring
from quoth_server.domain import times
from quoth_server.domain.calls import WRITER
from quoth_server.domain.errors import loggable
from quoth_server.domain.jobs import EMBED_FACTS, EXTRACT, INDEX
from quoth_server.index.cache import IndexCache
from quoth_server.ingest.deletion import Deleter
from quoth_server.ingest.indexing import Indexer
from quoth_server.ingest.writer import Writer
from quoth_server.jobs.runner import Handler, Policy, Runner
from quoth_server.knowledge import keeping
from quoth_server.knowledge.consulting.extracting import Extractor
from quoth_server.knowledge.consulting.panel import Panel
from quoth_server.knowledge.editing import Editor
from quoth_server.knowledge.ledgers import Ledgers
from quoth_server.models.active import ActiveModel
from quoth_server.models.language import load_language_model
from quoth_server.models.reranker import Reranker
from quoth_server.recall.pipeline import Recaller
from quoth_server.recall.ranking import SHIPPED, Ranker
from quoth_server.settings import Settings
from quoth_server.store import erasure, jobs, keys, scopes
from quoth_server.store.database import Database

log = logging.getLogger(__name__)

# A worker of its own, so that indexing never waits for a language model. Few attempts, since each may be paid for.
_EXTRACTION = Policy(attempts=3, first_delay_seconds=1, lanes=(False,))
_HOUSEKEEPING_SECONDS = 3600
_FIRST_HOUSEKEEPING_SECONDS = 30  # Not at once, so that a command which opens the folder for a moment is spared it.


@dataclass(frozen=True, slots=True)
class Core:
    database: Database
    keyring: Keyring
    model: ActiveModel
    reranker: Reranker | None
    indexes: IndexCache
    writer: Writer
    deleter: Deleter
    recaller: Recaller
    ledgers: Ledgers
    editor: Editor
    panel: Panel


@contextlib.asynccontextmanager
async def open_core(database: Database, settings: Settings) -> AsyncIterator[Core]:
    """Load the models and start the background work on a database that is already migrated."""
    async with contextlib.AsyncExitStack() as stack:
        ranker = Ranker.load(Path(settings.ranker or SHIPPED))
        model = await ActiveModel.open(database, settings.model_spec, settings.host)
        stack.callback(model.close)
        reranker = await Reranker.load(settings.reranker, settings.host) if settings.reranker else None
        if reranker:
            stack.callback(reranker.close)
        indexes = IndexCache(database, settings.index_memory_mb * 2**20)
        stack.push_async_callback(indexes.close)
        handlers: dict[str, Handler] = {
            INDEX: Indexer(database, model, indexes),
            EMBED_FACTS: functools.partial(keeping.embed_missing, database, model),
        }
        stack.push_async_callback(Runner(database, handlers).close)
        stack.callback(asyncio.create_task(_keep_house(database, settings.log_days)).cancel)
        ledgers, panel = Ledgers(database, indexes, model), await _load_panel(database, settings, stack)
        if WRITER in panel.models:
            stack.push_async_callback(Runner(database, {EXTRACT: Extractor(panel, ledgers)}, _EXTRACTION).close)
        writer = Writer(database, extract=WRITER in panel.models)
        stack.push_async_callback(writer.close)
        recaller = Recaller(database, indexes, model, ranker, reranker, panel)
        keyring, deleter, editor = Keyring(database), Deleter(database, indexes), Editor(ledgers)
        yield Core(database, keyring, model, reranker, indexes, writer, deleter, recaller, ledgers, editor, panel)


async def _load_panel(database: Database, settings: Settings, stack: contextlib.AsyncExitStack) -> Panel:
    """Roles that name the same model share it."""
    specs, loaded = settings.language_specs, {}
    for spec in dict.fromkeys(specs.values()):
        loaded[spec] = await load_language_model(spec, settings.device)
        stack.push_async_callback(loaded[spec].close)
    return Panel(database, {role: loaded[spec] for role, spec in specs.items()})


async def tidy(database: Database, before: int) -> None:
    """Drop the log entries, finished jobs and expired tokens from before a time, and give back erased space."""
    await scopes.trim_log(database, before)
    await jobs.trim(database, before)
    await keys.trim_tokens(database, before)
    await erasure.compact(database)
    await erasure.flush(database)  # Also finishes an erasure that a crash interrupted.


async def _keep_house(database: Database, log_days: float) -> None:
    await asyncio.sleep(_FIRST_HOUSEKEEPING_SECONDS)
    while True:
        try:
            await tidy(database, times.now() - int(log_days * times.DAY))
        except Exception as error:  # The next round tries again.
            log.warning("Housekeeping did not finish: %s", loggable(error))
        await asyncio.sleep(_HOUSEKEEPING_SECONDS)
