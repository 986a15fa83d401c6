"""Fit the weights of Context's gate and ranking, and test them on scopes that were held back.

This needs the `fit` extra.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.linear_model import LogisticRegression

from quoth_server.context import gate, ranking
from quoth_server.context.message import Message
from quoth_server.context.ranking import BlendWeights
from quoth_server.context.search import MessageSearch
from quoth_server.context.weights import ContextWeights
from quoth_server.domain.errors import invalid_request
from quoth_server.fitting.examples import TrainingExample
from quoth_server.fitting.optimizer import influences_by_set, minimise_loss
from quoth_server.fitting.validation import packed_shares
from quoth_server.models.interface import Floats

_FOLDS = 4
_DECIMALS = 3
_BLEND_RIDGE = 0.01
_RECALL_SCORE_RIDGE = 1e4  # It holds the weight of a recall's score at 1, so that a plain question is ranked as there.
_STOPPED_IDLE = 0.965  # The share of the idle messages that the gate is set to stop.


@dataclass(frozen=True, slots=True, kw_only=True)
class ContextExample(TrainingExample):
    """A message with all that a search for it measured. One that needs no memory has no answers."""

    message: Message
    search: MessageSearch
    is_idle: bool = False


@dataclass(frozen=True, slots=True)
class SetResult:
    """How the messages of one set fared when they were held back from the fit."""

    messages: int
    stopped: float
    """The share that the gate stopped."""
    packed: dict[int, float]
    """By budget, the share of the labelled records that would be packed, before the gate and the cut-off."""


def fit_context_weights(examples: Sequence[ContextExample]) -> ContextWeights:
    """Fit the ranking to the examples that have answers, and the gate to all."""
    answerable = [example for example in examples if example.answers]
    if not answerable:
        raise invalid_request("no question's evidence was among its candidates, so there is nothing to fit")
    return ContextWeights(blend=_fit_blend(answerable), gate=_fit_gate(examples))


def cross_validate(examples: Sequence[ContextExample]) -> dict[str, SetResult]:
    """Return each set's results with weights that were fitted to the other scopes."""
    scopes = dict.fromkeys(example.scope for example in examples)
    fold_of_scope = {scope: number % _FOLDS for number, scope in enumerate(scopes)}
    stopped = defaultdict(list)
    packed = defaultdict(list)
    for fold in sorted(set(fold_of_scope.values())):
        weights = fit_context_weights([example for example in examples if fold_of_scope[example.scope] != fold])
        for example in examples:
            if fold_of_scope[example.scope] == fold:
                stopped[example.set_name].append(gate.gate_log_odds(example.message, example.search, weights.gate) < 0)
                if not example.is_idle:
                    packed[example.set_name].append(packed_shares(_blended_scores(example, weights.blend), example))

    results = {}
    for set_name, outcomes in stopped.items():
        shares = packed[set_name]
        budgets = shares[0] if shares else ()
        means = {budget: float(np.mean([share[budget] for share in shares])) for budget in budgets}
        results[set_name] = SetResult(len(outcomes), float(np.mean(outcomes)), means)
    return results


def _fit_blend(examples: Sequence[ContextExample]) -> BlendWeights:
    names = [(kind, signal) for kind, signals in ranking.SIGNALS_BY_KIND.items() for signal in signals]

    def to_matrix(search: MessageSearch) -> Floats:
        zeros = np.zeros_like(search.recall_ranking.scores)
        columns = [search.kinds.get(kind, 0) * search.signals.get(signal, zeros) for kind, signal in names]
        return np.stack([search.recall_ranking.scores, *columns], axis=1)

    weights = minimise_loss(
        examples,
        matrices=[to_matrix(example.search) for example in examples],
        influences=influences_by_set(examples),
        prior=np.array([1.0] + [0.0] * len(names)),
        ridge=np.array([_RECALL_SCORE_RIDGE] + [_BLEND_RIDGE] * len(names)),
    )
    blend: dict[str, dict[str, float]] = defaultdict(dict)
    for (kind, signal), weight in zip(names, weights[1:].tolist(), strict=True):
        blend[kind][signal] = round(weight, _DECIMALS)
    return dict(blend)


def _fit_gate(examples: Sequence[ContextExample]) -> dict[str, float]:
    """Fit the gate, and move its bias until it stops `_STOPPED_IDLE` of the idle messages."""
    signals = [gate.gate_signals(example.message, example.search) for example in examples]
    inputs = np.array([list(values.values()) for values in signals])
    needs_memory = np.array([not example.is_idle for example in examples])
    set_sizes = Counter(example.set_name for example in examples)
    influences = np.array([1 / set_sizes[example.set_name] for example in examples])
    for side in (needs_memory, ~needs_memory):
        influences[side] *= len(examples) / influences[side].sum()

    model = LogisticRegression(fit_intercept=False, max_iter=1000).fit(inputs, needs_memory, influences)
    weights = dict(zip(signals[0], model.coef_[0].tolist(), strict=True))
    weights["bias"] -= np.quantile(model.decision_function(inputs[~needs_memory]), _STOPPED_IDLE)
    return {name: round(float(weight), _DECIMALS) for name, weight in weights.items()}


def _blended_scores(example: ContextExample, weights: BlendWeights) -> Floats:
    search = example.search
    return ranking.add_signals(search.recall_ranking, search.signals, search.kinds, weights).scores
