"""Judge a scope's changes against its facts: which end a fact, and which only put it in doubt.

A change was found in its record alone, so it does not know which fact it is about. That is decided here, when facts
are read. So the order of arrival cannot matter, and erasing the change's record brings the fact back.
"""

import heapq
import math
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from quoth_server.classifiers.fact_classifiers import ChangeLabel, load_fact_classifiers
from quoth_server.domain.claims import Claim, ClaimAction, FactKind
from quoth_server.index.claim_index import ClaimIndex, SubjectResolver, value_key
from quoth_server.knowledge.cues import subjects as cue_subjects
from quoth_server.knowledge.cues.features import ValueTerms, ending_features, value_terms
from quoth_server.knowledge.cues.matters import Matter, matter_of
from quoth_server.knowledge.facts import Fact
from quoth_server.knowledge.predicates import Predicates

# These were chosen on the conversations in tests/benchmarks/fact_cases/tuning, and on real chat.
MIN_END = 0.75
MIN_UNNAMED_END = 0.8
MIN_DOUBT = 0.25
MIN_UNNAMED_DOUBT = 0.25

_MAX_CHANGES_PER_FACT = 16  # The surest so many are judged, which bounds the work for a fact.
_SELF = re.compile(r"\b(?:i|my|me)\b", re.IGNORECASE)
_MATTERS_OF_NAMED_THINGS = (Matter.PET, Matter.PARTNER)
"""Where the values of one sentence stand for the same thing, as "a cat" and "Miso" do."""


class Judgement(NamedTuple):
    """A change that bears on a fact."""

    change: Claim
    ends: bool
    """If not, it only puts the fact in doubt."""


class ChangeJudge:
    """Judges the changes of one scope that were known at one time."""

    def __init__(self, index: ClaimIndex, subjects: SubjectResolver, predicates: Predicates, known_at: float) -> None:
        self._index = index
        self._subjects = subjects
        self._predicates = predicates
        self._known_at = known_at

    def judge(self, subject: str, fact: Fact, slot_claims: Sequence[Claim]) -> Iterator[Judgement]:
        """Yield the changes that bear on a fact, given its subject's canonical key and all the claims of its slot."""
        lead = fact.lead_claim
        matter = matter_of(lead.predicate)
        if matter is None:
            return
        terms = self._terms_of(lead, matter)
        candidates = {change.seq: change for change in self._candidates(subject, lead, matter, terms)}
        later = [change for change in candidates.values() if self._is_during(change, fact)]
        if not later:
            return

        restated_up_to: dict[int, int] = {}
        for claim in slot_claims:
            restated_up_to[claim.record_seq] = max(claim.end, restated_up_to.get(claim.record_seq, 0))
        # What a record says of this slot in the same sentence, or after it, accounts for its change.
        later = [change for change in later if restated_up_to.get(change.record_seq, 0) <= change.start]
        changes = heapq.nlargest(_MAX_CHANGES_PER_FACT, later, key=lambda change: (change.confidence, change.said))

        views = [
            ending_features(
                cue_subjects.in_first_person(change.value, change.subject, change.predicate), lead.predicate, terms
            )
            for change in changes
        ]
        chances = load_fact_classifiers().ending.chances([features for features, _ in views]).tolist()
        for change, (_, is_named), label_chances in zip(changes, views, chances, strict=True):
            if not is_named and change.record_seq in restated_up_to:
                continue  # "I joined Kestrel. I quit my old job."
            ending = _combine(change.confidence, label_chances[ChangeLabel.ENDS])
            doubt = _combine(change.confidence, 1 - label_chances[ChangeLabel.LEAVES])
            if is_named:
                ends = ending >= MIN_END
            else:
                ends = ending >= MIN_UNNAMED_END and change.topics[0] == matter and self._is_sole(subject, fact, change)
            if ends or doubt >= (MIN_DOUBT if is_named else MIN_UNNAMED_DOUBT):
                yield Judgement(change, ends)

    def _terms_of(self, lead: Claim, matter: Matter) -> ValueTerms:
        values = {lead.value}
        if matter in _MATTERS_OF_NAMED_THINGS:
            beside = self._index.by_record.get(lead.record_seq, {}).values()
            others = [
                other
                for other in beside
                if other.start == lead.start and other is not lead and matter_of(other.predicate) is matter
            ]
            if len(others) == 1 and others[0].predicate != lead.predicate:
                values.add(others[0].value)
        return value_terms(values)

    def _candidates(self, subject: str, lead: Claim, matter: Matter, terms: ValueTerms) -> Iterator[Claim]:
        """Yield the subject's changes that are on a fact's matter or name its value, some of them twice.

        A decision is a group's, so anyone can replace it by name, unless they speak of themselves alone.
        """
        changes = self._index.changes
        subject_keys = self._subjects.all_keys(subject)
        relation, _ = cue_subjects.split_predicate(lead.predicate)
        for change in changes.on_matter(subject_keys, matter):
            if change.predicate == relation:
                yield change
        for change in changes.with_terms(terms.names):
            if change.predicate != relation:
                continue
            is_for_group = lead.kind is FactKind.DECISION and not change.subject and not _SELF.search(change.value)
            if is_for_group or changes.subject_keys[change.seq] in subject_keys:
                yield change

    def _is_during(self, change: Claim, fact: Fact) -> bool:
        """Return whether a change was known, has not been retracted, and came about while a fact held."""
        if change.recorded > self._known_at or (fact.end is not None and change.by > fact.end):
            return False
        if not comes_after(change, fact.claims[0]):
            return False
        edits = self._index.edits_by_target.get(change.seq, {}).values()
        return not any(edit.action is ClaimAction.RETRACT and edit.recorded <= self._known_at for edit in edits)

    def _is_sole(self, subject: str, fact: Fact, change: Claim) -> bool:
        """Return whether a fact is the only one that a change which names no value can mean."""
        lead = fact.lead_claim
        if self._predicates[lead.predicate].one_valued:
            return not fact.is_beside_another
        own_key = value_key(lead)
        for subject_key in self._subjects.all_keys(subject):
            for other_key, claims in self._index.by_subject.get(subject_key, {}).get(lead.predicate, {}).items():
                if other_key not in (own_key, "") and any(claim.by <= change.by for claim in claims.values()):
                    return False
        return True


def comes_after(change: Claim, claim: Claim) -> bool:
    """Return whether a change came about after what a claim states."""
    if change.record_seq == claim.record_seq:
        return change.start > claim.start
    return (change.by, change.said, change.turn) > (claim.by, claim.said, claim.turn)


def _combine(first: float, second: float) -> float:
    """Return the chance whose odds are the geometric mean of those of two chances."""
    agreeing = math.sqrt(first * second)
    return agreeing / (agreeing + math.sqrt((1 - first) * (1 - second)) + 1e-9)
