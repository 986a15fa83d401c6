"""The strength of a memory: its activation, which raises its rank, and its retention, which decides when it has faded.

Both grow with use and decay with time. `activation` and `retention` take single values and arrays alike.
"""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from quoth_server.domain import times
from quoth_server.domain.record_state import INITIAL_STABILITY_DAYS, Usage

FADED_RETENTION = 0.1
"""The retention below which a record may be forgotten."""

_MIN_AGE_DAYS = 1 / 24  # The power law has no bound as an age nears zero.
_SPACING_GAIN = 3.0  # A use of what has all but faded makes it last four times as long.
_FIRST_USE_GAIN_DAYS = INITIAL_STABILITY_DAYS / 8  # Added however soon the use comes. The nth use adds an nth of it.
_MAX_STABILITY_DAYS = 36_500.0


def activation(arrived: ArrayLike, uses: ArrayLike, last_used: ArrayLike, at: int) -> NDArray[np.float64]:
    """Return ACT-R's base-level activation with its usual decay: the log of the sum of 1/√age over arrival and uses.

    Only the last use's time is kept. The others count as spread evenly since the arrival (Petrov's approximation).
    """
    root_age = np.sqrt(np.maximum(_days_between(arrived, at), _MIN_AGE_DAYS))
    root_idle = np.sqrt(np.maximum(_days_between(last_used, at), _MIN_AGE_DAYS))
    root_idle = np.minimum(root_age, root_idle)

    use_count = np.asarray(uses)
    from_arrival = 1 / root_age
    from_uses = 1 / root_idle + (use_count - 1) * 2 / (root_age + root_idle)
    return np.asarray(np.log(from_arrival + (use_count > 0) * from_uses))


def retention(arrived: ArrayLike, last_used: ArrayLike, stability: ArrayLike, at: int) -> NDArray[np.float64]:
    """Return the share of a memory that is left at a time, by Ebbinghaus's curve. `stability` is in days.

    The curve runs from the last use or the arrival, and not from when the record was said, or an import would fade at
    once.
    """
    idle_days = np.maximum(_days_between(np.maximum(arrived, last_used), at), 0)
    return np.asarray(np.exp(-idle_days / np.asarray(stability)))


def fades_at(arrived: int, usage: Usage) -> int:
    """Return the time at which a memory's retention falls to `FADED_RETENTION`, if it is not used again."""
    return max(arrived, usage.last_used) + int(-math.log(FADED_RETENTION) * usage.stability * times.DAY)


def after_use(usage: Usage, arrived: int, at: int) -> Usage:
    """Return a memory's usage after one more use.

    The more of it had faded, the more its stability grows. So uses in a burst add little.
    """
    faded_share = 1 - float(retention(arrived, usage.last_used, usage.stability, at))
    stability = usage.stability * (1 + _SPACING_GAIN * faded_share) + _FIRST_USE_GAIN_DAYS / (usage.uses + 1)
    return Usage(uses=usage.uses + 1, last_used=max(at, usage.last_used), stability=min(stability, _MAX_STABILITY_DAYS))


def _days_between(since: ArrayLike, at: int) -> NDArray[np.float64]:
    return np.asarray((at - np.asarray(since)) / times.DAY)
