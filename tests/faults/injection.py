"""The faults that a run injects, and the seeded plan that orders them.

Each fault is a function of the cluster, a length in seconds and a random generator. The fault is over when its function
returns, except that a killed node may still be waiting to start again.
"""

import contextlib
import random
import resource
import signal
import sqlite3
import time
from typing import NamedTuple

_FIRST_ROUND_SECONDS = 0.8
_SHORTEST_SECONDS = 0.2
_LONGEST_SECONDS = 3
_PAST_A_LEASE_SECONDS = 7.5  # Long enough for the lease on a job to run out.
_PAST_A_LEASE_SHARE = 0.15
_TAKE_LEASES_SECONDS = 0.6


class Fault(NamedTuple):
    """One planned fault."""

    kind: str
    """The name of the function that injects it."""
    seconds: float
    seed: float
    """The seed of its own choices, such as which replica to kill."""


def kill_replica(cluster, seconds, rng):
    """Kill one of the replicas."""
    rng.choice(cluster.replicas).kill(restart_after=seconds)


def kill_worker(cluster, seconds, rng):
    """Kill the worker in the middle of its jobs."""
    with _worker_holding_leases(cluster):
        cluster.worker.kill(restart_after=seconds)


def freeze_replica(cluster, seconds, rng):
    """Suspend one of the replicas for a while."""
    process = rng.choice(cluster.replicas).wait_for_process()
    process.send_signal(signal.SIGSTOP)
    time.sleep(seconds)
    process.send_signal(signal.SIGCONT)


def freeze_worker(cluster, seconds, rng):
    """Suspend the worker for a while, in the middle of its jobs."""
    with _worker_holding_leases(cluster) as process:
        process.send_signal(signal.SIGSTOP)
    time.sleep(seconds)
    process.send_signal(signal.SIGCONT)


def crash_database(cluster, seconds, rng):
    """Crash the database, so that its next start has to recover. SQLite runs inside the nodes, so all are killed."""
    if cluster.postgres:
        _restart_postgres(cluster, down_seconds=seconds / 2)
        return

    cluster.wait_until_serving()
    for node in cluster.nodes:
        node.kill(restart_after=seconds / 2)


def drop_clients(cluster, seconds, rng):
    """Cut the clients' connections to one or both replicas."""
    _cut_some_relays(cluster.client_relays, seconds, rng)


def drop_database(cluster, seconds, rng):
    """Cut the connections from some of the nodes to PostgreSQL."""
    _cut_some_relays(cluster.database_relays, seconds, rng)


def stall_clients(cluster, seconds, rng):
    """Make the watchers, recalls and streams of one replica read nothing for a while, and then read on."""
    with rng.choice(cluster.client_relays).stalled():
        time.sleep(seconds)


def stall_snapshot(cluster, seconds, rng):
    """Keep a read transaction open, as a backup does. SQLite then cannot empty its log of erased text."""
    if cluster.postgres:
        slow_read = f"BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM records; SELECT pg_sleep({seconds})"
        cluster.postgres.sql(cluster.database_url, slow_read)
        return

    with contextlib.closing(sqlite3.connect(cluster.data_folder / "quoth.db", timeout=60)) as connection:
        connection.execute("BEGIN")
        connection.execute("SELECT count(*) FROM records").fetchall()
        time.sleep(seconds)


def fill_disk(cluster, seconds, rng):
    """Make the database's writes fail for a while, as if its disk were full.

    It sets RLIMIT_FSIZE on the processes that write the database, since that needs no rights and harms no others.
    A write past that offset of any file is cut short or fails, with EFBIG. Unlike ENOSPC that also stops overwriting,
    and never stops a new file or an fsync. So SQLite says "disk I/O error" and not "database or disk is full", and
    PostgreSQL panics at its next commit, as it does when the disk of its log is full, and has to be started again.
    """
    max_file_bytes = rng.choice((0, rng.randrange(50_000), rng.randrange(500_000)))
    if cluster.postgres:
        cluster.postgres.limit_files(max_file_bytes)
        time.sleep(seconds)
        _restart_postgres(cluster, down_seconds=0)
        return

    pids = [node.wait_for_process().pid for node in cluster.nodes]
    soft_limit, hard_limit = resource.getrlimit(resource.RLIMIT_FSIZE)
    for pid in pids:
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (max_file_bytes, hard_limit))
    time.sleep(seconds)
    for pid in pids:
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (soft_limit, hard_limit))


_WEIGHTS = {
    drop_clients: 16,
    drop_database: 16,
    stall_clients: 8,
    stall_snapshot: 6,
    freeze_replica: 10,
    freeze_worker: 7,
    fill_disk: 12,
    kill_worker: 12,
    kill_replica: 18,
    crash_database: 12,
}
_FUNCTIONS_BY_KIND = {function.__name__: function for function in _WEIGHTS}


def fault_kinds(database):
    """Return the kinds of fault that apply to a database. SQLite has no connection to drop."""
    kinds = list(_FUNCTIONS_BY_KIND)
    if database != "postgresql":
        kinds.remove(drop_database.__name__)
    return kinds


def plan_faults(database, count, seed):
    """Return that many faults: each kind once and briefly, and then random kinds for random lengths.

    The seed fixes the faults, but not which calls each one interrupts.
    """
    rng = random.Random(seed)
    kinds = fault_kinds(database)
    weights = [_WEIGHTS[_FUNCTIONS_BY_KIND[kind]] for kind in kinds]

    faults = [Fault(kind, _FIRST_ROUND_SECONDS, seed=rng.random()) for kind in kinds]
    while len(faults) < count:
        [kind] = rng.choices(kinds, weights)
        if rng.random() < _PAST_A_LEASE_SHARE:
            seconds = _PAST_A_LEASE_SECONDS
        else:
            seconds = rng.uniform(_SHORTEST_SECONDS, _LONGEST_SECONDS)
        faults.append(Fault(kind, seconds, seed=rng.random()))
    return faults[:count]


def inject_fault(cluster, fault):
    """Bring about a planned fault."""
    _FUNCTIONS_BY_KIND[fault.kind](cluster, fault.seconds, random.Random(fault.seed))


@contextlib.contextmanager
def _worker_holding_leases(cluster):
    """Give the worker's process while the embedding of records is held up, so that it is likely to have leases."""
    process = cluster.worker.wait_for_process()
    cluster.embedder.released.clear()
    cluster.embedder.stall_on = "Noted"  # Every record's text has this word.
    time.sleep(_TAKE_LEASES_SECONDS)
    try:
        yield process
    finally:
        cluster.embedder.released.set()


def _cut_some_relays(relays, seconds, rng):
    """Cut the connections through one or more of the relays.

    Answers are held up first, so that some work is done and its caller never learns of it.
    """
    chosen_relays = rng.sample(relays, rng.randint(1, len(relays)))
    with contextlib.ExitStack() as stack:
        for relay in chosen_relays:
            stack.enter_context(relay.stalled())
        time.sleep(seconds / 4)
        for relay in chosen_relays:
            relay.cut()


def _restart_postgres(cluster, down_seconds):
    """Crash PostgreSQL, and start it again after a while."""
    cluster.postgres.crash()
    time.sleep(down_seconds)
    cluster.postgres.start()
