"""When two subjects, or two values, are the same.

One scope's claims in memory, filed by subject, predicate and value.

They are filed under the speaker as written, so naming or merging speakers moves nothing. It is read and changed only
on the event loop.
"""

import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from quoth_server.domain.claims import Claim, Kind
from quoth_server.domain.record_state import Usage
from quoth_server.domain.scopes import SpeakerMap, names_of
from quoth_server.index import tokenizer, vectors
from quoth_server.models.interface import Floats
from quoth_server.store.claims import Embedded

USER = "user"
"""Whoever writes without a name. Once the scope has an owner, it is the owner."""
UNKNOWN = "unknown"
"""A voice that could not be told. It may be a different person each time."""

_ARTICLE = re.compile(r"^(?:the|an?|my|our) ")
_USERS = frozenset(("", USER, "human", "me", "i"))
_MACHINES = frozenset(("assistant", "system", "tool", "ai", "bot", "agent"))


def key(text: str) -> str:
    """Without case, accents, a leading article, or punctuation at the ends. "C++", "C#" and "-5" keep theirs."""
    folded = " ".join(tokenizer.fold(text if text.isascii() else unicodedata.normalize("NFKC", text)).split())
    return _ARTICLE.sub("", folded.strip(".,;:!?\"'“”‘’ ") or folded)


def is_machine(speaker: str) -> bool:
    return key(speaker) in _MACHINES


class Subjects:
    """Each subject has one key, that of its present name. Its other keys are its ids and aliases."""

    def __init__(self, roster: SpeakerMap) -> None:
        self._roster = roster
        self._names: dict[str, str] = {}
        self._mains: dict[str, str] = {}
        self._others: dict[str, list[str]] = {}
        people = sorted(roster.people(()).items())
        for person, ids in people:  # Ids first, so that nobody's alias takes over another's id.
            self._add(roster.name(person), (speaker.id for speaker in ids))
        for person, ids in people:
            self._add(roster.name(person), names_of(ids))
        if roster.owner:
            self._add(roster.name(roster.owner), [USER])

    def main(self, any_key: str) -> str:
        any_key = USER if any_key in _USERS else any_key
        return self._mains.get(any_key, any_key)

    def keys(self, main: str) -> list[str]:
        return self._others.get(main, [main])

    def speaker(self, claim: Claim) -> str:
        """The id of whoever spoke a claim's record, before merges."""
        return self._roster.corrections.get(claim.record_seq, claim.speaker)

    def filed_under(self, claim: Claim) -> str:
        """One of its subject's keys. It is empty if the claim counts for nobody, at least until a correction."""
        speaker = self.speaker(claim)
        if is_machine(speaker) or (not claim.subject and key(speaker) == UNKNOWN):
            return ""
        own = key(claim.subject or speaker)
        return USER if own in _USERS else own

    def name(self, written: str) -> str:
        main = self.main(key(written))
        return self._names.get(main) or (USER if main == USER else written)

    def _add(self, name: str, others: Iterable[str]) -> None:
        main = key(name)
        self._names.setdefault(main, name)
        for other in map(key, others):
            if other not in self._mains:
                self._mains[other] = main
                self._others.setdefault(main, []).append(other)


Shelf = dict[str, dict[str, dict[int, Claim]]]
"""By predicate, `value_key` and sequence number."""

_CLAIM_BYTES = 1_600  # The tuple, its strings and its places in the dicts.


def value_key(claim: Claim) -> str:
    """The same deed on two days is two episodes, and the same promise for two days is two commitments."""
    occasion = claim.since if claim.kind is Kind.EPISODE else claim.due
    return key(claim.value) if occasion is None else f"{key(claim.value)}\n{occasion}"


