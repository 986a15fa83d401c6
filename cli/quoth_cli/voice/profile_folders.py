"""Finding and opening profiles: the folders in which this device keeps a scope's voiceprints, outbox and audio."""

import contextlib
import hashlib
import re
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from quoth._local_file import LocalLock
from quoth.errors import for_reason
from quoth_cli.voice.options import needs_edge_extra

if TYPE_CHECKING:
    from quoth_edge.profile import Profile

_SCRATCH_PREFIX = "dry-run-"
_SCRATCH_LOCK_SECONDS = 1


def profile_folder(scope: str, folder: Path | None) -> Path:
    """Return the folder that --profile named, or else the scope's default one.

    The default is outside the data folder, so that no copy of a server's data holds a voiceprint.
    """
    if folder:
        return folder
    readable_name = re.sub(r"[^A-Za-z0-9]+", "-", scope)[:40]
    digest = hashlib.sha256(scope.encode(errors="replace")).hexdigest()[:8]
    return Path(typer.get_app_dir("quoth"), "voice", f"{readable_name}-{digest}")


def is_profile(folder: Path) -> bool:
    """Return whether a folder holds a profile. This does not need the `edge` extra."""
    return (folder.expanduser() / "voices.db").exists()


def open_profile(scope: str, folder: Path | None) -> "Profile":
    """Open a scope's profile, and create it if need be."""
    from quoth_edge.profile import Profile

    folder = profile_folder(scope, folder).expanduser()
    _remove_abandoned_scratch_profiles(folder)
    return Profile(folder, scope)


def open_existing_profile(scope: str, folder: Path | None) -> "Profile | None":
    """Open a scope's profile, or return None if it has none."""
    folder = profile_folder(scope, folder).expanduser()
    _remove_abandoned_scratch_profiles(folder)
    if not is_profile(folder):
        return None
    with needs_edge_extra():
        return open_profile(scope, folder)


@contextlib.contextmanager
def open_scratch_profile(scope: str, folder: Path | None) -> Iterator["Profile"]:
    """Open a temporary profile for a dry run, which starts with the real profile's voices and teaches it nothing.

    It is made inside the real profile's folder, because voiceprints are kept nowhere else.
    """
    real_profile = open_existing_profile(scope, folder)
    folder = profile_folder(scope, folder).expanduser()
    with contextlib.ExitStack() as stack:
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            scratch_folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix=_SCRATCH_PREFIX, dir=folder)))
            stack.enter_context(LocalLock(scratch_folder / "lock").try_acquire(_SCRATCH_LOCK_SECONDS))
            if real_profile:
                shutil.copy(real_profile.voice_store.path, scratch_folder)
        except OSError as error:
            raise for_reason("LOCAL_FILE", f"cannot use {folder}: {error.strerror}") from None
        yield open_profile(scope, scratch_folder)


def unlearn_utterances(folder: Path, external_ids: Sequence[str]) -> None:
    """Erase what the voiceprints in a profile's folder learnt from these utterances, whatever the profile's scope."""
    with needs_edge_extra():
        from quoth_edge.profile import VOICES_FILE
        from quoth_edge.voice_store import VoiceStore

    VoiceStore(folder / VOICES_FILE).unlearn(external_ids)


def _remove_abandoned_scratch_profiles(folder: Path) -> None:
    """Erase the scratch profiles of dry runs that were killed. A run that is alive holds its profile's lock."""
    for lock_file in list(folder.glob(f"{_SCRATCH_PREFIX}*/lock")):
        if not LocalLock(lock_file).is_held():
            shutil.rmtree(lock_file.parent, ignore_errors=True)
