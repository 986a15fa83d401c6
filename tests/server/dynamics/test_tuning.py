"""A tenant whose users want the assistant's words, which the shipped ranker puts low."""

import contextlib
import random
import sqlite3

import pytest

from quoth import Memory, PermissionDeniedError
from support.harness import conversation

THINGS = """anchor bellows candle drum easel flute goggles hammock inkwell jigsaw kayak ladle mallet napkin oar pliers
quilt rake saddle teapot ukulele vase whisk yoyo zither apron banjo chisel dice
fiddle gong harp kite lasso mop net""".split()


def told(memory, name, things):
    """By question, the record ids of the user's turn and the assistant's."""
    turns = []
    for thing in things:
        user, assistant = conversation(
            thing, f"user: I put the {thing} away.", f"assistant: The {thing} goes in the loft."
        )
        user.role, assistant.role = "user", "assistant"
        turns += [user, assistant]
    ids = [ack.record_id for ack in memory.scope(name).ingest(turns)]
    return {f"Where would the {thing} be kept?": ids[2 * n : 2 * n + 2] for n, thing in enumerate(things)}


def test_a_ranker_is_adopted_only_if_it_wins_and_is_put_back_if_it_then_loses(server, memory, new_tenant):
    asked, scope, chance = told(memory, "a", THINGS), memory.scope("a"), random.Random(0)
    (unseen, (_, reply)), *_ = told(memory, "b", ["trumpet"]).items()

    def prefers_the_assistant():
        return memory.scope("b").recall(unseen, reinforce=False).evidence[0].record_id == reply

    assert memory.tune().explanation.endswith("0 of the 30 questions needed have a helpful record.")
    picks = {query: chance.choice(scope.recall(query, budget=200, reinforce=False).evidence) for query in asked}
    for query, pick in picks.items():
        scope.feedback(query, helpful=pick)
    assert (memory.tune().outcome, prefers_the_assistant()) == ("kept", False)

    for query, (user, assistant) in asked.items():
        other = {picks[query].record_id} - {user, assistant}
        scope.feedback(query, helpful=assistant, wrong=user, withdrawn=other)
    assert (memory.tune(preview=True).outcome, prefers_the_assistant()) == ("adopted", False)
    tuned = memory.tune()
    assert (tuned.outcome, tuned.questions, prefers_the_assistant()) == ("adopted", 36, True) and tuned.p_value < 0.05
    assert memory.tune().outcome == "kept"
    with server.connect(key=new_tenant()) as other:
        assert told(other, "b", ["trumpet"]) and other.scope("b").recall(unseen).evidence[0].role == "user"

    # Now the user's own words are wanted, from among many replies.
    for thing in THINGS[:8]:
        turns = conversation(
            thing, f"user: I lent the {thing} to Bo.", *(f"assistant: The {thing} went to hall {n}." for n in range(6))
        )
        for turn in turns:
            turn.role = turn.speaker
        memory.scope("c").feedback(f"Who has the {thing} now?", helpful=memory.scope("c").ingest(turns)[0].record_id)
    back = memory.tune()
    assert (back.outcome, back.questions, prefers_the_assistant()) == ("rolled_back", 8, False)
    assert "McNemar" in back.explanation and memory.tune().outcome == "kept"
    assert [event.action for event in memory.audit()][:2] == ["ranker.rolled_back", "ranker.adopted"]


def test_tuning_needs_a_key_that_reaches_every_scope(server, memory):
    key = memory.create_key(permissions=["admin"], scopes=["a*"]).secret
    with server.connect(key=key) as narrow, pytest.raises(PermissionDeniedError, match="every scope"):
        narrow.tune(reset=True)


def test_a_tuned_ranker_gives_no_weight_to_a_signal_that_it_was_fitted_without(tmp_path):
    def signals():
        with Memory.open(tmp_path, mechanisms="none") as memory:
            memory.scope("s").remember("The pump leaks.", external_id="1")
            return {signal.name for signal in memory.scope("s").recall("pump", explain=True).evidence[0].signals}

    assert signals() > {"words"}
    with contextlib.closing(sqlite3.connect(tmp_path / "quoth.db")) as database, database:
        database.execute("UPDATE tenants SET ranker = ?", ['{"turn": {"words": 1}, "standalone": {"words": 1}}'])
    assert signals() == {"words"}
