import asyncio

import pytest

from quoth_server.domain import times
from quoth_server.domain.errors import ServiceError
from quoth_server.domain.jobs import INDEX, JobState
from quoth_server.domain.keys import PatternAccess, ScopeAccess
from quoth_server.domain.models import ModelSpec
from quoth_server.domain.records import Record
from quoth_server.jobs import Policy, Runner, until_final
from quoth_server.store import jobs, scopes, vectors
from quoth_server.store.ingest import Batch, append

HOME, EVERYWHERE = ScopeAccess(1, "home"), PatternAccess(1, ("*",))
MINUTE = 60 * times.SECOND


async def queue(database, count=1):
    return (await append(database, [Batch(HOME, [Record("x")] * count)]))[0][0].job_id


async def test_a_large_write_is_split_into_bulk_jobs_and_small_ones_share_an_urgent_job(database):
    await queue(database, 600)
    assert await queue(database) == await queue(database, 2)
    found = await jobs.page(database, EVERYWHERE, [JobState.QUEUED.value], "", 10)
    assert sorted((job.first_seq, job.last_seq, job.urgent) for job in found) == [
        (1, 256, False),
        (257, 512, False),
        (513, 600, False),
        (601, 603, True),
    ]


async def test_tenants_take_turns_however_long_one_has_queued(database):
    await queue(database, 1000)
    await append(database, [Batch(ScopeAccess(2, "home"), [Record("x")] * 300)])
    served = [0]
    while job := await jobs.lease(database, "w", [INDEX], False, MINUTE, served[-1]):
        served.append(job.tenant_id)
    assert served[1:] == [1, 2, 1, 2, 1, 1]


async def test_a_job_that_has_started_takes_no_more_records(database):
    first = await queue(database)
    await jobs.lease(database, "w", [INDEX], True, MINUTE)
    assert await queue(database) != first


async def test_each_job_is_leased_once_and_only_by_one_who_can_run_it(database, other):
    await queue(database, 1000)
    assert await jobs.lease(database, "w", ["other kind"], False, MINUTE) is None
    leased = await asyncio.gather(*(jobs.lease(d, "w", [INDEX], False, MINUTE) for d in [database, other] * 4))
    assert sorted(job.first_seq for job in leased if job) == [1, 257, 513, 769]


async def test_a_lease_that_ran_out_passes_on_and_its_old_holder_can_change_nothing(database):
    await queue(database)
    lost = await jobs.lease(database, "dead", [INDEX], True, 0)
    taken = await jobs.lease(database, "alive", [INDEX], True, MINUTE)
    assert (taken.id, taken.attempts) == (lost.id, 2)
    assert not await jobs.renew(database, lost, "dead", MINUTE)
    await jobs.finish_job(database, lost, "dead", JobState.FAILED)
    assert await jobs.count(database, EVERYWHERE, JobState.RUNNING) == 1


async def test_a_runner_keeps_its_lease_and_hands_the_job_back_on_close(database, other):
    job_id, started = await queue(database), asyncio.Event()

    async def endless(job):
        started.set()
        await asyncio.Event().wait()

    runner = Runner(database, {INDEX: endless}, Policy(lease_seconds=1.5))
    await started.wait()
    await asyncio.sleep(1.7)
    assert not await jobs.any_due(other, [INDEX], True)
    await runner.close()
    job = await jobs.get(other, EVERYWHERE, job_id)
    assert (job.state, job.attempts) == (JobState.QUEUED, 0)


async def test_retries_are_bounded_and_an_unexpected_errors_message_is_kept_out(database, other, caplog):
    job_id, text = await queue(database), "private words"

    async def failing(job):
        raise ValueError(text)

    runner = Runner(database, {INDEX: failing}, Policy(attempts=2, first_delay_seconds=0))
    job = await until_final(other, EVERYWHERE, job_id)
    await runner.close()
    assert (job.state, job.attempts) == (JobState.FAILED, 2)
    assert "ValueError" in job.error
    assert text not in job.error + caplog.text
    await jobs.trim(database, times.now())
    assert (await jobs.retry(database, EVERYWHERE, job_id)).state is JobState.QUEUED
    assert (await jobs.cancel(database, EVERYWHERE, job_id)).state is JobState.CANCELLED


async def test_a_job_that_keeps_killing_its_workers_fails(database):
    job_id = await queue(database)
    await jobs.lease(database, "dead", [INDEX], True, 0)
    runner = Runner(database, {INDEX: None}, Policy(most_leases=1))
    assert "stopped while running it" in (await until_final(database, EVERYWHERE, job_id)).error
    await runner.close()


async def test_a_model_switch_swaps_the_vectors_and_queues_what_is_missing(database):
    await jobs.cancel(database, EVERYWHERE, await queue(database, 3))
    before = await scopes.find(database, HOME)
    new, abandoned = [await vectors.add_model(database, ModelSpec(name), b"") for name in ("second", "third")]
    await vectors.save(database, before.id, before.model_id, {1: b"old", 2: b"old"})
    await vectors.save(database, before.id, new.id, {1: b"new"})
    assert await vectors.by_seq(database, before, [1, 2, 3]) == {1: b"old", 2: b"old"}

    await vectors.switch_model(database, new)
    await vectors.save(database, before.id, before.model_id, {3: b"late"})

    assert await vectors.active_model(database) == new
    assert await vectors.by_seq(database, await scopes.find(database, HOME), [1, 2, 3]) == {1: b"new"}
    assert await vectors.by_seq(database, before, [1, 2, 3]) == {}
    queued = await jobs.page(database, EVERYWHERE, [JobState.QUEUED.value], "", 10)
    assert [(job.first_seq, job.last_seq) for job in queued] == [(2, 3), (1, 3)]  # The second was cancelled.
    with pytest.raises(ServiceError, match="another reindex"):
        await vectors.switch_model(database, abandoned)
