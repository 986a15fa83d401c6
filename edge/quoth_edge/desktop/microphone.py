"""A computer's microphone, through PortAudio."""

import queue
from typing import Any

import av
import numpy as np
from numpy.typing import NDArray

from quoth_edge.audio import RATE, Floats
from quoth_edge.microphone import MicrophoneLost

_BLOCK_SECONDS = 0.1
_MOST_BLOCKS = 300
_SILENT_SECONDS = 2  # A device that is unplugged often just stops calling.


class DesktopMicrophone:
    def __init__(self, name: str | None = None) -> None:
        """`name` is part of a device's name, or its number; by default the system's."""
        self._name = int(name) if name and name.isdecimal() else name
        self._stream: Any = None
        self._opened_before = False

    def open(self) -> None:
        try:
            import sounddevice
        except OSError:
            raise MicrophoneLost("the microphone needs the PortAudio library; install libportaudio2") from None
        self._blocks: queue.Queue[NDArray[np.float32]] = queue.Queue(_MOST_BLOCKS)
        self._overflowed = False
        self._resampler = av.AudioResampler("flt", "mono", RATE)
        try:
            if self._opened_before:  # PortAudio lists devices only as it starts, so one plugged back in is unseen.
                sounddevice._terminate()
                sounddevice._initialize()
            self._opened_before = True
            # Not every device can record at 16 kHz, but each can at its own rate.
            self._rate = round(sounddevice.query_devices(self._name, "input")["default_samplerate"])
            block = round(self._rate * _BLOCK_SECONDS)
            self._stream = sounddevice.InputStream(self._rate, block, self._name, 1, "float32", callback=self._receive)
            self._stream.start()
        except (sounddevice.PortAudioError, ValueError) as error:
            names = [repr(device["name"]) for device in sounddevice.query_devices() if device["max_input_channels"]]
            choices = f"the microphones are {', '.join(names)}" if names else "this machine has no microphone"
            raise MicrophoneLost(f"cannot open the microphone ({' '.join(str(error).split())}); {choices}") from None

    def read(self) -> Floats:
        if self._overflowed and self._blocks.empty():
            raise MicrophoneLost("the computer was too busy to record")
        try:
            block = self._blocks.get(timeout=_SILENT_SECONDS)
        except queue.Empty:
            raise MicrophoneLost("the microphone stopped giving sound") from None
        frame = av.AudioFrame.from_ndarray(block.reshape(1, -1), "flt", "mono")
        frame.sample_rate = self._rate
        parts = [part.to_ndarray().ravel() for part in self._resampler.resample(frame)]
        return np.concatenate([block.ravel()[:0], *parts], dtype=np.float32)

    def close(self) -> None:
        stream, self._stream = self._stream, None
        if stream:
            stream.close()

    def _receive(self, block: NDArray[np.float32], frames: int, time: Any, status: Any) -> None:
        self._overflowed = self._overflowed or status.input_overflow or self._blocks.full()
        if not self._overflowed:
            self._blocks.put(block.copy())
