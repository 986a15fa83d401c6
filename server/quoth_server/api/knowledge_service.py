"""quoth.v1.KnowledgeService."""

import asyncio
from collections.abc import Sequence

from quoth.v1 import knowledge_pb2
from quoth.v1 import knowledge_service_pb2 as pb
from quoth_server.api import knowledge_messages as knowledge
from quoth_server.api import messages
from quoth_server.api.calls import Servicer
from quoth_server.domain import limits, names, times
from quoth_server.domain.calls import WRITER
from quoth_server.domain.claims import Claim, Kind
from quoth_server.domain.errors import invalid
from quoth_server.domain.keys import Key, Permission
from quoth_server.ingest import previewing
from quoth_server.knowledge import calculations, entities, listing, operands, predicates, profiles
from quoth_server.knowledge.consulting.summarising import summarise
from quoth_server.knowledge.editing import Assertion
from quoth_server.knowledge.facts import Status
from quoth_server.knowledge.ledger import Ledger
from quoth_server.recall.request import DEFAULT_BUDGET
from quoth_server.store import claims, extractions, model_calls, records, scopes


class KnowledgeService(Servicer):
    async def AssertFact(self, request: pb.AssertFactRequest, key: Key) -> pb.AssertFactResponse:
        kind = messages.enum_from(Kind, request.kind, "kind") if request.kind else None
        lists = (request.sources, request.entities, request.topics, request.tags)
        given = Assertion(request.subject, request.predicate, knowledge.wording_from(request), kind, *lists)
        made, revision = await self.core.editor.assert_fact(key, request.scope, given)
        return pb.AssertFactResponse(fact=knowledge.asserted(Ledger.empty(request.scope), made), revision=revision)

    async def CorrectFact(self, request: pb.CorrectFactRequest, key: Key) -> pb.CorrectFactResponse:
        wording = knowledge.wording_from(request)
        ledger, made, revision = await self.core.editor.correct(key, request.scope, request.fact_id, wording)
        return pb.CorrectFactResponse(fact=knowledge.asserted(ledger, made), revision=revision)

    async def RetractFact(self, request: pb.RetractFactRequest, key: Key) -> pb.RetractFactResponse:
        ended_at = messages.moment_from(request.ended_at, "ended_at")
        revision = await self.core.editor.retract(key, request.scope, request.fact_id, ended_at)
        return pb.RetractFactResponse(revision=revision)

    async def SetFactStatus(self, request: pb.SetFactStatusRequest, key: Key) -> pb.SetFactStatusResponse:
        status = messages.enum_from(Status, request.status, "status")
        revision = await self.core.editor.set_status(key, request.scope, request.fact_id, status)
        return pb.SetFactStatusResponse(revision=revision)

    async def SettleConflict(self, request: pb.SettleConflictRequest, key: Key) -> pb.SettleConflictResponse:
        return pb.SettleConflictResponse(revision=await self.core.editor.settle(key, request.scope, request.winner_id))

    async def DeleteFact(self, request: pb.DeleteFactRequest, key: Key) -> pb.DeleteFactResponse:
        deleted, revision = await self.core.editor.delete(key, request.scope, request.fact_id)
        return pb.DeleteFactResponse(deleted=deleted, revision=revision)

    async def ListFacts(self, request: pb.ListFactsRequest, key: Key) -> pb.ListFactsResponse:
        ledger = await self._ledger(key, request.scope, request.filter.known_at)
        only, size = knowledge.filter_from(request.filter), limits.page_size(request.page_size)
        found, last = await (
            listing.page_by_due(ledger, only, knowledge.place_from(request.page_token, int, 3), size)
            if request.by_due
            else listing.page(ledger, only, knowledge.slot_from(request.page_token), size)
        )
        facts = [knowledge.fact(ledger, fact, only.valid_at) for fact in found]
        return pb.ListFactsResponse(facts=facts, next_page_token=knowledge.place_text(last))

    async def SearchFacts(self, request: pb.SearchFactsRequest, key: Key) -> pb.SearchFactsResponse:
        grant = key.grant(request.scope, Permission.READ)
        limits.at_most(limits.QUERY_CHARACTERS, len(request.query), "the query", "characters")
        if not request.query.strip():
            raise invalid("the query is empty; give one, or list the facts")
        limit = limits.within(range(1, limits.BATCH + 1), request.limit or 10, "limit")
        known_at = messages.instant_from(request.filter.known_at, "known_at")
        ledger, model = await self.core.ledgers.open_with_model(grant, known_at)
        only = knowledge.filter_from(request.filter)
        found = await listing.search(ledger, only, request.query, model.encoder, limit)
        return pb.SearchFactsResponse(facts=[knowledge.fact(ledger, fact, only.valid_at) for fact in found])

    async def GetFactHistory(self, request: pb.GetFactHistoryRequest, key: Key) -> pb.GetFactHistoryResponse:
        ledger = await self._ledger(key, request.scope, request.known_at)
        facts, made = listing.history(ledger, request.fact_id)
        return pb.GetFactHistoryResponse(
            facts=[knowledge.fact(ledger, fact, times.now()) for fact in facts[-limits.BATCH :]],
            claims=await self._claims(ledger, made[-limits.BATCH :]),
        )

    async def ListConflicts(self, request: pb.ListConflictsRequest, key: Key) -> pb.ListConflictsResponse:
        ledger, now = await self._ledger(key, request.scope), times.now()
        only, after = listing.FactFilter(now, contested=True), knowledge.slot_from(request.page_token)
        found, last = await listing.page(ledger, only, after, limits.page_size(request.page_size))
        conflicts = [
            pb.Conflict(
                fact=knowledge.fact(ledger, f, now), rivals=await self._claims(ledger, f.rivals[-limits.LIST :])
            )
            for f in found
        ]
        return pb.ListConflictsResponse(conflicts=conflicts, next_page_token=knowledge.place_text(last))

    async def ListEntities(self, request: pb.ListEntitiesRequest, key: Key) -> pb.ListEntitiesResponse:
        ledger, size = await self._ledger(key, request.scope, request.known_at), limits.page_size(request.page_size)
        prefix, after = names.label(request.prefix, "prefix"), "".join(knowledge.place_from(request.page_token, str, 1))
        found = await entities.page(ledger, prefix, after, size + 1, times.now())
        return pb.ListEntitiesResponse(
            entities=[pb.Entity(name=one.name, fact_count=one.fact_count) for one in found[:size]],
            next_page_token=knowledge.place_text([found[size - 1].key]) if found[size:] else "",
        )

    async def GetNeighbours(self, request: pb.GetNeighboursRequest, key: Key) -> pb.GetNeighboursResponse:
        ledger = await self._ledger(key, request.scope, request.filter.known_at)
        entity, only = names.required_label(request.entity, "entity"), knowledge.filter_from(request.filter)
        limit = limits.within(range(1, limits.FEW + 1), request.limit or 12, "limit")
        found = await entities.neighbours(ledger, entity, only, limit + 1)
        response = pb.GetNeighboursResponse(entity=ledger.name(entity), more=len(found) > limit)
        for name, facts in found[:limit]:
            response.neighbours.add(name=name, facts=[knowledge.fact(ledger, fact, only.valid_at) for fact in facts])
        return response

    async def GetProfile(self, request: pb.GetProfileRequest, key: Key) -> pb.GetProfileResponse:
        ledger, at = await self._ledger(key, request.scope, request.known_at), knowledge.valid_at_from(request.valid_at)
        budget = limits.within(
            limits.BUDGET, request.budget if request.HasField("budget") else DEFAULT_BUDGET, "budget"
        )
        profile = await profiles.profile(ledger, request.entity, at, budget)
        facts = [knowledge.fact(ledger, fact, at) for fact in profile.facts]
        response = pb.GetProfileResponse(
            entity=profile.entity, prompt=profile.prompt, facts=facts, omitted=profile.omitted
        )
        for text, cited in await summarise(self.core.panel, ledger, profile.facts, at) if request.summarise else ():
            response.summary.add(text=text, fact_ids=[fact.claims[0].id for fact in cited])
        return response

    async def Calculate(self, request: pb.CalculateRequest, key: Key) -> pb.CalculateResponse:
        ledger = await self._ledger(key, request.scope)
        operation = messages.enum_from(calculations.Operation, request.operation, "operation")
        citations = [operands.Citation(o.record_id, o.quote, o.fact_id, o.second) for o in request.operands]
        result = calculations.calculate(operation, await operands.cited(self.core.database, ledger, citations))
        return pb.CalculateResponse(calculation=knowledge.calculation(result))

    async def PreviewClaims(self, request: pb.PreviewClaimsRequest, key: Key) -> pb.PreviewClaimsResponse:
        grant = key.grant(request.scope, Permission.WRITE)
        limits.at_most(limits.BATCH, len(request.records), "the message", "records")
        readable = Permission.READ in key.permissions  # Otherwise it must not show the speakers' names.
        ledger = await self.core.ledgers.open(grant) if readable else Ledger.empty(request.scope)
        response = pb.PreviewClaimsResponse()
        for record, found, error in await asyncio.to_thread(previewing.preview, messages.submissions(request.records)):
            kept = [
                knowledge.claim(ledger, one, {record.seq: record}) for one in found if record and ledger.slot_of(one)
            ]
            response.previews.add(claims=kept, error=error)
        return response

    async def ExtractClaims(self, request: pb.ExtractClaimsRequest, key: Key) -> pb.ExtractClaimsResponse:
        grant = key.grant(request.scope, Permission.WRITE)
        self.core.panel.require(WRITER)
        return pb.ExtractClaimsResponse(job_ids=await extractions.queue_missing(self.core.database, grant))

    async def ListModelCalls(self, request: pb.ListModelCallsRequest, key: Key) -> pb.ListModelCallsResponse:
        scope = await scopes.find(self.core.database, key.grant(request.scope, Permission.READ))
        before, size = names.label(request.page_token, "page_token"), limits.page_size(request.page_size)
        found = await model_calls.page(self.core.database, scope, before, size + 1) if scope else []
        calls = [
            pb.ModelCall(
                id=call.id,
                role=call.role,
                model=call.model,
                state=messages.wire(call.state),
                prompt_tokens=call.prompt_tokens,
                completion_tokens=call.completion_tokens,
                started_at=times.text(call.started),
                job_id=call.job_id,
            )
            for call in found[:size]
        ]
        return pb.ListModelCallsResponse(calls=calls, next_page_token=calls[-1].id if found[size:] else "")

    async def ListPredicates(self, request: pb.ListPredicatesRequest, key: Key) -> pb.ListPredicatesResponse:
        known = predicates.of_tenant(await claims.predicates(self.core.database, key.reach(Permission.READ)))
        return pb.ListPredicatesResponse(
            predicates=[
                pb.Predicate(name=one.name, one_valued=one.one, kind=messages.wire(one.kind), topic=one.topic)
                for one in known.listed()
            ]
        )

    async def SetPredicate(self, request: pb.SetPredicateRequest, key: Key) -> pb.SetPredicateResponse:
        await self.core.editor.set_predicate(key, request.name, request.one_valued)
        return pb.SetPredicateResponse()

    async def _ledger(self, key: Key, scope: str, known_at: str = "") -> Ledger:
        grant = key.grant(scope, Permission.READ)
        return await self.core.ledgers.open(grant, messages.instant_from(known_at, "known_at"))

    async def _claims(self, ledger: Ledger, made: Sequence[Claim]) -> list[knowledge_pb2.Claim]:
        stored = await records.by_seq(self.core.database, ledger.scope, [*{one.record_seq for one in made} - {0}])
        return [knowledge.claim(ledger, one, stored) for one in made]
