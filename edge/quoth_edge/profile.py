"""All that a device keeps for one scope: its voices, its outbox and any held speech."""

import os
from collections.abc import Iterable
from pathlib import Path

from quoth import Memory, Outbox
from quoth._convert.fields import as_list
from quoth.errors import invalid
from quoth_edge.events import UNKNOWN, Failure
from quoth_edge.pending_audio import Held
from quoth_edge.progress import Heard
from quoth_edge.speakers.labelling import new_id
from quoth_edge.voices import Loan, Voice, Voices

VOICES_FILE = "voices.db"

_LONGEST_NAME = 256


class Profile:
    """Threads and processes may share one. Each edit works offline, and reaches the server through the outbox."""

    def __init__(self, folder: str | os.PathLike[str], scope: str) -> None:
        self.folder, self.scope = Path(folder).expanduser(), scope
        self.outbox = Outbox(self.folder / "outbox.db")
        self.writes = self.outbox.scope(scope)
        self.prints = Voices(self.folder / VOICES_FILE)
        if (own := self.prints.claim(scope)) != scope:
            raise invalid(f"the profile in {self.folder} is for the scope {own!r}; give {scope!r} another folder")
        self.held = Held(self.folder / "held.db")
        self.heard = Heard(self.folder / "heard.db")

    def voices(self) -> list[Voice]:
        return self.prints.listed()

    def label(self, speaker: str) -> str:
        """What to call a speaker, after merges."""
        person, name = self.prints.person(speaker)
        return name or person

    def rename(self, voice: str, name: str | None) -> None:
        """An empty name removes it."""
        person, name = self._person(voice), check_name(name)
        self.writes.name_speaker(person, name)
        self.prints.rename(person, name)

    def introduce(self, name: str) -> str:
        """Give an id to someone new, who has no voiceprint until an utterance is corrected to them."""
        if not check_name(name):
            raise invalid("give the new speaker's name")
        self.rename(voice := new_id(), name)
        return voice

    def merge(self, voice: str, into: str | None) -> None:
        """None undoes a merge. The voiceprints stay apart, since one person can sound two ways."""
        self._person(voice)
        into = self._person(into) if into else None
        name, owner = self.prints.names().get(voice), self.prints.owner() == voice
        self.prints.merge(voice, into)
        self.writes.merge_speakers(voice, into)
        if loan := self.prints.end_loan(voice):
            if loan.name and self.prints.names().get(loan.borrower) == loan.name:
                self.rename(loan.borrower, None)
            if loan.owner and self.prints.owner() == self._person(loan.borrower):
                self.set_owner(voice)
        if into:
            loan = Loan(into, name if self.label(into) == into else None, owner)
            self.prints.lend(voice, loan)
            if loan.owner:
                self.set_owner(into)
            if loan.name:
                self.rename(into, loan.name)

    def set_owner(self, voice: str | None) -> None:
        person = self._person(voice) if voice else None
        self.writes.set_owner(person)
        self.prints.set_owner(person)

    def forget(self, voice: str) -> None:
        """Erase a voiceprint. What the voice said stays, and if it speaks again it is a stranger."""
        self.prints.forget(self._person(voice))

    def correct(self, external_id: str, speaker: str) -> None:
        """Say who really spoke one utterance. Both voices learn from it."""
        if not speaker:
            raise invalid(f"name the speaker, or give {UNKNOWN!r}")
        self.writes.correct_speaker(external_id, speaker)
        if speaker == UNKNOWN:
            self.prints.bar([external_id])
        else:
            self.prints.reassign(external_id, speaker)

    def delete(self, record_ids: Iterable[str] = (), external_ids: Iterable[str] = ()) -> None:
        """By external id, it also erases what the voiceprints took from those utterances."""
        external_ids = as_list(external_ids)
        self.writes.delete(record_ids, external_ids=external_ids)
        self.prints.bar(external_ids)

    def sync(self, memory: Memory) -> None:
        """Take the server's names, merges and owner, removals too, once it has accepted every edit made here."""
        edits = self.prints.edits()
        if not self._has_unsent_edits():
            speakers = memory.scope(self.scope).speakers()
            if not self._has_unsent_edits():
                self.prints.adopt(speakers, edits)

    def failures(self) -> list[Failure]:
        return self.held.failures()

    def retry(self) -> int:
        """Let a pipeline that is listening, or the next, try the failed speech again. Returns how many there were."""
        return self.held.retry()

    def discard(self, failure_ids: Iterable[int]) -> int:
        """Erase failed speech."""
        return self.held.remove(failure_ids)

    def _person(self, voice: str) -> str:
        if voice == UNKNOWN:
            raise invalid(f"{UNKNOWN!r} is not one person's voice; correct the speaker of each utterance instead")
        return self.prints.person(voice)[0]

    def _has_unsent_edits(self) -> bool:
        entries = (*self.outbox.pending(), *self.outbox.rejected())
        return any(entry.action in ("name", "merge", "owner") for entry in entries)


def check_name(name: str | None) -> str | None:
    """What the server would refuse is refused now, while someone is there to hear of it."""
    name = " ".join((name or "").split())
    if len(name) > _LONGEST_NAME or any(ord(character) < 32 for character in name):
        raise invalid(f"a name has at most {_LONGEST_NAME} characters, and no control characters")
    return name or None
