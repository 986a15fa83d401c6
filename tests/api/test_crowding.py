"""Tests that nothing crowds an answer out of a recall: not copies, not a log's lines, not earlier askings."""

from datetime import timedelta

import pytest

from quoth import InvalidRequestError, Record
from support.samples import MONDAY, conversation, texts

FINISHED = "The nightly backup finished."
FAILED = "The nightly backup failed because the disk was full."
DENTIST = "When is my dentist appointment?"


def daily(texts, **fields):
    """Return a record for each text, a day apart."""
    return [Record(text, time=MONDAY + timedelta(day), **fields) for day, text in enumerate(texts)]


def chat(day, *turns):
    """Return a session on some day after Monday, in which the user and an assistant take turns."""
    start = MONDAY + timedelta(day)
    return [
        Record(text, role=("user", "assistant")[turn % 2], session=f"day-{day}", time=start + timedelta(minutes=turn))
        for turn, text in enumerate(turns)
    ]


def test_a_limit_keeps_the_best_quotes_by_rank(scope):
    notes = (Record(f"The kettle {'in the big kitchen ' * size}needs a clean.") for size in range(12))
    scope.ingest([*notes, Record("I work at Orbis.", speaker="Ann")])
    query = "Is the kitchen kettle where Ann works?"
    ranked = texts(scope.recall(query).evidence)
    for limit in (1, 3, 10):
        assert texts(scope.recall(query, limit=limit).evidence) == ranked[:limit]
    assert len(scope.recall(limit=2).evidence) == 2


@pytest.mark.parametrize("limit", [0, -1])
def test_a_limit_below_one_is_refused(scope, limit):
    with pytest.raises(InvalidRequestError, match="limit"):
        scope.recall("kettle", limit=limit)


def test_copies_collapse_into_the_latest_which_says_how_often_and_when(scope):
    scope.ingest(daily([FINISHED, "the nightly  backup finished", FAILED, "THE NIGHTLY BACKUP FINISHED!", FINISHED]))
    pack = scope.recall("Were there any problems with the backup?")

    by_text = {item.text: item for item in pack.evidence}
    assert by_text.keys() == {FINISHED, FAILED}
    finished = by_text[FINISHED]
    assert (finished.copies, finished.first_time, finished.last_time) == (4, MONDAY, MONDAY + timedelta(4))
    assert f"{FINISHED} (said 4 times, 2026-03-02 to 2026-03-06)" in pack.prompt
    assert by_text[FAILED].copies == 1
    assert texts(scope.recall("Why did the backup fail?", limit=1).evidence) == [FAILED]


def test_only_the_copies_that_could_be_quoted_are_counted(memory, scope):
    scope.ingest([*daily([FINISHED] * 3, source="a"), *daily([FINISHED] * 2, source="b")])
    memory.scope("other").ingest(daily([FINISHED] * 2))
    assert [item.copies for item in scope.recall("backup", source="b").evidence] == [2]

    (latest,) = scope.recall("backup").evidence
    scope.delete([latest.record_id])
    (left,) = scope.recall("backup").evidence
    assert (latest.copies, left.copies, left.last_time) == (5, 4, MONDAY + timedelta(1))


def test_a_question_about_a_day_gets_the_copy_from_that_day(scope):
    scope.ingest(daily([FINISHED] * 30))
    assert scope.recall("Did the backup finish on 2026-03-05?").evidence[0].time == MONDAY + timedelta(3)


def test_what_differs_in_speaker_number_name_negation_or_day_meant_is_no_copy(scope):
    said = ["Pier 31 is shut.", "Pier 32 is shut.", "Pier 31 is not shut.", *["The pier opens tomorrow."] * 2]
    scope.ingest([*daily(said, speaker="Ann"), *daily(said[:1], speaker="Bob")])
    assert [item.copies for item in scope.recall("pier").evidence] == [1] * 6


def test_short_replies_to_different_turns_are_no_copies(scope):
    scope.ingest(conversation("s", "Ann: Tea?", "Bob: Yes", "Ann: Did you lock the shed?", "Bob: Yes"))
    assert texts(scope.recall("Did Bob lock the shed?").evidence).count("Yes") == 2


