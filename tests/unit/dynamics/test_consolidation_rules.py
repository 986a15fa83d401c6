"""The rules of consolidation that need no database: when it is due, and which words it takes for names."""

import pytest

from quoth_server.dynamics import links
from quoth_server.dynamics.consolidation import ConsolidationTriggers, is_due
from quoth_server.store.consolidation import Backlog

TRIGGERS = ConsolidationTriggers(tokens=100, turns=50, idle=30, cooldown=10)
SMALL_BACKLOG = Backlog(
    1, last_consolidated=0, new_records=3, new_bytes=100, last_arrival=1, has_outdated_summaries=False, last_claim=0
)


@pytest.mark.parametrize(
    ("backlog", "now", "conflict", "due"),
    [
        pytest.param(SMALL_BACKLOG, 20, False, False, id="no trigger"),
        pytest.param(SMALL_BACKLOG._replace(new_records=50), 20, False, True, id="enough turns"),
        pytest.param(SMALL_BACKLOG._replace(new_bytes=400), 20, False, True, id="enough tokens"),
        pytest.param(SMALL_BACKLOG._replace(has_outdated_summaries=True), 20, False, True, id="an outdated summary"),
        pytest.param(SMALL_BACKLOG, 31, False, True, id="idle"),
        pytest.param(SMALL_BACKLOG._replace(new_records=50), 9, False, False, id="within the cooldown"),
        pytest.param(SMALL_BACKLOG, 1, True, True, id="a conflict shortens the cooldown"),
        pytest.param(SMALL_BACKLOG, 0, True, False, id="a conflict within the shorter cooldown"),
    ],
)
def test_consolidation_is_due_by_turns_tokens_or_idleness_after_a_cooldown(backlog, now, conflict, due):
    assert is_due(backlog, TRIGGERS, now, conflict=conflict) is due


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
