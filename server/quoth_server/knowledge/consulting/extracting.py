"""The handler of EXTRACT jobs."""

from quoth_server.domain.claims import Claim
from quoth_server.domain.errors import GiveUp, Reason
from quoth_server.domain.jobs import Job
from quoth_server.domain.records import Filter
from quoth_server.knowledge import keeping
from quoth_server.knowledge.consulting import writing
from quoth_server.knowledge.consulting.panel import Panel, Resumable
from quoth_server.knowledge.ledger import Ledger
from quoth_server.knowledge.ledgers import Ledgers
from quoth_server.models.language import NoAnswer
from quoth_server.store import model_calls, records

_CONTEXT_TURNS = 2
_UNKNOWN = "so the call may have been paid for; retry the job to send it again"


class Extractor:
    def __init__(self, panel: Panel, ledgers: Ledgers) -> None:
        self._panel, self._ledgers, self._database = panel, ledgers, ledgers.database

    async def __call__(self, job: Job) -> None:
        for role in await model_calls.abandon(self._database, job):
            if (model := self._panel.models.get(role)) is None or model.paid:
                raise GiveUp(Reason.MODEL_UNAVAILABLE, f"a worker stopped while the {role} was answering, {_UNKNOWN}")
        if (ledger := await self._ledgers.of_job(job)) is None:
            return
        try:
            found = await self._extract(job, ledger)
        except NoAnswer as error:
            raise GiveUp(error.reason, f"{error}, {_UNKNOWN}") from None
        await keeping.derive(self._database, job.scope_id, found, await self._ledgers.model.current(), urgent=False)
        await model_calls.drop_replies(self._database, job)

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
