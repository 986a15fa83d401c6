"""Wake-ups for tasks that wait on the database."""

import asyncio
import contextlib
import zlib
from collections.abc import Awaitable, Callable, Hashable, Iterable, Iterator

POLL_SECONDS = 0.5
"""How late a listener may learn of another process's write. PostgreSQL usually tells it at once."""


def topic_hash(topic: Hashable) -> int:
    """How processes name a topic to one another. Two that share one only cost a needless look."""
    return zlib.crc32(repr(topic).encode())


class Notifier:
    """A bell only saves waiting for the next poll. What happened is always read from the database."""

    def __init__(self) -> None:
        self._listeners: dict[int, set[asyncio.Event]] = {}

    def notify(self, tones: Iterable[int]) -> None:
        for one in tones:
            for listener in self._listeners.get(one, ()):
                listener.set()

    @contextlib.contextmanager
    def listen(self, topic: Hashable) -> Iterator[Callable[[], Awaitable[None]]]:
        """Give a function that waits until the next poll, or until `topic` has rung since the last wait."""
        rung = asyncio.Event()

        async def wait() -> None:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(POLL_SECONDS):
                    await rung.wait()
            rung.clear()

        listeners = self._listeners.setdefault(topic_hash(topic), set())
        listeners.add(rung)
        try:
            yield wait
        finally:
            listeners.discard(rung)
            if not listeners:
                del self._listeners[topic_hash(topic)]
