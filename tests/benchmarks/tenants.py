"""Measure one server that serves many customers, through gRPC from other processes.

    python tests/benchmarks/tenants.py SET.jsonl.xz flood       A quiet tenant, alone and beside one that floods
    python tests/benchmarks/tenants.py SET.jsonl.xz crowd       10,000 scopes and 200 clients, under a cap on memory
    python tests/benchmarks/tenants.py SET.jsonl.xz postgresql  The same stored vectors on both databases

Run it on a quiet machine.
"""

import argparse
import contextlib
import json
import multiprocessing
import os
import random
import shutil
import statistics
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx

sys.path.insert(0, str(Path(__file__).parent.parent))

from benchmarks.measuring import make_short_records, resident_bytes, time_call, to_sdk_records, wait_for_jobs
from quoth import Memory
from quoth_server.evaluation.datasets import read_set
from support.command import quoth
from support.postgres import Postgres
from support.server_process import ServerProcess

FLOOD_THREADS = 32
FLOOD_WARM_UP_SECONDS = 2
FLOOD_QUOTAS = {"no_quotas": {}, "with_quotas": {"requests_per_second": 20, "queued_jobs": 8}}
QUIET_PAUSE_SECONDS = 0.05

CROWD_CLIENTS = 200
CROWD_SECONDS = 30
CROWD_WRITE_SHARE = 0.1
RECORDS_PER_SCOPE = 3
SET_UP_THREADS = 32
INDEX_CAP_MIB = 64
MIB = 2**20


def percentiles(milliseconds):
    """Return the p50, p95 and p99 of some times."""
    cut_points = statistics.quantiles(milliseconds, n=100)
    return {f"p{percent}_ms": round(cut_points[percent - 1], 1) for percent in (50, 95, 99)}


def flood_server(address, key, scopes, started):
    """Recall without a pause from many threads, and import without end, until this process is killed."""
    os.nice(19)  # This process stands for other machines. The server's work for it has the usual priority.
    scope = Memory.connect(address, key).scope("s")

    def recall_forever():
        while True:
            scope.recall(random.choice(scopes[0].questions).text)

    for _ in range(FLOOD_THREADS):
        threading.Thread(target=recall_forever, daemon=True).start()
    started.set()
    Memory.connect(address, key).scope("bulk").ingest(make_short_records(scopes, 10**9), wait=False)


@contextlib.contextmanager
def flooding(server, key, scopes):
    """Flood a server from another process while the block runs."""
    context = multiprocessing.get_context("spawn")
    started = context.Event()
    process = context.Process(target=flood_server, args=(server.address, key, scopes, started))
    process.start()
    try:
        started.wait()
        time.sleep(FLOOD_WARM_UP_SECONDS)
        yield
    finally:
        process.kill()
        process.join()


def time_quiet_recalls(scope, questions):
    """Ask each question after a short pause, and return the percentiles of the recalls' times."""
    recall_times = []
    for question in questions:
        time.sleep(QUIET_PAUSE_SECONDS)
        milliseconds, _ = time_call(scope.recall, question.text)
        recall_times.append(milliseconds)
    return percentiles(recall_times)


def measure_flood(folder, scopes):
    """Return a quiet tenant's latency alone, and beside a tenant that floods the server without and with quotas."""
    questions = scopes[0].questions
    with ServerProcess(folder / "data") as server, server.connect() as memory:
        memory.create_tenant("loud")
        loud_key = memory.create_key(tenant="loud").secret
        quiet_scope = memory.scope("s")
        quiet_scope.ingest(to_sdk_records(scopes[0]))
        with server.connect(key=loud_key) as loud_memory:
            loud_memory.scope("s").ingest(to_sdk_records(scopes[0]))

        figures = {"alone": time_quiet_recalls(quiet_scope, questions)}
        for name, quotas in FLOOD_QUOTAS.items():
            memory.set_quotas("loud", **quotas)
            with flooding(server, loud_key, scopes):
                figures[name] = time_quiet_recalls(quiet_scope, questions)

            deleting_key = memory.create_key(tenant="loud", permissions=["delete"]).secret
            with server.connect(key=deleting_key) as loud_memory:
                loud_memory.scope("bulk").delete_scope()
        return figures


