"""Stage 2: gather candidates by words and by vectors, with their neighbouring turns.

Several scopes are searched as one body of text: rarity, lengths and cosines are measured over all of
them, so that each scope's best hit does not come out as perfect.
"""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from quoth_server.domain.records import DEFAULT_IMPORTANCE, Filter
from quoth_server.index import postings, tokenizer
from quoth_server.index.columns import NOBODY
from quoth_server.index.scope_index import ScopeIndex
from quoth_server.index.vector_search import CosineStats, VectorSearch, top
from quoth_server.models.interface import Floats
from quoth_server.recall.query import ParsedQuery

Ints = NDArray[np.integer]
Flags = NDArray[np.bool_]

_K1, _B = 1.2, 0.6  # BM25's saturation and length normalisation.
_WINDOW = 5  # A span and two neighbours each way.
_FOLLOWED = 4  # The best by words, and by meaning, whose linked records become candidates too.
_MOST_TERMS = 48  # Of a long query, the rarest.


@dataclass(frozen=True, slots=True)
class Spans:
    """Where some spans are: parallel arrays."""

    scope: Ints
    """The place of its index among those searched."""
    seq: Ints
    start: Ints
    end: Ints
    size: Ints


@dataclass(frozen=True, slots=True)
class Candidates(Spans):
    """Spans with all that was measured of them, not yet normalised."""

    words: Floats
    words_before: Floats
    words_after: Floats
    window_words: Floats
    thread_words: Floats
    coverage: Floats
    """The share of the query's terms that the span holds, weighted by rarity."""
    complete: Flags
    cosine: Floats
    """NaN, like the three below, where there is no vector."""
    cosine_before: Floats
    window_cosine: Floats
    thread_cosine: Floats
    named: Flags
    among_others: Flags
    """The scope is a conversation between people, and the query is about none of them."""
    traits_before: Ints
    traits: Ints
    role: Ints
    position: Ints
    day: Ints
    told_first: Ints
    told_last: Ints
    time: Ints
    conversational: Flags
    assisted: Flags
    arrived: Ints
    importance: Floats
    uses: Ints
    last_used: Ints
    stale: Flags
    approval: Ints


class SearchOptions(NamedTuple):
    """Where to look."""

    only: Filter
    archive: bool
    links: bool


class _Hits(NamedTuple):
    term: Ints
    row: Ints
    times: NDArray[np.uint8]


class _Corpus(NamedTuple):
    idf: Floats
    """Zero for a term that is left out."""
    mean_words: float
    mean_thread_words: float


def gather(
    indexes: Sequence[ScopeIndex], reading: ParsedQuery, vector: Floats, among: SearchOptions, pool: int
) -> tuple[Candidates, CosineStats]:
    """`pool` is how many spans each way of searching contributes in each scope."""
    term_ids = postings.ids(dict.fromkeys([*reading.terms, *reading.extras]))
    with contextlib.ExitStack() as locks:
        for index in sorted(indexes, key=id):
            locks.enter_context(index.lock)
        near = [VectorSearch(index.vectors, index.rows.embedded, vector) for index in indexes]
        hits = [_live_hits(index, term_ids) for index in indexes]
        corpus, hits = _weigh(indexes, hits, len(term_ids), len(reading.terms))
        count, total, squares = map(sum, zip(*(own.background() for own in near), strict=True))
        parts = [
            _gather_one(index, n, reading, hits[n], corpus, near[n], among, pool) for n, index in enumerate(indexes)
        ]
    pooled = (
        [np.concatenate([getattr(part, f.name) for part in parts]) for f in fields(Candidates)] if parts[1:] else ()
    )
    return Candidates(*pooled) if pooled else parts[0], CosineStats(int(count), float(total), float(squares))


def latest(
    indexes: Sequence[ScopeIndex], among: SearchOptions, by_importance: bool, limit: int
) -> tuple[Spans, Floats]:
    """Without a query: the opening spans of the newest or most important records, best first, and their scores."""
    parts = []
    for number, index in enumerate(indexes):
        with index.lock:
            rows = index.rows
            opening = np.flatnonzero(index.filter_mask(*among[:2]) & (np.diff(rows.seq, prepend=0) != 0))
            score = np.nan_to_num(rows.importance[opening], nan=DEFAULT_IMPORTANCE) * by_importance
            best = np.lexsort((rows.time[opening], score))[-limit:]
            columns = (rows.seq, rows.start, rows.end, rows.size, rows.time)
            parts.append((np.full(len(best), number), *(column[opening[best]] for column in columns), score[best]))
    *where, time, score = map(np.concatenate, zip(*parts, strict=True))
    order = np.lexsort((time, score))[::-1][:limit]
    return Spans(*(column[order] for column in where)), score[order]


