"""Stage 4: turn a ranking into a pack.

The index holds no text, so building a pack needs several reads of the database. Nothing here does one. The work is cut
into steps instead: one says what it needs, the caller fetches that, and the next takes it as a value.
"""

import functools
import math
from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from typing import NamedTuple

import numpy as np

from quoth_server.domain.claims import Claim
from quoth_server.domain.records import NO_FILTER, StoredRecord
from quoth_server.dynamics.summaries import ResolvedSummary
from quoth_server.index import chunker
from quoth_server.knowledge.calculations import Calculation
from quoth_server.knowledge.fact_view import FactView
from quoth_server.knowledge.timeline import TimelineEvent
from quoth_server.recall.annotations import (
    TOP_QUOTES,
    Hints,
    calculation_line,
    change_notes,
    copy_notes,
    count_dated_quotes,
    date_notes,
    date_question_lines,
    fact_lines,
    hint_notes,
    state_notes,
    summary_line,
)
from quoth_server.recall.budget import (
    Packing,
    fill_budget,
    fit_annotations,
    lines_bytes,
    lines_that_fit,
    packing_order,
    room_for_annotations,
    room_for_quotes,
    shortlist,
)
from quoth_server.recall.prompt import QuoteLine, render_annotation, render_prompt, render_quote
from quoth_server.recall.query import Intent, ParsedQuery, QueryEmbedding
from quoth_server.recall.ranker import Ranking
from quoth_server.recall.relevant_facts import ScoredFact, find_relevant_facts
from quoth_server.recall.types import (
    Annotation,
    AnnotationKind,
    Citation,
    Contribution,
    IndexedScope,
    Order,
    Pack,
    Quote,
    QuoteKey,
    QuoteReason,
    RecallRequest,
    SupersededBy,
)

RecordsByScope = Sequence[Mapping[int, StoredRecord]]
"""For each scope searched, in order, some of its records by sequence number."""

_SUMMARY_SCORE_MARGIN = 2.0  # In log odds. A quote that is further behind the best may be on another subject.


class Evidence(NamedTuple):
    """The quotes that fill a budget before any annotation takes room."""

    packing: Packing
    lines: Sequence[QuoteLine]
    """In the order in which they got room, so the leading ones are first."""
    quotes: Sequence[Quote]
    """The ranked quotes among them, best first."""

    @property
    def leading(self) -> list[Quote]:
        """The quotes that stand before the ranked ones."""
        return [line.quote for line in self.packing.leading]

    @property
    def lowest_score(self) -> float:
        """The score of the worst quote, which is also given to any quote that is added only because it is cited."""
        return self.quotes[-1].score if self.quotes else 0


class PackContents(NamedTuple):
    """What fits in a pack, ready to be rendered."""

    lines: Sequence[QuoteLine]
    """The leading ones, and then the ranked ones, best first."""
    annotations: list[Annotation]
    superseded_by: Mapping[QuoteKey, str]


