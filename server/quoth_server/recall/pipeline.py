"""A recall from query to pack. The stages are pure; this is where they meet the store, the models and the clock."""

import asyncio
import contextlib
import functools
import json
import time
from collections.abc import AsyncGenerator, Awaitable, Collection, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

import numpy as np

from quoth_server.access.scheduler import FairScheduler
from quoth_server.domain import times
from quoth_server.domain.errors import Reason, ServiceError
from quoth_server.domain.keys import Key, Permission, ScopeAccess
from quoth_server.domain.models import PLANNER
from quoth_server.domain.scopes import Scope
from quoth_server.dynamics.use_counter import UseCounter
from quoth_server.index.cache import IndexCache
from quoth_server.knowledge.calculations import Calculation
from quoth_server.knowledge.llm import planner
from quoth_server.knowledge.llm.client import LlmClient
from quoth_server.models.current_embedder import CurrentEmbedder
from quoth_server.models.embedder_pool import EmbedderPool
from quoth_server.models.interface import CORES, Floats
from quoth_server.models.loader import TORCH_EXTRA
from quoth_server.models.reranker import Reranker
from quoth_server.recall import budget, diagnostics, signals
from quoth_server.recall import candidates as recall_candidates
from quoth_server.recall.candidates import Candidates, SearchOptions, Spans
from quoth_server.recall.pack_builder import IndexedScope, PackBuilder, Ranked, Trace, quoted
from quoth_server.recall.prompt import Quote
from quoth_server.recall.query import Intent, ParsedQuery, parse_query
from quoth_server.recall.ranker import ASSOCIATION, RERANKER, SUMMARIES, WEIGHTS, Ranker, adjust
from quoth_server.recall.relevant_facts import QueryEmbedding, ScoredFact
from quoth_server.recall.types import Order, Pack, RecallRequest
from quoth_server.store import scopes
from quoth_server.store.database import Database

RERANKED = 30
"""How many of the best candidates a cross-encoder sees."""

_PLANNED = frozenset((Intent.COUNT, Intent.ORDER, Intent.HISTORY))
_LEAST_POOL = 80
_TOKENS_PER_QUOTE = 25  # Of the shortest useful ones; sizes the pool for large budgets.
_REVISION_WAIT_SECONDS = 5
_REMOTE_TURNS = 8
_USED, _USED_MARGIN = 3, 2.0  # Of a pack's many quotes only the leading few count as used, within so many log odds.
_BUSY_SECONDS = 1
_INLINE_SPANS = (
    2_000  # A search this small holds the interpreter throughout, so a thread would only add two hand-overs.
)


class ScoredCandidates(NamedTuple):
    candidates: Candidates
    signals: dict[str, Floats]
    weak: bool


