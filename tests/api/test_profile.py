"""Tests of whose profile a scope gives when no entity is named."""

from datetime import timedelta

import pytest

from quoth import Record
from support.samples import MONDAY

FIRST_TURN = [
    {"role": "user", "content": "I live in Lisbon."},
    {"role": "assistant", "content": "I live in a data centre."},
]


def homes(profile):
    return [(fact.subject, fact.value) for fact in profile.facts]


def import_chat(scope, **home_by_speaker):
    """Store a chat as an importer does, which gives everyone the role "user"."""
    fields = {"role": "user", "source": "whatsapp", "session": "friends", "time": MONDAY}
    scope.ingest(Record(f"I live in {home}.", speaker=name, **fields) for name, home in home_by_speaker.items())


@pytest.mark.parametrize("speaker", ["Alice", None])
def test_the_profile_is_the_users_from_the_first_turn_of_a_chat(scope, speaker):
    scope.remember_turn(FIRST_TURN, speaker=speaker, session="chat-1")
    profile = scope.profile()
    assert profile.entity == (speaker or "user")
    assert homes(profile) == [(profile.entity, "Lisbon")]


def test_the_profile_joins_what_the_user_wrote_with_and_without_a_name(scope):
    scope.remember("I live in Porto. I'm allergic to walnuts.", time=MONDAY - timedelta(days=400))
    scope.remember_turn(FIRST_TURN, speaker="Alice", session="chat-1", wait=True)
    assert homes(scope.profile()) == [("Alice", "Lisbon"), ("Alice", "walnuts")]
    assert sorted(homes(scope.profile("user"))) == [("user", "Porto"), ("user", "walnuts")]


@pytest.mark.parametrize("others", [{"Bob": "Oslo"}, {"Bob": "Oslo", "Cy": "Turin"}])
def test_nobody_in_an_imported_chat_is_taken_for_the_user(scope, others):
    import_chat(scope, **others)
    assert scope.profile().prompt == ""

    scope.remember_turn(FIRST_TURN, speaker="Alice", session="chat-1", wait=True)
    assert homes(scope.profile()) == [("Alice", "Lisbon")]


def test_the_profile_is_of_whoever_the_scope_is_named_after_unless_it_has_an_owner(memory):
    scope = memory.scope("bob")
    import_chat(scope, Bob="Oslo", Cy="Turin")
    assert homes(scope.profile()) == [("Bob", "Oslo")]

    scope.set_owner("Cy")
    assert homes(scope.profile()) == [("Cy", "Turin")]
    scope.set_owner("Dee")
    assert (scope.profile().entity, scope.profile().facts) == ("Dee", [])
