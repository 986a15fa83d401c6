"""Job rows: queueing, leases, and what a client may see and do."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Row, bindparam, delete, func, insert, select, update

from quoth_server.domain import identifiers, times
from quoth_server.domain.errors import Reason, ServiceError
from quoth_server.domain.jobs import EMBED, INDEX, Job, JobState
from quoth_server.domain.keys import PatternAccess
from quoth_server.domain.scopes import Scope
from quoth_server.store.database import announce, reads, writes
from quoth_server.store.scopes import within
from quoth_server.store.tables import jobs, scopes

# A job is a few seconds of embedding on a laptop: little to lose in a crash, yet enough to sort into batches.
_JOB_RECORDS = 256
_JOB_CHARACTERS = 100_000
# A write up to this size is someone waiting for a reply rather than an import.
_URGENT_RECORDS = 16
_URGENT_CHARACTERS = 16_000
_URGENT_JOB_RECORDS = 64

_OPEN = (JobState.QUEUED.value, JobState.RUNNING.value)
IS_OPEN = jobs.c.state.in_(_OPEN)
EMBEDS = jobs.c.kind.in_((INDEX, EMBED))
"""True for the jobs that give records their vectors."""
_JOB = select(*(scopes.c.name if name == "scope" else jobs.c[name] for name in Job._fields)).join_from(
    jobs, scopes, jobs.c.scope_id == scopes.c.id
)
_DUE = (
    jobs.c.urgent == bindparam("urgent"),
    jobs.c.due <= bindparam("now"),
    jobs.c.kind.in_(bindparam("kinds", expanding=True)),
)
_ANY_DUE = select(jobs.c.id).where(IS_OPEN, *_DUE).limit(1)
_LOCK_NEXT = (  # In the order of an index, so that a lease costs the same under any backlog.
    _JOB.where(jobs.c.state == bindparam("in_state"), jobs.c.tenant_id > bindparam("served"), *_DUE)
    .order_by(jobs.c.tenant_id, jobs.c.due, jobs.c.id)
    .limit(1)
    .with_for_update(of=jobs, skip_locked=True)
)
_ADD = insert(jobs).values(tenant_id=select(scopes.c.tenant_id).where(scopes.c.id == bindparam("of")).scalar_subquery())
_SET = update(jobs).where(jobs.c.id == bindparam("job_id"))
_SET_IF_LEASED = _SET.where(jobs.c.worker == bindparam("holder"), jobs.c.state == JobState.RUNNING.value)
_EXTEND = (
    update(jobs)
    .where(
        jobs.c.scope_id == bindparam("in_scope"),
        jobs.c.last_seq == bindparam("ending_at"),
        jobs.c.first_seq > bindparam("starting_after"),
        jobs.c.kind == bindparam("of_kind"),
        jobs.c.urgent == bindparam("in_lane"),
        jobs.c.state == JobState.QUEUED.value,
        jobs.c.attempts == 0,
    )
    .returning(jobs.c.id)
)


class PendingIndexJob(NamedTuple):
    """An index job that has not succeeded. A record has its vectors unless one of these covers it."""

    id: str
    first_seq: int
    last_seq: int
    state: int = JobState.QUEUED
    error: str = ""


def queue_topic(urgent: bool) -> tuple[str, bool]:
    return ("queue", urgent)


def topic(job_id: str) -> tuple[str, str]:
    return ("job", job_id)


def queue_indexing(conn: Connection, scope_id: int, sizes: Sequence[tuple[int, int]]) -> list[PendingIndexJob]:
    """Queue the embedding of records, given each one's sequence number and length."""
    if not sizes:
        return []
    urgent = len(sizes) <= _URGENT_RECORDS and sum(size for _, size in sizes) <= _URGENT_CHARACTERS
    if urgent:  # Under a backlog, small writes join the job before them rather than each paying for its own.
        first, last = sizes[0][0], sizes[-1][0]
        if extended := extend(conn, INDEX, scope_id, first, last, _URGENT_JOB_RECORDS, urgent=True):
            return [PendingIndexJob(extended, first, last)]
        return queue(conn, INDEX, scope_id, [(first, last)], urgent=True)
    return queue_bulk(conn, INDEX, scope_id, sizes)


