"""Tests that a quote comes with the later words that changed it, and that what holds now ranks first."""

from datetime import timedelta

import pytest

from quoth import Record
from support.chats import ALLERGY, SATAY, everyday_chats, quoted, told
from support.samples import MONDAY, conversation, filler, texts

PLAN = "We've booked Lisbon for the summer holiday."
OFF = "Lisbon is off."
QUESTION = "What have we booked for the summer holiday?"


def weekly(*said, **fields):
    """Return a record for each text, a week apart."""
    return [Record(text, "Ann", time=MONDAY + timedelta(weeks=week), **fields) for week, text in enumerate(said)]


def packs_of_every_size(scope, query):
    """Yield the texts of the packs for many small budgets and limits."""
    for budget in (64, 70, 80, 100, 200):
        yield texts(scope.recall(query, budget=budget).evidence)
    for limit in (1, 2, 3):
        yield texts(scope.recall(query, limit=limit).evidence)


@pytest.mark.parametrize(
    ("plan", "change", "query"),
    [
        (PLAN, OFF, QUESTION),
        ("We fly to Madeira on the 9th.", "We had to cancel the flight.", "When do we go to Madeira?"),
        ("The audit is on Tuesday in the annexe.", "The audit has been postponed.", "What is on in the annexe?"),
        ("Priya starts as treasurer in May.", "Priya has pulled out after all.", "Who is the treasurer?"),
    ],
)
def test_a_plan_never_comes_without_the_words_that_changed_it(scope, plan, change, query):
    scope.ingest([*weekly(plan, change), *filler(100)])
    for found in packs_of_every_size(scope, query):
        assert change in found
    assert plan in texts(scope.recall(query, limit=2).evidence)


def test_words_that_are_brought_in_say_why_and_rank_first_with_a_score_that_adds_up(scope):
    scope.ingest([*weekly(PLAN, OFF), *filler(100)])
    change, plan = scope.recall(QUESTION, limit=2, explain=True).evidence
    assert (change.text, plan.text) == (OFF, PLAN)
    assert change.relevance >= plan.relevance > 0.5
    assert sum(signal.contribution for signal in change.signals) == pytest.approx(change.score, abs=1e-3)
    assert [item.reason for item in scope.recall(QUESTION, limit=1).evidence] == ["later_word"]


def test_a_change_that_names_nothing_is_about_the_turn_before(scope):
    chat = conversation("s", f"Ann: {PLAN}", "Bob: Lovely!", "Ann: Actually, scrap that, it has fallen through.")
    scope.ingest([*chat, *filler(100)])
    for found in packs_of_every_size(scope, QUESTION):
        assert chat[2].text in found


def test_a_change_of_something_else_stays_out_even_from_the_next_turn(scope):
    allergy = "I'm allergic to peanuts."
    chat = conversation("s", f"Ann: {allergy}", "Bob: Noted.", f"Ann: {OFF}", start=MONDAY + timedelta(3))
    scope.ingest([*weekly(PLAN), *chat])
    assert texts(scope.recall("What is Ann allergic to?", limit=1).evidence) == [allergy]


def test_a_chain_of_changes_is_followed_to_its_end(scope):
    said = ["The choir concert is on 3 June.", "The concert has been moved to July.", "The July date is cancelled too."]
    scope.ingest([*weekly(*said), *filler(100)])
    for found in packs_of_every_size(scope, "When is the choir singing?"):
        assert said[2] in found


def test_later_words_are_not_brought_past_a_filter_an_erasure_or_from_another_scope(memory, scope):
    plan, change = weekly(PLAN, OFF)
    scope.ingest([plan, change])
    memory.scope("other").ingest([change])
    assert texts(scope.recall(QUESTION, until=MONDAY + timedelta(1)).evidence) == [PLAN]

    scope.delete([scope.recall(QUESTION).evidence[0].record_id])
    assert texts(scope.recall(QUESTION).evidence) == [PLAN]


