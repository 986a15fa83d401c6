"""Stored vectors, and the models that they are keyed by."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, bindparam, delete, exists, func, insert, select, update

from quoth_server.domain import times
from quoth_server.domain.errors import Reason, ServiceError
from quoth_server.domain.jobs import EMBED_FACTS, INDEX, JobState
from quoth_server.domain.models import ModelSpec, StoredModel
from quoth_server.domain.records import StoredRecord
from quoth_server.domain.scopes import ChangeKind, Scope
from quoth_server.store import jobs, scopes, tables
from quoth_server.store.database import reads, upsert, writes
from quoth_server.store.records import LIVE, bounded_run, chunks
from quoth_server.store.tables import models, records, state, vectors

_ACTIVE_ID = select(state.c.model_id)
_SEQS = bindparam("seqs", expanding=True, type_=records.c.seq.type)
_SURVIVORS = select(records.c.seq, records.c.record_id).where(
    records.c.scope_id == bindparam("scope_id"), records.c.seq.in_(_SEQS), LIVE
)
_BY_SEQ = select(vectors.c.seq, vectors.c.data).where(
    vectors.c.scope_id == bindparam("scope_id"),
    vectors.c.seq.in_(_SEQS),
    vectors.c.model_id == bindparam("model_id"),
    vectors.c.data.is_not(None),
)


@reads
def active_model(conn: Connection) -> StoredModel | None:
    return _active_model(conn)


@writes
def adopt_model(conn: Connection, spec: ModelSpec, probe: bytes) -> StoredModel:
    """Make this the active model of a new database. If another process got there first, return its choice."""
    conn.execute(_ACTIVE_ID.with_for_update())
    if active := _active_model(conn):
        return active
    model = _add_model(conn, spec, probe)
    conn.execute(update(state).values(model_id=model.id))
    return model


@reads
def models_like(conn: Connection, spec: ModelSpec) -> list[StoredModel]:
    return [_model(row) for row in conn.execute(select(models).where(models.c.fingerprint == spec.fingerprint))]


@writes
def add_model(conn: Connection, spec: ModelSpec, probe: bytes) -> StoredModel:
    """Register a model whose vectors will be built beside the active set."""
    return _add_model(conn, spec, probe)


@writes
def switch_model(conn: Connection, model: StoredModel) -> None:
    """Make `model` active, drop every other's vectors, and queue the records that it has not embedded yet."""
    conn.execute(update(state).values(model_id=model.id))
    if not conn.execute(update(models).where(models.c.id == model.id).values(url=model.spec.url)).rowcount:
        raise ServiceError(Reason.MODEL_MISMATCH, "another reindex finished first; run this one again")
    conn.execute(delete(models).where(models.c.id != model.id))
    conn.execute(delete(vectors).where(vectors.c.model_id != model.id))
    conn.execute(delete(tables.claim_vectors).where(tables.claim_vectors.c.model_id != model.id))
    for scope_id in conn.scalars(select(tables.scopes.c.id).where(tables.scopes.c.last_claim > 0)).all():
        jobs.queue(conn, EMBED_FACTS, scope_id, [(0, 0)])
    given_up = tables.jobs.c.state.in_([JobState.FAILED.value, JobState.CANCELLED.value])
    # What stopped them may have been the old model, and their records still lack the rules' claims.
    again = update(tables.jobs).where(tables.jobs.c.kind == INDEX, given_up)
    conn.execute(again.values(state=JobState.QUEUED.value, attempts=0, error="", due=0, updated=times.now()))
    left = select(records.c.scope_id, records.c.seq, func.length(records.c.text)).where(LIVE, lacks_vectors(model.id))
    sizes: dict[int, list[tuple[int, int]]] = {}
    for scope_id, seq, size in conn.execute(left.order_by(records.c.scope_id, records.c.seq)):
        sizes.setdefault(scope_id, []).append((seq, size))
    for scope_id, unembedded in sizes.items():
        jobs.queue_indexing(conn, scope_id, unembedded)


@reads
def unembedded(
    conn: Connection, scope: Scope, model_id: int, first_seq: int, last_seq: int, limit: int
) -> tuple[list[StoredRecord], bool]:
    """The first records of a range that have no vectors from a model, and whether there are more."""
    where = (records.c.seq.between(first_seq, last_seq), lacks_vectors(model_id))
    return bounded_run(conn, scope, where, (records.c.seq,), limit)


@reads
def count_unembedded(conn: Connection, model_id: int) -> int:
    return conn.scalars(select(func.count()).select_from(records).where(LIVE, lacks_vectors(model_id))).one()


@reads
def by_seq(conn: Connection, scope: Scope, seqs: Sequence[int]) -> dict[int, bytes]:
    """The active model's vectors, for those of the records that have them."""
    where = {"scope_id": scope.id, "model_id": scope.model_id}
    return {seq: data for chunk in chunks(seqs) for seq, data in conn.execute(_BY_SEQ, {**where, "seqs": chunk})}


@writes
def save(conn: Connection, scope_id: int, model_id: int, data: Mapping[int, bytes]) -> None:
    """Store the vectors of those records that still exist, unless a reindex has dropped the model."""
    active = is_active(conn, model_id)
    if not active and conn.scalar(select(models.c.id).where(models.c.id == model_id)) is None:
        return
    scope = scopes.lock_id(conn, scope_id)
    survivors = conn.execute(_SURVIVORS, {"scope_id": scope_id, "seqs": list(data)}).all()
    if scope and survivors:
        rows = [{"scope_id": scope_id, "seq": seq, "model_id": model_id, "data": data[seq]} for seq, _ in survivors]
        conn.execute(upsert(conn, vectors).on_conflict_do_nothing(), rows)
        if active:
            scopes.log(conn, scope, ChangeKind.INDEXED, sorted((seq, record_id) for seq, record_id in survivors))


def is_active(conn: Connection, model_id: int) -> bool:
    """It holds off a switch until the transaction ends. Call it before locking a scope."""
    return bool(conn.scalar(_ACTIVE_ID.with_for_update(read=True)) == model_id)


def lacks_vectors(model_id: int | ColumnElement[int]) -> ColumnElement[bool]:
    same = (vectors.c.scope_id == records.c.scope_id, vectors.c.seq == records.c.seq, vectors.c.model_id == model_id)
    return ~exists().where(*same)


def _active_model(conn: Connection) -> StoredModel | None:
    row = conn.execute(select(models).where(models.c.id == _ACTIVE_ID.scalar_subquery())).first()
    return None if row is None else _model(row)


def _add_model(conn: Connection, spec: ModelSpec, probe: bytes) -> StoredModel:
    added = insert(models).values(fingerprint=spec.fingerprint, probe=probe, **asdict(spec))
    return StoredModel(conn.scalars(added.returning(models.c.id)).one(), spec, probe)


def _model(row: Row[*tuple[Any, ...]]) -> StoredModel:
    return StoredModel(row.id, ModelSpec(row.name, row.query_prefix, row.document_prefix, row.url), row.probe)
