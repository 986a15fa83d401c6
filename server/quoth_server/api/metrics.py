"""Counting and timing this process's calls: in total for Prometheus, and by tenant for GetMetrics.

No Prometheus label names a tenant or a scope, so those metrics need no key and their number is bounded.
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
from quoth_server.domain.jobs import JOB_KINDS, JobState
from quoth_server.store import jobs, webhooks

_MINUTES_KEPT = 60
_MINUTE = 60 * times.SECOND

_BIN_RATIO = 1.1
"""The ratio of one duration bin to the last, chosen so that a bin's middle is within 5% of all that is in it."""
_SHORTEST_SECONDS = 1e-6

_PROMETHEUS_BUCKET_SECONDS = (0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 20)


@dataclass(slots=True)
class CallStats:
    """How many calls there were, how many failed, and a histogram of how long they took."""

    calls: int = 0
    errors: int = 0
    duration_bins: collections.Counter[int] = field(default_factory=collections.Counter)
    """Bin n counts the calls that took about `_BIN_RATIO ** n` seconds."""

    def add(self, other: "CallStats") -> None:
        """Add another's counts to these."""
        self.calls += other.calls
        self.errors += other.errors
        self.duration_bins.update(other.duration_bins)

    def percentile_ms(self, percentile: int) -> float | None:
        """Return a percentile of the durations in milliseconds, or None if no call was timed."""
        remaining = self.duration_bins.total() * percentile / 100
        for number, count in sorted(self.duration_bins.items()):
            remaining -= count
            if remaining <= 0:
                return round(1000 * _BIN_RATIO**number, 3)
        return None


class HourOfCalls(NamedTuple):
    """One tenant's calls of the last hour."""

    by_minute: dict[int, CallStats]
    """Keyed by the time at which each minute began."""
    by_method: dict[str, CallStats]
    total: CallStats


class RecentCalls:
    """Each tenant's calls of the last hour, by minute and method."""

    def __init__(self, clock: Callable[[], int] = times.now) -> None:
        self._clock = clock
        self._stats: dict[int, dict[int, dict[str, CallStats]]] = {}
        """By minute, then tenant id, then method."""

    def add(self, tenant_id: int, method: str, *, failed: bool, seconds: float | None) -> None:
        """Count a call that has just ended. With None for `seconds`, it is left out of the percentiles."""
        minute = self._clock() // _MINUTE
        if minute not in self._stats:
            self._drop_minutes_before(minute - _MINUTES_KEPT + 1)
            self._stats[minute] = defaultdict(lambda: defaultdict(CallStats))

        stats = self._stats[minute][tenant_id][method]
        stats.calls += 1
        if failed:
            stats.errors += 1
        if seconds is not None:
            bin_number = round(math.log(max(seconds, _SHORTEST_SECONDS), _BIN_RATIO))
            stats.duration_bins[bin_number] += 1

    def last_hour(self, tenant_id: int, methods: Collection[str]) -> HourOfCalls:
        """Sum up a tenant's calls of the last hour to some methods, or to all if none is named."""
        this_minute = self._clock() // _MINUTE
        hour = HourOfCalls(by_minute={}, by_method=defaultdict(CallStats), total=CallStats())
        for minute in range(this_minute - _MINUTES_KEPT + 1, this_minute + 1):
            minute_stats = CallStats()
            for method, stats in self._stats.get(minute, {}).get(tenant_id, {}).items():
                if not methods or method in methods:
                    minute_stats.add(stats)
                    hour.by_method[method].add(stats)
            hour.by_minute[minute * _MINUTE] = minute_stats
            hour.total.add(minute_stats)
        return hour

    def _drop_minutes_before(self, first_minute: int) -> None:
        self._stats = {minute: stats for minute, stats in self._stats.items() if minute >= first_minute}


class Metrics:
    """The metrics that Prometheus scrapes, together with each tenant's recent calls."""

    def __init__(self, app: App) -> None:
        self._app = app
        self.recent_calls = RecentCalls()

        registry = CollectorRegistry()
        self._registry = registry
        ProcessCollector(registry=registry)
        self._calls = Counter("quoth_calls", "Calls that have ended.", ("method", "outcome"), registry=registry)
        self._call_seconds = Histogram(
            "quoth_call_seconds",
            "How long they took.",
            ("method",),
            buckets=_PROMETHEUS_BUCKET_SECONDS,
            registry=registry,
        )
        self._jobs = Gauge("quoth_jobs", "In the whole database.", ("kind", "state"), registry=registry)
        self._deliveries = Gauge("quoth_pending_deliveries", "Of webhooks, in the whole database.", registry=registry)
        self._database_up = Gauge("quoth_database_up", "Whether the database answered this scrape.", registry=registry)

        open_streams = Gauge("quoth_open_streams", "In this process.", registry=registry)
        open_streams.set_function(app.rate_limiter.open_streams.total)
        index_bytes = Gauge("quoth_index_bytes", "Of the indexes in memory.", registry=registry)
        index_bytes.set_function(lambda: app.indexes.nbytes)

    def observe(self, method: str, outcome: str, seconds: float) -> None:
        """Count a call for Prometheus. Its outcome is "OK", "CANCELLED" or the name of an error's reason."""
        self._calls.labels(method, outcome).inc()
        self._call_seconds.labels(method).observe(seconds)

    async def scrape(self) -> bytes:
        """Refresh the metrics that come from the database, and return them all in Prometheus's text format."""
        self._database_up.set(0)
        with contextlib.suppress(ServiceError):
            backlog = await jobs.count_backlog(self._app.database)
            for kind in JOB_KINDS:
                for state in (JobState.QUEUED, JobState.RUNNING, JobState.FAILED):
                    self._jobs.labels(kind, state.name.lower()).set(backlog.get((kind, state), 0))
            self._deliveries.set(await webhooks.count_pending_deliveries(self._app.database))
            self._database_up.set(1)
        return generate_latest(self._registry)
