"""The log of calls to language models, and their replies while a job still needs them."""

import json
from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy import Connection, insert, select, update

from quoth_server.domain.errors import Reason, ServiceError
from quoth_server.domain.jobs import Job
from quoth_server.domain.limits import ModelUsage
from quoth_server.domain.models import CallState, ModelCall
from quoth_server.domain.scopes import Scope
from quoth_server.store import quotas, records, scopes
from quoth_server.store.database import blank, reads, writes
from quoth_server.store.tables import model_calls, replies


class Saved(NamedTuple):
    request_hash: bytes
    inputs: Collection[int]
    """The records that the model saw. The reply is erased with any of them."""
    text: str


@writes
def begin(conn: Connection, scope_id: int, call: ModelCall) -> quotas.UsageKey:
    """Return where its cost will go, even if the scope is deleted before it ends."""
    if (scope := scopes.lock_id(conn, scope_id)) is None:
        raise ServiceError(Reason.NOT_FOUND, "the scope has just been deleted")
    quotas.check_spend(conn, scope.tenant_id)
    conn.execute(insert(model_calls), {"scope_id": scope_id, **call._asdict()})
    return quotas.UsageKey(scope.tenant_id, quotas.today(), scope_id)


@writes
def finish(
    conn: Connection,
    scope_id: int,
    call: ModelCall,
    reply: Saved | None = None,
    use: tuple[quotas.UsageKey, ModelUsage] | None = None,
) -> None:
    """A call that failed also loses any reply that was saved for it."""
    scope = scopes.lock_id(conn, scope_id)
    if use:
        quotas.note(conn, [use])
    if scope is None:
        return
    which = (model_calls.c.scope_id == scope_id, model_calls.c.id == call.id)
    conn.execute(update(model_calls).where(*which).values(call._asdict()))
    if call.state == CallState.FAILED:
        blank(conn, replies, replies.c.scope_id == scope_id, replies.c.call_id == call.id)
    elif reply and records.surviving(conn, scope, reply.inputs) == set(reply.inputs):
        row = {**reply._asdict(), "inputs": json.dumps(list(reply.inputs)), "job_id": call.job_id}
        conn.execute(insert(replies), {"scope_id": scope_id, "call_id": call.id, **row})


@reads
def saved(conn: Connection, job: Job, request_hash: bytes) -> tuple[ModelCall, str] | None:
    joined = model_calls.join(replies, (replies.c.scope_id == job.scope_id) & (replies.c.call_id == model_calls.c.id))
    query = select(*(model_calls.c[name] for name in ModelCall._fields), replies.c.text).select_from(joined)
    row = conn.execute(query.where(model_calls.c.job_id == job.id, replies.c.request_hash == request_hash)).first()
    return None if row is None else (ModelCall._make(row[:-1]), row.text)


@writes
def abandon(conn: Connection, job: Job) -> list[str]:
    """Mark the calls that a stopped worker left unanswered, and return their roles."""
    left = (model_calls.c.job_id == job.id, model_calls.c.state == CallState.STARTED.value)
    marked = update(model_calls).where(*left).values(state=CallState.UNKNOWN.value)
    return list(conn.scalars(marked.returning(model_calls.c.role)))


@writes
def drop_replies(conn: Connection, job: Job) -> None:
    blank(conn, replies, replies.c.scope_id == job.scope_id, replies.c.job_id == job.id)


@reads
def page(conn: Connection, scope: Scope, before: str, size: int) -> list[ModelCall]:
    query = select(*(model_calls.c[name] for name in ModelCall._fields)).where(model_calls.c.scope_id == scope.id)
    query = query.where(model_calls.c.id < before) if before else query
    return [ModelCall._make(row) for row in conn.execute(query.order_by(model_calls.c.id.desc()).limit(size))]
