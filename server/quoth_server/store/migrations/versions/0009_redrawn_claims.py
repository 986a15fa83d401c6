"""Let a claim add its value beside another."""

import sqlalchemy as sa
from alembic.operations import Operations

revision = "0009"
down_revision = "0008"


def upgrade(op: Operations) -> None:
    """Apply this migration."""
    op.add_column("claims", sa.Column("adds", sa.Boolean()))
