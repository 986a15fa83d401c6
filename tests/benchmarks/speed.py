"""Ingest rate, recall latency and memory of the default server, through gRPC from another process.

    python tests/benchmarks/speed.py SET.jsonl.xz [--records 100000]

SET is a labelled set, whose first scope gives the small scope and whose words and questions make the large one.
Run it on a quiet machine.
"""

import argparse
import asyncio
import itertools
import json
import random
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import psutil

sys.path.insert(0, str(Path(__file__).parent.parent))

from harness import ServerProcess
from quoth import Record
from quoth_server.domain.models import ModelSpec
from quoth_server.fitting.sets import read_set
from quoth_server.index import spans
from quoth_server.models.active import load_encoder
from quoth_server.models.loading import DEFAULT_EMBEDDER, Host

SESSION_TURNS = 40


def as_records(scope):
    return [Record(r.text, r.speaker, r.role or None, r.session, r.time, external_id=r.id) for r in scope.records]


def short_records(scopes, count):
    """Runs of 6 to 14 words from the set, as a two-person conversation."""
    chance, first = random.Random(0), scopes[0].records[0]
    words = [word for scope in scopes for record in scope.records for word in record.text.split()]
    speakers = list(dict.fromkeys(record.speaker for record in scopes[0].records))
    for n in range(count):
        start = chance.randrange(len(words) - 14)
        text = " ".join(words[start : start + chance.randint(6, 14)])
        yield Record(
            text, speakers[n % len(speakers)], "user", f"s{n // SESSION_TURNS}", first.time + timedelta(minutes=n)
        )


def rate(count, work):
    started = time.perf_counter()
    work()
    return count / (time.perf_counter() - started)


def latency(scope, questions):
    took, stages = [], defaultdict(list)
    for question in questions:
        started = time.perf_counter()
        pack = scope.recall(question.text, asked_at=question.asked, reinforce=False)
        took.append((time.perf_counter() - started) * 1000)
        for stage, milliseconds in pack.trace.items():
            stages[stage].append(milliseconds)
    return {
        "p50_ms": round(statistics.median(took), 1),
        "p95_ms": round(statistics.quantiles(took, n=20)[-1], 1),
        "stages_ms": {stage: round(statistics.median(values), 2) for stage, values in stages.items()},
    }


def indexing(memory, records, rounds=3):
    """The server against the encoder alone on all cores, taking turns so that both meet the same noise."""
    encoder = asyncio.run(load_encoder(ModelSpec(DEFAULT_EMBEDDER), Host()))
    texts = [record.text[start:end] for record in records for start, end in spans.split(record.text)]
    bare, served = [], []
    for n in range(rounds):
        bare.append(rate(len(records), lambda: asyncio.run(encoder.documents(texts))))
        served.append(rate(len(records), lambda n=n: memory.scope(f"indexed-{n}").ingest(records)))
    encoder.close()
    bare, served = statistics.median(bare), statistics.median(served)
    return {"bare_per_s": round(bare), "indexed_per_s": round(served), "share": round(served / bare, 2)}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("set", type=Path)
    parser.add_argument("--records", type=int, default=100_000)
    arguments = parser.parse_args()
    scopes = read_set(arguments.set)
    questions = scopes[0].questions

    def report(name, figures):
        print(json.dumps({name: figures}), flush=True)

    def resident():
        return round(psutil.Process(server.process.pid).memory_info().rss / 1e6)

    with (
        tempfile.TemporaryDirectory() as folder,
        ServerProcess(Path(folder) / "data") as server,
        server.connect() as memory,
    ):
        memory.status()
        report("idle_mb", resident())
        small, large = memory.scope("small"), memory.scope("large")
        small.ingest(as_records(scopes[0]))
        report("small_scope", {"records": len(scopes[0].records), **latency(small, questions)})
        turns = itertools.chain.from_iterable(map(as_records, scopes))
        report("indexing", indexing(memory, [replace(r, external_id=None) for r in itertools.islice(turns, 1500)]))

        records = list(short_records(scopes, arguments.records))
        report("stored_per_s", round(rate(len(records), lambda: large.ingest(records, wait=False))))
        report("small_scope_during_indexing", latency(small, questions))
        while memory.status().pending_jobs:
            time.sleep(1)
        large.recall(questions[0].text)
        report("large_scope", {"records": len(records), **latency(large, questions)})
        report("loaded_mb", resident())
        server.stop()
        server.start()
        memory.status()
        report("first_recall_after_restart_s", round(1 / rate(1, lambda: large.recall(questions[0].text)), 1))


if __name__ == "__main__":
    main()
