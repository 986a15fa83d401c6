"""Queueing, leasing and running jobs."""

import asyncio

import pytest

from quoth_server.domain import times
from quoth_server.domain.errors import ServiceError
from quoth_server.domain.jobs import INDEX_JOB, STATEMENTS_JOB, JobState
from quoth_server.domain.keys import PatternAccess, ScopeAccess
from quoth_server.domain.model_specs import EmbedderSpec
from quoth_server.domain.records import Embeddings, Record
from quoth_server.jobs import JobPolicy, JobRunner, wait_for_job
from quoth_server.store import ingest, jobs, scopes, vectors
from quoth_server.store.ingest import WriteBatch

HOME = ScopeAccess(1, "home")
ALL_SCOPES = PatternAccess(1, ("*",))
MINUTE = 60 * times.SECOND


async def write_records(database, count=1, access=HOME):
    """Commit records, and return the id of the job that is to index the first."""
    (acks,) = await ingest.commit_batches(database, [WriteBatch(access, [Record("x")] * count)])
    return acks[0].job_id


async def list_queued_jobs(database):
    return await jobs.list_page(database, ALL_SCOPES, states=[JobState.QUEUED.value], before="", limit=10)


async def test_a_large_write_is_split_into_bulk_jobs_and_small_ones_share_an_urgent_job(database):
    await write_records(database, 600)
    assert await write_records(database) == await write_records(database, 2)
    assert sorted((job.first_seq, job.last_seq, job.urgent) for job in await list_queued_jobs(database)) == [
        (1, 256, False),
        (257, 512, False),
        (513, 600, False),
        (601, 603, True),
    ]


async def test_tenants_take_turns_however_long_one_has_queued(database):
    await write_records(database, 1000)
    await write_records(database, 300, access=ScopeAccess(2, "home"))

    tenant_ids = [0]
    while job := await jobs.lease(
        database, "w", [INDEX_JOB], urgent=False, duration=MINUTE, last_served_tenant=tenant_ids[-1]
    ):
        tenant_ids.append(job.tenant_id)

    assert tenant_ids[1:] == [1, 2, 1, 2, 1, 1]


async def test_a_job_that_has_started_takes_no_more_records(database):
    first_job_id = await write_records(database)
    await jobs.lease(database, "w", [INDEX_JOB], urgent=True, duration=MINUTE)
    assert await write_records(database) != first_job_id


async def test_each_job_is_leased_once_and_only_by_a_worker_that_can_run_it(database, other):
    await write_records(database, 1000)
    assert await jobs.lease(database, "w", ["other kind"], urgent=False, duration=MINUTE) is None

    attempts = [
        jobs.lease(process, "w", [INDEX_JOB], urgent=False, duration=MINUTE) for process in [database, other] * 4
    ]
    leased = await asyncio.gather(*attempts)

    assert sorted(job.first_seq for job in leased if job) == [1, 257, 513, 769]


async def test_a_lease_that_ran_out_passes_on_and_its_old_holder_can_change_nothing(database):
    await write_records(database)
    lost = await jobs.lease(database, "dead", [INDEX_JOB], urgent=True, duration=0)
    taken = await jobs.lease(database, "alive", [INDEX_JOB], urgent=True, duration=MINUTE)
    assert (taken.id, taken.attempts) == (lost.id, 2)

    assert not await jobs.renew_lease(database, lost, "dead", MINUTE)
    await jobs.finish_job(database, lost, "dead", JobState.FAILED)
    assert await jobs.count(database, ALL_SCOPES, JobState.RUNNING) == 1


async def test_a_runner_keeps_its_lease_and_hands_the_job_back_on_close(database, other):
    job_id = await write_records(database)
    started = asyncio.Event()

    async def run_for_ever(job):
        started.set()
        await asyncio.Event().wait()

    runner = JobRunner(database, {INDEX_JOB: run_for_ever}, JobPolicy(lease_seconds=1.5))
    await started.wait()
    await asyncio.sleep(1.7)
    assert not await jobs.any_due(other, [INDEX_JOB], urgent=True)

    await runner.close()
    job = await jobs.get(other, ALL_SCOPES, job_id)
    assert (job.state, job.attempts) == (JobState.QUEUED, 0)


async def test_retries_are_bounded_and_an_unexpected_errors_message_is_kept_out(database, other, caplog):
    job_id = await write_records(database)
    private_text = "private words"

    async def fail(job):
        raise ValueError(private_text)

    runner = JobRunner(database, {INDEX_JOB: fail}, JobPolicy(max_attempts=2, first_delay_seconds=0))
    job = await wait_for_job(other, ALL_SCOPES, job_id)
    await runner.close()
    assert (job.state, job.attempts) == (JobState.FAILED, 2)
    assert "ValueError" in job.error
    assert private_text not in job.error + caplog.text

    await jobs.trim_succeeded(database, times.now())
    assert (await jobs.retry(database, ALL_SCOPES, job_id)).state is JobState.QUEUED
    assert (await jobs.cancel(database, ALL_SCOPES, job_id)).state is JobState.CANCELLED


async def test_a_job_that_keeps_killing_its_workers_fails(database):
    job_id = await write_records(database)
    await jobs.lease(database, "dead", [INDEX_JOB], urgent=True, duration=0)

    runner = JobRunner(database, {INDEX_JOB: None}, JobPolicy(max_leases=1))
    job = await wait_for_job(database, ALL_SCOPES, job_id)
    await runner.close()

    assert "stopped while running it" in job.error


async def test_a_model_switch_swaps_the_vectors_and_queues_what_is_missing(database):
    await jobs.cancel(database, ALL_SCOPES, await write_records(database, 3))
    old_scope = await scopes.find(database, HOME)
    new_model = await vectors.add_model(database, EmbedderSpec("second"), b"")
    abandoned_model = await vectors.add_model(database, EmbedderSpec("third"), b"")
    await vectors.save(database, old_scope.id, old_scope.model_id, Embeddings({1: b"old", 2: b"old"}, {}))
    await vectors.save(database, old_scope.id, new_model.id, Embeddings({1: b"new"}, {}))
    assert (await vectors.by_seq(database, old_scope, [1, 2, 3])).vectors == {1: b"old", 2: b"old"}

    await vectors.switch_model(database, new_model)
    await vectors.save(database, old_scope.id, old_scope.model_id, Embeddings({3: b"late"}, {}))

    assert await vectors.active_model(database) == new_model
    assert (await vectors.by_seq(database, await scopes.find(database, HOME), [1, 2, 3])).vectors == {1: b"new"}
    assert (await vectors.by_seq(database, old_scope, [1, 2, 3])).vectors == {}
    # A new job covers the records without vectors, and the cancelled job is queued again.
    queued = [(job.kind, job.first_seq, job.last_seq) for job in await list_queued_jobs(database)]
    assert queued == [(STATEMENTS_JOB, 1, 1), (INDEX_JOB, 2, 3), (INDEX_JOB, 1, 3)]
    with pytest.raises(ServiceError, match="another reindex"):
        await vectors.switch_model(database, abandoned_model)
