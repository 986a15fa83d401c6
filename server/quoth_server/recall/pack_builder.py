"""From ranked candidates to a pack: fetch their text, pack it, add what is known, and render."""

import functools
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from quoth_server.domain import identifiers, limits
from quoth_server.domain.claims import Claim
from quoth_server.domain.records import DOCUMENT, NO_FILTER, StoredRecord
from quoth_server.domain.scopes import Scope
from quoth_server.dynamics.summaries import resolve_summaries
from quoth_server.index import chunker as cutting
from quoth_server.index.scope_index import ScopeIndex
from quoth_server.knowledge.calculations import Calculation
from quoth_server.knowledge.fact_view import FactView
from quoth_server.knowledge.timeline import TimelineEvent
from quoth_server.models.interface import Floats
from quoth_server.recall import annotations, budget, relevant_facts
from quoth_server.recall import prompt as recall_prompt
from quoth_server.recall.candidates import Ints, Spans
from quoth_server.recall.prompt import Annotation, AnnotationKind, Citation, Quote
from quoth_server.recall.query import Intent, ParsedQuery
from quoth_server.recall.ranker import Contribution
from quoth_server.recall.types import Order, Pack, RecallRequest
from quoth_server.store import records, summaries
from quoth_server.store.database import Database

_SUMMARY_MARGIN = 2.0  # In the ranker's log odds. A quote further behind the best may be on another subject.


class IndexedScope(NamedTuple):
    scope: Scope
    index: ScopeIndex  # type: ignore[assignment]

    def quote(self, record: StoredRecord, start: int, end: int, score: float, *signals: Contribution) -> Quote:
        speaker_id, speaker = self.index.speaker_map.attribute(record.seq, record.speaker)
        dates = self.index.dates.within(record.seq, start, end)
        marks = self.index.archived, self.index.stale
        found = (speaker_id, speaker, score, signals, dates, record.seq in marks[0], record.seq in marks[1])
        return Quote(self.scope.name, record, start, end, *found)


@dataclass(frozen=True, slots=True)
class Ranked:
    spans: Spans
    scores: Floats
    order: Ints
    """In which candidates get room."""
    weak: bool
    explain: Callable[[int], tuple[Contribution, ...]] = lambda _: ()


class Trace(dict[str, float]):
    def __init__(self) -> None:
        self._last = time.perf_counter()

    def lap(self, stage: str) -> None:
        now = time.perf_counter()
        self[stage] = self.get(stage, 0) + (now - self._last) * 1000
        self._last = now


