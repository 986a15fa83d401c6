"""Tests that "what do you know about me?" gets a profile of the user, in a scope that has no owner."""

import pytest

from quoth import Record
from support.chats import ALLERGY, everyday_chats, told
from support.samples import MONDAY, texts

pytestmark = pytest.mark.sqlite_only

ABOUT_THE_USER = ("I live in Lisbon.", "I work as a nurse.", "I have two daughters.", "I love jazz.", ALLERGY)
QUESTION = "What do you know about me?"


@pytest.fixture(scope="module")
def long_history(module_scope):
    friend = Record("I live in Oslo.", "Bob", role="user", source="whatsapp", session="friends", time=MONDAY)
    machine = Record("I live in a data centre.", role="assistant", session="day-0", time=MONDAY)
    pasted = told('Translate this into Italian: "I am a pilot and I live in Tangier."', first_day=5)
    module_scope.ingest([*told(*ABOUT_THE_USER), friend, machine, *pasted, *everyday_chats(first_day=6)])
    return module_scope


@pytest.mark.parametrize(
    "question", [QUESTION, "tell me everything you remember about me", "What have you learned about me so far?"]
)
def test_the_profile_has_what_the_user_said_of_themselves_and_nobody_elses_words(long_history, question):
    pack = long_history.context(question, 400, reinforce=False)
    assert (pack.need, pack.weak) == ("profile", False)
    assert {quote.text for quote in pack.evidence if quote.reason == "profile"} >= set(ABOUT_THE_USER)
    assert [word for word in ("Oslo", "data centre", "Tangier") if word in pack.prompt] == []


@pytest.mark.parametrize("speaker", ["Alice", None])
def test_there_is_a_profile_from_the_first_turn(scope, speaker):
    assert "nothing about the user" in scope.prepare_context(QUESTION)

    scope.ingest(told("I live in Lisbon.", speaker=speaker))
    pack = scope.context(QUESTION)
    assert texts(pack.evidence) == ["I live in Lisbon."]
    assert "nothing about the user" not in pack.prompt


def test_a_profile_does_not_give_an_old_home_as_the_present_one(scope):
    scope.ingest(told("I live in Berlin.", "I live in Lisbon now."))
    current = [quote.text for quote in scope.context(QUESTION).evidence if not quote.superseded]
    assert current == ["I live in Lisbon now."]
