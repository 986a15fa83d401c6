"""Tests that a request gets the constraint that its answer could break, though the two share no word."""

import pytest

from quoth import Record
from support.chats import ALLERGY, SATAY, chat, everyday_chats, quoted, told
from support.samples import MONDAY, assistant, user

pytestmark = pytest.mark.sqlite_only

WHEELCHAIR = "I use a wheelchair, so I can't manage stairs."
WARFARIN = "I take warfarin every day."
COELIAC = "My son has coeliac disease."


@pytest.fixture(scope="module")
def long_history(module_scope):
    module_scope.ingest([*told(ALLERGY, WHEELCHAIR, WARFARIN, COELIAC), *everyday_chats(first_day=4)])
    return module_scope


@pytest.mark.parametrize(
    ("message", "constraint"),
    [
        ("A recipe for satay sauce?", ALLERGY),
        ("Order us some Thai", ALLERGY),
        ("A cake for Sunday?", ALLERGY),
        ("what should i cook tonight", ALLERGY),
        ("Suggest some snacks for a long drive.", ALLERGY),
        ("Find me a hotel in Rome for the weekend.", WHEELCHAIR),
        ("Plan a day of sightseeing in Edinburgh for me.", WHEELCHAIR),
        ("What can I take for a headache?", WARFARIN),
        ("Which painkiller should I buy for my sore back?", WARFARIN),
        ("Give me ideas for the kids' packed lunches.", COELIAC),
    ],
)
def test_a_request_gets_its_constraint_from_among_200_turns(long_history, message, constraint):
    pack = long_history.context(message, 500, reinforce=False)
    assert constraint in quoted(pack, "constraints")
    assert pack.prompt.count(constraint) == 1


def test_a_go_ahead_gets_the_constraint_of_what_was_proposed(long_history):
    messages = [user("I'm hungry."), assistant("Shall I order you a Thai curry for dinner?"), user("Yes please")]
    assert ALLERGY in quoted(long_history.context(messages, reinforce=False), "constraints")


@pytest.mark.parametrize("message", ["Fix the off-by-one error in my Python loop.", "Rename this git branch to main."])
def test_a_request_that_could_break_no_constraint_gets_none(long_history, message):
    assert quoted(long_history.context(message, reinforce=False), "constraints") == []


@pytest.mark.parametrize(
    "constraint",
    [
        "Peanuts send me into anaphylactic shock.",
        "i cant eat nuts, they make my throat swell up",
        "My daughter has a severe peanut allergy.",
        "I've been vegan for ten years.",
    ],
)
def test_a_constraint_is_found_however_it_is_worded(scope, constraint):
    scope.ingest(told(constraint))
    assert quoted(scope.context(SATAY), "constraints") == [constraint]


def test_of_a_long_message_only_the_constraint_is_quoted(scope):
    news = "The train was late again this morning, and the meeting had started by the time that it pulled in. "
    scope.ingest(told(f"{news * 2}{ALLERGY} {news}"))
    assert quoted(scope.context(SATAY), "constraints") == [ALLERGY]


def test_a_constraint_that_is_said_often_is_quoted_once(scope):
    scope.ingest(told(*[ALLERGY] * 5))
    assert scope.context(SATAY).prompt.count(ALLERGY) == 1


def test_a_constraint_never_comes_without_the_words_that_ended_it(scope):
    ended = "Turns out I'm not allergic to peanuts after all."
    scope.ingest(told("I'm allergic to peanuts.", ended))
    prompt = scope.context(SATAY).prompt
    assert ended in prompt or "peanuts" not in prompt


def test_a_corrected_constraint_comes_with_its_correction(scope):
    scope.ingest(told("I'm allergic to kiwi.", "Sorry, I meant mango, not kiwi"))
    assert "mango" in scope.prepare_context(SATAY)


def test_a_question_about_constraints_is_not_one(scope):
    scope.ingest(told("A beetroot tart. Is there anything you can't eat?"))
    assert quoted(scope.context(SATAY), "constraints") == []


def test_another_persons_constraint_comes_only_when_the_message_names_them(scope):
    walnuts = "I'm allergic to walnuts."
    scope.ingest(
        [*chat(0, "Hello.", "Hello, Ann.", speaker="Ann"), *chat(1, "Good morning.", "Good morning.", speaker="Ann")]
    )
    scope.ingest([Record(walnuts, "Tomas", role="user", source="whatsapp", session="friends", time=MONDAY)])
    assert quoted(scope.context("Suggest a cake for me to bake."), "constraints") == []
    assert quoted(scope.context("Suggest a cake for me to bake for Tomas."), "constraints") == [walnuts]
