"""The options that the voice commands share, and the loading of the speech models that they choose."""

import contextlib
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from quoth._extras import needs_extra
from quoth.errors import invalid
from quoth_cli.output import print_note

if TYPE_CHECKING:
    from quoth_edge.models import Models

RecogniserName = Literal["faster-whisper", "onnx"]

AudioFile = Annotated[Path | None, typer.Option("--file", help="WAV, FLAC, MP3, M4A or Ogg; else the microphone.")]
MicrophoneName = Annotated[str | None, typer.Option(metavar="NAME", help="Part of its name; else the system's.")]
WhisperModel = Annotated[
    str | None, typer.Option(help="A Whisper model, by hub name or folder; openai/whisper-base by default.")
]
BundleFolder = Annotated[
    Path | None, typer.Option("--bundle", envvar="QUOTH_BUNDLE", help="Models from quoth bundle build.")
]
ProfileFolder = Annotated[
    Path | None,
    typer.Option(
        "--profile", envvar="QUOTH_PROFILE", file_okay=False, help="A folder for this device's voices and outbox."
    ),
]


def needs_edge_extra() -> contextlib.AbstractContextManager[None]:
    """Guard a block that imports `quoth_edge`, so that a missing module becomes advice to install the extra."""
    return needs_extra("edge", "voice")


def load_models(
    bundle_folder: Path | None, *, model: str | None = None, recogniser: str | None = None, device: str
) -> "Models":
    """Load the speech models from a bundle, or else from a cached one, which is built on first use.

    Unless a recogniser is named, it is the first of `RECOGNISERS` that the bundle has.
    """
    from quoth_edge.bundle import RECOGNISERS, Bundle
    from quoth_edge.models import Models

    if bundle_folder and model:
        raise invalid("a bundle has its own model; keep one of --bundle and --model")
    if bundle_folder:
        bundle = Bundle.open(bundle_folder)
    else:
        from quoth_edge.desktop.bundle_builder import DEFAULT_MODEL, cached_bundle

        bundle = cached_bundle(model or DEFAULT_MODEL, [recogniser or RECOGNISERS[0]], print_build_step)

    recogniser = recogniser or min(bundle.recognisers, key=RECOGNISERS.index)
    return Models.load(bundle, recogniser, device=device)


def print_build_step(step: str) -> None:
    """Say which step of building a bundle has begun."""
    print_note(f"{step}...")
