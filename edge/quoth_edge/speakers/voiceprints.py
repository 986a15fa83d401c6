"""Voiceprints from Resemblyzer's encoder, and how much two of them say about being one person."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from quoth_edge import mel
from quoth_edge.audio import RATE, Floats, seconds
from quoth_edge.runtime import Graph

_BANDS, _PARTIAL, _STRIDE = 40, 160, 80
_LOUDNESS = 10 ** (-30 / 20)  # The encoder reads power, not its log, and was trained at -30 dBFS.
# A print from d seconds has a cosine of about sqrt(d / (d + _NOISE_SECONDS)) to the true voice. Once that is
# divided out, one reader of LibriSpeech scores about 0.96 at any length, and 99% of other readers under _ALIKE.
_NOISE_SECONDS = 0.55
_ALIKE = 0.85
_SLOPE, _FULL_WEIGHT_SECONDS = 40, 3


@dataclass(frozen=True, slots=True)
class Print:
    vector: Floats
    """Of unit length."""
    seconds: float


def take(encoder: Graph, speech: Floats) -> Print:
    frames = mel.power(levelled(np.resize(speech, max(len(speech), RATE // 10))), _BANDS)
    length = min(_PARTIAL, len(frames))
    starts = np.linspace(0, len(frames) - length, 1 + math.ceil((len(frames) - length) / _STRIDE)).astype(int)
    (vectors,) = encoder.run({"mel": np.stack([frames[start : start + length] for start in starts], 1)}, ["voice"])
    return Print(_unit(sum(map(_unit, vectors))), seconds(speech))


def levelled(speech: Floats) -> Floats:
    return speech * np.float32(_LOUDNESS / (np.sqrt(np.square(speech).mean()) + 1e-9))


def combine(prints: Iterable[Print]) -> Print:
    prints = list(prints)
    return Print(_unit(sum(one.vector * one.seconds for one in prints)), sum(one.seconds for one in prints))


def evidence(a: Print, b: Print) -> float:
    """Roughly the log of the odds that they are one person. Little speech gives little evidence either way."""
    shortest = min(a.seconds, b.seconds)
    if shortest <= 0:
        return 0
    ceiling = math.prod(math.sqrt(one.seconds / (one.seconds + _NOISE_SECONDS)) for one in (a, b))
    likeness = min(1.0, float((a.vector * b.vector).sum()) / ceiling)
    return (likeness - _ALIKE) * _SLOPE * min(1, shortest / _FULL_WEIGHT_SECONDS)


def _unit(vector: Floats | int) -> Floats:
    return np.asarray(vector / (np.linalg.norm(vector) + 1e-9), np.float32)
