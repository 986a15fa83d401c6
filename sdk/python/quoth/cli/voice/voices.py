"""quoth voices."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from quoth.cli.device import ProfileFolder
from quoth.cli.options import DEFAULT_SCOPE, AsJson, Destination, ScopeName, group, with_memory
from quoth.cli.output import counted, note, show
from quoth.cli.voice.options import (
    AudioFile,
    BundleFolder,
    MicrophoneName,
    edge_package,
    load_models,
    open_profile,
    sending,
)
from quoth.errors import for_reason, invalid

if TYPE_CHECKING:
    from quoth_edge.profile import Profile

app = typer.Typer()
voices = group(app, "voices", "Enrol, name, merge and forget the voices that this device knows.")

VoiceName = Annotated[str, typer.Argument(help="A voice's id, or its name.")]


@voices.command("list")
def list_(scope: ScopeName = DEFAULT_SCOPE, profile: ProfileFolder = None, as_json: AsJson = False) -> None:
    """List the voices that have a voiceprint here."""
    with edge_package():
        _show(open_profile(scope, profile), as_json)


@voices.command()
@with_memory(create=True, lazily=True)
def enrol(
    destination: Destination,
    name: Annotated[str | None, typer.Argument(help="What to call the owner.")] = None,
    file: AudioFile = None,
    microphone: MicrophoneName = None,
    bundle: BundleFolder = None,
    scope: ScopeName = DEFAULT_SCOPE,
    profile: ProfileFolder = None,
    as_json: AsJson = False,
) -> None:
    """Learn the owner's voice from ten seconds of their speech. What they say is not kept."""
    with edge_package():
        from quoth_edge import enrolment
        from quoth_edge.desktop.files import FileSource
        from quoth_edge.desktop.microphone import DesktopMicrophone
        from quoth_edge.microphone import LiveSource

        source = FileSource(file) if file else LiveSource(DesktopMicrophone(microphone))
        with load_models(bundle, None, None, "cpu") as models, _editing(destination, scope, profile, as_json) as kept:
            if not file:
                note("Talk for ten seconds, about anything, with nobody else speaking.")
            enrolment.enrol(models, kept, source, name)


@voices.command()
@with_memory(create=True, lazily=True)
def rename(
    destination: Destination,
    voice: VoiceName,
    name: str,
    scope: ScopeName = DEFAULT_SCOPE,
    profile: ProfileFolder = None,
    as_json: AsJson = False,
) -> None:
    """Name a voice, in all that it has said and will say. An empty name removes it."""
    with _editing(destination, scope, profile, as_json) as kept:
        kept.rename(_find(kept, voice), name)


@voices.command()
@with_memory(create=True, lazily=True)
def merge(
    destination: Destination,
    voice: VoiceName,
    into: VoiceName,
    scope: ScopeName = DEFAULT_SCOPE,
    profile: ProfileFolder = None,
    as_json: AsJson = False,
) -> None:
    """Say that VOICE is the same person as INTO. An empty INTO undoes that."""
    with _editing(destination, scope, profile, as_json) as kept:
        kept.merge(_find(kept, voice), into and _find(kept, into))


@voices.command()
@with_memory(create=True, lazily=True)
def correct(
    destination: Destination,
    external_id: Annotated[str, typer.Argument(help="The utterance's, as quoth records --json shows it.")],
    voice: Annotated[str, typer.Argument(help='A voice\'s id or name, or "unknown".')],
    scope: ScopeName = DEFAULT_SCOPE,
    profile: ProfileFolder = None,
    as_json: AsJson = False,
) -> None:
    """Say who really spoke one utterance. The voiceprints learn from it."""
    with _editing(destination, scope, profile, as_json) as kept:
        from quoth_edge.events import UNKNOWN

        kept.correct(external_id, voice if voice == UNKNOWN else _find(kept, voice))


@voices.command()
def forget(
    voice: VoiceName, scope: ScopeName = DEFAULT_SCOPE, profile: ProfileFolder = None, as_json: AsJson = False
) -> None:
    """Erase a voiceprint. What the voice said stays, and if it speaks again it is a stranger."""
    with edge_package():
        kept = open_profile(scope, profile)
        kept.forget(_find(kept, voice))
        _show(kept, as_json)


@voices.command()
def failures(
    discard: Annotated[bool, typer.Option("--discard", help="Erase their audio.")] = False,
    scope: ScopeName = DEFAULT_SCOPE,
    profile: ProfileFolder = None,
    as_json: AsJson = False,
) -> None:
    """List the speech that could not be recognised, which quoth listen --retry tries again."""
    with edge_package():
        kept = open_profile(scope, profile)
    found = kept.failures()
    show(found, ("id", "time", "seconds", "message"), as_json, if_none="No speech is held after a failure.")
    if discard and found:
        note(f"Erased {counted(kept.discard(failure.id for failure in found), 'segment')}.")


@contextlib.contextmanager
def _editing(destination: Destination, scope: str, folder: Path | None, as_json: bool) -> Iterator["Profile"]:
    with edge_package():
        profile = open_profile(scope, folder)
    with sending(profile, destination):
        yield profile
    _show(profile, as_json)


def _find(profile: "Profile", wanted: str) -> str:
    known = profile.voices()
    if any(wanted in (voice.id, *voice.merged_ids) for voice in known):
        return wanted
    named = [voice.id for voice in known if (voice.name or "").casefold() == wanted.strip().casefold() != ""]
    if len(named) > 1:
        raise invalid(f"{' and '.join(named)} are both called {wanted!r}; give the id")
    if not named:
        raise for_reason("NOT_FOUND", f"this device knows no voice {wanted!r} in {profile.scope!r}; see quoth voices")
    return named[0]


def _show(profile: "Profile", as_json: bool) -> None:
    columns = ("id", "name", "owner", "last_heard", "merged_ids")
    show(profile.voices(), columns, as_json, if_none=f"This device knows no voices in the scope {profile.scope!r}.")
