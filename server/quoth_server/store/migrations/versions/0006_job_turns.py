"""Give each job its tenant's id, so that an index finds the job of the tenant whose turn is next."""

import sqlalchemy as sa
from alembic.operations import Operations

revision = "0006"
down_revision = "0005"


def upgrade(op: Operations) -> None:
    """Apply this migration."""
    op.add_column("jobs", sa.Column("tenant_id", sa.BigInteger(), nullable=False, server_default="0"))
    op.execute("UPDATE jobs SET tenant_id = coalesce((SELECT tenant_id FROM scopes WHERE id = jobs.scope_id), 0)")
    op.drop_index("jobs_by_state", "jobs")
    op.create_index("jobs_by_kind", "jobs", ["state", "urgent", "kind", "due"])
    op.create_index("jobs_in_turn", "jobs", ["state", "urgent", "tenant_id", "due", "id"])
