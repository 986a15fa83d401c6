"""The checks that a value is a place, an employer or a name, and what the gazetteer knows of places."""

import gzip
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from quoth_server.domain.claims import FactKind, Statement
from quoth_server.domain.records import Record, StoredRecord
from quoth_server.knowledge import extraction
from quoth_server.knowledge.value_types import DOUBTFUL, check_type, contains, is_given_name, same_place, tables
from quoth_server.knowledge.value_types.places import read_place

SURE, WRONG = 1.0, None

# A predicate, whether it is told as a change, a sentence, and the values that give each verdict in it.
CASES = [
    ("lives_in", True, "We moved to {} last month.", SURE, """Galway; lisbon; São Paulo; sao paulo; Zürich;
        Łódź; Tromsø; the UK; the U.S.; NYC; LA; upstate New York; north London; South-East London; Portland, Oregon;
        Austin TX; Bath, England; Vermont; Bavaria; Tuscany; Kent; County Clare; the Bay Area; the Midwest; Brooklyn;
        Hackney; Kreuzberg; St. Louis; Saint Petersburg; Reading; Nice; Cork; Phoenix; Turkey; Jordan; Georgia;
        MÜNCHEN; Kraków; Florence;
        the south of France; rural Ohio; the Chicago suburbs; a small town in Ohio; Hebden Bridge; Ericeira; Bangalore;
        Cologne; Quebec City; Washington DC; the Netherlands; Ballymoon, Ireland; Europe; New Zealand; Charlotte"""),
    ("lives_in", True, "We moved to {} last month.", WRONG, """Figma; Slack; Marketing; Java; Rust; Go; Linear; Notion;
        Kotlin; Mobile; Enterprise; Claude; Aurora; Toyota; Google Cloud; Customer Success; the Platform team; Zorblat;
        Fenwick Labs; Plan B; Room 4; Thursday; March; Sarah's; iPhone; Android; Night Shift; Postgres 16; Spring"""),
    ("lives_in", True, "We moved to {} from Rails.", WRONG, "Phoenix"),
    ("lives_in", True, "We moved from Django to {}.", WRONG, "Phoenix"),
    ("lives_in", True, "We moved to {} for the backend.", WRONG, "Phoenix"),
    ("lives_in", True, "We moved to {} from Reading for my job at Google.", SURE, "Phoenix; Leeds"),
    ("lives_in", True, "We moved to {}.", DOUBTFUL, "Tansy Hollow Creek"),
    ("lives_in", False, "I live in {}.", SURE, "Galway; tartu; reading; Boulder; Dingle; Santander; Stoke; Hull"),
    ("lives_in", False, "I live in {}.", DOUBTFUL, "Ballymoon; Little Snoringham; ballymoon; Surprise"),
    ("lives_in", False, "I live in {}.", WRONG, """Excel; Slack; Google Docs; VS Code; Denial; Fear; hope; sweatpants;
        Spreadsheets; constant worry; Marketing; Zoom"""),
    ("comes_from", False, "I'm from {}.", SURE, "Lagos; nigeria; Yorkshire"),
    ("comes_from", False, "I'm from {}.", WRONG, """Accounting; Microsoft; HR; Kestrel Health; Accounts Payable;
        Internal Audit; Tech Support; Building 7; Meeting Room B"""),
    ("comes_from", False, "I'm from {}.", DOUBTFUL, "Dublin 8; Tech Valley"),
    ("visited", True, "I visited {}.", SURE, "Disney World; the Louvre; Edinburgh Castle; the Museum of Flight"),
    ("visited", True, "I visited {}.", WRONG, "Priyanka; Hacker News; the zoo; a big castle"),
    ("works_at", False, "I work for {}.", WRONG, "Priyanka; Venkatesh; Xiaoming; Min-jun; Oluwadamilare"),
    ("works_at", False, "I work for {}, she runs the group.", WRONG, "Zorvana"),
    ("works_at", False, "I work for {}, she runs the group.", SURE, "Fenwick Labs; Google"),
    ("works_at", False, "I work for {} who leads infra.", WRONG, "Zorvana"),
    ("works_at", False, "I work for {}. He is tough.", DOUBTFUL, "Zorvana"),
    ("works_at", False, "I work for {}, who make sensors.", SURE, "Zorvana"),
    ("works_at", False, "I work for {} and he works for Orbis.", SURE, "Zorvana"),
    ("visited", True, "I visited {} in May.", SURE, "Japan; Florence; Yosemite; the Lake District"),
    ("visited", True, "I visited {} in May.", WRONG, "Sarah; Tom; Grandma; IKEA; Reddit"),
    ("works_at", False, "I work for {}.", SURE, """Morgan Stanley; John Lewis; Orbis; Fenwick; Fenwick Labs;
        Ada Health; google; Zara; Santander; the NHS; the New York Times; Leeds City Council; Wendy's;
        Harbour Books; kestrel health"""),
    ("works_at", False, "I work for {}.", WRONG, """Sarah; tom; Priya; Sarah Okafor; Tom Baker; Dr Patel; my dad;
        myself; Sarah's team; Anna and Tom; two weeks; 8 hours; free; peanuts"""),
    ("works_at", False, "I work at {}.", SURE, "Wendy's; Oliver Bonas; Stanford; Target; the library; 3M; Apple"),
    ("works_at", False, "I work at {}.", DOUBTFUL, "Priya; Tralee; blue kettle"),
    ("works_at", False, "I work at {}.", WRONG, "home; Home; night; 9am; 7:30; Christmas; weekends; London; Portugal"),
    ("sister", False, "My sister {} rang.", SURE, "Ana; priya; Siobhán; Grace; Oluwaseun; Xiulan; Paris; April"),
    ("sister", False, "My sister {} rang.", WRONG, "just; will; finally; Finally; Monday"),
    ("married_to", False, "My wife is {}.", WRONG, "Italian; Amazing; Catholic; pregnant; Exhausted"),
    ("name", False, "My name is {}.", SURE, "will; Bo Lindqvist; River; Dr Okafor"),
    ("name", False, "Call me {}.", WRONG, "Crazy; ASAP; Tomorrow; later"),
    ("reports_to", False, "I report to {}.", WRONG, "HR; Finance; London; Jira; the Board"),
    ("pet_name", False, "My dog {} is ill.", SURE, "Biscuit; biscuit; Mr Pickles; ziggy; Java"),
    ("pet_name", False, "I have a cat called {}.", SURE, "toast"),
    ("pet_name", False, "My dog {} a lot.", WRONG, "barks; Still; Labrador"),
    ("sister_works_at", False, "My sister works for {}.", WRONG, "Sarah"),
    ("likes", False, "I like {}.", SURE, "Figma; Monday"),
]  # fmt: skip


