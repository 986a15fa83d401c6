"""`context`, `prepare_context` and standing instructions, as an agent's loop uses them."""

from datetime import timedelta

import pytest

from quoth import AsyncMemory, InvalidRequestError, NotFoundError, Record
from support.samples import MONDAY, assistant, conversation, filler, texts, user

METRIC = "Always answer in metric units."
ALLERGY = "I'm allergic to peanuts and shellfish."
SALARY = "My salary is 61,000 a year."
STOPCOCK = "The stopcock is behind the dryer."


def chat_through_the_loop(scope, *said, **fields):
    """Hold one conversation as the guide to agents does, and return the memory block of each turn."""
    messages = []
    blocks = []
    for text in said:
        messages.append(user(text))
        blocks.append(scope.prepare_context(messages, budget=800))
        messages.append(assistant("Noted."))
        scope.remember_turn(messages, wait=True, **fields)
    return blocks


@pytest.mark.parametrize("speaker", ["Alice", None])
def test_the_documented_loop_works_from_its_first_turn_without_an_owner(scope, speaker):
    first_block, *_ = chat_through_the_loop(scope, METRIC, ALLERGY, SALARY, speaker=speaker, session="chat-1")
    assert first_block == ""
    assert texts(scope.records(role="user")) == [METRIC, ALLERGY, SALARY]

    request, thanks = chat_through_the_loop(scope, "A recipe for satay?", "Thanks!", speaker=speaker, session="chat-2")
    assert [text in request for text in (METRIC, ALLERGY)] == [True, True]
    assert [text in thanks for text in (METRIC, ALLERGY, SALARY)] == [True, False, False]


def test_each_quote_says_where_it_stands_and_why(scope):
    scope.ingest(Record(text, role="user") for text in (METRIC, ALLERGY))
    pack = scope.context("Give me a recipe for satay sauce.")
    assert [(quote.text, quote.part, quote.reason) for quote in pack.evidence] == [
        (METRIC, "instructions", "instruction"),
        (ALLERGY, "constraints", "constraint"),
    ]
    assert all(quote.is_relevant for quote in pack.evidence)
    assert pack.need == "background"


def test_prepare_context_gives_the_prompt_of_context_within_800_tokens(scope):
    scope.ingest(filler(200))
    question = "What did I note about the ladder, the violin, the kettle and the garden?"
    pack = scope.context(question, reinforce=False)
    assert 0 < pack.tokens <= 800
    assert scope.prepare_context(question, reinforce=False) == pack.prompt
    assert 0 < scope.context(question, 100).tokens <= 100


@pytest.mark.parametrize("messages", [[], [assistant("Good morning.")], [{"role": "system", "content": STOPCOCK}]])
def test_a_conversation_without_the_user_gets_only_the_standing_part(scope, messages):
    scope.ingest([Record(METRIC, role="user"), Record(STOPCOCK, role="user")])
    assert texts(scope.context(messages).evidence) == [METRIC]
    assert METRIC in scope.prepare_context(messages)


@pytest.mark.parametrize(
    "messages",
    [
        [user("Hello."), assistant("Hello.")] * 5_000 + [user("Where is the stopcock?")],
        [user("𝄞" * 1_000_000), assistant("𝄞" * 1_000_000)] * 10 + [user("Where is the stopcock?")],
        [user(f"Where is the stopcock? {' ' * 20_000_000} Where is the stopcock?")],
        [user("Where is the stopcock?")] + [assistant("Still looking.")] * 5_000,
        [user("Half an emoji, \ud83d, and a \0."), assistant("Pardon?"), user("Where is the stopcock?")],
    ],
    ids=["many messages", "a huge history", "a huge message", "a long tool loop", "broken text earlier"],
)
def test_no_conversation_is_too_large_or_too_rough_to_answer(scope, messages):
    scope.remember(STOPCOCK)
    assert STOPCOCK in scope.prepare_context(messages)


def test_a_follow_up_finds_what_the_message_before_was_about(scope):
    scope.remember_turn("The boiler was last serviced by Okafor and Sons.", wait=True)
    scope.remember_turn("Our neighbours keep bees. " * 8, wait=True)
    messages = [user("Has the boiler been serviced?"), assistant("Yes."), user("By whom?")]
    assert "Okafor" in scope.prepare_context(messages, 64)


def test_resume_gives_the_end_of_the_latest_session_or_of_a_named_one(scope):
    scope.ingest(conversation("shed", "Ann: The shed needs a second coat."))
    scope.ingest(conversation("tax", "Ann: The tax return is half done.", start=MONDAY + timedelta(days=1)))
    assert [quote.session for quote in scope.context(resume=True).evidence] == ["tax"]
    assert [(quote.session, quote.reason) for quote in scope.context(resume="shed").evidence] == [
        ("shed", "last_session")
    ]


def test_a_bad_option_is_refused_by_name(scope):
    for resume in ("", 3):
        with pytest.raises(InvalidRequestError, match="resume must be True"):
            scope.context("Hello.", resume=resume)
    with pytest.raises(InvalidRequestError, match="budget"):
        scope.context("Hello.", 1)
    with pytest.raises(TypeError, match="'limit'"):
        scope.context("Hello.", limit=3)


async def test_several_scopes_are_drawn_on_together_and_no_others(memory):
    async_memory = AsyncMemory(memory)
    for name in ("ann", "team", "bo"):
        await async_memory.scope(name).remember_turn(f"The code word of {name} is quince.", source=name, wait=True)

    question = "What is our code word?"
    pack = await async_memory.context(question, scopes=["ann", "team"], explain=True)
    assert {quote.scope for quote in pack.evidence} == {"ann", "team"}
    assert {bool(quote.signals) for quote in pack.evidence if quote.part == "relevant"} == {True}

    block = await async_memory.prepare_context(question, scopes=["ann", "team"], source="team")
    assert [f"word of {name}" in block for name in ("ann", "team", "bo")] == [False, True, False]


def test_an_instruction_is_listed_until_it_is_dismissed_and_its_record_stays(scope):
    ack = scope.remember(METRIC, role="user", speaker="Ann", time=MONDAY)
    (instruction,) = scope.instructions()
    assert (instruction.text, instruction.record_id, instruction.speaker) == (METRIC, ack.record_id, "Ann")
    assert (instruction.time, instruction.pinned) == (MONDAY, False)

    scope.dismiss_instruction(instruction)
    assert scope.instructions() == []
    assert texts(scope.records()) == [METRIC]

    scope.dismiss_instruction(instruction.id, undo=True)
    assert scope.instructions() == [instruction]
    with pytest.raises(NotFoundError):
        scope.dismiss_instruction("0" * 28)
