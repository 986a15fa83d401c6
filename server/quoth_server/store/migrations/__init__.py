"""Bring a database up to this release's schema.

A file in `versions` has Alembic's usual form, except that its `upgrade` takes `op` as an argument. Alembic's
own `op` is a global, which would mix up two databases that one process opens at the same time.
"""

from pathlib import Path

from alembic.operations import Operations
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, func, select

from quoth_server.domain.errors import Reason, ServiceError
from quoth_server.store.database import is_sqlite, writes

_ADVISORY_LOCK = int.from_bytes(b"quoth")


@writes
def upgrade(conn: Connection) -> None:
    """Apply the missing migrations in one transaction, one process at a time."""
    if not is_sqlite(conn):
        conn.execute(select(func.pg_advisory_xact_lock(_ADVISORY_LOCK)))
    scripts, context = ScriptDirectory(Path(__file__).parent), MigrationContext.configure(conn)
    steps = list(scripts.walk_revisions())[::-1]
    formats, current = [None, *(step.revision for step in steps)], context.get_current_revision()
    if current not in formats:
        message = f"this data has format {current}, from a newer release of Quoth; upgrade Quoth to open it"
        raise ServiceError(Reason.STORE_UNAVAILABLE, message)
    for step in steps[formats.index(current) :]:
        step.module.upgrade(Operations(context))
        context.stamp(scripts, step.revision)
