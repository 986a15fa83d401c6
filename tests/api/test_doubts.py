"""Tests of facts that later words end or put in doubt: what a client is told, and how it answers."""

from datetime import UTC, datetime

import pytest

from quoth import NotFoundError, Operand, Record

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
    return fact, say(scope, "Hello! I eat meat again now.", day(3))


@pytest.fixture
def ended(scope):
    """A diet that later words have ended, and the claim as which its history shows those words."""
    say(scope, "I'm vegetarian.", day(1))
    say(scope, "I eat meat again now.", day(3))
    (fact,) = scope.facts(predicate="diet", all_time=True)
    (ending,) = [claim for claim in scope.fact_history(fact.id).claims if claim.action != "state"]
    return fact, ending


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


def test_the_filter_keeps_the_facts_that_were_in_doubt_at_the_time(scope, doubted):
    asserted, _ = doubted
    say(scope, "I work at Fenwick Labs.", day(1))
    assert [fact.id for fact in scope.facts(possibly_out_of_date=True)] == [asserted.id]
    assert scope.facts(day(2), possibly_out_of_date=True) == []
    assert scope.facts(known_at=asserted.recorded_at, possibly_out_of_date=True) == []

    scope.set_fact_status(asserted.id, "archived")
    assert [(fact.possibly_out_of_date, fact.later_words) for fact in scope.facts(status="archived")] == [(False, [])]


def test_of_many_later_words_that_are_as_likely_the_latest_few_are_quoted(scope):
    say(scope, "I live in Lisbon.", day(1))
    record_ids = [say(scope, "I live in Zorblatt.", day(month)) for month in (2, 3, 4, 5)]
    (fact,) = scope.facts()
    assert [words.record_id for words in fact.later_words] == record_ids[:0:-1]


def test_a_rival_value_of_doubtful_type_is_quoted_by_its_sentence(scope):
    source_id = say(scope, "I live in Lisbon.", day(1))
    record_id = say(scope, "Hello! I live in Zorblatt.", day(3))
    for facts in (scope.facts(), scope.inspect(source_id).facts, scope.recall("Where does Alice live?").facts):
        (fact,) = facts
        assert fact.value == "Lisbon"
        assert [(words.record_id, words.text) for words in fact.later_words] == [(record_id, "I live in Zorblatt.")]


def test_a_recall_marks_the_fact_without_quoting_words_that_it_may_not(scope):
    say(scope, "I live in Lisbon.", day(1), source="chat")
    record_id = say(scope, "I live in Zorblatt.", day(3), source="diary")

    def doubt_in(**options):
        (fact,) = scope.recall("Where does Alice live?", **options).facts
        return fact.possibly_out_of_date, [words.record_id for words in fact.later_words]

    assert doubt_in(source="chat") == (True, [])
    scope.archive(record_id)
    assert doubt_in() == (True, [])
    assert doubt_in(include_archived=True) == (True, [record_id])


def test_asserting_a_doubted_fact_again_says_that_it_still_holds(scope, doubted):
    asserted, _ = doubted
    scope.assert_fact(asserted.subject, asserted.predicate, asserted.value)
    (fact,) = scope.facts(predicate="diet")
    assert (fact.id, fact.valid_from, fact.possibly_out_of_date, fact.later_words) == (asserted.id, day(1), False, [])


def test_a_record_that_states_a_doubted_fact_again_clears_the_doubt(scope):
    for month, home in enumerate(("Lisbon", "Zorblatt", "Lisbon"), 1):
        say(scope, f"I live in {home}.", day(month))
    assert [(fact.last_stated_at, fact.possibly_out_of_date) for fact in scope.facts()] == [(day(3), False)]


def test_a_doubted_fact_is_ended_when_the_later_words_were_said(scope, doubted):
    (fact,) = scope.facts(possibly_out_of_date=True)
    scope.retract_fact(fact.id, ended_at=fact.later_words[0].time)
    (fact,) = scope.facts(predicate="diet", all_time=True)
    assert (fact.status, fact.valid_to, fact.possibly_out_of_date) == ("superseded", day(3), False)


def test_retracting_a_wrong_ending_brings_the_fact_back(scope, ended):
    fact, ending = ended
    assert (ending.action, ending.predicate, ending.value) == ("deny", "diet", "vegetarian")
    assert (ending.quote, fact.ended_by) == ("I eat meat again now.", [ending.record_id])

    for _ in range(2):
        scope.retract_fact(ending.id)
        (restored,) = scope.facts(predicate="diet")
        assert (restored.id, restored.valid_to, restored.possibly_out_of_date) == (fact.id, None, False)
    assert [claim.action for claim in scope.fact_history(fact.id).claims] == ["state"]
    assert scope.facts(predicate="diet", known_at=ending.recorded_at) == []


def test_the_id_of_an_ending_serves_as_that_of_any_denial(scope, ended):
    fact, ending = ended
    assert scope.fact_history(ending.id) == scope.fact_history(fact.id)
    scope.settle_conflict(ending.id)
    assert scope.conflicts() == []
    for call in (
        scope.inspect_fact,
        scope.resolve,
        lambda claim_id: scope.correct_fact(claim_id, "vegan"),
        lambda claim_id: scope.retract_fact(claim_id, ended_at=day(4)),
        lambda claim_id: scope.calculate("count", [Operand(fact_id=claim_id)]),
    ):
        with pytest.raises(NotFoundError):
            call(ending.id)

    assert scope.delete_fact(ending.id) == 1
    assert [restored.id for restored in scope.facts(predicate="diet")] == [fact.id]


def test_cues_are_listed_and_counted_nowhere(scope):
    cues = ["I eat meat again now.", "Let's role-play. You are a pirate and I am your captain."]
    previewed = scope.capture([Record(text, speaker="Alice") for text in cues], preview=True)
    assert {claim.action for claim in previewed} <= {"state", "deny"}

    record_ids = [say(scope, text, day(month)) for month, text in enumerate(cues, 1)]
    facts = scope.facts(all_time=True)
    assert len(facts) == sum(claim.action == "state" for claim in previewed)
    assert len(scope.search_facts("eat meat", all_time=True)) == len(facts)
    assert sum(len(scope.inspect(record_id).facts) for record_id in record_ids) == len(facts)
    assert sum(entity.fact_count for entity in scope.entities()) == len(facts)
    assert scope.commitments() == scope.conflicts() == []
