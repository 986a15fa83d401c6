"""`quoth voices`: the voices that this device knows, and the speech that it could not recognise.

An edit is made in the profile and reaches the server through the outbox, so it also works while the server is down.
"""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from quoth.errors import NotFoundError, PermissionDeniedError, QuothError, for_reason, invalid
from quoth.memory import Memory
from quoth_cli.destination import Destination, with_destination
from quoth_cli.options import DEFAULT_SCOPE, AsJson, ScopeName, add_command_group
from quoth_cli.output import format_count, print_items, print_note
from quoth_cli.voice.delivery import sending_writes
from quoth_cli.voice.options import (
    AudioFile,
    BundleFolder,
    MicrophoneName,
    ProfileFolder,
    load_models,
    needs_edge_extra,
)
from quoth_cli.voice.profile_folders import open_existing_profile, open_profile

if TYPE_CHECKING:
    from quoth_edge.profile import Profile

VoiceIdOrName = Annotated[str, typer.Argument(help="A voice's id, or its name.")]

app = typer.Typer()
voices_group = add_command_group(app, "voices", "Enrol, name, merge and forget the voices that this device knows.")


@voices_group.command("list")
@with_destination()
def list_voices(
    _: Destination, scope: ScopeName = DEFAULT_SCOPE, folder: ProfileFolder = None, as_json: AsJson = False
) -> None:
    """List the voices that have a voiceprint here."""
    _print_voices(open_existing_profile(scope, folder), scope, as_json)


@voices_group.command("enrol")
@with_destination(create=True)
def enrol_owner(
    destination: Destination,
    name: Annotated[str | None, typer.Argument(help="What to call the owner.")] = None,
    file: AudioFile = None,
    microphone: MicrophoneName = None,
    bundle: BundleFolder = None,
    scope: ScopeName = DEFAULT_SCOPE,
    folder: ProfileFolder = None,
    as_json: AsJson = False,
) -> None:
    """Learn the owner's voice from ten seconds of their speech. What they say is not kept."""
    with needs_edge_extra():
        from quoth_edge import enrolment
        from quoth_edge.desktop.files import FileSource
        from quoth_edge.desktop.microphone import DesktopMicrophone
        from quoth_edge.microphone import LiveSource

        source = FileSource(file) if file else LiveSource(DesktopMicrophone(microphone))
        with (
            load_models(bundle, device="cpu") as models,
            _edit_profile(destination, scope, folder, as_json, capturing=True) as (profile, _),
        ):
            if not file:
                print_note("Talk for ten seconds, about anything, with nobody else speaking.")
            enrolment.enrol(models, profile, source, name)


@voices_group.command("rename")
@with_destination(create=True)
def rename_voice(
    destination: Destination,
    voice: VoiceIdOrName,
    name: str,
    scope: ScopeName = DEFAULT_SCOPE,
    folder: ProfileFolder = None,
    as_json: AsJson = False,
) -> None:
    """Name a voice, in all that it has said and will say. An empty name removes it."""
    with _edit_profile(destination, scope, folder, as_json) as (profile, _):
        profile.rename(_find_voice_id(profile, voice), name)


@voices_group.command("merge")
@with_destination(create=True)
def merge_voices(
    destination: Destination,
    voice: VoiceIdOrName,
    into: VoiceIdOrName,
    scope: ScopeName = DEFAULT_SCOPE,
    folder: ProfileFolder = None,
    as_json: AsJson = False,
) -> None:
    """Say that VOICE is the same person as INTO. An empty INTO undoes that."""
    with _edit_profile(destination, scope, folder, as_json) as (profile, _):
        voice_id = _find_voice_id(profile, voice)
        into_id = _find_voice_id(profile, into) if into else None
        profile.merge(voice_id, into_id)


@voices_group.command("correct")
@with_destination(create=True)
def correct_utterance(
    destination: Destination,
    external_id: Annotated[str, typer.Argument(help="The utterance's external id, from quoth records --json.")],
    voice: Annotated[str, typer.Argument(help='A voice\'s id or name, or "unknown".')],
    new: Annotated[bool, typer.Option("--new", help="VOICE is the name of someone new.")] = False,
    scope: ScopeName = DEFAULT_SCOPE,
    folder: ProfileFolder = None,
    as_json: AsJson = False,
) -> None:
    """Say who really spoke one utterance. The voiceprints learn from it."""
    with _edit_profile(destination, scope, folder, as_json) as (profile, memory):
        from quoth_edge.events import UNKNOWN

        if memory:
            _check_utterance_is_stored(memory, scope, external_id)

        if new:
            voice_id = profile.introduce(voice)
        elif voice == UNKNOWN:
            voice_id = UNKNOWN
        else:
            voice_id = _find_voice_id(profile, voice)
        profile.correct(external_id, voice_id)


