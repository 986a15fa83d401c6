"""Fit the weights that turn a ranker's scores into relevance. `recall.relevance` describes the two models."""

from collections import Counter
from collections.abc import Mapping, Sequence
from enum import Enum, auto
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from quoth_server.recall import relevance
from quoth_server.recall.ranker import Ranker
from quoth_server.recall.signals import RERANKER, ScoredCandidates

# These two were chosen so that in a scope of a few notes an answer is relevant and nothing else is. Labels name only
# some of the spans that bear on a question, so each labelled one counts for more.
_ANSWER_INFLUENCE = 2.0
_UNANSWERABLE_INFLUENCE = 1.5

_RIDGE = 1e-4  # Towards the ranker's earlier weights. It matters only if the examples are few or all alike.
_STEPS = 200
_MAX_STEP = 0.5
_DECIMALS = 3


class Setting(Enum):
    """What a question was asked of. Within a set, each counts the same however many examples it has."""

    OWN_SCOPE = auto()
    WRONG_SCOPE = auto()
    SMALL_SCOPE = auto()
    SMALL_SCOPE_WITHOUT_ANSWER = auto()


class RelevanceExample(NamedTuple):
    """One question's candidates in one scope, and the positions of those that answer it."""

    set_name: str
    setting: Setting
    scored: ScoredCandidates
    answers: Sequence[int] = ()

    @property
    def is_answerable(self) -> bool:
        """Whether the scope holds an answer, gathered or not."""
        return self.setting in (Setting.OWN_SCOPE, Setting.SMALL_SCOPE)


def fit_relevance(examples: Sequence[RelevanceExample], ranker: Ranker) -> dict[str, float]:
    """Return the weights of relevance for a ranker's fast scores. Some example must be answerable."""
    group_sizes = Counter((example.set_name, example.setting) for example in examples)
    questions = _Table()
    spans = _Table()
    for example in examples:
        scores = ranker.score({name: values for name, values in example.scored.signals.items() if name != RERANKER})
        measures = relevance.measure(example.scored, scores)
        influence = 1 / group_sizes[example.set_name, example.setting]
        if example.is_answerable:
            questions.add(measures.answerable, np.ones(1), np.full(1, influence))
            is_answer = np.isin(np.arange(len(scores)), example.answers)
            spans.add(measures.answers, is_answer, influence * np.where(is_answer, _ANSWER_INFLUENCE, 1))
        else:
            questions.add(measures.answerable, np.zeros(1), np.full(1, influence * _UNANSWERABLE_INFLUENCE))

    return questions.fit(ranker.relevance) | spans.fit(ranker.relevance)


class _Table:
    """The rows that one logistic model is fitted to."""

    def __init__(self) -> None:
        self._columns: dict[str, list[NDArray[np.generic]]] = {}
        self._labels: list[NDArray[np.generic]] = []
        self._influences: list[NDArray[np.generic]] = []

    def add(self, inputs: Mapping[str, object], labels: NDArray[np.generic], influences: NDArray[np.generic]) -> None:
        """Add a row for each label. An input is one value for all of the rows, or an array with one for each."""
        for name, values in inputs.items():
            self._columns.setdefault(name, []).append(np.broadcast_to(np.asarray(values), len(labels)))
        self._labels.append(labels)
        self._influences.append(influences)

    def fit(self, prior_weights: Mapping[str, float]) -> dict[str, float]:
        """Return the weights that minimise the cross-entropy, by Newton's method with steps of limited length."""
        inputs = np.stack([np.concatenate(parts, dtype=float) for parts in self._columns.values()], axis=1)
        labels = np.concatenate(self._labels, dtype=float)
        influences = np.concatenate(self._influences, dtype=float)
        prior = np.array([prior_weights[name] for name in self._columns])

        weights = prior
        for _ in range(_STEPS):
            chances = relevance.logistic(inputs @ weights)
            gradient = inputs.T @ (influences * (chances - labels)) + _RIDGE * (weights - prior)
            hessian = (inputs.T * (influences * chances * (1 - chances))) @ inputs + _RIDGE * np.eye(len(weights))
            step = np.linalg.solve(hessian, gradient)
            length = float(np.abs(step).max())
            if length < 10**-_DECIMALS:
                break
            weights = weights - step * min(1, _MAX_STEP / length)
        return dict(zip(self._columns, weights.round(_DECIMALS).tolist(), strict=True))
