"""Detects speech in a stream of audio, with the Silero model."""

import numpy as np

from quoth_edge.audio import Floats
from quoth_edge.onnx_runtime import OnnxModel

FRAME_SAMPLES = 512
"""The length of the frame that one speech probability covers: 32 ms."""

_CONTEXT_SAMPLES = 64  # The model reads this much of the previous frame along with each frame.
_STATE_SHAPE = (1, 1, 128)


class VoiceActivityDetector:
    """Gives a speech probability for each frame of one unbroken stream."""

    def __init__(self, model: OnnxModel) -> None:
        self._model = model
        self._buffer = np.zeros(_CONTEXT_SAMPLES, np.float32)
        self._state = {name: np.zeros(_STATE_SHAPE, np.float32) for name in ("h", "c")}

    def push(self, samples: Floats) -> list[tuple[Floats, float]]:
        """Add audio, and return each frame that is now complete with the probability that it is speech."""
        buffer = np.concatenate([self._buffer, samples])
        frame_count = (len(buffer) - _CONTEXT_SAMPLES) // FRAME_SAMPLES
        self._buffer = buffer[frame_count * FRAME_SAMPLES :]
        if not frame_count:
            return []

        windows = np.lib.stride_tricks.sliding_window_view(buffer, _CONTEXT_SAMPLES + FRAME_SAMPLES)[::FRAME_SAMPLES]
        probabilities, hidden, cell = self._model.run({"input": windows, **self._state}, ["speech_probs", "hn", "cn"])
        self._state = {"h": hidden, "c": cell}

        frames = windows[:, _CONTEXT_SAMPLES:]
        return list(zip(frames, probabilities.ravel().tolist(), strict=True))
