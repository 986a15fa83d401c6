"""A recall's request and its stream of responses."""

import math
from collections.abc import Iterator

from quoth import memory_block
from quoth.v1 import memory_service_pb2 as memory_pb
from quoth.v1 import recall_pb2 as recall_pb
from quoth_server.api.convert import knowledge, records
from quoth_server.api.convert.records import enum_from, filter_from, moment_or_now, wire
from quoth_server.domain import identifiers, limits, times
from quoth_server.domain.errors import invalid
from quoth_server.domain.limits import TOKEN_BYTES
from quoth_server.domain.records import NO_FILTER
from quoth_server.dynamics.summaries import ResolvedSummary
from quoth_server.knowledge.calculations import Calculation
from quoth_server.knowledge.timeline import TimelineEvent
from quoth_server.recall.query import ParsedQuery
from quoth_server.recall.relevant_facts import ScoredFact
from quoth_server.recall.types import DEFAULT_BUDGET, Order, Pack, RecallRequest

_EVIDENCE_A_MESSAGE = 100  # With the largest metadata and tags, still under gRPC's default limit of 4 MiB.


def recall_request(message: memory_pb.RecallRequest) -> RecallRequest:
    only = filter_from(message.filter)
    if message.order:
        order = enum_from(Order, message.order, "order")
    else:
        order = Order.RECENT if only != NO_FILTER and not message.query else Order.RELEVANCE
    if message.effort not in recall_pb.Effort.values():
        raise invalid(f"effort has the unknown value {message.effort}")
    return RecallRequest(
        scopes=tuple(dict.fromkeys(message.scopes)),
        query=memory_block.strip_blocks(message.query),
        asked_at=moment_or_now(message.asked_at, "asked_at"),
        budget=message.budget if message.HasField("budget") else DEFAULT_BUDGET,
        only=only,
        order=order,
        thorough=message.effort == recall_pb.EFFORT_THOROUGH,
        explain=message.explain,
        min_revisions=dict(message.min_revisions),
        passive=message.passive,
        archive=message.include_archived,
        follow=identifiers.labels(message.follow, "follow", limits.FEW),
    )


def recall_responses(event: ParsedQuery | Pack) -> Iterator[memory_pb.RecallResponse]:
    if isinstance(event, ParsedQuery):
        yield memory_pb.RecallResponse(reading=_reading(event))
        return
    for start in range(0, len(event.quotes), _EVIDENCE_A_MESSAGE):
        response = memory_pb.RecallResponse()
        for quote in event.quotes[start : start + _EVIDENCE_A_MESSAGE]:
            record = quote.record
            item = response.evidence.evidence.add(
                text=quote.text,
                start=quote.start,
                end=quote.end,
                scope=quote.scope,
                record_id=record.record_id,
                external_id=record.external_id,
                speaker=quote.speaker,
                speaker_id=quote.speaker_id,
                role=record.role,
                source=record.source,
                session=record.session,
                time=times.text(record.time, record.utc_offset),
                kind=record.kind,
                tags=record.tags,
                metadata_json=record.metadata_json,
                score=quote.score,
                archived=quote.archived,
                stale=quote.stale,
            )
            for signal in quote.signals:
                item.signals.add(**signal._asdict())
            for mention in quote.dates:
                item.dates.add(text=record.text[mention.start : mention.end], **knowledge.days(mention.days))
            if quote.place in event.superseded_by:
                item.superseded, item.superseded_by = True, event.superseded_by[quote.place]
        yield response
    pack = recall_pb.Pack(
        prompt=event.prompt,
        tokens=math.ceil(len(event.prompt.encode()) / TOKEN_BYTES),
        weak=event.weak,
        revisions=event.revisions,
        draft=event.draft,
        trace=[recall_pb.StageTiming(stage=stage, milliseconds=taken) for stage, taken in event.trace.items()],
        unindexed=event.unindexed,
        fates=[recall_pb.Fate(record_id=own, lost_at=wire(stage), rank=rank) for own, stage, rank in event.fates],
    )
    for aside in event.annotations:
        match aside.subject:
            case ScoredFact(_, ledger, fact):
                pack.facts.append(knowledge.fact(ledger, fact, event.valid_at))
            case TimelineEvent(days, text, scope, record_id, _, speaker):
                pack.timeline.add(text=text, scope=scope, record_id=record_id, speaker=speaker, **knowledge.days(days))
            case ResolvedSummary() as digest:
                pack.summaries.append(records.summary(digest))
            case Calculation() as calculation:
                pack.calculations.append(knowledge.calculation(calculation))
    yield memory_pb.RecallResponse(pack=pack)


def _reading(reading: ParsedQuery) -> recall_pb.Reading:
    return recall_pb.Reading(
        terms=reading.words,
        speakers=dict.fromkeys(person.name for people in reading.people for person in people).keys(),
        first_day=reading.period.first.isoformat() if reading.period else "",
        last_day=reading.period.last.isoformat() if reading.period else "",
        intents=[wire(intent) for intent in sorted(reading.intents)],
    )
