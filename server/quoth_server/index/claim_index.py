"""One scope's claims in memory, filed by subject, predicate and value.

Subjects and values are compared by their keys, which ignore differences such as letter case: see `match_key`. A claim
is filed under its speaker as written, so naming or merging speakers moves nothing.
"""

import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from quoth_server.domain.claims import Claim, ClaimAction, ClaimOrigin, FactKind, Frame
from quoth_server.domain.record_state import Usage
from quoth_server.domain.scopes import SpeakerMap, all_names
from quoth_server.index import tokenizer
from quoth_server.index.change_index import ChangeIndex, remove_nested
from quoth_server.index.frame_index import FrameIndex
from quoth_server.index.vectors import VectorMatrix
from quoth_server.models.interface import Floats
from quoth_server.store.claims import EmbeddedClaim

USER = "user"
"""The subject that stands for whoever writes without a name. Once the scope has an owner, it means the owner."""
UNKNOWN = "unknown"
"""The speaker of a voice that was not identified. It may be a different person each time."""

PARTNER_PREDICATES = ("partner", "married_to")
"""Their claims also bear on the facts of another predicate, `marital_status`."""

ClaimsByPredicate = dict[str, dict[str, dict[int, Claim]]]
"""One subject's claims by predicate, then by `value_key`, then by sequence number."""

_ARTICLE = re.compile(r"^(?:the|an?|my|our) ")
_END_PUNCTUATION = ".,;:!?\"'“”‘’ "
_USER_KEYS = frozenset(("", USER, "human", "me", "i"))
_MACHINE_KEYS = frozenset(("assistant", "system", "tool", "ai", "bot", "agent"))
_CLAIM_BYTES = 1_600  # The memory of one claim: the tuple, its strings and its entries in the dicts.


def match_key(text: str) -> str:
    """Return the key by which two subjects, or two values, count as the same.

    It drops letter case, accents, a leading article and punctuation at the ends. "C++", "C#" and "-5" keep theirs.
    """
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text)
    folded = " ".join(tokenizer.fold(text).split())
    return _ARTICLE.sub("", folded.strip(_END_PUNCTUATION) or folded)


def value_key(claim: Claim) -> str:
    """Return the key by which two claims have the same value.

    It includes the occasion, since the same deed on two days is two episodes, and the same promise for two days is two
    commitments.
    """
    occasion = claim.since if claim.kind is FactKind.EPISODE else claim.due
    if occasion is None:
        return match_key(claim.value)
    return f"{match_key(claim.value)}\n{occasion}"


def is_machine(speaker: str) -> bool:
    """Return whether a speaker's name is a program's, such as "assistant" or "tool"."""
    return match_key(speaker) in _MACHINE_KEYS


def is_nameless(speaker: str) -> bool:
    """Return whether a speaker's name is empty, or only stands for whoever writes, as "user" and "me" do."""
    return match_key(speaker) in _USER_KEYS