def confidence_of(predicate, sentence, value, **fields):
    text = f"Hello. {sentence.format(value)}"
    checked = check_type(Statement(FactKind.PROFILE, "", predicate, value, len("Hello. "), len(text), **fields), text)
    return checked and checked.confidence


@pytest.mark.parametrize(("predicate", "event", "sentence", "verdict", "values"), CASES)
def test_a_value_is_judged_by_the_type_of_its_predicate(predicate, event, sentence, verdict, values):
    verdicts = {value: confidence_of(predicate, sentence, value, event=event) for value in re.split(r";\s+", values)}
    assert {value: found for value, found in verdicts.items() if found != verdict} == {}


def test_a_doubtful_value_can_be_ended_like_any_other():
    assert confidence_of("lives_in", "I moved out of {}.", "Ballymoon", holds=False, event=True) == SURE
    assert confidence_of("works_at", "I left {}.", "Priya", holds=False, event=True) == SURE
    assert confidence_of("works_at", "I quit my job{}.", "", holds=False, event=True) == SURE
    assert confidence_of("lives_in", "I moved away from {}.", "Slack", holds=False, event=True) is WRONG


def test_a_record_gives_no_claim_of_the_wrong_type():
    record = Record("I live in Galway. I moved to Figma last month. I work for Sarah.", "Ana", time=1_780_000_000_000)
    claims = extraction.extract_by_rules(StoredRecord(1, "r1", 0, *record))
    assert [claim.value for claim in claims if claim.predicate in ("lives_in", "works_at")] == ["Galway"]