def queue_bulk(conn: Connection, kind: str, scope_id: int, sizes: Sequence[tuple[int, int]]) -> list[PendingIndexJob]:
    return queue(conn, kind, scope_id, ranges(sizes, _JOB_RECORDS, _JOB_CHARACTERS))


def queue(
    conn: Connection,
    kind: str,
    scope_id: int,
    spans: Iterable[tuple[int, int]],
    *,
    urgent: bool = False,
    delay: int = 0,
) -> list[PendingIndexJob]:
    """One job for each range of records."""
    now = times.now()
    queued = [PendingIndexJob(identifiers.new_id(), first, last, JobState.QUEUED.value) for first, last in spans]
    common = {"kind": kind, "scope_id": scope_id, "urgent": urgent, "attempts": 0, "created": now, "updated": now}
    if queued:
        conn.execute(_ADD, [{**job._asdict(), **common, "of": scope_id, "due": now + delay} for job in queued])
        announce(conn, queue_topic(urgent))
    return queued


def extend(conn: Connection, kind: str, scope_id: int, first: int, last: int, most: int, *, urgent: bool) -> str | None:
    """Add a range to the job that ends just before it, if that has not begun and would cover at most `most`."""
    where = {"in_scope": scope_id, "ending_at": first - 1, "starting_after": last - most, "of_kind": kind}
    extended: str | None = conn.scalar(_EXTEND, {**where, "in_lane": urgent, "last_seq": last})
    return extended


def unfinished_indexing(conn: Connection, scope: Scope, first_seq: int, last_seq: int) -> list[PendingIndexJob]:
    query = select(*(jobs.c[name] for name in PendingIndexJob._fields)).where(
        jobs.c.scope_id == scope.id,
        jobs.c.last_seq >= first_seq,
        jobs.c.first_seq <= last_seq,
        EMBEDS,
        jobs.c.state != JobState.SUCCEEDED.value,
    )
    return [PendingIndexJob._make(row) for row in conn.execute(query)]


@reads
def any_due(conn: Connection, kinds: Collection[str], urgent: bool) -> bool:
    """A look that takes no write lock, for idle workers."""
    return conn.execute(_ANY_DUE, {"kinds": list(kinds), "urgent": urgent, "now": times.now()}).first() is not None


@writes
def lease(
    conn: Connection, worker: str, kinds: Collection[str], urgent: bool, duration: int, served: int = 0
) -> Job | None:
    """First comes any job whose last worker's lease ran out. Then tenants take turns, going on from the one last
    `served`, each with its job that has waited longest."""
    now = times.now()
    due = {"kinds": list(kinds), "urgent": urgent, "now": now}
    for state, after in ((JobState.RUNNING, 0), (JobState.QUEUED, served), (JobState.QUEUED, 0)):
        if row := conn.execute(_LOCK_NEXT, {**due, "in_state": state.value, "served": after}).first():
            break
    else:
        return None
    job = _job(row)._replace(state=JobState.RUNNING, attempts=row.attempts + 1, updated=now)
    taken = {"state": job.state.value, "attempts": job.attempts, "worker": worker, "due": now + duration}
    conn.execute(_SET, {"job_id": job.id, "updated": now, **taken})
    return job


@writes
def renew(conn: Connection, job: Job, worker: str, duration: int) -> bool:
    """False if the job was cancelled, deleted or taken over."""
    return bool(
        conn.execute(_SET_IF_LEASED, {"job_id": job.id, "holder": worker, "due": times.now() + duration}).rowcount
    )


@writes
def finish_job(conn: Connection, job: Job, worker: str, state: JobState, error: str = "", delay: int = 0) -> None:
    """End a lease, with the job final or queued again after `delay`."""
    now = times.now()
    outcome = {"state": state.value, "error": error, "worker": None, "due": now + delay, "updated": now}
    conn.execute(_SET_IF_LEASED, {"job_id": job.id, "holder": worker, "attempts": job.attempts, **outcome})
    announce(conn, topic(job.id))


