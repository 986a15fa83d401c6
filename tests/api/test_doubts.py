"""Tests of facts that later words end or put in doubt: what a client is told, and how it answers."""

from datetime import UTC, datetime

import pytest

pytestmark = pytest.mark.sqlite_only


def day(month):
    return datetime(2026, month, 15, 12, tzinfo=UTC)


def say(scope, text, time, **fields):
    """Store what Alice said at a time, and return the record's id."""
    return scope.remember(text, speaker="Alice", time=time, **fields).record_id


@pytest.fixture
def doubted(scope):
    """An asserted diet, and the id of the record that puts it in doubt."""
    fact = scope.assert_fact("Alice", "diet", "vegetarian", valid_from=day(1))
    return fact, say(scope, "Hello! I eat meat again now.", day(3), tags=["private"])


def test_a_fact_says_when_a_record_last_stated_it(scope):
    for month in (4, 1):
        say(scope, "I work at Fenwick Labs.", day(month))
    (fact,) = scope.facts()
    assert (fact.last_stated_at, fact.possibly_out_of_date, fact.later_words) == (day(4), False, [])
    assert scope.assert_fact("Bo", "works_at", "Orbis").last_stated_at is None


def test_every_read_of_a_doubted_fact_quotes_the_later_words(scope, doubted):
    asserted, record_id = doubted
    readings = [
        scope.facts(predicate="diet"),
        scope.search_facts("vegetarian", predicate="diet"),
        scope.fact_history(asserted.id).facts,
        scope.profile("Alice").facts,
        scope.recall("Is Alice vegetarian?").facts,
    ]
    for facts in readings:
        (fact,) = [fact for fact in facts if fact.id == asserted.id]
        assert (fact.status, fact.possibly_out_of_date) == ("active", True)
        assert [(words.record_id, words.text, words.time) for words in fact.later_words] == [
            (record_id, "I eat meat again now.", day(3))
        ]
