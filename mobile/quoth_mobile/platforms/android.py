"""The platform on a phone: a thin layer over the Java classes in mobile/android/java."""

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
from quoth_mobile.listener_channel import Command, Phase
from quoth_mobile.platform_interface import Progress

# These are looked up on import, because only the thread that Android starts Python on can find the app's own classes.
_PythonActivity = autoclass("org.kivy.android.PythonActivity")
_PythonService = autoclass("org.kivy.android.PythonService")
_QuothActivity = autoclass("org.quoth.app.QuothActivity")
_ListeningService = autoclass("org.quoth.app.ListeningService")
_ServiceListener = autoclass("org.quoth.app.ServiceListener")
_Microphone = autoclass("org.quoth.app.Microphone")
_Seal = autoclass("org.quoth.app.Seal")

_STAGED_BUNDLE = Path(__file__).resolve().parents[2] / "bundle"  # Where stage.py puts it, beside the packages.


class AndroidPlatform:
    """The `Platform` on Android. The activity's process and the service's process each make one."""

    onnx_library: str | None = "libonnxruntime.so"

    def __init__(self) -> None:
        # gRPC's own resolver finds no name servers on Android.
        os.environ["GRPC_DNS_RESOLVER"] = "native"

        context = _PythonActivity.mActivity or _PythonService.mService
        # Turning off allowBackup is not enough: only this folder is also left out of a transfer to a new phone.
        self.folder = Path(context.getNoBackupFilesDir().getAbsolutePath()) / "quoth"
        self.pick_file: Callable[[Path], bool] | None = _pick_file

    def standard_bundle(self, progress: Progress) -> Bundle:
        """Return the models that were built into the APK, or raise if it has none."""
        if not _STAGED_BUNDLE.is_dir():
            raise QuothError("this build has no speech models; pick a bundle file in Settings", "MODEL_UNAVAILABLE")
        return Bundle.open(_STAGED_BUNDLE)

    def ask_for_microphone(self) -> None:
        """Show Android's permission dialog if need be, and raise if the user refuses."""
        with _as_quoth_error("cannot ask for the microphone"):
            allowed = _activity().askForMicrophone()
        if not allowed:
            raise MicrophoneLost("Quoth may not use the microphone; allow it in Android's settings for this app")

    def create_microphone(self) -> "AndroidMicrophone":
        """Return the phone's microphone, not yet open."""
        return AndroidMicrophone()

    def start_listener(self) -> None:
        """Start the foreground service, whose process runs the listener."""
        with _as_quoth_error("Android would not start listening"):
            _ServiceListener.start(_PythonActivity.mActivity, "")

    def close(self) -> None:
        """Do nothing, since the service goes on listening without the window."""

    def seal(self, secret: bytes) -> bytes:
        """Encrypt a secret under a key in Android's Keystore."""
        with _as_quoth_error("the Keystore cannot protect the key"):
            return _to_bytes(_Seal.seal(secret))

    def unseal(self, sealed: bytes) -> bytes:
        """Decrypt what `seal` returned."""
        with _as_quoth_error("the Keystore can no longer open the key"):
            return _to_bytes(_Seal.unseal(sealed))

    def take_link(self) -> str | None:
        """Return the link that another app, such as the camera, has opened this one with. It is returned only once."""
        link: str | None = _activity().takeLink()
        return link


class AndroidMicrophone:
    """A `Microphone` on Android's AudioRecord."""

    def __init__(self) -> None:
        self._recorder: Any = None

    def open(self) -> None:
        """Start recording."""
        with _as_microphone_lost():
            self._recorder = _Microphone(RATE)

    def read(self) -> Floats:
        """Wait for a tenth of a second of audio, and return it."""
        with _as_microphone_lost():
            return from_pcm(_to_bytes(self._recorder.read()))

    def close(self) -> None:
        """Stop recording, and release the microphone."""
        recorder = self._recorder
        self._recorder = None
        if recorder is not None:
            recorder.close()


class ServiceNotification:
    """The foreground service's `Notification`, with its buttons to pause, resume and stop."""

    def __init__(self) -> None:
        self._service = cast(_ListeningService, _PythonService.mService)

    def show(self, phase: Phase) -> None:
        """Update the title and the buttons for the listener's phase."""
        self._service.show(phase.caption, phase is Phase.PAUSED)

    def take_command(self) -> Command | None:
        """Return the command of the button that was last tapped, or None. Each tap is returned only once."""
        request = self._service.takeRequest()
        return Command(request) if request else None

    def close(self) -> None:
        """End the service. Left to itself, python-for-android exits the process, which Android takes for a crash."""
        self._service.stopSelf()


def _activity() -> Any:
    return cast(_QuothActivity, _PythonActivity.mActivity)


def _pick_file(target: Path) -> bool:
    with _as_quoth_error("cannot read that file"):
        return bool(_activity().pickFile(str(target)))


def _to_bytes(java_array: Any) -> bytes:
    return bytes(java_array.tostring())


@contextlib.contextmanager
def _as_quoth_error(summary: str) -> Iterator[None]:
    """Turn a Java exception into a `QuothError` that starts with this summary."""
    try:
        yield
    except JavaException as error:
        raise QuothError(f"{summary} ({error.innermessage or error.classname})", "ANDROID") from None


@contextlib.contextmanager
def _as_microphone_lost() -> Iterator[None]:
    """Turn a Java exception into `MicrophoneLost`."""
    try:
        yield
    except JavaException as error:
        raise MicrophoneLost(error.innermessage or "the microphone failed") from None
