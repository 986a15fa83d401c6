"""The queue of background jobs: adding to it, leasing from it, and what a client may see and do with a job.

A record is queued for a language model only once, since a call may cost money.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Row, bindparam, delete, func, insert, select, update

from quoth_server.domain import identifiers, times
from quoth_server.domain.errors import Reason, ServiceError
from quoth_server.domain.jobs import EMBED_JOB, EXTRACT_JOB, INDEX_JOB, Job, JobState
from quoth_server.domain.keys import PatternAccess, ScopeAccess
from quoth_server.domain.scopes import Scope
from quoth_server.store import scopes, tables
from quoth_server.store.database import notify_on_commit, reads, writes
from quoth_server.store.records import IS_LIVE
from quoth_server.store.scopes import is_accessible
from quoth_server.store.tables import extractions, jobs, records

RecordLengths = Sequence[tuple[int, int]]
"""The records that jobs are queued for, in order, each as its sequence number and the length of its text."""

# A bulk job is a few seconds of embedding on a laptop: little to lose in a crash, yet enough to sort into batches.
_BULK_JOB_RECORDS = 256
_BULK_JOB_CHARACTERS = 100_000
# A write up to this size comes from someone who is waiting for a reply, rather than from an import.
_URGENT_WRITE_RECORDS = 16
_URGENT_WRITE_CHARACTERS = 16_000
_URGENT_JOB_RECORDS = 64
_EXTRACT_JOB_RECORDS = 32
_EXTRACT_JOB_CHARACTERS = 40_000
# An extraction waits this long, so that the next turns of a conversation can join it and share its calls.
_EXTRACT_DELAY = 2 * times.SECOND

_OPEN_STATES = (JobState.QUEUED.value, JobState.RUNNING.value)
IS_OPEN = jobs.c.state.in_(_OPEN_STATES)
"""True for the jobs that are queued or running."""
EMBEDS_RECORDS = jobs.c.kind.in_((INDEX_JOB, EMBED_JOB))
"""True for the jobs that give records their vectors."""

_JOB_COLUMNS = [tables.scopes.c.name if name == "scope" else jobs.c[name] for name in Job._fields]
_SELECT_JOBS = select(*_JOB_COLUMNS).join_from(jobs, tables.scopes, jobs.c.scope_id == tables.scopes.c.id)
_IS_DUE = (
    jobs.c.urgent == bindparam("urgent"),
    jobs.c.due <= bindparam("now"),
    jobs.c.kind.in_(bindparam("kinds", expanding=True)),
)
_SELECT_ANY_DUE = select(jobs.c.id).where(IS_OPEN, *_IS_DUE).limit(1)
# The order is that of the index jobs_in_turn, so that a lease costs the same under any backlog.
_LOCK_NEXT_DUE = (
    _SELECT_JOBS.where(jobs.c.state == bindparam("in_state"), jobs.c.tenant_id > bindparam("after_tenant"), *_IS_DUE)
    .order_by(jobs.c.tenant_id, jobs.c.due, jobs.c.id)
    .limit(1)
    .with_for_update(of=jobs, skip_locked=True)
)

# In an INSERT or an UPDATE, a parameter that has a column's name sets that column. So the others are named otherwise.
_INSERT_JOB = insert(jobs).values(
    tenant_id=select(tables.scopes.c.tenant_id).where(tables.scopes.c.id == bindparam("in_scope")).scalar_subquery()
)
_UPDATE_JOB = update(jobs).where(jobs.c.id == bindparam("job_id"))
_UPDATE_IF_LEASED = _UPDATE_JOB.where(jobs.c.worker == bindparam("leased_by"), jobs.c.state == JobState.RUNNING.value)
_EXTEND_JOB = (
    update(jobs)
    .where(
        jobs.c.scope_id == bindparam("in_scope"),
        jobs.c.last_seq == bindparam("ending_at"),
        jobs.c.first_seq > bindparam("starting_after"),
        jobs.c.kind == bindparam("of_kind"),
        jobs.c.urgent == bindparam("is_urgent"),
        jobs.c.state == JobState.QUEUED.value,
        jobs.c.attempts == 0,
    )
    .returning(jobs.c.id)
)


class PendingIndexJob(NamedTuple):
    """A job that has not succeeded, and its range. A record has its vectors unless such an index job covers it."""

    id: str
    first_seq: int
    last_seq: int
    state: int = JobState.QUEUED
    error: str = ""


def queue_topic(urgent: bool) -> tuple[str, bool]:
    """Return the topic that is notified when a job joins the urgent queue, or the bulk one."""
    return ("queue", urgent)


def job_topic(job_id: str) -> tuple[str, str]:
    """Return the topic that is notified when an attempt at a job ends, or the job is cancelled."""
    return ("job", job_id)


def queue(
    conn: Connection,
    kind: str,
    scope_id: int,
    seq_ranges: Iterable[tuple[int, int]],
    *,
    urgent: bool = False,
    delay: int = 0,
) -> list[PendingIndexJob]:
    """Queue one job for each range of sequence numbers, to start after `delay` microseconds."""
    return queue_in_scopes(conn, kind, [(scope_id, *seq_range) for seq_range in seq_ranges], urgent=urgent, delay=delay)


def queue_in_scopes(
    conn: Connection, kind: str, ranges: Iterable[tuple[int, int, int]], *, urgent: bool = False, delay: int = 0
) -> list[PendingIndexJob]:
    """Queue one job for each range, given as a scope's id and the first and last sequence number, in one statement."""
    now = times.now()
    shared_values = {"kind": kind, "urgent": urgent, "attempts": 0, "created": now, "updated": now, "due": now + delay}
    queued = []
    rows = []
    for scope_id, first, last in ranges:
        job = PendingIndexJob(identifiers.new_id(), first, last, JobState.QUEUED.value)
        queued.append(job)
        rows.append({**job._asdict(), **shared_values, "scope_id": scope_id, "in_scope": scope_id})

    if rows:
        conn.execute(_INSERT_JOB, rows)
        notify_on_commit(conn, queue_topic(urgent))
    return queued


