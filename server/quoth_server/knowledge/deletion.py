"""Work out what goes when a fact is deleted, and what must stay as it was.

A cue holds a whole sentence, so it is erased with any fact from that sentence. "I got laid off and now live in Oslo"
must not give the job back when Oslo is deleted. So claims without words take over what the cue did. They cite its
record, and erasing that undoes them, as it would have undone the cue.
"""

from collections.abc import Iterable, Iterator, Sequence

from quoth_server.domain.claims import CUE_ACTIONS, Claim, ClaimAction, ClaimOrigin, Frame
from quoth_server.domain.drawings import touches
from quoth_server.domain.times import Precision
from quoth_server.knowledge.fact_view import FactView
from quoth_server.knowledge.queries import slots_within_reach
from quoth_server.store.erase import FactDeletion


def plan_deletion(view: FactView, claims: Sequence[Claim]) -> FactDeletion:
    """Return all that changes when the claims of a fact are deleted."""
    deleted = {claim.seq: claim for claim in _with_corrected_claims(view, claims)}
    cues = {cue.seq: cue for claim in deleted.values() for cue in _cues_beside(view, claim) if cue.seq not in deleted}

    stand_ins = [*_keep_endings(view, cues), *_keep_frames(view, cues.values())]
    return FactDeletion(
        claims=_with_edits(view, deleted.values()),
        cues=_with_edits(view, cues.values()),
        stand_ins=[claim for claim in stand_ins if claim.target not in deleted and claim.target not in cues],
    )


def without_words(frame: Claim) -> Claim | None:
    """Return a frame that does the same and holds none of its record's text, or None if it needs its words."""
    return None if frame.predicate == Frame.CORRECTS else frame._replace(value=frame.predicate)


def _with_corrected_claims(view: FactView, claims: Sequence[Claim]) -> list[Claim]:
    """Return the claims, followed by every claim that they replaced through a chain of corrections.

    A correction retracts the old claims in the commit that adds the new ones, so the time of that commit links them.
    """
    retracted_at: dict[int, list[int]] = {}
    for edits in view.claim_index.edits_by_target.values():
        for edit in edits.values():
            if edit.action is ClaimAction.RETRACT and edit.target in view.claim_index.by_seq:
                retracted_at.setdefault(edit.recorded, []).append(edit.target)

    chain = list(claims)
    for claim in chain:  # The list grows as it is read, which follows each chain to its beginning.
        chain += [view.claim_index.by_seq[seq] for seq in retracted_at.pop(claim.recorded, ())]
    return chain


def _with_edits(view: FactView, claims: Iterable[Claim]) -> list[Claim]:
    return [each for claim in claims for each in (claim, *view.edits_of(claim))]


def _cues_beside(view: FactView, claim: Claim) -> list[Claim]:
    """Return the cues that hold any of the words which a claim cites."""
    of_record = view.claim_index.by_record.get(claim.record_seq, {}).values()
    return [cue for cue in of_record if cue.action in CUE_ACTIONS and touches(cue, [(claim.start, claim.end)])]


def _keep_endings(view: FactView, cues: dict[int, Claim]) -> Iterator[Claim]:
    """Yield edits that end each fact which one of some cues has ended, at the same time."""
    for slot in slots_within_reach(view, [cue for cue in cues.values() if cue.action is ClaimAction.CHANGE]):
        for fact in view.facts_in(slot):
            if fact.end is None or fact.ended_by is None or fact.ended_by.seq not in cues:
                continue
            cue = cues[fact.ended_by.seq]
            precision = cue.precision if fact.end == cue.since else Precision.SAID
            for claim in fact.claims:
                edit = _make_edit(ClaimAction.END, claim, cue)
                yield edit._replace(since=fact.end, by=fact.end, precision=precision, utc_offset=cue.utc_offset)


def _keep_frames(view: FactView, cues: Iterable[Claim]) -> Iterator[Claim]:
    """Yield each frame without its words, or else retractions of the claims that it has withdrawn."""
    index = view.claim_index
    for frame in (cue for cue in cues if cue.action is ClaimAction.FRAME):
        if wordless := without_words(frame):
            yield wordless
            continue
        for record_seq, frames in index.frames.by_covered_record.items():
            if frame.seq in frames:
                covered = index.by_record.get(record_seq, {}).values()
                withdrawn = [claim for claim in covered if claim.seq in index.withdrawn_seqs]
                yield from (_make_edit(ClaimAction.RETRACT, claim, frame) for claim in withdrawn)


def _make_edit(action: ClaimAction, target: Claim, cue: Claim) -> Claim:
    return Claim(
        action,
        ClaimOrigin.CALLER,
        precision=Precision.EXACT,
        target=target.seq,
        record_seq=cue.record_seq,
        record_id=cue.record_id,
        said=cue.said,
    )
