"""Records from a computer's microphone, through PortAudio."""

import queue
from typing import Any

import av
import numpy as np
from numpy.typing import NDArray

from quoth_edge.audio import RATE, Floats
from quoth_edge.microphone import MicrophoneLost

_BLOCK_SECONDS = 0.1
_MAX_QUEUED_BLOCKS = 300
_READ_TIMEOUT_SECONDS = 2  # A device that is unplugged often reports no error, and just stops sending blocks.


class DesktopMicrophone:
    """A `Microphone` that records at the device's own rate, and resamples to 16 kHz."""

    def __init__(self, name: str | None = None) -> None:
        """Choose a device by part of its name or by its number. The default is the system's microphone."""
        self._device = int(name) if name and name.isdecimal() else name
        self._stream: Any = None
        self._was_opened = False

    def open(self) -> None:
        """Start recording, or raise `MicrophoneLost` with a list of the microphones that there are."""
        try:
            import sounddevice
        except OSError:
            raise MicrophoneLost("the microphone needs the PortAudio library; install libportaudio2") from None

        self._blocks: queue.Queue[NDArray[np.float32]] = queue.Queue(_MAX_QUEUED_BLOCKS)
        self._overflowed = False
        self._resampler = av.AudioResampler("flt", "mono", RATE)
        try:
            if self._was_opened:
                # PortAudio lists devices only as it starts, so it must restart to see one that was plugged back in.
                sounddevice._terminate()
                sounddevice._initialize()
            self._was_opened = True

            # Not every device can record at 16 kHz, but each can at its own rate.
            self._device_rate = round(sounddevice.query_devices(self._device, "input")["default_samplerate"])
            self._stream = sounddevice.InputStream(
                samplerate=self._device_rate,
                blocksize=round(self._device_rate * _BLOCK_SECONDS),
                device=self._device,
                channels=1,
                dtype="float32",
                callback=self._on_block,
            )
            self._stream.start()
        except (sounddevice.PortAudioError, ValueError) as error:
            names = [repr(device["name"]) for device in sounddevice.query_devices() if device["max_input_channels"]]
            choices = f"the microphones are {', '.join(names)}" if names else "this machine has no microphone"
            cause = " ".join(str(error).split())
            raise MicrophoneLost(f"cannot open the microphone ({cause}); {choices}") from None

    def read(self) -> Floats:
        """Wait for the next block of audio. After an overflow, raise once the earlier blocks have been read."""
        if self._overflowed and self._blocks.empty():
            raise MicrophoneLost("the computer was too busy to record")
        try:
            block = self._blocks.get(timeout=_READ_TIMEOUT_SECONDS)
        except queue.Empty:
            raise MicrophoneLost("the microphone stopped giving sound") from None

        frame = av.AudioFrame.from_ndarray(block.reshape(1, -1), "flt", "mono")
        frame.sample_rate = self._device_rate
        pieces = [piece.to_ndarray().ravel() for piece in self._resampler.resample(frame)]
        if not pieces:
            return np.zeros(0, np.float32)
        return np.concatenate(pieces, dtype=np.float32)

    def close(self) -> None:
        """Stop recording, and release the device."""
        stream = self._stream
        self._stream = None
        if stream:
            stream.close()

    def _on_block(self, block: NDArray[np.float32], frames: int, time: Any, status: Any) -> None:
        """Queue a block from PortAudio's thread. Once audio has been lost, nothing more is queued until `open`."""
        if status.input_overflow or self._blocks.full():
            self._overflowed = True
        if not self._overflowed:
            self._blocks.put(block.copy())
