"""Each tenant's calls of the last hour, by minute and method, as this process has seen them.

Prometheus metrics. No label names a tenant or a scope, so they need no key and their number is bounded.
"""

import collections
import contextlib
import math
from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import NamedTuple

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector, generate_latest

from quoth_server.app import App
from quoth_server.domain import times
from quoth_server.domain.errors import ServiceError
from quoth_server.domain.jobs import KINDS, JobState
from quoth_server.store import jobs, webhooks

MINUTES = 60

_MINUTE = 60 * times.SECOND
_STEP = 1.1  # From one bin of a histogram to the next, so that a bin's middle is within 5% of all that is in it.
_SHORTEST_SECONDS = 1e-6


@dataclass(slots=True)
class Tally:
    calls: int = 0
    errors: int = 0
    bins: collections.Counter[int] = field(default_factory=collections.Counter)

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


_SECONDS = (0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 20)


class Metrics:
    def __init__(self, core: App) -> None:
        self._core, own = core, CollectorRegistry()
        self._registry, self.recent = own, RecentCalls()
        ProcessCollector(registry=own)
        self._calls = Counter("quoth_calls", "Calls that have ended.", ("method", "outcome"), registry=own)
        self._seconds = Histogram(
            "quoth_call_seconds", "How long they took.", ("method",), buckets=_SECONDS, registry=own
        )
        self._jobs = Gauge("quoth_jobs", "In the whole database.", ("kind", "state"), registry=own)
        self._deliveries = Gauge("quoth_pending_deliveries", "Of webhooks, in the whole database.", registry=own)
        self._up = Gauge("quoth_database_up", "Whether the database answered this scrape.", registry=own)
        streams = Gauge("quoth_open_streams", "In this process.", registry=own)
        streams.set_function(core.rate_limiter.streams.total)
        Gauge("quoth_index_bytes", "Of the indexes in memory.", registry=own).set_function(lambda: core.indexes.nbytes)

    def observe(self, method: str, outcome: str, seconds: float) -> None:
        self._calls.labels(method, outcome).inc()
        self._seconds.labels(method).observe(seconds)

    async def exposition(self) -> bytes:
        self._up.set(0)
        with contextlib.suppress(ServiceError):
            backlog = await jobs.backlog(self._core.database)
            for kind in KINDS:
                for state in (JobState.QUEUED, JobState.RUNNING, JobState.FAILED):
                    self._jobs.labels(kind, state.name.lower()).set(backlog.get((kind, state), 0))
            self._deliveries.set(await webhooks.count_pending(self._core.database))
            self._up.set(1)
        return generate_latest(self._registry)