class RecallPipeline:
    def __init__(
        self,
        database: Database,
        indexes: IndexCache,
        model: CurrentEmbedder,
        ranker: Ranker,
        reranker: Reranker | None,
        panel: LlmClient,
        uses: UseCounter,
        mechanisms: Collection[str],
    ) -> None:
        self._database, self._indexes, self._model = database, indexes, model
        self._reranker, self._panel, self._uses, self._on = reranker, panel, uses, frozenset(mechanisms)
        self.ranker = functools.lru_cache(256)(lambda own: Ranker(**json.loads(own)) if own else ranker)
        """A tenant's, given what is stored for it. A newer signal has no weight: the rest were fitted without it."""
        self._last_asked = 0.0
        remote = model.loaded.encoder.placement.device == "remote"  # Then a recall spends most of its turn waiting.
        self.scheduler = FairScheduler(max(2, CORES) * (_REMOTE_TURNS if remote else 1))

    @property
    def busy(self) -> bool:
        return time.monotonic() - self._last_asked < _BUSY_SECONDS

    async def recall(self, key: Key, request: RecallRequest) -> AsyncGenerator[ParsedQuery | Pack]:
        with self.scheduler.track(key.tenant_id):
            async with contextlib.aclosing(self._recall(key, request)) as events:
                async for event in events:
                    yield event

    async def _recall(self, key: Key, request: RecallRequest) -> AsyncGenerator[ParsedQuery | Pack]:
        grants = [key.grant(scope, Permission.READ) for scope in request.scopes]
        if request.thorough and self._reranker is None and PLANNER not in self._panel.models:
            advice = f"install {TORCH_EXTRA} and serve with --reranker cross-encoder/ms-marco-MiniLM-L6-v2"
            raise ServiceError(Reason.NO_RERANKER, f"thorough recall needs a reranker; {advice}")
        trace, self._last_asked = Trace(), time.monotonic()
        sources, encoder = await self.open(grants, request.min_revisions)
        trace.lap("load")
        reading = parse_query(
            request.query, request.asked_at.date(), [source.index.speaker_lookup for source in sources]
        )
        trace.lap("read")
        # With nobody to get ahead of, the query is embedded while its reading is being sent.
        begun = (
            encoder.query(reading.meaning)
            if sources and request.query and self.scheduler.has_room(key.tenant_id)
            else None
        )
        try:
            yield reading
            async with self.scheduler.slot(key.tenant_id):  # Never across a yield, where a slow reader would keep it.
                trace.lap("wait")
                meaning, measured, ranked = await self._search(sources, encoder, reading, request, trace, begun)
                finisher = PackBuilder(self._database, sources, request, reading, meaning, trace, SUMMARIES in self._on)
                pack = await finisher.pack(ranked, draft=request.thorough and ranked is not None)
        finally:
            if begun:
                begun.cancel()
        if pack.draft and measured and ranked:
            yield pack
            measured.signals[RERANKER] = await self.rerank(sources, request.query, measured.candidates, ranked.scores)
            ranked = self._rank(sources, measured, request.explain)
            trace.lap("rerank")
            planned = await self._plan(sources[0].scope, request.query, reading, pack)
            trace.lap("plan")
            pack = await finisher.pack(ranked, planned)
        if request.query and not request.passive:
            self._reinforce(sources, pack)
        if request.follow:
            pack = replace(pack, fates=await diagnostics.fates(self._database, sources, request, ranked, pack))
        yield pack

    async def measure(self, grant: ScopeAccess, query: str, asked_at: datetime) -> ScoredCandidates | None:
        """A query's candidates and their signals, from the archive too."""
        sources, encoder = await self.open([grant], {})
        if not sources:
            return None
        reading = parse_query(query, asked_at.date(), [source.index.speaker_lookup for source in sources])
        async with self.scheduler.slot(grant.tenant_id):
            request = RecallRequest((grant.scope,), query, asked_at, archive=True)
            return (await self._search(sources, encoder, reading, request, Trace()))[1]

    async def best(self, key: Key, request: RecallRequest, count: int) -> list[Quote]:
        """The best spans whatever their size, with no pack."""
        sources, encoder = await self.open([key.grant(scope, Permission.READ) for scope in request.scopes], {})
        if not sources:
            return []
        reading = parse_query(
            request.query, request.asked_at.date(), [source.index.speaker_lookup for source in sources]
        )
        async with self.scheduler.slot(key.tenant_id):
            *_, ranked = await self._search(sources, encoder, reading, request, Trace())
        if ranked is None:
            return []
        chosen = np.argsort(-ranked.scores, kind="stable")[:count].tolist()
        return list((await quoted(self._database, sources, ranked.spans, ranked.scores, chosen)).values())

    async def open(
        self, grants: Sequence[ScopeAccess], min_revisions: Mapping[str, int]
    ) -> tuple[list[IndexedScope], EmbedderPool]:
        """Those of the scopes that exist, each with an up-to-date index, and the encoder that matches them all."""
        while True:
            found = [await self._find(grant, min_revisions.get(grant.scope, 0)) for grant in grants]
            existing = [scope for scope in found if scope]
            loaded = await self._model.current(existing[0].model_id) if existing else self._model.loaded
            if all(scope.model_id == loaded.model_id for scope in existing):
                sources = [IndexedScope(s, await self._indexes.get(s, loaded.encoder.dimensions)) for s in existing]
                if all(source.index.model_id == loaded.model_id for source in sources):
                    return sources, loaded.encoder
            # A reindex finished just now, so look again.

    async def rerank(self, sources: Sequence[IndexedScope], query: str, spans: Spans, scores: Floats) -> Floats:
        """The cross-encoder's signal for every candidate."""
        best = np.argsort(-scores, kind="stable")[:RERANKED].tolist()
        quotes = await quoted(self._database, sources, spans, scores, best)
        signal = np.zeros(len(scores), np.float32)
        if quotes and self._reranker:
            texts = [f"{quote.speaker}: {quote.text}" if quote.speaker else quote.text for quote in quotes.values()]
            signal[list(quotes)] = signals.normalise_reranker_scores(await self._reranker.score(query, texts))
        return signal

    async def _search(
        self,
        sources: Sequence[IndexedScope],
        encoder: EmbedderPool,
        reading: ParsedQuery,
        request: RecallRequest,
        trace: Trace,
        begun: Awaitable[Floats] | None = None,
    ) -> tuple[QueryEmbedding | None, ScoredCandidates | None, Ranked | None]:
        if not (sources and request.query):
            latest = await asyncio.to_thread(_without_query, sources, request) if sources else None
            trace.lap("gather")
            return None, None, latest
        vector = await (begun or encoder.query(reading.meaning))
        self._model.meter.add(encoder.spec.name, sources[0].scope, [reading.meaning])
        trace.lap("embed")

        def search() -> tuple[ScoredCandidates | None, Ranked | None]:
            found = measure(sources, reading, vector, encoder, request, ASSOCIATION in self._on)
            trace.lap("gather")
            return found, found and self._rank(sources, found, request.explain)

        small = sum(len(source.index.rows) for source in sources) <= _INLINE_SPANS
        measured, ranked = search() if small else await asyncio.to_thread(search)
        trace.lap("rank")
        return QueryEmbedding(vector, encoder.unrelated), measured, ranked

    async def _plan(self, scope: Scope, query: str, reading: ParsedQuery, draft: Pack) -> list[Calculation]:
        """The planner's calculation, for a question that may need one and that the rules could not answer."""
        answered = any(isinstance(aside.subject, Calculation) for aside in draft.annotations)
        if answered or PLANNER not in self._panel.models or not draft.quotes or _PLANNED.isdisjoint(reading.intents):
            return []
        quotes = [(quote.scope, quote.record, quote.start, quote.end) for quote in draft.quotes[: planner.MOST_QUOTES]]
        return list(filter(None, [await planner.plan(self._panel, scope.id, query, quotes)]))

    async def _find(self, grant: ScopeAccess, revision: int) -> Scope | None:
        scope = await scopes.find(self._database, grant)
        if (scope.revision if scope else 0) >= revision:
            return scope
        deadline = time.monotonic() + _REVISION_WAIT_SECONDS
        with self._database.notifier.listen(scopes.topic(grant.scope)) as wait:
            while not (scope := await scopes.find(self._database, grant)) or scope.revision < revision:
                if time.monotonic() > deadline:
                    message = f"the scope {grant.scope!r} has not reached revision {revision}; it may have been deleted"
                    raise ServiceError(Reason.REVISION_NOT_REACHED, message)
                await wait()
        return scope

    def _rank(self, sources: Sequence[IndexedScope], measured: ScoredCandidates, explain: bool) -> Ranked:
        ranker, found, indexes = self.ranker(sources[0].scope.ranker), measured.candidates, [s.index for s in sources]
        scores, more = adjust(found, ranker.score(measured.signals), indexes, self._on, times.now())
        ranked = Ranked(found, scores, budget.by_value(scores, found.size), measured.weak)
        explained = functools.partial(ranker.explain, measured.signals | more, WEIGHTS)
        return replace(ranked, explain=explained) if explain else ranked

    def _reinforce(self, sources: Sequence[IndexedScope], pack: Pack) -> None:
        leading = [q for q in pack.quotes[: 1 if pack.weak else _USED] if q.score > pack.quotes[0].score - _USED_MARGIN]
        facts = [aside.subject for aside in pack.annotations if isinstance(aside.subject, ScoredFact)]
        for scope, _ in sources:
            seqs = dict.fromkeys(quote.record.seq for quote in leading if quote.scope == scope.name)
            self._uses.note(scope, list(seqs), [one.fact.claims[0].seq for one in facts if one.ledger.scope is scope])


def measure(
    sources: Sequence[IndexedScope],
    reading: ParsedQuery,
    vector: Floats,
    encoder: EmbedderPool,
    request: RecallRequest,
    links: bool = False,
) -> ScoredCandidates | None:
    """Gather candidates and their signals; None if there are none."""
    among = SearchOptions(request.only, request.archive, links)
    found, background = recall_candidates.gather([s.index for s in sources], reading, vector, among, _pool(request))
    if not len(found.seq):
        return None
    return ScoredCandidates(
        found,
        signals.measure(found, background, reading, encoder.unrelated),
        signals.is_weak(found, background, encoder.unrelated),
    )


def _without_query(sources: Sequence[IndexedScope], request: RecallRequest) -> Ranked | None:
    indexes, by_importance = [source.index for source in sources], request.order is Order.IMPORTANT
    spans, scores = recall_candidates.latest(
        indexes, SearchOptions(request.only, request.archive, False), by_importance, limit=request.budget
    )
    return Ranked(spans, scores, np.arange(len(scores)), weak=False) if len(scores) else None


def _pool(request: RecallRequest) -> int:
    return max(_LEAST_POOL, request.budget // _TOKENS_PER_QUOTE)
