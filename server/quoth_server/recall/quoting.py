"""Make quotes of spans and of citations, from records that the caller has fetched."""

from collections.abc import Mapping, Sequence

from quoth_server.domain.records import StoredRecord
from quoth_server.index import chunker
from quoth_server.recall.ranker import Ranking
from quoth_server.recall.types import Citation, Contribution, IndexedScope, Quote, QuoteReason

RecordsByScope = Sequence[Mapping[int, StoredRecord]]
"""For each scope searched, in order, some of its records by sequence number."""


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


def quote_citations(
    scopes: Sequence[IndexedScope], citations: Sequence[Citation], records: RecordsByScope, worst: Quote | None
) -> list[Quote]:
    """Return a quote for each distinct citation whose record is in `records`. A long one gives only its first span.

    Each takes the score and the relevance of the pack's worst ranked quote, if it has one.
    """
    score, relevance = (worst.score, worst.relevance) if worst else (0, 1)
    quotes = []
    for indexed_scope, records_by_seq in zip(scopes, records, strict=True):
        for citation in sorted({citation for citation in citations if citation.scope == indexed_scope.scope.name}):
            if record := records_by_seq.get(citation.seq):
                start, end = chunker.split(record.text[citation.start : citation.end])[0]
                offset = citation.start
                quote = make_quote(
                    indexed_scope, record, offset + start, offset + end, score=score, relevance=relevance
                )
                quotes.append(quote._replace(reason=QuoteReason.CITED))
    return quotes
