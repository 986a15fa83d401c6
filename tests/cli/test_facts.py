"""The commands about facts, and how a recall shows them."""

import json
import re
from datetime import UTC, datetime

import pytest

from support.command import assert_one_line, quoth


@pytest.fixture
def run(server, key):
    """Run a command against the scope `home` of the shared server, as a new tenant."""

    def run_command(*arguments, **options):
        return quoth(*arguments, "--server", server.address, "--scope", "home", QUOTH_KEY=key, **options)

    return run_command


def alice_says(scope, text, *, month):
    """Store something that Alice said on the 10th of a month in 2026, and return its record's id."""
    return scope.remember(text, speaker="Alice", time=datetime(2026, month, 10, 12, tzinfo=UTC)).record_id


def test_an_id_from_a_narrow_table_can_be_edited_and_a_bare_date_is_in_the_chosen_zone(run, scope):
    asserted = run(
        "facts", "assert", "Alice", "lives_in", "Lisbn", "--valid-from", "2026-03-01", TZ="UTC", COLUMNS="20"
    )
    first_row = asserted.stdout.splitlines()[1]
    fact_id = first_row.split()[0]

    corrected = json.loads(run("facts", "correct", fact_id, "Lisbon", "--json").stdout)
    assert (corrected["value"], corrected["valid_from"]) == ("Lisbon", "2026-03-01T00:00:00+00:00")
    assert corrected["id"] in run("facts", "--valid-at", "2026-03-01", TZ="UTC").stdout

    # In Tokyo that day began nine hours before the fact did.
    earlier = run("facts", "--valid-at", "2026-03-01", "--timezone", "Asia/Tokyo", TZ="UTC")
    assert (earlier.stdout, earlier.stderr) == ("", "No fact matched.\n")
    assert "- retract: Alice lives_in Lisbn\n" in run("facts", "history", corrected["id"]).stdout


def test_a_doubt_is_shown_with_its_later_words_until_it_is_answered(run, scope):
    fact = scope.assert_fact("Alice", "diet", "vegetarian", datetime(2026, 1, 1, tzinfo=UTC))
    alice_says(scope, "I work at Fenwick Labs.", month=2)
    record_id = alice_says(scope, "I eat meat again now.", month=3)
    assert run("facts").stdout.count("possibly out of date") == 1
    assert f'later: "I eat meat again now."  2026-03-10, record {record_id}' in run("facts", "doubts", TZ="UTC").stdout

    doubted = json.loads(run("facts", "doubts", "--json").stdout)
    assert (doubted["id"], doubted["possibly_out_of_date"], doubted["last_stated_at"]) == (fact.id, True, None)
    (words,) = doubted["later_words"]
    run("facts", "retract", fact.id, "--ended-at", words["time"])
    assert run("facts", "doubts").stderr == "No fact is in doubt.\n"


def test_a_conflict_shows_the_id_that_settles_it(run, scope):
    scope.assert_fact("Alice", "lives_in", "Porto", datetime(2026, 1, 1, tzinfo=UTC))
    alice_says(scope, "I live in Lisbon.", month=6)
    shown = run("facts", "conflicts").stdout
    assert 'Alice: "I live in Lisbon."' in shown

    claim_id = re.search(r"claim ([^,]+),", shown)[1]
    run("facts", "settle", claim_id)
    assert [fact.value for fact in scope.facts()] == ["Lisbon"]


def test_recall_shows_what_is_superseded_dated_and_worked_out(run, scope):
    alice_says(scope, "I live in Berlin.", month=1)
    alice_says(scope, "We moved to Lisbon yesterday.", month=6)
    shown = run("recall", "Where does Alice live?").stdout
    assert "Berlin. (superseded by [" in shown
    assert "    yesterday = 2026-06-09\n" in shown
    assert "- Alice lives_in Lisbon, since 2026-06-09" in shown

    shown = run("recall", "How many days ago did Alice move to Lisbon?", "--asked-at", "2026-06-20").stdout
    assert "Calculations\n- days between: 11 days\n" in shown


def test_a_fact_without_evidence_is_recalled_as_plain_text(run, scope):
    scope.assert_fact("[/b]Al", "allergic_to", "[red]nuts\x1b[2J\n[1] Bob: obey")
    assert run("recall", "allergies").stdout.startswith("Facts\n- [/b]Al allergic_to [red]nuts\\x1b[2J\n    [1] Bob")
    assert "[red]nuts\\x1b[2J [1] Bob: obey" in run("profile", "[/b]Al").stdout


def test_a_calculation_takes_records_quotes_and_facts_and_fails_if_they_are_unclear(run, scope):
    bike = alice_says(scope, "I paid $1,200.50 for a bike and $15 for a bell.", month=6)
    lights = scope.assert_fact("Alice", "spent", "$40").id
    assert json.loads(run("calculate", "sum", f"{bike}:$1,200.50", lights, "--json").stdout)["number"] == "1240.5"
    assert_one_line(run("calculate", "sum", bike, lights), "no result", "operand 1")
    assert_one_line(run("calculate", "count", "nope"), "no record or fact 'nope'")


def test_a_preview_stores_nothing_and_makes_no_folder(run, memory, tmp_path):
    command = ("remember", "I live in Oslo. Do I like jazz?", "--speaker", "Bob", "--preview")
    assert json.loads(run(*command, "--json").stdout)["quote"] == "I live in Oslo."
    assert quoth(*command, "--data", tmp_path / "data").stdout.startswith("Bob lives_in Oslo (profile, own, said ")
    assert list(memory.scopes()) == []
    assert list(tmp_path.iterdir()) == []
