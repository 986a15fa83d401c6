"""The mel spectrogram that both Whisper and the speaker encoder were trained on."""

import functools

import numpy as np

from quoth_edge.audio import RATE, Floats

HOP = 160
_WINDOW = 400


def power(samples: Floats, bands: int) -> Floats:
    """One row for each 10 ms."""
    padded = np.pad(samples, _WINDOW // 2, "reflect")
    frames = np.lib.stride_tricks.sliding_window_view(padded, _WINDOW)[::HOP][: len(samples) // HOP]
    spectrum = np.abs(np.fft.rfft(frames * np.hanning(_WINDOW + 1)[:-1])) ** 2
    # NumPy has no BLAS on Android, and each band covers only a few bins.
    columns = [(spectrum[:, bins] * weights).sum(1) for bins, weights in _filters(bands)]
    return np.stack(columns, 1).astype(np.float32)


@functools.cache
def _filters(bands: int) -> list[tuple[slice, Floats]]:
    """Triangles of equal area on Slaney's scale, which is linear up to 1 kHz (15 mel) and logarithmic above."""
    step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(RATE / 2 / 1000) / step, bands + 2)
    edges = np.where(mels < 15, mels * 200 / 3, 1000 * np.exp(step * (mels - 15)))
    hertz = np.fft.rfftfreq(_WINDOW, 1 / RATE)
    filters = []
    for low, peak, high in zip(edges, edges[1:], edges[2:], strict=False):
        bins = slice(*np.searchsorted(hertz, [low, high]))
        filters.append((bins, np.interp(hertz[bins], [low, peak, high], [0, 2 / (high - low), 0]).astype(np.float32)))
    return filters
