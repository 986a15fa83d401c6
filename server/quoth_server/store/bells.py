"""Wake-ups for tasks that wait on the database."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Hashable, Iterable, Iterator

POLL_SECONDS = 0.5
"""How late a listener learns of another process's write."""


class Bells:
    """A bell only saves waiting for the next poll. What happened is always read from the database."""

    def __init__(self) -> None:
        self._listeners: dict[Hashable, set[asyncio.Event]] = {}

    def ring(self, topics: Iterable[Hashable]) -> None:
        for topic in topics:
            for listener in self._listeners.get(topic, ()):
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

        listeners = self._listeners.setdefault(topic, set())
        listeners.add(rung)
        try:
            yield wait
        finally:
            listeners.discard(rung)
            if not listeners:
                del self._listeners[topic]
