"""The parts of a server, wired together. It is the one place that knows them all."""

import asyncio
import contextlib
import functools
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path

from quoth_server import periodic
from quoth_server.access.keys import KeyStore
from quoth_server.access.rate_limit import RateLimiter
from quoth_server.documents import DocumentStore
from quoth_server.domain.jobs import CONSOLIDATE, EMBED, EMBED_FACTS, EXTRACT, INDEX
from quoth_server.domain.models import WRITER
from quoth_server.dynamics import importance
from quoth_server.dynamics.consolidation import Consolidator, Schedule
from quoth_server.dynamics.use_counter import UseCounter
from quoth_server.fitting.tuner import Tuner
from quoth_server.index.cache import IndexCache
from quoth_server.jobs import Handler, Policy, Runner
from quoth_server.knowledge import extraction
from quoth_server.knowledge.edits import FactEditor
from quoth_server.knowledge.fact_view import FactViews
from quoth_server.knowledge.llm.client import LlmClient
from quoth_server.knowledge.llm.extract import Extractor
from quoth_server.models.current_embedder import CurrentEmbedder
from quoth_server.models.loader import load_language_model
from quoth_server.models.reranker import Reranker
from quoth_server.models.usage_meter import UsageMeter
from quoth_server.recall.pipeline import RecallPipeline
from quoth_server.recall.ranker import SHIPPED, Ranker
from quoth_server.records.delete import RecordDeleter
from quoth_server.records.index_job import Indexer
from quoth_server.records.write import RecordWriter
from quoth_server.settings import Settings
from quoth_server.store.database import Database
from quoth_server.webhooks.allowlist import AllowRule
from quoth_server.webhooks.sender import Sender

# A worker of its own, so that indexing never waits for a language model. Few attempts, since each may be paid for.
_EXTRACTION = Policy(attempts=3, first_delay_seconds=1, lanes=(False,))
_CONSOLIDATION = Policy(attempts=3, first_delay_seconds=1, lanes=(True, True, False))
_SAVE_SECONDS = 120  # Between looks for indexes that need a new snapshot.
_LOOK_SECONDS = 20  # Between looks for scopes that are due to be consolidated.


@dataclass(frozen=True, slots=True)
class App:
    database: Database
    keys: KeyStore
    rate_limiter: RateLimiter
    embedder: CurrentEmbedder
    reranker: Reranker | None
    indexes: IndexCache
    record_writer: RecordWriter
    record_deleter: RecordDeleter
    recall_pipeline: RecallPipeline
    fact_views: FactViews
    fact_editor: FactEditor
    llm: LlmClient
    documents: DocumentStore
    use_counter: UseCounter
    consolidator: Consolidator
    tuner: Tuner
    webhook_rules: list[AllowRule]


@contextlib.asynccontextmanager
async def open_app(database: Database, settings: Settings) -> AsyncIterator[App]:
    """Load the models and start the background work on a database that is already migrated."""
    async with contextlib.AsyncExitStack() as stack:
        ranker, meter = Ranker.load(Path(settings.ranker or SHIPPED)), UsageMeter(database, settings.prices)
        stack.push_async_callback(meter.close)
        model = await CurrentEmbedder.open(database, settings.model_spec, settings.runtime_options, meter)
        stack.callback(model.close)
        reranker = await Reranker.load(settings.reranker, settings.runtime_options) if settings.reranker else None
        if reranker:
            stack.callback(reranker.close)
        indexes = IndexCache(database, settings.index_memory_mb * 2**20)
        stack.push_async_callback(indexes.close)
        stack.callback(asyncio.create_task(periodic.regularly(_SAVE_SECONDS, indexes.save)).cancel)
        ledgers, panel = FactViews(database, indexes, model), await _load_panel(database, settings, stack)
        stack.push_async_callback((uses := UseCounter(database, indexes)).close)
        recaller = RecallPipeline(database, indexes, model, ranker, reranker, panel, uses, settings.mechanisms)
        writer, deleter = (
            RecordWriter(database, WRITER in panel.models, recaller.scheduler),
            RecordDeleter(database, indexes),
        )
        stack.push_async_callback(writer.close)
        core = App(
            database=database,
            keys=KeyStore(database),
            rate_limiter=RateLimiter(),
            embedder=model,
            reranker=reranker,
            indexes=indexes,
            record_writer=writer,
            record_deleter=deleter,
            recall_pipeline=recaller,
            fact_views=ledgers,
            fact_editor=FactEditor(ledgers),
            llm=panel,
            documents=DocumentStore(database, writer, deleter, recaller),
            use_counter=uses,
            consolidator=Consolidator(ledgers, panel, settings.plugged, lambda: recaller.busy),
            tuner=Tuner(database, recaller),
            webhook_rules=[AllowRule.parse(text) for text in settings.webhook_allow],
        )
        if settings.role != "api":
            _start_work(core, settings, stack)
        yield core


def _start_work(core: App, settings: Settings, stack: contextlib.AsyncExitStack) -> None:
    database = core.database
    indexer = Indexer(database, core.embedder, core.indexes if settings.role == "all" else None, settings.plugged)
    embed_facts = functools.partial(extraction.embed_missing, database, core.embedder)
    handlers: dict[str, Handler] = {INDEX: indexer, EMBED: indexer, EMBED_FACTS: embed_facts}
    stack.push_async_callback(Runner(database, handlers).close)
    stack.push_async_callback(Runner(database, {CONSOLIDATE: core.consolidator}, _CONSOLIDATION).close)
    if WRITER in core.llm.models:
        rate = functools.partial(importance.by_model, core.llm) if settings.llm_importance else None
        extractor = Extractor(core.llm, core.fact_views, rate)
        stack.push_async_callback(Runner(database, {EXTRACT: extractor}, _EXTRACTION).close)
    if core.webhook_rules:
        stack.push_async_callback(Sender(database, core.webhook_rules).close)
    hour = periodic.HOUR
    chores: dict[str, tuple[float, Callable[[], Awaitable[None]]]] = {
        "tidy": (hour, lambda: periodic.tidy(database, settings.log_days, settings.audit_days)),
        "consolidate": (_LOOK_SECONDS, Schedule(core.fact_views, settings.triggers).queue_due),
        "forget": (24 * hour, lambda: periodic.forget(core.fact_views)),
        "tune": (24 * hour, lambda: periodic.tune(database, core.tuner)),
    }
    for name in {"tidy", *settings.schedule}:
        stack.callback(asyncio.create_task(periodic.regularly(*chores[name])).cancel)


async def _load_panel(database: Database, settings: Settings, stack: contextlib.AsyncExitStack) -> LlmClient:
    """Roles that name the same model share it."""
    specs, loaded = settings.language_specs, {}
    for spec in dict.fromkeys(specs.values()):
        loaded[spec] = await load_language_model(spec, settings.device)
        stack.push_async_callback(loaded[spec].close)
    return LlmClient(database, {role: loaded[spec] for role, spec in specs.items()}, settings.prices)
