"""How far each scope has been consolidated, and the jobs that take it further."""

from collections.abc import Callable, Collection
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, case, exists, func, select, update

from quoth_server.domain import times
from quoth_server.domain.jobs import CONSOLIDATE_JOB, JobState
from quoth_server.domain.scopes import Scope
from quoth_server.store import jobs, scopes, summaries, tables
from quoth_server.store.database import byte_length, notify_on_commit, reads, writes
from quoth_server.store.record_state import RecordStateBatch
from quoth_server.store.tables import outdated, records, standings

# A failed job counts as unfinished, so that its scope is left alone until somebody asks again.
_IS_UNFINISHED_JOB = (
    tables.jobs.c.kind == CONSOLIDATE_JOB,
    tables.jobs.c.state.not_in((JobState.SUCCEEDED.value, JobState.CANCELLED.value)),
)
_HAS_NEW_RECORDS = tables.scopes.c.last_seq > tables.scopes.c.consolidated_seq
_HAS_NEW_CLAIMS = tables.scopes.c.last_claim > tables.scopes.c.consolidated_claim
_HAS_OUTDATED_SUMMARIES = exists().where(outdated.c.scope_id == tables.scopes.c.id)
_NEEDS_CONSOLIDATION = _HAS_NEW_RECORDS | _HAS_NEW_CLAIMS | _HAS_OUTDATED_SUMMARIES


class Backlog(NamedTuple):
    """What a scope has gained since it was last consolidated, from which the schedule decides whether a pass is due."""

    scope_id: int
    last_consolidated: int
    """When it was last consolidated or, if it never was, when it was created."""
    new_records: int
    """The number of new records."""
    new_bytes: int
    """The bytes of their text. 0 if their number alone is enough."""
    last_arrival: int
    """When the last of them arrived. 0 if their number alone is enough."""
    has_outdated_summaries: bool
    """Whether any summary is out of date."""
    last_claim: int
    """The scope's last claim if new claims may contradict a summary, and otherwise 0."""


@reads
def list_backlogs(conn: Connection, enough_records: int) -> list[Backlog]:
    """Return the backlog of each scope that needs consolidation and has no queued, running or failed job for it.

    The records of a scope with `enough_records` new ones are not read.
    """
    scope = tables.scopes.c
    new_record_count = scope.last_seq - scope.consolidated_seq

    def over_new_records(aggregate: ColumnElement[Any]) -> ColumnElement[Any]:
        subquery = select(aggregate).where(records.c.scope_id == scope.id, records.c.seq > scope.consolidated_seq)
        return func.coalesce(case((new_record_count < enough_records, subquery.scalar_subquery())), 0)

    has_job = exists().where(tables.jobs.c.scope_id == scope.id, *_IS_UNFINISHED_JOB)
    query = select(
        scope.id,
        case((scope.consolidated_at > 0, scope.consolidated_at), else_=scope.created),
        new_record_count,
        over_new_records(func.sum(byte_length(conn, records.c.text))),
        over_new_records(func.max(records.c.arrived)),
        _HAS_OUTDATED_SUMMARIES,
        case(((scope.consolidated_seq > 0) & _HAS_NEW_CLAIMS, scope.last_claim), else_=0),
    ).where(_NEEDS_CONSOLIDATION, ~has_job)
    return [Backlog._make(row) for row in conn.execute(query)]


@reads
def list_open_index_jobs(conn: Connection, scope: Scope) -> list[str]:
    """Return the ids of the queued and running jobs that embed a scope's records, from the latest records back."""
    job = tables.jobs.c
    query = (
        select(job.id)
        .where(job.scope_id == scope.id, jobs.EMBEDS_RECORDS, job.first_seq <= scope.last_seq, jobs.IS_OPEN)
        .order_by(job.last_seq.desc())
    )
    return list(conn.scalars(query))


