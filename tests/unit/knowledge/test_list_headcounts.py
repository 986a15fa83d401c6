"""Which pets and relatives a list shows, when they are told both by name and by description."""

import pytest

from quoth_server.domain import times
from quoth_server.domain.claims import Authority
from quoth_server.domain.records import Record, StoredRecord
from quoth_server.knowledge.extraction import extract_by_rules
from quoth_server.knowledge.facts import WeightedClaim, derive_facts
from quoth_server.knowledge.lists.headcounts import tally_heads
from quoth_server.knowledge.lists.kinds import KINDS
from quoth_server.knowledge.lists.members import Member


@pytest.mark.parametrize(
    ("text", "title", "count", "shown"),
    [
        ("We have a labrador called Biscuit and a cat named Olive.", "pets", 2, ["Biscuit", "Olive"]),
        ("We have a labrador called Biscuit. We have two cats.", "pets", 3, ["Biscuit", "two cats"]),
        ("We have a pug called Bo and a cat named Olive. I have a pony.", "pets", 3, ["Bo", "Olive", "a pony"]),
        ("I have a daughter called Isla. I have two kids, Isla and Finn.", "children", 2, ["Finn", "Isla"]),
        ("I have a daughter called Isla. I have three kids.", "children", 3, ["Isla", "three kids"]),
        ("I have a daughter. My son Finn is here.", "children", 2, ["Finn", "a daughter"]),
    ],
)
def test_a_description_is_left_out_if_names_account_for_it(text, title, count, shown):
    (kind,) = (kind for kind in KINDS if kind.title == title)
    claims = extract_by_rules(StoredRecord(1, "id", 0, *Record(text, "Ana", time=20_000 * times.DAY)))
    members = [
        Member(derive_facts([WeightedClaim(claim, Authority.EXPLICIT, ())])[0], claim)
        for claim in claims
        if claim.predicate in kind.predicates
    ]
    tally = tally_heads(kind, members, losses=[])
    assert (tally.fewest, sorted({member.claim.value for member in tally.members})) == (count, shown)