def queue_bulk(conn: Connection, kind: str, scope_id: int, lengths: RecordLengths) -> list[PendingIndexJob]:
    """Split records among as many bulk jobs as they need, and queue those."""
    return queue(conn, kind, scope_id, _split_into_ranges(lengths, _BULK_JOB_RECORDS, _BULK_JOB_CHARACTERS))


def queue_indexing(conn: Connection, scope_id: int, lengths: RecordLengths) -> list[PendingIndexJob]:
    """Queue the indexing of records: urgently if they are few and short, and otherwise in bulk."""
    if not lengths:
        return []
    if len(lengths) > _URGENT_WRITE_RECORDS or sum(length for _, length in lengths) > _URGENT_WRITE_CHARACTERS:
        return queue_bulk(conn, INDEX_JOB, scope_id, lengths)

    # Under a backlog, a small write joins the job before it rather than paying for one of its own.
    seq_range = _whole_range(lengths)
    job_id = _extend_previous_job(conn, INDEX_JOB, scope_id, seq_range, max_records=_URGENT_JOB_RECORDS, urgent=True)
    if job_id:
        return [PendingIndexJob(job_id, *seq_range)]
    return queue(conn, INDEX_JOB, scope_id, [seq_range], urgent=True)


def queue_extraction(conn: Connection, scope_id: int, lengths: RecordLengths) -> list[str]:
    """Queue records of a locked scope for a language model to extract claims from, and return the jobs' ids.

    Their range is remembered, so no record that was queued before may lie between them.
    """
    if not lengths:
        return []
    seq_range = _whole_range(lengths)
    first, last = seq_range
    extend_range = (
        update(extractions)
        .where(extractions.c.scope_id == scope_id, extractions.c.last_seq == first - 1)
        .values(last_seq=last)
    )
    if not conn.execute(extend_range).rowcount:
        conn.execute(insert(extractions).values(scope_id=scope_id, first_seq=first, last_seq=last))

    job_id = _extend_previous_job(
        conn, EXTRACT_JOB, scope_id, seq_range, max_records=_EXTRACT_JOB_RECORDS, urgent=False
    )
    if job_id:
        return [job_id]
    seq_ranges = _split_into_ranges(lengths, _EXTRACT_JOB_RECORDS, _EXTRACT_JOB_CHARACTERS)
    return [job.id for job in queue(conn, EXTRACT_JOB, scope_id, seq_ranges, delay=_EXTRACT_DELAY)]


