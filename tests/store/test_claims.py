import contextlib

from alembic.script import ScriptDirectory
from sqlalchemy import text

from quoth_server.domain.claims import Action, Claim, Origin
from quoth_server.domain.jobs import EMBED_FACTS, EXTRACT, INDEX
from quoth_server.domain.keys import PatternAccess, ScopeAccess
from quoth_server.domain.models import CallState, ModelCall, ModelSpec
from quoth_server.domain.records import Record
from quoth_server.store import claims, erase, extraction_jobs, ingest, jobs, llm_calls, migrations, scopes, vectors
from quoth_server.store.claims import Embedded
from quoth_server.store.database import Database
from quoth_server.store.ingest import Batch

HOME, EVERY = ScopeAccess(1, "home"), PatternAccess(1, ("*",))


async def written(database, count, **options):
    (acks,) = await ingest.append(database, [Batch(HOME, [Record(f"Note {n}.") for n in range(count)], **options)])
    return acks, await scopes.find(database, HOME)


def derived(seq):
    return Embedded(Claim(Action.STATE, Origin.RULE, value=f"v{seq}", record_seq=seq, tags=("a", "b")), b"\x01\x02")


async def stored(database):
    return await claims.between(database, await scopes.find(database, HOME), 1, 99)


async def queued(database, kind):
    return sorted((j.first_seq, j.last_seq) for j in await jobs.page(database, EVERY, (), "", 99) if j.kind == kind)


async def test_claims_are_derived_once_and_only_from_records_that_still_exist(database):
    acks, scope = await written(database, 3)
    await erase.erase_records(database, HOME, [acks[0].record_id], [])
    for _ in range(2):
        await claims.derive(database, scope.id, [derived(1), derived(2), derived(3)], scope.model_id)
    await erase.erase_records(database, HOME, [acks[1].record_id], [])
    await erase.compact(database, force=True)
    ((claim, vector),) = await stored(database)
    assert Embedded(claim._replace(seq=0, id="", recorded=0), vector) == derived(3)


async def test_a_repeated_assertion_is_stored_once(database):
    new = [Embedded(Claim(Action.STATE, Origin.CALLER, id="mine"), b"\x01")]
    assert await claims.add(database, HOME, new, 1) == await claims.add(database, HOME, new, 1)
    assert len(await stored(database)) == 1


async def test_claims_get_new_vectors_after_a_change_of_embedder(database):
    _, scope = await written(database, 2)
    await claims.derive(database, scope.id, [derived(1)], scope.model_id)
    await vectors.switch_model(database, second := await vectors.add_model(database, ModelSpec("second"), b"probe"))
    await claims.derive(database, scope.id, [derived(2)], scope.model_id)
    assert [vector for _, vector in await stored(database)] == [None, None] and await queued(database, EMBED_FACTS)
    await claims.save_vectors(database, scope.id, second.id, {1: b"\x03", 7: b"\x04"})
    assert [vector for _, vector in await stored(database)] == [b"\x03", None]


async def test_predicates_reach_the_scopes_of_their_tenant(database):
    await claims.set_predicate(database, PatternAccess(HOME.tenant_id, ("*",)), "desk", True)
    await written(database, 1)
    assert (await scopes.find(database, HOME)).predicates == '{"desk": true}'


async def test_each_record_is_queued_for_the_writer_once(database):
    for count, extract in ((40, False), (2, True), (1, True), (3, False)):
        await written(database, count, extract=extract)
    assert await extraction_jobs.queue_missing(database, HOME) and not await extraction_jobs.queue_missing(
        database, HOME
    )
    assert await queued(database, EXTRACT) == [(1, 32), (33, 40), (41, 46)]


async def test_a_reply_is_saved_only_while_all_that_it_saw_exists(database):
    acks, scope = await written(database, 2, extract=True)
    job, _ = await jobs.page(database, EVERY, (), "", 9)

    async def answer(name, inputs):
        await llm_calls.begin(database, scope.id, call := ModelCall(name, "writer", "m", job.id, 0))
        reply = llm_calls.Saved(name.encode(), inputs, "{}")
        await llm_calls.finish(database, scope.id, call._replace(state=CallState.ANSWERED), reply)

    await answer("early", [1, 2])
    await answer("other", [2])
    await erase.erase_records(database, HOME, [acks[0].record_id], [])
    await answer("late", [1, 2])
    assert [bool(await llm_calls.saved(database, job, name)) for name in (b"early", b"other", b"late")] == [0, 1, 0]
    await llm_calls.drop_replies(database, job)
    assert await llm_calls.saved(database, job, b"other") is None


async def test_records_from_before_facts_are_queued_for_the_rules(location, monkeypatch):
    async with contextlib.aclosing(Database(location)) as database:
        with monkeypatch.context() as patched:
            patched.setattr(ScriptDirectory, "walk_revisions", lambda scripts: [scripts.get_revision("0001")])
            await migrations.upgrade(database)
        await database.write(
            lambda conn: conn.execute(text("INSERT INTO scopes VALUES (1, 1, 'home', 1, 300, 300, 0, 0)"))
        )
        await migrations.upgrade(database)
        assert await queued(database, INDEX) == [(1, 256), (257, 300)]