class PackBuilder:
    """The steps that build a pack for one request.

    In order, they are `shortlist`, `fill`, `propose_annotations`, `annotate` and `render`. None of them changes what
    another will return, so one builder can make both the draft and the final pack of a thorough recall.
    """

    def __init__(
        self,
        scopes: Sequence[IndexedScope],
        request: RecallRequest,
        query: ParsedQuery,
        embedding: QueryEmbedding | None,
        *,
        now: int,
        leading: Sequence[Quote] = (),
        notice: str = "",
    ) -> None:
        """`embedding` is None for a recall without a query, which shows neither facts nor a summary.

        `leading` quotes stand first, in the order given. They are paid for before anything else, and never cut: one
        that does not fit is left out. `notice` is a line of Quoth's own that ends the prompt, and is paid for next.
        """
        self.scopes = scopes
        self.fact_views = {scope.name: FactView(scope, index.claims) for scope, index in scopes}
        self._indexes = {scope.name: index for scope, index in scopes}
        self._request = request
        self._query = query
        self._embedding = embedding
        self._valid_at = request.valid_at(now)
        self._show_scope = len(request.scopes) > 1
        self._no_gaps = request.order is not Order.RELEVANCE
        self._passing_seqs: dict[str, set[int]] = {}  # A cache, by scope name, of the records that pass the filter.

        room = room_for_quotes(request.budget)
        self._leading = lines_that_fit(leading, room, show_scope=self._show_scope)
        room -= lines_bytes(self._leading, self._show_scope)
        notices = [Annotation(AnnotationKind.NOTICE, notice)] if notice else []
        self._notices = notices if _annotations_bytes(notices) <= room else []

    def shortlist(self, ranking: Ranking) -> list[int]:
        """Return the positions of the spans whose text is worth fetching, in the order in which they get room."""
        sizes = ranking.spans.size
        # A ranking without a query is in its final order already.
        order = np.arange(len(sizes)) if self._no_gaps else packing_order(ranking.scores, sizes)
        if limit := self._request.limit:
            order = order[np.isin(order, ranking.best_first()[:limit])]
        return shortlist(order, sizes, self._request.budget, no_gaps=self._no_gaps)

    def fill(self, quotes: Sequence[Quote]) -> Evidence:
        """Fill the budget from the shortlist's quotes, which are in the shortlist's order."""
        packing = Packing(
            offered=[render_quote(quote) for quote in quotes],
            budget=self._request.budget,
            query_terms=(*self._query.terms, *self._query.optional_terms),
            show_scope=self._show_scope,
            no_gaps=self._no_gaps,
            leading=self._leading,
            notice_bytes=_annotations_bytes(self._notices),
            limit=self._request.limit or math.inf,
        )
        lines = fill_budget(packing)
        return Evidence(packing, lines, [line.quote for line in self._ranked_best_first(lines)])

    def summary_themes(self, evidence: Evidence) -> Iterator[tuple[IndexedScope, int]]:
        """Yield the themes whose summary could go in the pack, best first: those of the top quotes.

        Only a look-up or a request for an overview gets a summary.
        """
        if not self._embedding or not (self._query.is_lookup or Intent.OVERVIEW in self._query.intents):
            return
        for quote in evidence.quotes[:TOP_QUOTES]:
            if quote.score < evidence.quotes[0].score - _SUMMARY_SCORE_MARGIN:
                continue
            index = self._indexes[quote.scope]
            row = index.first_row(quote.record.seq)
            if row is not None and (theme := int(index.rows.theme[row])):
                yield IndexedScope(self.fact_views[quote.scope].scope, index), theme

    def may_show_summary(self, summary: ResolvedSummary) -> bool:
        """Return whether the request allows every record that a summary covers to be quoted."""
        return all(self._may_quote(summary.scope, member.seq) for member in summary.members)

    def propose_annotations(
        self,
        evidence: Evidence,
        *,
        hints: Hints | None = None,
        summary: ResolvedSummary | None = None,
        planned: Calculation | None = None,
    ) -> list[Annotation]:
        """Return the annotations that are worth taking room from the evidence, most important first.

        What matters most is which quotes are out of date, and what holds instead. `planned` is a language model's
        calculation, which is used only if the rules made none.
        """
        quotes = evidence.quotes
        leading = evidence.leading
        request = self._request
        changes = list(change_notes(quotes, self.fact_views, self._valid_at, self._may_use))
        facts = list(fact_lines(self._find_facts(), self._valid_at, self._may_use))
        dates = list(date_notes(quotes[: count_dated_quotes(self._query)]))
        calculations, timeline = date_question_lines(quotes, request.query, self._query, request.asked_at.date())
        if planned and not calculations:
            calculations = [calculation_line(planned)]

        proposed = [
            *state_notes(leading),
            *change_notes(leading, self.fact_views, self._valid_at, self._may_use),
            *hint_notes(quotes, hints or {}),
            *state_notes(quotes),
            *changes[:2],
            *copy_notes([*leading, *quotes[:TOP_QUOTES]]),
            *facts[:1],
            *changes[2:],
            *calculations,
            *date_notes(leading),
            *(note for note in dates if note.beside == quotes[0].key),
            *facts[1:],
            *copy_notes(quotes[TOP_QUOTES:]),
            *timeline,
            *(note for note in dates if note.beside != quotes[0].key),
        ]
        if summary and (line := summary_line(summary, quotes, room_for_annotations(request.budget))):
            # Leave as many places ahead of it as the notes on superseded quotes and the best fact take.
            superseded_count = sum(isinstance(note.payload, SupersededBy) for note in changes)
            proposed.insert(superseded_count + 1, line)
        return proposed

    def annotate(
        self, evidence: Evidence, proposed: Sequence[Annotation], cited_quotes: Sequence[Quote] = ()
    ) -> PackContents:
        """Make room for as many of the proposed annotations as fit.

        `cited_quotes` are the quotes for what `budget.missing_citations` lists. An annotation whose citation has no
        quote is left out, or if it is a note, shown without the citation.
        """
        proposed = _cite_copies_instead(proposed, cited_quotes, evidence.quotes)
        lines, annotations = fit_annotations(
            self._without_outdated_spares(evidence),
            evidence.lines,
            proposed,
            fetched_quotes=cited_quotes,
            optional_notes=date_notes(evidence.quotes[count_dated_quotes(self._query) :]),
        )
        superseded_by = {}
        for note in proposed:
            if note.beside and isinstance(note.payload, SupersededBy):
                superseded_by[note.beside] = note.payload.record_id
        return PackContents(
            lines=[*self._leading, *self._ranked_best_first(lines)],
            annotations=[*sorted(annotations, key=_timeline_order), *self._notices],
            superseded_by=superseded_by,
        )

    def render(self, contents: PackContents, ranking: Ranking | None) -> Pack:
        """Render the contents, and return the finished pack. `ranking` is None if there were no candidates."""
        has_good_quote = ranking is not None and not ranking.weak and bool(contents.lines)
        has_fact = any(annotation.kind is AnnotationKind.FACTS for annotation in contents.annotations)
        revisions = dict.fromkeys(self._request.scopes, 0)
        revisions.update((scope.name, scope.revision) for scope, _ in self.scopes)
        return Pack(
            quotes=[line.quote for line in contents.lines],
            annotations=contents.annotations,
            superseded_by=contents.superseded_by,
            valid_at=self._valid_at,
            prompt=render_prompt(contents.lines, contents.annotations, show_scope=self._show_scope),
            weak=not (has_good_quote or has_fact),
            revisions=revisions,
            unindexed=sum(index.unindexed_count for _, index in self.scopes),
        )

    def _ranked_best_first(self, lines: Sequence[QuoteLine]) -> list[QuoteLine]:
        """Return the lines that follow the leading ones, in order of score."""
        return sorted(lines[len(self._leading) :], key=lambda line: -line.quote.score)

    def _find_facts(self) -> list[ScoredFact]:
        """Return the relevant facts of every scope."""
        if not self._embedding:
            return []
        facts = []
        for (scope_name, fact_view), people in zip(self.fact_views.items(), self._query.people, strict=True):
            if fact_view.claim_index.by_subject:
                facts += find_relevant_facts(
                    fact_view,
                    self._request.query,
                    self._query,
                    self._embedding,
                    speaker_names=[person.name for person in people],
                    valid_at=self._valid_at,
                    may_use=functools.partial(self._may_use, scope_name),
                )
        return facts

    def _without_outdated_spares(self, evidence: Evidence) -> Packing:
        """Return the packing without the quotes that got no room and are out of date.

        Only the quotes that got room have notes. So when the budget is filled again, one of these could slip in with
        nothing to say that it no longer holds. The same goes for a quote that stands for several copies.
        """
        packing = evidence.packing
        if packing.no_gaps:
            return packing
        packed_keys = {quote.key for quote in evidence.quotes}
        spares = [line.quote for line in packing.offered[1:] if line.quote.key not in packed_keys]
        outdated_keys = {note.beside for note in change_notes(spares, self.fact_views, self._valid_at, self._may_use)}
        outdated_keys.update(quote.key for quote in spares if quote.stale or quote.copies > 1)
        if not outdated_keys:
            return packing
        return packing._replace(offered=[line for line in packing.offered if line.quote.key not in outdated_keys])

    def _may_use(self, scope_name: str, claim: Claim) -> bool:
        """Return whether the request allows a claim's record to be quoted."""
        return self._may_quote(scope_name, claim.record_seq)

    def _may_quote(self, scope_name: str, seq: int) -> bool:
        """Return whether a record passes the request's filter, and is not archived unless the request allows that."""
        request = self._request
        index = self._indexes[scope_name]
        if request.filter == NO_FILTER:
            return request.include_archived or seq not in index.archived_seqs
        if scope_name not in self._passing_seqs:
            with index.lock:
                passes = index.filter_mask(request.filter, request.include_archived)
                self._passing_seqs[scope_name] = set(index.rows.seq[passes].tolist())
        return seq in self._passing_seqs[scope_name]