def pairs(text):
    return [tuple(pair.split(" / ")) for pair in re.split(r";\s+", text)]


@pytest.mark.parametrize(
    ("outer", "inner"),
    pairs("""Portugal / Lisbon; Oregon / Portland; Maine / Portland; the UK / Leeds;
        England / north London;
        Europe / Portugal; Europe / Lisbon; the US / Oregon; NYC / Brooklyn; London / Camden Town;
        London / north London;
        Berlin / Kreuzberg; Texas / Paris, Texas;
        Kent / Canterbury; Scandinavia / Oslo; the Bay Area / Oakland;
        California / the Bay Area; New York / Buffalo; County Galway / Tuam; Ireland / Galway; Yorkshire / Leeds;
        Georgia / Atlanta; Georgia / Tbilisi; Washington / Seattle; Mexico / Mexico City;
        Victoria / Melbourne"""),
)
def test_a_place_contains_those_that_lie_in_it_and_not_the_reverse(outer, inner):
    assert contains(outer, inner)
    assert not contains(inner, outer)
    assert not same_place(outer, inner)


@pytest.mark.parametrize(
    ("first", "second"),
    pairs("""Spain / Lisbon; Texas / Paris; the US / Lisbon; Maine / Portland, Oregon; Lisbon / Sintra; Porto / Lisbon;
        Portland, Maine / Portland, Oregon; north London / south London; Scotland / Leeds; Portugal / Ballymoon;
        Boston / Cambridge; York / New York; Virginia / West Virginia; Ireland / Northern Ireland; Canada / London"""),
)
def test_places_apart_are_neither_the_same_nor_within_each_other(first, second):
    assert not contains(first, second)
    assert not contains(second, first)
    assert not same_place(first, second)


@pytest.mark.parametrize(
    ("first", "second"),
    pairs("""NYC / New York; New York City / new york; the UK / Britain; München / Munich; Portland / Portland, Oregon;
        Austin, TX / Austin Texas; Lisboa / Lisbon, Portugal; St Louis / Saint Louis; Ballymoon / ballymoon"""),
)
def test_one_place_has_several_names(first, second):
    assert same_place(first, second)
    assert not contains(first, second)


def test_given_names_are_known_in_any_case_and_plain_words_are_not():
    assert all(map(is_given_name, ["Sarah", "tom", "Priya", "José", "Oskar", "Odile", "Bram", "Grace", "Mohammed"]))
    assert not any(map(is_given_name, ["Figma", "table", "The", "Billing", "So", "", "Sarah Jones"]))


@pytest.mark.parametrize("table", ["places", "words"])
def test_the_search_finds_the_rows_that_a_scan_finds(table):
    rows = [
        line.split("\t")
        for line in gzip.decompress((tables.DATA_FOLDER / f"{table}.tsv.gz").read_bytes()).decode().splitlines()
    ]
    rows_by_key = {"": [], "zzzzzz": []}
    for key, *cells in rows:
        rows_by_key.setdefault(key, []).append(cells)
    assert [key for key, cells in rows_by_key.items() if tables.find_rows(table, key) != cells] == []


def test_every_written_name_is_of_a_place_that_the_gazetteer_has():
    names = [
        name.replace("_", " ") for name in (*tables.get_section("aliases"), *tables.get_section("state_codes").values())
    ]
    names += tables.split_names(" ".join(tables.get_section("members").values()))
    assert [name for name in (*names, *tables.get_list("mostly_places")) if not read_place(name).places] == []


@settings(max_examples=200, derandomize=True, deadline=None)
@given(
    st.sampled_from(["lives_in", "visited", "works_at", "name", "pet_name"]),
    st.text(max_size=12)
    | st.lists(st.sampled_from(["north", "of", "the", "city", "Dr", "'s", ",", "York"])).map(" ".join),
    st.booleans(),
)
def test_any_value_gets_a_verdict(predicate, value, event):
    assert confidence_of(predicate, "It is {}.", value, event=event) in (SURE, DOUBTFUL, WRONG)
    assert same_place(value, value)
    assert not contains(value, value)
