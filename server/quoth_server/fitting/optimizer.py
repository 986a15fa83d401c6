"""Fitting weights so that a softmax over each question's candidates favours its answers."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from quoth_server.models.interface import Floats
from quoth_server.recall.ranker import Ranker

Column = tuple[str, str]
"""A kind of span, "turn" or "standalone", and a signal."""
Weights = NDArray[np.float64]

HELD: Column = ("turn", "meaning")
"""Left free, it falls to about zero, and of two neighbours that are both on the topic the closer would not win."""
_HOLDING_RIDGE = 100.0


class Lesson(NamedTuple):
    matrix: Floats
    """A row a candidate, and a column a weight."""
    answers: Sequence[int]
    share: float


def matrix(signals: Mapping[str, Floats], columns: Sequence[Column]) -> Floats:
    applies = {"standalone": signals["standalone"], "turn": 1 - signals["standalone"]}
    return np.stack([signals[name] * applies[kind] for kind, name in columns], axis=1)


def as_ranker(columns: Sequence[Column], weights: Weights) -> Ranker:
    fitted: dict[str, dict[str, float]] = {"turn": {}, "standalone": {}}
    for (kind, name), weight in zip(columns, weights.tolist(), strict=True):
        fitted[kind][name] = round(weight, 3)
    return Ranker(**fitted)


def ridges(columns: Sequence[Column], usual: float) -> Weights:
    return np.array([_HOLDING_RIDGE if column == HELD else usual for column in columns])


def fit(lessons: Sequence[Lesson], prior: Weights, ridge: float | Weights) -> Weights:
    """Minimise the cross-entropy, which is convex, by Newton's method. The ridge pulls towards `prior`."""

    def objective(weights: Weights) -> tuple[float, Weights, Weights]:
        loss, gradient = float(np.sum(ridge * (weights - prior) ** 2)) / 2, ridge * (weights - prior)
        hessian = ridge * np.eye(len(weights))
        for rows, answers, share in lessons:
            scores = rows @ weights.astype(np.float32)
            scores -= scores.max()
            total = np.exp(scores).sum()
            belief = np.exp(scores) / total
            expected = belief @ rows
            loss += share * float(np.log(total) - scores[answers].mean())
            gradient += share * (expected - rows[answers].mean(axis=0))
            hessian += share * ((rows.T * belief) @ rows - np.outer(expected, expected))
        return loss, gradient, hessian

    weights, (loss, gradient, hessian), step = prior, objective(prior), 1.0
    while step > 1e-3 and gradient @ (direction := np.linalg.solve(hessian, gradient)) > 1e-6:
        tried = objective(weights - step * direction)
        if tried[0] < loss:
            weights, (loss, gradient, hessian), step = weights - step * direction, tried, 1.0
        else:
            step /= 2
    return weights