def prepare_crowd_scopes(memory, records, scope_count):
    """Store the small scopes unless the server has records already, and load the indexes of half of them."""

    def store_scope(number):
        start = RECORDS_PER_SCOPE * number
        memory.scope(f"s{number}").ingest(records[start : start + RECORDS_PER_SCOPE], wait=False)

    def load_index(number):
        memory.scope(f"s{number}").recall("anything", reinforce=False)

    with ThreadPoolExecutor(SET_UP_THREADS) as pool:
        if not memory.status().record_count:
            list(pool.map(store_scope, range(scope_count)))
        wait_for_jobs(memory, poll_seconds=1)
        list(pool.map(load_index, range(scope_count // 2)))


def read_index_bytes(server):
    """Return the size of the indexes that a server has in memory, from its metrics."""
    lines = httpx.get(f"{server.url}/metrics").text.splitlines()
    metric_line = next(line for line in lines if line.startswith("quoth_index"))
    return float(metric_line.split()[1])


def measure_crowd(folder, scopes, scope_count):
    """Return the throughput, latency and peak memory while many clients call random scopes without pausing."""
    flags = ("--index-memory-mb", str(INDEX_CAP_MIB), "--http", "127.0.0.1:0")
    records = list(make_short_records(scopes, scope_count * RECORDS_PER_SCOPE))
    questions = scopes[0].questions
    recall_times = []
    write_times = []
    index_sizes = []
    resident_sizes = []

    def run_client(server, rng, deadline):
        with server.connect() as memory:
            while time.monotonic() < deadline:
                scope = memory.scope(f"s{rng.randrange(scope_count)}")
                if rng.random() < CROWD_WRITE_SHARE:
                    milliseconds, _ = time_call(scope.remember, rng.choice(records).text, wait=False)
                    write_times.append(milliseconds)
                else:
                    milliseconds, _ = time_call(scope.recall, rng.choice(questions).text)
                    recall_times.append(milliseconds)

    with ServerProcess(folder / "data", *flags) as server, server.connect() as memory:
        prepare_crowd_scopes(memory, records, scope_count)
        deadline = time.monotonic() + CROWD_SECONDS
        with ThreadPoolExecutor(CROWD_CLIENTS) as pool:
            clients = [pool.submit(run_client, server, random.Random(seed), deadline) for seed in range(CROWD_CLIENTS)]
            while time.monotonic() < deadline:
                index_sizes.append(read_index_bytes(server))
                resident_sizes.append(resident_bytes(server))
                time.sleep(1)
            for client in clients:
                client.result()

    return {
        "calls_per_s": round((len(recall_times) + len(write_times)) / CROWD_SECONDS),
        "recall": percentiles(recall_times),
        "write": percentiles(write_times),
        "cap_mib": INDEX_CAP_MIB,
        "index_mib": round(max(index_sizes) / MIB, 1),
        "resident_mib": round(max(resident_sizes) / MIB, 1),
    }


def compare_recalls(memories, questions):
    """Ask each server each question, and return how many of the packs were the same, and each server's latency."""
    times_by_server = {name: [] for name in memories}
    same_count = 0
    for number, question in enumerate(questions):
        prompts = set()
        # The servers take turns to go first, so that both meet the same noise.
        for name in sorted(memories, reverse=number % 2 == 1):
            milliseconds, pack = time_call(memories[name].scope("s").recall, question.text, asked_at=question.asked)
            times_by_server[name].append(milliseconds)
            prompts.add(pack.prompt)
        if len(prompts) == 1:
            same_count += 1

    latencies = {name: percentiles(times) for name, times in times_by_server.items()}
    return {"recalls": len(questions), "same_packs": same_count, **latencies}


def measure_postgresql(folder, scopes):
    """Store a scope in SQLite, move a copy of it to PostgreSQL, and compare the two servers' recalls."""
    sqlite_folder = folder / "sqlite"
    moved_folder = folder / "moved"
    with Memory.open(sqlite_folder) as memory:
        memory.scope("s").ingest(to_sdk_records(scopes[0]))
    shutil.copytree(sqlite_folder, moved_folder)

    with Postgres(durable=True) as postgres:
        url = postgres.new_database()
        quoth("move", "--data", moved_folder, "--database", url).check_returncode()
        with (
            ServerProcess(sqlite_folder) as sqlite_server,
            sqlite_server.connect() as sqlite_memory,
            ServerProcess(moved_folder, database=url) as postgresql_server,
            postgresql_server.connect() as postgresql_memory,
        ):
            return compare_recalls({"sqlite": sqlite_memory, "postgresql": postgresql_memory}, scopes[0].questions * 2)


def main():
    """Run the measurement that the command line names, and print its figures as JSON."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("set", type=Path)
    parser.add_argument("run", choices=("flood", "crowd", "postgresql"))
    parser.add_argument("--scopes", type=int, default=10_000)
    parser.add_argument("--work", type=Path, help="for crowd: keeps its scopes, which take minutes to make")
    options = parser.parse_args()

    scopes = read_set(options.set)
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.work or Path(scratch)
        if options.run == "flood":
            figures = measure_flood(folder, scopes)
        elif options.run == "crowd":
            figures = measure_crowd(folder, scopes, options.scopes)
        else:
            figures = measure_postgresql(folder, scopes)
        print(json.dumps(figures))


if __name__ == "__main__":
    main()
