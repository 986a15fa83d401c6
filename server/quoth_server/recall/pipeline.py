"""A recall from query to pack. The stages are pure; this is where they meet the store, the models and the clock."""

import asyncio
import time
from collections.abc import AsyncGenerator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from quoth_server.domain.calls import PLANNER
from quoth_server.domain.errors import Reason, ServiceError
from quoth_server.domain.keys import Grant, Key, Permission
from quoth_server.domain.scopes import Scope
from quoth_server.index.cache import IndexCache
from quoth_server.knowledge.calculations import Calculation
from quoth_server.knowledge.consulting import planning
from quoth_server.knowledge.consulting.panel import Panel
from quoth_server.models.active import ActiveModel
from quoth_server.models.encoder import Encoder
from quoth_server.models.interface import Floats
from quoth_server.models.loading import TORCH_EXTRA
from quoth_server.models.reranker import Reranker
from quoth_server.recall import gathering, packing, signals
from quoth_server.recall.bearing import Meaning
from quoth_server.recall.finishing import Finisher, Ranked, Source, Trace, quoted
from quoth_server.recall.gathering import Candidates, Spans
from quoth_server.recall.ranking import RERANKER, Ranker
from quoth_server.recall.reading import Intent, Reading, read
from quoth_server.recall.request import Order, Pack, Request
from quoth_server.store import scopes
from quoth_server.store.database import Database

RERANKED = 30
"""How many of the best candidates a cross-encoder sees."""

_PLANNED = frozenset((Intent.COUNT, Intent.ORDER, Intent.HISTORY))
_LEAST_POOL = 80
_TOKENS_PER_QUOTE = 25  # Of the shortest useful ones; sizes the pool for large budgets.
_REVISION_WAIT_SECONDS = 5
_INLINE_SPANS = (
    2_000  # A search this small holds the interpreter throughout, so a thread would only add two hand-overs.
)


class Measured(NamedTuple):
    candidates: Candidates
    signals: dict[str, Floats]
    weak: bool


