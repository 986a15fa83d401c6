"""From records through the real rules, claim index and ledger."""

import itertools
from datetime import UTC, datetime

from hypothesis import given
from hypothesis import strategies as st

from quoth_server.domain import times
from quoth_server.domain.claims import Action, Claim, Origin
from quoth_server.domain.records import Record, StoredRecord
from quoth_server.index.claim_index import ClaimIndex
from quoth_server.knowledge import extraction
from quoth_server.knowledge.fact_view import FactView
from quoth_server.knowledge.queries import FactFilter
from quoth_server.store.claims import Embedded

FORMS = (
    "I live in {}.|We moved to {} last week.|We moved to {} yesterday.|I've lived in {} since 2025.|"
    "I no longer live in {}.|Alice lives in {}.|I love {}.|I hate {}.|I no longer like {}."
).split("|")
START = times.instant(datetime(2026, 3, 2, 9, tzinfo=UTC))

moments = st.integers(0, 8).map(lambda n: START + n * 3 * times.DAY)
places = st.sampled_from(["Berlin", "Lisbon", "Oslo"])
records = st.lists(
    st.tuples(st.builds(str.format, st.sampled_from(FORMS), places), st.sampled_from(["Alice", "Bob"]), moments),
    min_size=1,
    max_size=9,
    unique=True,
)
assertions = st.builds(
    lambda value, at, days: Claim(
        Action.STATE, Origin.CALLER, 1, "Alice", "lives_in", value, at, at, days and at + days * times.DAY
    ),
    places,
    moments,
    st.none() | st.integers(1, 9),
)


def claims_of(said):
    for seq, (text, speaker, time) in enumerate(said, 1):
        record = StoredRecord(seq, f"{text} {speaker} {time}", 0, *Record(text, speaker, time=time))
        yield from extraction.by_rules(record)


def indexed(claims):
    """Each is recorded at the time of its number."""
    numbered = [claim._replace(seq=n, id=str(n), recorded=n) for n, claim in enumerate(claims, 1)]
    index = ClaimIndex(4)
    index.add([Embedded(claim, None) for claim in numbered], len(numbered))
    return index


def facts(index, known_at=None):
    ledger = FactView(FactView.empty("s").scope, index, known_at)
    slots = [slot for subject in sorted(ledger.all_subjects()) for slot in ledger.slots(subject)]
    described = {
        slot: [
            (f.start, f.end, f.lead.value, f.authority, *({c.record_id for c in some} for some in (f.claims, f.rivals)))
            for f in ledger.facts(slot)
        ]
        for slot in slots
    }
    return {slot: found for slot, found in described.items() if found}


def test_every_form_gives_a_claim():
    assert len(list(claims_of((form.format("Oslo"), "Bob", START) for form in FORMS))) == len(FORMS)


@given(records, st.randoms(use_true_random=False))
def test_any_order_of_records_gives_the_same_facts(said, chance):
    assert facts(indexed(claims_of(said))) == facts(indexed(claims_of(chance.sample(said, len(said)))))


@given(
    records,
    st.lists(assertions, max_size=3),
    st.lists(st.tuples(st.sampled_from(list(Action)[2:]), moments), max_size=3),
)
def test_what_was_known_at_a_time_never_changes(said, asserted, edits):
    claims = [*claims_of(said), *asserted]
    claims += [Claim(a, Origin.CALLER, since=at, by=at, target=n % len(claims) + 1) for n, (a, at) in enumerate(edits)]
    whole = indexed(claims)
    for count in range(len(claims) + 1):
        assert facts(whole, known_at=count) == facts(indexed(claims[:count]))


@given(records, st.integers(0))
def test_deleting_a_record_gives_the_facts_of_a_history_without_it(said, choice):
    index, place = indexed(claims_of(said)), choice % len(said)
    index.refresh(list(index.by_record[place + 1]), [])
    assert facts(index) == facts(indexed(claims_of(said[:place] + said[place + 1 :])))


@given(records, st.lists(assertions, max_size=3))
def test_the_intervals_of_one_predicate_or_value_never_overlap(said, asserted):
    for found in facts(indexed([*claims_of(said), *asserted])).values():
        assert all(end is None or start <= end for start, end, *_ in found)
        assert all(a[1] is not None and a[1] <= b[0] for a, b in itertools.pairwise(found))


@given(
    records,
    st.lists(assertions, max_size=3),
    st.lists(st.tuples(st.sampled_from(list(Action)[2:]), moments), max_size=3),
)
def test_a_search_for_conflicts_passes_over_none(said, asserted, edits):
    claims = [*claims_of(said), *asserted]
    claims += [Claim(a, Origin.CALLER, since=at, by=at, target=n % len(claims) + 1) for n, (a, at) in enumerate(edits)]
    ledger, only = FactView(FactView.empty("s").scope, index := indexed(claims)), FactFilter(START, contested=True)
    for slot in facts(index):
        assert only.may_pass(ledger, slot) or not any(fact.rivals for fact in ledger.facts(slot))
