"""quoth voices."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from quoth.errors import NotFoundError, PermissionDeniedError, QuothError, for_reason, invalid
from quoth.memory import Memory
from quoth_cli.device import ProfileFolder
from quoth_cli.options import DEFAULT_SCOPE, AsJson, Destination, ScopeName, group, with_memory
from quoth_cli.output import counted, note, show
from quoth_cli.voice.options import (
    AudioFile,
    BundleFolder,
    MicrophoneName,
    edge_package,
    existing_profile,
    load_models,
    open_profile,
    sending,
)

if TYPE_CHECKING:
    from quoth_edge.profile import Profile

app = typer.Typer()
voices = group(app, "voices", "Enrol, name, merge and forget the voices that this device knows.")

VoiceName = Annotated[str, typer.Argument(help="A voice's id, or its name.")]


@voices.command("list")
@with_memory(lazily=True)
def list_(
    _: Destination, scope: ScopeName = DEFAULT_SCOPE, profile: ProfileFolder = None, as_json: AsJson = False
) -> None:
    """List the voices that have a voiceprint here."""
    _show(existing_profile(scope, profile), scope, as_json)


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
        with (
            load_models(bundle, None, None, "cpu") as models,
            _editing(destination, scope, profile, as_json, capturing=True) as (kept, _),
        ):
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
    with _editing(destination, scope, profile, as_json) as (kept, _):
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
    with _editing(destination, scope, profile, as_json) as (kept, _):
        kept.merge(_find(kept, voice), into and _find(kept, into))


@voices.command()
@with_memory(create=True, lazily=True)
def correct(
    destination: Destination,
    external_id: Annotated[str, typer.Argument(help="The utterance's, as quoth records --json shows it.")],
    voice: Annotated[str, typer.Argument(help='A voice\'s id or name, or "unknown".')],
    new: Annotated[bool, typer.Option("--new", help="VOICE is the name of someone new.")] = False,
    scope: ScopeName = DEFAULT_SCOPE,
    profile: ProfileFolder = None,
    as_json: AsJson = False,
) -> None:
    """Say who really spoke one utterance. The voiceprints learn from it."""
    with _editing(destination, scope, profile, as_json) as (kept, memory):
        from quoth_edge.events import UNKNOWN

        if memory:
            _check_stored(memory, scope, external_id)
        kept.correct(external_id, kept.introduce(voice) if new else voice if voice == UNKNOWN else _find(kept, voice))


@voices.command()
@with_memory(lazily=True)
def forget(
    _: Destination,
    voice: VoiceName,
    scope: ScopeName = DEFAULT_SCOPE,
    profile: ProfileFolder = None,
    as_json: AsJson = False,
) -> None:
    """Erase a voiceprint. What the voice said stays, and if it speaks again it is a stranger."""
    if not (kept := existing_profile(scope, profile)):
        raise _no_voice(voice, scope)
    kept.forget(_find(kept, voice))
    _show(kept, scope, as_json)


@voices.command()
@with_memory(lazily=True)
def failures(
    _: Destination,
    discard: Annotated[bool, typer.Option("--discard", help="Erase their audio.")] = False,
    scope: ScopeName = DEFAULT_SCOPE,
    profile: ProfileFolder = None,
    as_json: AsJson = False,
) -> None:
    """List the speech that could not be recognised, which quoth listen --retry tries again."""
    kept = existing_profile(scope, profile)
    found = kept.failures() if kept else []
    show(found, ("id", "time", "seconds", "message"), as_json, if_none="No speech is held after a failure.")
    if discard and kept and found:
        note(f"Erased {counted(kept.discard(failure.id for failure in found), 'segment')}.")


@contextlib.contextmanager
def _editing(
    destination: Destination, scope: str, folder: Path | None, as_json: bool, *, capturing: bool = False
) -> Iterator[tuple["Profile", Memory | None]]:
    with edge_package():
        profile = open_profile(scope, folder)
    with sending(profile, destination, capturing=capturing) as memory:
        yield profile, memory
    _show(profile, scope, as_json)


def _check_stored(memory: Memory, scope: str, external_id: str) -> None:
    try:
        with contextlib.suppress(PermissionDeniedError):  # A key that only writes cannot look.
            memory.scope(scope).get(external_id=external_id)
    except NotFoundError:
        message = f"no utterance in {scope!r} has the external id {external_id!r}; see quoth records --json"
        raise for_reason("NOT_FOUND", message) from None


def _find(profile: "Profile", wanted: str) -> str:
    """A voice that was forgotten keeps its id and name, but one with a voiceprint has the first claim to a name."""
    names = profile.prints.names()
    if wanted in names:
        return wanted
    named = [voice for voice, name in names.items() if name and name.casefold() == wanted.strip().casefold()]
    named = [voice.id for voice in profile.voices() if voice.id in named] or named
    if len(named) > 1:
        raise invalid(f"{' and '.join(named)} are both called {wanted!r}; give the id")
    if not named:
        raise _no_voice(wanted, profile.scope)
    return named[0]


def _no_voice(wanted: str, scope: str) -> QuothError:
    return for_reason("NOT_FOUND", f"this device knows no voice {wanted!r} in {scope!r}; see quoth voices")


def _show(profile: "Profile | None", scope: str, as_json: bool) -> None:
    columns, known = ("id", "name", "owner", "last_heard", "merged_ids"), profile.voices() if profile else []
    show(known, columns, as_json, if_none=f"This device knows no voices in the scope {scope!r}.")
