"""Tests the console's pages for facts, conflicts, commitments, consolidation and forgetting in a real browser."""

from datetime import timedelta

from playwright.sync_api import expect

from support.samples import MONDAY, PUMP, conversation


def test_an_entity_has_its_facts_on_an_axis_as_known_at_any_time_and_its_neighbours(console, scope):
    scope.remember("I live in Berlin.", speaker="Alice", time=MONDAY)
    scope.remember("We moved to Lisbon last week.", speaker="Alice", time=MONDAY + timedelta(days=100))
    console.open("knowledge")
    facts = console.field("Facts over time")
    expect(facts.get_by_role("link")).to_have_text(["lives in Berlin", "lives in Lisbon"])

    berlin, lisbon = facts.locator(".span").all()
    assert berlin.get_attribute("x2") == lisbon.get_attribute("x1")

    console.field("Step through what it learned").press("Home")
    expect(console.main).to_contain_text("Nothing was known yet")
    console.field("Step through what it learned").press("ArrowRight")
    expect(facts.get_by_role("link")).to_have_text(["lives in Berlin"])

    console.field("As known on").fill("2020-01-01")
    expect(console.main).to_contain_text("Nothing was known yet")
    console.field("As known on").fill("")
    expect(facts.get_by_role("link")).to_have_count(2)

    console.main.locator(".graph").get_by_role("link", name="Lisbon").click()
    console.follow("Alice lives in Lisbon", facts)
    expect(console.main.locator("blockquote").first).to_have_text("We moved to Lisbon last week.")


def test_a_fact_is_stated_corrected_retracted_and_deleted(console, scope):
    console.open("knowledge", scope="home")
    console.press("State a fact")
    form = {"Subject": "Ana", "Predicate": "lives in", "Value": "Faro", "True since": "2020-01-01"}
    for label, value in form.items():
        console.field(label).fill(value)
    console.confirm("State it")
    console.follow("lives in Faro")
    console.press("Correct")
    console.press("Save")
    expect(console.dialog).to_contain_text("Nothing has changed")

    console.field("Value").fill("Porto")
    console.confirm("Save")
    assert [fact.value for fact in scope.facts()] == ["Porto"]
    expect(console.main.get_by_role("heading", level=1)).to_have_text("Entities")

    console.follow("lives in Porto")
    console.press("Retract")
    console.field("It ended on").fill("2021-01-01")
    console.confirm("Retract")
    expect(console.field("Facts over time")).to_contain_text("1 Jan 2020 to 1 Jan 2021")

    console.follow("lives in Porto")
    console.press("Delete")
    console.confirm("Delete for good")
    assert "Porto" not in [fact.value for fact in scope.facts(valid_at=MONDAY.replace(year=2020))]


def test_a_fact_that_was_never_true_is_found_as_once_known_and_deleted(console, scope):
    scope.assert_fact("Ana", "works_at", "Orbis")
    retracted = scope.assert_fact("Ana", "likes", "quince")
    scope.retract_fact(retracted.id)
    console.open("knowledge", entity="Ana", known=retracted.recorded_at.isoformat())
    console.follow("likes quince")
    expect(console.main.locator(".feature .badge")).to_have_text("retracted")
    expect(console.main.get_by_role("button")).to_have_text(["Delete"])

    console.press("Delete")
    console.confirm("Delete for good")
    assert [fact.value for fact in scope.facts(known_at=retracted.recorded_at)] == ["Orbis"]


def test_a_doubt_is_answered_and_a_wrong_ending_undone(console, scope):
    scope.assert_fact("Ana", "diet", "vegetarian", MONDAY)
    scope.remember("I'm vegetarian.", speaker="Rui", time=MONDAY)
    for speaker in ("Ana", "Rui"):
        scope.remember("I eat meat again now.", speaker=speaker, time=MONDAY + timedelta(days=60))
    console.open("knowledge", entity="Ana")
    expect(console.field("Facts over time")).to_contain_text("possibly out of date")
    console.follow("diet vegetarian", console.field("Facts over time"))
    expect(console.main.locator("blockquote").first).to_have_text("I eat meat again now.")
    console.press("It still holds")
    console.confirm("State it again")
    assert scope.facts(possibly_out_of_date=True) == []

    console.open("knowledge", entity="Rui")
    console.follow("diet vegetarian", console.field("Facts over time"))
    expect(console.main).to_contain_text("Last stated")
    console.press("Undo this ending")
    console.confirm("Undo")
    assert [fact.value for fact in scope.facts(subject="Rui", predicate="diet")] == ["vegetarian"]


def test_a_conflict_is_settled_and_a_commitment_resolved(console, scope):
    scope.assert_fact("Ana", "works_at", "Orbis", MONDAY - timedelta(days=30))
    scope.ingest(conversation("call", "Ana: I work at Harbour Labs.", "Rui: I'll send the report by Friday."))
    console.open("knowledge/conflicts")
    console.press("This one is right", console.main.locator(".side").filter(has_text="Harbour Labs"))
    console.confirm("Settle")
    expect(console.main).to_contain_text("Nothing is contested")
    assert [fact.value for fact in scope.facts(subject="Ana")] == ["Harbour Labs"]

    console.follow("Commitments")
    expect(console.row("send the report")).to_contain_text("6 Mar 2026 overdue")
    console.press("Resolve")
    expect(console.main).to_contain_text("Nothing is owed")
    assert scope.commitments() == []

    console.field("Show").select_option("Resolved")
    expect(console.row("send the report")).to_contain_text("Reopen")


def test_consolidation_is_previewed_and_gives_summaries_with_sources_and_links(console, scope):
    first, *_ = scope.ingest(conversation("pump", *(f"Ana: {text}" for text in PUMP)))
    console.open("knowledge/consolidation")
    console.press("Preview")
    expect(console.main).to_contain_text("take in 4 new records, and write 1 summary")
    assert list(scope.summaries()) == []

    console.press("Consolidate now")
    console.confirm("Consolidate")
    expect(console.main.get_by_role("heading", level=1)).to_have_text("Summaries")
    console.main.get_by_text("4 sources").click()
    expect(console.main.locator(".citation blockquote")).to_have_text(list(PUMP))

    console.open("records/record", id=first.record_id)
    console.follow(PUMP[1])
    expect(console.main.locator(".feature blockquote")).to_have_text(PUMP[1])


def test_forgetting_is_previewed_done_and_undone(console, scope):
    faded, pinned = scope.ingest(conversation("call", "Ana: The kettle looks fine.", "Ana: The ladder was lent out."))
    scope.pin([pinned.record_id])
    console.open("knowledge/forgetting")
    console.press("Preview")
    expect(console.main).to_contain_text("Nothing has faded")

    console.field("As of").fill("2100-01-01")
    console.press("Preview")
    expect(console.main.locator(".citation blockquote")).to_have_text(["The kettle looks fine."])
    assert not scope.get(faded.record_id).archived

    console.press("Archive them now")
    console.confirm("Archive")
    assert scope.get(faded.record_id).archived
    expect(console.main).to_contain_text("See what would be archived")

    console.press("Undo the last")
    console.confirm("Undo")
    assert not scope.get(faded.record_id).archived
