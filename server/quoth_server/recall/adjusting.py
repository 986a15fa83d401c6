"""What a memory's life adds to the ranker's scores. Each part is bounded, so that a clear match always wins."""

import math
from collections.abc import Collection, Sequence
from typing import Literal, get_args

import numpy as np

from quoth_server.domain.standing import link_strength
from quoth_server.dynamics import importance, strength
from quoth_server.index.scope_index import ScopeIndex
from quoth_server.models.interface import Floats
from quoth_server.recall.gathering import Candidates

Mechanism = Literal["activation", "importance", "feedback", "association", "summaries"]
ACTIVATION, IMPORTANCE, FEEDBACK, ASSOCIATION, SUMMARIES = MECHANISMS = get_args(Mechanism)

# In the ranker's log odds, like its own weights. The first three signals span at most 1, so together they move a
# record by 1.7 at the very most, whereas holding all of the query's words best is worth over 2.
WEIGHTS = {ACTIVATION: 0.3, IMPORTANCE: 0.5, FEEDBACK: 0.9, ASSOCIATION: 1.0}

_SEEDS = 3
_SPREAD = 0.05  # The share of a seed's odds that the strongest link passes on.


def adjust(
    found: Candidates, scores: Floats, indexes: Sequence[ScopeIndex], on: Collection[str], now: int
) -> tuple[Floats, dict[str, Floats]]:
    """The new scores, and the signals that made the difference."""
    signals: dict[str, Floats] = {}
    if ACTIVATION in on:
        level = strength.activation(found.arrived, found.uses, found.last_used, now)
        signals[ACTIVATION] = (1 / (1 + np.exp(-level))).astype(np.float32)
    if IMPORTANCE in on:
        signals[IMPORTANCE] = importance.of_spans(found.importance, found.traits, found.size, found.role) - 0.5
    if FEEDBACK in on and (found.approval.any() or found.stale.any()):
        signals[FEEDBACK] = (0.1 * found.approval.clip(-2, 2) - 0.6 * found.stale).astype(np.float32)
    for name, values in signals.items():
        scores = scores + WEIGHTS[name] * values
    if ASSOCIATION in on and any(index.links for index in indexes):
        signals[ASSOCIATION] = _spread(found, scores, indexes)
        scores = scores + signals[ASSOCIATION]
    return scores, signals


def _spread(found: Candidates, scores: Floats, indexes: Sequence[ScopeIndex]) -> Floats:
    """One hop: the best few add a share of their odds to those of each record that they are linked to."""
    passed: dict[tuple[int, int], float] = {}
    for seed in np.argsort(-scores, kind="stable")[:_SEEDS].tolist():
        number, score = int(found.scope[seed]), float(scores[seed])
        row = indexes[number].first_row(int(found.seq[seed]))
        for link in indexes[number].links.of(row) if row is not None else ():
            share = score + math.log(_SPREAD * link_strength(link))
            passed[number, link.other] = max(share, passed.get((number, link.other), -math.inf))
    lift = np.zeros(len(scores), np.float32)
    if passed:
        numbers, seqs = np.array(list(passed)).T
        own = np.where((found.seq == seqs[:, None]) & (found.scope == numbers[:, None]), scores, -np.inf)
        best, among = own.argmax(axis=1), own.max(axis=1) > -np.inf  # Only one span of a long record is lifted.
        lift[best[among]] = np.logaddexp(0, np.array(list(passed.values()))[among] - scores[best[among]])
    return lift
