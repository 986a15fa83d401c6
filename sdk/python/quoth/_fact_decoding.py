"""From the proto's facts, claims and calculations to the client's."""

from datetime import date, datetime
from decimal import Decimal
from typing import Any

from quoth import facts
from quoth._enums import Names
from quoth.v1 import knowledge_pb2 as pb
from quoth.v1 import knowledge_service_pb2 as service_pb

_KINDS, _STATUSES, _AUTHORITIES = Names(pb.FactKind), Names(pb.FactStatus), Names(pb.Authority)
_PRECISIONS, _ACTIONS, _ORIGINS = Names(pb.Precision), Names(pb.ClaimAction), Names(pb.ClaimOrigin)
_OPERATIONS, _CALL_STATES = Names(pb.Operation), Names(service_pb.ModelCallState)

_time, _day = datetime.fromisoformat, date.fromisoformat


def fact(m: pb.Fact) -> facts.Fact:
    return facts.Fact(
        id=m.id,
        scope=m.scope,
        subject=m.subject,
        predicate=m.predicate,
        value=m.value,
        valid_from=_time(m.valid_from),
        valid_to=_time(m.valid_to) if m.valid_to else None,
        precision=_PRECISIONS[m.precision],
        sources=m.sources[:],
        ended_by=m.ended_by[:],
        kind=_KINDS[m.kind],
        status=_STATUSES[m.status],
        authority=_AUTHORITIES[m.authority],
        confidence=m.confidence,
        contested=m.contested,
        due=_day(m.due) if m.due else None,
        entities=m.entities[:],
        topics=m.topics[:],
        tags=m.tags[:],
        recorded_at=_time(m.recorded_at),
    )


def claim(m: pb.Claim) -> facts.Claim:
    return facts.Claim(
        id=m.id or None,
        action=_ACTIONS[m.action],
        origin=_ORIGINS[m.origin],
        kind=_KINDS[m.kind],
        subject=m.subject,
        predicate=m.predicate,
        value=m.value,
        valid_from=_time(m.valid_from) if m.valid_from else None,
        valid_to=_time(m.valid_to) if m.valid_to else None,
        precision=_PRECISIONS[m.precision],
        due=_day(m.due) if m.due else None,
        authority=_AUTHORITIES[m.authority],
        confidence=m.confidence,
        recorded_at=_time(m.recorded_at) if m.recorded_at else None,
        record_id=m.record_id or None,
        speaker=m.speaker or None,
        quote=m.quote or None,
        start=m.start,
        end=m.end,
        target_id=m.target_id or None,
    )


def conflict(m: service_pb.Conflict) -> facts.Conflict:
    return facts.Conflict(fact(m.fact), list(map(claim, m.rivals)))


def profile(m: service_pb.GetProfileResponse) -> facts.Profile:
    summary = [facts.SummarySentence(sentence.text, sentence.fact_ids[:]) for sentence in m.summary]
    return facts.Profile(m.entity, m.prompt, list(map(fact, m.facts)), m.omitted, summary)


def mention(m: pb.DateMention) -> facts.DateMention:
    return facts.DateMention(m.text, _day(m.first_day), _day(m.last_day), _PRECISIONS[m.precision])


def event(m: pb.Event) -> facts.Event:
    days = (_day(m.first_day), _day(m.last_day), _PRECISIONS[m.precision])
    return facts.Event(m.text, *days, m.scope, m.record_id, m.speaker or None)


def calculation(m: pb.Calculation) -> facts.Calculation:
    operands = [
        facts.Operand(o.record_id or None, o.quote or None, o.fact_id or None, o.second, o.value or None)
        for o in m.operands
    ]
    number = Decimal(m.number) if m.number else None
    return facts.Calculation(
        _OPERATIONS[m.operation], operands, m.result or None, number, m.unit or None, m.items[:], m.unclear or None
    )


def predicate(m: service_pb.Predicate) -> facts.Predicate:
    return facts.Predicate(m.name, m.one_valued, _KINDS[m.kind], m.topic or None)


def model_call(m: service_pb.ModelCall) -> facts.ModelCall:
    role: Any = m.role
    tokens = (m.prompt_tokens, m.completion_tokens)
    return facts.ModelCall(m.id, role, m.model, _CALL_STATES[m.state], *tokens, _time(m.started_at), m.job_id or None)
