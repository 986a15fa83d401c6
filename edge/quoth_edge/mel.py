"""The mel spectrogram that both Whisper and the speaker encoder were trained on."""

import functools

import numpy as np

from quoth_edge.audio import RATE, Floats

HOP_SAMPLES = 160
"""The distance from one row of the spectrogram to the next: 10 ms."""
WINDOW_SAMPLES = 400
"""The audio that one row is computed from: 25 ms."""

# Slaney's mel scale is linear up to 1 kHz, which is 15 mel, and logarithmic above.
_LINEAR_LIMIT_HERTZ = 1000
_LINEAR_LIMIT_MEL = 15


def mel_spectrogram(samples: Floats, bands: int) -> Floats:
    """Return the power in each mel band, with one row for each 10 ms of audio."""
    padded = np.pad(samples, WINDOW_SAMPLES // 2, "reflect")
    row_count = len(samples) // HOP_SAMPLES
    frames = np.lib.stride_tricks.sliding_window_view(padded, WINDOW_SAMPLES)[::HOP_SAMPLES][:row_count]
    hann_window = np.hanning(WINDOW_SAMPLES + 1)[:-1]
    power = np.abs(np.fft.rfft(frames * hann_window)) ** 2

    # A matrix product would be slow: NumPy has no BLAS on Android, and each band covers only a few bins.
    columns = [(power[:, bins] * weights).sum(axis=1) for bins, weights in _mel_filters(bands)]
    return np.stack(columns, axis=1).astype(np.float32)


@functools.cache
def _mel_filters(bands: int) -> list[tuple[slice, Floats]]:
    """Return each band's range of FFT bins and their weights. The filters are triangles of equal area."""
    log_step = np.log(6.4) / 27
    highest_mel = _LINEAR_LIMIT_MEL + np.log(RATE / 2 / _LINEAR_LIMIT_HERTZ) / log_step
    mels = np.linspace(0, highest_mel, bands + 2)
    linear_hertz = mels * 200 / 3
    logarithmic_hertz = _LINEAR_LIMIT_HERTZ * np.exp(log_step * (mels - _LINEAR_LIMIT_MEL))
    edges = np.where(mels < _LINEAR_LIMIT_MEL, linear_hertz, logarithmic_hertz)

    bin_hertz = np.fft.rfftfreq(WINDOW_SAMPLES, 1 / RATE)
    filters = []
    for low, peak, high in zip(edges, edges[1:], edges[2:], strict=False):
        first_bin, end_bin = np.searchsorted(bin_hertz, [low, high])
        bins = slice(first_bin, end_bin)
        weights = np.interp(bin_hertz[bins], [low, peak, high], [0, 2 / (high - low), 0])
        filters.append((bins, weights.astype(np.float32)))
    return filters