class Recaller:
    def __init__(
        self,
        database: Database,
        indexes: IndexCache,
        model: ActiveModel,
        ranker: Ranker,
        reranker: Reranker | None,
        panel: Panel,
    ) -> None:
        self._database, self._indexes, self._model = database, indexes, model
        self._ranker, self._reranker, self._panel = ranker, reranker, panel

    async def recall(self, key: Key, request: Request) -> AsyncGenerator[Reading | Pack]:
        grants = [key.grant(scope, Permission.READ) for scope in request.scopes]
        if request.thorough and self._reranker is None and PLANNER not in self._panel.models:
            advice = f"install {TORCH_EXTRA} and serve with --reranker cross-encoder/ms-marco-MiniLM-L6-v2"
            raise ServiceError(Reason.NO_RERANKER, f"thorough recall needs a reranker; {advice}")
        trace = Trace()
        sources, encoder = await self.open(grants, request.min_revisions)
        trace.lap("load")
        reading = read(request.query, request.asked_at.date(), [source.index.directory for source in sources])
        trace.lap("read")
        embedding = encoder.query(reading.meaning) if request.query and sources else None
        try:
            yield reading
            vector = await embedding if embedding else None
        finally:
            if embedding:
                embedding.cancel()

        ranked, planned = None, list[Calculation]()
        meaning = None if vector is None else Meaning(vector, encoder.unrelated)
        finisher = Finisher(self._database, sources, request, reading, meaning, trace)
        if vector is not None:
            trace.lap("embed")

            def search() -> tuple[Measured | None, Ranked | None]:
                found = measure(sources, reading, vector, encoder, request)
                trace.lap("gather")
                return found, found and self._rank(found, request.explain)

            small = sum(len(source.index.rows) for source in sources) <= _INLINE_SPANS
            measured, ranked = search() if small else await asyncio.to_thread(search)
            trace.lap("rank")
            if request.thorough and measured and ranked:
                yield (draft := await finisher.pack(ranked, draft=True))
                measured.signals[RERANKER] = await self.rerank(
                    sources, request.query, measured.candidates, ranked.scores
                )
                ranked = self._rank(measured, request.explain)
                trace.lap("rerank")
                planned = await self._plan(sources[0].scope, request.query, reading, draft)
                trace.lap("plan")
        elif sources and request.order is not Order.RELEVANCE:
            ranked = await asyncio.to_thread(_without_query, sources, request)
            trace.lap("gather")
        yield await finisher.pack(ranked, planned)

    async def open(self, grants: Sequence[Grant], min_revisions: Mapping[str, int]) -> tuple[list[Source], Encoder]:
        """Those of the scopes that exist, each with an up-to-date index, and the encoder that matches them all."""
        while True:
            found = [await self._find(grant, min_revisions.get(grant.scope, 0)) for grant in grants]
            existing = [scope for scope in found if scope]
            loaded = await self._model.current(existing[0].model_id) if existing else self._model.loaded
            if all(scope.model_id == loaded.model_id for scope in existing):
                sources = [Source(s, await self._indexes.get(s, loaded.encoder.dimensions)) for s in existing]
                if all(source.index.model_id == loaded.model_id for source in sources):
                    return sources, loaded.encoder
            # A reindex finished just now, so look again.

    async def rerank(self, sources: Sequence[Source], query: str, spans: Spans, scores: Floats) -> Floats:
        """The cross-encoder's signal for every candidate."""
        best = np.argsort(-scores, kind="stable")[:RERANKED].tolist()
        quotes = await quoted(self._database, sources, spans, scores, best)
        signal = np.zeros(len(scores), np.float32)
        if quotes and self._reranker:
            texts = [f"{quote.speaker}: {quote.text}" if quote.speaker else quote.text for quote in quotes.values()]
            signal[list(quotes)] = signals.second_opinion(await self._reranker.score(query, texts))
        return signal

    async def _plan(self, scope: Scope, query: str, reading: Reading, draft: Pack) -> list[Calculation]:
        """The planner's calculation, for a question that may need one and that the rules could not answer."""
        answered = any(isinstance(aside.subject, Calculation) for aside in draft.asides)
        if answered or PLANNER not in self._panel.models or not draft.quotes or _PLANNED.isdisjoint(reading.intents):
            return []
        quotes = [(quote.scope, quote.record, quote.start, quote.end) for quote in draft.quotes[: planning.MOST_QUOTES]]
        return list(filter(None, [await planning.plan(self._panel, scope.id, query, quotes)]))

    async def _find(self, grant: Grant, revision: int) -> Scope | None:
        scope = await scopes.find(self._database, grant)
        if (scope.revision if scope else 0) >= revision:
            return scope
        deadline = time.monotonic() + _REVISION_WAIT_SECONDS
        with self._database.bells.listen(scopes.topic(grant.scope)) as wait:
            while not (scope := await scopes.find(self._database, grant)) or scope.revision < revision:
                if time.monotonic() > deadline:
                    message = f"the scope {grant.scope!r} has not reached revision {revision}; it may have been deleted"
                    raise ServiceError(Reason.REVISION_NOT_REACHED, message)
                await wait()
        return scope

    def _rank(self, measured: Measured, explain: bool) -> Ranked:
        scores, values = self._ranker.score(measured.signals), dict(measured.signals)
        ranked = (measured.candidates, scores, packing.by_value(scores, measured.candidates.size), measured.weak)
        return Ranked(*ranked, lambda place: self._ranker.explain(values, place)) if explain else Ranked(*ranked)


def measure(
    sources: Sequence[Source], reading: Reading, vector: Floats, encoder: Encoder, request: Request
) -> Measured | None:
    """Gather candidates and their signals; None if there are none."""
    found, background = gathering.gather([s.index for s in sources], reading, vector, request.only, _pool(request))
    if not len(found.seq):
        return None
    return Measured(
        found,
        signals.measure(found, background, reading, encoder.unrelated),
        signals.is_weak(found, background, encoder.unrelated),
    )


def _without_query(sources: Sequence[Source], request: Request) -> Ranked | None:
    indexes, by_importance = [source.index for source in sources], request.order is Order.IMPORTANT
    spans, scores = gathering.latest(indexes, request.only, by_importance, limit=request.budget)
    return Ranked(spans, scores, np.arange(len(scores)), weak=False) if len(scores) else None


def _pool(request: Request) -> int:
    return max(_LEAST_POOL, request.budget // _TOKENS_PER_QUOTE)
