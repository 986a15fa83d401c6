"""Keep wrong verdicts out of a record's approval, since they now count only for their own questions."""

import sqlalchemy as sa
from alembic.operations import Operations

revision = "0010"
down_revision = "0009"

_HELPFUL = 1
_WRONG = 2


def upgrade(op: Operations) -> None:
    """Apply this migration."""
    op.add_column("standings", sa.Column("rejected", sa.Boolean(), nullable=False, server_default=sa.false()))

    standings = sa.table("standings", *map(sa.column, ("scope_id", "seq", "approval", "rejected")))
    feedback = sa.table("feedback", *map(sa.column, ("scope_id", "record_seq", "verdict")))
    of_record = (feedback.c.scope_id == standings.c.scope_id, feedback.c.record_seq == standings.c.seq)
    helpful_count = sa.select(sa.func.count()).where(*of_record, feedback.c.verdict == _HELPFUL).scalar_subquery()
    has_wrong = sa.exists().where(*of_record, feedback.c.verdict == _WRONG)
    op.execute(standings.update().where(has_wrong).values(approval=helpful_count, rejected=True))
