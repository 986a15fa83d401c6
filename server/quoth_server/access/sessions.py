"""Browsers that are signed in to the console.

A session is another way to present a key, not a key of its own. So it has that key's id in the audit log and in
RevokeKey, mints that key's tokens, and ends when the key does.
"""

import contextlib
from collections.abc import Iterator
from typing import NamedTuple

from quoth_server.domain import times
from quoth_server.domain.keys import Key, bad_key, hashed, in_force, new_secret
from quoth_server.store import keys
from quoth_server.store.database import Database

SESSION_SECONDS = 12 * 3600
LINK_SECONDS = 10 * 60


class SessionSecret(NamedTuple):
    """A session's secret. A cookie alone would not do: every tab sends the newest, and to every port of the host."""

    cookie: str
    page: str
    """Kept by the console's pages, in storage that only their origin can read."""

    @classmethod
    def new(cls) -> "SessionSecret":
        return cls(new_secret("session"), new_secret("page"))

    def hashed(self) -> bytes:
        return hashed(f"{self.cookie}\n{self.page}")


class ConsoleSessions:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.lent: dict[bytes, SessionSecret] = {}
        """Sessions, by the hashes of the secrets that `lend` has given out."""

    async def open(self, key: Key) -> tuple[SessionSecret, int]:
        """A new session's secret, and its end."""
        secret, expires = SessionSecret.new(), _end(key)
        await keys.add_session(self._database, key, secret.hashed(), expires)
        return secret, expires

    async def link(self, key: Key) -> tuple[str, int]:
        """A new link's secret, and its end."""
        secret, expires = new_secret("link"), _end(key)
        link_expires = min(expires, times.now() + LINK_SECONDS * times.SECOND)
        await keys.add_session(self._database, key, hashed(secret), expires, link_expires)
        return secret, link_expires

    async def follow(self, link: str) -> tuple[SessionSecret, int]:
        """Like `open`."""
        key, secret = await keys.by_link(self._database, hashed(link)), SessionSecret.new()
        if key is None or not await keys.use_link(self._database, in_force(key), hashed(link), secret.hashed()):
            raise bad_key("the link has been used, has expired or is another server's; quoth console makes a new one")
        return secret, _end(key)

    async def authenticate(self, secret: SessionSecret) -> Key:
        key = await keys.by_session(self._database, secret.hashed())
        if key is None or (in_force(key).session_expires or 0) <= times.now():
            raise bad_key("this browser is not signed in, or its session has ended; sign in again")
        return key

    async def close(self, secret: SessionSecret) -> None:
        if await keys.by_session(self._database, secret.hashed()):  # So that a stranger cannot make the database write.
            await keys.end_session(self._database, secret.hashed())

    @contextlib.contextmanager
    def lend(self, session: SessionSecret) -> Iterator[str]:
        """A key with which a client in this process acts for a session. It is stored nowhere."""
        secret = new_secret("lent")
        self.lent[hashed(secret)] = session
        try:
            yield secret
        finally:
            del self.lent[hashed(secret)]


def _end(key: Key) -> int:
    """A link that a session asks for ends with that session, which so cannot renew itself."""
    return min(filter(None, (times.now() + SESSION_SECONDS * times.SECOND, key.expires, key.session_expires)))