class SubjectResolver:
    """The keys that stand for each subject, according to a scope's speaker map.

    A subject's canonical key is that of its present name. Its other keys are those of its ids and aliases.
    """

    def __init__(self, speaker_map: SpeakerMap) -> None:
        self._speaker_map = speaker_map
        self._names: dict[str, str] = {}  # By canonical key.
        self._canonical_keys: dict[str, str] = {}  # By any key.
        self._all_keys: dict[str, list[str]] = {}  # By canonical key.

        people = sorted(speaker_map.group_by_person(()).items())
        for person_id, speakers in people:  # Ids first, so that nobody's alias takes over another's id.
            self._add(speaker_map.display_name(person_id), (speaker.id for speaker in speakers))
        for person_id, speakers in people:
            self._add(speaker_map.display_name(person_id), all_names(speakers))
        if speaker_map.owner:
            self._add(speaker_map.display_name(speaker_map.owner), [USER])

    def canonical_key(self, any_key: str) -> str:
        """Return the canonical key of the subject that has this key."""
        if any_key in _USER_KEYS:
            any_key = USER
        return self._canonical_keys.get(any_key, any_key)

    def all_keys(self, canonical: str) -> list[str]:
        """Return every key of the subject that has this canonical key."""
        return self._all_keys.get(canonical, [canonical])

    def speaker_id(self, claim: Claim) -> str:
        """Return the id of whoever spoke a claim's record, after corrections but before merges."""
        return self._speaker_map.corrections.get(claim.record_seq, claim.speaker)

    def filing_key(self, claim: Claim) -> str:
        """Return the subject key under which a claim is filed, which need not be the canonical one.

        It is empty if the claim counts for nobody: a machine said it, or an unknown voice said it of itself. Correcting
        the record's speaker can change that.
        """
        speaker = self.speaker_id(claim)
        if is_machine(speaker) or (not claim.subject and match_key(speaker) == UNKNOWN):
            return ""
        subject_key = match_key(claim.subject or speaker)
        return USER if subject_key in _USER_KEYS else subject_key

    def display_name(self, written: str) -> str:
        """Return the present name of a subject, given any way of writing it."""
        canonical = self.canonical_key(match_key(written))
        return self._names.get(canonical) or (USER if canonical == USER else written)

    def _add(self, name: str, spellings: Iterable[str]) -> None:
        """Give the subject with this name the keys of some spellings, except those that are taken."""
        canonical = match_key(name)
        self._names.setdefault(canonical, name)
        for spelling_key in map(match_key, spellings):
            if spelling_key not in self._canonical_keys:
                self._canonical_keys[spelling_key] = canonical
                self._all_keys.setdefault(canonical, []).append(spelling_key)


