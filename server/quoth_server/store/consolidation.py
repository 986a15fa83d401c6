"""How far each scope is consolidated, and the jobs that take it further."""

from collections.abc import Callable, Collection
from typing import NamedTuple

from sqlalchemy import Connection, case, exists, func, select, update

from quoth_server.domain import times
from quoth_server.domain.jobs import CONSOLIDATE, JobState
from quoth_server.domain.scopes import Scope
from quoth_server.store import jobs, scopes, summaries, tables
from quoth_server.store.database import announce, octets, reads, writes
from quoth_server.store.record_state import RecordStateBatch
from quoth_server.store.tables import outdated, records, standings

_SCOPES, _JOBS = tables.scopes, tables.jobs
_UNDONE = (_JOBS.c.kind == CONSOLIDATE, _JOBS.c.state.not_in((JobState.SUCCEEDED.value, JobState.CANCELLED.value)))
_OUTDATED = exists().where(outdated.c.scope_id == _SCOPES.c.id)
_BEHIND = (
    (_SCOPES.c.last_seq > _SCOPES.c.consolidated_seq)
    | (_SCOPES.c.last_claim > _SCOPES.c.consolidated_claim)
    | _OUTDATED
)


class Backlog(NamedTuple):
    scope_id: int
    since: int
    """When it was last consolidated, or else made."""
    turns: int
    size: int
    """Like `written`, of the new records. Neither is worked out if their number is enough."""
    written: int
    outdated: bool
    last_claim: int
    """0 unless new claims may contradict a summary."""


@reads
def backlogs(conn: Connection, enough_turns: int) -> list[Backlog]:
    """Of the scopes with something to do and no job for it. A job that failed stands until somebody asks again."""
    own, turns = _SCOPES.c, _SCOPES.c.last_seq - _SCOPES.c.consolidated_seq
    new = (records.c.scope_id == own.id, records.c.seq > own.consolidated_seq)
    sums = (func.sum(octets(conn, records.c.text)), func.max(records.c.arrived))
    query = select(
        own.id,
        case((own.consolidated_at > 0, own.consolidated_at), else_=own.created),
        turns,
        *(func.coalesce(case((turns < enough_turns, select(one).where(*new).scalar_subquery())), 0) for one in sums),
        _OUTDATED,
        case(((own.consolidated_seq > 0) & (own.last_claim > own.consolidated_claim), own.last_claim), else_=0),
    ).where(_BEHIND, ~exists().where(_JOBS.c.scope_id == own.id, *_UNDONE))
    return [Backlog._make(row) for row in conn.execute(query)]


@reads
def open_indexing(conn: Connection, scope: Scope) -> list[str]:
    waiting = (_JOBS.c.scope_id == scope.id, jobs.EMBEDS, _JOBS.c.first_seq <= scope.last_seq)
    return list(conn.scalars(select(_JOBS.c.id).where(*waiting, jobs.IS_OPEN).order_by(_JOBS.c.last_seq.desc())))


@writes
def queue(conn: Connection, scope_id: int, *, asked: bool) -> str | None:
    """The scope's one job, which covers what is indexed. None if there is nothing to do."""
    scope, own = scopes.lock_id(conn, scope_id), _JOBS.c.scope_id == scope_id
    if scope is None:
        return None
    if found := conn.execute(select(_JOBS.c.id, _JOBS.c.state).where(own, *_UNDONE)).first():
        if asked:
            again = {"state": JobState.QUEUED.value, "attempts": 0, "error": "", "due": 0}
            failed = found.state == JobState.FAILED
            conn.execute(update(_JOBS).where(_JOBS.c.id == found.id).values(urgent=True, **again if failed else {}))
            announce(conn, jobs.queue_topic(True))
        return str(found.id)
    if not conn.scalar(select(_BEHIND).where(_SCOPES.c.id == scope_id)):
        return None
    unindexed = conn.scalar(select(func.min(_JOBS.c.first_seq)).where(own, jobs.EMBEDS, jobs.IS_OPEN))
    span = (scope.consolidated_seq + 1, unindexed - 1 if unindexed else scope.last_seq)
    return jobs.queue(conn, CONSOLIDATE, scope_id, [span], urgent=asked)[0].id


@writes
def advance(
    conn: Connection, scope_id: int, after: int, last_seq: int, change: Callable[[RecordStateBatch], None]
) -> bool:
    """Commit what a run of records gives. False if the scope has gone, or another worker has got there first."""
    scope = scopes.lock_id(conn, scope_id)
    if scope is None or scope.consolidated_seq != after:
        return False
    change(sheet := RecordStateBatch(conn, scope))
    sheet.save()
    conn.execute(update(_SCOPES).where(_SCOPES.c.id == scope_id).values(consolidated_seq=last_seq))
    return True


@writes
def rewind(conn: Connection, scope_id: int, first_seq: int) -> None:
    """Have the next pass go over records again, from one that it passed while that had no vectors."""
    passed = (_SCOPES.c.id == scope_id, _SCOPES.c.consolidated_seq >= first_seq)
    conn.execute(update(_SCOPES).where(*passed).values(consolidated_seq=first_seq - 1))


@writes
def restart(conn: Connection, scope_id: int) -> None:
    """Drop a scope's themes and summaries, for the next pass to make anew. Finding a link again is harmless."""
    if (scope := scopes.lock_id(conn, scope_id)) is None or not scope.consolidated_seq:
        return
    stamp, themed = scope.last_stamp + 1, (standings.c.scope_id == scope_id, standings.c.theme > 0)
    summaries.drop(conn, scope, conn.scalars(select(standings.c.theme).where(*themed).distinct()).all())
    conn.execute(update(standings).where(*themed).values(theme=0, stamp=stamp))
    conn.execute(update(_SCOPES).where(_SCOPES.c.id == scope_id).values(consolidated_seq=0, last_stamp=stamp))


@writes
def begin(conn: Connection, scope_id: int, last_claim: int, contradicted: Collection[int]) -> None:
    """Note the time and the claims seen, and the themes whose summaries those put out of date."""
    if scope := scopes.lock_id(conn, scope_id):
        summaries.outdate(conn, scope, contradicted)
        seen = {"consolidated_claim": last_claim, "consolidated_at": times.now()}
        conn.execute(update(_SCOPES).where(_SCOPES.c.id == scope_id).values(seen))
