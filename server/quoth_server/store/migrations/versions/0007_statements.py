"""Add records' statements, and the dismissals of statements."""

import sqlalchemy as sa
from alembic.operations import Operations

revision = "0007"
down_revision = "0006"


def upgrade(op: Operations) -> None:
    """Apply this migration."""
    key = [sa.Column(name, sa.BigInteger(), primary_key=True) for name in ("scope_id", "seq", "model_id")]
    op.create_table("statements", *key, sa.Column("data", sa.LargeBinary()))
    op.add_column("standings", sa.Column("dismissed", sa.Text(), nullable=False, server_default=""))
    # PostgreSQL's query planner keeps sample values of each column, which would outlive their erasure.
    if op.get_bind().dialect.name == "postgresql":
        op.execute("ALTER TABLE statements ALTER data SET STATISTICS 0")
