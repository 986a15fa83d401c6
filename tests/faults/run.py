"""Clients write, recall, watch and delete while servers, connections, the database and its disk fail.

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

from faults import injecting
from faults.checker import check
from faults.clients import SCOPES, Clients
from faults.cluster import Cluster
from faults.history import Change, Final, FinalScope, Read, marks_in
from quoth_server.admin import verify
from support.harness import eventually

_ACKS_BETWEEN_FAULTS = 8
_RECOVERY_SECONDS = 120


@contextlib.contextmanager
def survived(database, faults, seed, folder):
    """Give the cluster, whole again after the faults and with its jobs done, and its clients' history."""
    with Cluster(database, folder) as cluster:
        cluster.start()
        clients = Clients([door.address for door in cluster.doors], cluster.key, seed)
        cluster.callback(clients.close)
        history = clients.history
        clients.start()
        for number, fault in enumerate(itertools.chain(faults, [None])):
            if not _writes_go_on(history):
                history.mishaps.append(f"no writes were acknowledged after fault {number}")
                break
            if fault:
                injecting.inject(cluster, fault)
                cluster.endpoint.requests.clear()
                began, shown = time.monotonic(), _in_files(cluster)  # Now, since any later erasure would tidy up.
                history.reads.append(Read(None, (), shown, None, began, time.monotonic()))
        clients.stop(_RECOVERY_SECONDS)
        cluster.wait()
        with cluster.connect() as memory:  # What has not happened in time is for the checker to find.
            _within_time(lambda: not memory.status().pending_jobs)
            _within_time(lambda: all(len(history.watched[s.name]) >= s.revision for s in memory.scopes()))
        history.mishaps += cluster.mishaps
        history.mishaps += [f"{log} has a traceback" for log in folder.glob("*.log") if "Traceback" in log.read_text()]
        yield cluster, history


def final_state(cluster):
    with cluster.connect() as memory:
        revisions = {scope.name: scope.revision for scope in memory.scopes()}
        scopes = {name: _final_scope(memory.scope(name), revisions.get(name, 0)) for name in SCOPES}
        jobs = {job.id: job.state for job in memory.jobs()}
    # While the servers still run, since a last connection that closed would empty SQLite's log.
    on_disk = _in_files(cluster).union(marks_in(cluster.postgres.dump(cluster.url)) if cluster.postgres else ())
    every = sum(len(scope.records) for scope in scopes.values())
    verdict = verify.verify(cluster.data, {"database": cluster.url}, every, False, lambda *_: None)
    return Final(scopes, jobs, on_disk, verdict.problems)


def _in_files(cluster):
    found = set()
    for file in cluster.folder.rglob("*"):
        with contextlib.suppress(IsADirectoryError, FileNotFoundError):
            found.update(marks_in(file.read_bytes().decode("latin-1")))
    return frozenset(found)


def _final_scope(scope, revision):
    records = [(" ".join(marks_in(record.text)), record.record_id) for record in scope.records()]
    with contextlib.closing(scope.watch("start")) as changes:
        log = [Change(one.revision, one.kind, tuple(one.record_ids)) for one in itertools.islice(changes, revision)]
    return FinalScope(revision, records, log, scope.recall("word").unindexed)


def _writes_go_on(history):
    """So that each fault meets a cluster that is at work."""
    wanted = len(history.writes) + _ACKS_BETWEEN_FAULTS
    return _within_time(lambda: len(history.writes) >= wanted)


def _within_time(condition):
    with contextlib.suppress(AssertionError):
        return eventually(condition, _RECOVERY_SECONDS)
    return False


def _listed(counts):
    return ", ".join(f"{name} {count:,}" for name, count in Counter(counts).most_common())


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--database", choices=("sqlite", "postgresql"), required=True)
    parser.add_argument("--faults", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--keep", type=Path, help="a new folder in which to leave the servers' data and logs")
    given, began = parser.parse_args(), time.monotonic()
    faults, done = injecting.plan(given.database, given.faults, given.seed), []

    def counted():
        for fault in faults:
            yield fault
            done.append(fault.kind)
            print(f"{time.monotonic() - began:5.0f} s  {len(done)}  {fault.kind}", file=sys.stderr)

    with tempfile.TemporaryDirectory() as scratch:
        (folder := (given.keep or Path(scratch) / "run").resolve()).mkdir()
        with survived(given.database, counted(), given.seed, folder) as (cluster, history):
            final = final_state(cluster)
    violations = check(history, final)
    print(f"{len(done)} faults on {given.database}, seed {given.seed}, in {time.monotonic() - began:.0f} s")
    print(f"  {_listed(done)}\n{len(history.calls):,} operations")
    for operation, outcomes in sorted(history.tally().items()):
        print(f"  {operation}: {_listed(outcomes)}")
    print(f"{len(history.writes):,} acks: {_listed(write.status for write in history.writes)}")
    print(f"{sum(map(len, history.watched.values())):,} changes watched, {len(final.jobs):,} jobs")
    print(f"{len(violations):,} violations", *(f"  {kind}: {detail}" for kind, detail in violations), sep="\n")
    return bool(violations)


if __name__ == "__main__":
    sys.exit(main())
