"""What the rules would draw from records that are not stored.

quoth.v1.KnowledgeService.
"""

import asyncio
from collections.abc import Sequence
from typing import NamedTuple

from quoth.v1 import knowledge_pb2
from quoth.v1 import knowledge_service_pb2 as pb
from quoth_server.api.convert import knowledge
from quoth_server.api.convert.records import enum_from, instant_from, moment_from, submissions, wire
from quoth_server.api.middleware import Servicer
from quoth_server.domain import identifiers, limits, times
from quoth_server.domain.claims import Claim, Kind
from quoth_server.domain.errors import invalid
from quoth_server.domain.keys import Key, Permission
from quoth_server.domain.models import WRITER
from quoth_server.domain.records import Record, StoredRecord
from quoth_server.knowledge import calculations, extraction, operands, predicates, prompt, queries
from quoth_server.knowledge.edits import Assertion
from quoth_server.knowledge.fact_view import FactView
from quoth_server.knowledge.facts import Status
from quoth_server.knowledge.llm.summariser import summarise
from quoth_server.recall.types import DEFAULT_BUDGET
from quoth_server.records.validate import Submission, admit
from quoth_server.store import claims, extraction_jobs, llm_calls, records, scopes

_UNSTORED = -1  # A sequence number that no record has, so no correction of a speaker applies to it.


class Preview(NamedTuple):
    record: StoredRecord | None
    claims: list[Claim]
    error: str = ""


def preview(sent: Sequence[Submission]) -> list[Preview]:
    now, previews = times.now(), []
    for admitted in map(admit, sent):
        if isinstance(admitted, Record):
            timed = admitted._replace(time=now) if admitted.time is None else admitted
            record = StoredRecord._make((_UNSTORED, "", now, *timed))
            previews.append(Preview(record, extraction.by_rules(record)))
        else:
            previews.append(Preview(None, [], admitted.error))
    return previews


