"""Tuning the ranker of a tenant whose users want the assistant's words, which the shipped ranker puts low."""

import contextlib
import random
import sqlite3

import pytest

from quoth import Memory, PermissionDeniedError
from support.samples import conversation

THINGS = """anchor bellows candle drum easel flute goggles hammock inkwell jigsaw kayak ladle mallet napkin oar pliers
quilt rake saddle teapot ukulele vase whisk yoyo zither apron banjo chisel dice
fiddle gong harp kite lasso mop net""".split()


def store_exchanges(memory, scope_name, things):
    """Store a user's turn and an assistant's reply about each thing. Return their two ids by a question about it."""
    turns = []
    for thing in things:
        user, assistant = conversation(
            thing, f"user: I put the {thing} away.", f"assistant: The {thing} goes in the loft."
        )
        user.role = "user"
        assistant.role = "assistant"
        turns += [user, assistant]
    ids = [ack.record_id for ack in memory.scope(scope_name).ingest(turns)]
    return {f"Where would the {thing} be kept?": ids[2 * n : 2 * n + 2] for n, thing in enumerate(things)}


def test_a_ranker_is_adopted_only_if_it_wins_and_is_put_back_if_it_then_loses(server, memory, new_tenant):
    scope = memory.scope("a")
    ids_by_query = store_exchanges(memory, "a", THINGS)
    unseen_query = "Where would the trumpet be kept?"
    _, unseen_reply_id = store_exchanges(memory, "b", ["trumpet"])[unseen_query]

    def prefers_the_assistant():
        return memory.scope("b").recall(unseen_query, reinforce=False).evidence[0].record_id == unseen_reply_id

    assert memory.tune().explanation.endswith("0 of the 30 questions needed have a helpful record.")

    # Random marks teach nothing.
    generator = random.Random(0)
    picks = {
        query: generator.choice(scope.recall(query, budget=200, reinforce=False).evidence) for query in ids_by_query
    }
    for query, pick in picks.items():
        scope.feedback(query, helpful=pick)
    assert memory.tune().outcome == "kept"
    assert not prefers_the_assistant()

    # Marks that always favour the assistant do.
    for query, (user_id, assistant_id) in ids_by_query.items():
        stray_pick = {picks[query].record_id} - {user_id, assistant_id}
        scope.feedback(query, helpful=assistant_id, wrong=user_id, withdrawn=stray_pick)
    assert memory.tune(preview=True).outcome == "adopted"
    assert not prefers_the_assistant()
    adoption = memory.tune()
    assert (adoption.outcome, adoption.questions) == ("adopted", 36)
    assert adoption.p_value < 0.05
    assert prefers_the_assistant()
    assert memory.tune().outcome == "kept"

    with server.connect(key=new_tenant()) as other_tenant:
        store_exchanges(other_tenant, "b", ["trumpet"])
        assert other_tenant.scope("b").recall(unseen_query).evidence[0].role == "user"

    # Now the user's own words are wanted, from among many replies.
    for thing in THINGS[:8]:
        replies = [f"assistant: The {thing} went to hall {n}." for n in range(6)]
        turns = conversation(thing, f"user: I lent the {thing} to Bo.", *replies)
        for turn in turns:
            turn.role = turn.speaker
        user_id = memory.scope("c").ingest(turns)[0].record_id
        memory.scope("c").feedback(f"Who has the {thing} now?", helpful=user_id)
    rollback = memory.tune()
    assert (rollback.outcome, rollback.questions) == ("rolled_back", 8)
    assert "McNemar" in rollback.explanation
    assert not prefers_the_assistant()
    assert memory.tune().outcome == "kept"
    assert [event.action for event in memory.audit()][:2] == ["ranker.rolled_back", "ranker.adopted"]


def test_tuning_needs_a_key_that_reaches_every_scope(server, memory):
    key = memory.create_key(permissions=["admin"], scopes=["a*"]).secret
    with server.connect(key=key) as narrow, pytest.raises(PermissionDeniedError, match="every scope"):
        narrow.tune(reset=True)


def test_a_tuned_ranker_gives_no_weight_to_a_signal_that_it_was_fitted_without(tmp_path):
    def signals_that_count():
        with Memory.open(tmp_path, mechanisms="none") as memory:
            memory.scope("s").remember("The pump leaks.", external_id="1")
            return {signal.name for signal in memory.scope("s").recall("pump", explain=True).evidence[0].signals}

    assert signals_that_count() > {"words"}
    with contextlib.closing(sqlite3.connect(tmp_path / "quoth.db")) as database, database:
        database.execute("UPDATE tenants SET ranker = ?", ['{"turn": {"words": 1}, "standalone": {"words": 1}}'])
    assert signals_that_count() == {"words"}
