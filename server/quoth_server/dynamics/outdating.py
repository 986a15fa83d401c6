"""Which sentences no longer hold, going by the facts."""

import asyncio
from collections.abc import AsyncIterator

from quoth_server.domain.claims import Action
from quoth_server.index.spans import Span
from quoth_server.knowledge.facts import Status
from quoth_server.knowledge.ledger import Ledger, Slot

_BETWEEN_PAUSES = 200  # Claims, which are read on the event loop.


def outdated(ledger: Ledger, seq: int, at: int) -> list[Span]:
    """The spans of a record that state what has been superseded, resolved, retracted or outweighed."""
    return [
        (claim.start, claim.end)
        for claim in ledger.claims.by_record.get(seq, {}).values()
        if claim.action is Action.STATE and ledger.slot_of(claim) and not ledger.stands_alone(claim)
        if (fact := ledger.fact_of(claim)) is None or fact.status(at) is not Status.ACTIVE
    ]


async def contradicted(ledger: Ledger) -> AsyncIterator[int]:
    """The consolidated records that state something which a newer claim has ended, contested or edited."""
    scope, seen = ledger.scope, set[Slot]()
    for seq in range(scope.consolidated_claim + 1, scope.last_claim + 1) if scope.consolidated_seq else ():
        if seq % _BETWEEN_PAUSES == 0:
            await asyncio.sleep(0)
        new = ledger.claims.by_seq.get(seq)
        claim = ledger.claims.by_seq.get(new.target) if new and new.target else new
        if not (new and claim and (slot := ledger.slot_of(claim))) or slot in seen or ledger.stands_alone(claim):
            continue
        if new.target or any(fact.end is not None or fact.rivals for fact in ledger.facts(slot)):
            seen.add(slot)
            for record_seq in [other.record_seq for other in ledger.claims_in(slot)]:
                if 0 < record_seq <= scope.consolidated_seq:
                    yield record_seq
