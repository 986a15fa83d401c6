"""Silero's voice activity detector, over a stream."""

import numpy as np

from quoth_edge.audio import Floats
from quoth_edge.runtime import Graph

FRAME = 512
"""Samples that one probability covers: 32 ms."""

_CONTEXT = 64


class Activity:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._unread = np.zeros(_CONTEXT, np.float32)
        self._state = {name: np.zeros((1, 1, 128), np.float32) for name in ("h", "c")}

    def push(self, samples: Floats) -> list[tuple[Floats, float]]:
        """Each frame that is now whole, and the probability that it is speech."""
        unread = np.concatenate([self._unread, samples])
        count = (len(unread) - _CONTEXT) // FRAME
        self._unread = unread[count * FRAME :]
        if not count:
            return []
        frames = np.lib.stride_tricks.sliding_window_view(unread, _CONTEXT + FRAME)[::FRAME]
        speech, hidden, cell = self._graph.run({"input": frames, **self._state}, ["speech_probs", "hn", "cn"])
        self._state = {"h": hidden, "c": cell}
        return list(zip(frames[:, _CONTEXT:], speech.ravel().tolist(), strict=True))
