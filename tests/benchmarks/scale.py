"""Measure recall, ingest and memory in scopes of up to a million records, through gRPC from another process.

    python tests/benchmarks/scale.py SET FOLDER [--sizes 1000 100000 1000000] [--device cuda]

Embedding a million records would take an hour. So each is two of 20,000 phrases from SET, and its vector is the sum of
those two phrases' real ones. The queries are SET's questions, really embedded. The first run builds the scopes in
FOLDER, each named for its size, and later ones reuse them. Run it on a quiet machine.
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

sys.path.insert(0, str(Path(__file__).parent.parent))

from benchmarks.measuring import (
    SESSION_TURNS,
    list_speakers,
    list_words,
    measure_rate,
    measure_recall_latency,
    report,
    resident_mb,
    wait_for_jobs,
)
from quoth import Record
from quoth_server.data_folder import DataFolder
from quoth_server.domain.model_specs import EmbedderSpec
from quoth_server.evaluation.datasets import read_set
from quoth_server.index.cache import IndexCache
from quoth_server.index.vector_search import VectorSearch
from quoth_server.models.loader import DEFAULT_EMBEDDER, RuntimeOptions, load_embedder
from quoth_server.store import scopes as scope_store
from support.server_process import ServerProcess

TESTS_FOLDER = Path(__file__).parent.parent

PHRASE_COUNT = 20_000
MIN_PHRASE_WORDS = 4
MAX_PHRASE_WORDS = 8
PHRASE_SEPARATOR = " – "
EMBEDDING_BATCH = 32
BUILD_BATCH = 50_000  # Records in each ingest call that builds a scope.
POLL_SECONDS = 0.1

INGEST_ROUNDS = 5
RECORDS_PER_ROUND = 10_000
EMPTY_SCOPE = "0"

NEAREST_COUNT = 50
COSINE_TOLERANCE = 1e-6


@functools.cache
def real_embedder():
    """Return the default embedder, loaded on first use."""
    device = os.environ.get("QUOTH_DEVICE", "cpu")
    return load_embedder(EmbedderSpec(DEFAULT_EMBEDDER), RuntimeOptions(device=device))


class BlendedPhrases:
    """An embedder plugin that embeds each phrase only once, and gives a record the sum of its phrases' vectors."""

    name = "blended-phrases"

    def __init__(self):
        self._vectors_by_phrase = {}

    def embed(self, texts, query):
        """Return a vector for each text. A query is really embedded."""
        if query:
            return real_embedder().embed(texts, query=True)

        phrases_by_text = [text.split(PHRASE_SEPARATOR) for text in texts]
        self._embed_new_phrases(itertools.chain.from_iterable(phrases_by_text))
        return [sum(self._vectors_by_phrase[phrase] for phrase in phrases) for phrases in phrases_by_text]

    def _embed_new_phrases(self, phrases):
        new_phrases = sorted({phrase for phrase in phrases if phrase not in self._vectors_by_phrase}, key=len)
        for start in range(0, len(new_phrases), EMBEDDING_BATCH):
            batch = new_phrases[start : start + EMBEDDING_BATCH]
            vectors = real_embedder().embed(batch, query=False)
            unit_vectors = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
            self._vectors_by_phrase.update(zip(batch, unit_vectors, strict=True))


def make_records(scopes, first_number=0):
    """Yield an endless conversation between two people, with a turn a minute and two phrases a turn."""
    rng = random.Random(0)
    words = list_words(scopes)
    phrases = []
    for _ in range(PHRASE_COUNT):
        start = rng.randrange(len(words) - MAX_PHRASE_WORDS)
        end = start + rng.randint(MIN_PHRASE_WORDS, MAX_PHRASE_WORDS)
        phrases.append(" ".join(words[start:end]))

    speakers = list_speakers(scopes[0])
    first_time = scopes[0].records[0].time
    rng.seed(first_number)
    for number in itertools.count(first_number):
        yield Record(
            PHRASE_SEPARATOR.join(rng.choices(phrases, k=2)),
            speaker=speakers[number % 2],
            role="user",
            session=f"s{number // SESSION_TURNS}",
            time=first_time + timedelta(minutes=number),
        )


def build_scopes(memory, scopes, sizes):
    """Store a scope of each size that the server lacks, and load the index of every size."""
    built_sizes = {int(info.name) for info in memory.scopes()}
    for size in set(sizes) - built_sizes:
        records = make_records(scopes)
        for start in range(0, size, BUILD_BATCH):
            batch = itertools.islice(records, min(BUILD_BATCH, size - start))
            memory.scope(str(size)).ingest(batch, wait=False)
        wait_for_jobs(memory, POLL_SECONDS)

    for size in sizes:
        memory.scope(str(size)).recall("anything", reinforce=False)


