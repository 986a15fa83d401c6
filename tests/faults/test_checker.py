"""The checker finds each kind of violation in a doctored history, and none in what is only in doubt."""

import pytest

from faults.checker import check
from faults.history import Change, Erasure, Final, FinalScope, History, Read, Write, mark, marks_in

LOG = [
    Change(1, "stored", ("A",)),
    Change(2, "stored", ("B",)),
    Change(3, "indexed", ("A", "B")),
    Change(4, "erased", ("B",)),
]
ACKS = [Write("s", "a", "STORED", "A", 1, "job", 0, 1), Write("s", "b", "STORED", "B", 2, "job", 2, 3)]
ERASED = Erasure("b", began=6, ended=8)


def found(*, acks=(), erasure=ERASED, reads=(), watched=LOG, records=(("a", "A"),), unindexed=0, **final):
    """The kinds of violation in a run that stored a and b and then erased b, with some part of it changed."""
    history = History({"a", "b", "c"}, [*ACKS, *acks], [erasure], list(reads), {"s": watched})
    sound = Final({"s": FinalScope(4, list(records), LOG, unindexed)}, {"job": "succeeded"}, {"a"}, [])
    return {kind for kind, _ in check(history, sound._replace(**final))}


def read(shown, revision, began, ended):
    return Read("s", ("a", "b"), frozenset(shown), revision, began, ended)


@pytest.mark.parametrize(
    "change",
    [
        {},
        {"reads": [read("a", 1, 2, 2.5), read("ab", 3, 4, 5), read("a", 4, 9, 10)]},
        {"reads": [read("ab", 3, 7, 9)]},
        {"reads": [read("a", 3, 5, 7)]},
        {"erasure": ERASED._replace(ended=None), "on_disk": {"a", "b"}},
        {"acks": [Write("s", "a", "DUPLICATE", "A", 4, None, 9, 10), Write("s", "b", "ERASED", None, 4, None, 9, 10)]},
    ],
)
def test_a_sound_run_has_no_violation_whichever_way_its_races_went(change):
    assert found(**change) == set()


@pytest.mark.parametrize(
    ("kinds", "change"),
    [
        ("lost gap", {"records": []}),
        ("lost gap", {"records": [("a", "other")]}),
        ("lost", {"acks": [Write("s", "c", "ERASED", None, 4, None, 9, 10)]}),
        ("doubled gap", {"records": [("a", "A"), ("a", "again")]}),
        ("doubled gap", {"records": [("a", "A"), ("never sent", "Z")]}),
        ("doubled gap", {"acks": [Write("s", "b", "STORED", "again", 3, None, 4, 5)]}),
        ("returned", {"reads": [read("ab", None, 9, 10)]}),
        ("returned", {"on_disk": {"a", "b"}}),
        ("returned", {"acks": [Write("s", "b", "DUPLICATE", "B", 4, None, 9, 10)]}),
        ("returned gap", {"records": [("a", "A"), ("b", "B")]}),
        ("stale", {"reads": [read("ab", 1, 4, 5)]}),
        ("stale", {"reads": [read("ab", 3, 4, 4.5), read("ab", 2, 5, 5.5)]}),
        ("stale", {"reads": [read("a", None, 4, 5)]}),
        ("stale", {"reads": [read("a", 2, 2, 2.5)]}),
        ("stale", {"reads": [read("ab", 4, 7, 7.5)]}),
        ("job", {"jobs": {"job": "running"}}),
        ("job", {"jobs": {"job": "failed"}}),
        ("job", {"jobs": {}}),
        ("job", {"unindexed": 1}),
        ("gap", {"watched": [*LOG[:2], LOG[3]]}),
        ("gap", {"watched": [*LOG[:3], *LOG[2:]]}),
        ("gap", {"watched": [LOG[1], LOG[0], *LOG[2:]]}),
        ("gap", {"watched": LOG[:3]}),
        ("verify", {"problems": ["1 scopes have wrong totals"]}),
    ],
)
def test_a_doctored_run_has_its_violation(kinds, change):
    assert found(**change) == set(kinds.split())


def test_marks_are_found_in_any_letter_case_amid_other_bytes():
    assert marks_in(f"\0x{mark(12).title()}{mark(3_456_789)}.") == [mark(12), mark(3_456_789)]
