"""Recall, ingest and memory in one scope of 1,000, 100,000 and 1,000,000 records, through gRPC from another process.

    python tests/benchmarks/scale.py SET FOLDER [--sizes 1000 100000 1000000] [--device cuda]

Embedding a million records would take an hour. So each is two of 20,000 phrases from SET, and its vector is the sum of
those two phrases' real ones. The queries are SET's questions, really embedded. The first run builds the scopes in
FOLDER, and later ones reuse them. Run it on a quiet machine.
"""

import argparse
import asyncio
import functools
import itertools
import os
import random
import sys
import time
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import numpy as np

sys.path.insert(0, str(TESTS := Path(__file__).parent.parent))

from measuring import SESSION_TURNS, latency, rate, report, resident_mb

from quoth import Record
from quoth_server.data_folder import DataFolder
from quoth_server.domain.models import EmbedderSpec
from quoth_server.evaluation.datasets import read_set
from quoth_server.index.cache import IndexCache
from quoth_server.index.vector_search import VectorSearch
from quoth_server.models.loader import DEFAULT_EMBEDDER, RuntimeOptions, load_embedder
from quoth_server.store import scopes as stored_scopes
from support.harness import ServerProcess

PHRASES, JOINT, TOP, MORE, ROUNDS = 20_000, " – ", 50, 10_000, 5


@functools.cache
def real_embedder():
    return load_embedder(EmbedderSpec(DEFAULT_EMBEDDER), RuntimeOptions(device=os.environ.get("QUOTH_DEVICE", "cpu")))


class Blended:
    name = "blended-phrases"

    def __init__(self):
        self.known = {}

    def embed(self, texts, query):
        if query:
            return real_embedder().embed(texts, query=True)
        parts = [text.split(JOINT) for text in texts]
        new = sorted({phrase for own in parts for phrase in own if phrase not in self.known}, key=len)
        for start in range(0, len(new), 32):
            vectors = real_embedder().embed(some := new[start : start + 32], query=False)
            self.known.update(zip(some, vectors / np.linalg.norm(vectors, axis=1, keepdims=True), strict=True))
        return [sum(map(self.known.__getitem__, own)) for own in parts]


def records(scopes, first=0):
    """An endless conversation between two people, a turn a minute."""
    chance, begun = random.Random(0), scopes[0].records[0].time
    words = [word for scope in scopes for record in scope.records for word in record.text.split()]
    starts = (chance.randrange(len(words) - 8) for _ in range(PHRASES))
    phrases = [" ".join(words[start : start + chance.randint(4, 8)]) for start in starts]
    speakers = list(dict.fromkeys(record.speaker for record in scopes[0].records))
    chance.seed(first)
    for n in itertools.count(first):
        text = JOINT.join(chance.choices(phrases, k=2))
        yield Record(text, speakers[n % 2], "user", f"s{n // SESSION_TURNS}", begun + timedelta(minutes=n))


def indexed(memory):
    while memory.status().pending_jobs:
        time.sleep(0.1)


def build(memory, scopes, sizes):
    for size in set(sizes) - {int(info.name) for info in memory.scopes()}:
        source = records(scopes)
        for start in range(0, size, 50_000):
            memory.scope(str(size)).ingest(itertools.islice(source, min(50_000, size - start)), wait=False)
        indexed(memory)
    for size in sizes:
        memory.scope(str(size)).recall("anything", reinforce=False)


def ingest(memory, scopes, size, count):
    """Into an empty scope and the full one in turns. The phrases are embedded already, so this leaves out the model."""
    source, rates = records(scopes, count), {"empty": [], "full": []}
    memory.scope("0").ingest(itertools.islice(records(scopes), 2 * PHRASES))
    for _ in range(ROUNDS):
        memory.scope("0").delete_scope()
        batch = list(itertools.islice(source, MORE))
        for name, scope in (("empty", memory.scope("0")), ("full", memory.scope(str(size)))):
            started = time.perf_counter()
            stored = rate(MORE, functools.partial(scope.ingest, batch, wait=False))
            indexed(memory)
            rates[name].append((stored, MORE / (time.perf_counter() - started)))
    memory.scope("0").delete_scope()
    medians = {name: map(round, np.median(own, axis=0)) for name, own in rates.items()}
    return {name: dict(zip(("stored_per_s", "indexed_per_s"), own, strict=True)) for name, own in medians.items()}


async def kept_of_exact_top(folder, name, questions):
    async with DataFolder(folder).open(create=False) as database:
        scope = next(scope for scope in await stored_scopes.list_all(database) if scope.name == name)
        vectors = [real_embedder().embed([question.text], query=True)[0] for question in questions]
        index, kept = await IndexCache(database, 1).get(scope, len(vectors[0])), []
    for vector in (vector / np.linalg.norm(vector) for vector in vectors):
        exact, found = index.vectors.cosines(vector), VectorSearch(index.vectors, index.rows.embedded, vector)
        kept.append(np.mean(exact[found.nearest(index.rows.alive, TOP)] >= np.partition(exact, -TOP)[-TOP] - 1e-6))
    return round(100 * float(np.mean(kept)), 1)


def measure(server, scopes, size, options):
    questions, started = scopes[0].questions, time.perf_counter()
    with server, server.connect(timeout=None) as memory:
        scope, listening = memory.scope(str(size)), time.perf_counter()
        scope.recall(questions[0].text, reinforce=False)
        figures = {
            "start_s": round(listening - started, 1),
            "first_recall_s": round(time.perf_counter() - listening, 1),
        }
        figures["recall"] = latency(scope, questions * 3)
        count = next(info.record_count for info in memory.scopes() if info.name == str(size))
        # They are deleted again, so they go on the last session of the scope as it was built.
        more, written = (replace(one, session=f"s{(size - 1) // SESSION_TURNS}") for one in records(scopes, count)), []
        figures["after_a_write"] = latency(scope, questions, lambda: written.extend(scope.ingest([next(more)])))
        figures["resident_mb"] = resident_mb(server)
        scope.delete([ack.record_id for ack in written])
        if options.ingest and size == max(options.sizes):
            figures["ingest"] = ingest(memory, scopes, size, count)
        scope.recall("anything", reinforce=False)
        server.stop()
    figures["top_50_kept"] = asyncio.run(kept_of_exact_top(options.folder, str(size), questions))
    report(count, figures)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("set", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--sizes", type=int, nargs="+", default=[1000, 100_000, 1_000_000])
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--ingest", action="store_true", help=f"also time adding {ROUNDS * MORE:,} to the largest")
    options = parser.parse_args()
    os.environ.update(PYTHONPATH=os.pathsep.join(map(str, (TESTS, TESTS / "benchmarks"))), QUOTH_DEVICE=options.device)
    scopes, server = (
        read_set(options.set),
        ServerProcess(options.folder, "--plugin", "scale:Blended", "--schedule", "none"),
    )
    with server, server.connect(timeout=None) as memory:
        build(memory, scopes, options.sizes)
        server.stop()
    for size in options.sizes:
        measure(server, scopes, size, options)


if __name__ == "__main__":
    main()
