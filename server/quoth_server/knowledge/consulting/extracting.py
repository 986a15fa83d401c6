"""The handler of EXTRACT jobs."""

from collections.abc import Awaitable, Callable

from quoth_server.domain.claims import Claim
from quoth_server.domain.jobs import Job
from quoth_server.domain.records import Filter
from quoth_server.domain.scopes import Scope
from quoth_server.knowledge import keeping
from quoth_server.knowledge.consulting import writing
from quoth_server.knowledge.consulting.panel import Panel, Resumable
from quoth_server.knowledge.ledger import Ledger
from quoth_server.knowledge.ledgers import Ledgers
from quoth_server.store import records

_CONTEXT_TURNS = 2


class Extractor:
    def __init__(self, panel: Panel, ledgers: Ledgers, also: Callable[[Job, Scope], Awaitable[None]] | None) -> None:
        """`also` is other work that the writer does on the same records."""
        self._panel, self._ledgers, self._database, self._also = panel, ledgers, ledgers.database, also

    async def __call__(self, job: Job) -> None:
        async with self._panel.resuming(job):
            if (opened := await self._ledgers.index_of(job.scope_id)) is None:
                return
            scope, index = opened
            found = await self._extract(job, Ledger(scope, index.claims))
            await keeping.derive(self._database, scope, found, await self._ledgers.model.current(), urgent=False)
            if self._also:
                await self._also(job, scope)

    async def _extract(self, job: Job, ledger: Ledger) -> list[Claim]:
        stored = await records.by_seq(self._database, ledger.scope, range(job.first_seq, job.last_seq + 1))
        found = []
        for batch in writing.batches(sorted(stored.values(), key=lambda r: (r.session, r.time, r.seq))):
            first, context = batch[0].record, []
            if first.session:
                before, only = (first.time, first.seq), Filter(sessions=(first.session,))
                context = (await records.page(self._database, ledger.scope, only, (), before, True, _CONTEXT_TURNS))[0]
            seen = {record.seq for record in (*context, *(passage.record for passage in batch))}
            for claim in await writing.write(self._panel, ledger, batch, context[::-1], Resumable(job, seen)):
                record, within = stored[claim.record_seq], Resumable(job, [claim.record_seq])
                doubtful = writing.needs_review(ledger, claim)
                if kept := await writing.review(self._panel, ledger, claim, record, within) if doubtful else claim:
                    found.append(kept)
        return found
