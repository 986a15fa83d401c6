"""The host on a desktop, where the listener is a thread of the app."""

import threading
from collections.abc import Callable
from pathlib import Path

from quoth_edge.bundle import Bundle
from quoth_edge.desktop.microphone import DesktopMicrophone
from quoth_edge.microphone import Microphone
from quoth_mobile.board import Board, Wish
from quoth_mobile.host import Progress
from quoth_mobile.listener import listen


class DesktopHost:
    onnx_library: str | None = None
    pick_file: Callable[[Path], bool] | None = None

    def __init__(self, folder: Path, link: str | None = None, microphone_name: str | None = None) -> None:
        self.folder, self._link, self._microphone_name = folder.expanduser(), link, microphone_name
        self._listener: threading.Thread | None = None

    def standard_bundle(self, progress: Progress) -> Bundle:
        from quoth_edge.desktop.building import cached_bundle  # Its libraries would keep the window waiting.

        return cached_bundle(recognisers=["onnx"], progress=progress)

    def ask_for_microphone(self) -> None:
        """A desktop that needs permission asks for it when the microphone is opened."""

    def microphone(self) -> Microphone:
        return DesktopMicrophone(self._microphone_name)

    def start_listener(self) -> None:
        self._listener = threading.Thread(target=listen, args=(self,), name="quoth-listener", daemon=True)
        self._listener.start()

    def close(self) -> None:
        """Nothing would show that the microphone is on, so stop, once what was heard is written down."""
        if self._listener and self._listener.is_alive():
            Board(self.folder).wish(Wish.STOP)
            self._listener.join()

    def seal(self, secret: bytes) -> bytes:
        """The file that holds it can be read only by its owner, like the server's own admin.key."""
        return secret

    def unseal(self, sealed: bytes) -> bytes:
        return sealed

    def take_link(self) -> str | None:
        link, self._link = self._link, None
        return link
