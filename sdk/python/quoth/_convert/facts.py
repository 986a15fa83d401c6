"""Conversions of facts, claims, entities, dates and calculations."""

from datetime import date, datetime
from decimal import Decimal
from typing import Any

from quoth._convert.fields import (
    EnumNames,
    as_filter_list,
    build_message,
    check_keywords,
    decode_optional_day,
    decode_optional_time,
    encode_enum,
    encode_time,
)
from quoth.errors import invalid
from quoth.facts import (
    Calculation,
    Claim,
    Conflict,
    DateMention,
    Entity,
    Event,
    Fact,
    FactFilter,
    FactHistory,
    LaterWords,
    ModelCall,
    Neighbour,
    Neighbourhood,
    Operand,
    Predicate,
    Profile,
    SummarySentence,
)
from quoth.v1 import knowledge_pb2 as knowledge_pb
from quoth.v1 import knowledge_service_pb2 as service_pb

_FACT_KINDS = EnumNames(knowledge_pb.FactKind)
_FACT_STATUSES = EnumNames(knowledge_pb.FactStatus)
_AUTHORITIES = EnumNames(knowledge_pb.Authority)
_PRECISIONS = EnumNames(knowledge_pb.Precision)
_CLAIM_ACTIONS = EnumNames(knowledge_pb.ClaimAction)
_CLAIM_ORIGINS = EnumNames(knowledge_pb.ClaimOrigin)
_OPERATIONS = EnumNames(knowledge_pb.Operation)
_MODEL_CALL_STATES = EnumNames(service_pb.ModelCallState)


def encode_fact_filter(
    filters: FactFilter, *, valid_at: datetime | None = None, known_at: datetime | None = None
) -> service_pb.FactFilter:
    """Return the message for the arguments that narrow a read of facts."""
    check_keywords(filters, FactFilter)
    subjects = as_filter_list(filters.get("subject"), "subject")
    entities = as_filter_list(filters.get("entity"), "entity")
    predicates = as_filter_list(filters.get("predicate"), "predicate")
    topics = as_filter_list(filters.get("topic"), "topic")
    tags = as_filter_list(filters.get("tag"), "tag")
    kinds = as_filter_list(filters.get("kind"), "kind")
    statuses = as_filter_list(filters.get("status"), "status")

    return build_message(
        service_pb.FactFilter,
        valid_at=encode_time(valid_at, "valid_at"),
        known_at=encode_time(known_at, "known_at"),
        all_time=filters.get("all_time"),
        possibly_out_of_date=filters.get("possibly_out_of_date"),
        kinds=[encode_enum(knowledge_pb.FactKind, kind, "kind") for kind in kinds],
        statuses=[encode_enum(knowledge_pb.FactStatus, status, "status") for status in statuses],
        subjects=subjects,
        entities=entities,
        predicates=predicates,
        topics=topics,
        tags=tags,
    )


def encode_operand(operand: Operand | Fact, *, second: bool) -> knowledge_pb.Operand:
    """Return the message that cites a fact, or words in a record. `second` puts it in a set operation's second set."""
    if isinstance(operand, Fact):
        return knowledge_pb.Operand(fact_id=operand.id, second=second)
    if not isinstance(operand, Operand):
        raise invalid(f"an operand is an Operand or a Fact, not {type(operand).__name__}")

    second = second or operand.second
    if operand.fact_id:
        return build_message(knowledge_pb.Operand, second=second, fact_id=operand.fact_id)
    return build_message(knowledge_pb.Operand, second=second, record_id=operand.record_id, quote=operand.quote)


def decode_fact(message: knowledge_pb.Fact) -> Fact:
    """Convert a fact."""
    return Fact(
        id=message.id,
        scope=message.scope,
        subject=message.subject,
        predicate=message.predicate,
        value=message.value,
        valid_from=datetime.fromisoformat(message.valid_from),
        valid_to=decode_optional_time(message.valid_to),
        precision=_PRECISIONS[message.precision],
        sources=message.sources[:],
        ended_by=message.ended_by[:],
        kind=_FACT_KINDS[message.kind],
        status=_FACT_STATUSES[message.status],
        authority=_AUTHORITIES[message.authority],
        confidence=message.confidence,
        contested=message.contested,
        due=decode_optional_day(message.due),
        entities=message.entities[:],
        topics=message.topics[:],
        tags=message.tags[:],
        recorded_at=datetime.fromisoformat(message.recorded_at),
        last_stated_at=decode_optional_time(message.last_stated_at),
        possibly_out_of_date=message.possibly_out_of_date,
        later_words=[
            LaterWords(record_id=words.record_id, text=words.text, time=datetime.fromisoformat(words.time))
            for words in message.later_words
        ],
    )


