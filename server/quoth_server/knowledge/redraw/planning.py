"""Decide what becomes of one record's claims, given those that today's rules draw from it."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from quoth_server.domain.claims import Claim, ClaimAction, ClaimOrigin
from quoth_server.domain.drawings import UNPLACED, TextSpan, touches
from quoth_server.index import tokenizer
from quoth_server.index.claim_index import match_key
from quoth_server.knowledge import deletion

_CONFIDENCE_TOLERANCE = 0.02  # A classifier's chances vary this much between batches of vectors.


class RecordClaims(NamedTuple):
    """What has been drawn from one record, and what users have done to that."""

    claims: Sequence[Claim]
    plugin_seqs: Collection[int]
    edits: Mapping[int, Collection[ClaimAction]]
    """The kinds of edit that each edited claim has had, by its sequence number."""
    tombstones: Sequence[TextSpan]


@dataclass(slots=True)
class Plan:
    """Claims to erase and to add. An added claim that has the id of an erased one takes its place."""

    erased: list[Claim] = field(default_factory=list)
    added: list[Claim] = field(default_factory=list)

    def replace(self, old: Claim, new: Claim) -> None:
        """Put a claim in the place of another, so that it has the same id and has been known as long."""
        self.erased.append(old)
        self.added.append(new._replace(id=old.id, recorded=old.recorded))


def plan_record(stored: RecordClaims, drawn: Iterable[Claim], is_overruled: Callable[[Claim], bool]) -> Plan:
    """Return the changes that bring a record's rule claims as near to `drawn` as users' edits and deletions allow.

    `is_overruled` says whether a new claim would undo an edit that was made to another record's claim.
    """
    plan = Plan()
    unpaired = [old for old in stored.claims if old.origin is ClaimOrigin.RULE and old.seq not in stored.plugin_seqs]
    new_claims = []
    for claim in drawn:
        if claim.action is ClaimAction.FRAME and touches(claim, stored.tombstones):
            claim = deletion.without_words(claim) or claim
        old = _take_match(unpaired, claim, _is_same)
        if old is None:
            new_claims.append(claim)
        elif old.seq not in stored.edits and _differs_in_detail(old, claim):
            plan.replace(old, claim)

    unpaired = [old for old in unpaired if old.seq not in stored.edits]
    for claim in new_claims:
        old = _take_match(unpaired, claim, _is_reworded)
        if _is_barred(claim, stored) or is_overruled(claim):
            continue  # Any earlier wording of it stays.
        if old:
            plan.replace(old, claim)
        else:
            plan.added.append(claim)
    plan.erased += unpaired
    return plan


def _is_barred(claim: Claim, stored: RecordClaims) -> bool:
    """Return whether a new claim comes from words whose fact a user has deleted or edited."""
    if claim.action is ClaimAction.FRAME:
        return touches(claim, stored.tombstones) and claim != deletion.without_words(claim)

    edited = [old for old in stored.claims if old.seq in stored.edits]
    if claim.action is ClaimAction.CHANGE:  # It states nothing, so of the edits only a retraction can be about it.
        edited = [old for old in edited if ClaimAction.RETRACT in stored.edits[old.seq]]
    elif UNPLACED in stored.tombstones:
        return True
    return touches(claim, [*stored.tombstones, *((old.start, old.end) for old in edited)])


def _take_match(candidates: list[Claim], claim: Claim, matches: Callable[[Claim, Claim], bool]) -> Claim | None:
    """Remove and return the first candidate that has a claim's action, cites some of its words, and matches it."""
    for position, old in enumerate(candidates):
        if old.action is claim.action and touches(old, [(claim.start, claim.end)]) and matches(old, claim):
            return candidates.pop(position)
    return None


def _is_same(old: Claim, new: Claim) -> bool:
    return (old.subject, old.predicate, match_key(old.value)) == (new.subject, new.predicate, match_key(new.value))


def _is_reworded(old: Claim, new: Claim) -> bool:
    shared_stems = set(tokenizer.content_stems(old.value)).intersection(tokenizer.content_stems(new.value))
    return (old.subject, old.predicate) == (new.subject, new.predicate) and bool(shared_stems)


def _differs_in_detail(old: Claim, new: Claim) -> bool:
    """Return whether the same claim is now drawn with another date, span, confidence or the like."""
    if abs(old.confidence - new.confidence) > _CONFIDENCE_TOLERANCE:
        return True
    return old != new._replace(seq=old.seq, id=old.id, recorded=old.recorded, confidence=old.confidence)
