"""A question that calls someone by a part of their name gets that person's facts, and nobody else's."""

import pytest

from quoth import Record

pytestmark = pytest.mark.sqlite_only

HOMES = {
    "Bo Lindqvist": "Porto",
    "Ana Silva": "Lisbon",
    "Ana Green": "Leeds",
    "Dr. Mary Jane van Dijk": "Utrecht",
    "Will O'Brien": "Cork",
}


@pytest.fixture(scope="module")
def people(module_scope):
    records = [Record(f"I live in {home}.", speaker=name) for name, home in HOMES.items()]
    records += [Record("I work at Orbis.", speaker="Bo Lindqvist"), Record("I work at Vela.", speaker="Ana Silva")]
    module_scope.ingest(records)
    module_scope.assert_fact("Kofi Mensah", "lives_in", "Accra")
    module_scope.assert_fact("Accra Office", "uses", "Redis")
    module_scope.assert_fact("Jack Cork", "likes", "tea")
    return module_scope


@pytest.mark.parametrize(
    ("question", "values"),
    [
        ("Where does Bo live?", {"Porto"}),
        ("where does bo live", {"Porto"}),
        ("Where does Lindqvist live?", {"Porto"}),
        ("Lindqvist's employer", {"Orbis"}),
        ("Where does Mr. Lindqvist live?", {"Porto"}),
        ("Where does Ana live?", {"Lisbon", "Leeds"}),
        ("Where does Ana S. live?", {"Lisbon"}),
        ("Where does Ana Costa live?", set()),
        ("Where does Ana Green live?", {"Leeds"}),
        ("Where does Mary live?", {"Utrecht"}),
        ("Where does van Dijk live?", {"Utrecht"}),
        ("Where does O'Brien live?", {"Cork"}),
        ("Where does Will live?", {"Cork"}),
        ("Where does Kofi live?", {"Accra"}),
        ("Who calls Accra home?", {"Accra"}),
        ("Where does Carl live?", set()),
        ("Where does Eva Lindqvist live?", set()),
        ("Where does Bo Derek live?", set()),
        ("Where does Bo's sister live?", set()),
    ],
)
def test_a_short_name_gets_the_facts_of_those_whom_it_can_mean(people, question, values):
    assert {fact.value for fact in people.recall(question).facts} == values


@pytest.mark.parametrize(
    ("question", "first"),
    [
        ("Where does Bo live?", ["I live in Porto."]),
        ("where does lindqvist live", ["I live in Porto."]),
        ("Lindqvist's employer", ["I work at Orbis."]),
        ("Where does van Dijk live?", ["I live in Utrecht."]),
        ("Where does Ana live?", ["I live in Leeds.", "I live in Lisbon."]),
    ],
)
def test_a_short_name_puts_its_peoples_quotes_first(people, question, first):
    assert sorted(item.text for item in people.recall(question).evidence[: len(first)]) == first


def test_a_surname_that_is_used_as_a_word_names_nobody(people):
    assert "Porto" in [fact.value for fact in people.recall("Who will live in green Porto?").facts]
    assert "Cork" in [fact.value for fact in people.recall("Who lives in Cork?").facts]


def test_a_search_of_facts_puts_the_named_person_first(people):
    assert people.search_facts("Where does Bo live?")[0].value == "Porto"


def test_a_scope_without_the_named_person_gives_no_fact(memory):
    memory.scope("one").ingest([Record("I live in Porto.", speaker="Carla Reis")])
    memory.scope("two").ingest([Record("I live in Oslo."), Record("I live in Bern.", speaker="Urs")])
    pack = memory.recall("where does carla live", scopes=["one", "two"])
    assert [fact.value for fact in pack.facts] == ["Porto"]


def test_a_user_without_a_speaker_goes_by_the_name_that_they_gave(scope):
    scope.ingest([Record("My name is Carl Berg."), Record("I live in Oslo.")])
    assert "Oslo" in [fact.value for fact in scope.recall("Where does Carl live?").facts]
    assert scope.recall("Where does Dora live?").facts == []
