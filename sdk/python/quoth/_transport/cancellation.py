"""Stopping a blocking call from another thread, which is how a cancelled coroutine stops its RPC.

The thread that makes the calls sets a Cancellation in the context variable, and any other thread may cancel it.
"""

import contextlib
import threading
from collections.abc import Callable, Iterator
from contextvars import ContextVar


class Cancellation:
    """A request to stop, which ends the calls that are running under it and any that start later."""

    def __init__(self) -> None:
        self.requested = threading.Event()
        self._stop_callbacks: list[Callable[[], object]] = []

    def cancel(self) -> None:
        """Stop the calls. Any thread may do this, any number of times."""
        self.requested.set()
        for stop in self._stop_callbacks.copy():
            stop()


current_cancellation: ContextVar[Cancellation | None] = ContextVar("cancellation", default=None)
"""The Cancellation that the calls made in this context obey, if there is one."""


def is_cancelled() -> bool:
    """Return whether the calls of this context have been cancelled."""
    cancellation = current_cancellation.get()
    return cancellation is not None and cancellation.requested.is_set()


@contextlib.contextmanager
def stop_on_cancel(cancellation: Cancellation | None, stop: Callable[[], object]) -> Iterator[None]:
    """Call `stop` if there is a cancellation before or during the block, and in any case when the block ends."""
    callbacks = cancellation._stop_callbacks if cancellation else []
    callbacks.append(stop)
    try:
        if cancellation and cancellation.requested.is_set():
            stop()
        yield
    finally:
        callbacks.remove(stop)
        stop()
