"""What only PostgreSQL needs: its URL, a small pool for fast look-ups, and notifications between processes."""

import asyncio
import contextlib
import functools
from collections.abc import Iterable, Sequence
from typing import Any
from urllib.parse import urlsplit

from quoth_server.domain.errors import Reason, ServiceError, invalid_request
from quoth_server.store.notifications import Notifier

_CHANNEL = "quoth"
_MALFORMED_URL = "the database's URL is malformed; write a character such as @ or / as %40 or %2F"
_LOOK_UP_CONNECTIONS = 4
_TOPICS_PER_PAYLOAD = 500  # The payload of a NOTIFY holds 8,000 bytes.
_CONNECT_TIMEOUT_SECONDS = 10
_REPLY_TIMEOUT_SECONDS = 30
_RECONNECT_SECONDS = 1
# Without this, a replica that freezes or loses its machine would keep its scopes locked. It is a statement because
# PgBouncer refuses it as a start-up parameter.
_SET_IDLE_TIMEOUT = "SET idle_in_transaction_session_timeout = '30s'"


class Postgres:
    """Opens connections to one PostgreSQL database, and relays notifications through it."""

    def __init__(self, url: str, notifier: Notifier) -> None:
        try:
            import asyncpg
        except ImportError:
            message = "PostgreSQL needs the postgres extra (pip install 'quoth[postgres]')"
            raise ServiceError(Reason.STORE_UNAVAILABLE, message) from None

        self.name = _check_and_redact_url(url)
        """The URL without its credentials and options, which is safe to show."""
        self.errors: tuple[type[Exception], ...] = (
            asyncpg.PostgresError,
            asyncpg.InterfaceError,
            asyncpg.InternalClientError,
        )
        """The errors that the driver raises."""
        self._open_connection = functools.partial(
            asyncpg.connect,
            dsn=f"postgresql:{url.partition(':')[2]}",
            timeout=_CONNECT_TIMEOUT_SECONDS,
            server_settings={"application_name": "quoth"},
        )

        self._idle_connections: list[Any] = []
        self._look_up_slots = asyncio.Semaphore(_LOOK_UP_CONNECTIONS)

        self._notifier = notifier
        self._unsent_hashes: set[int] = set()
        self._wake_relay = asyncio.Event()
        self._relay: asyncio.Task[None] | None = None

    async def connect(self) -> Any:
        """Open a new asyncpg connection."""
        try:
            connection = await self._open_connection()
        except ValueError:  # Its message may quote a part of the password.
            raise invalid_request(_MALFORMED_URL) from None
        await connection.execute(_SET_IDLE_TIMEOUT)
        return connection

    async def fetch(self, statement: str, parameters: Sequence[Any]) -> Sequence[Sequence[Any]]:
        """Run a query in one round trip. asyncpg's own pool would add a second, to reset the connection."""
        async with self._look_up_slots:
            self._idle_connections = [idle for idle in self._idle_connections if not idle.is_closed()]
            connection = self._idle_connections.pop() if self._idle_connections else await self.connect()
            try:
                rows: list[Any] = await connection.fetch(statement, *parameters, timeout=_REPLY_TIMEOUT_SECONDS)
            except BaseException:
                connection.terminate()
                raise
            self._idle_connections.append(connection)
            return rows

    def notify_other_processes(self, topic_hashes: Iterable[int]) -> None:
        """Queue notifications for the other processes that share the database.

        Call it after a commit. A NOTIFY inside the transaction would make all commits take turns.
        """
        self._unsent_hashes.update(topic_hashes)
        self._wake_relay.set()
        if self._relay is None:
            self._relay = asyncio.create_task(self._relay_notifications())

    async def close(self) -> None:
        """Stop the relay and close the idle connections."""
        if self._relay:
            self._relay.cancel()
            await asyncio.gather(self._relay, return_exceptions=True)
        for connection in self._idle_connections:
            connection.terminate()

    async def _relay_notifications(self) -> None:
        """Send and receive notifications for ever, and connect again whenever the connection is lost.

        A notification that is lost with a connection costs its listener only the wait until its next poll.
        """
        while True:
            with contextlib.suppress(OSError, ServiceError, *self.errors):
                connection = await self.connect()
                try:
                    await self._relay_until_closed(connection)
                finally:
                    connection.terminate()
            self._unsent_hashes.clear()
            await asyncio.sleep(_RECONNECT_SECONDS)

    async def _relay_until_closed(self, connection: Any) -> None:
        connection.add_termination_listener(lambda _: self._wake_relay.set())
        await connection.add_listener(_CHANNEL, self._on_notification)

        while not connection.is_closed():
            if self._unsent_hashes:
                count = min(len(self._unsent_hashes), _TOPICS_PER_PAYLOAD)
                payload = " ".join(str(self._unsent_hashes.pop()) for _ in range(count))
                await connection.execute("SELECT pg_notify($1, $2)", _CHANNEL, payload, timeout=_REPLY_TIMEOUT_SECONDS)
            else:
                self._wake_relay.clear()
                await self._wake_relay.wait()

    def _on_notification(self, connection: Any, sender_pid: int, _channel: str, payload: str) -> None:
        if sender_pid != connection.get_server_pid():
            self._notifier.notify(int(word) for word in payload.split() if word.isdecimal())


def _check_and_redact_url(url: str) -> str:
    """Check that a URL is PostgreSQL's, and return it with only its host and database."""
    try:
        parts = urlsplit(url)
    except ValueError:
        parts = urlsplit("")
    if parts.scheme.partition("+")[0] not in ("postgresql", "postgres"):
        raise invalid_request("the database is not a URL such as postgresql://user@host/name; for SQLite, leave it out")
    if url.count("@") > parts.netloc.count("@"):  # What looks like the host and path is then a part of the password.
        raise invalid_request(_MALFORMED_URL)

    host = parts.netloc.rpartition("@")[2]
    return f"postgresql://{host}{parts.path}"
