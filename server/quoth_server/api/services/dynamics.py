"""quoth.v1.DynamicsService."""

from collections.abc import Sequence

from quoth import memory_block
from quoth.v1 import dynamics_service_pb2 as pb
from quoth_server.api.convert import knowledge
from quoth_server.api.convert import records as convert_records
from quoth_server.api.convert.records import moment_or_now, optional, stored_record, wire
from quoth_server.api.middleware import Context, Servicer
from quoth_server.domain import identifiers, limits, times
from quoth_server.domain.errors import Reason, ServiceError, not_permitted
from quoth_server.domain.keys import Key, Permission, ScopeAccess
from quoth_server.domain.record_state import Verdict, link_strength
from quoth_server.domain.scopes import Scope
from quoth_server.dynamics import feedback, forgetting, inspection
from quoth_server.dynamics.summaries import resolve_summaries
from quoth_server.index.scope_index import ScopeIndex
from quoth_server.knowledge.fact_view import FactView, no_such_fact
from quoth_server.store import records, scopes, summaries

_LINKED_CHARACTERS = 200


class DynamicsService(Servicer):
    async def Inspect(self, request: pb.InspectRequest, key: Key) -> pb.InspectResponse:
        grant, at = key.grant(request.scope, Permission.READ), _instant(request.as_of)
        own_id = identifiers.required_label(request.record_id or request.fact_id, "the record_id or fact_id")
        if (opened := await self._open(grant)) is None:
            raise ServiceError(Reason.NOT_FOUND, "there is no such record or fact in this scope")
        ledger, index = FactView(opened[0], opened[1].claims), opened[1]
        if request.fact_id:
            if (fact := ledger.fact_of(ledger.find(own_id))) is None:
                raise no_such_fact()
            strength = convert_records.strength(*inspection.usage_of(ledger, fact), at)
            return pb.InspectResponse(strength=strength, facts=[knowledge.fact(ledger, fact, at)])
        found = await inspection.inspect(self.app.database, ledger, index, own_id, at)
        return pb.InspectResponse(
            record=stored_record(found.record, index.speaker_map, found.standing),
            strength=convert_records.strength(found.record.arrived, found.standing.usage, at),
            importance=found.importance,
            importance_from=found.importance_from,
            kept_for=found.kept_for,
            links=[
                pb.Link(
                    record_id=other.record_id,
                    text=other.text[:_LINKED_CHARACTERS],
                    strength=link_strength(link),
                    similar=bool(link.similar),
                    shared_name=bool(link.named),
                    used_together=link.together,
                )
                for link, other in found.links
            ],
            facts=[knowledge.fact(ledger, fact, at) for fact in found.facts],
            summary=next(map(convert_records.summary, found.digests), None),
            feedback=[
                pb.Feedback(query=one.query, verdict=wire(one.verdict), given_at=times.text(one.given))
                for one in found.feedback
            ],
        )

    async def MarkRecords(self, request: pb.MarkRecordsRequest, key: Key) -> pb.MarkRecordsResponse:
        pinned, archived = (optional(request, name) for name in ("pinned", "archived"))
        count, revision = await feedback.mark(
            self.app.database, key, request.scope, request.record_ids, pinned, archived
        )
        return pb.MarkRecordsResponse(changed=count, revision=revision)

    async def Consolidate(self, request: pb.ConsolidateRequest, key: Key) -> pb.ConsolidateResponse:
        grant, consolidator = _grant(key, request.scope, request.preview), self.app.consolidator
        async with self.stopping.interrupts():
            done = await (consolidator.preview if request.preview else consolidator.run)(grant, key.reach())
        return pb.ConsolidateResponse(
            records=done.records,
            written=done.written,
            summaries=map(convert_records.summary, done.digests),
            remaining=done.remaining,
            revision=done.revision,
        )

    async def ListSummaries(self, request: pb.ListSummariesRequest, key: Key) -> pb.ListSummariesResponse:
        grant, size = key.grant(request.scope, Permission.READ), limits.page_size(request.page_size)
        if (opened := await self._open(grant)) is None:
            return pb.ListSummariesResponse()
        (scope, index), database = opened, self.app.database
        found = await summaries.page(database, scope, identifiers.label(request.page_token, "page_token"), size + 1)
        shown = await resolve_summaries(
            database, FactView(scope, index.claims), index.speaker_map, [one for _, one in found[:size]]
        )
        return pb.ListSummariesResponse(
            summaries=map(convert_records.summary, shown), next_page_token=found[size - 1][0] if found[size:] else ""
        )

    async def Forget(self, request: pb.ForgetRequest, key: Key, context: Context) -> None:
        grant, at = _grant(key, request.scope, request.preview), _instant(request.as_of)
        if (opened := await self._open(grant)) is None or not (seqs := await forgetting.faded(*opened, at)):
            await context.write(pb.ForgetResponse())
            return
        scope, total = opened[0], len(seqs)

        async def send(some: Sequence[int]) -> None:
            nonlocal total
            ids = await records.ids_of(self.app.database, scope, some)
            await context.write(pb.ForgetResponse(record_ids=[ids[seq] for seq in some if seq in ids], total=total))
            total = 0

        async with self.stopping.interrupts():
            if request.preview:
                for chunk in records.chunks(seqs):
                    await send(chunk)
            else:
                async for archived in forgetting.archive(self.app.database, grant, scope, seqs, at, key.id):
                    await send(archived)

    async def UndoForget(self, request: pb.UndoForgetRequest, key: Key) -> pb.UndoForgetResponse:
        restored, revision = await forgetting.undo(self.app.database, key.grant(request.scope, Permission.WRITE))
        return pb.UndoForgetResponse(restored=restored, revision=revision)

    async def GiveFeedback(self, request: pb.GiveFeedbackRequest, key: Key) -> pb.GiveFeedbackResponse:
        given: dict[Verdict | None, Sequence[str]] = {v: getattr(request, v.name.lower()) for v in Verdict}
        query, asked = memory_block.strip_blocks(request.query), moment_or_now(request.asked_at, "asked_at")
        given[None] = request.withdrawn
        revision = await feedback.give_feedback(self.app.database, key, request.scope, query, asked, given)
        return pb.GiveFeedbackResponse(revision=revision)

    async def Tune(self, request: pb.TuneRequest, key: Key) -> pb.TuneResponse:
        key.require(Permission.ADMIN)
        if not key.covers("*"):
            raise not_permitted("the ranker serves every scope, so the key must reach them all")
        async with self.stopping.interrupts():
            done = await self.app.tuner.tune(key.tenant_id, key.id, preview=request.preview, reset=request.reset)
        return pb.TuneResponse(
            outcome=wire(done.outcome),
            explanation=done.explanation,
            questions=done.questions,
            **done.result._asdict(),
        )

    async def _open(self, grant: ScopeAccess) -> tuple[Scope, ScopeIndex] | None:
        """With the uses that this process has not written yet."""
        await self.app.use_counter.flush(grant.scope)
        scope = await scopes.find(self.app.database, grant)
        return scope and await self.app.fact_views.index_of(scope.id)


def _grant(key: Key, scope: str, preview: bool) -> ScopeAccess:
    key.require(Permission.READ if preview else Permission.WRITE)
    return key.grant(scope, Permission.READ)


def _instant(as_of: str) -> int:
    return times.instant(moment_or_now(as_of, "as_of"))
