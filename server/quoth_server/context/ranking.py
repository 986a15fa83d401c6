"""Rank the candidates of a message, which need not be a question.

Recall's ranker is fitted to questions, which share words with their answers. A request shares none with the taste that
bears on it, and a follow-up leaves its subject to the exchange before. So a candidate's score here is its score in a
recall plus further signals, each weighted by how far the message is of one kind or another.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from quoth_server.classifiers.pair_model import Direction
from quoth_server.classifiers.shipped import Classifiers
from quoth_server.context.excerpts import chance_of
from quoth_server.context.instructions import find_instructions
from quoth_server.context.message import Message, Reading
from quoth_server.domain import limits
from quoth_server.domain.statements import MessageLabel, SentenceLabel
from quoth_server.index import text_features
from quoth_server.index.columns import NO_ROW
from quoth_server.index.scope_index import ScopeIndex
from quoth_server.index.scope_user import get_scope_user
from quoth_server.index.statement_index import CERTAIN, Places
from quoth_server.models.interface import Floats
from quoth_server.recall.candidates import Candidates, Ints
from quoth_server.recall.query import QueryEmbedding
from quoth_server.recall.ranker import Ranking, with_change
from quoth_server.recall.signals import ScoredCandidates, Signals
from quoth_server.recall.types import Contribution, IndexedScope, RecallRequest

BlendWeights = Mapping[str, Mapping[str, float]]
"""By kind of message, the weight of each signal."""

_RECALL_SIGNALS = ("recall_score", "closeness")
_EARLIER_SIGNALS = ("earlier_score", "earlier_closeness")
_BEARING_SIGNALS = ("own_words", "own_question", "turn_bearing", "prompted_bearing", "bearing", "lasting_bearing")
SIGNALS_BY_KIND = {
    "request": (*_RECALL_SIGNALS, *_BEARING_SIGNALS),
    "follow_up": (*_RECALL_SIGNALS, *_EARLIER_SIGNALS),
    "same_subject": (*_RECALL_SIGNALS, *_EARLIER_SIGNALS),
    "follow_up_on_notes": (*_RECALL_SIGNALS, *_EARLIER_SIGNALS),
    "follow_up_request": ("recall_score", *_BEARING_SIGNALS, "earlier_bearing", "earlier_lasting_bearing"),
}
"""The signals that each kind of message has a weight for."""

_FULL_LEANING = 0.15  # Among notes and documents, a message that leans this much is as good as a follow-up.
# The share of the odds that follows a plain recall whatever the message. It keeps the record that a request names
# outright, and the answer to a question that was taken for a request.
_RECALL_SHARE = 0.15
_SHARE_FOR_RELEVANCE = 0.7  # It is that much more if the recall is sure of its best.
_NOTES_DISCOUNT = 0.9  # A follow-up on notes keeps most of its recall score in any case.

_FURTHER_SPAN_PENALTY = 1.5

_CACHE_KEY = "own_statements"
_MAX_STATEMENTS = 40_000  # Of a user with more, the latest so many are searched, which keeps a call quick.
_BEST_STATEMENTS = 40
_BEST_OF_EARLIER = 30
_BEARING_FLOOR = -2.0  # In log odds. Below it, all statements are as far from bearing on a message.
_SCORE_RANGE = 12.0  # Likewise for a recall's scores, counting down from the best.
_CLOSENESS_SCALE = 10.0  # It brings closeness to about the range of the other signals.
_LASTING_LABELS = (SentenceLabel.CONSTRAINT, SentenceLabel.TASTE, SentenceLabel.PROFILE)


class BearingStatements(NamedTuple):
    """The statements of one scope's user that bear most on a text, as parallel arrays."""

    rows: Ints
    bearing: Floats
    """Log odds above `_BEARING_FLOOR`."""
    lasting: Floats
    """The chance that the statement is a constraint, a taste or a lasting fact."""
    chances: Floats
    """A column for each `SentenceLabel`."""
    ended_rows: Ints
    """Apart from those, the rows of the instructions that no longer hold and of the words that lifted them."""


class Bearings(NamedTuple):
    """What bears on a text: its embedding, its direction, and for each scope the best statements."""

    embedding: QueryEmbedding
    direction: Direction
    by_scope: list[BearingStatements]


class _OwnStatements(NamedTuple):
    places: Places
    lasting: Floats


def find_bearings(
    scopes: Sequence[IndexedScope], request: RecallRequest, reading: Reading, classifiers: Classifiers
) -> Bearings:
    """Return the users' statements that bear most on a text, among those that a request allows."""
    direction = classifiers.bears_on.direction(reading.embedding.vector)
    by_scope = []
    for scope, index in scopes:
        with index.lock:
            own = _get_own_statements(index, scope.name)
            cosines = index.statements.vectors.cosines_for_rows(own.places, direction.vector)
            is_allowed = index.filter_mask(request.filter, request.include_archived)[index.statements.row[own.places]]
            bearing = _above_floor(cosines, direction) * is_allowed
            best = np.argsort(-bearing * (1 + own.lasting))[:_BEST_STATEMENTS]
            rows = index.statements.row[own.places[best]]
            chances = (index.statements.chances[own.places[best]] / CERTAIN).astype(np.float32)
            instructions = find_instructions(index, get_scope_user(index, scope.name), classifiers, request.filter)
            by_scope.append(BearingStatements(rows, bearing[best], own.lasting[best], chances, instructions.ended_rows))
    return Bearings(reading.embedding, direction, by_scope)


