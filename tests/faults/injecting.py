"""The faults, and the order in which a seed brings them. Each is over when its function returns, but for restarts."""

import contextlib
import random
import resource
import signal
import sqlite3
import time
from typing import NamedTuple

from faults.cluster import WORKER

_LONGEST_SECONDS = 3
_PAST_A_LEASE_SECONDS = 7.5


class Fault(NamedTuple):
    kind: str
    seconds: float
    seed: float


def kill_replica(cluster, seconds, chance):
    cluster.nodes[chance.randrange(WORKER)].kill(seconds)


def kill_worker(cluster, seconds, chance):
    with _amid_jobs(cluster):
        cluster.nodes[WORKER].kill(seconds)


def freeze_replica(cluster, seconds, chance):
    process = cluster.nodes[chance.randrange(WORKER)].process
    process.send_signal(signal.SIGSTOP)
    time.sleep(seconds)
    process.send_signal(signal.SIGCONT)


def freeze_worker(cluster, seconds, chance):
    with _amid_jobs(cluster) as process:
        process.send_signal(signal.SIGSTOP)
    time.sleep(seconds)
    process.send_signal(signal.SIGCONT)


def crash_database(cluster, seconds, chance):
    """The next start has to recover. SQLite's database is its processes, so all are killed at once."""
    if cluster.postgres:
        _restart_postgres(cluster, seconds / 2)
    else:
        cluster.wait()
        for node in cluster.nodes:
            node.kill(seconds / 2)


def drop_clients(cluster, seconds, chance):
    _drop(chance.sample(cluster.doors, chance.randint(1, len(cluster.doors))), seconds)


def drop_database(cluster, seconds, chance):
    _drop(chance.sample(cluster.links, chance.randint(1, len(cluster.links))), seconds)


def stall_clients(cluster, seconds, chance):
    """The watchers, recalls and streams of one replica read nothing for a while, and then read on."""
    with chance.choice(cluster.doors).stalled():
        time.sleep(seconds)


def stall_snapshot(cluster, seconds, chance):
    """A reader of the database, such as a backup, keeps its view. SQLite then cannot empty its log of erased text."""
    if cluster.postgres:
        reading = f"BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM records; SELECT pg_sleep({seconds})"
        cluster.postgres.sql(cluster.url, reading)
        return
    with contextlib.closing(sqlite3.connect(cluster.data / "quoth.db", timeout=60)) as connection:
        connection.execute("BEGIN")
        connection.execute("SELECT count(*) FROM records").fetchall()
        time.sleep(seconds)


def fill_disk(cluster, seconds, chance):
    """With RLIMIT_FSIZE on whichever processes write the database, since that needs no rights and harms no others.

    A write past that offset of any file is cut short or fails, with EFBIG. Unlike ENOSPC that also stops overwriting,
    and never stops a new file or an fsync. So SQLite says "disk I/O error" and not "database or disk is full", and
    PostgreSQL panics at its next commit, as it does when the disk of its log is full, and has to be started again.
    """
    size = chance.choice((0, chance.randrange(50_000), chance.randrange(500_000)))
    if cluster.postgres:
        cluster.postgres.limit_files(size)
        time.sleep(seconds)
        _restart_postgres(cluster, 0)
        return
    pids, usual = [node.process.pid for node in cluster.nodes], resource.getrlimit(resource.RLIMIT_FSIZE)
    for pid in pids:
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (size, usual[1]))
    time.sleep(seconds)
    for pid in pids:
        resource.prlimit(pid, resource.RLIMIT_FSIZE, usual)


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
_BY_KIND = {fault.__name__: fault for fault in _WEIGHTS}


def kinds(database):
    return [kind for kind in _BY_KIND if database == "postgresql" or kind != drop_database.__name__]


def plan(database, count, seed):
    """Each kind once and briefly, then any for any length. The seed fixes these, but not what each interrupts."""
    chance, usable = random.Random(seed), kinds(database)
    faults = [Fault(kind, 0.8, chance.random()) for kind in usable]
    while len(faults) < count:
        [kind] = chance.choices(usable, [_WEIGHTS[_BY_KIND[kind]] for kind in usable])
        seconds = _PAST_A_LEASE_SECONDS if chance.random() < 0.15 else chance.uniform(0.2, _LONGEST_SECONDS)
        faults.append(Fault(kind, seconds, chance.random()))
    return faults[:count]


def inject(cluster, fault):
    _BY_KIND[fault.kind](cluster, fault.seconds, random.Random(fault.seed))


@contextlib.contextmanager
def _amid_jobs(cluster):
    """Hold up the embedding of records, so that the worker is likely to have leases."""
    process, endpoint = cluster.nodes[WORKER].process, cluster.endpoint
    endpoint.released.clear()
    endpoint.stall_on = "Noted"
    time.sleep(0.6)
    try:
        yield process
    finally:
        endpoint.released.set()


def _drop(relays, seconds):
    """Answers are held up first, so that some work is done and its caller never learns of it."""
    with contextlib.ExitStack() as stack:
        for relay in relays:
            stack.enter_context(relay.stalled())
        time.sleep(seconds / 4)
        for relay in relays:
            relay.cut()


def _restart_postgres(cluster, seconds):
    cluster.postgres.crash()
    time.sleep(seconds)
    cluster.postgres.start()