class KnowledgeService(Servicer):
    async def AssertFact(self, request: pb.AssertFactRequest, key: Key) -> pb.AssertFactResponse:
        kind = enum_from(Kind, request.kind, "kind") if request.kind else None
        lists = (request.sources, request.entities, request.topics, request.tags)
        given = Assertion(request.subject, request.predicate, knowledge.wording_from(request), kind, *lists)
        made, revision = await self.app.fact_editor.assert_fact(key, request.scope, given)
        return pb.AssertFactResponse(fact=knowledge.asserted(FactView.empty(request.scope), made), revision=revision)

    async def CorrectFact(self, request: pb.CorrectFactRequest, key: Key) -> pb.CorrectFactResponse:
        wording = knowledge.wording_from(request)
        ledger, made, revision = await self.app.fact_editor.correct(key, request.scope, request.fact_id, wording)
        return pb.CorrectFactResponse(fact=knowledge.asserted(ledger, made), revision=revision)

    async def RetractFact(self, request: pb.RetractFactRequest, key: Key) -> pb.RetractFactResponse:
        ended_at = moment_from(request.ended_at, "ended_at")
        revision = await self.app.fact_editor.retract(key, request.scope, request.fact_id, ended_at)
        return pb.RetractFactResponse(revision=revision)

    async def SetFactStatus(self, request: pb.SetFactStatusRequest, key: Key) -> pb.SetFactStatusResponse:
        status = enum_from(Status, request.status, "status")
        revision = await self.app.fact_editor.set_status(key, request.scope, request.fact_id, status)
        return pb.SetFactStatusResponse(revision=revision)

    async def SettleConflict(self, request: pb.SettleConflictRequest, key: Key) -> pb.SettleConflictResponse:
        return pb.SettleConflictResponse(
            revision=await self.app.fact_editor.settle(key, request.scope, request.winner_id)
        )

    async def DeleteFact(self, request: pb.DeleteFactRequest, key: Key) -> pb.DeleteFactResponse:
        deleted, revision = await self.app.fact_editor.delete(key, request.scope, request.fact_id)
        return pb.DeleteFactResponse(deleted=deleted, revision=revision)

    async def ListFacts(self, request: pb.ListFactsRequest, key: Key) -> pb.ListFactsResponse:
        ledger = await self._ledger(key, request.scope, request.filter.known_at)
        only, size = knowledge.filter_from(request.filter), limits.page_size(request.page_size)
        found, last = await (
            queries.page_by_due(ledger, only, knowledge.place_from(request.page_token, int, 3), size)
            if request.by_due
            else queries.page(ledger, only, knowledge.slot_from(request.page_token), size)
        )
        facts = [knowledge.fact(ledger, fact, only.valid_at) for fact in found]
        return pb.ListFactsResponse(facts=facts, next_page_token=knowledge.place_text(last))

    async def SearchFacts(self, request: pb.SearchFactsRequest, key: Key) -> pb.SearchFactsResponse:
        grant = key.grant(request.scope, Permission.READ)
        limits.at_most(limits.QUERY_CHARACTERS, len(request.query), "the query", "characters")
        if not request.query.strip():
            raise invalid("the query is empty; give one, or list the facts")
        limit = limits.within(range(1, limits.BATCH + 1), request.limit or 10, "limit")
        known_at = instant_from(request.filter.known_at, "known_at")
        ledger, model = await self.app.fact_views.open_with_model(grant, known_at)
        only = knowledge.filter_from(request.filter)
        found = await queries.search(ledger, only, request.query, model.encoder, limit)
        return pb.SearchFactsResponse(facts=[knowledge.fact(ledger, fact, only.valid_at) for fact in found])

    async def GetFactHistory(self, request: pb.GetFactHistoryRequest, key: Key) -> pb.GetFactHistoryResponse:
        ledger = await self._ledger(key, request.scope, request.known_at)
        facts, made = queries.history(ledger, request.fact_id)
        return pb.GetFactHistoryResponse(
            facts=[knowledge.fact(ledger, fact, times.now()) for fact in facts[-limits.BATCH :]],
            claims=await self._claims(ledger, made[-limits.BATCH :]),
        )

    async def ListConflicts(self, request: pb.ListConflictsRequest, key: Key) -> pb.ListConflictsResponse:
        ledger, now = await self._ledger(key, request.scope), times.now()
        only, after = queries.FactFilter(now, contested=True), knowledge.slot_from(request.page_token)
        found, last = await queries.page(ledger, only, after, limits.page_size(request.page_size))
        conflicts = [
            pb.Conflict(
                fact=knowledge.fact(ledger, f, now), rivals=await self._claims(ledger, f.rivals[-limits.LIST :])
            )
            for f in found
        ]
        return pb.ListConflictsResponse(conflicts=conflicts, next_page_token=knowledge.place_text(last))

    async def ListEntities(self, request: pb.ListEntitiesRequest, key: Key) -> pb.ListEntitiesResponse:
        ledger, size = await self._ledger(key, request.scope, request.known_at), limits.page_size(request.page_size)
        prefix, after = (
            identifiers.label(request.prefix, "prefix"),
            "".join(knowledge.place_from(request.page_token, str, 1)),
        )
        found = await queries.page_of_entities(ledger, prefix, after, size + 1, times.now())
        return pb.ListEntitiesResponse(
            entities=[pb.Entity(name=one.name, fact_count=one.fact_count) for one in found[:size]],
            next_page_token=knowledge.place_text([found[size - 1].key]) if found[size:] else "",
        )

    async def GetNeighbours(self, request: pb.GetNeighboursRequest, key: Key) -> pb.GetNeighboursResponse:
        ledger = await self._ledger(key, request.scope, request.filter.known_at)
        entity, only = identifiers.required_label(request.entity, "entity"), knowledge.filter_from(request.filter)
        limit = limits.within(range(1, limits.FEW + 1), request.limit or 12, "limit")
        found = await queries.neighbours(ledger, entity, only, limit + 1)
        response = pb.GetNeighboursResponse(entity=ledger.name(entity), more=len(found) > limit)
        for name, facts in found[:limit]:
            response.neighbours.add(name=name, facts=[knowledge.fact(ledger, fact, only.valid_at) for fact in facts])
        return response

    async def GetProfile(self, request: pb.GetProfileRequest, key: Key) -> pb.GetProfileResponse:
        ledger, at = await self._ledger(key, request.scope, request.known_at), knowledge.valid_at_from(request.valid_at)
        budget = limits.within(
            limits.BUDGET, request.budget if request.HasField("budget") else DEFAULT_BUDGET, "budget"
        )
        profile = await prompt.profile(ledger, request.entity, at, budget)
        facts = [knowledge.fact(ledger, fact, at) for fact in profile.facts]
        response = pb.GetProfileResponse(
            entity=profile.entity, prompt=profile.prompt, facts=facts, omitted=profile.omitted
        )
        for text, cited in await summarise(self.app.llm, ledger, profile.facts, at) if request.summarise else ():
            response.summary.add(text=text, fact_ids=[fact.claims[0].id for fact in cited])
        return response

    async def Calculate(self, request: pb.CalculateRequest, key: Key) -> pb.CalculateResponse:
        ledger = await self._ledger(key, request.scope)
        operation = enum_from(calculations.Operation, request.operation, "operation")
        citations = [operands.Citation(o.record_id, o.quote, o.fact_id, o.second) for o in request.operands]
        result = calculations.calculate(operation, await operands.cited(self.app.database, ledger, citations))
        return pb.CalculateResponse(calculation=knowledge.calculation(result))

    async def PreviewClaims(self, request: pb.PreviewClaimsRequest, key: Key) -> pb.PreviewClaimsResponse:
        grant = key.grant(request.scope, Permission.WRITE)
        limits.at_most(limits.BATCH, len(request.records), "the message", "records")
        readable = Permission.READ in key.permissions  # Otherwise it must not show the speakers' names.
        ledger = await self.app.fact_views.open(grant) if readable else FactView.empty(request.scope)
        response = pb.PreviewClaimsResponse()
        for record, found, error in await asyncio.to_thread(preview, submissions(request.records)):
            kept = [
                knowledge.claim(ledger, one, {record.seq: record}) for one in found if record and ledger.slot_of(one)
            ]
            response.previews.add(claims=kept, error=error)
        return response

    async def ExtractClaims(self, request: pb.ExtractClaimsRequest, key: Key) -> pb.ExtractClaimsResponse:
        grant = key.grant(request.scope, Permission.WRITE)
        self.app.llm.require(WRITER)
        return pb.ExtractClaimsResponse(job_ids=await extraction_jobs.queue_missing(self.app.database, grant))

    async def ListModelCalls(self, request: pb.ListModelCallsRequest, key: Key) -> pb.ListModelCallsResponse:
        scope = await scopes.find(self.app.database, key.grant(request.scope, Permission.READ))
        before, size = identifiers.label(request.page_token, "page_token"), limits.page_size(request.page_size)
        found = await llm_calls.page(self.app.database, scope, before, size + 1) if scope else []
        calls = [
            pb.ModelCall(
                id=call.id,
                role=call.role,
                model=call.model,
                state=wire(call.state),
                prompt_tokens=call.prompt_tokens,
                completion_tokens=call.completion_tokens,
                started_at=times.text(call.started),
                job_id=call.job_id,
            )
            for call in found[:size]
        ]
        return pb.ListModelCallsResponse(calls=calls, next_page_token=calls[-1].id if found[size:] else "")

    async def ListPredicates(self, request: pb.ListPredicatesRequest, key: Key) -> pb.ListPredicatesResponse:
        known = predicates.of_tenant(await claims.predicates(self.app.database, key.reach(Permission.READ)))
        return pb.ListPredicatesResponse(
            predicates=[
                pb.Predicate(name=one.name, one_valued=one.one, kind=wire(one.kind), topic=one.topic)
                for one in known.listed()
            ]
        )

    async def SetPredicate(self, request: pb.SetPredicateRequest, key: Key) -> pb.SetPredicateResponse:
        await self.app.fact_editor.set_predicate(key, request.name, request.one_valued)
        return pb.SetPredicateResponse()

    async def _ledger(self, key: Key, scope: str, known_at: str = "") -> FactView:
        grant = key.grant(scope, Permission.READ)
        return await self.app.fact_views.open(grant, instant_from(known_at, "known_at"))

    async def _claims(self, ledger: FactView, made: Sequence[Claim]) -> list[knowledge_pb2.Claim]:
        stored = await records.by_seq(self.app.database, ledger.scope, [*{one.record_seq for one in made} - {0}])
        return [knowledge.claim(ledger, one, stored) for one in made]