def measure_ingest(memory, scopes, full_scope, record_count):
    """Return the median rates of storing and indexing, into an empty scope and the full one in turns.

    The phrases are embedded beforehand, so this leaves out the model.
    """
    empty_scope = memory.scope(EMPTY_SCOPE)
    empty_scope.ingest(itertools.islice(make_records(scopes), 2 * PHRASE_COUNT))

    records = make_records(scopes, first_number=record_count)
    rates_by_scope = {"empty": [], "full": []}
    for _ in range(INGEST_ROUNDS):
        empty_scope.delete_scope()
        batch = list(itertools.islice(records, RECORDS_PER_ROUND))
        for name, scope in (("empty", empty_scope), ("full", full_scope)):
            started = time.perf_counter()
            stored_rate = measure_rate(RECORDS_PER_ROUND, functools.partial(scope.ingest, batch, wait=False))
            wait_for_jobs(memory, POLL_SECONDS)
            indexed_rate = RECORDS_PER_ROUND / (time.perf_counter() - started)
            rates_by_scope[name].append((stored_rate, indexed_rate))
    empty_scope.delete_scope()

    figures = {}
    for name, rates in rates_by_scope.items():
        stored_rate, indexed_rate = np.median(rates, axis=0)
        figures[name] = {"stored_per_s": round(stored_rate), "indexed_per_s": round(indexed_rate)}
    return figures


async def measure_nearest_found(folder, scope_name, questions):
    """Return the share of the questions' true nearest vectors that the search finds, in per cent."""
    vectors = [real_embedder().embed([question.text], query=True)[0] for question in questions]
    async with DataFolder(folder).open(create=False) as database:
        scope = next(scope for scope in await scope_store.list_all(database) if scope.name == scope_name)
        index = await IndexCache(database, memory_bytes=1).get(scope, len(vectors[0]))

    shares = []
    for vector in vectors:
        unit_vector = vector / np.linalg.norm(vector)
        exact_cosines = index.vectors.cosines(unit_vector)
        lowest_true_cosine = np.partition(exact_cosines, -NEAREST_COUNT)[-NEAREST_COUNT]
        search = VectorSearch(index.vectors, index.rows.embedded, unit_vector)
        nearest_rows = search.nearest(index.rows.alive, NEAREST_COUNT)
        shares.append(np.mean(exact_cosines[nearest_rows] >= lowest_true_cosine - COSINE_TOLERANCE))
    return round(100 * float(np.mean(shares)), 1)


def measure_recall_after_writes(scope, questions, new_records, session):
    """Return the latency of recalls that each follow a write to a session, and the ids of the records written."""
    record_ids = []

    def write_record():
        [ack] = scope.ingest([replace(next(new_records), session=session)])
        record_ids.append(ack.record_id)

    latency = measure_recall_latency(scope, questions, before_each=write_record)
    return latency, record_ids


def measure_size(server, scopes, size, *, with_ingest):
    """Start the server, and report every figure for the scope of one size."""
    scope_name = str(size)
    questions = scopes[0].questions
    figures = {}

    started = time.perf_counter()
    with server, server.connect(timeout=None) as memory:
        scope = memory.scope(scope_name)
        listening_at = time.perf_counter()
        scope.recall(questions[0].text, reinforce=False)
        figures["start_s"] = round(listening_at - started, 1)
        figures["first_recall_s"] = round(time.perf_counter() - listening_at, 1)
        figures["recall"] = measure_recall_latency(scope, questions * 3)

        # The new records are deleted again, so they go in the last session of the scope as it was built.
        last_session = f"s{(size - 1) // SESSION_TURNS}"
        record_count = next(info.record_count for info in memory.scopes() if info.name == scope_name)
        new_records = make_records(scopes, first_number=record_count)
        figures["after_a_write"], written_ids = measure_recall_after_writes(scope, questions, new_records, last_session)
        figures["resident_mb"] = resident_mb(server)
        scope.delete(written_ids)

        if with_ingest:
            figures["ingest"] = measure_ingest(memory, scopes, scope, record_count)
        scope.recall("anything", reinforce=False)
        server.stop()

    figures["top_50_kept"] = asyncio.run(measure_nearest_found(server.folder, scope_name, questions))
    report(record_count, figures)


def main():
    """Build the scopes that the folder lacks, and measure each on a newly started server."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("set", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--sizes", type=int, nargs="+", default=[1000, 100_000, 1_000_000])
    parser.add_argument("--device", default="cpu")
    ingest_help = f"also time adding {INGEST_ROUNDS * RECORDS_PER_ROUND:,} to the largest"
    parser.add_argument("--ingest", action="store_true", help=ingest_help)
    options = parser.parse_args()

    os.environ["PYTHONPATH"] = str(TESTS_FOLDER)  # So that the server can import the plugin.
    os.environ["QUOTH_DEVICE"] = options.device
    scopes = read_set(options.set)
    server = ServerProcess(options.folder, "--plugin", "benchmarks.scale:BlendedPhrases", "--schedule", "none")
    with server, server.connect(timeout=None) as memory:
        build_scopes(memory, scopes, options.sizes)
        server.stop()

    for size in options.sizes:
        measure_size(server, scopes, size, with_ingest=options.ingest and size == max(options.sizes))


if __name__ == "__main__":
    main()
