"""Erasing rows that hold content, without moving any other.

SQLite's `secure_delete` zeroes a deleted row where it lies. But a delete can also make SQLite move
neighbouring rows between pages, and that sometimes leaves a stray copy which outlives the row. So in the
tables that hold content, rows are only ever appended and blanked in place, and neither moves another
row. `erasure.compact` later drops the blank rows by rewriting the file.
"""

from sqlalchemy import ColumnElement, Connection, Table, delete, update

from quoth_server.store.database import is_sqlite
from quoth_server.store.tables import claim_vectors, state, vectors


def blank(conn: Connection, table: Table, *where: ColumnElement[bool]) -> None:
    """Erase rows of one of the `CONTENT` tables."""
    if not is_sqlite(conn):
        conn.execute(delete(table).where(*where))
        return
    nothing = {column.name: None for column in table.c if not column.primary_key}
    count = conn.execute(update(table).where(*where).values(nothing)).rowcount
    if count and table not in (vectors, claim_vectors):
        conn.execute(update(state).values(blanked_rows=state.c.blanked_rows + count))