@writes
def release(conn: Connection, workers: Collection[str]) -> None:
    """Hand back what a stopping process holds, without counting the attempts."""
    held = update(jobs).where(jobs.c.state == JobState.RUNNING.value, jobs.c.worker.in_(workers))
    conn.execute(
        held.values(state=JobState.QUEUED.value, attempts=jobs.c.attempts - 1, worker=None, due=jobs.c.created)
    )


@writes
def trim(conn: Connection, before: int) -> None:
    """Failed and cancelled jobs stay, since their records still lack vectors."""
    conn.execute(delete(jobs).where(jobs.c.state == JobState.SUCCEEDED.value, jobs.c.updated < before))


@reads
def get(conn: Connection, reach: PatternAccess, job_id: str) -> Job:
    return _job(_one(conn, reach, job_id, lock=False))


@reads
def page(conn: Connection, reach: PatternAccess, states: Collection[int], before: str, size: int) -> list[Job]:
    where: list[ColumnElement[bool]] = [within(reach)]
    if states:
        where.append(jobs.c.state.in_(states))
    if before:
        where.append(jobs.c.id < before)
    return [_job(row) for row in conn.execute(_JOB.where(*where).order_by(jobs.c.id.desc()).limit(size))]


@reads
def count(conn: Connection, reach: PatternAccess, *states: JobState) -> int:
    matching = _JOB.where(within(reach), jobs.c.state.in_([state.value for state in states]))
    return conn.scalars(matching.with_only_columns(func.count())).one()


@reads
def backlog(conn: Connection) -> dict[tuple[str, JobState], int]:
    """How many of each kind have not succeeded, across all tenants."""
    query = select(jobs.c.kind, jobs.c.state, func.count()).where(jobs.c.state.in_((*_OPEN, JobState.FAILED.value)))
    return {(kind, JobState(n)): count for kind, n, count in conn.execute(query.group_by(jobs.c.kind, jobs.c.state))}


@writes
def retry(conn: Connection, reach: PatternAccess, job_id: str) -> Job:
    job = _job(_one(conn, reach, job_id, lock=True))
    if job.state is JobState.SUCCEEDED:
        raise ServiceError(Reason.WRONG_JOB_STATE, "the job has succeeded; only a failed or cancelled one is retried")
    if not job.state.final:
        return job
    announce(conn, queue_topic(job.urgent))
    return _move(conn, job._replace(state=JobState.QUEUED, attempts=0, error=""))


@writes
def cancel(conn: Connection, reach: PatternAccess, job_id: str) -> Job:
    job = _job(_one(conn, reach, job_id, lock=True))
    if job.state in (JobState.SUCCEEDED, JobState.FAILED):
        raise ServiceError(Reason.WRONG_JOB_STATE, f"the job has already {job.state.name.lower()}")
    announce(conn, topic(job.id))
    return _move(conn, job._replace(state=JobState.CANCELLED, error="the job was cancelled"))


def _move(conn: Connection, job: Job) -> Job:
    now = times.now()
    moved = {"state": job.state.value, "attempts": job.attempts, "error": job.error, "worker": None}
    conn.execute(_SET, {"job_id": job.id, "due": now, "updated": now, **moved})
    return job._replace(updated=now)


def _one(conn: Connection, reach: PatternAccess, job_id: str, *, lock: bool) -> Row[*tuple[Any, ...]]:
    query = _JOB.where(jobs.c.id == job_id, within(reach))
    row = conn.execute(query.with_for_update(of=jobs) if lock else query).first()
    if row is None:
        raise ServiceError(Reason.NOT_FOUND, "there is no such job in this key's scopes")
    return row


def _job(row: Row[*tuple[Any, ...]]) -> Job:
    return Job._make(row)._replace(state=JobState(row.state))


def ranges(sizes: Sequence[tuple[int, int]], most_records: int, most_characters: int) -> Iterator[tuple[int, int]]:
    start, characters = 0, 0
    for end, (seq, size) in enumerate(sizes, 1):
        characters += size
        if end == len(sizes) or end - start == most_records or characters >= most_characters:
            yield sizes[start][0], seq
            start, characters = end, 0
