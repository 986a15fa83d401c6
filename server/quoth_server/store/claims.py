"""Appending and reading claims, their vectors, and a tenant's predicates."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from enum import IntEnum
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Row, and_, insert, select, update

from quoth_server.domain import identifiers, limits, times
from quoth_server.domain.claims import Action, Claim, Kind, Origin
from quoth_server.domain.days import Precision
from quoth_server.domain.errors import Reason, ServiceError
from quoth_server.domain.jobs import EMBED_FACTS
from quoth_server.domain.keys import PatternAccess, ScopeAccess
from quoth_server.domain.scopes import Scope
from quoth_server.store import jobs, quotas, records, scopes, vectors
from quoth_server.store.database import reads, upsert, writes
from quoth_server.store.tables import claim_vectors, claims, tenants

_LISTS = ("topics", "tags", "entities")
_ENUMS: dict[str, type[IntEnum]] = {"action": Action, "origin": Origin, "kind": Kind, "precision": Precision}
_CONVERSIONS: list[tuple[int, Callable[[Any], Any]]] = [
    *((Claim._fields.index(name), {member.value: member for member in kind}.get) for name, kind in _ENUMS.items()),
    *((Claim._fields.index(name), records.split_tags) for name in _LISTS),
]


class Embedded(NamedTuple):
    claim: Claim
    vector: bytes | None
    """None for an edit, and for a while after a change of embedder."""


class Added(NamedTuple):
    revision: int
    recorded: int
    """The instant from which they count as known."""


@writes
def add(conn: Connection, grant: ScopeAccess, new: Sequence[Embedded], model_id: int) -> Added:
    """A caller's claims, all or none. If the first one's id is taken, this is a repeat."""
    allowance = quotas.QuotaBudget(conn, grant.tenant_id, quotas.of(conn, grant.tenant_id))
    active, scope = vectors.is_active(conn, model_id), scopes.lock_or_create(conn, [grant])[grant]
    earlier = select(claims.c.recorded).where(claims.c.scope_id == scope.id, claims.c.id == new[0].claim.id)
    if repeated := conn.execute(earlier).first():
        return Added(scope.revision, repeated.recorded or 0)  # An erased claim has none.
    if refusal := allowance.take(0, stated_bytes(claim for claim, _ in new)):
        raise refusal
    cited = {claim.record_seq for claim, _ in new if claim.record_seq}
    if records.surviving(conn, scope, cited) != cited:
        raise ServiceError(Reason.NOT_FOUND, "a record that the fact cites has just been deleted")
    return _append(conn, scope, new, model_id, active)


@writes
def derive(conn: Connection, scope_id: int, new: Sequence[Embedded], model_id: int) -> None:
    """One extractor's claims, for those of their records that still exist and have none of its claims yet."""
    active, scope = vectors.is_active(conn, model_id), scopes.lock_id(conn, scope_id)
    if scope is None:
        return
    wanted = records.surviving(conn, scope, {claim.record_seq for claim, _ in new})
    done = select(claims.c.record_seq).where(
        claims.c.scope_id == scope_id, claims.c.origin == new[0].claim.origin.value
    )
    for chunk in records.chunks(sorted(wanted)):
        wanted -= set(conn.scalars(done.where(claims.c.record_seq.in_(chunk))))
    if kept := [one for one in new if one.claim.record_seq in wanted]:
        _append(conn, scope, kept, model_id, active)


@reads
def between(conn: Connection, scope: Scope, first_seq: int, last_seq: int) -> list[Embedded]:
    return read(conn, scope, claims.c.seq.between(first_seq, last_seq))


@reads
def by_seq(conn: Connection, scope: Scope, seqs: Sequence[int]) -> list[Embedded]:
    return read(conn, scope, claims.c.seq.in_(seqs))


