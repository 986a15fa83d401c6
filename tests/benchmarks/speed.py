"""Ingest rates and recall during an import, with the default model, through gRPC from another process.

    python tests/benchmarks/speed.py SET [--device cuda]

SET is a labelled set, whose turns are stored and whose first scope is asked. Run it on a quiet machine.
"""

import argparse
import asyncio
import itertools
import statistics
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))

from measuring import as_records, latency, rate, report, resident_mb, short_records

from quoth_server.domain.models import EmbedderSpec
from quoth_server.evaluation.datasets import read_set
from quoth_server.index import chunker
from quoth_server.models.current_embedder import load_embedder_pool
from quoth_server.models.loader import DEFAULT_EMBEDDER, RuntimeOptions
from support.harness import ServerProcess

INDEXED = {"cpu": 1_500, "cuda": 50_000}  # Several seconds' work.
IMPORTED = {"cpu": 100_000, "cuda": 500_000}


def indexing(memory, records, device, rounds=9):
    """The server against the encoder alone on all cores, taking turns so that both meet the same noise."""
    encoder = asyncio.run(load_embedder_pool(EmbedderSpec(DEFAULT_EMBEDDER), RuntimeOptions(device=device)))
    texts = [record.text[start:end] for record in records for start, end in chunker.split(record.text)]
    bare, served = [], []
    for n in range(rounds):
        bare.append(rate(len(records), lambda: asyncio.run(encoder.embed_documents(texts))))
        served.append(rate(len(records), lambda n=n: memory.scope(f"indexed-{n}").ingest(records)))
    encoder.close()
    bare, served = statistics.median(bare), statistics.median(served)
    return {"bare_per_s": round(bare), "indexed_per_s": round(served), "share": round(served / bare, 2)}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("set", type=Path)
    parser.add_argument("--device", choices=INDEXED, default="cpu")
    options = parser.parse_args()
    scopes, device = read_set(options.set), options.device
    with (
        tempfile.TemporaryDirectory() as folder,
        ServerProcess(Path(folder) / "data", "--device", device) as server,
        server.connect() as memory,
    ):
        memory.status()
        report("idle_mb", resident_mb(server))
        small, questions = memory.scope("small"), scopes[0].questions
        small.ingest(as_records(scopes[0]))
        report("recall", {"records": len(scopes[0].records), **latency(small, questions)})
        turns = itertools.cycle(replace(one, external_id=None) for scope in scopes for one in as_records(scope))
        report("indexing", indexing(memory, list(itertools.islice(turns, INDEXED[device])), device))
        records = list(short_records(scopes, IMPORTED[device]))
        report("stored_per_s", round(rate(len(records), lambda: memory.scope("large").ingest(records, wait=False))))
        report("recall_during_the_import", latency(small, questions))
        report("recall_of_the_scope_being_imported", latency(memory.scope("large"), questions))
        assert memory.status().pending_jobs, "the import ended too soon to measure beside it"


if __name__ == "__main__":
    main()
