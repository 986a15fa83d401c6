"""Callers' verdicts on evidence, and the rankers that tenants have tuned from them."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, Select, func, insert, select, update

from quoth_server.domain import identifiers
from quoth_server.domain.errors import Reason, ServiceError
from quoth_server.domain.record_state import Feedback, Verdict
from quoth_server.domain.scopes import Scope
from quoth_server.store import audit
from quoth_server.store.database import blank, octets, reads, writes
from quoth_server.store.record_state import RecordStateBatch
from quoth_server.store.records import chunks
from quoth_server.store.tables import feedback, scopes, tenants

MOST_A_RECORD = 32

_FIELDS = [feedback.c[name] for name in Feedback._fields]


class Tuned(NamedTuple):
    ranker: str = ""
    """JSON, like the next. Empty for the server's own."""
    earlier_ranker: str = ""
    tuned_at: int = 0
    """When `ranker` was adopted. 0 if there is nothing to go back to."""
    feedback_since: int = 0
    """Older feedback gave a ranker that was rolled back or reset, and no longer counts."""


def put(
    sheet: RecordStateBatch, given: Sequence[Feedback], withdrawn: Collection[tuple[int, str]] = ()
) -> list[Feedback]:
    """Return the verdicts that are new. `withdrawn` are pairs of a record and a query. The records are loaded."""
    conn, scope = sheet.conn, sheet.scope
    seqs = {one.record_seq for one in given} | {seq for seq, _ in withdrawn}
    held = _read(conn, feedback.c.scope_id == scope.id, feedback.c.record_seq.in_(seqs))
    fresh = {identifiers.new_id(): one for one in given}
    replaced = {*withdrawn, *((one.record_seq, one.query) for one in given)}
    kept: dict[int, dict[str, Feedback]] = {seq: {} for seq in seqs}
    deciding: dict[int, int] = {}  # Whether a record is stale goes by its latest verdict other than wrong.
    for row_id, one in sorted((held | fresh).items(), key=lambda row: -row[1].given):
        if row_id in fresh or (one.record_seq, one.query) not in replaced:
            decides = one.verdict != Verdict.WRONG and one.record_seq not in deciding
            if decides:
                deciding[one.record_seq] = one.verdict
            if decides or len(kept[one.record_seq]) < MOST_A_RECORD - (one.record_seq not in deciding):
                kept[one.record_seq][row_id] = one
    gone = {row_id: one for row_id, one in held.items() if row_id not in kept[one.record_seq]}
    added = {row_id: one for row_id, one in fresh.items() if row_id in kept[one.record_seq]}
    sheet.grown += _exchange(conn, scope, gone, added)
    for seq in {one.record_seq for one in (*added.values(), *gone.values())}:
        verdicts = [one.verdict for one in kept[seq].values()]
        approval = verdicts.count(Verdict.HELPFUL) - verdicts.count(Verdict.WRONG)
        sheet.mark(seq, approval=approval, stale=deciding.get(seq) == Verdict.STALE)
    said = {one[:3] for one in held.values()}
    return [one for one in given if one[:3] not in said]


def erase(conn: Connection, scope: Scope, seqs: Collection[int]) -> int:
    """The verdicts on erased records. Their queries may repeat those records' words, so other verdicts that were given
    for them go on without a query. Return the bytes that this frees."""
    own, erased = feedback.c.scope_id == scope.id, set(seqs)
    gone = _read(conn, own, feedback.c.record_seq.in_(seqs))
    for queries in chunks(list({one.query for one in gone.values()} - {""})):
        gone |= _read(conn, own, feedback.c.query.in_(queries))
    silent = {identifiers.new_id(): one._replace(query="") for one in gone.values() if one.record_seq not in erased}
    return -_exchange(conn, scope, gone, silent)


def query_bytes(conn: Connection, *where: ColumnElement[bool]) -> Select[int]:
    return select(func.coalesce(func.sum(octets(conn, feedback.c.query)), 0)).where(*where)


def helped(sheet: RecordStateBatch, query: str) -> set[int]:
    """The latest few records that were helpful for a query, since callers often mark them one at a time."""
    latest = select(*_FIELDS).where(feedback.c.scope_id == sheet.scope.id).order_by(feedback.c.id.desc()).limit(16)
    return {
        row.record_seq for row in sheet.conn.execute(latest) if (row.verdict, row.query) == (Verdict.HELPFUL, query)
    }


@reads
def on_records(conn: Connection, scope: Scope, first_seq: int, last_seq: int) -> list[Feedback]:
    """Newest first."""
    found = _read(conn, feedback.c.scope_id == scope.id, feedback.c.record_seq.between(first_seq, last_seq))
    return sorted(found.values(), key=lambda one: -one.given)


@reads
def of_tenant(conn: Connection, tenant_id: int, since: int, size: int) -> list[tuple[str, Feedback]]:
    """Each with its scope's name. Scopes take turns, newest first, so that none crowds out the others."""
    turn = func.dense_rank().over(partition_by=scopes.c.id, order_by=feedback.c.given.desc())
    query = select(scopes.c.name, *_FIELDS).join_from(scopes, feedback, scopes.c.id == feedback.c.scope_id)
    query = query.where(scopes.c.tenant_id == tenant_id, feedback.c.given >= since, feedback.c.query != "")
    rows = conn.execute(query.order_by(turn, feedback.c.given.desc()).limit(size))
    return [(row[0], Feedback._make(row[1:])) for row in rows]


@reads
def tenants_to_tune(conn: Connection) -> list[int]:
    """Those with feedback that their ranker has not seen."""
    query = select(tenants.c.id).join(scopes, scopes.c.tenant_id == tenants.c.id)
    query = query.join(feedback, scopes.c.id == feedback.c.scope_id)
    unseen = (feedback.c.given > tenants.c.tuned_at, feedback.c.given >= tenants.c.feedback_since)
    return list(conn.scalars(query.where(*unseen).distinct()))


@reads
def tuned(conn: Connection, tenant_id: int) -> Tuned:
    query = select(*(tenants.c[name] for name in Tuned._fields)).where(tenants.c.id == tenant_id)
    return Tuned(*conn.execute(query).first() or ())


@writes
def retune(conn: Connection, tenant_id: int, before: Tuned, after: Tuned, action: str, by: str, questions: int) -> None:
    same = (tenants.c[name] == value for name, value in before._asdict().items())
    if not conn.execute(update(tenants).where(tenants.c.id == tenant_id, *same).values(after._asdict())).rowcount:
        raise ServiceError(Reason.ALREADY_EXISTS, "another tuning has just changed the ranker; run this one again")
    audit.note(conn, tenant_id, action, by, amount=questions)


def _read(conn: Connection, *where: ColumnElement[bool]) -> dict[str, Feedback]:
    return {row[0]: Feedback._make(row[1:]) for row in conn.execute(select(feedback.c.id, *_FIELDS).where(*where))}


def _exchange(conn: Connection, scope: Scope, gone: Mapping[str, Feedback], added: Mapping[str, Feedback]) -> int:
    """Return the bytes that this adds."""
    for row_ids in chunks(list(gone)):
        blank(conn, feedback, feedback.c.scope_id == scope.id, feedback.c.id.in_(row_ids))
    if added:
        conn.execute(insert(feedback), [{"scope_id": scope.id, "id": n, **one._asdict()} for n, one in added.items()])
    before, after = (sum(len(one.query.encode()) for one in rows.values()) for rows in (gone, added))
    return after - before
