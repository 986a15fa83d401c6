"""Audio as the pipeline takes it: mono float32 at 16 kHz, in chunks that know when they were heard."""

from collections.abc import Generator
from dataclasses import dataclass
from datetime import datetime
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from quoth_edge.events import Gap

RATE = 16_000

Floats = NDArray[np.float32]


@dataclass(frozen=True, slots=True)
class Chunk:
    samples: Floats
    time: datetime
    """Of the first sample."""


class Source(Protocol):
    live: bool
    """A live source cannot be made to wait."""
    key: str
    """The same for the same audio, so that a file which is heard twice is stored once."""

    def chunks(self) -> Generator[Chunk | Gap | None]:
        """None means that no audio is coming for now. A live source yields something several times a second."""


def seconds(samples: Floats) -> float:
    return len(samples) / RATE


def to_pcm(samples: Floats) -> bytes:
    return (samples * 32768).round().clip(-32768, 32767).astype("<i2").tobytes()


def from_pcm(pcm: bytes) -> Floats:
    """From 16-bit little-endian samples."""
    return np.frombuffer(pcm, "<i2").astype(np.float32) / np.float32(32768)
