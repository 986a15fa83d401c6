"""Prometheus metrics. No label names a tenant or a scope, so they need no key and their number is bounded."""

import contextlib

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector, generate_latest

from quoth_server.api.recent_calls import RecentCalls
from quoth_server.core import Core
from quoth_server.domain.errors import ServiceError
from quoth_server.domain.jobs import KINDS, JobState
from quoth_server.store import jobs, webhooks

_SECONDS = (0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 20)


class Metrics:
    def __init__(self, core: Core) -> None:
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
        streams.set_function(core.admission.streams.total)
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
