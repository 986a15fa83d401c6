"""What the voice commands share: their options, and how those become models, a source and a profile."""

import contextlib
import shutil
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from quoth._extras import needs_extra
from quoth._local_file import LocalLock
from quoth._transport.cancellation import Cancellation, current, is_requested
from quoth.errors import DeadlineError, PermissionDeniedError, QuothError, UnavailableError, for_reason, invalid
from quoth.memory import Memory
from quoth_cli.device import bind, check_accepted, check_destination, deliver, is_profile, profile_folder
from quoth_cli.options import Destination
from quoth_cli.output import counted, note

if TYPE_CHECKING:
    from quoth_edge.models import Models
    from quoth_edge.profile import Profile

_SCRATCH = "dry-run-"

RecogniserName = Literal["faster-whisper", "onnx"]

AudioFile = Annotated[Path | None, typer.Option("--file", help="WAV, FLAC, MP3, M4A or Ogg; else the microphone.")]
MicrophoneName = Annotated[str | None, typer.Option(metavar="NAME", help="Part of its name; else the system's.")]
Model = Annotated[
    str | None, typer.Option(help="A Whisper model, by hub name or folder; openai/whisper-base by default.")
]
BundleFolder = Annotated[
    Path | None, typer.Option("--bundle", envvar="QUOTH_BUNDLE", help="Models from quoth bundle build.")
]
Recogniser = Annotated[RecogniserName | None, typer.Option(help="faster-whisper by default; onnx is the phone's.")]


def edge_package() -> contextlib.AbstractContextManager[None]:
    return needs_extra("edge", "voice")


def load_models(bundle: Path | None, model: str | None, recogniser: str | None, device: str = "auto") -> "Models":
    from quoth_edge.bundle import RECOGNISERS, Bundle
    from quoth_edge.models import Models

    if bundle and model:
        raise invalid("a bundle has its own model; keep one of --bundle and --model")
    if bundle:
        opened = Bundle.open(bundle)
    else:
        from quoth_edge.desktop.building import DEFAULT_MODEL, cached_bundle

        opened = cached_bundle(model or DEFAULT_MODEL, [recogniser or RECOGNISERS[0]], lambda step: note(f"{step}..."))
    return Models.load(opened, recogniser or min(opened.recognisers, key=RECOGNISERS.index), device=device)


def open_profile(scope: str, folder: Path | None) -> "Profile":
    from quoth_edge.profile import Profile

    folder = profile_folder(scope, folder).expanduser()
    _sweep(folder)
    return Profile(folder, scope)


def existing_profile(scope: str, folder: Path | None) -> "Profile | None":
    folder = profile_folder(scope, folder).expanduser()
    _sweep(folder)
    with edge_package():
        return open_profile(scope, folder) if is_profile(folder) else None


@contextlib.contextmanager
def scratch_profile(scope: str, folder: Path | None) -> Iterator["Profile"]:
    """It knows the real profile's voices and teaches that one nothing. It lies inside it, as all voiceprints do."""
    real, folder = existing_profile(scope, folder), profile_folder(scope, folder).expanduser()
    with contextlib.ExitStack() as stack:
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix=_SCRATCH, dir=folder)))
            stack.enter_context(LocalLock(scratch / "lock").attempt(1))
            if real:
                shutil.copy(real.prints.path, scratch)
        except OSError as error:
            raise for_reason("LOCAL_FILE", f"cannot use {folder}: {error.strerror}") from None
        yield open_profile(scope, scratch)


def unlearn(folder: Path, external_ids: Sequence[str]) -> None:
    """Erase what a profile's voiceprints took from those utterances, whatever its scope."""
    with edge_package():
        from quoth_edge.profile import VOICES_FILE
        from quoth_edge.voices import Voices

    Voices(folder / VOICES_FILE).unlearn(external_ids)


@contextlib.contextmanager
def sending(profile: "Profile", destination: Destination, *, capturing: bool) -> Iterator[Memory | None]:
    """Send the profile's writes before the block and after it. A server that is down is no error.

    A block that is `capturing` starts at once, and its writes go as it runs. Any other gets the memory if it answered.
    """
    failed = sum(failure.seconds for failure in profile.failures())
    check_destination(profile.outbox, destination, profile.held.waiting_seconds() + failed)
    rejected = profile.outbox.status().rejected
    with destination.open() as memory, profile.outbox, contextlib.ExitStack() as stack:
        if bind(profile.outbox, destination):
            profile.heard.clear()
        stack.callback(_finish, profile, memory, destination)
        if capturing:
            profile.outbox.start(memory)
            stack.enter_context(_in_background(lambda: _begin(profile, memory)))
        yield memory if not capturing and _begin(profile, memory) else None
    check_accepted(profile.outbox.status().rejected - rejected)


def _sweep(folder: Path) -> None:
    """Erase what a dry run that was killed has left."""
    for lock in list(folder.glob(f"{_SCRATCH}*/lock")):
        if not LocalLock(lock).is_held():
            shutil.rmtree(lock.parent, ignore_errors=True)


@contextlib.contextmanager
def _in_background(work: Callable[[], object]) -> Iterator[None]:
    """Its calls to the server are cancelled when the block ends."""
    cancellation = Cancellation()

    def run() -> None:
        current.set(cancellation)
        work()

    thread = threading.Thread(target=run, name="quoth-exchange", daemon=True)
    thread.start()
    try:
        yield
    finally:
        cancellation.cancel()
        thread.join()


def _exchange(profile: "Profile", memory: Memory) -> None:
    profile.outbox.drain(memory)
    with contextlib.suppress(PermissionDeniedError):  # A key that only writes cannot learn the server's names.
        profile.sync(memory)


def _begin(profile: "Profile", memory: Memory) -> bool:
    try:
        _exchange(profile, memory)
    except QuothError as error:
        if not is_requested():
            note(f"Writes will wait in the outbox: {error}")
        return False
    return True


def _finish(profile: "Profile", memory: Memory, destination: Destination) -> None:
    try:
        deliver(profile.outbox, memory, destination)
        _exchange(profile, memory)
    except QuothError as error:
        kept = f"{counted(profile.outbox.status().pending, 'write')} kept for quoth outbox send"
        if not isinstance(error, UnavailableError | DeadlineError):
            raise for_reason(error.reason, f"{error} ({kept})") from None
        note(f"{destination.name} cannot be reached: {kept}, or for the next quoth listen.")
