"""Connections and transactions, for SQLite and PostgreSQL alike.

A query is a plain function of a Connection. `@reads` and `@writes` make it awaitable as
`await query(database, ...)`. Once begun it runs to its end even if its caller is cancelled, so a
client that gives up can never leave a connection in the middle of a transaction.

Erasing rows that hold content, without moving any other.

SQLite's `secure_delete` zeroes a deleted row where it lies. But a delete can also make SQLite move
neighbouring rows between pages, and that sometimes leaves a stray copy which outlives the row. So in the
tables that hold content, rows are only ever appended and blanked in place, and neither moves another
row. `erasure.compact` later drops the blank rows by rewriting the file.
"""

import asyncio
import contextlib
import functools
import sqlite3
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Hashable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar

from sqlalchemy import (
    URL,
    ColumnElement,
    Connection,
    Dialect,
    LargeBinary,
    Select,
    Table,
    cast,
    delete,
    event,
    func,
    update,
)
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import DBAPIError, IntegrityError
from sqlalchemy.ext.asyncio import AsyncConnection, AsyncEngine, create_async_engine
from sqlalchemy.sql.compiler import SQLCompiler

from quoth_server.domain.errors import Reason, ServiceError, first_line
from quoth_server.store.notifications import Notifier, topic_hash
from quoth_server.store.postgres import Postgres
from quoth_server.store.tables import claim_vectors, state, vectors

P = ParamSpec("P")
T = TypeVar("T")

LOCK_WAIT_SECONDS = 30
_MAY_IDLE = "SET LOCAL idle_in_transaction_session_timeout = 0"


