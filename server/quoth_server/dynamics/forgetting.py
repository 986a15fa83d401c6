"""Archiving what has faded, and undoing that."""

import asyncio
import functools
from collections.abc import AsyncIterator, Sequence

import numpy as np
from numpy.typing import NDArray

from quoth_server.domain import times
from quoth_server.domain.claims import Kind
from quoth_server.domain.keys import ScopeAccess
from quoth_server.domain.scopes import Scope
from quoth_server.dynamics import feedback, importance, strength
from quoth_server.index.scope_index import ScopeIndex
from quoth_server.knowledge.fact_view import FactView
from quoth_server.knowledge.facts import Fact, Status
from quoth_server.knowledge.queries import in_turns
from quoth_server.store import record_state, records, scopes
from quoth_server.store.database import Database
from quoth_server.store.record_state import RecordStateBatch

_WELL_LINKED = 3


def importance_of(index: ScopeIndex, firsts: NDArray[np.intp]) -> NDArray[np.float32]:
    """Of records, given the row of each one's first span: that of its weightiest. Hold the lock."""
    rows, own = index.rows, index.rows_of(index.rows.seq[firsts].tolist())
    each = importance.of_spans(rows.importance[own], rows.traits[own], rows.size[own], rows.role[own])
    return np.maximum.reduceat(each, own.searchsorted(firsts)) if len(firsts) else each


def kept_by_standing(index: ScopeIndex, firsts: NDArray[np.intp]) -> dict[str, NDArray[np.bool_]]:
    """For each reason, which of some records it spares. Hold the lock."""
    return {
        "pinned": index.rows.pinned[firsts],
        "important": importance_of(index, firsts) >= np.float32(importance.IMPORTANT),
        "linked": index.links.firm(firsts) >= _WELL_LINKED,
        "document": index.is_document(firsts),
    }


def stated_by(ledger: FactView, seq: int) -> list[Fact]:
    facts = (ledger.fact_of(claim) for claim in ledger.claims.by_record.get(seq, {}).values())
    return list({fact.claims[0].seq: fact for fact in facts if fact}.values())


def kept_by_facts(ledger: FactView, seq: int, at: int) -> set[str]:
    current = (fact for fact in stated_by(ledger, seq) if _is_current(fact, at))
    return {"commitment" if fact.lead.kind is Kind.COMMITMENT else "fact" for fact in current}


def _is_current(fact: Fact, at: int) -> bool:
    """What holds now counts too, since that is when the record would be archived."""
    return fact.status(at) is Status.ACTIVE or fact.status(times.now()) is Status.ACTIVE


async def _sources(ledger: FactView, at: int) -> set[int]:
    """The records that state a current fact."""
    found = set[int]()
    async for slot in in_turns(slot for subject in ledger.all_subjects() for slot in ledger.slots(subject)):
        claims = ledger.undisputed(slot) or [
            c for one in ledger.facts(slot) if _is_current(one, at) for c in one.claims
        ]
        found.update(claim.record_seq for claim in claims)
    return found


async def faded(scope: Scope, index: ScopeIndex, at: int) -> list[int]:
    """The sequence numbers of the records that may go, in order."""

    def unspared() -> list[int]:
        with index.lock:
            rows = index.rows
            firsts = np.flatnonzero(rows.alive & ~rows.archived & (np.diff(rows.seq, prepend=0) != 0))
            left = strength.retention(rows.arrived[firsts], rows.last_used[firsts], rows.stability[firsts], at)
            firsts = firsts[left < strength.FADED]
            return list(rows.seq[firsts[~np.any(list(kept_by_standing(index, firsts).values()), axis=0)]].tolist())

    seqs = await asyncio.to_thread(unspared)
    sources = await _sources(FactView(scope, index.claims), at) if seqs else ()
    return [seq for seq in seqs if seq not in sources]


async def archive(
    database: Database, grant: ScopeAccess, scope: Scope, seqs: Sequence[int], at: int, by: str
) -> AsyncIterator[list[int]]:
    """Yield those of each commit. They all share one time, by which an undo finds them."""
    now = times.now()

    def change(sheet: RecordStateBatch, some: Sequence[int]) -> list[int]:
        taken = []
        for seq in sheet.load(some) if sheet.scope.id == scope.id else ():
            one = sheet[seq]  # It may have been pinned or used since it was chosen.
            if not (one.pinned or one.archived) and strength.fades_at(sheet.arrivals[seq], one.usage) <= at:
                sheet.mark(seq, archived=now, faded=True)
                taken.append(seq)
        return taken

    for chunk in records.chunks(seqs):
        yield (await record_state.edit(database, grant, functools.partial(change, some=chunk), "scope.forget", by))[0]


async def undo(database: Database, grant: ScopeAccess) -> tuple[int, int]:
    """Return how many records came back, and the revision."""
    if (scope := await scopes.find(database, grant)) is None:
        return 0, 0

    def change(sheet: RecordStateBatch, some: Sequence[int]) -> int:
        faded_still = [seq for seq in sheet.load(some) if sheet[seq].faded]
        for seq in faded_still:
            feedback.bring_back(sheet, seq, times.now())
        return len(faded_still)

    total, revision = 0, scope.revision
    for chunk in records.chunks(await record_state.last_forgotten(database, scope)):
        count, revision = await record_state.edit(database, grant, functools.partial(change, some=chunk))
        total += count
    return total, revision
