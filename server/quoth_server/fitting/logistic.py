"""Fit the logistic models of `classifiers/` to examples. This needs the `fit` extra."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, special
from sklearn.linear_model import LogisticRegression

from quoth_server.classifiers.matter_model import MatterModel
from quoth_server.classifiers.pair_model import PairModel, with_ones
from quoth_server.models.interface import Floats

# This was chosen by the loss on the groups that are held back.
_MATTER_INVERSE_RIDGE = 200.0
_COSINE_SCALE = 10.0  # It brings the cosine's weight near 1, where the optimiser finds it quickly.
_MAX_STEPS = 300


class Pairs(NamedTuple):
    """Examples for a pair model. The two tables have a row for each first text and a column for each second."""

    firsts: Floats
    seconds: Floats
    is_match: NDArray[np.bool_]
    influence: Floats
    """How much a pair counts among those on its side. A pair that could be either has 0."""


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
    typical_second = pairs.seconds[pairs.is_match.any(axis=0)].mean(axis=0) if ridge else np.zeros(0, np.float32)
    return PairModel(cosine_weight * _COSINE_SCALE, bias, matrix, typical_second)
