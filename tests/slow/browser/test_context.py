"""Tests the console's Context and Instructions pages in a real browser."""

import pytest
from playwright.sync_api import expect

from quoth import Record

INSTRUCTION = "Always answer in metric units."
ALLERGY = "I'm allergic to peanuts."
PIN = "The door code is 4417."
SISTER = "My sister Leah is a vegan."


@pytest.fixture
def known_user(scope):
    """The test's scope, with something for each part of a block."""
    acks = scope.ingest(Record(text, role="user", speaker="Ana") for text in (INSTRUCTION, ALLERGY, SISTER, PIN))
    scope.pin(acks[-1].record_id)
    return scope


def part(console, title):
    return console.main.locator("section").filter(has=console.page.get_by_role("heading", name=title, exact=True))


def ask(console):
    """Press Ask, wait for the answer, and return the messages that were sent as pairs of role and text."""
    with console.page.expect_request("**/Context") as request:
        console.press("Ask")
    console.settle()
    body = request.value.post_data_json
    assert body["passive"]
    return [(message["role"], message["content"]) for message in body["messages"]]


def test_a_message_shows_its_need_each_part_with_its_reasons_and_the_exact_prompt(console, known_user):
    message = "Give me a recipe for satay sauce."
    known_user.consolidate()  # Or the server may do it between the two calls, and change the ranking.
    console.open("ask")
    console.page.keyboard.type(f"{message}\n")
    expect(console.main.get_by_role("status")).to_have_text("This message needs whatever bears on it.")
    expect(part(console, "Standing instructions").locator("blockquote")).to_have_text([INSTRUCTION])
    expect(part(console, "Pinned").locator("blockquote")).to_have_text([PIN])
    allergy = part(console, "Constraints").locator(".quote").filter(has_text=ALLERGY)
    expect(allergy).to_contain_text("A constraint that a reply could break")
    expect(allergy).to_contain_text("% relevant")

    pack = known_user.context(message, reinforce=False)
    for number, evidence in enumerate(pack.evidence, 1):
        expect(console.main.locator(f".quote[data-number='{number}'] blockquote")).to_have_text(evidence.text)
    console.main.get_by_text("Show the exact text").click()
    assert console.field("Prompt").text_content() == pack.prompt


def test_earlier_messages_are_added_edited_removed_and_kept_in_the_address(console, known_user):
    console.open("ask", q="Who is Leah?")
    console.press("Follow up")
    console.page.keyboard.type("Leah is\nyour sister.")
    console.field("Message").fill("And what about her diet?")
    exchange = [("user", "Who is Leah?"), ("assistant", "Leah is\nyour sister.")]
    assert ask(console) == [*exchange, ("user", "And what about her diet?")]
    expect(console.main.locator(".quote").filter(has_text=SISTER)).to_be_visible()
    expect(console.main.get_by_role("button", name="Helpful")).to_have_count(0)

    console.page.reload()
    console.settle()
    console.main.get_by_role("button", name="Remove").first.click()
    console.field("Earlier message").fill("Hello.")
    console.press("Add an earlier message")
    console.page.keyboard.type("Ask me anything.")
    console.field("Said by").last.select_option("assistant")
    console.press("Add an earlier message")  # One that is left blank is not sent.
    assert ask(console)[:-1] == [("assistant", "Hello."), ("assistant", "Ask me anything.")]


def test_an_empty_block_says_why_and_leads_to_a_recall(console, scope):
    scope.remember(SISTER, role="user")
    console.open("ask", q="Thanks!")
    expect(console.main).to_contain_text("The block is emptyThis message needs nothing from memory.")
    console.follow("See what Recall finds")
    expect(console.field("Question")).to_have_value("Thanks!")

    console.open("ask", q="Thanks!", scope="hoem")
    expect(console.main).to_contain_text("This scope has no records")


def test_a_question_that_memory_cannot_answer_says_so(console, known_user):
    console.open("ask", q="What did I name my parrot?")
    expect(console.main).to_contain_text("Memory has no answer, and the block says so")


def test_an_instruction_and_a_pin_are_dismissed_and_brought_back(console, known_user):
    console.open("ask/instructions")
    for title, action, left in ("Standing instructions", "Dismiss", PIN), ("Pinned", "Unpin", INSTRUCTION):
        listed = part(console, title)
        console.press(action, listed)
        expect(listed.get_by_role("button", name="Undo")).to_be_focused()
        assert [instruction.text for instruction in known_user.instructions()] == [left]

        console.press("Undo", listed)
        expect(listed.get_by_role("button", name=action)).to_be_visible()
        assert [instruction.text for instruction in known_user.instructions()] == [INSTRUCTION, PIN]


def test_a_key_that_only_reads_sees_the_instructions_without_their_buttons(new_console, memory, known_user):
    console = new_console().sign_in(memory.mint_token(permissions=["read"]).secret)
    console.open("ask/instructions")
    expect(console.main.locator("blockquote")).to_have_text([INSTRUCTION, PIN])
    expect(console.main.get_by_role("button")).to_have_count(0)
