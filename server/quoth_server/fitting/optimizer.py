"""Fit a ranker's weights, so that a softmax over each question's candidates favours its answers.

A ridge penalty pulls each weight towards a prior, which decides the weights that the examples say little about.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from quoth_server.domain.errors import invalid_request
from quoth_server.fitting.examples import TrainingExample
from quoth_server.models.interface import Floats
from quoth_server.recall.ranker import Ranker
from quoth_server.recall.signals import RERANKER

Weights = NDArray[np.float64]

WeightName = tuple[str, str]
"""What identifies one weight: a kind of span, "turn" or "standalone", and a signal."""

_DECIMALS = 3

# A turn's weight for meaning is held in place by a very strong ridge. Left free, it falls to about zero, and of two
# neighbours that are both on the topic the closer would not win.
_PINNED_WEIGHT: WeightName = ("turn", "meaning")
_PINNED_VALUE = 0.15
_PINNED_RIDGE = 100.0

# For labelled sets.
_RIDGE = 0.002
_GENERATED_INFLUENCE = 0.15  # A set's generated questions together, against 1 for its labelled ones.
_NONZERO_PRIORS = {
    "lookup_match": 6.0,  # Whoever looks up an exact word expects its record first, so it outweighs the rest.
    "other_people": -2.0,  # It arises only across scopes, which no set has. About the cost of the wrong speaker.
}
# A note or document has weights only for these. Leaving out the rest is what keeps its own best match first.
_STANDALONE_SIGNALS = (
    "standalone",
    "words",
    "coverage",
    "lookup_match",
    "meaning",
    "speaker",
    "other_people",
    "period",
    "after_period",
    RERANKER,
)

# For feedback.
_PRIOR_QUESTIONS = 4.0  # The ridge, as a number of questions that agree with the default ranker.
_REJECTED_COPIES = 2  # A record that was marked wrong is a surer negative than one that nobody marked.

# Newton's method stops at either of these.
_MIN_STEP = 1e-3
_MIN_DECREMENT = 1e-6


def fit_to_labelled_sets(examples: Sequence[TrainingExample], shipped: Ranker) -> Ranker:
    """Fit a new ranker to the questions of labelled sets.

    A signal that tells no candidates apart in the examples keeps its weight in `shipped`. So does the reranker's, if no
    example has it.
    """
    answerable = [example for example in examples if example.answers]
    if all(example.generated for example in answerable):
        raise invalid_request("no question's evidence was among its candidates, so there is nothing to fit")

    fast_ranker = _fit_without_reranker(answerable, shipped)
    if reranked := [example for example in answerable if RERANKER in example.signals]:
        reranker_weight = _fit_reranker_weight(reranked, fast_ranker)
    else:
        reranker_weight = shipped.turn.get(RERANKER, 0.0)
    return Ranker(
        turn={**fast_ranker.turn, RERANKER: reranker_weight},
        standalone={**fast_ranker.standalone, RERANKER: reranker_weight},
    )


def fit_to_feedback(examples: Sequence[TrainingExample], default: Ranker) -> Ranker:
    """Refit the default ranker to a tenant's feedback. The fewer the examples, the closer it stays to the default."""
    default_weights = {
        (kind, signal): weight
        for kind, weights in default.weights_by_kind.items()
        for signal, weight in weights.items()
        if signal in examples[0].signals
    }
    names = list(default_weights)
    weights = minimise_loss(
        examples,
        matrices=[_signal_matrix(example, names) for example in examples],
        influences=[1 / len(examples)] * len(examples),
        prior=np.array(list(default_weights.values())),
        ridge=_ridges(names, _PRIOR_QUESTIONS / len(examples)),
    )
    fitted = _to_ranker(names, weights)
    return replace(
        default, turn={**default.turn, **fitted.turn}, standalone={**default.standalone, **fitted.standalone}
    )


def _fit_without_reranker(examples: Sequence[TrainingExample], shipped: Ranker) -> Ranker:
    """Fit the weights of every signal that a fast recall has."""
    signals = [signal for signal in examples[0].signals if signal != RERANKER]
    names = [("turn", signal) for signal in signals if signal != "standalone"]
    names += [("standalone", signal) for signal in signals if signal in _STANDALONE_SIGNALS]

    # Each question counts twice: as it is, and with a random part of its candidates taken for notes. That teaches
    # the weights for notes, and how a note compares with a turn.
    random = np.random.default_rng(0)
    doubled = []
    for example in examples:
        doubled += [example, _with_random_notes(example, random)]

    constant_signals = {signal for signal in signals if not any(np.ptp(example.signals[signal]) for example in doubled)}
    prior = []
    for kind, signal in names:
        if (kind, signal) == _PINNED_WEIGHT:
            prior.append(_PINNED_VALUE)
        elif signal in constant_signals:
            prior.append(shipped.weights_by_kind[kind].get(signal, 0.0))
        else:
            prior.append(_NONZERO_PRIORS.get(signal, 0.0))

    weights = minimise_loss(
        doubled,
        matrices=[_signal_matrix(example, names) for example in doubled],
        influences=influences_by_set(doubled),
        prior=np.array(prior),
        ridge=_ridges(names, _RIDGE),
    )
    return _to_ranker(names, weights)