def find_pending_indexing(conn: Connection, scope: Scope, first_seq: int, last_seq: int) -> list[PendingIndexJob]:
    """Return the jobs that are to embed any record of a range and have not succeeded."""
    query = select(*(jobs.c[name] for name in PendingIndexJob._fields)).where(
        jobs.c.scope_id == scope.id,
        jobs.c.last_seq >= first_seq,
        jobs.c.first_seq <= last_seq,
        EMBEDS_RECORDS,
        jobs.c.state != JobState.SUCCEEDED.value,
    )
    return [PendingIndexJob._make(row) for row in conn.execute(query)]


@reads
def list_urgent_indexing(conn: Connection, scope: Scope, first_seq: int) -> list[str]:
    """Return the ids of the urgent jobs that are yet to index any record from `first_seq` on, and have never failed."""
    query = select(jobs.c.id).where(
        jobs.c.scope_id == scope.id,
        jobs.c.last_seq >= first_seq,
        jobs.c.kind == INDEX_JOB,
        jobs.c.urgent,
        IS_OPEN,
        jobs.c.error == "",
    )
    return list(conn.scalars(query))


def _extend_previous_job(
    conn: Connection, kind: str, scope_id: int, seq_range: tuple[int, int], *, max_records: int, urgent: bool
) -> str | None:
    """Add a range to the job that ends just before it, and return that job's id.

    Return None if there is no such job, if it has begun, or if it would then cover more than `max_records`.
    """
    first, last = seq_range
    parameters = {
        "in_scope": scope_id,
        "ending_at": first - 1,
        "starting_after": last - max_records,
        "of_kind": kind,
        "is_urgent": urgent,
        "last_seq": last,
    }
    job_id: str | None = conn.scalar(_EXTEND_JOB, parameters)
    return job_id


def _whole_range(lengths: RecordLengths) -> tuple[int, int]:
    """Return the first and the last sequence number."""
    return lengths[0][0], lengths[-1][0]


def _split_into_ranges(lengths: RecordLengths, max_records: int, max_characters: int) -> Iterator[tuple[int, int]]:
    """Yield ranges of sequence numbers. Each ends with the record that takes it to either limit."""
    start = 0
    characters = 0
    for end, (seq, length) in enumerate(lengths, start=1):
        characters += length
        if end == len(lengths) or end - start == max_records or characters >= max_characters:
            first_seq, _ = lengths[start]
            yield first_seq, seq
            start = end
            characters = 0


@reads
def any_due(conn: Connection, kinds: Collection[str], urgent: bool) -> bool:
    """Return whether there is a job to lease. Idle workers ask this first, since it takes no write lock."""
    parameters = {"kinds": list(kinds), "urgent": urgent, "now": times.now()}
    return conn.execute(_SELECT_ANY_DUE, parameters).first() is not None


