"""A microphone as a source, through pauses and through losing it and getting it back."""

import threading
import time
import uuid
from collections.abc import Callable, Generator
from datetime import UTC, datetime, timedelta
from typing import Protocol

from quoth import QuothError
from quoth_edge.audio import Chunk, Floats, seconds
from quoth_edge.events import Gap

_REOPEN_SECONDS = 0.5
# Audio is timed by counting its samples. A clock that runs further ahead of them than this means lost audio.
_SLACK = timedelta(seconds=3)


class MicrophoneLost(QuothError):
    """It cannot be opened, or has stopped giving sound. The message says why."""

    def __init__(self, message: str) -> None:
        super().__init__(message, "MICROPHONE")


class Microphone(Protocol):
    def open(self) -> None:
        """Raises MicrophoneLost. It may be opened again after `close`."""

    def read(self) -> Floats:
        """Wait for about a tenth of a second of audio, and return it. Raises MicrophoneLost."""

    def close(self) -> None: ...


def _now() -> datetime:
    return datetime.now(UTC).astimezone()


class LiveSource:
    live = True

    def __init__(self, microphone: Microphone, clock: Callable[[], datetime] = _now) -> None:
        self._microphone, self._clock = microphone, clock
        self._wanted = threading.Event()
        self._wanted.set()
        self._heard_until: datetime | None = None
        self._gap: Gap | None = None
        self.key = uuid.uuid4().hex

    def pause(self) -> None:
        """Let go of the microphone until `resume`."""
        self._wanted.clear()

    def resume(self) -> None:
        self._wanted.set()

    def chunks(self) -> Generator[Chunk | Gap | None]:
        """Raises MicrophoneLost if it cannot be opened the first time. Later losses are gaps."""
        opened = False
        while True:
            if not self._wanted.is_set():
                yield from self._end_gap(self._clock())
                while not self._wanted.wait(0.1):
                    yield None
            self._heard_until = None
            try:
                self._microphone.open()
                opened = True
                while self._wanted.is_set():
                    yield from self._timed(self._microphone.read())
            except MicrophoneLost as error:
                if not opened:
                    raise
                yield from self._begin_gap(str(error))
            finally:
                self._microphone.close()
            yield None
            if self._gap:
                time.sleep(_REOPEN_SECONDS)

    def _timed(self, samples: Floats) -> Generator[Chunk | Gap]:
        length = timedelta(seconds=seconds(samples))
        latest = self._clock() - length
        if self._heard_until and latest - self._heard_until > _SLACK:
            yield from self._begin_gap("no audio came, as when the device sleeps")
        began = min(latest, self._heard_until) if self._heard_until and not self._gap else latest
        yield from self._end_gap(began)
        # Following the clock a little keeps a slow crystal from ever adding up to a gap.
        self._heard_until = began + length + (latest - began) / 1000
        yield Chunk(samples, began.astimezone(latest.tzinfo))

    def _begin_gap(self, reason: str) -> Generator[Gap]:
        if not self._gap:
            self._gap = Gap(self._heard_until or self._clock(), None, reason)
            yield self._gap

    def _end_gap(self, end: datetime) -> Generator[Gap]:
        if gap := self._gap:
            self._gap = None
            yield Gap(gap.start, max(gap.start, end), gap.reason)
