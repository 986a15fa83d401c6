"""Looking for damage in the database, and mending what can be worked out again."""

import random
from collections.abc import Iterator, Mapping
from typing import Any

from sqlalchemy import Connection, Select, Table, exists, func, select, update

from quoth_server.domain.jobs import JobState
from quoth_server.domain.records import StoredRecord
from quoth_server.domain.scopes import ChangeKind, Scope
from quoth_server.store import erase, feedback, scopes, tables
from quoth_server.store.database import blank, is_sqlite, octets, reads, upsert, writes
from quoth_server.store.jobs import EMBEDS
from quoth_server.store.records import LIVE, RECORD, stored
from quoth_server.store.tables import CONTENT, claim_vectors, claims, jobs, records, state, vectors
from quoth_server.store.vectors import is_active, lacks_vectors

_OWN = records.c.scope_id == tables.scopes.c.id


def _orphaned(table: Table, column: str, parent: Table) -> Any:
    same = (parent.c.scope_id == table.c.scope_id, parent.c.seq == table.c[column], CONTENT[parent].is_not(None))
    return CONTENT[table].is_not(None) & (table.c[column] > 0) & ~exists().where(*same)


_ORPHANS = {
    claims: _orphaned(claims, "record_seq", records),
    claim_vectors: _orphaned(claim_vectors, "seq", claims),
    vectors: _orphaned(vectors, "seq", records),
    tables.feedback: _orphaned(tables.feedback, "record_seq", records),
}


@reads
def damage(conn: Connection) -> list[str]:
    """What the database itself finds. PostgreSQL's checksums are checked as its pages are read."""
    found = conn.exec_driver_sql("PRAGMA integrity_check(5)").scalars().all() if is_sqlite(conn) else []
    return [f"SQLite finds damage: {' '.join(line.split())}" for line in found if line != "ok"]


@reads
def faults(conn: Connection) -> list[str]:
    """Each check is one statement, so that writes going on meanwhile cannot look like a fault."""
    return [f"{count:,} {what}" for what, query in _checks(conn) if (count := conn.scalar(query))]


def _checks(conn: Connection) -> Iterator[tuple[str, Select[int]]]:
    counted = select(func.count()).select_from(tables.scopes)
    wrong = [tables.scopes.c[name] != value for name, value in _totals(conn).items()]
    yield "scopes have wrong totals", counted.where(wrong[0] | wrong[1])
    log = select(func.count()).where(tables.changes.c.scope_id == tables.scopes.c.id).scalar_subquery()
    yield "scopes have a gap in their log", counted.where(log != tables.scopes.c.revision - tables.scopes.c.log_floor)
    for table, orphaned in _ORPHANS.items():
        yield f"rows of {table.name} outlive their source", select(func.count()).select_from(table).where(orphaned)
    coming = exists().where(
        jobs.c.scope_id == records.c.scope_id,
        records.c.seq.between(jobs.c.first_seq, jobs.c.last_seq),
        EMBEDS,
        jobs.c.state != JobState.SUCCEEDED.value,
    )
    lacking = (LIVE, lacks_vectors(select(state.c.model_id).scalar_subquery()), ~coming)
    yield "records have no vectors, and no job to make them", select(func.count()).select_from(records).where(*lacking)


def _totals(conn: Connection) -> dict[str, Any]:
    size = func.sum(octets(conn, records.c.text) + octets(conn, records.c.metadata_json))
    sums = {"record_count": func.count(records.c.arrived), "stored_bytes": func.coalesce(size, 0)}
    totals: dict[str, Any] = {name: select(value).where(_OWN).scalar_subquery() for name, value in sums.items()}
    totals["stored_bytes"] += erase.stated_bytes(conn, claims.c.scope_id == tables.scopes.c.id).scalar_subquery()
    asked = feedback.query_bytes(conn, tables.feedback.c.scope_id == tables.scopes.c.id)
    totals["stored_bytes"] += asked.scalar_subquery()
    return totals


@reads
def sample(conn: Connection, every: list[Scope], size: int) -> list[tuple[StoredRecord, bytes]]:
    """Records that have vectors, each about as likely as any other, with those vectors."""
    every, found = [scope for scope in every if scope.record_count], {}
    same = (vectors.c.scope_id == records.c.scope_id) & (vectors.c.seq == records.c.seq) & vectors.c.data.is_not(None)
    query = RECORD.add_columns(vectors.c.data).join(vectors, same).where(LIVE).order_by(records.c.seq)
    whole = sum(scope.record_count for scope in every) <= size
    for scope in every if whole else random.choices(every, [scope.record_count for scope in every], k=size):
        own = query.where(records.c.scope_id == scope.id, vectors.c.model_id == scope.model_id)
        for row in conn.execute(
            own if whole else own.where(records.c.seq >= random.randint(1, scope.last_seq)).limit(1)
        ):
            found[scope.id, row.seq] = stored(row[:-1]), row.data
    return list(found.values())


@writes
def mend(conn: Connection, scope_id: int) -> None:
    """Its totals, its log and its orphans."""
    if (scope := scopes.lock_id(conn, scope_id)) is None:
        return
    own = update(tables.scopes).where(tables.scopes.c.id == scope_id)
    logged = tables.changes.c.scope_id == scope_id
    if conn.scalar(select(func.count()).where(logged)) != scope.revision - scope.log_floor:  # Watchers must start anew.
        conn.execute(tables.changes.delete().where(logged))
        conn.execute(own.values(log_floor=scope.revision))
    lost = select(claims.c.seq).where(claims.c.scope_id == scope_id, _ORPHANS[claims])
    erase.erase_claim_rows(conn, scope, conn.scalars(lost).all())
    for table in (claim_vectors, vectors, tables.feedback):
        blank(conn, table, table.c.scope_id == scope_id, _ORPHANS[table])
    conn.execute(own.values(_totals(conn)))


@writes
def overwrite(conn: Connection, scope_id: int, model_id: int, data: Mapping[int, bytes], *, of_claims: bool) -> None:
    """The vectors of those records or claims that still exist."""
    if not (is_active(conn, model_id) and (scope := scopes.lock_id(conn, scope_id))):
        return
    source, table = (claims, claim_vectors) if of_claims else (records, vectors)
    alive = select(source.c.seq, source.c.record_id).where(source.c.scope_id == scope_id, CONTENT[source].is_not(None))
    if found := conn.execute(alive.where(source.c.seq.in_(list(data))).order_by(source.c.seq)).all():
        adding = upsert(conn, table)
        adding = adding.on_conflict_do_update(
            index_elements=list(table.primary_key), set_={"data": adding.excluded.data}
        )
        conn.execute(
            adding, [{"scope_id": scope_id, "seq": n, "model_id": model_id, "data": data[n]} for n, _ in found]
        )
        if of_claims:
            scopes.log_claims(conn, scope, changed=[seq for seq, _ in found])
        else:
            scopes.log(conn, scope, ChangeKind.INDEXED, [(seq, record_id) for seq, record_id in found])


@reads
def risks(conn: Connection) -> list[str]:
    """PostgreSQL's settings under which an acknowledged write can be lost."""
    names = () if is_sqlite(conn) else ("fsync", "synchronous_commit")
    return [name for name in names if conn.scalar(select(func.current_setting(name))) == "off"]


@reads
def version(conn: Connection) -> str:
    return ".".join(map(str, conn.dialect.server_version_info or ()))
