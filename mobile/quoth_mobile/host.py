"""What the app needs from the system that it runs on."""

from collections.abc import Callable
from pathlib import Path
from typing import Protocol

from quoth_edge.bundle import Bundle
from quoth_edge.microphone import Microphone

Progress = Callable[[str], None]
"""Takes a short sentence about what is being done."""


class Host(Protocol):
    """Methods raise QuothError. Those that say they block are never called on the UI thread."""

    folder: Path
    """Private to the app."""
    onnx_library: str | None
    pick_file: Callable[[Path], bool] | None
    """Blocks while the user picks a file, and copies it to this path. None where the user types a path instead."""

    def standard_bundle(self, progress: Progress) -> Bundle:
        """The models to use if the user has picked none. It blocks."""

    def ask_for_microphone(self) -> None:
        """Blocks until the user allows it."""

    def microphone(self) -> Microphone: ...

    def start_listener(self) -> None:
        """Have `listener.listen` run somewhere else."""

    def close(self) -> None:
        """The app's window has closed."""

    def seal(self, secret: bytes) -> bytes: ...

    def unseal(self, sealed: bytes) -> bytes: ...

    def take_link(self) -> str | None:
        """A link that the system has handed to the app, once."""
