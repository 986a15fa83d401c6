"""Activation and retention. They take single values and arrays alike."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from quoth_server.domain import times
from quoth_server.domain.record_state import FIRST_STABILITY, Usage

FADED = 0.1
"""The retention below which a record may be forgotten."""

_LEAST_DAYS = 1 / 24  # The power law has no bound as an age nears zero.
_SPACING_GAIN = 3.0  # A use of what has all but faded makes it last four times as long.
_MASSED_GAIN = FIRST_STABILITY / 8  # Days, for the first use. The nth gains an nth of it.
_MOST_STABILITY = 36_500.0


def activation(arrived: ArrayLike, uses: ArrayLike, last_used: ArrayLike, at: int) -> NDArray[np.float64]:
    """ACT-R's base level with its usual decay: the log of the sum of 1/√age over the arrival and each use.

    Only the last use's time is kept. The others count as spread evenly since the arrival (Petrov's approximation).
    """
    first, last = (np.sqrt(np.maximum(_days(since, at), _LEAST_DAYS)) for since in (arrived, last_used))
    last, count = np.minimum(first, last), np.asarray(uses)
    return np.asarray(np.log(1 / first + (count > 0) * (1 / last + (count - 1) * 2 / (first + last))))


def retention(arrived: ArrayLike, last_used: ArrayLike, stability: ArrayLike, at: int) -> NDArray[np.float64]:
    """Ebbinghaus's curve. It runs from the arrival and not from when it was said, or an import would fade at once."""
    return np.asarray(np.exp(-np.maximum(_days(np.maximum(arrived, last_used), at), 0) / np.asarray(stability)))


def fades_at(arrived: int, usage: Usage) -> int:
    return max(arrived, usage.last_used) + int(-math.log(FADED) * usage.stability * times.DAY)


def used(usage: Usage, arrived: int, at: int) -> Usage:
    """The more that had been lost, the more stability grows. So uses in a burst add little."""
    lost = 1 - float(retention(arrived, usage.last_used, usage.stability, at))
    stability = usage.stability * (1 + _SPACING_GAIN * lost) + _MASSED_GAIN / (usage.uses + 1)
    return Usage(usage.uses + 1, max(at, usage.last_used), min(stability, _MOST_STABILITY))


def _days(since: ArrayLike, at: int) -> NDArray[np.float64]:
    return np.asarray((at - np.asarray(since)) / times.DAY)
