"""Each kind of fault once, on each database. `run.py` does the same at length."""

import contextlib
import sqlite3
import sys

import pytest

from faults import injecting
from faults.checker import check
from faults.run import final_state, survived

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it limits running processes with prlimit")


def remove_record(cluster, record_id):
    statement = f"DELETE FROM records WHERE record_id = '{record_id}'"
    if cluster.postgres:
        cluster.postgres.sql(cluster.url, statement)
    else:
        with contextlib.closing(sqlite3.connect(cluster.data / "quoth.db")) as connection:
            connection.executescript(statement)


@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
def test_no_fault_breaks_a_promise_and_a_row_removed_afterwards_is_reported_lost(database, tmp_path):
    faults = injecting.plan(database, len(injecting.kinds(database)), seed=1)
    with survived(database, faults, 1, tmp_path) as (cluster, history):
        final = final_state(cluster)
        assert check(history, final) == []
        assert any(erasure.ended for erasure in history.erasures) and any(read.shown for read in history.reads)
        doomed = {erasure.mark for erasure in history.erasures}
        kept = [write for write in history.writes if write.mark not in doomed]
        assert {write.mark for write in kept} <= final.on_disk  # So the search for erased text can see text.

        remove_record(cluster, kept[0].record_id)
        violations = check(history, final_state(cluster))
    assert {kind for kind, _ in violations} == {"lost", "gap", "verify"}
    assert {detail.split()[0] for kind, detail in violations if kind == "lost"} == {kept[0].mark}
