"""Cutting a stream into segments of speech that a recogniser can take whole."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple

import numpy as np

from quoth_edge.activity import FRAME, Activity
from quoth_edge.audio import RATE, Chunk, Floats
from quoth_edge.runtime import Graph

SESSION_PAUSE = timedelta(minutes=5)

_FRAME_SECONDS = FRAME / RATE
_SPEECH, _STILL_SPEECH = 0.5, 0.35  # Silero's own thresholds.
_LEAD_IN, _LEAD_OUT = 12, 9  # In frames: 0.4 and 0.3 s.
_FEWEST_SPEECH_FRAMES = 5
# Whisper does better with whole sentences and costs the same for any length, so a short segment waits out a
# longer pause than a long one does. These are the pauses that end segments of these lengths, in seconds.
_LENGTHS, _PAUSES = (8.0, 20.0), (0.9, 0.3)
_MOST_FRAMES = int(28 / _FRAME_SECONDS)  # Whisper takes 30 s.
_CUT_WITHIN = int(8 / _FRAME_SECONDS)


@dataclass(frozen=True, slots=True)
class Segment:
    samples: Floats
    source: str
    """The source's key."""
    start: float
    """Seconds since the source began."""
    time: datetime
    session: str

    @property
    def id(self) -> str:
        """The same whenever the same audio is heard, by any recogniser."""
        return f"{self.source} {self.start:.2f}"


class _Frame(NamedTuple):
    samples: Floats
    speech: float
    position: float
    time: datetime


class Segmenter:
    def __init__(self, detector: Graph, source: str) -> None:
        self._detector, self._source = detector, source
        self._activity: Activity | None = None
        self._frames: list[_Frame] = []
        self._quiet = self._unframed = 0
        self._session: tuple[str, datetime] | None = None  # Its name, and when its last segment ended.
        self._last: datetime | None = None
        self.speaking = False
        """Whether a segment is open."""
        self.position = 0.0

    def push(self, chunk: Chunk) -> list[Segment]:
        if not self._activity:
            self._activity, self._unframed = Activity(self._detector), 0
            self.position += max(0, (chunk.time - (self._last or chunk.time)).total_seconds())
        frames, segments = self._activity.push(chunk.samples), []
        for n, (samples, speech) in enumerate(frames):
            offset = (n * FRAME - self._unframed) / RATE
            segments += self._add(
                _Frame(samples, speech, self.position + offset, chunk.time + timedelta(seconds=offset))
            )
        self._unframed += len(chunk.samples) - len(frames) * FRAME
        self.position += len(chunk.samples) / RATE
        self._last = chunk.time + timedelta(seconds=len(chunk.samples) / RATE)
        return segments

    def flush(self) -> list[Segment]:
        """End the open segment, because what comes next does not follow on."""
        segments = self._close() if self.speaking else []
        self._activity, self._frames = None, []
        return segments

    def _add(self, frame: _Frame) -> list[Segment]:
        self._frames.append(frame)
        if not self.speaking:
            self.speaking, self._quiet = frame.speech >= _SPEECH, 0
            del self._frames[: -_LEAD_IN - 1]
            return []
        self._quiet = 0 if frame.speech >= (_SPEECH if self._quiet else _STILL_SPEECH) else self._quiet + 1
        if self._quiet * _FRAME_SECONDS >= np.interp(len(self._frames) * _FRAME_SECONDS, _LENGTHS, _PAUSES):
            return self._close()
        if len(self._frames) < _MOST_FRAMES:
            return []
        recent = [frame.speech * float(np.abs(frame.samples).mean()) for frame in self._frames[-_CUT_WITHIN:]]
        quietest = int(np.convolve(recent, np.ones(3), "valid").argmin()) + 2
        return self._take(len(self._frames) - _CUT_WITHIN + quietest)

    def _close(self) -> list[Segment]:
        self.speaking = False
        return self._take(len(self._frames) - max(self._quiet // 2, self._quiet - _LEAD_OUT))

    def _take(self, count: int) -> list[Segment]:
        frames, self._frames = self._frames[:count], self._frames[count:]
        if sum(frame.speech >= _SPEECH for frame in frames) < _FEWEST_SPEECH_FRAMES:
            return []
        first = frames[0]
        if self._session and first.time - self._session[1] < SESSION_PAUSE:
            session = self._session[0]
        else:
            session = f"voice-{first.time:%Y%m%d-%H%M%S}-{self._source[:4]}"
        self._session = (session, frames[-1].time)
        samples = np.concatenate([frame.samples for frame in frames])
        return [Segment(samples, self._source, max(0, first.position), first.time, session)]
