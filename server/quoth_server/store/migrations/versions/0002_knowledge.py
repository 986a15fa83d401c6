"""Add claims, predicates and the log of calls to language models.

Every record is queued for indexing again, so that the rules extract its claims.
"""

import time
import uuid
from typing import Any

import sqlalchemy as sa
from alembic.operations import Operations

revision = "0002"
down_revision = "0001"

_JOB_RECORDS = 256


def upgrade(op: Operations) -> None:
    """Apply this migration."""
    op.add_column("tenants", sa.Column("predicates", sa.Text(), nullable=False, server_default="{}"))
    op.add_column("scopes", sa.Column("last_claim", sa.BigInteger(), nullable=False, server_default="0"))
    op.create_table(
        "claims",
        *_columns(sa.BigInteger, "scope_id seq", primary_key=True),
        *_columns(sa.Integer, "action origin kind precision utc_offset due start end"),
        *_columns(sa.BigInteger, "since by until record_seq said turn target recorded"),
        *_columns(sa.Text, "id record_id speaker subject predicate value topics tags entities"),
        *_columns(sa.Double, "confidence"),
    )
    op.create_index("claims_by_id", "claims", ["scope_id", "id"], unique=True)
    op.create_index("claims_by_record", "claims", ["scope_id", "record_seq"])
    op.create_table(
        "claim_vectors",
        *_columns(sa.BigInteger, "scope_id seq model_id", primary_key=True),
        *_columns(sa.LargeBinary, "data"),
    )
    op.create_table(
        "replies",
        *_columns(sa.BigInteger, "scope_id", primary_key=True),
        *_columns(sa.Text, "call_id", primary_key=True),
        *_columns(sa.LargeBinary, "request_hash"),
        *_columns(sa.Text, "job_id inputs text"),
    )
    op.create_index("replies_by_job", "replies", ["scope_id", "job_id"])
    op.create_table(
        "model_calls",
        *_columns(sa.BigInteger, "scope_id", primary_key=True),
        *_columns(sa.Text, "id", primary_key=True),
        *_columns(sa.Text, "role model job_id", nullable=False),
        *_columns(sa.Integer, "state", nullable=False),
        *_columns(sa.BigInteger, "prompt_tokens completion_tokens started", nullable=False),
    )
    op.create_index("ix_model_calls_job_id", "model_calls", ["job_id"])
    op.create_table(
        "extractions",
        *_columns(sa.BigInteger, "scope_id last_seq", primary_key=True),
        *_columns(sa.BigInteger, "first_seq", nullable=False),
    )
    _queue_every_record(op.get_bind())


def _columns(kind: Any, names: str, **options: Any) -> list[sa.Column[Any]]:
    """Return a column for each of the names, which are separated by spaces."""
    return [sa.Column(name, kind(), **options) for name in names.split()]


def _queue_every_record(conn: sa.Connection) -> None:
    """Queue index jobs for all records. Such a job embeds only the records that lack vectors."""
    now = time.time_ns() // 1000
    rows = [
        {
            "id": f"{now:014x}{uuid.uuid4().hex[-14:]}",
            "scope": scope,
            "first": n + 1,
            "last": min(n + _JOB_RECORDS, last),
        }
        for scope, last in conn.execute(sa.text("SELECT id, last_seq FROM scopes")).all()
        for n in range(0, last, _JOB_RECORDS)
    ]
    columns = "id, kind, scope_id, first_seq, last_seq, urgent, state, attempts, error, due, created, updated"
    values = f":id, 'index', :scope, :first, :last, false, 1, 0, '', {now}, {now}, {now}"
    if rows:
        conn.execute(sa.text(f"INSERT INTO jobs ({columns}) VALUES ({values})"), rows)