def quote_spans(
    scopes: Sequence[IndexedScope], ranking: Ranking, positions: list[int], records: RecordsByScope
) -> dict[int, Quote]:
    """Return the quote of each of these spans, by position. A span whose record is not in `records` is left out."""
    spans = ranking.spans
    columns = (spans.scope, spans.seq, spans.start, spans.end, spans.copies, spans.first_time)
    values = [column[positions].tolist() for column in (*columns, ranking.scores, ranking.relevance)]
    quotes = {}
    for position, scope, seq, start, end, copies, first_time, score, relevance in zip(positions, *values, strict=True):
        if record := records[scope].get(seq):
            signals = ranking.explain(position) if ranking.explain else ()
            quote = make_quote(scopes[scope], record, start, end, score=score, relevance=relevance, signals=signals)
            quotes[position] = quote._replace(copies=copies, first_time=first_time) if copies > 1 else quote
    return quotes


def quote_citations(
    scopes: Sequence[IndexedScope], citations: Sequence[Citation], records: RecordsByScope, score: float
) -> list[Quote]:
    """Return a quote for each distinct citation whose record is in `records`. A long one gives only its first span."""
    quotes = []
    for indexed_scope, records_by_seq in zip(scopes, records, strict=True):
        for citation in sorted({citation for citation in citations if citation.scope == indexed_scope.scope.name}):
            if record := records_by_seq.get(citation.seq):
                start, end = chunker.split(record.text[citation.start : citation.end])[0]
                offset = citation.start
                quote = make_quote(indexed_scope, record, offset + start, offset + end, score=score)
                quotes.append(quote._replace(reason=QuoteReason.CITED))
    return quotes