def _live_hits(index: ScopeIndex, term_ids: NDArray[np.int64]) -> _Hits:
    hits = _Hits(*index.postings.find(term_ids))
    return hits if index.alive == len(index.rows) else _kept(hits, index.rows.alive[hits.row])


def _kept(hits: _Hits, mask: Flags) -> _Hits:
    return _Hits(hits.term[mask], hits.row[mask], hits.times[mask])


def _weigh(indexes: Sequence[ScopeIndex], hits: list[_Hits], count: int, needed: int) -> tuple[_Corpus, list[_Hits]]:
    """Weigh the terms by rarity. The first `needed` count even if no span has them."""
    spans = sum(index.alive for index in indexes)
    holders = np.sum([np.bincount(own.term, minlength=count) for own in hits], axis=0)
    idf = np.log1p((spans - holders + 0.5) / (holders + 0.5)).astype(np.float32)
    idf[needed:] *= holders[needed:] > 0
    if count > _MOST_TERMS:
        kept = np.lexsort((holders, holders == 0))[:_MOST_TERMS]
        renumbered = np.full(count, -1)
        renumbered[kept] = np.arange(_MOST_TERMS)
        idf, hits = idf[kept], [_kept(h._replace(term=renumbered[h.term]), renumbered[h.term] >= 0) for h in hits]
    words = max(sum(index.turn_order.total_words for index in indexes), 1)
    threads = sum(index.turn_order.worded for index in indexes)
    return _Corpus(idf, words / max(spans, 1), words / max(threads, 1)), hits


def _gather_one(
    index: ScopeIndex,
    number: int,
    reading: ParsedQuery,
    hits: _Hits,
    corpus: _Corpus,
    near: VectorSearch,
    among: SearchOptions,
    pool: int,
) -> Candidates:
    rows, idf = index.rows, corpus.idf
    each = idf[hits.term] * _saturated(hits.times.astype(np.float32), rows.words[hits.row] / corpus.mean_words)
    words = np.zeros(len(rows), np.float32)
    np.add.at(words, hits.row, each)
    named = _named(index, reading, number)
    chosen = _choose(index, reading, words, near, named, among, pool)

    # Context comes from the turns around a candidate, whether or not those pass the filter.
    window = _windows(index, chosen)
    present = window != NOBODY
    counts = _counts(hits, hits.row, window, len(rows), len(idf))
    window_length = (rows.words[window] * present).sum(axis=0) / (present.sum(axis=0) * corpus.mean_words)
    threads = rows.thread[chosen]
    thread_counts = _counts(hits, rows.thread[hits.row], threads, index.turn_order.count, len(idf))
    thread_length = (index.turn_order.words[threads] / corpus.mean_thread_words).astype(np.float32)
    nearby_words = words[window[1:4]] * present[1:4]
    cosines = np.where(present & rows.embedded[window], near.cosines(window), np.float32("nan"))
    thread_cosines = np.full(index.turn_order.count, np.nan, np.float32)
    np.fmax.at(thread_cosines, threads, cosines[2])
    held = _weighted(idf, counts[:, 2] > 0)
    return Candidates(
        scope=np.full(len(chosen), number),
        **{name: getattr(rows, name)[chosen] for name in _COPIED},
        words=nearby_words[1],
        words_before=nearby_words[0],
        words_after=nearby_words[2],
        window_words=_weighted(idf, _saturated(counts.sum(axis=1), window_length.astype(np.float32))),
        thread_words=_weighted(idf, _saturated(thread_counts, thread_length)),
        coverage=held / max(float(idf.sum()), 1e-9),
        complete=(held > 0) & counts[idf > 0, 2].all(axis=0),
        cosine=cosines[2],
        cosine_before=cosines[1],
        window_cosine=np.fmax.reduce(cosines),
        thread_cosine=thread_cosines[threads],
        named=named[chosen],
        conversational=index.turn_order.conversational[threads],
        assisted=index.turn_order.assisted[threads],
        among_others=np.full(len(chosen), reading.personal and index.speaker_lookup.size > 1 and not named.any()),
        traits_before=rows.traits[window[1]] * present[1],
    )