@writes
def queue_job(conn: Connection, scope_id: int, *, requested: bool) -> str | None:
    """Make sure that a scope has its one consolidation job, and return its id, or None if there is nothing to do.

    A new job covers the records up to the first that still waits to be indexed. If a caller has requested it, the job
    becomes urgent, and one that has failed is queued again.
    """
    scope = scopes.lock_by_id(conn, scope_id)
    if scope is None:
        return None

    job = tables.jobs.c
    existing = conn.execute(select(job.id, job.state).where(job.scope_id == scope_id, *_IS_UNFINISHED_JOB)).first()
    if existing:
        if requested:
            _make_urgent(conn, existing.id, retry=existing.state == JobState.FAILED)
        return str(existing.id)
    if not conn.scalar(select(_NEEDS_CONSOLIDATION).where(tables.scopes.c.id == scope_id)):
        return None

    first_unindexed = conn.scalar(
        select(func.min(job.first_seq)).where(job.scope_id == scope_id, jobs.EMBEDS_RECORDS, jobs.IS_OPEN)
    )
    last_seq = first_unindexed - 1 if first_unindexed else scope.last_seq
    (new_job,) = jobs.queue(conn, CONSOLIDATE_JOB, scope_id, [(scope.consolidated_seq + 1, last_seq)], urgent=requested)
    return new_job.id


def _make_urgent(conn: Connection, job_id: str, *, retry: bool) -> None:
    statement = update(tables.jobs).where(tables.jobs.c.id == job_id).values(urgent=True)
    if retry:
        statement = statement.values(state=JobState.QUEUED.value, attempts=0, error="", due=0)
    conn.execute(statement)
    notify_on_commit(conn, jobs.queue_topic(urgent=True))


@writes
def begin_pass(conn: Connection, scope_id: int, last_claim: int, contradicted_themes: Collection[int]) -> None:
    """Store when a pass began and the last claim that it saw, and mark the themes that new claims contradict."""
    scope = scopes.lock_by_id(conn, scope_id)
    if scope:
        summaries.mark_outdated(conn, scope, contradicted_themes)
        _update_scope(conn, scope_id, consolidated_claim=last_claim, consolidated_at=times.now())


@writes
def commit_progress(
    conn: Connection, scope_id: int, after: int, last_seq: int, change: Callable[[RecordStateBatch], None]
) -> bool:
    """Commit the links and themes that `change` sets for the records after `after`, up to `last_seq`.

    Return False, and change nothing, if the scope has gone or another worker has got there first.
    """
    scope = scopes.lock_by_id(conn, scope_id)
    if scope is None or scope.consolidated_seq != after:
        return False

    batch = RecordStateBatch(conn, scope)
    change(batch)
    batch.save()
    _update_scope(conn, scope_id, consolidated_seq=last_seq)
    return True


@writes
def rewind(conn: Connection, scope_id: int, first_seq: int) -> None:
    """Have the next pass go back to `first_seq`, in case a pass went by that record while it had no vectors."""
    conn.execute(
        update(tables.scopes)
        .where(tables.scopes.c.id == scope_id, tables.scopes.c.consolidated_seq >= first_seq)
        .values(consolidated_seq=first_seq - 1)
    )


@writes
def restart(conn: Connection, scope_id: int) -> None:
    """Drop a scope's themes and summaries, for the next pass to make anew.

    Links stay, since finding one again is harmless.
    """
    scope = scopes.lock_by_id(conn, scope_id)
    if scope is None or not scope.consolidated_seq:
        return

    has_theme = (standings.c.scope_id == scope_id, standings.c.theme > 0)
    themes = conn.scalars(select(standings.c.theme).where(*has_theme).distinct()).all()
    summaries.erase_for_themes(conn, scope, themes)

    stamp = scope.last_stamp + 1
    conn.execute(update(standings).where(*has_theme).values(theme=0, stamp=stamp))
    _update_scope(conn, scope_id, consolidated_seq=0, last_stamp=stamp)


def _update_scope(conn: Connection, scope_id: int, **values: int) -> None:
    conn.execute(update(tables.scopes).where(tables.scopes.c.id == scope_id).values(values))
