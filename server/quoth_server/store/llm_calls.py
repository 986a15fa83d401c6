"""The log of calls to language models, and their replies for as long as a job may need them again."""

import json
from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy import Connection, insert, select, update

from quoth_server.domain.errors import Reason, ServiceError
from quoth_server.domain.jobs import Job
from quoth_server.domain.limits import ModelUsage
from quoth_server.domain.model_specs import ModelCall, ModelCallState
from quoth_server.domain.scopes import Scope
from quoth_server.store import quotas, records, scopes
from quoth_server.store.database import blank_rows, reads, writes
from quoth_server.store.tables import model_calls, replies

_CALL_COLUMNS = [model_calls.c[name] for name in ModelCall._fields]


class SavedReply(NamedTuple):
    """A model's reply, which is kept so that a job that is run again need not pay for it twice."""

    request_hash: bytes
    inputs: Collection[int]
    """The sequence numbers of the records that the model saw. Erasing any of them erases the reply."""
    text: str


@writes
def begin(conn: Connection, scope_id: int, call: ModelCall) -> quotas.UsageKey:
    """Log a call that is about to be sent, unless the tenant has used up its daily spend.

    Return what its cost is to be charged to, which holds even if the scope is deleted before the call ends.
    """
    scope = scopes.lock_by_id(conn, scope_id)
    if scope is None:
        raise ServiceError(Reason.NOT_FOUND, "the scope has just been deleted")
    quotas.check_spend(conn, scope.tenant_id)
    conn.execute(insert(model_calls), {"scope_id": scope_id, **call._asdict()})
    return quotas.UsageKey(scope.tenant_id, quotas.today(), scope_id)


@writes
def finish(
    conn: Connection,
    scope_id: int,
    call: ModelCall,
    reply: SavedReply | None = None,
    charge: tuple[quotas.UsageKey, ModelUsage] | None = None,
) -> None:
    """Log how a call ended, charge its usage, and save its reply if all the records that the model saw still exist.

    A call that has failed loses any reply that was saved for it.
    """
    scope = scopes.lock_by_id(conn, scope_id)
    if charge:
        quotas.insert_usage(conn, [charge])
    if scope is None:
        return

    is_call = (model_calls.c.scope_id == scope_id, model_calls.c.id == call.id)
    conn.execute(update(model_calls).where(*is_call).values(call._asdict()))

    if call.state == ModelCallState.FAILED:
        blank_rows(conn, replies, replies.c.scope_id == scope_id, replies.c.call_id == call.id)
    elif reply and records.existing_seqs(conn, scope, reply.inputs) == set(reply.inputs):
        row = {
            "scope_id": scope_id,
            "call_id": call.id,
            "job_id": call.job_id,
            "request_hash": reply.request_hash,
            "inputs": json.dumps(list(reply.inputs)),
            "text": reply.text,
        }
        conn.execute(insert(replies), row)


@reads
def find_saved_reply(conn: Connection, job: Job, request_hash: bytes) -> tuple[ModelCall, str] | None:
    """Return a job's earlier call with the same request, and the text of its reply, if that was saved."""
    is_its_reply = (replies.c.scope_id == job.scope_id) & (replies.c.call_id == model_calls.c.id)
    row = conn.execute(
        select(*_CALL_COLUMNS, replies.c.text)
        .select_from(model_calls.join(replies, is_its_reply))
        .where(model_calls.c.job_id == job.id, replies.c.request_hash == request_hash)
    ).first()
    return None if row is None else (ModelCall._make(row[:-1]), row.text)


@writes
def abandon_unanswered(conn: Connection, job: Job) -> list[str]:
    """Mark the calls that a job's stopped worker left unanswered as UNKNOWN, and return their roles."""
    statement = (
        update(model_calls)
        .where(model_calls.c.job_id == job.id, model_calls.c.state == ModelCallState.STARTED.value)
        .values(state=ModelCallState.UNKNOWN.value)
        .returning(model_calls.c.role)
    )
    return list(conn.scalars(statement))


@writes
def erase_replies(conn: Connection, job: Job) -> None:
    """Erase the replies that were saved for a job."""
    blank_rows(conn, replies, replies.c.scope_id == job.scope_id, replies.c.job_id == job.id)


@reads
def list_page(conn: Connection, scope: Scope, before: str, limit: int) -> list[ModelCall]:
    """Return a page of a scope's calls, newest first.

    `before` is the id of the previous page's last call, or empty for the first page.
    """
    query = select(*_CALL_COLUMNS).where(model_calls.c.scope_id == scope.id)
    if before:
        query = query.where(model_calls.c.id < before)
    return [ModelCall._make(row) for row in conn.execute(query.order_by(model_calls.c.id.desc()).limit(limit))]
