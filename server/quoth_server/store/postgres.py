"""What is particular to PostgreSQL: its address, its quick path for look-ups, and bells between processes."""

import asyncio
import contextlib
import functools
from collections.abc import Iterable, Sequence
from typing import Any
from urllib.parse import urlsplit

from quoth_server.domain.errors import Reason, ServiceError, invalid
from quoth_server.store.notifications import Notifier

_CHANNEL = "quoth"
_MALFORMED = "the database's URL is malformed; write a character such as @ or / as %40 or %2F"
_LOOK_UPS = 4  # Connections.
_TONES_A_NOTICE = 500  # A notice holds 8,000 bytes.
_CONNECT_SECONDS, _SILENCE_SECONDS = 10, 30
# Or a replica that freezes, or whose machine is lost, would keep its scopes locked. PgBouncer refuses it at start-up.
_LIMIT_IDLING = "SET idle_in_transaction_session_timeout = '30s'"


class Postgres:
    def __init__(self, url: str, bells: Notifier) -> None:
        try:
            import asyncpg
        except ImportError:
            message = "PostgreSQL needs the postgres extra (pip install 'quoth[postgres]')"
            raise ServiceError(Reason.STORE_UNAVAILABLE, message) from None
        try:
            parts = urlsplit(url)
        except ValueError:
            parts = urlsplit("")
        if parts.scheme.partition("+")[0] not in ("postgresql", "postgres"):
            raise invalid("the database is not a URL such as postgresql://user@host/name; for SQLite, leave it out")
        if url.count("@") > parts.netloc.count("@"):  # The rest of the URL would then show a part of the password.
            raise invalid(_MALFORMED)
        self.name = f"postgresql://{parts.netloc.rpartition('@')[2]}{parts.path}"
        """Without its password."""
        self.errors: tuple[type[Exception], ...] = (
            asyncpg.PostgresError,
            asyncpg.InterfaceError,
            asyncpg.InternalClientError,
        )
        options = {
            "dsn": f"postgresql:{url.partition(':')[2]}",
            "timeout": _CONNECT_SECONDS,
            "server_settings": {"application_name": "quoth"},
        }
        self._connect, self._bells = functools.partial(asyncpg.connect, **options), bells
        self._idle: list[Any] = []
        self._free = asyncio.Semaphore(_LOOK_UPS)
        self._tones: set[int] = set()
        self._ringing = asyncio.Event()
        self._relay: asyncio.Task[None] | None = None

    async def connect(self) -> Any:
        try:
            connection = await self._connect()
        except ValueError:  # Its message may quote a part of the password.
            raise invalid(_MALFORMED) from None
        await connection.execute(_LIMIT_IDLING)
        return connection

    async def fetch(self, statement: str, parameters: Sequence[Any]) -> Sequence[Sequence[Any]]:
        """In one round trip. asyncpg's own pool would add a second, to reset the connection."""
        async with self._free:
            self._idle = [connection for connection in self._idle if not connection.is_closed()]
            connection = self._idle.pop() if self._idle else await self.connect()
            try:
                rows: list[Any] = await connection.fetch(statement, *parameters, timeout=_SILENCE_SECONDS)
            except BaseException:
                connection.terminate()
                raise
            self._idle.append(connection)
            return rows

    def ring_others(self, tones: Iterable[int]) -> None:
        """After the commit and not within it, where NOTIFY would make all commits take turns."""
        self._tones.update(tones)
        self._ringing.set()
        self._relay = self._relay or asyncio.create_task(self._pass_bells())

    async def close(self) -> None:
        if self._relay:
            self._relay.cancel()
            await asyncio.gather(self._relay, return_exceptions=True)
        for connection in self._idle:
            connection.terminate()

    async def _pass_bells(self) -> None:
        """One that is lost with a connection costs its listener only the wait until its next poll."""
        while True:
            with contextlib.suppress(OSError, ServiceError, *self.errors), contextlib.ExitStack() as stack:
                connection = await self.connect()
                stack.callback(connection.terminate)
                connection.add_termination_listener(lambda _: self._ringing.set())
                await connection.add_listener(_CHANNEL, self._hear)
                while not connection.is_closed():
                    tones = [self._tones.pop() for _ in range(min(len(self._tones), _TONES_A_NOTICE))]
                    if tones:
                        notice = " ".join(map(str, tones))
                        await connection.execute("SELECT pg_notify($1, $2)", _CHANNEL, notice, timeout=_SILENCE_SECONDS)
                    else:
                        self._ringing.clear()
                        await self._ringing.wait()
            self._tones.clear()
            await asyncio.sleep(1)

    def _hear(self, connection: Any, sender: int, _: str, notice: str) -> None:
        if sender != connection.get_server_pid():
            self._bells.notify(int(tone) for tone in notice.split() if tone.isdecimal())
