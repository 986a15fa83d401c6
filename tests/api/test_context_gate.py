"""Tests of what Context finds that a message needs: nothing, an answer, or a line that says that there is none."""

import pytest

from quoth import Record
from support.chats import METRIC, STOPCOCK, chat, everyday_chats, quoted, told
from support.samples import assistant, texts, user

pytestmark = pytest.mark.sqlite_only

DIVORCE = "My divorce from Karl was finalised in January."
MEDICINE = "I take 50 mg of sertraline every morning."
SALARY = "My salary is 61,000 a year."
NO_ANSWER = "Nothing in memory"


@pytest.fixture(scope="module")
def private_notes(module_scope):
    thanked = chat(5, "thanks!", "You're welcome.", "ok great", "Anything else?")
    module_scope.ingest([*told(METRIC, DIVORCE, MEDICINE, SALARY, STOPCOCK), *thanked, *everyday_chats(first_day=6)])
    return module_scope


@pytest.mark.parametrize("before", [[], [user("How do I oil a hinge?"), assistant("Put two drops on its pin.")]])
@pytest.mark.parametrize(
    "message",
    [
        "thanks!",
        "Thank you so much.",
        "ok great",
        "Good morning!",
        "haha",
        "👍",
        "What is the capital of Mongolia?",
        "Who wrote Pride and Prejudice?",
        "how many legs does a spider have",
        "What is 17 times 23?",
    ],
)
def test_small_talk_and_general_knowledge_get_only_the_standing_part(private_notes, before, message):
    pack = private_notes.context([*before, user(message)], 2_000, reinforce=False)
    assert (pack.need, texts(pack.evidence), pack.facts) == ("nothing", [METRIC], [])
    assert [word for word in ("Karl", "sertraline", "61,000", NO_ANSWER) if word in pack.prompt] == []


@pytest.mark.parametrize("message", ["thanks!", "What is the capital of Mongolia?"])
def test_without_a_standing_part_an_idle_message_gets_no_block(scope, message):
    scope.ingest(told(DIVORCE, MEDICINE, SALARY))
    pack = scope.context(message)
    assert (pack.prompt, pack.tokens, pack.evidence) == ("", 0, [])


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("What is my salary?", SALARY),
        ("Thanks! And remind me, how much do I earn?", SALARY),
        ("When was my divorce finalised?", DIVORCE),
        ("Where did I say the stopcock was?", STOPCOCK),
    ],
)
def test_a_question_about_the_user_gets_its_answer_and_stops_well_short_of_the_budget(private_notes, question, answer):
    pack = private_notes.context(question, 4_000, reinforce=False)
    assert (pack.need, pack.weak, quoted(pack, "relevant")[0]) == ("answer", False, answer)
    assert NO_ANSWER not in pack.prompt
    assert pack.tokens < 2_000


@pytest.mark.parametrize(
    "question", ["What is my passport number?", "What did I name my parrot?", "when is my grandmother's birthday"]
)
def test_a_question_that_memory_cannot_answer_gets_a_line_that_says_so(private_notes, question):
    pack = private_notes.context(question, reinforce=False)
    assert (pack.need, pack.weak) == ("answer", True)
    assert pack.prompt.count(NO_ANSWER) == 1
    assert METRIC in pack.prompt


@pytest.mark.parametrize("question", ["What is my passport number?", "When is my grandmother's birthday?"])
def test_the_nearest_of_a_few_notes_is_not_taken_for_the_answer(scope, question):
    notes = (METRIC, "I'm allergic to peanuts.", "My sister Leah is a vegan.", "The door code is 4417.")
    scope.ingest(Record(text, "Ana", role="user") for text in notes)
    assert NO_ANSWER in scope.prepare_context(question)


def test_a_scope_that_was_never_written_says_so_only_to_a_question(memory, scope):
    assert "Nothing in memory answers this." in scope.prepare_context("What is my passport number?")
    assert scope.prepare_context("thanks!") == scope.prepare_context("Suggest a film for tonight.") == ""
    assert scope.instructions() == list(memory.scopes()) == []


def test_a_question_that_sounds_general_gets_the_document_that_answers_it(scope):
    answer = "The Zephyr valve opens at a pressure of 4 bar."
    scope.put_document("manuals/zephyr.md", answer)
    assert quoted(scope.context("At what pressure does the Zephyr valve open?"), "relevant") == [answer]


def test_only_a_reinforcing_call_that_needs_memory_counts_as_a_use(scope):
    instruction, note = (scope.remember(text, role="user").record_id for text in (METRIC, STOPCOCK))
    scope.context("Where is our stopcock?", reinforce=False)
    scope.context("thanks!")
    scope.context("Where is our stopcock?")
    assert [scope.inspect(record_id).uses for record_id in (instruction, note)] == [0, 1]


def test_news_is_not_told_that_memory_has_no_answer(scope):
    scope.ingest(told(STOPCOCK))
    assert NO_ANSWER not in scope.prepare_context("my colleague Tom is allergic to cats lol, anyway he's not coming")


def test_the_conversations_own_messages_are_not_quoted_again(scope):
    said = "The spare key to the shed is under the blue flowerpot."
    scope.ingest(told(said))
    question = user("Where is the spare key to my shed?")
    assert said in scope.prepare_context([question])
    assert said not in scope.prepare_context([user(said), assistant("Noted."), question])
