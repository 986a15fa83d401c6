"""The queue of segments between the capture thread and the thread that transcribes them."""

import threading
from collections import deque
from collections.abc import Callable
from datetime import timedelta

from quoth import QuothError
from quoth_edge.audio import duration
from quoth_edge.events import Behind, Event, Gap
from quoth_edge.pending_audio import PendingAudio
from quoth_edge.segmenter import Segment

_MAX_IN_MEMORY = 4
_POLL_SECONDS = 1.0  # How often to look on disk for failed segments that another process has queued for a retry.


class SegmentQueue:
    """A first-in, first-out queue that keeps a few segments in memory.

    When memory is full, a file is made to wait. A microphone cannot wait, so its segments overflow to disk.
    """

    def __init__(self, overflow: PendingAudio | None, on_event: Callable[[Event], object]) -> None:
        """Make an empty queue. Without an `overflow` store it never touches the disk, and `put` blocks instead."""
        self._overflow = overflow
        self._on_event = on_event
        self._changed = threading.Condition()
        self._in_memory: deque[Segment] = deque()
        self._seconds_on_disk = 0.0
        self._input_ended = False
        self._abandoned = False

    def put(self, segment: Segment) -> None:
        """Add a segment to the end of the queue."""
        with self._changed:
            if not self._overflow:
                self._changed.wait_for(lambda: len(self._in_memory) < _MAX_IN_MEMORY or self._abandoned)
                self._in_memory.append(segment)
            elif self._seconds_on_disk or self._abandoned or len(self._in_memory) >= _MAX_IN_MEMORY:
                # While anything waits on disk, later speech must follow it there to stay in order.
                self._write_to_disk(self._overflow, segment)
            else:
                self._in_memory.append(segment)
            self._changed.notify_all()

    def take(self) -> tuple[int | None, Segment] | None:
        """Wait for the next segment, or return None once the queue has run out or was abandoned.

        A segment from disk comes with its row id, and stays there until the caller removes it or marks it as failed.
        One from memory comes with None.
        """
        with self._changed:
            while not self._abandoned:
                if self._in_memory:
                    self._changed.notify_all()
                    return None, self._in_memory.popleft()
                if self._overflow:
                    self._report_backlog(self._overflow)
                    if stored := self._overflow.earliest_waiting():
                        return stored
                if self._input_ended:
                    break
                self._changed.wait(_POLL_SECONDS)
        return None

    def end_input(self) -> None:
        """Declare that nothing more will be put, so that `take` returns None when the queue is empty."""
        with self._changed:
            self._input_ended = True
            self._changed.notify_all()

    def abandon(self) -> None:
        """Make `take` return None from now on, and stop `put` from blocking."""
        with self._changed:
            self._abandoned = True
            self._changed.notify_all()

    def save_to_disk(self) -> None:
        """Move the segments in memory to the overflow store, if there is one, for the next pipeline."""
        with self._changed:
            while self._overflow and self._in_memory:
                self._write_to_disk(self._overflow, self._in_memory.popleft())

    def _write_to_disk(self, overflow: PendingAudio, segment: Segment) -> None:
        """Store a segment, or report it as a gap if it cannot be stored."""
        try:
            overflow.add(segment)
        except QuothError as error:
            end = segment.time + timedelta(seconds=duration(segment.samples))
            self._on_event(Gap(segment.time, end, f"speech was dropped: {error}"))
        else:
            self._report_backlog(overflow)

    def _report_backlog(self, overflow: PendingAudio) -> None:
        """Send a `Behind` event if the amount of speech that waits on disk has changed."""
        seconds_on_disk = overflow.waiting_seconds()
        if seconds_on_disk != self._seconds_on_disk:
            self._seconds_on_disk = seconds_on_disk
            self._on_event(Behind(seconds_on_disk))