class Database:
    def __init__(self, location: Path | str) -> None:
        """`location` is a SQLite file or a postgresql:// URL."""
        self.file = location if isinstance(location, Path) else None
        self.notifier = Notifier()
        self._running: set[asyncio.Task[Any]] = set()
        self._compiled: dict[Select[*tuple[Any, ...]], SQLCompiler] = {}
        self._direct: Any = None
        self._held: AsyncConnection | None = None
        self._connecting = asyncio.Lock()
        self._postgres: Postgres | None = None
        self._outages: tuple[type[Exception], ...] = (DBAPIError, sqlite3.Error, OSError)
        self._turn: contextlib.AbstractAsyncContextManager[None]
        if isinstance(location, Path):
            self.name = str(location)
            url = URL.create("sqlite+aiosqlite", database=str(location))
            self._writer = _engine(url, pool_size=1)
            self._reader = _engine(url, pool_size=5, isolation_level="AUTOCOMMIT", pool_reset_on_return=None)
            for engine in (self._writer, self._reader):
                event.listen(engine.sync_engine, "connect", _configure_sqlite)
            event.listen(self._writer.sync_engine, "connect", _widen_cache)
            event.listen(self._writer.sync_engine, "begin", lambda conn: conn.exec_driver_sql("BEGIN IMMEDIATE"))
            self._turn = asyncio.Lock()  # SQLite has one writer; queueing here keeps ours in order.
        else:
            self._postgres = Postgres(location, self.notifier)
            self.name, self._outages = self._postgres.name, self._outages + self._postgres.errors
            url, connect = URL.create("postgresql+asyncpg"), self._postgres.connect
            self._writer = _engine(url, async_creator=connect, pool_size=6, isolation_level="READ COMMITTED")
            self._reader = _engine(url, async_creator=connect, pool_size=5, isolation_level="AUTOCOMMIT")
            self._turn = contextlib.nullcontext()

    @property
    def kind(self) -> str:
        return self._writer.dialect.name

    async def read(self, query: Callable[[Connection], T]) -> T:
        """Run `query`; each of its statements sees all that was committed before it."""
        return await self._to_the_end(self._read(query))

    async def look_up(self, query: Select[*tuple[Any, ...]], parameters: dict[str, Any]) -> Sequence[Sequence[Any]]:
        """Rows as the driver gives them, for the few constant queries that every recall makes.

        On SQLite, `read` crosses to aiosqlite's thread and back four times a statement. This crosses once, which
        takes a fifth off a recall. Select only integers, floats, text and bytes, since nothing is converted.
        """
        if query not in self._compiled:
            self._compiled[query] = query.compile(dialect=self._reader.dialect)
        bound = self._compiled[query].construct_expanded_state(parameters)
        if self._postgres:
            return await self._to_the_end(self._postgres.fetch(bound.statement, bound.positional_parameters))
        if self._direct is None:
            self._direct = await self._to_the_end(self._connect_directly())
        with self._reported():
            return list(await self._direct.execute_fetchall(bound.statement, bound.positional_parameters))

    async def write(self, query: Callable[[Connection], T]) -> T:
        """Run `query` in one transaction, and return once that is durable."""
        return await self._to_the_end(self._write(query))

    @contextlib.asynccontextmanager
    async def snapshot(self) -> AsyncIterator[AsyncConnection]:
        """For the operator's commands: a connection that sees the database as it was at its first statement."""
        with self._reported():
            async with self._reader.connect() as conn:
                if self._postgres:
                    await conn.execution_options(isolation_level="REPEATABLE READ")
                    await conn.exec_driver_sql(_MAY_IDLE)
                else:
                    await conn.exec_driver_sql("BEGIN")
                try:
                    yield conn
                finally:
                    await conn.invalidate()  # The one sure way to end SQLite's, which SQLAlchemy knows nothing of.

    @contextlib.asynccontextmanager
    async def transaction(self) -> AsyncIterator[AsyncConnection]:
        """For the operator's commands: one that goes on across other work."""
        with self._reported():
            async with self._turn, self._writer.begin() as conn:
                if self._postgres:
                    await conn.exec_driver_sql(_MAY_IDLE)
                yield conn

    async def maintain(self, statement: str, wait_seconds: float = LOCK_WAIT_SECONDS) -> tuple[Any, ...] | None:
        """Run a SQLite statement that cannot be inside a transaction, between our own writes."""

        def run(conn: Connection) -> tuple[Any, ...] | None:
            conn.exec_driver_sql(f"PRAGMA busy_timeout = {wait_seconds * 1000:.0f}")
            try:
                result = conn.exec_driver_sql(statement)
                return tuple(result.one()) if result.returns_rows else None
            finally:
                conn.exec_driver_sql(f"PRAGMA busy_timeout = {LOCK_WAIT_SECONDS * 1000}")

        async def in_turn() -> tuple[Any, ...] | None:
            async with self._turn:
                return await self._read(run)

        return await self._to_the_end(in_turn())

    async def aclose(self) -> None:
        await asyncio.gather(*self._running, return_exceptions=True)
        if self._postgres:
            await self._postgres.close()
        if self._held:
            await self._held.close()
        await self._reader.dispose()
        await self._writer.dispose()

    async def _connect_directly(self) -> Any:
        """One aiosqlite connection serves all look-ups, since its thread takes whole statements in turn."""
        async with self._connecting:
            self._held = self._held or await self._reader.connect()
            return (await self._held.get_raw_connection()).driver_connection

    async def _read(self, query: Callable[[Connection], T]) -> T:
        conn = await self._reader.connect()
        try:
            return await conn.run_sync(query)
        finally:
            await conn.close()

    async def _write(self, query: Callable[[Connection], T]) -> T:
        topics: set[Hashable] = set()
        async with self._turn, self._writer.begin() as conn:
            conn.info["topics"] = topics
            result = await conn.run_sync(query)
        tones = set(map(topic_hash, topics))
        self.notifier.notify(tones)
        if self._postgres:
            self._postgres.ring_others(tones)
        return result

    async def _to_the_end(self, work: Coroutine[Any, Any, T]) -> T:
        task = asyncio.create_task(work)
        self._running.add(task)
        task.add_done_callback(self._ended)
        with self._reported():
            return await asyncio.shield(task)

    def _ended(self, task: asyncio.Task[Any]) -> None:
        self._running.discard(task)
        if not task.cancelled():
            task.exception()  # If its caller has gone, asyncio would log it whole, and its message may quote a record.

    @contextlib.contextmanager
    def _reported(self) -> Iterator[None]:
        try:
            yield
        except IntegrityError:
            raise
        except self._outages as error:
            original = getattr(error, "orig", None) or error
            cause = first_line(original.__cause__ or original)
            advice = "check its disk and who else has it open" if self.file else "check its URL, and that it is running"
            raise ServiceError(Reason.STORE_UNAVAILABLE, f"{self.name} cannot be used: {cause}; {advice}") from error


