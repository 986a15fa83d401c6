"""Let a claim add its value beside another, and keep what is needed to draw claims again."""

import sqlalchemy as sa
from alembic.operations import Operations

revision = "0009"
down_revision = "0008"


def upgrade(op: Operations) -> None:
    """Apply this migration."""
    op.add_column("claims", sa.Column("adds", sa.Boolean()))
    op.add_column("claims", sa.Column("by_plugin", sa.Boolean()))
    is_edit = sa.text("target > 0")
    op.create_index(
        "claims_by_target", "claims", ["scope_id", "target"], sqlite_where=is_edit, postgresql_where=is_edit
    )

    op.add_column("state", sa.Column("drawing_version", sa.Integer(), nullable=False, server_default="1"))
    op.create_table(
        "claim_tombstones",
        sa.Column("scope_id", sa.BigInteger(), primary_key=True),
        sa.Column("record_seq", sa.BigInteger(), primary_key=True),
        sa.Column("start", sa.Integer(), primary_key=True),
        sa.Column("end", sa.Integer(), primary_key=True),
    )
    op.create_table(
        "redraws",
        sa.Column("scope_id", sa.BigInteger(), primary_key=True),
        sa.Column("last_seq", sa.BigInteger(), primary_key=True),
        sa.Column("first_seq", sa.BigInteger(), nullable=False),
        sa.Column("drawing_version", sa.Integer(), nullable=False),
        sa.Column("queued", sa.Boolean(), nullable=False),
    )
