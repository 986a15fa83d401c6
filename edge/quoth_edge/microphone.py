"""A microphone as a pipeline's source. It can be paused, and it reopens a microphone that was lost."""

import threading
import time
import uuid
from collections.abc import Callable, Generator
from datetime import UTC, datetime, timedelta
from typing import Protocol

from quoth import QuothError
from quoth_edge.audio import Chunk, Floats, duration
from quoth_edge.events import Gap

_REOPEN_DELAY_SECONDS = 0.5
_PAUSE_POLL_SECONDS = 0.1

# Audio is timed by counting its samples. If the clock gets further ahead of that count than this, audio was lost.
_MAX_CLOCK_LEAD = timedelta(seconds=3)
# Each chunk closes this fraction (one in so many) of the clock's lead, so a slow sound card never adds up to a gap.
_DRIFT_DIVISOR = 1000


class MicrophoneLost(QuothError):
    """The microphone cannot be opened, or has stopped giving sound. The message says why."""

    def __init__(self, message: str) -> None:
        super().__init__(message, "MICROPHONE")


class Microphone(Protocol):
    """A recording device. The desktop and Android each have an implementation."""

    def open(self) -> None:
        """Start recording, or raise `MicrophoneLost`. This may be called again after `close`."""

    def read(self) -> Floats:
        """Wait for about a tenth of a second of audio and return it, or raise `MicrophoneLost`."""

    def close(self) -> None:
        """Stop recording, and release the device. This is also called after `open` has failed."""


def _local_now() -> datetime:
    return datetime.now(UTC).astimezone()


class LiveSource:
    """A `Source` that reads from a microphone, gives each chunk its time, and reports lost audio as gaps."""

    live = True

    def __init__(self, microphone: Microphone, clock: Callable[[], datetime] = _local_now) -> None:
        self._microphone = microphone
        self._clock = clock
        self._unpaused = threading.Event()
        self._unpaused.set()
        self._recorded_until: datetime | None = None
        self._open_gap: Gap | None = None
        self.key = uuid.uuid4().hex

    def pause(self) -> None:
        """Release the microphone until `resume`. A pause is not reported as a gap."""
        self._unpaused.clear()

    def resume(self) -> None:
        """Open the microphone again after `pause`."""
        self._unpaused.set()

    def chunks(self) -> Generator[Chunk | Gap | None]:
        """Yield audio for as long as the caller reads it.

        Raises `MicrophoneLost` if the microphone cannot be opened the first time. Later losses are yielded as gaps.
        """
        was_opened = False
        while True:
            if not self._unpaused.is_set():
                yield from self._end_gap(self._clock())
                while not self._unpaused.wait(_PAUSE_POLL_SECONDS):
                    yield None

            self._recorded_until = None
            try:
                self._microphone.open()
                was_opened = True
                while self._unpaused.is_set():
                    yield from self._timestamp(self._microphone.read())
            except MicrophoneLost as error:
                if not was_opened:
                    raise
                yield from self._begin_gap(str(error))
            finally:
                self._microphone.close()

            yield None
            if self._open_gap:
                time.sleep(_REOPEN_DELAY_SECONDS)

    def _timestamp(self, samples: Floats) -> Generator[Chunk | Gap]:
        """Yield audio that has just been read as a chunk, after any gap that it reveals or ends."""
        length = timedelta(seconds=duration(samples))
        start_by_clock = self._clock() - length
        if self._recorded_until and start_by_clock - self._recorded_until > _MAX_CLOCK_LEAD:
            yield from self._begin_gap("no audio came, as when the device sleeps")

        start = start_by_clock
        if self._recorded_until and not self._open_gap:
            start = min(start_by_clock, self._recorded_until)
        yield from self._end_gap(start)

        self._recorded_until = start + length + (start_by_clock - start) / _DRIFT_DIVISOR
        yield Chunk(samples, start.astimezone(start_by_clock.tzinfo))

    def _begin_gap(self, reason: str) -> Generator[Gap]:
        """Open a gap and yield it, unless one is open already."""
        if not self._open_gap:
            self._open_gap = Gap(self._recorded_until or self._clock(), None, reason)
            yield self._open_gap

    def _end_gap(self, end: datetime) -> Generator[Gap]:
        """Yield the open gap with its end, if there is one."""
        if gap := self._open_gap:
            self._open_gap = None
            yield Gap(gap.start, max(gap.start, end), gap.reason)
