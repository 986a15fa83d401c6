"""Bring a database up to this release's schema."""

from pathlib import Path

from alembic import command
from alembic.config import Config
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
    config = Config(attributes={"connection": conn})
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    known = [script.revision for script in ScriptDirectory.from_config(config).walk_revisions()]
    current = MigrationContext.configure(conn).get_current_revision()
    if current is not None and current not in known:
        message = f"this data has format {current}, from a newer release of Quoth; upgrade Quoth to open it"
        raise ServiceError(Reason.STORE_UNAVAILABLE, message)
    if current != known[0]:
        command.upgrade(config, "head")
