"""Add quotas, retention periods, models' usage, the audit log and webhooks."""

from typing import Any

import sqlalchemy as sa
from alembic.operations import Operations

revision = "0003"
down_revision = "0002"

_CONTENT = {
    "records": "text speaker session source external_id kind tags metadata_json",
    "claims": "speaker subject predicate value topics tags entities",
    "replies": "text",
    "vectors": "data",
    "claim_vectors": "data",
    "speakers": "id name merged_into",
    "corrections": "speaker",
    "scopes": "name",
    "deliveries": "body",
}


def upgrade(op: Operations) -> None:
    """Apply this migration."""
    op.add_column("tenants", sa.Column("quotas", sa.Text(), nullable=False, server_default="{}"))
    for name in ("stored_bytes", "retention_days"):
        op.add_column("scopes", sa.Column(name, sa.BigInteger(), nullable=False, server_default="0"))
    size = "length(CAST({} AS BLOB))" if op.get_bind().dialect.name == "sqlite" else "octet_length({})"
    total = (
        f"SELECT sum({size.format('text')} + {size.format('metadata_json')}) FROM records WHERE scope_id = scopes.id"
    )
    stated = f"SELECT sum({size.format('value')}) FROM claims WHERE scope_id = scopes.id AND origin = 1"
    op.execute(f"UPDATE scopes SET stored_bytes = coalesce(({total}), 0) + coalesce(({stated}), 0)")
    op.create_table(
        "usage",
        *_columns(sa.BigInteger, "tenant_id day of_scope", primary_key=True),
        *_columns(sa.Text, "role model", primary_key=True),
        *_columns(sa.Boolean, "priced", primary_key=True),
        *_columns(sa.BigInteger, "calls prompt_tokens completion_tokens", nullable=False),
        *_columns(sa.Double, "cost", nullable=False),
    )
    op.create_table(
        "audit",
        *_columns(sa.BigInteger, "tenant_id", primary_key=True),
        *_columns(sa.Text, "id", primary_key=True),
        *_columns(sa.Text, "action key_id subject", nullable=False),
        *_columns(sa.BigInteger, "time amount", nullable=False),
        *_columns(sa.BigInteger, "of_scope"),
        *_columns(sa.LargeBinary, "scope_hash"),
    )
    op.create_table(
        "webhooks",
        *_columns(sa.Text, "id", primary_key=True),
        *_columns(sa.BigInteger, "tenant_id created", nullable=False),
        *_columns(sa.Text, "url secret", nullable=False),
        *_columns(sa.JSON, "patterns kinds", nullable=False),
    )
    op.create_index("webhooks_by_tenant", "webhooks", ["tenant_id"])
    op.create_table(
        "deliveries",
        *_columns(sa.Text, "id", primary_key=True),
        *_columns(sa.Text, "webhook_id error", nullable=False),
        *_columns(sa.BigInteger, "created due", nullable=False),
        *_columns(sa.Integer, "state attempts", nullable=False),
        *_columns(sa.Text, "body", nullable=False),
    )
    op.create_index("deliveries_by_webhook", "deliveries", ["webhook_id", "state", "due"])
    # PostgreSQL's query planner keeps sample values of each column, which would outlive their erasure.
    for table, names in _CONTENT.items() if op.get_bind().dialect.name == "postgresql" else ():
        op.execute(f"ALTER TABLE {table} " + ", ".join(f"ALTER {name} SET STATISTICS 0" for name in names.split()))


def _columns(kind: Any, names: str, **options: Any) -> list[sa.Column[Any]]:
    """Return a column for each of the names, which are separated by spaces."""
    return [sa.Column(name, kind(), **options) for name in names.split()]
