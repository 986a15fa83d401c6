"""Waking the tasks that wait for something to be committed to the database."""

import asyncio
import contextlib
import zlib
from collections.abc import Awaitable, Callable, Hashable, Iterable, Iterator

POLL_SECONDS = 0.5
"""The longest that a listener takes to learn of another process's write. PostgreSQL usually tells it at once."""


def topic_hash(topic: Hashable) -> int:
    """Return the number by which processes name a topic to one another.

    If two topics share a hash, their listeners only look at the database once more than they need to.
    """
    return zlib.crc32(repr(topic).encode())


class Notifier:
    """The listeners of this process, by topic.

    A notification only saves the wait for the next poll. What happened is always read from the database.
    """

    def __init__(self) -> None:
        self._listeners: dict[int, set[asyncio.Event]] = {}

    def notify(self, topic_hashes: Iterable[int]) -> None:
        """Wake every listener to these topics."""
        for hashed_topic in topic_hashes:
            for listener in self._listeners.get(hashed_topic, ()):
                listener.set()

    @contextlib.contextmanager
    def listen(self, topic: Hashable) -> Iterator[Callable[[], Awaitable[None]]]:
        """Listen to a topic, and yield a function that waits for it.

        The function returns once the topic has been notified since the last wait, or when the next poll is due.
        """
        notified = asyncio.Event()

        async def wait() -> None:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(POLL_SECONDS):
                    await notified.wait()
            notified.clear()

        hashed_topic = topic_hash(topic)
        listeners = self._listeners.setdefault(hashed_topic, set())
        listeners.add(notified)
        try:
            yield wait
        finally:
            listeners.discard(notified)
            if not listeners:
                del self._listeners[hashed_topic]