@voices_group.command("forget")
@with_destination()
def forget_voice(
    _: Destination,
    voice: VoiceIdOrName,
    scope: ScopeName = DEFAULT_SCOPE,
    folder: ProfileFolder = None,
    as_json: AsJson = False,
) -> None:
    """Erase a voiceprint. What the voice said stays, and if it speaks again it is a stranger."""
    profile = open_existing_profile(scope, folder)
    if profile is None:
        raise _unknown_voice_error(voice, scope)

    profile.forget(_find_voice_id(profile, voice))
    _print_voices(profile, scope, as_json)


@voices_group.command("failures")
@with_destination()
def list_failures(
    _: Destination,
    discard: Annotated[bool, typer.Option("--discard", help="Erase their audio.")] = False,
    scope: ScopeName = DEFAULT_SCOPE,
    folder: ProfileFolder = None,
    as_json: AsJson = False,
) -> None:
    """List the speech that could not be recognised, which quoth listen --retry tries again."""
    profile = open_existing_profile(scope, folder)
    failures = profile.failures() if profile else []
    print_items(failures, ("id", "time", "seconds", "message"), as_json, if_empty="No speech is held after a failure.")

    if discard and profile and failures:
        erased_count = profile.discard(failure.id for failure in failures)
        print_note(f"Erased {format_count(erased_count, 'segment')}.")


@contextlib.contextmanager
def _edit_profile(
    destination: Destination, scope: str, folder: Path | None, as_json: bool, *, capturing: bool = False
) -> Iterator[tuple["Profile", Memory | None]]:
    """Open a profile for the block to edit, then send the edits and list the voices.

    It yields the profile, and the memory or None as `sending_writes` does.
    """
    with needs_edge_extra():
        profile = open_profile(scope, folder)
    with sending_writes(profile, destination, capturing=capturing) as memory:
        yield profile, memory
    _print_voices(profile, scope, as_json)


def _check_utterance_is_stored(memory: Memory, scope: str, external_id: str) -> None:
    try:
        memory.scope(scope).get(external_id=external_id)
    except PermissionDeniedError:
        pass  # A key that only writes cannot look.
    except NotFoundError:
        message = f"no utterance in {scope!r} has the external id {external_id!r}; see quoth records --json"
        raise for_reason("NOT_FOUND", message) from None


def _find_voice_id(profile: "Profile", id_or_name: str) -> str:
    """Return the id of the one voice that has this id, or this name in any case.

    A voice that was forgotten keeps its id and name. If it shares the name with one that has a voiceprint, that wins.
    """
    names_by_id = profile.voice_store.names()
    if id_or_name in names_by_id:
        return id_or_name

    wanted_name = id_or_name.strip().casefold()
    named_ids = [voice_id for voice_id, name in names_by_id.items() if name and name.casefold() == wanted_name]
    ids_with_voiceprint = [voice.id for voice in profile.voices() if voice.id in named_ids]
    candidate_ids = ids_with_voiceprint or named_ids

    if len(candidate_ids) > 1:
        raise invalid(f"{' and '.join(candidate_ids)} are both called {id_or_name!r}; give the id")
    if not candidate_ids:
        raise _unknown_voice_error(id_or_name, profile.scope)
    return candidate_ids[0]


def _unknown_voice_error(id_or_name: str, scope: str) -> QuothError:
    return for_reason("NOT_FOUND", f"this device knows no voice {id_or_name!r} in {scope!r}; see quoth voices")


def _print_voices(profile: "Profile | None", scope: str, as_json: bool) -> None:
    voices = profile.voices() if profile else []
    columns = ("id", "name", "owner", "last_heard", "merged_ids")
    print_items(voices, columns, as_json, if_empty=f"This device knows no voices in the scope {scope!r}.")
