import asyncio
import random
import re

import pytest
from sqlalchemy import func, select

from quoth_server.domain import times
from quoth_server.domain.claims import Action, Claim, Origin
from quoth_server.domain.keys import PatternAccess, ScopeAccess
from quoth_server.domain.limits import Quotas
from quoth_server.domain.models import ModelCall
from quoth_server.domain.record_state import Feedback, Summary, Usage, Verdict
from quoth_server.domain.records import NO_FILTER, AckStatus, Filter, IndexState, Record
from quoth_server.domain.scopes import ChangeKind
from quoth_server.periodic import tidy
from quoth_server.records.write import Committer
from quoth_server.store import (
    claims,
    consolidation,
    erase,
    feedback,
    llm_calls,
    record_state,
    records,
    scopes,
    speakers,
    summaries,
    tables,
    vectors,
)
from quoth_server.store.ingest import Batch, append

HOME = ScopeAccess(1, "home")


async def write(database, *sent, grant=HOME, **flags):
    return (await append(database, [Batch(grant, sent, **flags)]))[0]


async def listed(database, only=NO_FILTER, speaker_ids=(), grant=HOME):
    found, _ = await records.page(database, await scopes.find(database, grant), only, speaker_ids, None, False, 1000)
    return [record.text for record in found]


async def test_a_record_round_trips(database):
    sent = Record("Olá 👋", "Ann", 1, "s", -5 * times.DAY, -3600, "chat", "e", "note", ("a", "b"), 0.1, '{"a":1}')
    (ack,) = await write(database, sent)
    scope = await scopes.find(database, HOME)
    stored = await records.get(database, scope, ack.record_id)
    assert Record(*stored[3:]) == sent
    assert await records.get(database, scope, external_id="e") == stored
    assert (ack.status, ack.index_state, ack.revision) == (AckStatus.STORED, IndexState.PENDING, 1)


async def test_batches_in_one_commit_behave_as_if_one_after_another(database):
    one, two = Record("one", external_id="a"), Record("two", external_id="a")
    batches = [
        Batch(HOME, [one]),
        Batch(ScopeAccess(1, "away"), [two]),
        Batch(HOME, [one, two]),
        Batch(HOME, [two], replace=True),
    ]
    acks = await append(database, batches)
    assert [[ack.status.name for ack in own] for own in acks] == [
        ["STORED"],
        ["STORED"],
        ["DUPLICATE", "REJECTED"],
        ["STORED"],
    ]
    assert await listed(database) == await listed(database, grant=ScopeAccess(1, "away")) == ["two"]


async def test_waiting_batches_share_a_commit(database):
    committer = Committer(database)
    acks = await asyncio.gather(*(committer.commit(Batch(HOME, [Record(str(n))])) for n in range(50)))
    assert {ack.revision for (ack,) in acks} == {1}
    assert await listed(database) == [str(n) for n in range(50)]


async def test_a_commit_that_pauses_is_still_seen_whole_or_not_at_all(database):
    seen, texts = [], [str(n) for n in range(300)]

    async def pause():
        seen.append(await listed(database))

    committer = Committer(database, lambda _: pause)
    await committer.commit(Batch(HOME, [Record("first")]))
    acks = await committer.commit(Batch(HOME, list(map(Record, texts))))
    assert (seen, len(acks), {ack.revision for ack in acks}) == ([["first"]] * 4, 300, {2})


async def test_a_faulty_batch_does_not_fail_those_it_shares_a_commit_with(database):
    committer, batches = (
        Committer(database),
        [Batch(HOME, [Record("good")]), Batch(HOME, [Record("bad", tags=(None,))])],
    )
    good, bad = await asyncio.gather(*map(committer.commit, batches), return_exceptions=True)
    assert (good[0].status, type(bad), await listed(database)) == (AckStatus.STORED, TypeError, ["good"])


async def test_two_processes_leave_a_log_without_gaps_and_no_duplicates(database, other):
    grants = [HOME, ScopeAccess(1, "away")]

    async def writer(through, order):
        for n in range(10):
            sent = [Record("own"), Record(f"common {n}", external_id=str(n))]
            await append(through, [Batch(grant, sent) for grant in order])

    await asyncio.gather(writer(database, grants), writer(other, grants[::-1]))
    for grant in grants:
        scope = await scopes.find(database, grant)
        changes = await scopes.changes_after(database, scope, 0, 100)
        assert [seq for change in changes for seq in change.seqs] == list(range(1, 31))
        assert (scope.revision, scope.record_count, len(await listed(database, grant=grant))) == (20, 30, 30)


async def test_filters_and_pages_agree_on_both_databases(database):
    acks = await write(
        database,
        Record("a", "Ann", time=3, tags=("x",)),
        Record("b", "Bob", time=1, tags=("X", "x_")),
        Record("c", "Ann", time=times.now(), session="s"),
    )
    await speakers.correct(database, HOME, acks[0].record_id, "Bob")
    scope = await scopes.find(database, HOME)
    assert await listed(database, Filter(tags=("x",))) == ["a"]
    assert await listed(database, Filter(since=3, until=times.now(), sessions=("s",))) == ["c"]
    assert await listed(database, Filter(speakers=("Bob",)), {"Bob"}) == ["b", "a"]
    assert await speakers.record_counts(database, scope) == {"Bob": 2, "Ann": 1}
    page, more = await records.page(database, scope, NO_FILTER, (), (times.now(), 9), True, 2)
    assert ([record.text for record in page], more) == (["c", "a"], True)
    assert [s.name for s in await scopes.page(database, PatternAccess(1, ("ho*", "x")), "", 5)] == ["home"]
    assert (
        await scopes.totals(database, PatternAccess(1, ("HO*",)))
        == await scopes.totals(database, PatternAccess(2, ("*",)))
        == (0, 0)
    )