def reads(query: Callable[Concatenate[Connection, P], T]) -> Callable[Concatenate[Database, P], Awaitable[T]]:
    @functools.wraps(query)
    def run(database: Database, /, *args: P.args, **kwargs: P.kwargs) -> Awaitable[T]:
        return database.read(lambda conn: query(conn, *args, **kwargs))

    return run


def writes(query: Callable[Concatenate[Connection, P], T]) -> Callable[Concatenate[Database, P], Awaitable[T]]:
    @functools.wraps(query)
    def run(database: Database, /, *args: P.args, **kwargs: P.kwargs) -> Awaitable[T]:
        return database.write(lambda conn: query(conn, *args, **kwargs))

    return run


def announce(conn: Connection, topic: Hashable) -> None:
    """Wake the listeners to `topic` once the transaction has committed."""
    conn.info["topics"].add(topic)


def is_sqlite(conn: Connection) -> bool:
    return conn.dialect.name == "sqlite"


def octets(conn: Connection, text: ColumnElement[str]) -> ColumnElement[int]:
    return func.length(cast(text, LargeBinary)) if is_sqlite(conn) else func.octet_length(text)


def upsert(conn: Connection, table: Table) -> sqlite.Insert | postgresql.Insert:
    """An insert that has the `on_conflict_…` methods."""
    return sqlite.insert(table) if is_sqlite(conn) else postgresql.insert(table)


def insert_columns(conn: Connection, table: Table, columns: Mapping[str, Sequence[object]]) -> None:
    """Values go to the driver as they are. SQLAlchemy's work on each would be a third of storing a record."""
    compiled = _insert(table, conn.dialect)
    rows = zip(*(columns[name] for name in compiled.positiontup or ()), strict=True)
    conn.exec_driver_sql(compiled.string, list(rows))


@functools.lru_cache(8)
def _insert(table: Table, dialect: Dialect) -> SQLCompiler:
    return table.insert().compile(dialect=dialect)


def _engine(url: URL, **options: Any) -> AsyncEngine:
    # Parameters are memory text, and must not appear in an error.
    return create_async_engine(url, hide_parameters=True, max_overflow=0, pool_timeout=None, **options)


def _configure_sqlite(connection: Any, _: object) -> None:
    connection.isolation_level = None  # We send BEGIN ourselves.
    cursor = connection.cursor()
    for pragma in (
        f"busy_timeout = {LOCK_WAIT_SECONDS * 1000}",
        "journal_mode = WAL",
        "synchronous = FULL",
        "fullfsync = ON",  # On macOS, plain fsync stops at the drive's cache.
        "secure_delete = ON",
    ):
        cursor.execute(f"PRAGMA {pragma}")
    cursor.close()


def _widen_cache(connection: Any, _: object) -> None:
    """For the writer alone. A reader's cache is emptied by every commit, so more of it would only take memory."""
    with contextlib.closing(connection.cursor()) as cursor:
        cursor.execute("PRAGMA cache_size = -16000")  # KiB


def blank(conn: Connection, table: Table, *where: ColumnElement[bool]) -> None:
    """Erase rows of one of the `CONTENT` tables."""
    if not is_sqlite(conn):
        conn.execute(delete(table).where(*where))
        return
    nothing = {column.name: None for column in table.c if not column.primary_key}
    count = conn.execute(update(table).where(*where).values(nothing)).rowcount
    if count and table not in (vectors, claim_vectors):
        conn.execute(update(state).values(blanked_rows=state.c.blanked_rows + count))
