"""Computes, combines and compares voiceprints, which are vectors from Resemblyzer's speaker encoder."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from quoth_edge.audio import RATE, Floats, duration
from quoth_edge.mel import mel_spectrogram
from quoth_edge.onnx_runtime import OnnxModel

_MEL_BANDS = 40
_WINDOW_FRAMES = 160  # The encoder is given windows of 1.6 s, which overlap by at least half.
_STRIDE_FRAMES = 80
_MIN_SAMPLES = RATE // 10  # Shorter speech is repeated to reach this length.
_TARGET_RMS = 10 ** (-30 / 20)  # The encoder reads power, not its log, and was trained at -30 dBFS.

# A voiceprint from d seconds has a cosine of about sqrt(d / (d + _NOISE_SECONDS)) to the true voice. Once that is
# divided out, one reader of LibriSpeech scores about 0.96 at any length, and 99% of other readers score under
# _NEUTRAL_SIMILARITY.
_NOISE_SECONDS = 0.55
_NEUTRAL_SIMILARITY = 0.85
_EVIDENCE_PER_SIMILARITY = 40
_FULL_WEIGHT_SECONDS = 3  # With less speech than this, the evidence is scaled down in proportion.


@dataclass(frozen=True, slots=True)
class Voiceprint:
    """How a voice sounds, as a vector."""

    vector: Floats
    """256 numbers, scaled to unit length."""
    seconds: float
    """How much speech it was computed from."""


def compute(encoder: OnnxModel, speech: Floats) -> Voiceprint:
    """Return the voiceprint of some speech: the mean direction of the encoder's vectors for its windows."""
    samples = np.resize(speech, max(len(speech), _MIN_SAMPLES))
    frames = mel_spectrogram(normalise_loudness(samples), _MEL_BANDS)

    window_frames = min(_WINDOW_FRAMES, len(frames))
    last_start = len(frames) - window_frames
    window_count = 1 + math.ceil(last_start / _STRIDE_FRAMES)
    starts = np.linspace(0, last_start, window_count).astype(int)
    windows = np.stack([frames[start : start + window_frames] for start in starts], axis=1)

    (vectors,) = encoder.run({"mel": windows}, ["voice"])
    total = sum(_to_unit_length(vector) for vector in vectors)
    return Voiceprint(_to_unit_length(total), duration(speech))


def normalise_loudness(speech: Floats) -> Floats:
    """Scale audio to the loudness that the encoder was trained at."""
    rms = np.sqrt(np.square(speech).mean())
    return speech * np.float32(_TARGET_RMS / (rms + 1e-9))


def combine(voiceprints: Iterable[Voiceprint]) -> Voiceprint:
    """Return the mean of some voiceprints, each weighted by its seconds of speech."""
    voiceprints = list(voiceprints)
    total = sum(voiceprint.vector * voiceprint.seconds for voiceprint in voiceprints)
    seconds = sum(voiceprint.seconds for voiceprint in voiceprints)
    return Voiceprint(_to_unit_length(total), seconds)


def same_speaker_evidence(first: Voiceprint, second: Voiceprint) -> float:
    """Return roughly the log of the odds that two voiceprints are one person's.

    Little speech gives little evidence either way.
    """
    shortest_seconds = min(first.seconds, second.seconds)
    if shortest_seconds <= 0:
        return 0

    cosine = float((first.vector * second.vector).sum())
    same_speaker_cosine = _expected_cosine_to_true_voice(first) * _expected_cosine_to_true_voice(second)
    similarity = min(1.0, cosine / same_speaker_cosine)
    weight = min(1, shortest_seconds / _FULL_WEIGHT_SECONDS)
    return (similarity - _NEUTRAL_SIMILARITY) * _EVIDENCE_PER_SIMILARITY * weight


def _expected_cosine_to_true_voice(voiceprint: Voiceprint) -> float:
    return math.sqrt(voiceprint.seconds / (voiceprint.seconds + _NOISE_SECONDS))


def _to_unit_length(vector: Floats | int) -> Floats:
    """Scale a vector to length 1. The sum of no vectors, which is the integer 0, stays zero."""
    return np.asarray(vector / (np.linalg.norm(vector) + 1e-9), np.float32)
