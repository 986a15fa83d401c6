"""Tests the console's Recall page in a real browser."""

from datetime import timedelta

from playwright.sync_api import expect

from quoth import Record
from support.samples import MONDAY, filler


def quotes(console):
    return console.main.locator(".quote")


def test_a_question_gives_quotes_with_their_signals_the_exact_prompt_and_one_click_feedback(console, sample):
    question = "Where is the spare key?"
    sample.consolidate()  # Or the server may do it between the two recalls, and change the ranking.
    console.open("ask/recall")
    console.field("Budget in tokens").fill("200")
    console.field("Question").fill(question)
    with console.page.expect_request("**/Recall") as recall_request:
        console.page.keyboard.press("Enter")
    assert recall_request.value.post_data_json["passive"]

    console.press("Copy prompt")
    pack = sample.recall(question, budget=200, reinforce=False)
    assert console.clipboard() == pack.prompt
    relevant = [evidence.text for evidence in pack.relevant_evidence]
    expect(quotes(console).locator("blockquote")).to_have_text(relevant)
    console.main.get_by_text(f"Show {len(pack.evidence) - len(relevant)} less relevant").click()
    expect(quotes(console)).to_have_count(len(pack.evidence))
    for number, evidence in enumerate(pack.evidence, 1):
        expect(console.main.locator(f".quote[data-number='{number}'] blockquote")).to_have_text(evidence.text)

    tin = quotes(console).filter(has_text="blue tin")
    expect(tin).to_contain_text("Tomas14 Apr 2026, 10:11")
    expect(tin.locator(".signals rect").first).to_be_visible()
    tin.locator("summary").click()
    expect(tin.get_by_role("rowheader", name="meaning", exact=True)).to_be_visible()

    record_id = next(evidence.record_id for evidence in pack.evidence if "blue tin" in evidence.text)
    after_first_press = (["Helpful"], [(question, "helpful")])
    after_second_press = ([], [])
    for pressed, verdicts in (after_first_press, after_second_press):
        console.press("Helpful", tin)
        expect(tin.get_by_role("button", pressed=True)).to_have_text(pressed)
        assert [(feedback.query, feedback.verdict) for feedback in sample.inspect(record_id).feedback] == verdicts

    other_id = next(evidence.record_id for evidence in pack.evidence if evidence.record_id != record_id)
    sample.feedback("Who has a key?", wrong=[record_id, other_id])
    sample.delete([other_id])
    sample.feedback(question, helpful=[record_id])
    console.open("records/record", id=record_id)
    console.press("Withdraw")
    expect(console.main.get_by_role("button", name="Withdraw")).to_have_count(0)
    expect(console.main).to_contain_text("Its question was erased")
    assert [(feedback.query, feedback.verdict) for feedback in sample.inspect(record_id).feedback] == [("", "wrong")]


def test_a_question_that_nothing_bears_on_says_so_and_shows_the_closest_on_request(console, sample):
    console.open("ask/recall", q="What is the boiling point of tungsten?", budget=200)
    expect(console.main).to_contain_text("Nothing that was said seems to bear on this")
    expect(quotes(console)).to_have_count(0)
    console.main.get_by_text("less relevant").click()
    expect(quotes(console).first).to_be_visible()


def test_a_quote_that_no_longer_holds_is_shown_with_what_replaced_it(console, sample):
    console.open("ask/recall", q="When did Alice say that she lives in Berlin?")
    expect(quotes(console).filter(has_text="I live in Berlin")).to_contain_text("no longer holds")
    expect(quotes(console).filter(has_text="moved to Lisbon").first).to_be_visible()


def test_copies_are_one_quote_that_says_how_often_and_when(console, scope):
    scope.ingest(Record("The nightly backup finished.", time=MONDAY + timedelta(days=days)) for days in range(3))
    console.open("ask/recall", q="Did the nightly backup finish?")
    expect(quotes(console)).to_contain_text(["said 3 times, 2 Mar 2026 to 4 Mar 2026"])
    expect(quotes(console)).to_have_count(1)


def test_a_quote_opens_in_its_conversation_with_its_span_highlighted(console, scope):
    # JavaScript counts each emoji twice, and the API once.
    long_text = f"🙂🙂🙂 {' '.join(note.text for note in filler(40))}\n\nThe stopcock is behind the boiler."
    scope.ingest(filler(20, session="house"))
    scope.remember(long_text, session="house")
    console.open("ask/recall", q="Where is the stopcock?", budget=300)
    quote = quotes(console).filter(has_text="stopcock")
    span = quote.locator("blockquote").text_content().removeprefix("…")
    console.follow("Open in conversation", quote)
    mark = console.main.locator("mark")
    expect(mark).to_be_in_viewport()
    assert mark.text_content() == span != long_text

    console.press("Show earlier")
    expect(console.main.locator(".turn")).to_have_count(21)
    console.page.go_back()
    expect(quote).to_be_visible()


def test_the_as_of_date_and_the_filters_shape_the_answer(console, sample):
    console.open("ask/recall", q="Where does Alice live?")
    facts = console.field("About this pack")
    expect(facts).to_contain_text("Alice lives in Lisbon")
    expect(quotes(console).filter(has_text="I live in Berlin")).to_contain_text("no longer holds")

    console.field("As of").fill("2026-04-01")
    console.press("Ask")
    expect(facts).to_contain_text("Alice lives in Berlin")

    console.main.get_by_text("Filters").click()
    console.field("Speaker").fill("Tomas")
    console.press("Ask")
    expect(console.main.get_by_text("Filters (1)")).to_be_visible()
    console.main.get_by_text("less relevant").click()
    expect(quotes(console).locator(".meta b")).to_have_text(["Tomas"] * 12)

    console.field("Tags").fill("none")
    console.press("Ask")
    expect(console.main).to_contain_text("No record passes these filters")
    console.open("ask/recall", q="Where does Alice live?", scope="hoem")
    expect(console.main).to_contain_text("This scope has no records")
