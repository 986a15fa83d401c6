"""Measure ingest rates, and recall during an import, with the default model and through gRPC from another process.

    python tests/benchmarks/speed.py SET [--device cuda]

SET is a labelled set. Its turns are stored, and its first scope's questions are asked. Run it on a quiet machine.
"""

import argparse
import asyncio
import functools
import itertools
import statistics
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))

from benchmarks.measuring import (
    make_short_records,
    measure_rate,
    measure_recall_latency,
    report,
    resident_mb,
    to_sdk_records,
)
from quoth_server.domain.model_specs import EmbedderSpec
from quoth_server.evaluation.datasets import read_set
from quoth_server.index import chunker
from quoth_server.models.current_embedder import load_embedder_pool
from quoth_server.models.loader import DEFAULT_EMBEDDER, RuntimeOptions
from support.server_process import ServerProcess

INDEXING_ROUNDS = 9
RECORDS_PER_ROUND = {"cpu": 1_500, "cuda": 50_000}  # Several seconds' work.
IMPORTED_RECORDS = {"cpu": 100_000, "cuda": 500_000}


def repeat_turns(scopes, count):
    """Return that many of the set's turns, starting again when they run out. They have no ids, so all are stored."""
    turns = []
    for scope in scopes:
        turns += [replace(record, external_id=None) for record in to_sdk_records(scope)]
    return list(itertools.islice(itertools.cycle(turns), count))


def measure_indexing(memory, records, device):
    """Return the server's rate of indexing, beside that of the embedder alone on all cores.

    The two take turns, so that both meet the same noise.
    """
    pool = asyncio.run(load_embedder_pool(EmbedderSpec(DEFAULT_EMBEDDER), RuntimeOptions(device=device)))
    chunks = [record.text[start:end] for record in records for start, end in chunker.split(record.text)]

    embedder_rates = []
    server_rates = []
    for number in range(INDEXING_ROUNDS):
        embedder_rates.append(measure_rate(len(records), lambda: asyncio.run(pool.embed_documents(chunks))))
        scope = memory.scope(f"indexed-{number}")
        server_rates.append(measure_rate(len(records), functools.partial(scope.ingest, records)))
    pool.close()

    embedder_rate = statistics.median(embedder_rates)
    server_rate = statistics.median(server_rates)
    return {
        "bare_per_s": round(embedder_rate),
        "indexed_per_s": round(server_rate),
        "share": round(server_rate / embedder_rate, 2),
    }


def measure_import(memory, records, small_scope, questions):
    """Report the rate of storing a large import, and the latency of recalls while it is being indexed."""
    large_scope = memory.scope("large")
    stored_rate = measure_rate(len(records), lambda: large_scope.ingest(records, wait=False))
    report("stored_per_s", round(stored_rate))
    report("recall_during_the_import", measure_recall_latency(small_scope, questions))
    report("recall_of_the_scope_being_imported", measure_recall_latency(large_scope, questions))
    assert memory.status().pending_jobs, "the import ended too soon to measure beside it"


def main():
    """Start a server, and report its idle memory, a small recall, its rate of indexing, and a large import."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("set", type=Path)
    parser.add_argument("--device", choices=RECORDS_PER_ROUND, default="cpu")
    options = parser.parse_args()

    scopes = read_set(options.set)
    questions = scopes[0].questions
    with (
        tempfile.TemporaryDirectory() as folder,
        ServerProcess(Path(folder) / "data", "--device", options.device) as server,
        server.connect() as memory,
    ):
        memory.status()
        report("idle_mb", resident_mb(server))

        small_scope = memory.scope("small")
        small_scope.ingest(to_sdk_records(scopes[0]))
        report("recall", {"records": len(scopes[0].records), **measure_recall_latency(small_scope, questions)})

        turns = repeat_turns(scopes, RECORDS_PER_ROUND[options.device])
        report("indexing", measure_indexing(memory, turns, options.device))

        imported_records = list(make_short_records(scopes, IMPORTED_RECORDS[options.device]))
        measure_import(memory, imported_records, small_scope, questions)


if __name__ == "__main__":
    main()
