"""Judge a scope's changes against its facts: which end a fact, and which only put it in doubt.

A change was found in its record alone, so it does not know which fact it is about. That is decided here, when facts
are read. So the order of arrival cannot matter, and erasing the change's record brings the fact back.
"""

import bisect
import heapq
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from quoth_server.domain import times
from quoth_server.domain.claims import Claim, ClaimAction, FactKind
from quoth_server.domain.times import Precision
from quoth_server.index.claim_index import ClaimIndex, SubjectResolver, value_key
from quoth_server.knowledge.cues import subjects as cue_subjects
from quoth_server.knowledge.cues.features import Naming, ValueTerms, value_terms
from quoth_server.knowledge.cues.matters import Matter, matter_of
from quoth_server.knowledge.cues.scopes import general_stems
from quoth_server.knowledge.cues.verdicts import Pairing, weigh_wording
from quoth_server.knowledge.facts import Fact
from quoth_server.knowledge.predicates import Predicates

_MAX_CHANGES_PER_FACT = 12  # The surest so many are judged, which bounds the work for a fact.
_LEEWAY = 14 * times.DAY
_LONG_AGO = 365 * times.DAY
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
        for change, pairing in self.pair(subject, fact, slot_claims):
            # A change that is dated before the fact may be about an earlier one, unless it names this one's value.
            first = fact.claims[0]
            leeway = _LEEWAY if first.precision is Precision.SAID else 0
            if pairing.ends() and (pairing.wording.naming is Naming.NAMED or change.by >= first.by - leeway):
                is_dated_before = change.by <= fact.claims[-1].by
                yield Judgement(change._replace(by=change.said) if is_dated_before else change, ends=True)
            elif pairing.ends() or pairing.raises_doubt():
                yield Judgement(change, ends=False)

    def pair(self, subject: str, fact: Fact, slot_claims: Sequence[Claim]) -> Iterator[tuple[Claim, Pairing]]:
        """Yield each change that may bear on a fact, with what speaks for and against that."""
        lead = fact.lead_claim
        matter = matter_of(lead.predicate)
        if matter is None:
            return
        terms = self._terms_of(lead, matter)
        naming, others = self._candidates(subject, lead, matter, terms)

        # What a record says of this slot in the same sentence, or after it, accounts for its change.
        stated_up_to: dict[int, int] = {}
        for claim in slot_claims:
            stated_up_to[claim.record_seq] = max(claim.end, stated_up_to.get(claim.record_seq, 0))
        naming = [change for change in naming if stated_up_to.get(change.record_seq, 0) <= change.start]
        others = [change for change in others if change.record_seq not in stated_up_to]

        naming, others = ([change for change in group if self._is_during(change, fact)] for group in (naming, others))
        times_said = sorted((change.said, change.turn) for change in (*naming, *others))
        for change in (*_surest(naming), *_surest(others)):
            sentence = cue_subjects.in_first_person(change.value, change.subject, change.predicate)
            pairing = Pairing(
                confidence=change.confidence,
                wording=weigh_wording(sentence, lead.predicate, terms),
                closeness=self._index.closeness_between(change, lead),
                is_main_matter=change.topics[:1] == (matter,),
                is_sole=self._is_sole(subject, fact, change),
                is_decision=lead.kind is FactKind.DECISION,
                number=bisect.bisect_left(times_said, (change.said, change.turn)) + 1,
            )
            yield change, pairing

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

    def _candidates(
        self, subject: str, lead: Claim, matter: Matter, terms: ValueTerms
    ) -> tuple[list[Claim], list[Claim]]:
        """Return the subject's changes that name a fact's value, and their other changes that are on its matter.

        A decision is a group's, so anyone can replace it, unless they speak of themselves alone.
        """
        changes = self._index.changes
        subject_keys = self._subjects.all_keys(subject)
        relation, _ = cue_subjects.split_predicate(lead.predicate)
        is_decision = lead.kind is FactKind.DECISION

        def is_the_subjects(change: Claim) -> bool:
            is_for_group = is_decision and not change.subject and not _SELF.search(change.value)
            return change.predicate == relation and (is_for_group or changes.subject_keys[change.seq] in subject_keys)

        naming = {change.seq: change for change in changes.with_terms(terms.names) if is_the_subjects(change)}
        others = [*changes.on_matter(subject_keys, matter), *changes.with_terms(terms.parts - general_stems())]
        unnamed = {change.seq: change for change in others if change.seq not in naming and is_the_subjects(change)}
        return list(naming.values()), list(unnamed.values())

    def _is_during(self, change: Claim, fact: Fact) -> bool:
        """Return whether a change was known, has not been retracted, and was said while a fact held."""
        first = fact.claims[0]
        if not comes_after(change, first) or change.by < first.by - _LONG_AGO:
            return False
        if change.recorded > self._known_at or (fact.end is not None and change.by > fact.end):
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
                if other_key not in (own_key, "") and any(claim.by < change.said for claim in claims.values()):
                    return False
        return True


def _surest(changes: Sequence[Claim]) -> list[Claim]:
    return heapq.nlargest(_MAX_CHANGES_PER_FACT, changes, key=lambda change: (change.confidence, change.said))


def comes_after(change: Claim, claim: Claim) -> bool:
    """Return whether a change was said after a claim, or for a caller's claim after that began to hold."""
    if change.record_seq == claim.record_seq:
        return change.start > claim.start
    return (change.said, change.turn) > (max(claim.said, claim.by), claim.turn)
