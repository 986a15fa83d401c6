"""One server for many customers, through gRPC from other processes.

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
import psutil

sys.path.insert(0, str(Path(__file__).parent.parent))

from measuring import as_records, short_records

from quoth import Memory
from quoth_server.evaluation.datasets import read_set
from support.harness import ServerProcess, quoth
from support.postgres import Postgres

FLOODERS, CLIENTS, CAP_MB, SECONDS = 32, 200, 64, 30


def timed(call):
    started = time.perf_counter()
    result = call()
    return (time.perf_counter() - started) * 1000, result


def percentiles(took):
    cuts = statistics.quantiles(took, n=100)
    return {f"p{n}_ms": round(cuts[n - 1], 1) for n in (50, 95, 99)}


def flooder(address, key, scopes, begun):
    """Recalls without a pause from many threads, and an import without end."""
    os.nice(19)  # It stands for other machines. The server's work for it has the usual priority.
    scope = Memory.connect(address, key).scope("s")

    def recall():
        while True:
            scope.recall(random.choice(scopes[0].questions).text)

    for _ in range(FLOODERS):
        threading.Thread(target=recall, daemon=True).start()
    begun.set()
    Memory.connect(address, key).scope("bulk").ingest(short_records(scopes, 10**9), wait=False)


def flood(folder, scopes, _):
    with ServerProcess(folder / "data") as server, server.connect() as memory:
        key = memory.create_key(tenant=memory.create_tenant("loud").name).secret
        with server.connect(key=key) as loud:
            for own in (memory, loud):
                own.scope("s").ingest(as_records(scopes[0]))

        def quietly():
            recall = memory.scope("s").recall
            return percentiles(
                [(time.sleep(0.05), timed(lambda q=q: recall(q.text))[0])[1] for q in scopes[0].questions]
            )

        figures, processes = {"alone": quietly()}, multiprocessing.get_context("spawn")
        for name, quotas in (("no_quotas", {}), ("with_quotas", {"requests_per_second": 20, "queued_jobs": 8})):
            memory.set_quotas("loud", **quotas)
            process = processes.Process(target=flooder, args=(server.address, key, scopes, begun := processes.Event()))
            process.start()
            begun.wait()
            time.sleep(2)
            figures[name] = quietly()
            process.kill()
            process.join()
            with server.connect(key=memory.create_key(tenant="loud", permissions=["delete"]).secret) as loud:
                loud.scope("bulk").delete_scope()
        return figures


def crowd(folder, scopes, count):
    flags = ("--index-memory-mb", str(CAP_MB), "--http", "127.0.0.1:0")
    with ServerProcess(folder / "data", *flags) as server, server.connect() as memory:
        records, questions = list(short_records(scopes, count * 3)), scopes[0].questions
        with ThreadPoolExecutor(32) as pool:
            unmade = range(count) if not memory.status().record_count else ()
            list(pool.map(lambda n: memory.scope(f"s{n}").ingest(records[3 * n : 3 * n + 3], wait=False), unmade))
            while memory.status().pending_jobs:
                time.sleep(1)
            list(pool.map(lambda n: memory.scope(f"s{n}").recall("anything", reinforce=False), range(count // 2)))
        recalls, writes, peaks, end = [], [], [], time.monotonic() + SECONDS

        def client(number):
            chance = random.Random(number)
            with server.connect() as own:
                while time.monotonic() < end:
                    scope = own.scope(f"s{chance.randrange(count)}")
                    if chance.random() < 0.1:
                        writes.append(timed(lambda s=scope: s.remember(chance.choice(records).text, wait=False))[0])
                    else:
                        recalls.append(timed(lambda s=scope: s.recall(chance.choice(questions).text))[0])

        with ThreadPoolExecutor(CLIENTS) as pool:
            running = pool.map(client, range(CLIENTS))
            while time.monotonic() < end:
                line = next(
                    x for x in httpx.get(f"{server.url}/metrics").text.splitlines() if x.startswith("quoth_index")
                )
                peaks.append((float(line.split()[1]), psutil.Process(server.process.pid).memory_info().rss))
                time.sleep(1)
            list(running)
        return {
            "calls_per_s": round((len(recalls) + len(writes)) / SECONDS),
            "recall": percentiles(recalls),
            "write": percentiles(writes),
            "cap_mib": CAP_MB,
            **{
                name: round(max(own) / 2**20, 1)
                for name, own in zip(("index_mib", "resident_mib"), zip(*peaks, strict=True), strict=True)
            },
        }


def postgresql(folder, scopes, _):
    with Memory.open(folder / "sqlite") as memory:
        memory.scope("s").ingest(as_records(scopes[0]))
    shutil.copytree(folder / "sqlite", folder / "moved")
    with contextlib.ExitStack() as stack:
        url = stack.enter_context(Postgres(durable=True)).new_database()
        quoth("move", "--data", folder / "moved", "--database", url).check_returncode()
        servers = {
            "sqlite": ServerProcess(folder / "sqlite"),
            "postgresql": ServerProcess(folder / "moved", database=url),
        }
        both = {name: stack.enter_context(stack.enter_context(one).connect()) for name, one in servers.items()}
        took, same, questions = {name: [] for name in both}, 0, scopes[0].questions * 2
        for number, question in enumerate(questions):  # In turns, so that both meet the same noise.
            prompts = set()
            for name in sorted(both, reverse=number % 2):
                recall = both[name].scope("s").recall
                milliseconds, pack = timed(lambda r=recall, q=question: r(q.text, asked_at=q.asked))
                took[name].append(milliseconds)
                prompts.add(pack.prompt)
            same += len(prompts) == 1
        return {"recalls": len(questions), "same_packs": same, **{name: percentiles(own) for name, own in took.items()}}


if __name__ == "__main__":
    runs = {run.__name__: run for run in (flood, crowd, postgresql)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("set", type=Path)
    parser.add_argument("run", choices=runs)
    parser.add_argument("--scopes", type=int, default=10_000)
    parser.add_argument("--work", type=Path, help="for crowd: keeps its scopes, which take minutes to make")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        print(json.dumps(runs[options.run](options.work or Path(scratch), read_set(options.set), options.scopes)))
