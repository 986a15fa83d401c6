"""What the benchmarks share: records to store, and ways to time a server and to report the figures."""

import json
import random
import statistics
import time
from collections import defaultdict
from datetime import timedelta

import psutil

from quoth import Record

SESSION_TURNS = 40
MIN_WORDS = 6
MAX_WORDS = 14


def to_sdk_records(scope):
    """Return the records of a labelled set's scope, in the form that the SDK stores."""
    return [
        Record(
            record.text,
            speaker=record.speaker,
            role=record.role or None,
            session=record.session,
            time=record.time,
            external_id=record.id,
        )
        for record in scope.records
    ]


def list_words(scopes):
    """Return all the words of some scopes' records, in order."""
    words = []
    for scope in scopes:
        for record in scope.records:
            words += record.text.split()
    return words


def list_speakers(scope):
    """Return a scope's speakers, in the order in which they first speak."""
    return list(dict.fromkeys(record.speaker for record in scope.records))


def make_short_records(scopes, count):
    """Yield a conversation between the first scope's speakers, in which each turn is a short run of the set's words."""
    rng = random.Random(0)
    words = list_words(scopes)
    speakers = list_speakers(scopes[0])
    first_time = scopes[0].records[0].time

    for number in range(count):
        start = rng.randrange(len(words) - MAX_WORDS)
        end = start + rng.randint(MIN_WORDS, MAX_WORDS)
        yield Record(
            " ".join(words[start:end]),
            speaker=speakers[number % len(speakers)],
            role="user",
            session=f"s{number // SESSION_TURNS}",
            time=first_time + timedelta(minutes=number),
        )


def time_call(function, *arguments, **keywords):
    """Call a function, and return the milliseconds that it took and its result."""
    started = time.perf_counter()
    result = function(*arguments, **keywords)
    return (time.perf_counter() - started) * 1000, result


def measure_rate(item_count, work):
    """Call `work`, which handles that many items, and return how many it handled a second."""
    started = time.perf_counter()
    work()
    return item_count / (time.perf_counter() - started)


def measure_recall_latency(scope, questions, before_each=lambda: None, **options):
    """Ask each question, and return the p50 and p99 of the recalls' times, and the median of each stage."""
    recall_times = []
    times_by_stage = defaultdict(list)
    for question in questions:
        before_each()
        milliseconds, pack = time_call(scope.recall, question.text, asked_at=question.asked, reinforce=False, **options)
        recall_times.append(milliseconds)
        for stage, stage_milliseconds in pack.trace.items():
            times_by_stage[stage].append(stage_milliseconds)

    return {
        "p50_ms": round(statistics.median(recall_times), 1),
        "p99_ms": round(statistics.quantiles(recall_times, n=100)[-1], 1),
        "stages_ms": {stage: round(statistics.median(times), 2) for stage, times in times_by_stage.items()},
    }


def wait_for_jobs(memory, poll_seconds):
    """Wait until the server has no pending jobs, however long that takes."""
    while memory.status().pending_jobs:
        time.sleep(poll_seconds)


def resident_bytes(server):
    """Return the resident memory of a server's process."""
    return psutil.Process(server.process.pid).memory_info().rss


def resident_mb(server):
    """Return the resident memory of a server's process, in whole megabytes."""
    return round(resident_bytes(server) / 1e6)


def report(name, figures):
    """Print some figures under a name, as a line of JSON."""
    print(json.dumps({name: figures}), flush=True)
