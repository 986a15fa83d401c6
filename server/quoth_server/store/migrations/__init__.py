"""Bring a database up to this release's schema.

A file in `versions` has Alembic's usual form, except that its `upgrade` takes `op` as an argument. Alembic's
own `op` is a global, which would mix up two databases that one process opens at the same time.
"""

from pathlib import Path

from alembic.operations import Operations
from alembic.runtime.migration import MigrationContext
from alembic.script import Script, ScriptDirectory
from sqlalchemy import Connection, func, inspect, select

from quoth_server.domain.errors import Reason, ServiceError
from quoth_server.store.database import is_sqlite, reads, writes

_ADVISORY_LOCK = int.from_bytes(b"quoth")


@reads
def has_schema(conn: Connection) -> bool:
    return bool(MigrationContext.configure(conn).get_current_revision()) and inspect(conn).has_table("tombstones")


@writes
def upgrade(conn: Connection) -> None:
    """Apply the missing migrations in one transaction, one process at a time."""
    if not is_sqlite(conn):
        if (encoding := conn.scalar(select(func.current_setting("server_encoding")))) != "UTF8":
            message = f"the database's encoding is {encoding}; make one with createdb -E UTF8 -T template0"
            raise ServiceError(Reason.STORE_UNAVAILABLE, message)
        conn.execute(select(func.pg_advisory_xact_lock(_ADVISORY_LOCK)))
    scripts, context = ScriptDirectory(Path(__file__).parent), MigrationContext.configure(conn)
    for step in _missing(scripts, context):
        step.module.upgrade(Operations(context))
        context.stamp(scripts, step.revision)


@reads
def require_current(conn: Connection) -> None:
    context = MigrationContext.configure(conn)
    if context.get_current_revision() is None:
        raise ServiceError(Reason.NOT_FOUND, "this database holds no memory yet; check its name, or run quoth serve")
    if _missing(ScriptDirectory(Path(__file__).parent), context):
        advice = "use that release, or let quoth serve upgrade it first"
        raise ServiceError(Reason.STORE_UNAVAILABLE, f"this data is from an earlier release of Quoth; {advice}")


def _missing(scripts: ScriptDirectory, context: MigrationContext) -> list[Script]:
    steps = list(scripts.walk_revisions())[::-1]
    formats, current = [None, *(step.revision for step in steps)], context.get_current_revision()
    if current not in formats:
        message = f"this data has format {current}, from a newer release of Quoth; upgrade Quoth to open it"
        raise ServiceError(Reason.STORE_UNAVAILABLE, message)
    return steps[formats.index(current) :]
