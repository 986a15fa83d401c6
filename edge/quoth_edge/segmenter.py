"""Cuts a stream of audio, at its pauses, into segments of speech that are short enough for Whisper."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple

import numpy as np

from quoth_edge.audio import RATE, Chunk, Floats, duration
from quoth_edge.onnx_runtime import OnnxModel
from quoth_edge.voice_activity import FRAME_SAMPLES, VoiceActivityDetector

SESSION_PAUSE = timedelta(minutes=5)
"""Speech after a silence of this length starts a new session."""

_FRAME_SECONDS = FRAME_SAMPLES / RATE

# Silero's own thresholds: the probability at which speech starts, and the lower one down to which it continues.
_SPEECH_STARTS = 0.5
_SPEECH_CONTINUES = 0.35

_LEAD_IN_FRAMES = 12  # 0.4 s is kept before the speech.
_LEAD_OUT_FRAMES = 9  # Up to 0.3 s is kept after it.
_MIN_SPEECH_FRAMES = 5

# Whisper does better with whole sentences and costs the same for any length, so a short segment waits out a longer
# pause than a long one does. A segment of each of these lengths is ended by the matching pause.
_SEGMENT_SECONDS = (8.0, 20.0)
_ENDING_PAUSE_SECONDS = (0.9, 0.3)

# Whisper takes at most 30 s. A segment that reaches 28 s without a pause is cut within its last 8 s.
_MAX_SEGMENT_FRAMES = int(28 / _FRAME_SECONDS)
_CUT_SEARCH_FRAMES = int(8 / _FRAME_SECONDS)


@dataclass(frozen=True, slots=True)
class Segment:
    """A stretch of speech, by one or more people, that is recognised in one go."""

    samples: Floats
    source_key: str
    start: float
    """Seconds since the source began."""
    time: datetime
    """When the first sample was recorded."""
    session: str

    @property
    def id(self) -> str:
        """An id that is the same whenever the same audio is segmented, whichever recogniser follows."""
        return f"{self.source_key} {self.start:.2f}"


class _Frame(NamedTuple):
    """32 ms of audio, with the detector's verdict on it."""

    samples: Floats
    speech_probability: float
    position: float
    time: datetime


class _Session(NamedTuple):
    """The session that the latest segment belongs to."""

    name: str
    last_speech_at: datetime


class Segmenter:
    """Collects one source's chunks, and returns each segment of speech as soon as it has ended."""

    def __init__(self, detector_model: OnnxModel, source_key: str) -> None:
        self._detector_model = detector_model
        self._source_key = source_key
        self._detector: VoiceActivityDetector | None = None  # None at the start, and after a break in the audio.
        self._frames: list[_Frame] = []  # The open segment, or else the lead-in for the next.
        self._quiet_frames = 0  # How many of the last frames were not speech.
        self._leftover_samples = 0  # How many samples the detector has buffered, short of a whole frame.
        self._session: _Session | None = None
        self._last_chunk_end: datetime | None = None
        self.speaking = False
        """Whether a segment is open."""
        self.position = 0.0
        """Seconds from the source's start to the end of the latest chunk, breaks included."""

    def push(self, chunk: Chunk) -> list[Segment]:
        """Add the next chunk of audio, and return the segments that it completes."""
        if not self._detector:
            self._detector = VoiceActivityDetector(self._detector_model)
            self._leftover_samples = 0
            if self._last_chunk_end:
                self.position += max(0, (chunk.time - self._last_chunk_end).total_seconds())

        scored_frames = self._detector.push(chunk.samples)
        segments = []
        for index, (samples, speech_probability) in enumerate(scored_frames):
            offset = (index * FRAME_SAMPLES - self._leftover_samples) / RATE
            frame = _Frame(samples, speech_probability, self.position + offset, chunk.time + timedelta(seconds=offset))
            segments += self._add_frame(frame)

        self._leftover_samples += len(chunk.samples) - len(scored_frames) * FRAME_SAMPLES
        self.position += duration(chunk.samples)
        self._last_chunk_end = chunk.time + timedelta(seconds=duration(chunk.samples))
        return segments

    def flush(self) -> list[Segment]:
        """Return the open segment, if there is one. Call this when the audio ends or has a break in it."""
        segments = self._end_segment() if self.speaking else []
        self._detector = None
        self._frames = []
        return segments

    def _add_frame(self, frame: _Frame) -> list[Segment]:
        """Add one frame, and return the segment that it ends, if any."""
        self._frames.append(frame)
        if not self.speaking:
            self.speaking = frame.speech_probability >= _SPEECH_STARTS
            self._quiet_frames = 0
            del self._frames[: -_LEAD_IN_FRAMES - 1]
            return []

        threshold = _SPEECH_STARTS if self._quiet_frames else _SPEECH_CONTINUES
        if frame.speech_probability >= threshold:
            self._quiet_frames = 0
        else:
            self._quiet_frames += 1

        ending_pause = np.interp(len(self._frames) * _FRAME_SECONDS, _SEGMENT_SECONDS, _ENDING_PAUSE_SECONDS)
        if self._quiet_frames * _FRAME_SECONDS >= ending_pause:
            return self._end_segment()
        if len(self._frames) >= _MAX_SEGMENT_FRAMES:
            return self._cut_at_quietest_point()
        return []

    def _end_segment(self) -> list[Segment]:
        """Close the open segment. It keeps half of the pause that ended it, up to the lead-out."""
        self.speaking = False
        trimmed_frames = max(self._quiet_frames // 2, self._quiet_frames - _LEAD_OUT_FRAMES)
        return self._take_segment(len(self._frames) - trimmed_frames)

    def _cut_at_quietest_point(self) -> list[Segment]:
        """Split a segment that has grown too long, at its three quietest recent frames. The rest stays open."""
        recent_frames = self._frames[-_CUT_SEARCH_FRAMES:]
        levels = [frame.speech_probability * float(np.abs(frame.samples).mean()) for frame in recent_frames]
        quietest_start = int(np.convolve(levels, np.ones(3), "valid").argmin())
        cut = quietest_start + 2  # Just after the middle one of the three.
        return self._take_segment(len(self._frames) - _CUT_SEARCH_FRAMES + cut)

    def _take_segment(self, frame_count: int) -> list[Segment]:
        """Remove the first frames and return them as a segment, or as nothing if they hold too little speech."""
        frames = self._frames[:frame_count]
        self._frames = self._frames[frame_count:]
        if sum(frame.speech_probability >= _SPEECH_STARTS for frame in frames) < _MIN_SPEECH_FRAMES:
            return []

        first_frame = frames[0]
        if self._session and first_frame.time - self._session.last_speech_at < SESSION_PAUSE:
            session = self._session.name
        else:
            session = f"voice-{first_frame.time:%Y%m%d-%H%M%S}-{self._source_key[:4]}"
        self._session = _Session(session, frames[-1].time)

        segment = Segment(
            samples=np.concatenate([frame.samples for frame in frames]),
            source_key=self._source_key,
            start=max(0, first_frame.position),
            time=first_frame.time,
            session=session,
        )
        return [segment]