_COPIED = (
    "seq start end size traits role position day told_first told_last time "
    "arrived importance uses last_used stale approval"
).split()


def _named(index: ScopeIndex, reading: ParsedQuery, number: int) -> Flags:
    """Rows spoken by someone whom the query names, or that speak of them rather than to them."""
    ids = {speaker for person in reading.people[number] for speaker in person.ids}
    named = index.spoken_by(ids) if ids else np.zeros(len(index.rows), np.bool_)
    if names := list(reading.name_words):
        term, row, times = index.postings.find(postings.ids([*tokenizer.stems(names), *map(tokenizer.vocative, names)]))
        uncalled = np.zeros(len(named), np.int16)
        np.add.at(uncalled, row, np.where(term < len(names), 1, -1).astype(np.int16) * times)
        named |= uncalled > 0
    return named


def _choose(
    index: ScopeIndex,
    reading: ParsedQuery,
    words: Floats,
    near: VectorSearch,
    named: Flags,
    among: SearchOptions,
    pool: int,
) -> Ints:
    """The best rows by words and by meaning, overall and within what the query names, and their neighbours."""
    rows, allowed = index.rows, index.filter_mask(*among[:2])
    if np.count_nonzero(allowed) <= 8 * pool:  # Choosing would keep most of them, and costs more than it saves.
        return np.flatnonzero(allowed)
    groups = [(allowed, pool)]
    if named.any():
        groups.append((allowed & named, pool // 2))
    if period := reading.period:
        first, last = period.first.toordinal(), period.last.toordinal()
        groups.append((allowed & (rows.day >= first) & (rows.day <= last), pool // 2))
        groups.append((allowed & (rows.told_last >= first) & (rows.told_first <= last), pool // 2))
    matching = words > 0
    best = np.concatenate(
        [found for group, size in groups for found in (top(words, group & matching, size), near.nearest(group, size))]
    )
    around = np.zeros(len(rows) + 1, np.bool_)  # The spare last entry takes NOBODY.
    around[_windows(index, best)] = True
    if among.links and index.links:
        best = np.unique(best)
        leading = np.concatenate([best[np.argsort(-own)[:_FOLLOWED]] for own in (words[best], near.cosines(best))])
        around[index.rows_of(index.links.others(rows.seq.searchsorted(rows.seq[leading])).tolist())] = True
    return np.flatnonzero(around[:-1] & allowed)


def _windows(index: ScopeIndex, centres: Ints) -> Ints:
    """A column for each centre: the rows from two before it to two after it."""
    window = np.empty((_WINDOW, len(centres)), np.int32)
    window[2] = centres
    for place, origin, links in (
        (1, 2, index.rows.before),
        (0, 1, index.rows.before),
        (3, 2, index.rows.after),
        (4, 3, index.rows.after),
    ):
        window[place] = np.where(window[origin] == NOBODY, NOBODY, links.take(window[origin]))
    return window


def _counts(hits: _Hits, owners: Ints, wanted: Ints, owner_count: int, term_count: int) -> Floats:
    """For each term, how often it occurs in each wanted row or thread, given the one that owns each hit."""
    marked = np.zeros(owner_count + 1, np.bool_)  # The spare last entry is NOBODY's, and owns no hit.
    marked[wanted] = True
    distinct, kept = np.flatnonzero(marked), np.flatnonzero(marked.take(owners))
    width, slots = len(distinct), np.empty(len(marked), np.int32)
    slots[distinct] = np.arange(width)
    table = np.bincount(hits.term[kept] * width + slots[owners[kept]], hits.times[kept], term_count * width)
    return table.astype(np.float32).reshape(term_count, width).take(slots[wanted], axis=1)


def _weighted(idf: Floats, by_term: Floats | Flags) -> Floats:
    return np.asarray((idf[:, None] * by_term).sum(axis=0), np.float32)


def _saturated(counts: Floats, relative_length: Floats) -> Floats:
    return np.asarray(counts * (_K1 + 1) / (counts + _K1 * (1 - _B + _B * relative_length)), np.float32)
