"""How activation and retention follow use and time."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from quoth_server.domain.record_state import Usage
from quoth_server.domain.times import DAY
from quoth_server.dynamics import strength

ARRIVED = 0


def used_on(days):
    """Return the usage of a record that arrived on day 0, and was used on these days."""
    usage = Usage()
    for day in days:
        usage = strength.after_use(usage, ARRIVED, int(day * DAY))
    return usage


@pytest.mark.parametrize("days", [(), (40,), (20, 40, 60), tuple(range(5, 100, 5))])
def test_activation_is_close_to_the_exact_sum_over_every_use(days):
    today = 120
    exact = math.log(sum((today - day) ** -0.5 for day in (0, *days)))
    usage = used_on(days)
    assert strength.activation(ARRIVED, usage.uses, usage.last_used, today * DAY) == pytest.approx(exact, abs=0.03)


def test_spaced_uses_last_longer_than_many_more_in_a_burst():
    spaced = used_on([30, 60, 90])
    burst = used_on([0.01] * 100)
    unused = used_on([])
    assert spaced.stability > 2 * burst.stability
    assert burst.stability > unused.stability


@given(st.lists(st.floats(0, 20_000), max_size=30).map(sorted), st.floats(0, 40_000))
def test_a_use_never_weakens_and_retention_stays_a_share(days, today):
    usage = used_on(days)
    usage_before_last = used_on(days[:-1])
    now = int(today * DAY)
    assert strength.fades_at(ARRIVED, usage) >= strength.fades_at(ARRIVED, usage_before_last)
    assert 0 <= strength.retention(ARRIVED, usage.last_used, usage.stability, now) <= 1
    assert math.isfinite(strength.activation(ARRIVED, usage.uses, usage.last_used, now))
