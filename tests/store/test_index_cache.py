"""The cache of indexes against a real database: following the change log, and keeping to the memory cap."""

import random

import numpy as np

from quoth_server.domain import times
from quoth_server.domain.keys import ScopeAccess
from quoth_server.domain.records import Embeddings, Record
from quoth_server.index import postings
from quoth_server.index.cache import IndexCache
from quoth_server.index.columns import NO_ROW
from quoth_server.index.scope_index import ScopeIndex
from quoth_server.store import erase, scopes, vectors
from quoth_server.store.ingest import WriteBatch, commit_batches

HOME = ScopeAccess(1, "home")
WORDS = "abcde"
AMPLE_BYTES = 2**30


def searchable_contents(index: ScopeIndex):
    """Return what a search can see, with sequence numbers in place of row numbers."""
    rows = index.rows

    def seq_at(row):
        return None if row == NO_ROW else int(rows.seq[row])

    cosines = index.vectors.cosines(np.array([1, 0], np.float32))
    spans = [
        {
            "seq": seq_at(row),
            "before": seq_at(rows.before[row]),
            "after": seq_at(rows.after[row]),
            "position": rows.position[row],
            "conversational": index.turn_order.conversational[rows.session[row]],
            "cosine": cosines[row],
        }
        for row in np.flatnonzero(rows.alive)
    ]
    all_postings = zip(*index.postings.find(postings.hash_terms(WORDS)), strict=True)
    live_postings = sorted((term, seq_at(row), count) for term, row, count in all_postings if rows.alive[row])
    return spans, live_postings, index.turn_order.total_words, index.unindexed_count


def random_record(rng):
    return Record(
        text=" ".join(rng.choices(WORDS, k=4)),
        speaker=rng.choice("xy"),
        session=rng.choice(["", "s", "t"]),
        time=rng.randrange(9),
    )


async def test_an_index_that_follows_the_log_equals_one_loaded_afresh(database):
    rng = random.Random(4)
    cache = IndexCache(database, AMPLE_BYTES)
    record_ids = []
    for step in range(40):
        records = [random_record(rng) for _ in range(rng.randrange(1, 5))]
        [acks] = await commit_batches(database, [WriteBatch(HOME, records)])
        record_ids += [ack.record_id for ack in acks]

        scope = await scopes.find(database, HOME)
        seq = rng.randint(1, scope.last_seq)
        await vectors.save(database, scope.id, scope.model_id, Embeddings({seq: bytes([seq, 9])}, {}))

        erased_count = min(len(record_ids), rng.choice((0, 1, 4)))
        await erase.erase_records(database, HOME, rng.sample(record_ids, erased_count), [])
        if step == 20:
            await scopes.trim_log(database, times.now())

        scope = await scopes.find(database, HOME)
        followed = await cache.get(scope, dimensions=2)
        fresh = await IndexCache(database, AMPLE_BYTES).get(scope, dimensions=2)
        assert searchable_contents(followed) == searchable_contents(fresh)


async def test_the_least_recently_used_index_goes_when_the_cap_is_passed(database):
    accesses = [ScopeAccess(1, name) for name in "abc"]
    await commit_batches(database, [WriteBatch(access, [Record("x")] * 100) for access in accesses])
    scope_a, scope_b, scope_c = [await scopes.find(database, access) for access in accesses]
    room_for_two = 170_000
    cache = IndexCache(database, room_for_two)

    index_a = await cache.get(scope_a, dimensions=384)
    index_b = await cache.get(scope_b, dimensions=384)
    await cache.get(scope_a, dimensions=384)
    await cache.get(scope_c, dimensions=384)

    assert cache.nbytes <= room_for_two
    assert await cache.get(scope_a, dimensions=384) is index_a
    assert await cache.get(scope_b, dimensions=384) is not index_b
