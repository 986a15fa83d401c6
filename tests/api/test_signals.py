"""Tests of what single signals do to a ranking, as `explain` shows them."""

import pytest

from support.samples import conversation, filler, texts

pytestmark = pytest.mark.sqlite_only


def signals(scope, query):
    """Recall, and return each quote's signal values by its text."""
    pack = scope.recall(query, explain=True, reinforce=False)
    return {item.text: {signal.name: signal.value for signal in item.signals} for item in pack.evidence}


def with_an_assistant(session, *user_texts):
    """Return a conversation in which an assistant answers each of the user's texts with "Noted."."""
    lines = []
    for text in user_texts:
        lines += [f"user: {text}", "assistant: Noted."]
    turns = conversation(session, *lines)
    for turn in turns:
        turn.role = turn.speaker
    return turns


def test_an_answer_late_in_a_long_session_beats_a_near_miss_at_its_start(scope):
    answer = "The spare key is under the blue flowerpot."
    scope.ingest(with_an_assistant("s", "I lost my key at the gym.", *texts(filler(20)), answer))
    assert scope.recall("Where is the spare key?").evidence[0].text == answer


def test_only_a_session_with_an_assistant_has_the_assisted_signals(scope):
    scope.ingest(with_an_assistant("a", "Hello.", "The ladder is in the shed."))
    scope.ingest(conversation("b", "Ann: Hello.", "Bob: The ladder is in the loft."))
    by_text = signals(scope, "Where is the ladder?")
    assisted, plain = by_text["The ladder is in the shed."], by_text["The ladder is in the loft."]
    for name in ("words", "window_words", "position"):
        assert assisted[f"assisted_{name}"] == assisted[name]
        assert f"assisted_{name}" not in plain


def test_a_reply_shares_its_neighbours_meaning_and_the_on_topic_signal_is_capped(scope):
    scope.ingest([*filler(40), *conversation("s", "Ann: My physician prescribed antibiotics.", "Bob: Take two.")])
    by_text = signals(scope, "Which antibiotics did the physician prescribe?")
    hit, reply = by_text["My physician prescribed antibiotics."], by_text["Take two."]
    assert hit["meaning"] > hit["on_topic"] == 2
    assert reply["window_meaning"] == hit["meaning"] > reply["meaning"]
    assert "number" in reply
    assert "number" not in hit
