"""Which facts bear on a query. Each takes room from the evidence, so a fact must be what the query asks about."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from quoth_server.domain import times
from quoth_server.domain.claims import Claim, Kind
from quoth_server.index import claim_index, tokenizer
from quoth_server.knowledge import predicates, queries
from quoth_server.knowledge.fact_view import FactView, Slot
from quoth_server.knowledge.facts import Fact, Status
from quoth_server.models.interface import Floats
from quoth_server.recall.query import Intent, ParsedQuery

_NEAREST, _MOST_ASKED, _FEW_SUBJECTS = 8, 8, 20
# A fact bears if the share of the query's words that it covers and its closeness in meaning add up to this. A bare
# assertion needs less, since no quote can stand in for it.
_ENOUGH, _ENOUGH_FOR_ASSERTION = 0.9, 0.35
_FRAMING = frozenset(
    tokenizer.stems("now current currently still latest these days anymore know tell remember".split())
)


class ScoredFact(NamedTuple):
    score: float
    ledger: FactView
    fact: Fact


class QueryEmbedding(NamedTuple):
    vector: Floats
    unrelated: float
    """The embedder's cosine for texts with nothing in common."""


def facts_for(
    ledger: FactView,
    query: str,
    reading: ParsedQuery,
    people: Sequence[str],
    meaning: QueryEmbedding,
    at: int,
    allowed: Callable[[Claim], bool],
) -> list[ScoredFact]:
    """`people` are the speakers whom the query names."""
    about = queries.canonical_subjects(ledger, people) | ledger.named_in(query)
    if not about and reading.personal and ledger.subjects.main(claim_index.USER) in ledger.all_subjects():
        about = {ledger.subjects.main(claim_index.USER)}
    wanted = set(tokenizer.of_text(" ".join(reading.words))) - _FRAMING - set(tokenizer.of_text(" ".join(about)))
    if reading.period:
        wanted -= set(tokenizer.of_text(query[reading.period.start : reading.period.end]))
    scores: dict[Slot, float] = {}
    for claim, closeness in _candidates(ledger, about, wanted, meaning):
        if claim.kind is Kind.EPISODE or not allowed(claim):
            continue
        words = predicates.query_terms_for(ledger.predicates[claim.predicate]).union(
            tokenizer.of_text(claim.value[:400])
        )
        score = closeness + (len(wanted & words) / len(wanted) if wanted else bool(about))
        if score >= (_ENOUGH if claim.record_seq else _ENOUGH_FOR_ASSERTION) and (slot := ledger.slot_of(claim)):
            scores[slot] = max(score, scores.get(slot, 0))
    return [
        ScoredFact(score, ledger, fact)
        for slot, score in scores.items()
        for fact in _shown(ledger.facts(slot), reading, at)
        if any(map(allowed, fact.claims))
    ]


def _candidates(
    ledger: FactView, about: set[str], wanted: set[str], meaning: QueryEmbedding
) -> Iterator[tuple[Claim, float]]:
    """The nearest claims, and the latest of each predicate that the query asks for by name."""
    seqs, cosines = ledger.claims.cosines(meaning.vector, about)
    closeness = (cosines - meaning.unrelated) / (1 - meaning.unrelated)
    places = set(np.argpartition(-cosines, _NEAREST)[:_NEAREST].tolist() if len(seqs) > _NEAREST else range(len(seqs)))
    shelves = ledger.claims.by_subject
    keys = [own for main in about for own in ledger.subjects.keys(main)] or shelves
    for shelf in (shelves.get(own, {}) for own in (keys if len(about or keys) <= _FEW_SUBJECTS else ())):
        for name, values in shelf.items():
            if not wanted or not wanted.isdisjoint(predicates.query_terms_for(ledger.predicates[name])):
                latest = (
                    next(reversed(own)) for own, _ in zip(reversed(values.values()), range(_MOST_ASKED), strict=False)
                )
                places.update(seqs.searchsorted(list(latest)).tolist())
    for place in sorted(places):
        yield ledger.claims.by_seq[int(seqs[place])], max(0.0, float(closeness[place]))


def _shown(facts: Sequence[Fact], reading: ParsedQuery, at: int) -> Sequence[Fact]:
    """Of one slot's facts: those of the period asked about, or all for a history, or else how things stand."""
    facts = [fact for fact in facts if fact.mark is not Status.ARCHIVED and fact.start != fact.end]
    if period := reading.period:
        first, last = times.day_start(period.first, 0), times.day_start(period.last, 0) + times.DAY
        if during := [fact for fact in facts if fact.start < last and (fact.end is None or fact.end > first)]:
            return during
    if Intent.HISTORY in reading.intents:
        return facts[::-1]
    return [fact for fact in facts if fact.start <= at][-1:]
