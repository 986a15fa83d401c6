"""Properties of facts that must hold for any records, through the real rules, claim index and fact view."""

import itertools
from datetime import UTC, datetime
from typing import NamedTuple

from hypothesis import given
from hypothesis import strategies as st

from quoth_server.domain import times
from quoth_server.domain.claims import Authority, Claim, ClaimAction, ClaimOrigin, FactKind
from quoth_server.domain.records import Record, StoredRecord
from quoth_server.index.claim_index import ClaimIndex
from quoth_server.knowledge import extraction
from quoth_server.knowledge.fact_view import FactView
from quoth_server.knowledge.queries import FactFilter
from quoth_server.store.claims import EmbeddedClaim

FORMS = [
    "I live in {}.",
    "We moved to {} last week.",
    "We moved to {} yesterday.",
    "I've lived in {} since 2025.",
    "I no longer live in {}.",
    "Alice lives in {}.",
    "I love {}.",
    "I hate {}.",
    "I no longer like {}.",
]
EDIT_ACTIONS = [action for action in ClaimAction if action not in (ClaimAction.STATE, ClaimAction.DENY)]
START = times.to_instant(datetime(2026, 3, 2, 9, tzinfo=UTC))
DIMENSIONS = 4


class ComparableFact(NamedTuple):
    """A fact without its sequence numbers, which depend on the order of arrival."""

    start: int
    end: int | None
    value: str
    authority: Authority
    source_ids: set[str]
    rival_ids: set[str]


def assert_home(place, start, days):
    """Return a caller's claim that Alice lives in a place, for so many days or, with None, for good."""
    return Claim(
        action=ClaimAction.STATE,
        origin=ClaimOrigin.CALLER,
        kind=FactKind.PROFILE,
        subject="Alice",
        predicate="lives_in",
        value=place,
        since=start,
        by=start,
        until=None if days is None else start + days * times.DAY,
    )


MOMENTS = st.integers(0, 8).map(lambda step: START + step * 3 * times.DAY)
PLACES = st.sampled_from(["Berlin", "Lisbon", "Oslo"])
TEXTS = st.builds(str.format, st.sampled_from(FORMS), PLACES)
TURNS = st.lists(st.tuples(TEXTS, st.sampled_from(["Alice", "Bob"]), MOMENTS), min_size=1, max_size=9, unique=True)
ASSERTIONS = st.lists(st.builds(assert_home, PLACES, MOMENTS, st.none() | st.integers(1, 9)), max_size=3)
EDITS = st.lists(st.tuples(st.sampled_from(EDIT_ACTIONS), MOMENTS), max_size=3)


def extract_claims(turns):
    """Return the claims that the rules find in some turns, each of which is a text, a speaker and a time."""
    claims = []
    for seq, (text, speaker, time) in enumerate(turns, 1):
        record_id = f"{text} {speaker} {time}"
        claims += extraction.extract_by_rules(StoredRecord(seq, record_id, 0, *Record(text, speaker, time=time)))
    return claims


def with_edits(claims, edits):
    """Return the claims followed by the edits, which are aimed at each claim in turn."""
    return claims + [
        Claim(action, ClaimOrigin.CALLER, since=time, by=time, target=number % len(claims) + 1)
        for number, (action, time) in enumerate(edits)
    ]


def build_index(claims):
    """Return an index of the claims, in which the nth has the sequence number n and was recorded at the time n."""
    numbered = [claim._replace(seq=seq, id=str(seq), recorded=seq) for seq, claim in enumerate(claims, 1)]
    index = ClaimIndex(DIMENSIONS)
    index.add([EmbeddedClaim(claim, None) for claim in numbered], len(numbered))
    return index


def open_view(index, known_at=None):
    return FactView(FactView.empty("s").scope, index, known_at)


def comparable(fact):
    return ComparableFact(
        start=fact.start,
        end=fact.end,
        value=fact.lead_claim.value,
        authority=fact.authority,
        source_ids={claim.record_id for claim in fact.claims},
        rival_ids={claim.record_id for claim in fact.rivals},
    )


def facts_by_slot(index, known_at=None):
    """Return the facts of each slot that has any."""
    view = open_view(index, known_at)
    by_slot = {}
    for subject in sorted(view.all_subjects()):
        for slot in view.slots_of(subject):
            if facts := view.facts_in(slot):
                by_slot[slot] = [comparable(fact) for fact in facts]
    return by_slot


def facts_from_turns(turns):
    return facts_by_slot(build_index(extract_claims(turns)))


def test_every_form_gives_a_claim():
    turns = [(form.format("Oslo"), "Bob", START) for form in FORMS]
    assert len(extract_claims(turns)) == len(FORMS)


@given(TURNS, st.randoms(use_true_random=False))
def test_any_order_of_records_gives_the_same_facts(turns, rng):
    shuffled = rng.sample(turns, len(turns))
    assert facts_from_turns(turns) == facts_from_turns(shuffled)


@given(TURNS, ASSERTIONS, EDITS)
def test_what_was_known_at_a_time_never_changes(turns, assertions, edits):
    claims = with_edits(extract_claims(turns) + assertions, edits)
    index = build_index(claims)
    for count in range(len(claims) + 1):
        assert facts_by_slot(index, known_at=count) == facts_by_slot(build_index(claims[:count]))


@given(TURNS, st.integers(0))
def test_deleting_a_record_gives_the_facts_of_a_history_without_it(turns, choice):
    position = choice % len(turns)
    index = build_index(extract_claims(turns))

    deleted_claim_seqs = list(index.by_record[position + 1])
    index.refresh(deleted_claim_seqs, [])

    assert facts_by_slot(index) == facts_from_turns(turns[:position] + turns[position + 1 :])


@given(TURNS, ASSERTIONS)
def test_the_intervals_of_one_predicate_or_value_never_overlap(turns, assertions):
    for facts in facts_by_slot(build_index(extract_claims(turns) + assertions)).values():
        for fact in facts:
            assert fact.end is None or fact.start <= fact.end
        for earlier, later in itertools.pairwise(facts):
            assert earlier.end is not None
            assert earlier.end <= later.start


@given(TURNS, ASSERTIONS, EDITS)
def test_a_search_for_conflicts_skips_no_slot_that_has_one(turns, assertions, edits):
    index = build_index(with_edits(extract_claims(turns) + assertions, edits))
    view = open_view(index)
    contested = FactFilter(valid_at=START, contested=True)
    for slot in facts_by_slot(index):
        if any(fact.rivals for fact in view.facts_in(slot)):
            assert contested.may_match_in(view, slot)