def test_what_was_said_before_a_plan_does_not_change_it(scope):
    scope.ingest(weekly(OFF, PLAN))
    assert texts(scope.recall(QUESTION, limit=1).evidence) == [PLAN]


def test_the_lines_of_a_log_do_not_change_each_other(scope):
    scope.ingest(weekly(*(f"Order {number} was cancelled." for number in range(10, 20))))
    assert texts(scope.recall("Was order 12 cancelled?", limit=1).evidence) == ["Order 12 was cancelled."]


def test_the_part_of_a_turn_that_was_not_changed_can_still_answer(scope):
    scope.ingest(weekly(f"{PLAN} My passport number is 4471902.", OFF))
    (quote,) = scope.recall("What is my passport number?", limit=1).evidence
    assert "4471902" in quote.text
    assert "Lisbon" not in quote.text


def test_the_current_fact_ranks_first_unless_the_question_is_about_the_past(scope):
    berlin, lisbon = "I live in Berlin.", "We moved to Lisbon."
    scope.ingest([*weekly(berlin, lisbon), *filler(100)])
    for query in ("Where does Ann live?", "Does Ann still live in Berlin?"):
        assert texts(scope.recall(query).evidence)[:2] == [lisbon, berlin]
        assert texts(scope.recall(query, limit=1).evidence) == [lisbon]
    for query in ("Where did Ann use to live?", "Where did Ann live on 2026-03-02?", "Berlin"):
        assert texts(scope.recall(query, limit=1).evidence) == [berlin]


def test_the_same_said_of_another_thing_changes_nothing(scope):
    boiler = "The boiler was last serviced by Okafor and Sons."
    scope.ingest(weekly(boiler, "The car was last serviced by Brandt Motors."))
    assert texts(scope.recall("Who serviced the boiler?", limit=1).evidence) == [boiler]


def test_a_change_is_found_as_soon_as_it_is_said(scope):
    plan, change = weekly(PLAN, OFF)
    scope.ingest([plan, *weekly("The audit has been postponed.")])
    assert texts(scope.recall(QUESTION, limit=1).evidence) == [PLAN]
    scope.ingest([change])
    assert texts(scope.recall(QUESTION, limit=1).evidence) == [OFF]


def test_a_constraint_never_comes_without_the_words_that_lifted_it(scope):
    lifted = "Turns out I'm not allergic after all."
    scope.ingest([*told(ALLERGY), *everyday_chats(first_day=1), *told(lifted, first_day=20)])
    assert quoted(scope.context(SATAY), "constraints") == [ALLERGY, lifted]
    for budget in range(64, 120, 4):
        found = texts(scope.context(SATAY, budget).evidence)
        assert lifted in found or ALLERGY not in found


def test_another_persons_later_words_stand_in_the_relevant_part(scope):
    plan, _ = scope.ingest([*weekly(PLAN), Record(OFF, "Bob", time=MONDAY + timedelta(weeks=1))])
    scope.pin([plan.record_id])
    pack = scope.context("thanks!")
    assert [(quote.text, quote.part) for quote in pack.evidence] == [(PLAN, "pins"), (OFF, "relevant")]
    for budget in range(64, 200, 8):
        assert texts(scope.context("thanks!", budget).evidence) in ([], [PLAN, OFF])


def test_each_filter_gets_its_own_later_words(scope):
    scope.ingest(weekly(PLAN, OFF))
    for days, expected in ((1, PLAN), (8, OFF), (1, PLAN)):
        assert texts(scope.recall(QUESTION, limit=1, until=MONDAY + timedelta(days)).evidence) == [expected]


def test_a_pin_comes_with_the_words_that_changed_it_or_not_at_all(scope):
    plan, _ = scope.ingest(weekly(PLAN, OFF))
    scope.pin([plan.record_id])
    pack = scope.context("thanks!")
    assert [(quote.text, quote.reason) for quote in pack.evidence] == [(PLAN, "pin"), (OFF, "later_word")]
    for budget in range(64, 200, 8):
        assert texts(scope.context("thanks!", budget).evidence) in ([], [PLAN, OFF])