class PackBuilder:
    def __init__(
        self,
        database: Database,
        sources: Sequence[IndexedScope],
        request: RecallRequest,
        reading: ParsedQuery,
        meaning: relevant_facts.QueryEmbedding | None,
        trace: Trace,
        summarised: bool,
    ) -> None:
        self._summarised = summarised and bool(meaning) and (reading.lookup or Intent.OVERVIEW in reading.intents)
        self._database, self._request, self._reading, self._meaning = database, request, reading, meaning
        self._sources, self._trace = {source.scope.name: source for source in sources}, trace
        self._ledgers = {scope.name: FactView(scope, index.claims) for scope, index in sources}
        self._at, self._passing = request.valid_at, dict[str, set[int]]()

    async def pack(self, ranked: Ranked | None, planned: Sequence[Calculation] = (), *, draft: bool = False) -> Pack:
        request, reading, trace, sources = self._request, self._reading, self._trace, list(self._sources.values())
        unbroken, quotes = request.order is not Order.RELEVANCE, {}  # "The latest" must have no gaps.
        if ranked:
            chosen = budget.shortlist(ranked.order, ranked.spans.size, request.budget, unbroken=unbroken)
            quotes = await quoted(self._database, sources, ranked.spans, ranked.scores, chosen, ranked.explain)
            trace.lap("fetch")
        wanted, show_scope = (*reading.terms, *reading.extras), len(request.scopes) > 1
        plan = budget.Packing(
            list(map(recall_prompt.line, quotes.values())), request.budget, wanted, show_scope, unbroken
        )
        lines = plan.lines()
        trace.lap("pack")

        best = sorted((line.quote for line in lines), key=lambda quote: -quote.score)
        lowest = best[-1].score if best else 0
        places = {quote.place for quote in best}
        spares = [line.quote for line in plan.offered[1:] if line.quote.place not in places]
        # One that is out of date must not slip in unmarked when the pack is filled again.
        stale = {note.beside for note in annotations.change_notes(spares, self._ledgers, self._at, self._allowed)}
        stale.update(quote.place for quote in spares if quote.stale)
        if stale and not unbroken:
            plan = plan._replace(offered=[line for line in plan.offered if line.quote.place not in stale])
        offered = [*await self._hints(best), *annotations.standing_notes(best), *self._asides(best, planned)]
        if self._summarised:
            # After what is out of date, and the one fact that bears most.
            notes = sum(aside.part is AnnotationKind.NOTE and aside.subject is not None for aside in offered)
            offered[notes + 1 : notes + 1] = await self._summary(best)
        lesser = annotations.date_notes(best[annotations.leading(reading) :])
        lines, kept = await budget.compose(plan, lines, offered, lesser, lambda cites: self._fetch(cites, lowest))
        lines.sort(key=lambda line: -line.quote.score)
        kept.sort(key=lambda aside: aside.subject.days[:2] if isinstance(aside.subject, TimelineEvent) else ())
        trace.lap("knowledge")
        prompt = recall_prompt.render(lines, show_scope, kept)
        trace.lap("render")
        return Pack(
            quotes=[line.quote for line in lines],
            annotations=kept,
            superseded_by={
                a.beside: a.subject.by for a in offered if a.beside and isinstance(a.subject, annotations.SupersededBy)
            },
            valid_at=self._at,
            prompt=prompt,
            weak=(not ranked or ranked.weak or not lines)
            and all(aside.part is not AnnotationKind.FACTS for aside in kept),
            draft=draft,
            revisions={**dict.fromkeys(request.scopes, 0), **{scope.name: scope.revision for scope, _ in sources}},
            unindexed=sum(source.index.unindexed for source in sources),
            trace=dict(trace),
        )

    def _asides(self, best: Sequence[Quote], planned: Sequence[Calculation]) -> list[Annotation]:
        """Most important first: which quotes are out of date, and what holds instead."""
        request, reading, at = self._request, self._reading, self._at
        facts: list[relevant_facts.ScoredFact] = []
        for (name, ledger), people in zip(self._ledgers.items(), reading.people, strict=True):
            if self._meaning and ledger.claims.by_subject:
                names, allowed = [person.name for person in people], functools.partial(self._allowed, name)
                facts += relevant_facts.facts_for(ledger, request.query, reading, names, self._meaning, at, allowed)
        told = list(annotations.from_sentences(best, request.query, reading, request.asked_at.date()))
        notes = list(annotations.date_notes(best[: annotations.leading(reading)]))
        changes = list(annotations.change_notes(best, self._ledgers, at, self._allowed))
        lines = list(annotations.fact_lines(facts, at, self._allowed))
        return [
            *changes[:2],
            *lines[:1],
            *changes[2:],
            *(
                [aside for aside in told if aside.part is AnnotationKind.CALCULATIONS]
                or map(annotations.calculation_line, planned)
            ),
            *(note for note in notes if note.beside == best[0].place),
            *lines[1:],
            *(aside for aside in told if aside.part is AnnotationKind.TIMELINE),
            *(note for note in notes if note.beside != best[0].place),
        ]

    async def _hints(self, best: Sequence[Quote]) -> list[Annotation]:
        documents, hints = [quote for quote in best if quote.record.kind == DOCUMENT], {}
        for name in {quote.scope for quote in documents}:
            sources = {quote.record.source for quote in documents if quote.scope == name}
            wanted = list({identifiers.hint_id(path) for source in sources for path in identifiers.lineage(source)})
            found = await records.by_external_id(self._database, self._sources[name].scope, wanted)
            hints.update({(name, own_id): record.text for own_id, record in found.items()})
        return list(annotations.hint_notes(documents, hints)) if hints else []

    async def _summary(self, best: Sequence[Quote]) -> list[Annotation]:
        """That of the first leading quote which has one. Under a filter, all that it covers must pass."""
        for quote in best[: annotations.LEADING]:
            scope, index = self._sources[quote.scope]
            if quote.score < best[0].score - _SUMMARY_MARGIN or (row := index.first_row(quote.record.seq)) is None:
                continue
            stored = (
                await summaries.by_theme(self._database, scope, [theme])
                if (theme := int(index.rows.theme[row]))
                else []
            )
            for digest in await resolve_summaries(self._database, self._ledgers[scope.name], index.speaker_map, stored):
                if all(self._passes(scope.name, member.seq) for member in digest.members):
                    most = int(self._request.budget * limits.TOKEN_BYTES * budget.SHARE)
                    return list(annotations.summary_line(digest, best, most))
        return []

    def _allowed(self, scope: str, claim: Claim) -> bool:
        """Only a claim whose record could be quoted."""
        return self._passes(scope, claim.record_seq)

    def _passes(self, scope: str, seq: int) -> bool:
        request = self._request
        if request.only == NO_FILTER:
            return request.archive or seq not in self._sources[scope].index.archived
        if scope not in self._passing:
            index = self._sources[scope].index
            with index.lock:
                self._passing[scope] = set(index.rows.seq[index.filter_mask(request.only, request.archive)].tolist())
        return seq in self._passing[scope]

    async def _fetch(self, cites: Sequence[Citation], score: float) -> list[Quote]:
        found = []
        for name, source in self._sources.items():
            if own := {cite for cite in cites if cite.scope == name and cite.seq}:
                stored = await records.by_seq(self._database, source.scope, [cite.seq for cite in own])
                for cite in sorted(cite for cite in own if cite.seq in stored):
                    start, end = cutting.split(stored[cite.seq].text[cite.start : cite.end])[0]
                    found.append(source.quote(stored[cite.seq], cite.start + start, cite.start + end, score))
        return found


async def quoted(
    database: Database,
    sources: Sequence[IndexedScope],
    spans: Spans,
    scores: Floats,
    chosen: list[int],
    explain: Callable[[int], tuple[Contribution, ...]] = lambda _: (),
) -> dict[int, Quote]:
    """Text comes from the database, so a record erased since the index was read is not quoted."""
    columns = (spans.scope, spans.seq, spans.start, spans.end, scores)
    wanted = list(zip(chosen, *(column[chosen].tolist() for column in columns), strict=True))
    stored = [
        await records.by_seq(database, scope, seqs) if (seqs := [w[2] for w in wanted if w[1] == number]) else {}
        for number, (scope, _) in enumerate(sources)
    ]
    return {
        place: sources[number].quote(record, start, end, score, *explain(place))
        for place, number, seq, start, end, score in wanted
        if (record := stored[number].get(seq))
    }
