"""What the benchmarks share: records to store, and ways to time a server."""

import json
import random
import statistics
import time
from collections import defaultdict
from datetime import timedelta

import psutil

from quoth import Record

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


def latency(scope, questions, before_each=lambda: None):
    took, stages = [], defaultdict(list)
    for question in questions:
        before_each()
        started = time.perf_counter()
        pack = scope.recall(question.text, asked_at=question.asked, reinforce=False)
        took.append((time.perf_counter() - started) * 1000)
        for stage, milliseconds in pack.trace.items():
            stages[stage].append(milliseconds)
    return {
        "p50_ms": round(statistics.median(took), 1),
        "p99_ms": round(statistics.quantiles(took, n=100)[-1], 1),
        "stages_ms": {stage: round(statistics.median(values), 2) for stage, values in stages.items()},
    }


def resident_mb(server):
    return round(psutil.Process(server.process.pid).memory_info().rss / 1e6)


def report(name, figures):
    print(json.dumps({name: figures}), flush=True)
