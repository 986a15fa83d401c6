"""Each tenant's calls of the last hour, by minute and method, as this process has seen them."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import NamedTuple

from quoth_server.domain import times

MINUTES = 60

_MINUTE = 60 * times.SECOND
_STEP = 1.1  # From one bin of a histogram to the next, so that a bin's middle is within 5% of all that is in it.
_SHORTEST_SECONDS = 1e-6


@dataclass(slots=True)
class Tally:
    calls: int = 0
    errors: int = 0
    bins: Counter[int] = field(default_factory=Counter)

    def add(self, other: "Tally") -> None:
        self.calls, self.errors = self.calls + other.calls, self.errors + other.errors
        self.bins.update(other.bins)

    def milliseconds(self, percentile: int) -> float | None:
        left = self.bins.total() * percentile / 100
        for number, count in sorted(self.bins.items()):
            if (left := left - count) <= 0:
                return round(1000 * _STEP**number, 3)
        return None


class Hour(NamedTuple):
    minutes: dict[int, Tally]
    """By the time at which each began."""
    methods: dict[str, Tally]
    total: Tally


class RecentCalls:
    def __init__(self, clock: Callable[[], int] = times.now) -> None:
        self._clock = clock
        self._tallies: dict[int, dict[int, dict[str, Tally]]] = {}  # By minute, tenant and method.

    def note(self, tenant_id: int, method: str, failed: bool, seconds: float | None) -> None:
        if (minute := self._clock() // _MINUTE) not in self._tallies:
            self._tallies = {own: kept for own, kept in self._tallies.items() if own > minute - MINUTES}
            self._tallies[minute] = defaultdict(lambda: defaultdict(Tally))
        tally = self._tallies[minute][tenant_id][method]
        tally.calls, tally.errors = tally.calls + 1, tally.errors + failed
        if seconds is not None:
            tally.bins[round(math.log(max(seconds, _SHORTEST_SECONDS), _STEP))] += 1

    def hour(self, tenant_id: int, methods: Collection[str]) -> Hour:
        """Of all methods, if none is named."""
        last, hour = self._clock() // _MINUTE, Hour({}, defaultdict(Tally), Tally())
        for minute in range(last - MINUTES + 1, last + 1):
            own = hour.minutes[minute * _MINUTE] = Tally()
            for method, tally in self._tallies.get(minute, {}).get(tenant_id, {}).items():
                if not methods or method in methods:
                    own.add(tally)
                    hour.methods[method].add(tally)
            hour.total.add(own)
        return hour
