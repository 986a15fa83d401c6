"""The pipeline's audio format, mono float32 at 16 kHz, and the interface of an audio source."""

from collections.abc import Generator
from dataclasses import dataclass
from datetime import datetime
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from quoth_edge.events import Gap

RATE = 16_000
"""Samples per second."""

Floats = NDArray[np.float32]


@dataclass(frozen=True, slots=True)
class Chunk:
    """A short piece of audio from a source."""

    samples: Floats
    time: datetime
    """When the first sample was recorded."""


class Source(Protocol):
    """Where a pipeline's audio comes from, such as a microphone or a file."""

    live: bool
    """Whether the audio arrives in real time, so that the source cannot wait for recognition to catch up."""
    key: str
    """Identifies the audio. The same audio has the same key, so a file that is transcribed twice is stored once."""

    def chunks(self) -> Generator[Chunk | Gap | None]:
        """Yield the audio in order, a `Gap` where some was lost, and None while none is coming.

        A live source must yield something several times a second, so that its reader can stop promptly.
        """


def duration(samples: Floats) -> float:
    """Return the length of the audio in seconds."""
    return len(samples) / RATE


def to_pcm(samples: Floats) -> bytes:
    """Encode audio as 16-bit little-endian samples."""
    return (samples * 32768).round().clip(-32768, 32767).astype("<i2").tobytes()


def from_pcm(pcm: bytes) -> Floats:
    """Decode 16-bit little-endian samples."""
    return np.frombuffer(pcm, "<i2").astype(np.float32) / np.float32(32768)
