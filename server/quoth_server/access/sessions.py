"""Console sessions: the browsers that are signed in to the console, and the links that sign one in.

A console session is another way to present a key, not a key of its own. So it has that key's id in the audit log and
in RevokeKey, mints that key's tokens, and ends when the key does.
"""

import contextlib
from collections.abc import Iterator
from typing import NamedTuple

from quoth_server.domain import times
from quoth_server.domain.keys import Key, bad_key, hash_secret, new_secret, require_active
from quoth_server.store import keys
from quoth_server.store.database import Database

SESSION_SECONDS = 12 * 3600
LINK_SECONDS = 10 * 60


class SessionSecret(NamedTuple):
    """A console session's secret, in two parts that a request must both send.

    A cookie alone would not do: every tab sends the newest one, and sends it to every port of the host.
    """

    cookie: str
    page: str
    """The part that the console's pages keep, in storage that only their origin can read."""

    @classmethod
    def new(cls) -> "SessionSecret":
        """Return a random secret."""
        return cls(cookie=new_secret("session"), page=new_secret("page"))

    def hashed(self) -> bytes:
        """Return the hash under which the session is stored."""
        return hash_secret(f"{self.cookie}\n{self.page}")


class ConsoleSessions:
    """Opens, checks and closes console sessions. They are stored in the database, so every replica knows them."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._by_temporary_key: dict[bytes, SessionSecret] = {}
        """The sessions that have a temporary key, by that key's hash."""

    async def open(self, key: Key) -> tuple[SessionSecret, int]:
        """Open a session for a key, and return its secret and when it expires."""
        secret = SessionSecret.new()
        expires = _session_expiry(key)
        await keys.add_console_session(self._database, key, secret.hashed(), expires)
        return secret, expires

    async def create_link(self, key: Key) -> tuple[str, int]:
        """Create a sign-in link for a key, and return the link's secret and when the link expires."""
        link_secret = new_secret("link")
        session_expires = _session_expiry(key)
        link_expires = min(session_expires, times.now() + LINK_SECONDS * times.SECOND)
        await keys.add_console_session(self._database, key, hash_secret(link_secret), session_expires, link_expires)
        return link_secret, link_expires

    async def redeem_link(self, link_secret: str) -> tuple[SessionSecret, int]:
        """Turn a sign-in link into a session, and return its secret and when it expires. A link works only once."""
        link_hash = hash_secret(link_secret)
        key = await keys.by_sign_in_link(self._database, link_hash)
        secret = SessionSecret.new()
        if key is None or not await keys.use_sign_in_link(
            self._database, require_active(key), link_hash, secret.hashed()
        ):
            raise bad_key("the link has been used, has expired or is another server's; quoth console makes a new one")
        return secret, _session_expiry(key)

    async def authenticate(self, secret: SessionSecret) -> Key:
        """Return the key that a session signed in with, or fail with BAD_KEY."""
        key = await keys.by_console_session(self._database, secret.hashed())
        if key is None or (require_active(key).session_expires or 0) <= times.now():
            raise bad_key("this browser is not signed in, or its session has ended; sign in again")
        return key

    async def close(self, secret: SessionSecret) -> None:
        """End a session, if there is one with this secret."""
        # Looking first means that a stranger cannot make the database write.
        if await keys.by_console_session(self._database, secret.hashed()):
            await keys.end_console_session(self._database, secret.hashed())

    @contextlib.contextmanager
    def temporary_key(self, secret: SessionSecret) -> Iterator[str]:
        """Yield a key with which a client in this process can act for a session, until the block ends.

        The key is not written to the database.
        """
        key_secret = new_secret("lent")
        self._by_temporary_key[hash_secret(key_secret)] = secret
        try:
            yield key_secret
        finally:
            del self._by_temporary_key[hash_secret(key_secret)]

    def find_by_temporary_key(self, key_secret: str) -> SessionSecret | None:
        """Return the secret of the session for which `temporary_key` gave out this key, if it did."""
        return self._by_temporary_key.get(hash_secret(key_secret))


def _session_expiry(key: Key) -> int:
    """Return when a session that is opened now with this key expires.

    A link that a session asks for ends with that session, so a session cannot renew itself.
    """
    deadlines = (times.now() + SESSION_SECONDS * times.SECOND, key.expires, key.session_expires)
    return min(deadline for deadline in deadlines if deadline)
