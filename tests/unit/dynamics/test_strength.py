import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from quoth_server.domain.record_state import Usage
from quoth_server.domain.times import DAY
from quoth_server.dynamics import links, strength
from quoth_server.dynamics.consolidation import Triggers, is_due
from quoth_server.store.consolidation import Backlog


def after(*days):
    usage = Usage()
    for day in days:
        usage = strength.used(usage, 0, int(day * DAY))
    return usage


@pytest.mark.parametrize("days", [(), (40,), (20, 40, 60), tuple(range(5, 100, 5))])
def test_activation_is_close_to_the_exact_sum_over_every_use(days):
    exact, usage = math.log(sum((120 - day) ** -0.5 for day in (0, *days))), after(*days)
    assert strength.activation(0, usage.uses, usage.last_used, 120 * DAY) == pytest.approx(exact, abs=0.03)


def test_spaced_uses_last_longer_than_many_more_in_a_burst():
    assert after(30, 60, 90).stability > 2 * after(*[0.01] * 100).stability > 2 * after().stability


@given(st.lists(st.floats(0, 20_000), max_size=30).map(sorted), st.floats(0, 40_000))
def test_a_use_never_weakens_and_retention_stays_a_share(days, at):
    before, usage = after(*days[:-1]), after(*days)
    assert strength.fades_at(0, usage) >= strength.fades_at(0, before)
    assert 0 <= strength.retention(0, usage.last_used, usage.stability, int(at * DAY)) <= 1
    assert math.isfinite(strength.activation(0, usage.uses, usage.last_used, int(at * DAY)))


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("Marta moved to Tromsø on Monday.", ["marta", "tromsø"]),
        ("Thanks! Great idea. Yesterday was long.", []),
        ('She said: "Bring it." Oskar\'s van is here.', ["oskar"]),
    ],
)
def test_a_capital_that_only_opens_a_sentence_is_no_name(text, names):
    assert links.find_names(text) == names


@pytest.mark.parametrize(
    ("changes", "now", "conflict", "due"),
    [
        ({}, 20, False, False),
        ({"turns": 50}, 20, False, True),
        ({"size": 400}, 20, False, True),
        ({"outdated": True}, 20, False, True),
        ({}, 31, False, True),
        ({"turns": 50}, 9, False, False),
        ({}, 1, True, True),
        ({}, 0, True, False),
    ],
)
def test_consolidation_is_due_by_turns_tokens_or_idleness_after_a_cooldown(changes, now, conflict, due):
    backlog = Backlog(1, since=0, turns=3, size=100, written=1, outdated=False, last_claim=0)._replace(**changes)
    assert is_due(backlog, Triggers(tokens=100, turns=50, idle=30, cooldown=10), now, conflict=conflict) is due