def decode_claim(message: knowledge_pb.Claim) -> Claim:
    """Convert a claim, whether it is stored or only previewed."""
    return Claim(
        id=message.id or None,
        action=_CLAIM_ACTIONS[message.action],
        origin=_CLAIM_ORIGINS[message.origin],
        kind=_FACT_KINDS[message.kind],
        subject=message.subject,
        predicate=message.predicate,
        value=message.value,
        valid_from=decode_optional_time(message.valid_from),
        valid_to=decode_optional_time(message.valid_to),
        precision=_PRECISIONS[message.precision],
        due=decode_optional_day(message.due),
        authority=_AUTHORITIES[message.authority],
        confidence=message.confidence,
        recorded_at=decode_optional_time(message.recorded_at),
        record_id=message.record_id or None,
        speaker=message.speaker or None,
        quote=message.quote or None,
        start=message.start,
        end=message.end,
        target_id=message.target_id or None,
    )


def decode_fact_history(message: service_pb.GetFactHistoryResponse) -> FactHistory:
    """Convert a fact's history."""
    return FactHistory(
        facts=[decode_fact(fact) for fact in message.facts],
        claims=[decode_claim(claim) for claim in message.claims],
    )


def decode_conflict(message: service_pb.Conflict) -> Conflict:
    """Convert a contested fact with its rival claims."""
    return Conflict(fact=decode_fact(message.fact), rivals=[decode_claim(claim) for claim in message.rivals])


def decode_entity(message: service_pb.Entity) -> Entity:
    """Convert one entry of the list of entities."""
    return Entity(name=message.name, fact_count=message.fact_count)


def decode_neighbourhood(message: service_pb.GetNeighboursResponse) -> Neighbourhood:
    """Convert an entity's neighbours."""
    return Neighbourhood(
        entity=message.entity,
        neighbours=[_decode_neighbour(neighbour) for neighbour in message.neighbours],
        more=message.more,
    )


def decode_profile(message: service_pb.GetProfileResponse) -> Profile:
    """Convert an entity's profile."""
    return Profile(
        entity=message.entity,
        prompt=message.prompt,
        facts=[decode_fact(fact) for fact in message.facts],
        omitted=message.omitted,
        summary=[SummarySentence(text=sentence.text, fact_ids=sentence.fact_ids[:]) for sentence in message.summary],
    )


def decode_date_mention(message: knowledge_pb.DateMention) -> DateMention:
    """Convert a date phrase that was found in a quote."""
    return DateMention(
        text=message.text,
        first_day=date.fromisoformat(message.first_day),
        last_day=date.fromisoformat(message.last_day),
        precision=_PRECISIONS[message.precision],
    )


def decode_event(message: knowledge_pb.Event) -> Event:
    """Convert one entry of a pack's timeline."""
    return Event(
        text=message.text,
        first_day=date.fromisoformat(message.first_day),
        last_day=date.fromisoformat(message.last_day),
        precision=_PRECISIONS[message.precision],
        scope=message.scope,
        record_id=message.record_id,
        speaker=message.speaker or None,
    )


def decode_calculation(message: knowledge_pb.Calculation) -> Calculation:
    """Convert a calculation with its operands."""
    return Calculation(
        operation=_OPERATIONS[message.operation],
        operands=[_decode_operand(operand) for operand in message.operands],
        result=message.result or None,
        number=Decimal(message.number) if message.number else None,
        unit=message.unit or None,
        items=message.items[:],
        unclear=message.unclear or None,
    )


def decode_predicate(message: service_pb.Predicate) -> Predicate:
    """Convert one entry of the list of predicates."""
    return Predicate(
        name=message.name,
        one_valued=message.one_valued,
        kind=_FACT_KINDS[message.kind],
        topic=message.topic or None,
    )


def decode_model_call(message: service_pb.ModelCall) -> ModelCall:
    """Convert one entry of the log of calls to language models."""
    role: Any = message.role  # A plain string on the wire, and a Literal in the client.
    return ModelCall(
        id=message.id,
        role=role,
        model=message.model,
        state=_MODEL_CALL_STATES[message.state],
        prompt_tokens=message.prompt_tokens,
        completion_tokens=message.completion_tokens,
        started_at=datetime.fromisoformat(message.started_at),
        job_id=message.job_id or None,
    )


def _decode_neighbour(message: service_pb.Neighbour) -> Neighbour:
    return Neighbour(name=message.name, facts=[decode_fact(fact) for fact in message.facts])


def _decode_operand(message: knowledge_pb.Operand) -> Operand:
    return Operand(
        record_id=message.record_id or None,
        quote=message.quote or None,
        fact_id=message.fact_id or None,
        second=message.second,
        value=message.value or None,
    )
