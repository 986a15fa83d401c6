"""Scopes and their change log.

Who is who in a scope. Records keep the speaker as written; all of this applies when they are read.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import NamedTuple

from quoth_server.domain.errors import invalid


class Scope(NamedTuple):
    """A scope's row at one moment. The store gives one only for a Grant or a leased job."""

    id: int
    name: str
    revision: int
    last_seq: int
    record_count: int
    log_floor: int
    """The log holds every change after this revision."""
    created: int
    last_claim: int
    model_id: int
    """The database's active embedder at that moment."""
    predicates: str
    """The tenant's own, as stored."""
    tenant_id: int = 0
    stored_bytes: int = 0
    retention_days: int = 0
    hooked: bool = False
    """Its tenant has a webhook."""
    ranker: str = ""
    """The tenant's own, as stored."""
    last_stamp: int = 0
    """Counts the changes to its records' standings, most of which are not in the log."""
    consolidated_seq: int = 0
    consolidated_claim: int = 0


class ChangeKind(IntEnum):
    STORED = 1
    INDEXED = 2
    ERASED = 3
    SPEAKERS = 4
    SCOPE_DELETED = 5
    FACTS = 6
    """Its `seqs` are of claims that were erased or given vectors. New claims are not listed."""
    MARKED = 7
    SUMMARIES = 8


class Change(NamedTuple):
    revision: int
    kind: ChangeKind
    seqs: list[int]
    record_ids: list[str]
    time: int


@dataclass(frozen=True, slots=True)
class Speaker:
    """What a user has said about one speaker id."""

    id: str
    name: str = ""
    aliases: tuple[str, ...] = ()
    merged_into: str = ""
    owner: bool = False


@dataclass(frozen=True, slots=True)
class SpeakerMap:
    speakers: Mapping[str, Speaker] = field(default_factory=dict)
    corrections: Mapping[int, str] = field(default_factory=dict)
    """The right speaker of single records, by sequence number."""

    def resolve(self, speaker: str) -> str:
        """The id that remains after all merges."""
        while (known := self.speakers.get(speaker)) and known.merged_into:
            speaker = known.merged_into
        return speaker

    def attribute(self, seq: int, written: str) -> tuple[str, str]:
        """The id and the name of whoever said a record."""
        speaker = self.resolve(self.corrections.get(seq, written))
        return speaker, self.name(speaker)

    def name(self, speaker: str) -> str:
        known = self.speakers.get(speaker)
        return known.name if known and known.name else speaker

    @property
    def owner(self) -> str:
        return next((self.resolve(speaker.id) for speaker in self.speakers.values() if speaker.owner), "")

    def people(self, written: Iterable[str]) -> dict[str, list[Speaker]]:
        """Each remaining id with all its ids, its own first, given the ids that records carry."""
        people: dict[str, list[Speaker]] = {}
        for speaker in filter(None, dict.fromkeys([*written, *self.speakers, *self.corrections.values()])):
            remaining = self.resolve(speaker)
            ids = people.setdefault(remaining, [self._entry(remaining)])
            if speaker != remaining:
                ids.append(self._entry(speaker))
        return people

    def meant_by(self, wanted: Iterable[str], written: Iterable[str]) -> set[str]:
        """Every id of the people whom `wanted` names by id, name or alias, in any letter case."""
        folded = {name.casefold() for name in wanted}
        return {
            speaker.id
            for ids in self.people(written).values()
            if any(name.casefold() in folded for name in names_of(ids))
            for speaker in ids
        }

    def named(self, speaker: str, name: str) -> list[Speaker]:
        """Like the edits below, it returns the entries to save."""
        return [replace(self._entry(self.resolve(speaker)), name=name)]

    def aliased(self, speaker: str, aliases: tuple[str, ...]) -> list[Speaker]:
        return [replace(self._entry(self.resolve(speaker)), aliases=aliases)]

    def merged(self, speaker: str, into: str) -> list[Speaker]:
        if into and self.resolve(into) == self.resolve(speaker):
            if speaker == self.resolve(speaker):
                raise invalid("a speaker cannot be merged into itself, or into one that was merged into it")
            return []
        return [replace(self._entry(speaker), merged_into=into and self.resolve(into))]

    def owned_by(self, speaker: str) -> list[Speaker]:
        owner = self.resolve(speaker)
        former = [replace(known, owner=False) for known in self.speakers.values() if known.owner and known.id != owner]
        return [*former, replace(self._entry(owner), owner=True)] if owner else former

    def _entry(self, speaker: str) -> Speaker:
        return self.speakers.get(speaker) or Speaker(speaker)


def names_of(ids: Iterable[Speaker]) -> list[str]:
    """All that one person may be called."""
    return [name for speaker in ids for name in (speaker.id, speaker.name, *speaker.aliases) if name]