@writes
def lease(
    conn: Connection, worker: str, kinds: Collection[str], urgent: bool, duration: int, last_served_tenant: int = 0
) -> Job | None:
    """Give a worker the next job that is due, for `duration` microseconds. Return None if there is none.

    A job whose last worker's lease has run out comes first. Otherwise tenants take turns in order of id, going on
    from the one that was served last, and each offers the job that has waited longest.
    """
    now = times.now()
    due_parameters = {"kinds": list(kinds), "urgent": urgent, "now": now}
    searches = (
        {"in_state": JobState.RUNNING.value, "after_tenant": 0},
        {"in_state": JobState.QUEUED.value, "after_tenant": last_served_tenant},
        {"in_state": JobState.QUEUED.value, "after_tenant": 0},
    )
    for search in searches:
        row = conn.execute(_LOCK_NEXT_DUE, {**due_parameters, **search}).first()
        if row:
            break
    else:
        return None

    job = _job_from_row(row)._replace(state=JobState.RUNNING, attempts=row.attempts + 1, updated=now)
    new_values = {
        "state": job.state.value,
        "attempts": job.attempts,
        "worker": worker,
        "due": now + duration,
        "updated": now,
    }
    conn.execute(_UPDATE_JOB, {"job_id": job.id, **new_values})
    return job


@writes
def renew_lease(conn: Connection, job: Job, worker: str, duration: int) -> bool:
    """Extend a worker's lease. Return False if the job has been cancelled, deleted or taken over."""
    parameters = {"job_id": job.id, "leased_by": worker, "due": times.now() + duration}
    return bool(conn.execute(_UPDATE_IF_LEASED, parameters).rowcount)


@writes
def finish_job(conn: Connection, job: Job, worker: str, state: JobState, error: str = "", delay: int = 0) -> None:
    """End a worker's lease, and leave the job in a final state or queued to run again after `delay` microseconds.

    The job stays as it is if the worker has lost the lease.
    """
    now = times.now()
    new_values = {
        "state": state.value,
        "attempts": job.attempts,
        "error": error,
        "worker": None,
        "due": now + delay,
        "updated": now,
    }
    conn.execute(_UPDATE_IF_LEASED, {"job_id": job.id, "leased_by": worker, **new_values})
    notify_on_commit(conn, job_topic(job.id))


@writes
def release_leases(conn: Connection, workers: Collection[str]) -> None:
    """Put the jobs of a stopping process's workers back in the queue, without counting their attempts."""
    conn.execute(
        update(jobs)
        .where(jobs.c.state == JobState.RUNNING.value, jobs.c.worker.in_(workers))
        .values(state=JobState.QUEUED.value, attempts=jobs.c.attempts - 1, worker=None, due=jobs.c.created)
    )


@writes
def trim_succeeded(conn: Connection, before: int) -> None:
    """Delete the jobs that succeeded before an instant.

    Failed and cancelled jobs stay, since they are what shows that their records still lack vectors.
    """
    conn.execute(delete(jobs).where(jobs.c.state == JobState.SUCCEEDED.value, jobs.c.updated < before))


@reads
def get(conn: Connection, access: PatternAccess, job_id: str) -> Job:
    """Return a job of an accessible scope, or raise NOT_FOUND."""
    return _read_job(conn, access, job_id, lock=False)


@reads
def list_page(conn: Connection, access: PatternAccess, states: Collection[int], before: str, limit: int) -> list[Job]:
    """Return a page of the accessible scopes' jobs, newest first.

    Empty `states` allow any state. `before` is the id of the previous page's last job, or empty for the first page.
    """
    where: list[ColumnElement[bool]] = [is_accessible(access)]
    if states:
        where.append(jobs.c.state.in_(states))
    if before:
        where.append(jobs.c.id < before)
    query = _SELECT_JOBS.where(*where).order_by(jobs.c.id.desc()).limit(limit)
    return [_job_from_row(row) for row in conn.execute(query)]


@reads
def count(conn: Connection, access: PatternAccess, *states: JobState) -> int:
    """Return how many jobs of the accessible scopes are in any of these states."""
    query = _SELECT_JOBS.where(is_accessible(access), jobs.c.state.in_([state.value for state in states]))
    return conn.scalars(query.with_only_columns(func.count())).one()