def _fit_reranker_weight(examples: Sequence[TrainingExample], fast_ranker: Ranker) -> float:
    """Fit the reranker's weight on top of the fast score, whose own weights must stand without it."""
    matrices = [
        np.stack([fast_ranker.score(example.signals), example.signals[RERANKER]], axis=1) for example in examples
    ]
    fast_weight, reranker_weight = minimise_loss(
        examples,
        matrices=matrices,
        influences=influences_by_set(examples),
        prior=np.array([1.0, 0.0]),
        ridge=_RIDGE,
    )
    return round(float(reranker_weight / fast_weight), _DECIMALS)


def _with_random_notes(example: TrainingExample, random: np.random.Generator) -> TrainingExample:
    """Return a copy of an example in which either about half or all of the candidates are standalone."""
    draws = random.random(len(example.sizes))
    is_note = draws < random.choice((0.5, 1.0))
    standalone = np.maximum(example.signals["standalone"], is_note)
    return replace(example, signals={**example.signals, "standalone": standalone})


def influences_by_set(examples: Sequence[TrainingExample]) -> list[float]:
    """Return how much each example counts, such that each set counts the same however many questions it has."""
    group_sizes = Counter((example.set_name, example.generated) for example in examples)
    influences = []
    for example in examples:
        group_influence = _GENERATED_INFLUENCE if example.generated else 1
        influences.append(group_influence / group_sizes[example.set_name, example.generated])
    return influences


def _signal_matrix(example: TrainingExample, names: Sequence[WeightName]) -> Floats:
    """Return a row for each candidate and a column for each weight. Rejected candidates get extra rows at the end."""
    is_kind = {"standalone": example.signals["standalone"], "turn": 1 - example.signals["standalone"]}
    matrix = np.stack([example.signals[signal] * is_kind[kind] for kind, signal in names], axis=1)
    if example.rejected:
        return np.concatenate([matrix, matrix[list(example.rejected) * _REJECTED_COPIES]])
    return matrix


def _ridges(names: Sequence[WeightName], usual_ridge: float) -> Weights:
    return np.array([_PINNED_RIDGE if name == _PINNED_WEIGHT else usual_ridge for name in names])


def _to_ranker(names: Sequence[WeightName], weights: Weights) -> Ranker:
    weights_by_kind: dict[str, dict[str, float]] = {"turn": {}, "standalone": {}}
    for (kind, signal), weight in zip(names, weights.tolist(), strict=True):
        weights_by_kind[kind][signal] = round(weight, _DECIMALS)
    return Ranker(**weights_by_kind)


class _Loss(NamedTuple):
    """The loss at some weights, with its first and second derivatives."""

    value: float
    gradient: Weights
    hessian: Weights


def minimise_loss(
    examples: Sequence[TrainingExample],
    *,
    matrices: Sequence[Floats],
    influences: Sequence[float],
    prior: Weights,
    ridge: float | Weights,
) -> Weights:
    """Return the weights that minimise the cross-entropy plus the ridge penalty, by Newton's method.

    The loss is convex, so there is one minimum. Each example has a matrix, with a row for each candidate and a column
    for each weight, and an influence, which is how much it counts.
    """

    def loss_at(weights: Weights) -> _Loss:
        value = float(np.sum(ridge * (weights - prior) ** 2)) / 2
        gradient = ridge * (weights - prior)
        hessian = ridge * np.eye(len(weights))
        for example, matrix, influence in zip(examples, matrices, influences, strict=True):
            scores = matrix @ weights.astype(np.float32)
            scores -= scores.max()
            total_odds = np.exp(scores).sum()
            probabilities = np.exp(scores) / total_odds
            expected_row = probabilities @ matrix
            value += influence * float(np.log(total_odds) - scores[example.answers].mean())
            gradient += influence * (expected_row - matrix[example.answers].mean(axis=0))
            hessian += influence * ((matrix.T * probabilities) @ matrix - np.outer(expected_row, expected_row))
        return _Loss(value, gradient, hessian)

    weights = prior
    loss = loss_at(weights)
    step = 1.0
    while step > _MIN_STEP:
        direction = np.linalg.solve(loss.hessian, loss.gradient)
        if not loss.gradient @ direction > _MIN_DECREMENT:
            break
        new_weights = weights - step * direction
        new_loss = loss_at(new_weights)
        if new_loss.value < loss.value:
            weights = new_weights
            loss = new_loss
            step = 1.0
        else:
            step /= 2
    return weights