def test_the_latest_records_are_listed_with_their_copies(scope):
    scope.ingest(daily([FINISHED] * 3))
    assert texts(scope.recall(order="recent").evidence) == [FINISHED] * 3
    assert [item.copies for item in scope.recall(order="important").evidence] == [3]


def test_a_fact_cites_the_quote_that_stands_for_its_copies(scope):
    scope.ingest(daily(["I work at Orbis."] * 2, speaker="Ann"))
    pack = scope.recall("Where does Ann work?")
    assert [item.copies for item in pack.evidence] == [2]
    assert [fact.value for fact in pack.facts] == ["Orbis"]


def test_a_followed_copy_shares_the_fate_of_the_latest(scope):
    scope.ingest(daily([FINISHED] * 2))
    earliest = scope.recall(order="recent").evidence[-1]
    (fate,) = scope.recall("backup", follow=[earliest.record_id]).fates
    assert fate.rank == 1


@pytest.mark.parametrize("line", [FINISHED, "The nightly backup finished in {0} s, at 02:{0:02}."])
def test_more_lines_of_a_log_than_the_pool_holds_do_not_bury_the_one_that_differs(scope, line):
    lines = [line.format(number) for number in range(700)]
    scope.ingest(daily([*lines[:50], FAILED, *lines[50:]]))
    for query in ("Were there any problems with the nightly backup?", "Has the nightly backup always finished?"):
        assert FAILED in texts(scope.recall(query, limit=5).evidence)


def test_a_line_of_a_log_is_found_by_its_number(scope):
    scope.ingest(daily(f"Invoice {number} is paid." for number in range(1000, 1040)))
    assert scope.recall("Is invoice 1017 paid?").evidence[0].text == "Invoice 1017 is paid."
    assert len(scope.recall("Which invoices are paid?").evidence) == 40


def test_earlier_askings_take_no_room_unless_the_question_is_about_them(scope):
    askings = [DENTIST, "when's my dentist appointment again", "Hi! Remind me what time the dentist appointment is."]
    answer = "I'm seeing Dr Okoro about my teeth on 5 June."
    scope.ingest(chat(0, answer, "Noted."))
    for day, asking in enumerate(askings, 1):
        scope.ingest(chat(day, asking, "Let me look."))

    found = texts(scope.recall(DENTIST).evidence)
    assert found[0] == answer
    assert not set(found) & set(askings)
    assert set(askings) <= set(texts(scope.recall("Have I asked about my dentist appointment?").evidence))


def test_a_question_that_tells_something_or_is_a_note_is_still_found(scope):
    telling = "My dentist appointment is on the 5th. When should I leave for it?"
    scope.ingest([*chat(0, telling, "At nine."), Record(DENTIST)])
    assert texts(scope.recall(DENTIST).evidence)[:2] == [telling, DENTIST]


def test_an_assistants_old_answers_rank_below_what_the_user_said_since(scope):
    answers = ["Your dentist appointment is on the 5th.", "The dentist appointment is on the 5th, at ten."]
    for day in range(4):
        scope.ingest(chat(day, DENTIST, answers[day % 2]))
    scope.ingest(chat(5, "The dentist moved it to the 12th", "Noted."))

    pack = scope.recall(DENTIST, budget=200, explain=True)
    assert pack.evidence[0].text == "The dentist moved it to the 12th"
    assert DENTIST not in pack.prompt
    for item in pack.evidence:
        assert sum(signal.contribution for signal in item.signals) == pytest.approx(item.score, abs=1e-3)


def test_the_most_important_records_are_those_that_inspect_rates_highest(scope):
    scope.ingest(daily(["I'm allergic to peanuts", "We painted the hall on Sunday.", "ok thanks"], role="user"))
    evidence = scope.recall(order="important").evidence
    assert texts(evidence) == ["I'm allergic to peanuts", "We painted the hall on Sunday.", "ok thanks"]
    for item in evidence:
        assert item.score == pytest.approx(scope.inspect(item.record_id).importance, abs=0.01)
