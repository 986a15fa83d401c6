"""Copying a whole database into an empty one of either kind, to make a backup, put one back or move data."""

import contextlib
import sqlite3
from collections.abc import Callable
from pathlib import Path

from sqlalchemy import Connection, Table, delete, func, insert, select, text, update

from quoth_server.domain.errors import Reason, ServiceError
from quoth_server.store import tables
from quoth_server.store.database import Database, is_sqlite
from quoth_server.store.tables import CONTENT_TABLES, state

_ROWS_PER_INSERT = 500  # That is 400 MB with the very longest records, and 200 kB with usual ones.
_AUTOINCREMENT_TABLES = (tables.tenants, tables.models, tables.scopes)


async def copy_database(source: Database, target: Database, progress: Callable[[int, int], None]) -> int:
    """Copy a database as it is at one moment into an empty one, and return the number of records.

    It may be written to meanwhile. Either all of it arrives or nothing does. `progress` is called with the number of
    records copied so far, and the total.
    """
    async with source.snapshot() as from_conn, target.transaction() as to_conn:
        if await to_conn.scalar(select(func.count()).select_from(tables.tenants)):
            raise ServiceError(Reason.ALREADY_EXISTS, f"{target.name} already holds a memory; give an empty database")
        await to_conn.execute(delete(state))

        total_records = int(await from_conn.scalar(select(func.sum(tables.scopes.c.record_count))) or 0)
        copied_records = 0
        for table in tables.metadata.tables.values():
            query = select(table).order_by(*table.primary_key)
            if table in CONTENT_TABLES:
                query = query.where(CONTENT_TABLES[table].is_not(None))
            async with from_conn.stream(query) as result:
                async for rows in result.mappings().partitions(_ROWS_PER_INSERT):
                    await to_conn.execute(insert(table), list(map(dict, rows)))
                    if table is tables.records:
                        copied_records += len(rows)
                    progress(copied_records, total_records)

        await to_conn.execute(update(state).values(blanked_rows=0))
        for table in _AUTOINCREMENT_TABLES:
            last_id = await from_conn.run_sync(_read_last_id, table)
            await to_conn.run_sync(_set_last_id, table, last_id)
    return copied_records


def is_file_in_use(file: Path) -> bool:
    """Return whether anything has a SQLite file open.

    This asks for an exclusive lock. With a write-ahead log, even an idle connection holds a shared one.
    """
    with contextlib.closing(sqlite3.connect(file, timeout=0)) as connection:
        try:
            connection.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT")
        except sqlite3.Error as error:  # Any other error than being busy is reported when the file is opened.
            return error.sqlite_errorcode == sqlite3.SQLITE_BUSY
    return False


def _read_last_id(conn: Connection, table: Table) -> int:
    """Return the last id that a table gave out. Its row may be gone, but the id must not be given out again."""
    if is_sqlite(conn):
        return conn.scalar(text("SELECT seq FROM sqlite_sequence WHERE name = :name"), {"name": table.name}) or 0
    return conn.scalar(text(f"SELECT last_value FROM {table.name}_id_seq")) or 0


def _set_last_id(conn: Connection, table: Table, last_id: int) -> None:
    parameters = {"name": table.name, "last": last_id}
    if is_sqlite(conn):
        conn.execute(text("DELETE FROM sqlite_sequence WHERE name = :name"), parameters)
        conn.execute(text("INSERT INTO sqlite_sequence VALUES (:name, :last)"), parameters)
    elif last_id:
        conn.execute(text("SELECT setval(pg_get_serial_sequence(:name, 'id'), :last)"), parameters)
