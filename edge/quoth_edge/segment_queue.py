"""The queue between hearing and recognising: a few segments in memory, and behind them the disk."""

import threading
from collections import deque
from collections.abc import Callable
from datetime import timedelta

from quoth import QuothError
from quoth_edge.audio import seconds
from quoth_edge.events import Behind, Event, Gap
from quoth_edge.pending_audio import Held
from quoth_edge.segmenting import Segment

_IN_MEMORY = 4
_POLL_SECONDS = 1.0  # For failures that another process has asked to retry.


class Backlog:
    """A file is made to wait when it is full. A microphone cannot be, so its speech is held on disk, in order."""

    def __init__(self, held: Held | None, on_event: Callable[[Event], object]) -> None:
        """Without `held`, it never touches the disk."""
        self._held, self._on_event = held, on_event
        self._changed = threading.Condition()
        self._segments: deque[Segment] = deque()
        self._ended = self._abandoned = False
        self._behind = 0.0

    def put(self, segment: Segment) -> None:
        with self._changed:
            if not self._held:
                self._changed.wait_for(lambda: len(self._segments) < _IN_MEMORY or self._abandoned)
            if self._held and (self._behind or self._abandoned or len(self._segments) >= _IN_MEMORY):
                self._hold(self._held, segment)
            else:
                self._segments.append(segment)
            self._changed.notify_all()

    def take(self) -> tuple[int | None, Segment] | None:
        """The oldest, with its number if it is on disk, where it stays until it is removed. None at the end."""
        with self._changed:
            while not self._abandoned:
                if self._segments:
                    self._changed.notify_all()
                    return None, self._segments.popleft()
                if self._held:
                    self._report(self._held)
                    if found := self._held.next():
                        return found
                if self._ended:
                    break
                self._changed.wait(_POLL_SECONDS)
        return None

    def end(self) -> None:
        """Nothing more will be put."""
        with self._changed:
            self._ended = True
            self._changed.notify_all()

    def abandon(self) -> None:
        """Nothing more will be taken."""
        with self._changed:
            self._abandoned = True
            self._changed.notify_all()

    def save(self) -> None:
        """Move what is in memory to the disk, for the next pipeline."""
        with self._changed:
            while self._held and self._segments:
                self._hold(self._held, self._segments.popleft())

    def _hold(self, held: Held, segment: Segment) -> None:
        try:
            held.add(segment)
        except QuothError as error:
            end = segment.time + timedelta(seconds=seconds(segment.samples))
            self._on_event(Gap(segment.time, end, f"speech was dropped: {error}"))
        else:
            self._report(held)

    def _report(self, held: Held) -> None:
        if (behind := held.waiting_seconds()) != self._behind:
            self._behind = behind
            self._on_event(Behind(behind))
