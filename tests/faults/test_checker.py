"""The checker finds each kind of violation in a doctored history, and none in what is only in doubt."""

import pytest

from faults.checker import find_violations
from faults.history import Change, Erasure, FinalScope, FinalState, History, Read, Write, find_markers, make_marker


def ack(marker, status, record_id, *, revision, during, job_id=None):
    """Return an acknowledged write to the scope "s"."""
    began, ended = during
    return Write("s", marker, status, record_id, revision=revision, job_id=job_id, began=began, ended=ended)


LOG = [
    Change(1, "stored", ("A",)),
    Change(2, "stored", ("B",)),
    Change(3, "indexed", ("A", "B")),
    Change(4, "erased", ("B",)),
]
ACKS = [
    ack("a", "STORED", "A", revision=1, during=(0, 1), job_id="job"),
    ack("b", "STORED", "B", revision=2, during=(2, 3), job_id="job"),
]
ERASURE = Erasure("b", began=6, ended=8)


def violation_kinds(*, acks=(), erasure=ERASURE, reads=(), watched=LOG, records=(("a", "A"),), unindexed=0, **final):
    """Return the kinds of violation in a run that stored a and b and then erased b, with some part of it changed."""
    history = History(
        sent={"a", "b", "c"},
        writes=[*ACKS, *acks],
        erasures=[erasure],
        reads=list(reads),
        watched={"s": watched},
    )
    sound_state = FinalState(
        scopes={"s": FinalScope(revision=4, records=list(records), log=LOG, unindexed=unindexed)},
        jobs={"job": "succeeded"},
        on_disk=frozenset({"a"}),
        problems=[],
    )
    return {violation.kind for violation in find_violations(history, sound_state._replace(**final))}


def read(shown, *, revision, during):
    """Return a read that sought a and b, and showed the one-letter markers in `shown`."""
    began, ended = during
    return Read("s", sought=("a", "b"), shown=frozenset(shown), revision=revision, began=began, ended=ended)


@pytest.mark.parametrize(
    "change",
    [
        {},
        {
            "reads": [
                read("a", revision=1, during=(2, 2.5)),
                read("ab", revision=3, during=(4, 5)),
                read("a", revision=4, during=(9, 10)),
            ]
        },
        {"reads": [read("ab", revision=3, during=(7, 9))]},
        {"reads": [read("a", revision=3, during=(5, 7))]},
        {"erasure": ERASURE._replace(ended=None), "on_disk": {"a", "b"}},
        {
            "acks": [
                ack("a", "DUPLICATE", "A", revision=4, during=(9, 10)),
                ack("b", "ERASED", None, revision=4, during=(9, 10)),
            ]
        },
    ],
)
def test_a_sound_run_has_no_violation_whichever_way_its_races_went(change):
    assert violation_kinds(**change) == set()


@pytest.mark.parametrize(
    ("kinds", "change"),
    [
        ("lost gap", {"records": []}),
        ("lost gap", {"records": [("a", "other")]}),
        ("lost", {"acks": [ack("c", "ERASED", None, revision=4, during=(9, 10))]}),
        ("doubled gap", {"records": [("a", "A"), ("a", "again")]}),
        ("doubled gap", {"records": [("a", "A"), ("never sent", "Z")]}),
        ("doubled gap", {"acks": [ack("b", "STORED", "again", revision=3, during=(4, 5))]}),
        ("returned", {"reads": [read("ab", revision=None, during=(9, 10))]}),
        ("returned", {"on_disk": {"a", "b"}}),
        ("returned", {"acks": [ack("b", "DUPLICATE", "B", revision=4, during=(9, 10))]}),
        ("returned gap", {"records": [("a", "A"), ("b", "B")]}),
        ("stale", {"reads": [read("ab", revision=1, during=(4, 5))]}),
        ("stale", {"reads": [read("ab", revision=3, during=(4, 4.5)), read("ab", revision=2, during=(5, 5.5))]}),
        ("stale", {"reads": [read("a", revision=None, during=(4, 5))]}),
        ("stale", {"reads": [read("a", revision=2, during=(2, 2.5))]}),
        ("stale", {"reads": [read("ab", revision=4, during=(7, 7.5))]}),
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
    assert violation_kinds(**change) == set(kinds.split())


def test_markers_are_found_in_any_letter_case_amid_other_bytes():
    first = make_marker(12)
    second = make_marker(3_456_789)
    assert find_markers(f"\0x{first.title()}{second}.") == [first, second]
