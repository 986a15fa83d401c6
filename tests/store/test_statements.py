"""Statements on their way from the database into a scope's index."""

import numpy as np

from quoth_server.domain.keys import ScopeAccess
from quoth_server.domain.records import Embeddings, Record
from quoth_server.index import chunker
from quoth_server.index.cache import IndexCache
from quoth_server.index.scope_index import ScopeIndex
from quoth_server.index.statement_index import statement_dtype
from quoth_server.store import erase, integrity, record_state, scopes, vectors
from quoth_server.store.ingest import WriteBatch, commit_batches

HOME = ScopeAccess(1, "home")
DIMENSIONS = 2
LONG_TEXT = "A sentence of some length that is said again. " * 40


def embeddings(starts_by_seq):
    """Return the embeddings of records of `LONG_TEXT`, with a statement at each of some starts."""
    span_vectors = b"\x01\x02" * len(chunker.split(LONG_TEXT))
    statements = {}
    for seq, starts in starts_by_seq.items():
        fields = [(start, start + 5, 5, 200, 1, 77, (seq, 9)) for start in starts]
        statements[seq] = np.array(fields, statement_dtype(DIMENSIONS)).tobytes()
    return Embeddings(dict.fromkeys(starts_by_seq, span_vectors), statements)


async def write_records(database, count):
    records = [Record(LONG_TEXT, external_id=str(seq)) for seq in range(1, count + 1)]
    await commit_batches(database, [WriteBatch(HOME, records)])
    return await scopes.find(database, HOME)


async def current_index(database, cache):
    return await cache.get(await scopes.find(database, HOME), DIMENSIONS)


def live_statements(index):
    """Return the record and the start of each live statement, and check that it has its own span and vector."""
    statements = index.statements
    places = np.flatnonzero(statements.alive)
    rows = statements.row[places]
    starts = statements.start[places]
    assert ((index.rows.start[rows] <= starts) & (starts < index.rows.end[rows])).all()
    assert statements.vectors.take(places)[0][:, 0].tolist() == index.rows.seq[rows].tolist()
    return sorted(zip(index.rows.seq[rows].tolist(), starts.tolist(), strict=True))


async def test_statements_reach_a_cached_index_in_any_order_and_can_be_set_again(database):
    cache = IndexCache(database, 2**30)
    scope = await write_records(database, 3)
    await vectors.save(database, scope.id, scope.model_id, embeddings({3: [0, 1500], 2: []}))
    assert live_statements(await current_index(database, cache)) == [(3, 0), (3, 1500)]

    await vectors.save(database, scope.id, scope.model_id, embeddings({1: [920], 3: [0, 1500]}))
    index = await current_index(database, cache)
    assert live_statements(index) == [(1, 920), (3, 0), (3, 1500)]
    assert len(index.statements) == 3

    version = index.statements.version
    await integrity.overwrite_embeddings(database, scope.id, scope.model_id, embeddings({3: [], 2: [46]}))
    assert live_statements(await current_index(database, cache)) == [(1, 920), (2, 46)]
    assert index.statements.version != version


async def test_an_erased_record_leaves_no_statement_or_dismissal_in_the_index_or_its_snapshot(database):
    cache = IndexCache(database, 2**30)
    scope = await write_records(database, 3)
    await vectors.save(database, scope.id, scope.model_id, embeddings({1: [0], 2: [0, 920], 3: [46]}))
    await record_state.edit(
        database, HOME, lambda states: [states.mark(seq, dismissed="0") for seq in states.load([1, 2])]
    )
    assert (await current_index(database, cache)).dismissed == {1: {0}, 2: {0}}

    await erase.erase_records(database, HOME, [], ["2"])
    assert (await vectors.by_seq(database, scope, [1, 2, 3])).statements.keys() == {1, 3}
    parts = (await current_index(database, cache)).to_arrays()
    for array in (*parts["statements"].values(), *parts["statement_vectors"].values()):
        assert not array[1:3].any()

    loaded = ScopeIndex(scope.model_id, DIMENSIONS)
    loaded.load_arrays(parts)
    assert live_statements(loaded) == [(1, 0), (3, 46)]
    assert loaded.dismissed == {1: {0}}


async def test_what_is_derived_from_an_index_outlasts_a_use_but_not_a_mark_or_a_write(database):
    cache = IndexCache(database, 2**30)
    await write_records(database, 1)

    async def outlasts(**fields):
        (await current_index(database, cache)).derived["kept"] = True
        await record_state.edit(database, HOME, lambda states: states.change(*states.load([1]), **fields))
        return "kept" in (await current_index(database, cache)).derived

    assert await outlasts(uses=1)
    for mark in ({"pinned": True}, {"archived": 1}, {"stale": True}, {"dismissed": "46"}, {"dismissed": ""}):
        assert not await outlasts(**mark)
    assert await outlasts(uses=2)
    await write_records(database, 2)
    assert not (await current_index(database, cache)).derived
