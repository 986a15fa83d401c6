"""The host on a phone: a thin layer over the Java classes in mobile/android/java."""

import contextlib
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from jnius import JavaException, autoclass, cast

from quoth import QuothError
from quoth_edge.audio import RATE, Floats, from_pcm
from quoth_edge.bundle import Bundle
from quoth_edge.microphone import MicrophoneLost
from quoth_mobile.board import Phase, Wish
from quoth_mobile.host import Progress

# Only the thread that Android starts Python on can find the app's own classes.
_PythonActivity = autoclass("org.kivy.android.PythonActivity")
_PythonService = autoclass("org.kivy.android.PythonService")
_QuothActivity = autoclass("org.quoth.app.QuothActivity")
_ListeningService = autoclass("org.quoth.app.ListeningService")
_ServiceListener = autoclass("org.quoth.app.ServiceListener")
_Microphone = autoclass("org.quoth.app.Microphone")
_Seal = autoclass("org.quoth.app.Seal")

_STAGED_BUNDLE = Path(__file__).resolve().parent.parent / "bundle"


class AndroidHost:
    onnx_library: str | None = "libonnxruntime.so"

    def __init__(self) -> None:
        # gRPC's own resolver finds no name servers on Android.
        os.environ["GRPC_DNS_RESOLVER"] = "native"
        context = _PythonActivity.mActivity or _PythonService.mService
        # Unlike allowBackup, this folder also keeps voiceprints out of a transfer to a new phone.
        self.folder = Path(context.getNoBackupFilesDir().getAbsolutePath()) / "quoth"
        self.pick_file: Callable[[Path], bool] | None = _pick_file

    def standard_bundle(self, progress: Progress) -> Bundle:
        if not _STAGED_BUNDLE.is_dir():
            raise QuothError("this build has no speech models; pick a bundle file in Settings", "MODEL_UNAVAILABLE")
        return Bundle.open(_STAGED_BUNDLE)

    def ask_for_microphone(self) -> None:
        with _reported("cannot ask for the microphone"):
            allowed = _activity().askForMicrophone()
        if not allowed:
            raise MicrophoneLost("Quoth may not use the microphone; allow it in Android's settings for this app")

    def microphone(self) -> "AndroidMicrophone":
        return AndroidMicrophone()

    def start_listener(self) -> None:
        with _reported("Android would not start listening"):
            _ServiceListener.start(_PythonActivity.mActivity, "")

    def close(self) -> None:
        """The service outlives the window."""

    def seal(self, secret: bytes) -> bytes:
        with _reported("the Keystore cannot protect the key"):
            return _bytes(_Seal.seal(secret))

    def unseal(self, sealed: bytes) -> bytes:
        with _reported("the Keystore can no longer open the key"):
            return _bytes(_Seal.unseal(sealed))

    def take_link(self) -> str | None:
        link: str | None = _activity().takeLink()
        return link


class AndroidMicrophone:
    def __init__(self) -> None:
        self._opened: Any = None

    def open(self) -> None:
        with _lost():
            self._opened = _Microphone(RATE)

    def read(self) -> Floats:
        with _lost():
            return from_pcm(_bytes(self._opened.read()))

    def close(self) -> None:
        opened, self._opened = self._opened, None
        if opened is not None:
            opened.close()


class ServiceNotification:
    def __init__(self) -> None:
        self._service = cast(_ListeningService, _PythonService.mService)

    def show(self, phase: Phase) -> None:
        self._service.show(phase.caption, phase is Phase.PAUSED)

    def take_wish(self) -> Wish | None:
        request = self._service.takeRequest()
        return Wish(request) if request else None

    def close(self) -> None:
        """End the service. Left to itself, python-for-android exits the process, which Android takes for a crash."""
        self._service.stopSelf()


def _activity() -> Any:
    return cast(_QuothActivity, _PythonActivity.mActivity)


def _pick_file(target: Path) -> bool:
    with _reported("cannot read that file"):
        return bool(_activity().pickFile(str(target)))


def _bytes(array: Any) -> bytes:
    return bytes(array.tostring())


@contextlib.contextmanager
def _reported(what: str) -> Iterator[None]:
    try:
        yield
    except JavaException as error:
        raise QuothError(f"{what} ({error.innermessage or error.classname})", "ANDROID") from None


@contextlib.contextmanager
def _lost() -> Iterator[None]:
    try:
        yield
    except JavaException as error:
        raise MicrophoneLost(error.innermessage or "the microphone failed") from None