class ClaimIndex:
    """A scope's claims, with their vectors and several ways to look them up.

    It has no lock, since it is read and changed only on the event loop. In each lookup, the innermost dict is by the
    claim's sequence number.
    """

    def __init__(self, dimensions: int) -> None:
        self.last_seq = 0
        self.erased_count = 0
        """How many claims have been removed, so that a reader can tell whether what it holds may include one."""
        self.unrelated_cosine = 0.0
        """The embedder's cosine for texts that have nothing in common."""
        self.subjects = SubjectResolver(SpeakerMap())
        self.by_seq: dict[int, Claim] = {}
        self.by_id: dict[str, Claim] = {}
        self.by_record: dict[int, dict[int, Claim]] = {}
        """Claims by the sequence number of the record that they cite."""
        self.edits_by_target: dict[int, dict[int, Claim]] = {}
        """Edits by the sequence number of the claim that they change."""
        self.by_entity: dict[str, dict[int, Claim]] = {}
        """Claims by the key of each name in their value."""
        self.by_subject: dict[str, ClaimsByPredicate] = {}
        """Claims by `SubjectResolver.filing_key`."""
        self.filing_keys: dict[int, tuple[str, str]] = {}
        """The subject key and the `value_key` under which each claim is filed in `by_subject`."""
        self.changes = ChangeIndex()
        self.frames = FrameIndex()
        self.withdrawn_seqs: set[int] = set()
        """The claims that a frame shows not to be meant. They count for nobody."""
        self.usage_by_seq: dict[int, Usage] = {}
        self.fact_cache: dict[str, dict[tuple[str, ...], dict[Any, Any]]] = {}
        """The facts that readers have worked out, by a subject's canonical key and then by a group of predicates.

        An entry is dropped when a claim with that subject and one of those predicates comes or goes. All are dropped
        when a change does.
        """
        self._corrected_records: Collection[int] = ()
        self._vectors = VectorMatrix(dimensions)
        # For each row of vectors: the claim's sequence number, and the hash of its filing key or 0 if it has none.
        self._row_seqs: NDArray[np.int64] = np.zeros(0, np.int64)
        self._row_subject_hashes: NDArray[np.int64] = np.zeros(0, np.int64)

    @property
    def nbytes(self) -> int:
        """An estimate of the memory in use."""
        return len(self.by_seq) * _CLAIM_BYTES + self._vectors.nbytes

    def add(self, new: Sequence[EmbeddedClaim], last_seq: int) -> None:
        """Add the claims that follow those already here, up to `last_seq`."""
        claims = [claim for claim, _vector in new]
        self._row_seqs = np.append(self._row_seqs, np.array([claim.seq for claim in claims], np.int64))
        self._row_subject_hashes = np.pad(self._row_subject_hashes, (0, len(claims)))
        self._vectors.grow(len(self._row_seqs))

        for claim in claims:
            self.by_seq[claim.seq] = claim
            self.by_id[claim.id] = claim
            for lookup, lookup_key in self._lookups_for(claim):
                lookup.setdefault(lookup_key, {})[claim.seq] = claim
            if claim.action is ClaimAction.FRAME:
                self.frames.add(claim)
        self._file([claim for claim in claims if not claim.target])
        self._drop_cached_facts(claims)
        self._set_vectors(new)
        self.last_seq = last_seq

    def refresh(self, seqs: Iterable[int], remaining: Sequence[EmbeddedClaim]) -> None:
        """Update the claims with these sequence numbers: set the vectors of `remaining`, and remove the others."""
        erased_seqs = set(seqs) - {claim.seq for claim, _vector in remaining}
        erased = [self.by_seq.pop(seq) for seq in erased_seqs if seq in self.by_seq]
        self.erased_count += len(erased)
        for claim in erased:
            del self.by_id[claim.id]
            self.usage_by_seq.pop(claim.seq, None)
            for lookup, lookup_key in self._lookups_for(claim):
                remove_nested(lookup, lookup_key, claim.seq)
            if claim.action is ClaimAction.FRAME:
                self.frames.remove(claim)
        self._drop_cached_facts([*erased, *(claim for claim, _vector in remaining)])
        self._unfile([claim for claim in erased if not claim.target])

        zero_vector = bytes(self._vectors.dimensions)
        cleared = [EmbeddedClaim(claim, zero_vector) for claim in erased]
        self._set_vectors([*cleared, *remaining])

    def set_speaker_map(self, speaker_map: SpeakerMap) -> None:
        """Switch to a new speaker map, and file again the claims of records whose speaker is or was corrected."""
        self.fact_cache.clear()
        corrected = {*self._corrected_records, *speaker_map.corrections}
        moved = [claim for seq in corrected for claim in self.by_record.get(seq, {}).values()]
        self._unfile(moved)
        self.subjects = SubjectResolver(speaker_map)
        self._corrected_records = speaker_map.corrections
        self._file(moved)

    def refile(self, record_seqs: Iterable[int]) -> None:
        """File again the claims of some records, since the frames that cover those have changed."""
        if moved := [claim for seq in record_seqs for claim in self.by_record.get(seq, {}).values()]:
            self.fact_cache.clear()
            self._unfile(moved)
            self._file(moved)

    def cosines(self, query: Floats, subjects: Iterable[str] = ()) -> tuple[NDArray[np.int64], Floats]:
        """Return the sequence numbers of the filed claims, and their cosines with a query vector.

        If `subjects` has any canonical keys, only the claims about those subjects are returned.
        """
        hashes = [hash(subject_key) for subject in subjects for subject_key in self.subjects.all_keys(subject)]
        wanted = np.isin(self._row_subject_hashes, hashes) if hashes else self._row_subject_hashes
        rows = np.flatnonzero(wanted)
        return self._row_seqs[rows], self._vectors.cosines_for_rows(rows, query)

    def closeness_between(self, claim: Claim, other: Claim) -> float:
        """Return how close two claims are in meaning, from 0 if they are unrelated, or either has no vector, to 1."""
        row, other_row = self._rows_of((claim, other)).tolist()
        cosine = self._vectors.cosine_between(row, other_row)
        return 0.0 if cosine is None else (cosine - self.unrelated_cosine) / (1 - self.unrelated_cosine)

    def is_taken_back(self, claim: Claim) -> bool:
        """Return whether a claim is withdrawn, and its speaker's next turn corrected or disowned its record."""
        frames = self.frames.by_covered_record.get(claim.record_seq, {}).values()
        is_withdrawn = claim.seq in self.withdrawn_seqs
        return is_withdrawn and any(frame.predicate in (Frame.CORRECTS, Frame.DISOWNS) for frame in frames)

    def _lookups_for(self, claim: Claim) -> list[tuple[dict[Any, dict[int, Claim]], Any]]:
        """Return where a claim belongs in `edits_by_target`, `by_record` and `by_entity`: each dict with a key."""
        if claim.target:
            return [(self.edits_by_target, claim.target)]
        lookups: list[tuple[dict[Any, dict[int, Claim]], Any]] = []
        if claim.record_seq:
            lookups.append((self.by_record, claim.record_seq))
        for entity_key in set(map(match_key, claim.entities)):
            lookups.append((self.by_entity, entity_key))
        return lookups

    def _drop_cached_facts(self, claims: Iterable[Claim]) -> None:
        """Drop the entries of `fact_cache` that these claims affect."""
        if not self.fact_cache:
            return
        for claim in claims:
            edited = self.by_seq.get(claim.target, claim)
            if edited.action is ClaimAction.CHANGE:
                self.fact_cache.clear()
            filed_as = self.filing_keys.get(claim.target or claim.seq)
            if not filed_as:
                continue
            subject_key, _value = filed_as
            subject = self.subjects.canonical_key(subject_key)
            cached = self.fact_cache.pop(subject, {})
            # An edit names no predicate, and a value can account for a change, so all of the subject's entries go.
            if claim.target or self.changes or claim.predicate in PARTNER_PREDICATES:
                continue
            unaffected = {group: facts for group, facts in cached.items() if claim.predicate not in group}
            if unaffected:
                self.fact_cache[subject] = unaffected

    def _file(self, claims: Sequence[Claim]) -> None:
        """Put claims in `by_subject` or in `changes`, except those that count for nobody."""
        filed = []
        for claim in claims:
            subject_key = self.subjects.filing_key(claim)
            if self._is_withdrawn(claim):
                self.withdrawn_seqs.add(claim.seq)
            elif subject_key and claim.action is ClaimAction.CHANGE:
                self.changes.add(claim, subject_key, self.frames.question_before(claim))
            elif subject_key and claim.action is not ClaimAction.FRAME:
                value = value_key(claim)
                self.filing_keys[claim.seq] = (subject_key, value)
                by_value = self.by_subject.setdefault(subject_key, {}).setdefault(claim.predicate, {})
                by_value.setdefault(value, {})[claim.seq] = claim
                self.changes.add_stated(claim, subject_key)
                filed.append(claim)
        self._row_subject_hashes[self._rows_of(filed)] = [hash(self.filing_keys[claim.seq][0]) for claim in filed]

    def _is_withdrawn(self, claim: Claim) -> bool:
        """Return whether a claim was drawn from words that a frame covers, and no caller has confirmed it."""
        frames = self.frames.by_covered_record.get(claim.record_seq)
        if not frames or claim.origin is ClaimOrigin.CALLER:
            return False
        if any(edit.action is ClaimAction.CONFIRM for edit in self.edits_by_target.get(claim.seq, {}).values()):
            return False
        beside = self.by_record[claim.record_seq].values()
        of_record = [other for other in beside if other.action is not ClaimAction.FRAME]
        return any(self.frames.withdraws(frame, claim, of_record) for frame in frames.values())

    def _unfile(self, claims: Sequence[Claim]) -> None:
        """Take claims out of `by_subject` and `changes`, and leave no empty dict behind."""
        self._row_subject_hashes[self._rows_of(claims)] = 0
        for claim in claims:
            self.withdrawn_seqs.discard(claim.seq)
            self.changes.discard(claim)
            if claim.seq in self.filing_keys:
                subject_key, value = self.filing_keys.pop(claim.seq)
                self.changes.remove_stated(claim, subject_key)
                by_value = self.by_subject[subject_key][claim.predicate]
                remove_nested(by_value, value, claim.seq)
                if not by_value:
                    remove_nested(self.by_subject, subject_key, claim.predicate)

    def _rows_of(self, claims: Iterable[Claim]) -> NDArray[np.intp]:
        return self._row_seqs.searchsorted(np.array([claim.seq for claim in claims], np.int64))

    def _set_vectors(self, claims: Sequence[EmbeddedClaim]) -> None:
        vector_by_claim = {claim: vector for claim, vector in claims if vector}
        if vector_by_claim:
            matrix = np.frombuffer(b"".join(vector_by_claim.values()), np.int8).reshape(len(vector_by_claim), -1)
            self._vectors.set(self._rows_of(vector_by_claim), matrix)
