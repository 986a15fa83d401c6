import pytest

from quoth_server.api.metrics import RecentCalls
from quoth_server.domain.times import SECOND


def test_percentiles_are_within_a_twentieth_and_calls_are_dropped_after_an_hour():
    minute = 1000
    recent = RecentCalls(lambda: minute * 60 * SECOND)
    for milliseconds in range(1, 101):
        recent.note(1, "Recall", False, milliseconds / 1000)
    minute += 59
    hour = recent.hour(1, ())
    assert [tally.calls for tally in hour.minutes.values()] == [100] + [0] * 59
    assert list(map(hour.total.milliseconds, (50, 95, 99))) == pytest.approx([50, 95, 99], rel=0.05)
    minute += 1
    assert recent.hour(1, ()).total.calls == 0
