"""pyannote's segmentation model, which follows up to three speakers through ten seconds.

Its labels mean nothing from one window to the next, so it is asked only whether two stretches are one person.
It tells apart voices that sound alike to the encoder, as on a telephone.
"""

import math

import numpy as np
from numpy.typing import NDArray

from quoth_edge.audio import RATE, Floats
from quoth_edge.runtime import Graph
from quoth_edge.speakers.voiceprints import levelled

STEP = 270
"""Samples from one of its frames to the next."""
SAMPLE = 5 * RATE
"""How much of each of two voices fits in a window."""

Frames = NDArray[np.intp]

_WINDOW, _STRIDE = 592, 200  # In frames: ten seconds, and a third of that.
_MARGIN = 360  # A frame is centred on 991 samples. This much before the audio centres each on its own STEP.
_FEWEST_FRAMES = 10


class Tracks:
    def __init__(self, model: Graph, samples: Floats) -> None:
        count = len(samples) // STEP
        length = min(count, _WINDOW)
        starts = np.linspace(0, count - length, 1 + math.ceil((count - length) / _STRIDE)).astype(int)
        # For each window and frame, the probability that each of its speakers is the only one speaking.
        self._alone = np.zeros((len(starts), count, 3), np.float32)
        speech, seen = np.zeros(count), np.zeros(count)
        for alone, start in zip(self._alone, starts, strict=True):
            classes = _classes(model, samples[start * STEP : (start + length) * STEP])
            alone[start : start + length] = classes[:, 1:4]
            speech[start : start + length] += 1 - classes[:, 0]
            seen[start : start + length] += 1
        self.speech: Frames = np.flatnonzero(speech > 0.3 * seen)
        """The frames in which someone speaks."""

    def speech_between(self, start: float, end: float) -> Frames:
        return self.speech[(self.speech >= start * RATE / STEP) & (self.speech < end * RATE / STEP)]

    def seconds_between(self, start: float, end: float) -> float:
        return len(self.speech_between(start, end)) * STEP / RATE

    def same(self, a: Frames, b: Frames) -> float | None:
        """The probability that two sets of frames are one person, or None if no window holds enough of both."""
        return _same(self._alone[:, a].sum(1), self._alone[:, b].sum(1))


def audio(samples: Floats, frames: Frames) -> Floats:
    return samples[: len(samples) // STEP * STEP].reshape(-1, STEP)[frames].ravel()


def compare(model: Graph, a: Floats, b: Floats) -> float | None:
    """The same for two pieces of speech, heard one after the other."""
    first, second = levelled(a[-SAMPLE:]), levelled(b[:SAMPLE])
    alone = _classes(model, np.concatenate([first, second]))[None, :, 1:4]
    return _same(alone[:, : len(first) // STEP].sum(1), alone[:, len(first) // STEP :].sum(1))


def evidence(same: float | None) -> float:
    """In the units of `prints.evidence`.

    The model seldom splits one speaker (2% of pairs of LibriSpeech utterances fall under 0.15) but often joins two
    (17% pass 0.9), so "different" counts for much more than "same".
    """
    return 0 if same is None else float(np.interp(same, [0.05, 0.3, 0.55, 0.9], [-7, -2.5, 0, 1.5]))


def _classes(model: Graph, samples: Floats) -> Floats:
    """For each frame: nobody, each of three speakers alone, then each pair of them."""
    padded = np.pad(samples, (_MARGIN, max(2 * _MARGIN, RATE - len(samples))))
    (logs,) = model.run({"input_values": padded[None, None]}, ["logits"])
    return np.asarray(np.exp(logs[0, : len(samples) // STEP]), np.float32)


def _same(a: Floats, b: Floats) -> float | None:
    """From each window's totals for its three speakers."""
    weights = np.minimum(a.sum(1), b.sum(1))
    if weights.max() < _FEWEST_FRAMES:
        return None
    return float(np.average((a * b).sum(1) / (a.sum(1) * b.sum(1) + 1e-9), weights=weights))
