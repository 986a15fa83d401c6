"""A recall from query to pack. The stages are pure; this is where they meet the store, the models and the clock."""

import asyncio
import time
from collections.abc import AsyncGenerator, Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from quoth_server.domain.errors import Reason, ServiceError
from quoth_server.domain.keys import Grant, Key, Permission
from quoth_server.domain.scopes import Scope
from quoth_server.index.cache import IndexCache
from quoth_server.index.scope_index import ScopeIndex
from quoth_server.models.active import ActiveModel
from quoth_server.models.encoder import Encoder
from quoth_server.models.interface import Floats
from quoth_server.models.loading import TORCH_EXTRA
from quoth_server.models.reranker import Reranker
from quoth_server.recall import gathering, packing, rendering, signals
from quoth_server.recall.gathering import Candidates, Ints, Spans
from quoth_server.recall.ranking import RERANKER, Contribution, Ranker
from quoth_server.recall.reading import Reading, read
from quoth_server.recall.rendering import Quote
from quoth_server.recall.request import Order, Pack, Request
from quoth_server.store import records, scopes
from quoth_server.store.database import Database

RERANKED = 30
"""How many of the best candidates a cross-encoder sees."""

_LEAST_POOL = 80
_TOKENS_PER_QUOTE = 25  # Of the shortest useful ones; sizes the pool for large budgets.
_REVISION_WAIT_SECONDS = 5
_INLINE_SPANS = (
    2_000  # A search this small holds the interpreter throughout, so a thread would only add two hand-overs.
)


class Source(NamedTuple):
    scope: Scope
    index: ScopeIndex  # type: ignore[assignment]


class Measured(NamedTuple):
    candidates: Candidates
    signals: dict[str, Floats]
    weak: bool


@dataclass(frozen=True, slots=True)
class _Ranked:
    spans: Spans
    scores: Floats
    order: Ints
    """In which candidates get room."""
    weak: bool
    explain: Callable[[int], tuple[Contribution, ...]] = lambda _: ()


class _Trace(dict[str, float]):
    def __init__(self) -> None:
        self._last = time.perf_counter()

    def lap(self, stage: str) -> None:
        now = time.perf_counter()
        self[stage] = self.get(stage, 0) + (now - self._last) * 1000
        self._last = now


class Recaller:
    def __init__(
        self, database: Database, indexes: IndexCache, model: ActiveModel, ranker: Ranker, reranker: Reranker | None
    ) -> None:
        self._database, self._indexes, self._model = database, indexes, model
        self._ranker, self._reranker = ranker, reranker

    async def recall(self, key: Key, request: Request) -> AsyncGenerator[Reading | Pack]:
        grants = [key.grant(scope, Permission.READ) for scope in request.scopes]
        if request.thorough and self._reranker is None:
            advice = f"install {TORCH_EXTRA} and serve with --reranker cross-encoder/ms-marco-MiniLM-L6-v2"
            raise ServiceError(Reason.NO_RERANKER, f"thorough recall needs a reranker; {advice}")
        trace = _Trace()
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

        ranked = None
        if vector is not None:
            trace.lap("embed")

            def search() -> tuple[Measured | None, _Ranked | None]:
                found = measure(sources, reading, vector, encoder, request)
                trace.lap("gather")
                return found, found and self._rank(found, request.explain)

            small = sum(len(source.index.rows) for source in sources) <= _INLINE_SPANS
            measured, ranked = search() if small else await asyncio.to_thread(search)
            trace.lap("rank")
            if request.thorough and measured and ranked:
                yield await self._pack(sources, ranked, reading, request, trace, draft=True)
                measured.signals[RERANKER] = await self.rerank(
                    sources, request.query, measured.candidates, ranked.scores
                )
                ranked = self._rank(measured, request.explain)
                trace.lap("rerank")
        elif sources and request.order is not Order.RELEVANCE:
            ranked = await asyncio.to_thread(_without_query, sources, request)
            trace.lap("gather")
        yield await self._pack(sources, ranked, reading, request, trace, draft=False)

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
        quotes = await self._quotes(sources, spans, scores, best)
        signal = np.zeros(len(scores), np.float32)
        if quotes and self._reranker:
            texts = [f"{quote.speaker}: {quote.text}" if quote.speaker else quote.text for quote in quotes.values()]
            signal[list(quotes)] = signals.second_opinion(await self._reranker.score(query, texts))
        return signal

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

    def _rank(self, measured: Measured, explain: bool) -> _Ranked:
        scores, values = self._ranker.score(measured.signals), dict(measured.signals)
        ranked = (measured.candidates, scores, packing.by_value(scores, measured.candidates.size), measured.weak)
        return _Ranked(*ranked, lambda place: self._ranker.explain(values, place)) if explain else _Ranked(*ranked)

    async def _pack(
        self,
        sources: Sequence[Source],
        ranked: _Ranked | None,
        reading: Reading,
        request: Request,
        trace: _Trace,
        *,
        draft: bool,
    ) -> Pack:
        lines, show_scope = [], len(request.scopes) > 1
        if ranked:
            unbroken = request.order is not Order.RELEVANCE  # "The latest" must have no gaps.
            chosen = packing.shortlist(ranked.order, ranked.spans.size, request.budget, unbroken=unbroken)
            quotes = await self._quotes(sources, ranked.spans, ranked.scores, chosen, ranked.explain)
            trace.lap("fetch")
            wanted = (*reading.terms, *reading.extras)
            lines = packing.pack(list(quotes.values()), request.budget, wanted, show_scope, unbroken=unbroken)
            lines.sort(key=lambda line: -line.quote.score)
            trace.lap("pack")
        prompt = rendering.render(lines, show_scope)
        trace.lap("render")
        return Pack(
            quotes=[line.quote for line in lines],
            prompt=prompt,
            weak=not ranked or ranked.weak or not lines,
            draft=draft,
            revisions={**dict.fromkeys(request.scopes, 0), **{scope.name: scope.revision for scope, _ in sources}},
            unindexed=sum(source.index.unindexed for source in sources),
            trace=dict(trace),
        )

    async def _quotes(
        self,
        sources: Sequence[Source],
        spans: Spans,
        scores: Floats,
        chosen: list[int],
        explain: Callable[[int], tuple[Contribution, ...]] = lambda _: (),
    ) -> dict[int, Quote]:
        """Text comes from the database, so a record erased since the index was read is not quoted."""
        columns = (spans.scope, spans.seq, spans.start, spans.end, scores)
        wanted = list(zip(chosen, *(column[chosen].tolist() for column in columns), strict=True))
        stored = [
            await records.by_seq(self._database, scope, seqs)
            if (seqs := [w[2] for w in wanted if w[1] == number])
            else {}
            for number, (scope, _) in enumerate(sources)
        ]
        quotes = {}
        for place, number, seq, start, end, score in wanted:
            if record := stored[number].get(seq):
                scope, index = sources[number]
                speaker_id, speaker = index.roster.attribute(seq, record.speaker)
                quotes[place] = Quote(scope.name, record, start, end, speaker_id, speaker, score, explain(place))
        return quotes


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


def _without_query(sources: Sequence[Source], request: Request) -> _Ranked | None:
    indexes, by_importance = [source.index for source in sources], request.order is Order.IMPORTANT
    spans, scores = gathering.latest(indexes, request.only, by_importance, limit=request.budget)
    return _Ranked(spans, scores, np.arange(len(scores)), weak=False) if len(scores) else None


def _pool(request: Request) -> int:
    return max(_LEAST_POOL, request.budget // _TOKENS_PER_QUOTE)
