"""What the voice commands share: their options, and how those become models, a source and a profile."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from quoth.cli.device import bind, deliver, profile_folder
from quoth.cli.options import Destination
from quoth.cli.output import counted, note
from quoth.errors import AuthenticationError, PermissionDeniedError, QuothError, UnavailableError, for_reason, invalid
from quoth.memory import Memory

if TYPE_CHECKING:
    from quoth_edge.models import Models
    from quoth_edge.profile import Profile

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


@contextlib.contextmanager
def edge_package() -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        advice = "install the edge extra (pip install 'quoth[edge]')"
        raise QuothError(f"voice needs the module {error.name}; {advice}", "MISSING_EXTRA") from None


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

    return Profile(profile_folder(scope, folder), scope)


@contextlib.contextmanager
def sending(profile: "Profile", destination: Destination) -> Iterator[None]:
    """Send the profile's writes while the block runs, and the rest after it. A server that is down is no error."""
    bind(profile.outbox, destination)
    rejected = profile.outbox.status().rejected
    with destination.open() as memory, profile.outbox:
        try:
            _exchange(profile, memory, destination)
        except (UnavailableError, AuthenticationError, PermissionDeniedError) as error:
            note(f"Writes will wait in the outbox: {error}")
        profile.outbox.start(memory)
        try:
            yield
        finally:
            _finish(profile, memory, destination)
    if (refused := profile.outbox.status().rejected - rejected) > 0:
        raise for_reason("REJECTED", f"the server rejected {counted(refused, 'write')}; quoth outbox says why")


def _exchange(profile: "Profile", memory: Memory, destination: Destination) -> None:
    profile.outbox.stop()
    profile.outbox.drain(memory)
    with contextlib.suppress(PermissionDeniedError):  # A key that only writes cannot learn the server's names.
        profile.sync(memory)
    deliver(profile.outbox, memory, destination)


def _finish(profile: "Profile", memory: Memory, destination: Destination) -> None:
    try:
        _exchange(profile, memory, destination)
    except QuothError as error:
        kept = f"{counted(profile.outbox.status().pending, 'write')} kept for quoth outbox send"
        if not isinstance(error, UnavailableError):
            raise for_reason(error.reason, f"{error} ({kept})") from None
        note(f"{destination.name} cannot be reached: {kept}, or for the next quoth listen.")
