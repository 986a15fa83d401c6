"""A voice profile: the folder in which a device keeps one scope's voices, outbox and unrecognised speech."""

import os
from collections.abc import Iterable
from pathlib import Path

from quoth import Memory, Outbox
from quoth._convert.fields import as_list
from quoth.errors import invalid
from quoth_edge.events import UNKNOWN, Failure
from quoth_edge.finished_segments import FinishedSegments
from quoth_edge.pending_audio import PendingAudio
from quoth_edge.speakers.identification import new_voice_id
from quoth_edge.voice_store import MergeTransfer, Voice, VoiceStore

VOICES_FILE = "voices.db"

_MAX_NAME_LENGTH = 256
_SPEAKER_EDIT_ACTIONS = ("name", "merge", "owner")


class Profile:
    """Everything that a device keeps for one scope, and the edits that a user can make to its speakers.

    Threads and processes may share a profile. Each edit works offline, and reaches the server through the outbox.
    Wherever a method takes a `voice`, that is a voice's id.
    """

    def __init__(self, folder: str | os.PathLike[str], scope: str) -> None:
        """Open the profile in a folder, creating it if need be. A folder that belongs to another scope is refused."""
        self.folder = Path(folder).expanduser()
        self.scope = scope
        self.outbox = Outbox(self.folder / "outbox.db")
        self.writes = self.outbox.scope(scope)
        """Queues writes to the scope in the outbox."""

        self.voice_store = VoiceStore(self.folder / VOICES_FILE)
        saved_scope = self.voice_store.claim_scope(scope)
        if saved_scope != scope:
            advice = f"give {scope!r} another folder"
            raise invalid(f"the profile in {self.folder} is for the scope {saved_scope!r}; {advice}")

        self.pending_audio = PendingAudio(self.folder / "held.db")
        self.finished_segments = FinishedSegments(self.folder / "heard.db")

    def voices(self) -> list[Voice]:
        """Return the people who have a voiceprint: the owner first, then the most recently heard."""
        return self.voice_store.list_voices()

    def label(self, speaker: str) -> str:
        """Return what to call a speaker, after merges: their name, or else their id."""
        person_id, name = self.voice_store.resolve(speaker)
        return name or person_id

    def rename(self, voice: str, name: str | None) -> None:
        """Give a voice a name. An empty name or None removes its name."""
        person_id = self._person_id(voice)
        name = normalise_name(name)
        self.writes.name_speaker(person_id, name)
        self.voice_store.rename(person_id, name)

    def introduce(self, name: str) -> str:
        """Add a new person by name, and return their id. They have no voiceprint until `correct` gives them speech."""
        if not normalise_name(name):
            raise invalid("give the new speaker's name")
        voice_id = new_voice_id()
        self.rename(voice_id, name)
        return voice_id

    def merge(self, voice: str, into: str | None) -> None:
        """Record that one voice is the same person as another, or undo its merge if `into` is None.

        The remaining voice takes over the ownership, and the name if it has none. Undoing the merge takes those back.
        The voiceprints stay apart, since one person can sound two ways.
        """
        self._person_id(voice)  # Raises for UNKNOWN.
        target_id = self._person_id(into) if into else None
        name = self.voice_store.names().get(voice)
        is_owner = self.voice_store.owner() == voice

        self.voice_store.merge(voice, target_id)
        self.writes.merge_speakers(voice, target_id)
        self._undo_merge_transfer(voice)

        if target_id:
            target_is_unnamed = self.label(target_id) == target_id
            transfer = MergeTransfer(target_id, name if target_is_unnamed else None, is_owner)
            self._apply_merge_transfer(voice, transfer)

    def set_owner(self, voice: str | None) -> None:
        """Make a voice the scope's owner, or leave the scope without one if `voice` is None."""
        person_id = self._person_id(voice) if voice else None
        self.writes.set_owner(person_id)
        self.voice_store.set_owner(person_id)

    def forget(self, voice: str) -> None:
        """Erase a voiceprint. What the voice said stays, and if it speaks again it is a stranger."""
        self.voice_store.forget(self._person_id(voice))

    def correct(self, external_id: str, speaker: str) -> None:
        """Change the speaker of one utterance, and move its voiceprint from the old voice to the new one."""
        if not speaker:
            raise invalid(f"name the speaker, or give {UNKNOWN!r}")
        self.writes.correct_speaker(external_id, speaker)
        if speaker == UNKNOWN:
            self.voice_store.block_utterances([external_id])
        else:
            self.voice_store.reassign(external_id, speaker)

    def delete(self, record_ids: Iterable[str] = (), external_ids: Iterable[str] = ()) -> None:
        """Delete records. Those given by external id also have their voiceprints erased."""
        external_ids = as_list(external_ids)
        self.writes.delete(record_ids, external_ids=external_ids)
        self.voice_store.block_utterances(external_ids)

    def sync(self, memory: Memory) -> None:
        """Replace this device's names, merges and owner with the server's.

        Nothing changes until the server has accepted every edit made here, so that none of those is lost.
        """
        edit_count = self.voice_store.edit_count()
        if self._has_unsent_edits():
            return
        speakers = memory.scope(self.scope).speakers()
        if self._has_unsent_edits():  # An edit may have been made during the call.
            return
        self.voice_store.replace_speakers(speakers, edit_count)

    def failures(self) -> list[Failure]:
        """Return the speech that could not be recognised."""
        return self.pending_audio.failures()

    def retry(self) -> int:
        """Queue the failed speech again, for a pipeline that is listening or the next. Return how many segments."""
        return self.pending_audio.retry_failures()

    def discard(self, failure_ids: Iterable[int]) -> int:
        """Erase the audio of failed speech, and return how many segments were erased."""
        return self.pending_audio.remove(failure_ids)

    def _person_id(self, voice_id: str) -> str:
        """Return the id of the voice that this one is merged into, or its own. UNKNOWN is refused."""
        if voice_id == UNKNOWN:
            raise invalid(f"{UNKNOWN!r} is not one person's voice; correct the speaker of each utterance instead")
        person_id, _ = self.voice_store.resolve(voice_id)
        return person_id

    def _apply_merge_transfer(self, voice_id: str, transfer: MergeTransfer) -> None:
        """Pass a merged voice's name and ownership on, and record that so that it can be undone."""
        self.voice_store.save_transfer(voice_id, transfer)
        if transfer.owner:
            self.set_owner(transfer.recipient_id)
        if transfer.name:
            self.rename(transfer.recipient_id, transfer.name)

    def _undo_merge_transfer(self, voice_id: str) -> None:
        """Take back the name and ownership that this voice's last merge passed on, unless they have changed since."""
        transfer = self.voice_store.pop_transfer(voice_id)
        if not transfer:
            return
        if transfer.name and self.voice_store.names().get(transfer.recipient_id) == transfer.name:
            self.rename(transfer.recipient_id, None)
        if transfer.owner and self.voice_store.owner() == self._person_id(transfer.recipient_id):
            self.set_owner(voice_id)

    def _has_unsent_edits(self) -> bool:
        entries = (*self.outbox.pending(), *self.outbox.rejected())
        return any(entry.action in _SPEAKER_EDIT_ACTIONS for entry in entries)


def normalise_name(name: str | None) -> str | None:
    """Return a speaker's name with its white space tidied, or None if it is empty.

    A name that the server would refuse is refused now, while the user is there to see the error.
    """
    name = " ".join((name or "").split())
    if len(name) > _MAX_NAME_LENGTH or any(ord(character) < 32 for character in name):
        raise invalid(f"a name has at most {_MAX_NAME_LENGTH} characters, and no control characters")
    return name or None
