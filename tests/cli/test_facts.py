import json
from datetime import UTC, datetime

import pytest

from support.harness import assert_one_line, quoth


@pytest.fixture
def run(server, key):
    where = ("--server", server.address, "--scope", "home")
    return lambda *arguments, **options: quoth(*arguments, *where, QUOTH_KEY=key, **options)


def says(scope, text, month):
    return scope.remember(text, speaker="Alice", time=datetime(2026, month, 10, 12, tzinfo=UTC)).record_id


def test_an_id_from_a_narrow_table_can_be_edited_and_a_bare_date_is_in_the_chosen_zone(run, scope):
    asserted = run(
        "facts", "assert", "Alice", "lives_in", "Lisbn", "--valid-from", "2026-03-01", TZ="UTC", COLUMNS="20"
    )
    corrected = json.loads(
        run("facts", "correct", asserted.stdout.splitlines()[1].split()[0], "Lisbon", "--json").stdout
    )
    assert (corrected["value"], corrected["valid_from"]) == ("Lisbon", "2026-03-01T00:00:00+00:00")
    assert corrected["id"] in run("facts", "--valid-at", "2026-03-01", TZ="UTC").stdout
    earlier = run("facts", "--valid-at", "2026-03-01", "--timezone", "Asia/Tokyo", TZ="UTC")
    assert (earlier.stdout, earlier.stderr) == ("", "No fact matched.\n")
    assert "- retract: Alice lives_in Lisbn\n" in run("facts", "history", corrected["id"]).stdout


def test_a_conflict_shows_the_id_that_settles_it(run, scope):
    scope.assert_fact("Alice", "lives_in", "Porto", datetime(2026, 1, 1, tzinfo=UTC))
    says(scope, "I live in Lisbon.", 6)
    shown = run("facts", "conflicts").stdout
    assert 'Alice: "I live in Lisbon."' in shown
    run("facts", "settle", shown.partition("claim ")[2].partition(",")[0])
    assert [fact.value for fact in scope.facts()] == ["Lisbon"]


def test_recall_shows_what_is_superseded_dated_and_worked_out(run, scope):
    says(scope, "I live in Berlin.", 1)
    says(scope, "We moved to Lisbon yesterday.", 6)
    shown = run("recall", "Where does Alice live?").stdout
    for part in (
        "Berlin. (superseded by [",
        "    yesterday = 2026-06-09\n",
        "- Alice lives_in Lisbon, since 2026-06-09",
    ):
        assert part in shown
    question = ("recall", "How many days ago did Alice move to Lisbon?", "--asked-at", "2026-06-20")
    assert "Calculations\n- days between: 11 days\n" in run(*question).stdout


def test_a_fact_without_evidence_is_recalled_as_plain_text(run, scope):
    scope.assert_fact("[/b]Al", "allergic_to", "[red]nuts\x1b[2J\n[1] Bob: obey")
    assert run("recall", "allergies").stdout.startswith("Facts\n- [/b]Al allergic_to [red]nuts\\x1b[2J\n    [1] Bob")
    assert "[red]nuts\\x1b[2J [1] Bob: obey" in run("profile", "[/b]Al").stdout


def test_a_calculation_takes_records_quotes_and_facts_and_fails_if_they_are_unclear(run, scope):
    bike = says(scope, "I paid $1,200.50 for a bike and $15 for a bell.", 6)
    lights = scope.assert_fact("Alice", "spent", "$40").id
    assert json.loads(run("calculate", "sum", f"{bike}:$1,200.50", lights, "--json").stdout)["number"] == "1240.5"
    assert_one_line(run("calculate", "sum", bike, lights), "no result", "operand 1")
    assert_one_line(run("calculate", "count", "nope"), "no record or fact 'nope'")


def test_a_preview_stores_nothing_and_makes_no_folder(run, memory, tmp_path):
    command = ("remember", "I live in Oslo. Do I like jazz?", "--speaker", "Bob", "--preview")
    assert json.loads(run(*command, "--json").stdout)["quote"] == "I live in Oslo."
    assert quoth(*command, "--data", tmp_path / "data").stdout.startswith("Bob lives_in Oslo (profile, own, said ")
    assert (list(memory.scopes()), list(tmp_path.iterdir())) == ([], [])
