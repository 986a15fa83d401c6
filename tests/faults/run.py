"""Check Quoth's promises while clients write, recall, watch and delete, and servers, connections and the database fail.

    python tests/faults/run.py --database sqlite|postgresql [--faults 200] [--seed N] [--keep FOLDER]

It prints how many faults and operations there were and every violation, and fails if there is one. It needs Linux.
"""

import argparse
import contextlib
import itertools
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

if __name__ == "__main__":
    sys.path[0] = str(Path(__file__).parent.parent)

from faults.checker import find_violations
from faults.clients import SCOPES, Clients
from faults.cluster import Cluster
from faults.history import Change, FinalScope, FinalState, Read, find_markers
from faults.injection import inject_fault, plan_faults
from quoth_server.admin import verify
from support.harness import eventually

_ACKS_BETWEEN_FAULTS = 8
_RECOVERY_SECONDS = 120


@contextlib.contextmanager
def run_with_faults(database, faults, seed, folder):
    """Run a cluster and its clients through some faults, and give the cluster and the clients' history.

    By then the cluster is whole again, and has had time to finish its jobs. It runs until the block ends.
    """
    with Cluster(database, folder) as cluster:
        cluster.start()
        clients = Clients([relay.address for relay in cluster.client_relays], cluster.admin_key, seed)
        cluster.callback(clients.close)
        history = clients.history

        clients.start()
        _inject_faults(cluster, faults, history)
        clients.stop(_RECOVERY_SECONDS)
        _wait_for_recovery(cluster, history)

        history.mishaps += cluster.mishaps
        history.mishaps += [f"{log} has a traceback" for log in folder.glob("*.log") if "Traceback" in log.read_text()]
        yield cluster, history


def read_final_state(cluster):
    """Return the cluster's records, change logs and jobs, the markers on its disk, and what verifying it finds."""
    with cluster.connect() as memory:
        revisions = {scope.name: scope.revision for scope in memory.scopes()}
        scopes = {name: _read_final_scope(memory.scope(name), revisions.get(name, 0)) for name in SCOPES}
        jobs = {job.id: job.state for job in memory.jobs()}

    # The files are searched while the servers still run, since closing the last connection would empty SQLite's log.
    on_disk = _find_markers_in_files(cluster)
    if cluster.postgres:
        on_disk = on_disk.union(find_markers(cluster.postgres.dump(cluster.database_url)))

    result = verify.verify(
        cluster.data_folder,
        flags={"database": cluster.database_url},
        sample_size=sum(len(scope.records) for scope in scopes.values()),
        rebuild=False,
        progress=lambda *_: None,
    )
    return FinalState(scopes, jobs, on_disk, result.problems)


def _inject_faults(cluster, faults, history):
    """Inject the faults in turn, and stop early if the cluster does not take writes again after one."""
    injected_count = 0
    for fault in faults:
        if not _writes_resume(history, injected_count):
            return
        inject_fault(cluster, fault)
        cluster.embedder.requests.clear()

        # Look for erased text now, since any later erasure would tidy it up.
        began = time.monotonic()
        shown = _find_markers_in_files(cluster)
        read = Read(scope=None, sought=(), shown=shown, revision=None, began=began, ended=time.monotonic())
        history.reads.append(read)
        injected_count += 1

    _writes_resume(history, injected_count)


def _writes_resume(history, fault_number):
    """Wait for a few more acks, so that each fault meets a cluster at work. Too few is a mishap."""
    wanted_count = len(history.writes) + _ACKS_BETWEEN_FAULTS
    if _wait_until(lambda: len(history.writes) >= wanted_count):
        return True
    history.mishaps.append(f"no writes were acknowledged after fault {fault_number}")
    return False


def _wait_for_recovery(cluster, history):
    """Wait for the nodes, the jobs and the watchers. Jobs and watchers that are late are for the checker to find."""
    cluster.wait_until_serving()
    with cluster.connect() as memory:
        _wait_until(lambda: not memory.status().pending_jobs)
        _wait_until(lambda: all(len(history.watched[scope.name]) >= scope.revision for scope in memory.scopes()))


def _wait_until(condition):
    """Wait for a condition, and return whether it came to hold in the time allowed for recovery."""
    try:
        return eventually(condition, _RECOVERY_SECONDS)
    except AssertionError:
        return False


def _find_markers_in_files(cluster):
    """Return the markers in all the nodes' data folders and logs."""
    markers = set()
    for file in cluster.folder.rglob("*"):
        with contextlib.suppress(IsADirectoryError, FileNotFoundError):
            markers.update(find_markers(file.read_bytes().decode("latin-1")))
    return frozenset(markers)


def _read_final_scope(scope, revision):
    """Return a scope's records, its change log up to a revision, and its count of unindexed records."""
    records = [(" ".join(find_markers(record.text)), record.record_id) for record in scope.records()]
    with contextlib.closing(scope.watch("start")) as changes:
        log = [
            Change(change.revision, change.kind, tuple(change.record_ids))
            for change in itertools.islice(changes, revision)
        ]
    return FinalScope(revision, records, log, scope.recall("word").unindexed)


def _format_counts(counts):
    """Return the names in a Counter with their counts, the commonest first."""
    return ", ".join(f"{name} {count:,}" for name, count in counts.most_common())


def _print_results(history, final, violations):
    """Print the counts of the operations, acks, changes and jobs, and every violation."""
    print(f"{len(history.calls):,} operations")
    for operation, outcomes in sorted(history.count_outcomes().items()):
        print(f"  {operation}: {_format_counts(outcomes)}")

    statuses = Counter(write.status for write in history.writes)
    print(f"{len(history.writes):,} acks: {_format_counts(statuses)}")
    change_count = sum(len(changes) for changes in history.watched.values())
    print(f"{change_count:,} changes watched, {len(final.jobs):,} jobs")

    print(f"{len(violations):,} violations")
    for kind, detail in violations:
        print(f"  {kind}: {detail}")


def main():
    """Run the faults that the command line asks for, print the results, and return the exit status."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--database", choices=("sqlite", "postgresql"), required=True)
    parser.add_argument("--faults", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--keep", type=Path, help="a new folder in which to leave the servers' data and logs")
    options = parser.parse_args()

    began = time.monotonic()
    injected_kinds = []

    def faults_with_progress():
        for fault in plan_faults(options.database, options.faults, options.seed):
            yield fault
            injected_kinds.append(fault.kind)
            print(f"{time.monotonic() - began:5.0f} s  {len(injected_kinds)}  {fault.kind}", file=sys.stderr)

    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.keep or Path(scratch) / "run").resolve()
        folder.mkdir()
        with run_with_faults(options.database, faults_with_progress(), options.seed, folder) as (cluster, history):
            final = read_final_state(cluster)
    violations = find_violations(history, final)

    seconds = time.monotonic() - began
    print(f"{len(injected_kinds)} faults on {options.database}, seed {options.seed}, in {seconds:.0f} s")
    print(f"  {_format_counts(Counter(injected_kinds))}")
    _print_results(history, final, violations)
    return 1 if violations else 0


if __name__ == "__main__":
    sys.exit(main())
