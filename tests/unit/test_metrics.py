"""The counts and percentiles of a tenant's recent calls."""

import pytest

from quoth_server.api.metrics import RecentCalls
from quoth_server.domain.times import SECOND

TENANT = 1


def test_percentiles_are_within_five_per_cent():
    recent_calls = RecentCalls(clock=lambda: 0)
    for milliseconds in range(1, 101):
        recent_calls.add(TENANT, "Recall", failed=False, seconds=milliseconds / 1000)

    total = recent_calls.last_hour(TENANT, methods=()).total
    percentiles = [total.percentile_ms(percentile) for percentile in (50, 95, 99)]
    assert percentiles == pytest.approx([50, 95, 99], rel=0.05)


def test_calls_are_counted_in_their_minute_and_dropped_after_an_hour():
    minute = 1000
    recent_calls = RecentCalls(clock=lambda: minute * 60 * SECOND)
    for _ in range(100):
        recent_calls.add(TENANT, "Recall", failed=False, seconds=0.01)

    minute += 59
    hour = recent_calls.last_hour(TENANT, methods=())
    assert [stats.calls for stats in hour.by_minute.values()] == [100] + [0] * 59

    minute += 1
    assert recent_calls.last_hour(TENANT, methods=()).total.calls == 0
