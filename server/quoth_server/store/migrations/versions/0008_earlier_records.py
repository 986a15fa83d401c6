"""Note whether records were indexed before there were statements, and add an index of the records that are handoffs."""

import sqlalchemy as sa
from alembic.operations import Operations

revision = "0008"
down_revision = "0007"


def upgrade(op: Operations) -> None:
    """Apply this migration."""
    op.add_column("state", sa.Column("statements_unqueued", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.execute("UPDATE state SET statements_unqueued = (model_id IS NOT NULL)")

    is_handoff = sa.text("kind = 'handoff'")
    op.create_index(
        "records_handoffs", "records", ["scope_id", "kind"], sqlite_where=is_handoff, postgresql_where=is_handoff
    )