async def test_a_page_of_long_records_stays_within_a_message(database):
    await write(database, *[Record("x" * 200_000)] * 12)
    page, more = await records.page(database, await scopes.find(database, HOME), NO_FILTER, (), None, False, 1000)
    assert (len(page), more) == (10, True)


async def test_a_trimmed_log_says_that_it_is_incomplete(database):
    await write(database, Record("one"))
    await scopes.trim_log(database, times.now())
    await write(database, Record("two"))
    scope = await scopes.find(database, HOME)
    assert (scope.log_floor, await scopes.changes_after(database, scope, 0, 10)) == (1, None)
    assert [change.kind for change in await scopes.changes_after(database, scope, 1, 10)] == [ChangeKind.STORED]


async def test_erasing_a_record_takes_what_derives_from_it_and_leaves_a_tombstone(database):
    ack, _ = await write(database, Record("gone", external_id="a"), Record("kept"))
    scope = await scopes.find(database, HOME)
    await vectors.save(database, scope.id, scope.model_id, {1: b"1", 2: b"2"})
    await speakers.correct(database, HOME, ack.record_id, "Bob")
    assert await erase.erase_records(database, HOME, [ack.record_id], ["a"]) == (1, 4)
    await vectors.save(database, scope.id, scope.model_id, {1: b"late"})
    assert await vectors.by_seq(database, scope, [1, 2]) == {2: b"2"}
    assert (await speakers.roster(database, scope)).corrections == {}
    assert (await write(database, Record("gone", external_id="a")))[0].status is AckStatus.ERASED
    assert (await write(database, Record("back", external_id="a"), restore=True))[0].status is AckStatus.STORED


async def test_erasing_a_scope_empties_every_table_and_its_id_is_not_reused(database):
    ack, _ = await write(database, Record("a", "Ann"), Record("b", external_id="b", session="s"), extract=True)
    scope = await scopes.find(database, HOME)
    await vectors.save(database, scope.id, scope.model_id, {1: b"1"})
    await speakers.edit(database, HOME, lambda roster: roster.aliased("Ann", ("Annie",)))
    await speakers.correct(database, HOME, ack.record_id, "Bob")
    await erase.erase_session(database, HOME, "s")
    await claims.add(database, HOME, [claims.Embedded(Claim(Action.STATE, Origin.CALLER), b"1")], scope.model_id)
    await llm_calls.begin(database, scope.id, call := ModelCall("c", "writer", "m", "j", 0))
    await llm_calls.finish(database, scope.id, call, llm_calls.Saved(b"h", [1], "{}"))

    def live(sheet):
        feedback.put(sheet, [Feedback(*sheet.load([1]), Verdict.HELPFUL, "q", 0, 0, 1)])
        sheet.change(1, theme=1)
        sheet.change_claim(1, Usage(1))

    await record_state.edit(database, HOME, live)
    await summaries.save(database, scope.id, await summaries.members(database, scope, [1]), {1: Summary(1, ())}, 0)
    await consolidation.begin(database, scope.id, 0, [1])

    def filled(conn):
        keyed = (table for table in tables.metadata.tables.values() if "scope_id" in table.c)
        return {table.name: bool(conn.scalar(select(func.count()).select_from(table))) for table in keyed}

    assert all((await database.read(filled)).values())
    await erase.erase_scope(database, HOME)
    await erase.compact(database, force=True)
    assert not any((await database.read(filled)).values())
    await write(database, Record("new"))
    assert (await scopes.find(database, HOME)).id > scope.id


@pytest.mark.parametrize("engine", [None], ids=["sqlite"])
async def test_no_order_of_deletes_leaves_a_stray_copy_in_the_file(database, location):
    chance = random.Random(2)
    sent = [Record(f"{'x' * chance.randrange(300)}MARK{n}.", external_id=f"MARK{n}.") for n in range(6000)]
    acks = await write(database, *sent)
    doomed = chance.sample(range(6000), 5000)
    for start in range(0, 5000, 50):
        await erase.erase_records(database, HOME, [acks[n].record_id for n in doomed[start : start + 50]], [])
    await erase.flush(database)
    assert {int(n) for n in re.findall(rb"MARK(\d+)\.", location.read_bytes())} == set(range(6000)) - set(doomed)
    size = location.stat().st_size
    await erase.compact(database, force=True)
    assert location.stat().st_size < size / 2
    assert len(await listed(database)) == 1000


async def test_housekeeping_erases_what_has_aged_past_its_scopes_retention(database):
    grant, aged = ScopeAccess(1, "brief"), times.now() - 3 * times.DAY
    await erase.choose(database, grant, 2, "")
    await append(
        database, [Batch(own, [Record("old", time=aged), Record("new")]) for own in (grant, ScopeAccess(1, "kept"))]
    )
    await tidy(database, 7, 400)
    assert [(scope.record_count, scope.stored_bytes) for scope in await scopes.every(database)] == [(1, 3), (2, 6)]


async def test_replicas_cannot_both_take_the_last_of_a_quota(database, other):
    batches = [Batch(ScopeAccess(1, f"s{n}"), [Record("x")], quotas=Quotas(records=3)) for n in range(8)]
    results = await asyncio.gather(*(append((database, other)[n % 2], [batch]) for n, batch in enumerate(batches)))
    assert sum(isinstance(result, list) for [result] in results) == 3


async def test_a_deleted_tenants_write_fails_alone(database):
    committer = Committer(database)
    writes = (committer.commit(Batch(ScopeAccess(tenant_id, "s"), [Record("x")])) for tenant_id in (1, 99))
    kept, refused = await asyncio.gather(*writes, return_exceptions=True)
    assert kept[0].record_id and "deleted" in str(refused)
