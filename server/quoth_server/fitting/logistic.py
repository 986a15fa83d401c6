"""Fit the logistic models of `classifiers/` to examples. This needs the `fit` extra."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, sparse, special
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from quoth_server.classifiers.matter_model import MatterModel
from quoth_server.classifiers.pair_model import PairModel, with_ones
from quoth_server.classifiers.text_classifier import TextClassifier, feature_value, wording_features
from quoth_server.models.interface import Floats

# These were chosen by the loss on the groups that are held back.
_INVERSE_RIDGE = 20.0
_MATTER_INVERSE_RIDGE = 200.0
_VECTOR_SCALE = 0.7  # A vector's weights are held back more than those of the wording.
_MIN_TEXTS_WITH_FEATURE = 3
_COSINE_SCALE = 10.0  # It brings the cosine's weight near 1, where the optimiser finds it quickly.
_MAX_STEPS = 300


class Pairs(NamedTuple):
    """Examples for a pair model. The two tables have a row for each first text and a column for each second."""

    firsts: Floats
    seconds: Floats
    is_match: NDArray[np.bool_]
    influence: Floats
    """How much a pair counts among those on its side. A pair that could be either has 0."""


def fit_text_classifier(texts: Sequence[str], labels: Sequence[int], vectors: Floats | None) -> TextClassifier:
    """Fit a classifier to texts that have every label between them. Without vectors it goes by wording alone."""
    features_by_text = [wording_features(text) for text in texts]
    counts = Counter(feature for features in features_by_text for feature in features)
    vocabulary = sorted(feature for feature, count in counts.items() if count >= _MIN_TEXTS_WITH_FEATURE)
    vectoriser = DictVectorizer(dtype=np.float32).fit([dict.fromkeys(vocabulary, 1)])
    inputs = vectoriser.transform(
        dict.fromkeys(features, feature_value(len(features))) for features in features_by_text
    )
    if vectors is not None:
        inputs = sparse.hstack([inputs, sparse.csr_array(vectors * _VECTOR_SCALE)], format="csr")

    model = LogisticRegression(C=_INVERSE_RIDGE, max_iter=_MAX_STEPS).fit(inputs, labels)
    weights = model.coef_.T.astype(np.float32)
    return TextClassifier(
        vocabulary={feature: row for row, feature in enumerate(vocabulary)},
        wording_weights=weights[: len(vocabulary)],
        vector_weights=weights[len(vocabulary) :] * _VECTOR_SCALE,
        bias=model.intercept_.astype(np.float32),
    )


def fit_matter_model(vectors: Floats, matters: NDArray[np.intp]) -> MatterModel:
    """Fit a model of instructions' matters."""
    model = LogisticRegression(C=_MATTER_INVERSE_RIDGE, max_iter=_MAX_STEPS).fit(vectors, matters)
    return MatterModel(np.vstack([model.coef_.T, model.intercept_]).astype(np.float32))


def fit_pair_model(pairs: Pairs, ridge: float | None) -> PairModel:
    """Fit a pair model, with matches and other pairs counting equally. Without a ridge it goes by the cosine alone."""
    influence = pairs.influence.copy()
    for side in (pairs.is_match, ~pairs.is_match):
        influence[side] /= influence[side].sum()
    cosines = _COSINE_SCALE * (pairs.firsts @ pairs.seconds.T)
    firsts = with_ones(pairs.firsts)
    seconds = with_ones(pairs.seconds)
    side_length = firsts.shape[1] if ridge else 0

    def unpack(weights: NDArray[np.float64]) -> tuple[float, float, Floats]:
        return float(weights[0]), float(weights[1]), weights[2:].reshape(side_length, side_length).astype(np.float32)

    def loss_and_gradient(weights: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        cosine_weight, bias, matrix = unpack(weights)
        log_odds = cosine_weight * cosines + bias
        if ridge:
            log_odds += firsts @ matrix @ seconds.T
        chances = special.expit(log_odds)
        chance_of_truth = np.where(pairs.is_match, chances, 1 - chances)
        loss = -float((influence * np.log(chance_of_truth + 1e-7)).sum(dtype=np.float64))
        errors = influence * (chances - pairs.is_match)

        gradient = np.zeros_like(weights)
        gradient[:2] = (errors * cosines).sum(), errors.sum()
        if ridge:
            loss += ridge * float((weights[2:] ** 2).sum()) / 2
            gradient[2:] = (firsts.T @ errors @ seconds + ridge * matrix).ravel()
        return loss, gradient

    start = np.zeros(2 + side_length**2)
    options = {"maxiter": _MAX_STEPS, "ftol": 1e-5}
    result = optimize.minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", options=options)
    cosine_weight, bias, matrix = unpack(result.x)
    return PairModel(cosine_weight * _COSINE_SCALE, bias, matrix)
