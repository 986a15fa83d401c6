"""Stage 3: a linear model over named signals, whose weights are a data file.

What a memory's life adds to the ranker's scores. Each part is bounded, so that a clear match always wins.
"""

import json
import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple, get_args

import numpy as np

from quoth_server.domain.errors import first_line, invalid
from quoth_server.domain.record_state import link_strength
from quoth_server.dynamics import importance, strength
from quoth_server.index.scope_index import ScopeIndex
from quoth_server.models.interface import Floats
from quoth_server.recall.candidates import Candidates

SHIPPED = Path(__file__).with_name("weights.json")
RERANKER = "reranker"


class Contribution(NamedTuple):
    name: str
    value: float
    contribution: float


@dataclass(frozen=True, slots=True)
class Ranker:
    turn: Mapping[str, float]
    """Weights for a turn in a conversation."""
    standalone: Mapping[str, float]
    """Weights for a note or document, which is judged on its own text."""

    @classmethod
    def load(cls, path: Path = SHIPPED) -> "Ranker":
        advice = "give a file that quoth fit-ranker wrote"
        try:
            data = json.loads(path.read_bytes())
            turn, standalone = ({name: float(w) for name, w in data[kind].items()} for kind in ("turn", "standalone"))
        except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
            raise invalid(f"cannot read the ranker {path}: {first_line(error)}; {advice}") from error
        known = cls.load().names if path != SHIPPED else {*turn, *standalone}
        if wrong := [
            name for own in (turn, standalone) for name in own if name not in known or not math.isfinite(own[name])
        ]:
            raise invalid(f"the ranker {path} has an unknown signal or no number for {wrong[0]!r}; {advice}")
        return cls(turn, standalone)

    def save(self, path: Path) -> None:
        path.write_text(json.dumps({"turn": self.turn, "standalone": self.standalone}, indent=2) + "\n")

    @property
    def text(self) -> str:
        return json.dumps({"turn": self.turn, "standalone": self.standalone})

    @property
    def names(self) -> set[str]:
        return {*self.turn, *self.standalone}

    def score(self, signals: Mapping[str, Floats]) -> Floats:
        weights = np.array([[own.get(name, 0) for name in signals] for own in (self.turn, self.standalone)], np.float32)
        as_turn, as_standalone = weights @ np.array(list(signals.values()))
        return np.asarray(np.where(signals["standalone"] > 0, as_standalone, as_turn), np.float32)

    def explain(
        self, signals: Mapping[str, Floats], fixed: Mapping[str, float], candidate: int
    ) -> tuple[Contribution, ...]:
        """`fixed` are the weights of the signals that are not fitted."""
        weights = {**(self.standalone if signals["standalone"][candidate] else self.turn), **fixed}
        values = {name: float(column[candidate]) for name, column in signals.items()}
        parts = (Contribution(name, value, value * weights.get(name, 0)) for name, value in values.items())
        return tuple(sorted((part for part in parts if part.contribution), key=lambda part: -abs(part.contribution)))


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
