"""A short fault run on each database, with each kind of fault once. `run.py` does the same at length."""

import contextlib
import sqlite3
import sys

import pytest

from faults.checker import find_violations
from faults.injection import fault_kinds, plan_faults
from faults.run import read_final_state, run_with_faults

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it limits running processes with prlimit")


def remove_record(cluster, record_id):
    """Delete a record's row straight from the database, without the servers' knowledge."""
    statement = f"DELETE FROM records WHERE record_id = '{record_id}'"
    if cluster.postgres:
        cluster.postgres.sql(cluster.database_url, statement)
    else:
        with contextlib.closing(sqlite3.connect(cluster.data_folder / "quoth.db")) as connection:
            connection.executescript(statement)


@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
def test_no_fault_breaks_a_promise_and_a_row_removed_afterwards_is_reported_lost(database, tmp_path):
    faults = plan_faults(database, len(fault_kinds(database)), seed=1)
    with run_with_faults(database, faults, seed=1, folder=tmp_path) as (cluster, history):
        final = read_final_state(cluster)
        assert find_violations(history, final) == []
        assert any(erasure.ended for erasure in history.erasures)
        assert any(read.shown for read in history.reads)

        maybe_erased = {erasure.marker for erasure in history.erasures}
        surviving_writes = [write for write in history.writes if write.marker not in maybe_erased]
        # This shows that the search for erased text can see text on disk.
        assert {write.marker for write in surviving_writes} <= final.on_disk

        remove_record(cluster, surviving_writes[0].record_id)
        violations = find_violations(history, read_final_state(cluster))
    assert {kind for kind, _ in violations} == {"lost", "gap", "verify"}
    assert {detail.split()[0] for kind, detail in violations if kind == "lost"} == {surviving_writes[0].marker}