@reads
def count_backlog(conn: Connection) -> dict[tuple[str, JobState], int]:
    """Return how many jobs are queued, running or failed across all tenants, by kind and state."""
    query = (
        select(jobs.c.kind, jobs.c.state, func.count())
        .where(jobs.c.state.in_((*_OPEN_STATES, JobState.FAILED.value)))
        .group_by(jobs.c.kind, jobs.c.state)
    )
    return {(kind, JobState(state)): job_count for kind, state, job_count in conn.execute(query)}


@writes
def retry(conn: Connection, access: PatternAccess, job_id: str) -> Job:
    """Queue a failed or cancelled job again. One that is still queued or running is returned as it is."""
    job = _read_job(conn, access, job_id, lock=True)
    if job.state is JobState.SUCCEEDED:
        raise ServiceError(Reason.WRONG_JOB_STATE, "the job has succeeded; only a failed or cancelled one is retried")
    if not job.state.is_final:
        return job
    notify_on_commit(conn, queue_topic(job.urgent))
    return _save_state(conn, job._replace(state=JobState.QUEUED, attempts=0, error=""))


@writes
def cancel(conn: Connection, access: PatternAccess, job_id: str) -> Job:
    """Cancel a job, unless it has already succeeded or failed."""
    job = _read_job(conn, access, job_id, lock=True)
    if job.state in (JobState.SUCCEEDED, JobState.FAILED):
        raise ServiceError(Reason.WRONG_JOB_STATE, f"the job has already {job.state.name.lower()}")
    notify_on_commit(conn, job_topic(job.id))
    return _save_state(conn, job._replace(state=JobState.CANCELLED, error="the job was cancelled"))


def _save_state(conn: Connection, job: Job) -> Job:
    """Store a job's state, attempts and error, and take it away from any worker."""
    now = times.now()
    new_values = {
        "state": job.state.value,
        "attempts": job.attempts,
        "error": job.error,
        "worker": None,
        "due": now,
        "updated": now,
    }
    conn.execute(_UPDATE_JOB, {"job_id": job.id, **new_values})
    return job._replace(updated=now)


def _read_job(conn: Connection, access: PatternAccess, job_id: str, *, lock: bool) -> Job:
    query = _SELECT_JOBS.where(jobs.c.id == job_id, is_accessible(access))
    if lock:
        query = query.with_for_update(of=jobs)
    row = conn.execute(query).first()
    if row is None:
        raise ServiceError(Reason.NOT_FOUND, "there is no such job in this key's scopes")
    return _job_from_row(row)


def _job_from_row(row: Row[*tuple[Any, ...]]) -> Job:
    return Job._make(row)._replace(state=JobState(row.state))


@writes
def queue_missing_extraction(conn: Connection, access: ScopeAccess) -> list[str]:
    """Queue extraction for the records that were stored while no language model was set. Return the jobs' ids."""
    scope = scopes.lock(conn, access)
    if scope is None:
        return []

    queued_ranges = conn.execute(
        select(extractions.c.first_seq, extractions.c.last_seq)
        .where(extractions.c.scope_id == scope.id)
        .order_by(extractions.c.last_seq)
    )
    gaps = []
    gap_start = 1
    for first_seq, last_seq in queued_ranges:
        gaps.append((gap_start, first_seq - 1))
        gap_start = last_seq + 1
    gaps.append((gap_start, scope.last_seq))

    length_query = select(records.c.seq, func.length(records.c.text)).where(records.c.scope_id == scope.id, IS_LIVE)
    job_ids = []
    for first_seq, last_seq in gaps:
        rows = conn.execute(length_query.where(records.c.seq.between(first_seq, last_seq)).order_by(records.c.seq))
        job_ids += queue_extraction(conn, scope.id, [(seq, length) for seq, length in rows])
    return list(dict.fromkeys(job_ids))