def extra_rows(bearings: Sequence[Bearings], earlier_ranking: Ranking | None) -> Sequence[Ints]:
    """Return, for each scope, the rows that a search for the last message alone would miss."""
    rows_by_scope = []
    for number, statements in enumerate(zip(*(found.by_scope for found in bearings), strict=True)):
        rows = [found.rows for found in statements]
        if earlier_ranking and isinstance(spans := earlier_ranking.spans, Candidates):
            best = earlier_ranking.best_first()[:_BEST_OF_EARLIER]
            rows.append(spans.row[best][spans.scope[best] == number])
        rows_by_scope.append(np.concatenate(rows).astype(np.intp))
    return rows_by_scope


def message_kinds(message: Message, scored: ScoredCandidates, signals: Signals) -> dict[str, float]:
    """Return how far a message is of each kind that has weights of its own. A plain question is of none.

    Where the user has said nothing, as in a library of documents, a request is searched for like a question.
    """
    has_own_words = float(signals["own_words"].any())
    kinds = {"request": has_own_words * message.last.chance_of(MessageLabel.REQUEST, MessageLabel.TELLING)}
    if message.earlier and "earlier_score" in signals:
        after_request = message.earlier.chance_of(MessageLabel.REQUEST, MessageLabel.TELLING, MessageLabel.FOLLOW_UP)
        notes_share = float(scored.signals["standalone"].mean())
        kinds["follow_up"] = (1 - notes_share) * message.follows_up
        kinds["same_subject"] = (1 - notes_share) * message.closeness**2
        kinds["follow_up_on_notes"] = notes_share * min(message.leaning / _FULL_LEANING, 1)
        kinds["follow_up_request"] = has_own_words * message.leaning * after_request
    return kinds


def compute_signals(
    scopes: Sequence[IndexedScope],
    scored: ScoredCandidates,
    ranking: Ranking,
    bearings: Sequence[Bearings],
    earlier_ranking: Ranking | None,
) -> Signals:
    """Return the signals that are added to a recall's scores, and three that only the cut-off reads.

    `bearings` are the message's, and then the earlier text's.
    """
    candidates = scored.candidates
    names = [*_BEARING_SIGNALS, "constraint", "change", "ended"]
    if len(bearings) > 1:
        names += ["earlier_closeness", "earlier_bearing", "earlier_lasting_bearing"]
    signals = {name: np.zeros(len(candidates.row), np.float32) for name in names}

    for number, (scope, index) in enumerate(scopes):
        positions = np.flatnonzero(candidates.scope == number)
        rows = candidates.row[positions].astype(np.intp)
        direction = bearings[0].direction
        with index.lock:
            is_own = get_scope_user(index, scope.name).said[rows]
            cosines = index.vectors.cosines_for_rows(rows[is_own], direction.vector)
            responds = is_own & (index.rows.features[rows] & text_features.QUESTION == 0)
            signals["prompted_bearing"][positions[responds]] = _prompted_bearing(index, rows[responds], direction)
            for earlier in bearings[1:]:
                closeness = earlier.embedding.closeness(index.vectors.cosines_for_rows(rows, earlier.embedding.vector))
                signals["earlier_closeness"][positions] = _CLOSENESS_SCALE * closeness
        signals["own_words"][positions] = is_own
        signals["own_question"][positions] = is_own & candidates.only_asks[positions]
        signals["turn_bearing"][positions[is_own]] = _above_floor(cosines, direction)

        best = bearings[0].by_scope[number]
        signals["constraint"][positions] = _best_by_row(rows, best.rows, best.chances[:, SentenceLabel.CONSTRAINT])
        signals["change"][positions] = _best_by_row(rows, best.rows, best.chances[:, SentenceLabel.CHANGE])
        signals["ended"][positions] = np.isin(rows, best.ended_rows)
        for prefix, found in zip(("", "earlier_"), bearings, strict=False):
            statements = found.by_scope[number]
            signals[f"{prefix}bearing"][positions] = _best_by_row(rows, statements.rows, statements.bearing)
            lasting_bearing = statements.bearing * statements.lasting
            signals[f"{prefix}lasting_bearing"][positions] = _best_by_row(rows, statements.rows, lasting_bearing)

    signals["recall_score"] = np.maximum(ranking.scores - ranking.scores.max(), -_SCORE_RANGE)
    signals["closeness"] = scored.signals["meaning"]
    if earlier_ranking:
        signals["earlier_score"] = _earlier_scores(candidates, earlier_ranking, len(scopes))
    return signals


