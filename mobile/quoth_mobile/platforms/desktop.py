"""The platform on a desktop, where the listener is a thread of the app."""

import threading
from collections.abc import Callable
from pathlib import Path

from quoth_edge.bundle import Bundle
from quoth_edge.desktop.microphone import DesktopMicrophone
from quoth_edge.microphone import Microphone
from quoth_mobile.listener import run_listener
from quoth_mobile.listener_channel import Command, ListenerChannel
from quoth_mobile.platform_interface import Progress


class DesktopPlatform:
    """The `Platform` on a desktop."""

    onnx_library: str | None = None
    pick_file: Callable[[Path], bool] | None = None

    def __init__(self, folder: Path, link: str | None = None, microphone_name: str | None = None) -> None:
        self.folder = folder.expanduser()
        self._link = link
        self._microphone_name = microphone_name
        self._listener_thread: threading.Thread | None = None

    def standard_bundle(self, progress: Progress) -> Bundle:
        """Return the default models from the cache, downloading and converting them the first time."""
        # Imported here, because its libraries would keep the window waiting at start-up.
        from quoth_edge.desktop.bundle_builder import cached_bundle

        return cached_bundle(recognisers=["onnx"], progress=progress)

    def ask_for_microphone(self) -> None:
        """Do nothing. A desktop that needs permission asks for it when the microphone is opened."""

    def create_microphone(self) -> Microphone:
        """Return the microphone that the command line named, or else the system's."""
        return DesktopMicrophone(self._microphone_name)

    def start_listener(self) -> None:
        """Start the listener in a thread."""
        self._listener_thread = threading.Thread(target=run_listener, args=(self,), name="quoth-listener", daemon=True)
        self._listener_thread.start()

    def close(self) -> None:
        """Stop listening, and wait until what was heard has been transcribed.

        Without the window, nothing would show that the microphone is on.
        """
        if self._listener_thread and self._listener_thread.is_alive():
            ListenerChannel(self.folder).send_command(Command.STOP)
            self._listener_thread.join()

    def seal(self, secret: bytes) -> bytes:
        """Return the secret unchanged. Only its owner can read the file that holds it, as with a server's admin.key."""
        return secret

    def unseal(self, sealed: bytes) -> bytes:
        """Return the secret unchanged."""
        return sealed

    def take_link(self) -> str | None:
        """Return the link from the command line the first time, and None afterwards."""
        link = self._link
        self._link = None
        return link