class ClaimIndex:
    def __init__(self, dimensions: int) -> None:
        self.last_seq = 0
        self.subjects = Subjects(SpeakerMap())
        self.by_seq: dict[int, Claim] = {}
        self.by_id: dict[str, Claim] = {}
        self.by_record: dict[int, dict[int, Claim]] = {}
        self.edits: dict[int, dict[int, Claim]] = {}
        """By the sequence number of their target."""
        self.mentions: dict[str, dict[int, Claim]] = {}
        """By the key of each name in their value."""
        self.by_subject: dict[str, Shelf] = {}
        self.places: dict[int, tuple[str, str]] = {}
        """The subject and `value_key` under which each claim is shelved."""
        self.uses: dict[int, Usage] = {}
        self.memo: dict[str, dict[tuple[str, ...], dict[Any, Any]]] = {}
        """What readers have worked out, by a subject's main key and some predicates, until a claim of those changes."""
        self._corrected: Collection[int] = ()
        self._vectors = vectors.Matrix(dimensions)
        self._seqs: NDArray[np.int64] = np.zeros(0, np.int64)  # Of each row of vectors.
        self._filed: NDArray[np.int64] = np.zeros(0, np.int64)  # The hash of the key that each is filed under.

    @property
    def nbytes(self) -> int:
        return len(self.by_seq) * _CLAIM_BYTES + self._vectors.nbytes

    def add(self, new: Sequence[Embedded], last_seq: int) -> None:
        self._seqs = np.append(self._seqs, np.array([claim.seq for claim, _ in new], np.int64))
        self._filed = np.pad(self._filed, (0, len(new)))
        self._vectors.grow(len(self._seqs))
        for claim, _ in new:
            self.by_seq[claim.seq] = self.by_id[claim.id] = claim
            for lists, name in self._listings(claim):
                lists.setdefault(name, {})[claim.seq] = claim
        self._file([claim for claim, _ in new if not claim.target])
        self._outdate(claim for claim, _ in new)
        self._set_vectors(new)
        self.last_seq = last_seq

    def refresh(self, seqs: Iterable[int], remaining: Sequence[Embedded]) -> None:
        """Of these claims, drop those that do not remain, and take the vectors of the rest."""
        gone = [self.by_seq.pop(seq) for seq in {*seqs} - {claim.seq for claim, _ in remaining} if seq in self.by_seq]
        for claim in gone:
            del self.by_id[claim.id]
            self.uses.pop(claim.seq, None)
            for lists, name in self._listings(claim):
                _remove(lists, name, claim.seq)
        self._outdate(gone)
        self._unfile([claim for claim in gone if not claim.target])
        blank = bytes(self._vectors.dimensions)
        self._set_vectors([*(Embedded(claim, blank) for claim in gone), *remaining])

    def attribute(self, roster: SpeakerMap) -> None:
        self.memo.clear()
        corrected = {*self._corrected, *roster.corrections}
        moved = [claim for seq in corrected for claim in self.by_record.get(seq, {}).values()]
        self._unfile(moved)
        self.subjects, self._corrected = Subjects(roster), roster.corrections
        self._file(moved)

    def cosines(self, query: Floats, subjects: Iterable[str] = ()) -> tuple[NDArray[np.int64], Floats]:
        """The sequence numbers of all claims, or of those of some subjects, and their cosines with a query."""
        keys = [hash(own) for main in subjects for own in self.subjects.keys(main)]
        rows = np.flatnonzero(np.isin(self._filed, keys) if keys else self._filed)
        return self._seqs[rows], self._vectors.cosines_of(rows, query)

    def _listings(self, claim: Claim) -> list[tuple[dict[Any, dict[int, Claim]], Any]]:
        if claim.target:
            return [(self.edits, claim.target)]
        named = [(self.mentions, name) for name in {*map(key, claim.entities)}]
        return [(self.by_record, claim.record_seq), *named] if claim.record_seq else [*named]

    def _outdate(self, claims: Iterable[Claim]) -> None:
        """An edit names no predicate, so it outdates all of its subject's."""
        for claim in claims if self.memo else ():
            if place := self.places.get(claim.target or claim.seq):
                own = self.memo.pop(main := self.subjects.main(place[0]), {})
                if not claim.target and (kept := {group: own[group] for group in own if claim.predicate not in group}):
                    self.memo[main] = kept

    def _file(self, claims: Sequence[Claim]) -> None:
        subjects = [self.subjects.filed_under(claim) for claim in claims]
        self._filed[self._rows(claims)] = list(map(hash, subjects))  # The empty string's hash is 0.
        for claim, subject in zip(claims, subjects, strict=True):
            if subject:
                values = self.by_subject.setdefault(subject, {}).setdefault(claim.predicate, {})
                _, value = self.places[claim.seq] = subject, value_key(claim)
                values.setdefault(value, {})[claim.seq] = claim

    def _unfile(self, claims: Sequence[Claim]) -> None:
        self._filed[self._rows(claims)] = 0
        for claim in claims:
            if claim.seq in self.places:
                subject, value = self.places.pop(claim.seq)
                _remove(self.by_subject[subject][claim.predicate], value, claim.seq)
                if not self.by_subject[subject][claim.predicate]:
                    _remove(self.by_subject, subject, claim.predicate)

    def _rows(self, claims: Iterable[Claim]) -> NDArray[np.intp]:
        return self._seqs.searchsorted(np.array([claim.seq for claim in claims], np.int64))

    def _set_vectors(self, claims: Sequence[Embedded]) -> None:
        if given := {claim: vector for claim, vector in claims if vector}:
            data = np.frombuffer(b"".join(given.values()), np.int8).reshape(len(given), -1)
            self._vectors.set(self._rows(given), data)


def _remove(outer: dict[Any, dict[Any, Any]], name: object, inner: object) -> None:
    del outer[name][inner]
    if not outer[name]:
        del outer[name]
