"""Add records' uses, marks and links, summaries, feedback and tuned rankers."""

from typing import Any

import sqlalchemy as sa
from alembic.operations import Operations

revision = "0004"
down_revision = "0003"


def upgrade(op: Operations) -> None:
    """Apply this migration."""
    for table, kind, default, names in (
        ("scopes", sa.BigInteger, "0", "last_stamp consolidated_seq consolidated_claim consolidated_at"),
        ("tenants", sa.Text, "", "ranker earlier_ranker"),
        ("tenants", sa.BigInteger, "0", "tuned_at feedback_since"),
    ):
        for column in _columns(kind, names, nullable=False, server_default=default):
            op.add_column(table, column)
    op.create_table(
        "standings",
        *_usage(),
        *_columns(sa.BigInteger, "archived approval theme", nullable=False),
        *_columns(sa.Boolean, "pinned faded stale", nullable=False),
        *_columns(sa.Double, "rating"),
        *_columns(sa.Text, "rater", nullable=False),
        *_columns(sa.LargeBinary, "links", nullable=False),
    )
    op.create_index("standings_by_stamp", "standings", ["scope_id", "stamp", "seq"])
    op.create_index("standings_by_theme", "standings", ["scope_id", "theme"])
    op.create_table("claim_uses", *_usage())
    op.create_index("claim_uses_by_stamp", "claim_uses", ["scope_id", "stamp", "seq"])
    op.create_table("outdated", *_columns(sa.BigInteger, "scope_id theme", primary_key=True))
    op.create_table(
        "summaries", *_key(), *_columns(sa.BigInteger, "theme written"), *_columns(sa.Text, "author lines_json")
    )
    op.create_index("summaries_by_theme", "summaries", ["scope_id", "theme"])
    op.create_table(
        "feedback",
        *_key(),
        *_columns(sa.BigInteger, "record_seq asked given"),
        *_columns(sa.Integer, "verdict utc_offset"),
        *_columns(sa.Text, "query"),
    )
    op.create_index("feedback_by_record", "feedback", ["scope_id", "record_seq"])
    # PostgreSQL's query planner keeps sample values of each column, which would outlive their erasure.
    if op.get_bind().dialect.name == "postgresql":
        op.execute("ALTER TABLE summaries ALTER lines_json SET STATISTICS 0")
        op.execute("ALTER TABLE feedback ALTER query SET STATISTICS 0")


def _usage() -> list[sa.Column[Any]]:
    """Return the columns that `standings` and `claim_uses` share."""
    return [
        *_columns(sa.BigInteger, "scope_id seq", primary_key=True),
        *_columns(sa.BigInteger, "stamp uses last_used", nullable=False),
        *_columns(sa.Double, "stability", nullable=False),
    ]


def _key() -> list[sa.Column[Any]]:
    """Return the primary key that `summaries` and `feedback` share."""
    return [*_columns(sa.BigInteger, "scope_id", primary_key=True), *_columns(sa.Text, "id", primary_key=True)]


def _columns(kind: Any, names: str, **options: Any) -> list[sa.Column[Any]]:
    """Return a column for each of the names, which are separated by spaces."""
    return [sa.Column(name, kind(), **options) for name in names.split()]
