"""Whether one ranker beats another on some feedback."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from quoth_server.fitting import optimizer
from quoth_server.models.interface import Floats
from quoth_server.recall import budget
from quoth_server.recall.candidates import Ints
from quoth_server.recall.ranker import Ranker

_FOLDS = 5
_TOP = 5
_PRIOR_QUESTIONS = 4.0  # The ridge, as a number of questions that agree with the server's own ranker.
_REJECTED_COPIES = 2  # A record that was marked wrong is a surer negative than one that nobody marked.


class Case(NamedTuple):
    """One question with its candidates."""

    signals: dict[str, Floats]
    sizes: Ints
    helpful: list[int]
    rejected: list[int]
    given: int


class Result(NamedTuple):
    current_hits: float
    rival_hits: float
    p_value: float


def fit(cases: Sequence[Case], base: Ranker) -> Ranker:
    known = {"turn": base.turn, "standalone": base.standalone}
    columns = [(kind, name) for kind, own in known.items() for name in own if name in cases[0].signals]
    lessons = []
    for case in cases:
        rows = optimizer.matrix(case.signals, columns)
        rows = np.concatenate([rows, rows[case.rejected * _REJECTED_COPIES]])
        lessons.append(optimizer.Lesson(rows, case.helpful, 1 / len(cases)))
    prior = np.array([known[kind][name] for kind, name in columns])
    ridge = optimizer.ridges(columns, _PRIOR_QUESTIONS / len(cases))
    fitted = optimizer.as_ranker(columns, optimizer.fit(lessons, prior, ridge))
    return Ranker({**base.turn, **fitted.turn}, {**base.standalone, **fitted.standalone})


def held_back(cases: Sequence[Case], current: Ranker, base: Ranker) -> Result:
    """Each question is judged by a fit that has not seen it.

    The rival must place helpful records higher both by score and in the order of packing. Only what was shown can be
    marked, so even random marks favour short records, or high scores; but no ranker gains from them in both orders.
    """
    fits = [fit([case for n, case in enumerate(cases) if n % _FOLDS != fold], base) for fold in range(_FOLDS)]
    ours = [_ranks(current, case) for case in cases]
    theirs = [_ranks(fits[n % _FOLDS], case) for n, case in enumerate(cases)]
    gains = np.array([(np.log1p(a) - np.log1p(b)).mean(axis=1) for a, b in zip(ours, theirs, strict=True)])
    z = gains.mean(axis=0) * math.sqrt(len(cases)) / np.maximum(gains.std(axis=0, ddof=1), 1e-9)
    return Result(float(_hits(ours).mean()), float(_hits(theirs).mean()), math.erfc(z.min() / math.sqrt(2)) / 2)


def mcnemar(cases: Sequence[Case], current: Ranker, rival: Ranker) -> Result:
    """Exact and one-sided, on whether a helpful record is among the first five."""
    ours, theirs = (_hits([_ranks(ranker, case) for case in cases]) for ranker in (current, rival))
    won, differing = int((theirs & ~ours).sum()), int((theirs != ours).sum())
    p_value = sum(math.comb(differing, n) for n in range(won, differing + 1)) / 2**differing
    return Result(float(ours.mean()), float(theirs.mean()), p_value)


def _ranks(ranker: Ranker, case: Case) -> Ints:
    """Of the helpful records, from 1: a row by score, and a row in the order of packing."""
    scores = ranker.score(case.signals)
    orders = (np.argsort(-scores, kind="stable"), budget.by_value(scores, case.sizes))
    return np.array([order.argsort()[case.helpful] + 1 for order in orders])


def _hits(ranks: Sequence[Ints]) -> np.ndarray[tuple[int], np.dtype[np.bool_]]:
    return np.array([own[0].min() <= _TOP for own in ranks])
