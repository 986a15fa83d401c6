import random

import numpy as np

from quoth_server.domain import times
from quoth_server.domain.keys import ScopeAccess
from quoth_server.domain.records import Record
from quoth_server.index import postings
from quoth_server.index.cache import IndexCache
from quoth_server.store import erase, scopes, vectors
from quoth_server.store.ingest import Batch, append

HOME = ScopeAccess(1, "home")


def contents(index):
    """What a search can see, free of row numbers."""
    rows = index.rows
    term, hit, count = index.postings.find(postings.ids("abcde"))

    def seq(row):
        return int(rows.seq[row]) if row >= 0 else None

    cosines = index.vectors.cosines(np.array([1, 0], np.float32))
    talk = index.turn_order.conversational[rows.thread]
    live = [
        (seq(r), seq(rows.before[r]), seq(rows.after[r]), rows.position[r], talk[r], cosines[r])
        for r in np.flatnonzero(rows.alive)
    ]
    hits = sorted((t, seq(r), c) for t, r, c in zip(term, hit, count, strict=True) if rows.alive[r])
    return live, hits, index.turn_order.total_words, index.unindexed


async def test_an_index_that_follows_the_log_equals_one_loaded_afresh(database):
    chance, cache, ids = random.Random(4), IndexCache(database, 2**30), []
    for step in range(40):
        sent = [
            Record(
                " ".join(chance.choices("abcde", k=4)),
                chance.choice("xy"),
                0,
                chance.choice(["", "s", "t"]),
                chance.randrange(9),
            )
            for _ in range(chance.randrange(1, 5))
        ]
        ids += [ack.record_id for ack in (await append(database, [Batch(HOME, sent)]))[0]]
        scope = await scopes.find(database, HOME)
        seq = chance.randint(1, scope.last_seq)
        await vectors.save(database, scope.id, scope.model_id, {seq: bytes([seq, 9])})
        await erase.erase_records(database, HOME, chance.sample(ids, min(len(ids), chance.choice((0, 1, 4)))), [])
        if step == 20:
            await scopes.trim_log(database, times.now())
        scope = await scopes.find(database, HOME)
        assert contents(await cache.get(scope, 2)) == contents(await IndexCache(database, 2**30).get(scope, 2))


async def test_the_least_recently_used_index_goes_when_the_cap_is_passed(database):
    grants = [ScopeAccess(1, name) for name in "abc"]
    await append(database, [Batch(grant, [Record("x")] * 100) for grant in grants])
    a, b, c = [await scopes.find(database, grant) for grant in grants]
    cap = 170_000  # Room for two.
    cache = IndexCache(database, cap)
    first_a, first_b = await cache.get(a, 384), await cache.get(b, 384)
    await cache.get(a, 384)
    await cache.get(c, 384)
    assert cache.nbytes <= cap
    assert await cache.get(a, 384) is first_a
    assert await cache.get(b, 384) is not first_b
