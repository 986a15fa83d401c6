"""Stopping a blocking call from another thread, which is how a cancelled coroutine stops its RPC."""

import contextlib
import threading
from collections.abc import Callable, Iterator
from contextvars import ContextVar


class Cancellation:
    def __init__(self) -> None:
        self.requested = threading.Event()
        self._stoppers: list[Callable[[], object]] = []

    def cancel(self) -> None:
        self.requested.set()
        for stop in self._stoppers.copy():
            stop()


current: ContextVar[Cancellation | None] = ContextVar("cancellation", default=None)


def is_requested() -> bool:
    return (cancellation := current.get()) is not None and cancellation.requested.is_set()


@contextlib.contextmanager
def stopped_by(cancellation: Cancellation | None, stop: Callable[[], object]) -> Iterator[None]:
    """Call `stop` on cancellation, and in any case when the block ends."""
    stoppers = cancellation._stoppers if cancellation else []
    stoppers.append(stop)
    try:
        if cancellation and cancellation.requested.is_set():
            stop()
        yield
    finally:
        stoppers.remove(stop)
        stop()
