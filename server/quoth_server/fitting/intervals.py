"""The statistics of fitting, tuning and evaluation: 95% intervals by a seeded bootstrap, and significance tests.

Questions about one scope tend to succeed or fail together. So `mean`, `quantile` and `paired` take each value's scope,
and if there are enough scopes they resample whole scopes rather than single questions.
"""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

MIN_SCOPES_TO_RESAMPLE = 20
"""The fewest scopes that are resampled whole.

A bootstrap over fewer gives intervals that are too narrow, and five could never give a p under 0.06.
"""

ResampledUnit = Literal["scopes", "questions"]

_TAIL = 0.025  # What a 95% interval leaves out on each side.
_RESAMPLES = 2000
_MAX_PERMUTATIONS = 2**13


@dataclass(frozen=True, slots=True)
class Estimate:
    """A figure with its 95% interval."""

    value: float
    low: float
    high: float
    questions: int
    """How many values it was worked out from."""
    over: ResampledUnit
    """What was drawn at random to find the interval."""


@dataclass(frozen=True, slots=True)
class Difference:
    """How the marks of some questions changed from one run to another."""

    before: float
    """The mean mark in the first run."""
    after: float
    """The mean mark in the second run."""
    change: Estimate
    p: float
    """The two-sided p-value of the change."""
    better: int
    """How many questions' marks rose."""
    worse: int
    """How many questions' marks fell."""


def mean(values: Sequence[float], scopes: Sequence[Hashable], bounds: tuple[float, float] = (0, 1)) -> Estimate:
    """Estimate the mean of some values. `bounds` are the least and the most that a value can be."""
    unit_of_value, unit = _choose_units(scopes)
    unit_sums = np.bincount(unit_of_value, weights=values)
    unit_sizes = np.bincount(unit_of_value)
    value = float(np.mean(values))

    if min(values) == max(values):
        # Every resample would agree. This is the largest share of other values that so many draws could have missed.
        unseen_share = 1 - _TAIL ** (1 / len(unit_sizes))
        low, high = (value + unseen_share * (bound - value) for bound in bounds)
    else:
        draws = _resample(len(unit_sizes))
        low, high = _central_interval(draws @ unit_sums / (draws @ unit_sizes))
    return Estimate(value, low, high, questions=len(values), over=unit)


def quantile(values: Sequence[float], scopes: Sequence[Hashable], share: float) -> Estimate:
    """Estimate a quantile: the least value that more than `share` of the values do not exceed."""
    unit_of_value, unit = _choose_units(scopes)
    order = np.argsort(values)
    sorted_values = np.asarray(values)[order]

    # For each resample, how many of its values come up to and including each of the sorted values.
    draws = _resample(unit_of_value.max() + 1)
    running_counts = draws[:, unit_of_value[order]].cumsum(axis=1, dtype=np.int32)
    first_past_share = (running_counts > share * running_counts[:, -1:]).argmax(axis=1)
    low, high = _central_interval(sorted_values[first_past_share])
    return Estimate(float(sorted_values[int(share * len(values))]), low, high, questions=len(values), over=unit)


def paired(before: Sequence[float], after: Sequence[float], scopes: Sequence[Hashable]) -> Difference:
    """Compare two runs' marks for the same questions, by a permutation test.

    Its p is the share of the ways to swap the two runs, unit by unit, that differ at least as much as was seen.
    """
    changes = np.round(np.subtract(after, before), 12)  # So that a rounding error is no change.
    unit_of_value, _ = _choose_units(scopes)
    unit_changes = np.bincount(unit_of_value, weights=changes)
    unit_changes = unit_changes[unit_changes != 0]

    signs = 1 - 2 * _swaps(len(unit_changes))
    differs_as_much = np.abs(signs @ unit_changes) >= abs(unit_changes.sum()) - 1e-9
    return Difference(
        before=float(np.mean(before)),
        after=float(np.mean(after)),
        change=mean(changes.tolist(), scopes, bounds=(-1, 1)),
        p=float(np.mean(differs_as_much)),
        better=int(sum(changes > 0)),
        worse=int(sum(changes < 0)),
    )


def mcnemar_p_value(before: NDArray[np.bool_], after: NDArray[np.bool_]) -> float:
    """Return the p-value of McNemar's exact one-sided test that `after` succeeds more often than `before`."""
    wins = int((after & ~before).sum())
    disagreements = int((after != before).sum())
    ways_to_win_as_often = sum(math.comb(disagreements, count) for count in range(wins, disagreements + 1))
    return float(ways_to_win_as_often / 2**disagreements)


def gains_p_value(gains: NDArray[np.float64]) -> float:
    """Return the p-value of a one-sided z-test that the mean gain is above zero by every measure.

    `gains` has a row for each question and a column for each measure. The result is that of the weakest column.
    """
    deviations = np.maximum(gains.std(axis=0, ddof=1), 1e-9)
    z_scores = gains.mean(axis=0) * math.sqrt(len(gains)) / deviations
    return math.erfc(z_scores.min() / math.sqrt(2)) / 2


def _choose_units(scopes: Sequence[Hashable]) -> tuple[NDArray[np.intp], ResampledUnit]:
    """Decide whether to resample scopes or questions. Return each value's unit, numbered from 0, and the choice."""
    scope_numbers = {scope: number for number, scope in enumerate(dict.fromkeys(scopes))}
    if len(scope_numbers) >= MIN_SCOPES_TO_RESAMPLE:
        return np.array([scope_numbers[scope] for scope in scopes]), "scopes"
    return np.arange(len(scopes)), "questions"


def _resample(unit_count: int) -> NDArray[np.int32]:
    """Return a row for each resample, with how often each unit is drawn."""
    random = np.random.default_rng(0)
    draws = [np.bincount(random.integers(unit_count, size=unit_count), minlength=unit_count) for _ in range(_RESAMPLES)]
    return np.array(draws, np.int32)


def _central_interval(resampled: NDArray[np.floating]) -> tuple[float, float]:
    """Return the bounds of the middle 95% of a statistic's resampled values."""
    low, high = np.quantile(resampled, [_TAIL, 1 - _TAIL]).tolist()
    return low, high


def _swaps(unit_count: int) -> NDArray[np.signedinteger]:
    """Return a row for each way to swap units between two runs, with 1 for swapped: every way, or else a sample."""
    if 2**unit_count <= _MAX_PERMUTATIONS:
        return (np.arange(2**unit_count)[:, None] >> np.arange(unit_count)) & 1
    swaps = np.random.default_rng(0).integers(2, size=(_MAX_PERMUTATIONS, unit_count), dtype=np.int8)
    swaps[0] = 0  # What was seen is one of the ways, so p is never 0.
    return swaps