def make_quote(
    indexed_scope: IndexedScope,
    record: StoredRecord,
    start: int,
    end: int,
    *,
    score: float,
    relevance: float = 1.0,
    signals: tuple[Contribution, ...] = (),
) -> Quote:
    """Return a quote of a record, with what the index knows of its speaker, its dates and its state."""
    scope, index = indexed_scope
    speaker_id, speaker = index.speaker_map.speaker_of_record(record.seq, record.speaker)
    return Quote(
        scope=scope.name,
        record=record,
        start=start,
        end=end,
        speaker_id=speaker_id,
        speaker=speaker,
        score=score,
        relevance=relevance,
        signals=signals,
        dates=index.dates.within(record.seq, start, end),
        archived=record.seq in index.archived_seqs,
        stale=record.seq in index.stale_seqs,
    )


def _cite_copies_instead(
    annotations: Sequence[Annotation], cited_quotes: Sequence[Quote], quotes: Sequence[Quote]
) -> Sequence[Annotation]:
    """Return the annotations with each citation of an earlier copy moved to the quote that stands for it."""
    collapsed = [quote for quote in quotes if quote.copies > 1]
    if not collapsed or not cited_quotes:
        return annotations

    def move(citation: Citation) -> Citation:
        if cited := citation.find_quote(cited_quotes):
            whole = cited.cut(0, len(cited.record.text))
            for quote in collapsed:
                if cited.repeats(quote) or whole.repeats(quote):
                    return Citation(quote.scope, quote.record.record_id, quote.start, quote.end)
        return citation

    return [annotation._replace(citations=tuple(map(move, annotation.citations))) for annotation in annotations]


def _annotations_bytes(annotations: Sequence[Annotation]) -> int:
    """Return the size in the prompt of annotations that have neither a heading nor citations."""
    return sum(len(render_annotation(annotation, ()).encode()) for annotation in annotations)


def _timeline_order(annotation: Annotation) -> tuple[date, ...]:
    """Return a sort key that puts a timeline's events last and in order of time, and leaves the rest as they are."""
    if isinstance(annotation.payload, TimelineEvent):
        return annotation.payload.days.first, annotation.payload.days.last
    return ()