@writes
def save_vectors(conn: Connection, scope_id: int, model_id: int, data: Mapping[int, bytes]) -> None:
    """For those of the claims that still exist."""
    if vectors.is_active(conn, model_id) and (scope := scopes.lock_id(conn, scope_id)):
        alive = select(claims.c.seq).where(claims.c.scope_id == scope_id, claims.c.recorded.is_not(None))
        seqs = conn.scalars(alive.where(claims.c.seq.in_(list(data)))).all()
        _insert_vectors(conn, scope, model_id, {seq: data[seq] for seq in seqs})
        scopes.log_claims(conn, scope, changed=seqs)


@reads
def predicates(conn: Connection, reach: PatternAccess) -> str:
    stored: str = conn.scalars(select(tenants.c.predicates).where(tenants.c.id == reach.tenant_id)).one()
    return stored


@writes
def set_predicate(conn: Connection, reach: PatternAccess, name: str, one: bool) -> None:
    add_predicates(conn, reach.tenant_id, {name: one})


def add_predicates(conn: Connection, tenant_id: int, added: dict[str, bool]) -> None:
    mine = tenants.c.id == tenant_id
    own = (
        json.loads(conn.scalars(select(tenants.c.predicates).where(mine).with_for_update(key_share=True)).one()) | added
    )
    limits.at_most(limits.BATCH, len(own), "the tenant", "predicates of its own")
    conn.execute(update(tenants).where(mine).values(predicates=json.dumps(own)))


def _append(conn: Connection, scope: Scope, new: Sequence[Embedded], model_id: int, active: bool) -> Added:
    """They count as known from this commit, not from their record's, so that what was known at a time stays so."""
    now, rows, data = times.now(), [], {}
    for seq, (claim, vector) in enumerate(new, scope.last_claim + 1):
        target = scope.last_claim - claim.target if claim.target < 0 else claim.target
        rows.append(claim._replace(seq=seq, id=claim.id or identifiers.new_id(), recorded=now, target=target))
        if vector:
            data[seq] = vector
    if active:
        _insert_vectors(conn, scope, model_id, data)
    elif data:
        jobs.queue(conn, EMBED_FACTS, scope.id, [(0, 0)])
    return Added(insert_rows(conn, scope, rows).revision, now)


def insert_rows(conn: Connection, scope: Scope, new: Sequence[Claim]) -> Scope:
    """Claims that are complete, and numbered on from the locked scope's last."""
    lists = ({name: records.join_tags(getattr(claim, name)) for name in _LISTS} for claim in new)
    rows = [{**claim._asdict(), "scope_id": scope.id, **joined} for claim, joined in zip(new, lists, strict=True)]
    conn.execute(insert(claims), rows)
    return scopes.log_claims(conn, scope, added=len(new), grown=stated_bytes(new))


def stated_bytes(given: Iterable[Claim]) -> int:
    """What they count for against a quota. Those drawn from records are paid for by the records."""
    return sum(len(claim.value.encode()) for claim in given if claim.origin is Origin.CALLER)


def _insert_vectors(conn: Connection, scope: Scope, model_id: int, data: Mapping[int, bytes]) -> None:
    if rows := [{"scope_id": scope.id, "seq": seq, "model_id": model_id, "data": own} for seq, own in data.items()]:
        conn.execute(upsert(conn, claim_vectors).on_conflict_do_nothing(), rows)


def read(conn: Connection, scope: Scope, which: ColumnElement[bool]) -> list[Embedded]:
    own = (claim_vectors.c.scope_id == claims.c.scope_id, claim_vectors.c.seq == claims.c.seq)
    joined = claims.outerjoin(claim_vectors, and_(*own, claim_vectors.c.model_id == scope.model_id))
    query = select(*(claims.c[name] for name in Claim._fields), claim_vectors.c.data).select_from(joined)
    query = query.where(claims.c.scope_id == scope.id, claims.c.recorded.is_not(None), which).order_by(claims.c.seq)
    return [Embedded(_claim(row), row[-1]) for row in conn.execute(query)]


def _claim(row: Row[*tuple[Any, ...]]) -> Claim:
    values = list(row[:-1])
    for place, convert in _CONVERSIONS:
        values[place] = convert(values[place])
    return Claim._make(values)
