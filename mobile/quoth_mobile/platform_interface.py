"""What the app needs from the operating system that it runs on."""

from collections.abc import Callable
from pathlib import Path
from typing import Protocol

from quoth_edge.bundle import Bundle
from quoth_edge.microphone import Microphone

Progress = Callable[[str], None]
"""A callback that gets a short sentence about what is being done."""


class Platform(Protocol):
    """The operating system's services. Methods raise `QuothError`, and those that block never run on the UI thread."""

    folder: Path
    """Where the app keeps its data. It is private to the app."""
    onnx_library: str | None
    """ONNX Runtime's shared library, or None for the one in the onnxruntime package."""
    pick_file: Callable[[Path], bool] | None
    """Blocks while the user picks a file, copies it to the given path, and returns whether one was picked.

    It is None on a platform without a file picker, where the user types a path instead.
    """

    def standard_bundle(self, progress: Progress) -> Bundle:
        """Return the speech models to use if the user has picked none. This blocks."""

    def ask_for_microphone(self) -> None:
        """Get permission to record, or raise if the user refuses. This blocks."""

    def create_microphone(self) -> Microphone:
        """Return a microphone that is not yet open."""

    def start_listener(self) -> None:
        """Start `listener.run_listener` in another process or thread, and return at once."""

    def close(self) -> None:
        """Clean up after the app's window has closed."""

    def seal(self, secret: bytes) -> bytes:
        """Return a secret in the form in which it may be stored: encrypted, if the platform can do that."""

    def unseal(self, sealed: bytes) -> bytes:
        """Return the secret that `seal` was given."""

    def take_link(self) -> str | None:
        """Return a pairing link that the system has handed to the app, or None. Each link is returned only once."""
