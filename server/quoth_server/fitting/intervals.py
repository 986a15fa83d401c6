"""95% intervals by a seeded bootstrap, and a paired test. Each value comes with the scope of its question."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

ENOUGH_SCOPES = 20
"""A bootstrap over fewer clusters gives intervals that are too narrow, and five could never give a p under 0.06."""

_TAIL = 0.025
_RESAMPLES = 2000
_FLIPS = 2**13

Unit = Literal["scopes", "questions"]


@dataclass(frozen=True, slots=True)
class Estimate:
    value: float
    low: float
    high: float
    questions: int
    over: Unit
    """What was drawn at random."""


@dataclass(frozen=True, slots=True)
class Difference:
    before: float
    after: float
    change: Estimate
    p: float
    """Two-sided."""
    better: int
    """How many questions rose."""
    worse: int


def mean(values: Sequence[float], scopes: Sequence[Hashable], bounds: tuple[float, float] = (0, 1)) -> Estimate:
    """`bounds` are the least and the most that a value can be."""
    unit, over = _units(scopes)
    sums, sizes, value = np.bincount(unit, values), np.bincount(unit), float(np.mean(values))
    if min(values) == max(values):
        # Every resample would agree. This is the largest share of other values that so many draws could have missed.
        unseen = 1 - _TAIL ** (1 / len(sizes))
        low, high = (value + unseen * (bound - value) for bound in bounds)
    else:
        drawn = _draws(len(sizes))
        low, high = np.quantile(drawn @ sums / (drawn @ sizes), [_TAIL, 1 - _TAIL]).tolist()
    return Estimate(value, low, high, len(values), over)


def quantile(values: Sequence[float], scopes: Sequence[Hashable], share: float) -> Estimate:
    """The least value that more than `share` of them do not exceed."""
    unit, over = _units(scopes)
    order = np.argsort(values)
    rising, counted = np.asarray(values)[order], _draws(unit.max() + 1)[:, unit[order]].cumsum(1, dtype=np.int32)
    low, high = np.quantile(rising[(counted > share * counted[:, -1:]).argmax(1)], [_TAIL, 1 - _TAIL]).tolist()
    return Estimate(float(rising[int(share * len(values))]), low, high, len(values), over)


def paired(before: Sequence[float], after: Sequence[float], scopes: Sequence[Hashable]) -> Difference:
    """Two marks for each question. p is the share of ways to swap the runs, unit by unit, that differ as much."""
    changes = np.round(np.subtract(after, before), 12)
    sums = np.bincount(_units(scopes)[0], changes)
    sums = sums[sums != 0]
    if 2 ** len(sums) <= _FLIPS:
        swapped = (np.arange(2 ** len(sums))[:, None] >> np.arange(len(sums))) & 1
    else:
        swapped = np.random.default_rng(0).integers(2, size=(_FLIPS, len(sums)), dtype=np.int8)
        swapped[0] = 0  # What was seen is one of the ways, so p is never 0.
    p = np.mean(np.abs((1 - 2 * swapped) @ sums) >= abs(sums.sum()) - 1e-9)
    change, better, worse = mean(changes.tolist(), scopes, (-1, 1)), int(sum(changes > 0)), int(sum(changes < 0))
    return Difference(float(np.mean(before)), float(np.mean(after)), change, float(p), better, worse)


def _units(scopes: Sequence[Hashable]) -> tuple[NDArray[np.intp], Unit]:
    """Each value's unit, numbered from 0."""
    numbers = {scope: number for number, scope in enumerate(dict.fromkeys(scopes))}
    if len(numbers) >= ENOUGH_SCOPES:
        return np.array([numbers[scope] for scope in scopes]), "scopes"
    return np.arange(len(scopes)), "questions"


def _draws(units: int) -> NDArray[np.int32]:
    """For each resample, how often each unit is drawn."""
    chance = np.random.default_rng(0)
    return np.array([np.bincount(chance.integers(units, size=units), None, units) for _ in range(_RESAMPLES)], np.int32)
