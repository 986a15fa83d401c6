"""Finds who speaks when, with pyannote's segmentation model.

The model follows up to three speakers through a window of ten seconds. Its numbering of them means nothing from one
window to the next, so it is asked only whether two stretches are one person. It can tell apart voices whose
voiceprints are alike, as on a telephone.
"""

import math

import numpy as np
from numpy.typing import NDArray

from quoth_edge.audio import RATE, Floats
from quoth_edge.onnx_runtime import OnnxModel
from quoth_edge.speakers.voiceprints import normalise_loudness

FRAME_STEP = 270
"""The number of samples from one of the model's frames to the next."""
COMPARISON_SAMPLES = 5 * RATE
"""How much of each of two pieces of speech fits in one window."""

FrameIndexes = NDArray[np.intp]

_WINDOW_FRAMES = 592  # Ten seconds.
_STRIDE_FRAMES = 200  # About a third of a window.
# The model computes each frame from 991 samples. Padding the audio's start by this much centres each on its own step.
_PADDING_SAMPLES = 360

# The model's classes for a frame are: nobody, each of three speakers alone, then each pair of them.
_NOBODY = 0
_SOLO_SPEAKERS = slice(1, 4)
_SPEAKER_COUNT = 3

_SPEECH_PROBABILITY = 0.3
_MIN_COMPARED_FRAMES = 10

# The evidence for each probability that two stretches are one person, with straight lines in between. The model
# seldom splits one speaker (2% of pairs of LibriSpeech utterances fall under 0.15) but often joins two (17% pass 0.9),
# so "different" counts for much more than "same".
_CURVE_PROBABILITIES = (0.05, 0.3, 0.55, 0.9)
_CURVE_EVIDENCE = (-7, -2.5, 0, 1.5)


class SpeakerActivity:
    """The segmentation model's output for a piece of audio, from overlapping windows."""

    def __init__(self, model: OnnxModel, samples: Floats) -> None:
        frame_count = len(samples) // FRAME_STEP
        window_frames = min(frame_count, _WINDOW_FRAMES)
        last_start = frame_count - window_frames
        window_count = 1 + math.ceil(last_start / _STRIDE_FRAMES)
        starts = np.linspace(0, last_start, window_count).astype(int)

        # For each window, frame and speaker, the probability that this is the only one speaking. 0 outside the window.
        self._solo_probabilities = np.zeros((window_count, frame_count, _SPEAKER_COUNT), np.float32)
        speech_totals = np.zeros(frame_count)
        windows_per_frame = np.zeros(frame_count)
        for window, start in enumerate(starts):
            end = start + window_frames
            probabilities = _classify_frames(model, samples[start * FRAME_STEP : end * FRAME_STEP])
            self._solo_probabilities[window, start:end] = probabilities[:, _SOLO_SPEAKERS]
            speech_totals[start:end] += 1 - probabilities[:, _NOBODY]
            windows_per_frame[start:end] += 1

        self.speech_frames: FrameIndexes = np.flatnonzero(speech_totals > _SPEECH_PROBABILITY * windows_per_frame)
        """The frames in which someone speaks."""

    def speech_frames_between(self, start: float, end: float) -> FrameIndexes:
        """Return the frames of speech between two times, given in seconds."""
        frames = self.speech_frames
        return frames[(frames >= start * RATE / FRAME_STEP) & (frames < end * RATE / FRAME_STEP)]

    def speech_seconds_between(self, start: float, end: float) -> float:
        """Return how many seconds of speech there are between two times."""
        return len(self.speech_frames_between(start, end)) * FRAME_STEP / RATE

    def same_speaker_probability(self, first: FrameIndexes, second: FrameIndexes) -> float | None:
        """Return the probability that two sets of frames are one person, or None if no window holds enough of both."""
        first_totals = self._solo_probabilities[:, first].sum(axis=1)
        second_totals = self._solo_probabilities[:, second].sum(axis=1)
        return _same_speaker_probability(first_totals, second_totals)


def select_frames(samples: Floats, frames: FrameIndexes) -> Floats:
    """Return the audio of these frames, joined together."""
    whole_frames = samples[: len(samples) // FRAME_STEP * FRAME_STEP]
    return whole_frames.reshape(-1, FRAME_STEP)[frames].ravel()


def compare_speech(model: OnnxModel, earlier: Floats, later: Floats) -> float | None:
    """Return the probability that two separate pieces of speech are one person, or None if there is too little.

    The model hears the end of the earlier piece and then the start of the later one, in a single window.
    """
    first = normalise_loudness(earlier[-COMPARISON_SAMPLES:])
    second = normalise_loudness(later[:COMPARISON_SAMPLES])
    solo_probabilities = _classify_frames(model, np.concatenate([first, second]))[None, :, _SOLO_SPEAKERS]

    boundary = len(first) // FRAME_STEP
    first_totals = solo_probabilities[:, :boundary].sum(axis=1)
    second_totals = solo_probabilities[:, boundary:].sum(axis=1)
    return _same_speaker_probability(first_totals, second_totals)


def probability_to_evidence(same_speaker_probability: float | None) -> float:
    """Convert the model's probability to the units of `voiceprints.same_speaker_evidence`. None is no evidence."""
    if same_speaker_probability is None:
        return 0
    return float(np.interp(same_speaker_probability, _CURVE_PROBABILITIES, _CURVE_EVIDENCE))


def _classify_frames(model: OnnxModel, samples: Floats) -> Floats:
    """Run the model on one window, and return the probability of each class in each frame."""
    end_padding = max(2 * _PADDING_SAMPLES, RATE - len(samples))
    padded = np.pad(samples, (_PADDING_SAMPLES, end_padding))
    (log_probabilities,) = model.run({"input_values": padded[None, None]}, ["logits"])
    return np.asarray(np.exp(log_probabilities[0, : len(samples) // FRAME_STEP]), np.float32)


def _same_speaker_probability(first_totals: Floats, second_totals: Floats) -> float | None:
    """Compare two stretches, each given as [windows, speakers]: how many of its frames each speaker has alone.

    Each window gives the chance that a frame from each stretch has the same speaker. The windows are averaged,
    weighted by how much they hold of whichever stretch they hold less of.
    """
    first_frames = first_totals.sum(axis=1)
    second_frames = second_totals.sum(axis=1)
    weights = np.minimum(first_frames, second_frames)
    if weights.max() < _MIN_COMPARED_FRAMES:
        return None

    agreement = (first_totals * second_totals).sum(axis=1) / (first_frames * second_frames + 1e-9)
    return float(np.average(agreement, weights=weights))