def add_signals(ranking: Ranking, signals: Signals, kinds: Mapping[str, float], blend: BlendWeights) -> Ranking:
    """Return a recall's ranking with signals added to its scores, as weighted for a message of these kinds."""
    weights = {name: sum(share * blend[kind].get(name, 0) for kind, share in kinds.items()) for name in signals}
    changes = np.einsum("s,sc->c", np.array(list(weights.values()), np.float32), [signals[name] for name in weights])
    blended = ranking.scores + changes
    # Both are brought to the same total of odds, that of the recall.
    blended += _log_total(ranking.scores) - _log_total(blended)
    share = _RECALL_SHARE + _SHARE_FOR_RELEVANCE * float(ranking.relevance.max()) ** 3
    share *= 1 - _NOTES_DISCOUNT * kinds.get("follow_up_on_notes", 0)
    scores = np.logaddexp(blended + np.log(1 - share), ranking.scores + np.log(share))
    explain_recall = ranking.explain

    def explain(position: int) -> tuple[Contribution, ...]:
        contributions = list(explain_recall(position)) if explain_recall else []
        for name, weight in weights.items():
            value = float(signals[name][position])
            if value * weight:
                contributions.append(Contribution(name, value, value * weight))
        rest = float(scores[position] - ranking.scores[position] - changes[position])
        return with_change(contributions, "blend", rest)

    return replace(ranking, scores=scores.astype(np.float32), explain=explain if explain_recall else None)


def spread_over_records(ranking: Ranking, scored: ScoredCandidates) -> Ranking:
    """Return a ranking in which only the best span of each note or document counts in full."""
    is_standalone = scored.signals["standalone"] > 0
    if not is_standalone.any():
        return ranking
    best_first = ranking.best_first()
    record_keys = ranking.spans.seq.astype(np.int64) * limits.SCOPES_PER_RECALL + ranking.spans.scope
    _, firsts = np.unique(record_keys[best_first], return_index=True)
    changes = -_FURTHER_SPAN_PENALTY * is_standalone.astype(np.float32)
    changes[best_first[firsts]] = 0
    return ranking.adjusted("further_span", changes)


def _log_total(scores: Floats) -> float:
    best = float(scores.max())
    return best + math.log(np.exp(scores - best).sum())


def _get_own_statements(index: ScopeIndex, scope_name: str) -> _OwnStatements:
    """Return the statements of a scope's user, which are picked out once for each update."""
    own = index.derived.get(_CACHE_KEY)
    if not isinstance(own, _OwnStatements):
        is_own = index.statements.alive & get_scope_user(index, scope_name).said[index.statements.row]
        places = np.flatnonzero(is_own)[-_MAX_STATEMENTS:]
        own = index.derived[_CACHE_KEY] = _OwnStatements(places, chance_of(index, *_LASTING_LABELS)[places])
    return own


def _above_floor(cosines: Floats, direction: Direction) -> Floats:
    log_odds = cosines * np.linalg.norm(direction.vector) + direction.offset
    return np.asarray(np.maximum(log_odds - _BEARING_FLOOR, 0), np.float32)


def _prompted_bearing(index: ScopeIndex, rows: Ints, direction: Direction) -> Floats:
    """Return the bearing of the turn before each row. "I'll take the second" shows a taste only by what it answers."""
    before = index.rows.before[rows]
    distinct, places = np.unique(before.clip(min=0).astype(np.intp), return_inverse=True)
    bearing = _above_floor(index.vectors.cosines_for_rows(distinct, direction.vector), direction)[places]
    return np.asarray(bearing * (before != NO_ROW), np.float32)


def _best_by_row(wanted_rows: Ints, rows: Ints, values: NDArray[np.floating]) -> Floats:
    """Return for each wanted row, which are in ascending order, the highest of the values at that row, or 0."""
    best = np.zeros(len(wanted_rows), np.float32)
    if len(wanted_rows):
        positions = wanted_rows.searchsorted(rows).clip(max=len(wanted_rows) - 1)
        is_wanted = wanted_rows[positions] == rows
        np.maximum.at(best, positions[is_wanted], values[is_wanted])
    return best


def _earlier_scores(candidates: Candidates, earlier: Ranking, scope_count: int) -> Floats:
    """Return how well each candidate answers the exchange before, from 0 to `_SCORE_RANGE`.

    The best is counted as the second best, since it may be the stored copy of that very exchange. One that the search
    for that exchange did not find is counted as its worst.
    """
    top = np.sort(earlier.scores)[-2:][0]
    values = (earlier.scores - top).clip(-_SCORE_RANGE, 0) + _SCORE_RANGE
    scores = np.zeros(len(candidates.row), np.float32)
    if isinstance(spans := earlier.spans, Candidates):
        for number in range(scope_count):
            in_scope = candidates.scope == number
            earlier_in_scope = spans.scope == number
            rows = spans.row[earlier_in_scope]
            scores[in_scope] = _best_by_row(candidates.row[in_scope], rows, values[earlier_in_scope])
    return scores.clip(min=values.min())
