"""A whole database into an empty one, of either kind. It is how backups are made and restored, and how data moves."""

import contextlib
import sqlite3
from collections.abc import Callable
from pathlib import Path

from sqlalchemy import Connection, Table, delete, func, insert, select, text, update

from quoth_server.domain.errors import Reason, ServiceError
from quoth_server.store import tables
from quoth_server.store.database import Database, is_sqlite
from quoth_server.store.tables import CONTENT, state

_ROWS = 500  # At a time. The longest records make that 400 MB at the very worst, and usual ones 200 kB.
_COUNTED = (tables.tenants, tables.models, tables.scopes)


async def copy(source: Database, target: Database, progress: Callable[[int, int], None]) -> int:
    """As it was at one moment, while it is being written to. All arrives or nothing does. Return how many records."""
    async with source.snapshot() as reading, target.transaction() as writing:
        if await writing.scalar(select(func.count()).select_from(tables.tenants)):
            raise ServiceError(Reason.ALREADY_EXISTS, f"{target.name} already holds a memory; give an empty database")
        await writing.execute(delete(state))
        done, total = 0, int(await reading.scalar(select(func.sum(tables.scopes.c.record_count))) or 0)
        for table in tables.metadata.tables.values():
            query = select(table).order_by(*table.primary_key)
            async with reading.stream(query.where(CONTENT[table].is_not(None)) if table in CONTENT else query) as rows:
                async for some in rows.mappings().partitions(_ROWS):
                    await writing.execute(insert(table), list(map(dict, some)))
                    done += len(some) * (table is tables.records)
                    progress(done, total)
        await writing.execute(update(state).values(blanked_rows=0))
        for table in _COUNTED:
            await writing.run_sync(_set_last_id, table, await reading.run_sync(_last_id, table))
    return done


def is_in_use(file: Path) -> bool:
    """Whether anything has a SQLite file open. With a write-ahead log, even an idle connection holds a shared lock."""
    with contextlib.closing(sqlite3.connect(file, timeout=0)) as connection:
        try:
            connection.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT")
        except sqlite3.Error as error:  # Any other is reported when the file is opened.
            return error.sqlite_errorcode == sqlite3.SQLITE_BUSY
    return False


def _last_id(conn: Connection, table: Table) -> int:
    """The last that was given out, whose row may be gone. It must not be given out again."""
    if is_sqlite(conn):
        return conn.scalar(text("SELECT seq FROM sqlite_sequence WHERE name = :name"), {"name": table.name}) or 0
    return conn.scalar(text(f"SELECT last_value FROM {table.name}_id_seq")) or 0


def _set_last_id(conn: Connection, table: Table, last: int) -> None:
    given = {"name": table.name, "last": last}
    if is_sqlite(conn):
        conn.execute(text("DELETE FROM sqlite_sequence WHERE name = :name"), given)
        conn.execute(text("INSERT INTO sqlite_sequence VALUES (:name, :last)"), given)
    elif last:
        conn.execute(text("SELECT setval(pg_get_serial_sequence(:name, 'id'), :last)"), given)
