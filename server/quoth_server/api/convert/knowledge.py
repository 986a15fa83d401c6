"""Converting facts, claims, entities, predicates and calculations to and from the proto."""

from collections.abc import Iterable, Mapping, Sequence

from quoth.v1 import knowledge_pb2 as pb
from quoth.v1 import knowledge_service_pb2 as service_pb
from quoth_server.api.convert.fields import (
    enum_from_proto,
    enum_to_proto,
    format_day,
    format_optional_time,
    parse_day,
    parse_instant,
    parse_json_token,
    parse_time,
)
from quoth_server.domain import identifiers, limits, times
from quoth_server.domain.claims import Claim, ClaimAction, FactKind
from quoth_server.domain.model_specs import ModelCall
from quoth_server.domain.records import StoredRecord
from quoth_server.knowledge import predicates
from quoth_server.knowledge.calculations import Calculation, Operand
from quoth_server.knowledge.doubts import DoubtsByFact, QuotedDoubt, is_possibly_out_of_date
from quoth_server.knowledge.edits import Assertion, FactContent
from quoth_server.knowledge.fact_view import FactView, Slot, source_record_ids, tags_of
from quoth_server.knowledge.facts import Fact, FactStatus, WeightedClaim, derive_facts
from quoth_server.knowledge.operands import OperandCitation
from quoth_server.knowledge.prompt import Profile
from quoth_server.knowledge.queries import Entity, FactFilter, Neighbour

_MAX_QUOTE_CHARACTERS = 2_000


def parse_valid_at(text: str) -> int:
    """Return the time at which the facts that are asked for must hold. An empty text means now."""
    valid_at = parse_instant(text, "valid_at")
    return times.now() if valid_at is None else valid_at


def parse_slot_token(token: str) -> Slot | None:
    """Return the slot after which a listing of facts goes on, or None for the first page."""
    if not token:
        return None
    subject, predicate, value = parse_json_token(token, item_type=str, length=3)
    return Slot(subject=subject, predicate=predicate, value=value)


def assertion_from_proto(request: service_pb.AssertFactRequest) -> Assertion:
    """Return the fact that a caller asserts."""
    kind = enum_from_proto(FactKind, request.kind, "kind") if request.kind else None
    return Assertion(
        subject=request.subject,
        predicate=request.predicate,
        content=wording_from_proto(request),
        kind=kind,
        sources=request.sources,
        entities=request.entities,
        topics=request.topics,
        tags=request.tags,
    )


def wording_from_proto(request: service_pb.AssertFactRequest | service_pb.CorrectFactRequest) -> FactContent:
    """Return the value and the times that an assertion or a correction gives a fact."""
    return FactContent(
        value=request.value,
        due=parse_day(request.due, "due"),
        valid_from=parse_time(request.valid_from, "valid_from"),
        valid_to=parse_time(request.valid_to, "valid_to"),
        request_id=request.request_id,
    )


def fact_filter_from_proto(message: service_pb.FactFilter) -> FactFilter:
    """Validate and return a filter on facts. Its `known_at` is left out, since that chooses the FactView instead."""
    subjects = identifiers.check_labels(message.subjects, "subjects", limits.LIST_ITEMS)
    entities = identifiers.check_labels(message.entities, "entities", limits.LIST_ITEMS)
    topics = identifiers.check_labels(message.topics, "topics", limits.LIST_ITEMS)
    wanted_tags = identifiers.check_labels(message.tags, "tags", limits.LIST_ITEMS)
    predicate_spellings = identifiers.check_labels(message.predicates, "predicates", limits.LIST_ITEMS)
    return FactFilter(
        valid_at=parse_valid_at(message.valid_at),
        all_time=message.all_time,
        subjects=subjects,
        entities=entities,
        predicates=tuple(predicates.normalise_name(spelling) for spelling in predicate_spellings),
        kinds=tuple({enum_from_proto(FactKind, kind, "kinds") for kind in message.kinds}),
        statuses=tuple({enum_from_proto(FactStatus, status, "statuses") for status in message.statuses}),
        topics=topics,
        tags=wanted_tags,
        possibly_out_of_date=message.possibly_out_of_date,
    )


def fact_to_proto(view: FactView, fact: Fact, at: int, doubts: Iterable[QuotedDoubt]) -> pb.Fact:
    """Return a fact as a message, with the status that it has at the time `at`."""
    lead_claim = fact.lead_claim
    ending_claim = fact.ended_by
    last_stated = fact.last_stated
    ending_record_ids = []
    if ending_claim and ending_claim.record_id and ending_claim not in fact.claims:
        ending_record_ids.append(ending_claim.record_id)

    return pb.Fact(
        id=fact.claims[0].id,
        scope=view.scope.name,
        subject=view.subject_name(lead_claim),
        predicate=lead_claim.predicate,
        value=lead_claim.value,
        valid_from=times.to_rfc3339(fact.start, fact.utc_offset),
        valid_to=format_optional_time(fact.end, (ending_claim or lead_claim).utc_offset),
        precision=enum_to_proto(fact.precision),
        sources=source_record_ids(fact),
        ended_by=ending_record_ids,
        kind=enum_to_proto(lead_claim.kind),
        status=enum_to_proto(fact.status_at(at)),
        authority=enum_to_proto(fact.authority),
        confidence=max(claim.confidence for claim in fact.claims),
        contested=bool(fact.rivals),
        due=format_day(lead_claim.due) if lead_claim.due else "",
        entities=view.entities_of(fact),
        topics=view.topics_of(fact),
        tags=tags_of(fact),
        recorded_at=times.to_rfc3339(min(claim.recorded for claim in fact.claims)),
        last_stated_at=times.to_rfc3339(last_stated.said, last_stated.utc_offset) if last_stated else "",
        possibly_out_of_date=is_possibly_out_of_date(fact, at),
        later_words=[
            pb.LaterWords(record_id=claim.record_id, text=sentence, time=times.to_rfc3339(claim.said, claim.utc_offset))
            for claim, sentence in doubts
        ],
    )


def facts_to_proto(view: FactView, facts: Iterable[Fact], at: int, doubts: DoubtsByFact) -> list[pb.Fact]:
    """Return facts as messages, with the statuses that they have at the time `at`."""
    return [fact_to_proto(view, fact, at, doubts.get(fact.claims[0].seq, ())) for fact in facts]


def asserted_fact_to_proto(view: FactView, claims: Sequence[Claim]) -> pb.Fact:
    """Return the fact that a caller's new claims state by themselves, whatever else the scope holds."""
    facts = derive_facts(WeightedClaim(claim=claim, authority=view.authority_of(claim)) for claim in claims)
    return fact_to_proto(view, facts[0], times.now(), doubts=())


def claim_to_proto(view: FactView, claim: Claim, record: StoredRecord | None) -> pb.Claim:
    """Return a claim as a message, with its quote from `record` if it came from one.

    An edit holds no text of its own, so it shows that of the claim which it targets.
    """
    stating_claim = view.claim_index.by_seq.get(claim.target, claim)
    has_time = not claim.target or claim.action is ClaimAction.END
    speaker = view.subjects.speaker_id(claim)
    if not speaker and record:
        speaker = record.speaker
    quote_end = min(claim.end, claim.start + _MAX_QUOTE_CHARACTERS)

    return pb.Claim(
        id=claim.id,
        action=enum_to_proto(claim.action),
        origin=enum_to_proto(claim.origin),
        kind=enum_to_proto(stating_claim.kind),
        subject=view.subject_name(stating_claim),
        predicate=stating_claim.predicate,
        value=stating_claim.value,
        valid_from=times.to_rfc3339(claim.since, claim.utc_offset) if has_time else "",
        valid_to=format_optional_time(claim.until, claim.utc_offset),
        precision=enum_to_proto(claim.precision) if has_time else pb.PRECISION_UNSPECIFIED,
        due=format_day(claim.due) if claim.due else "",
        authority=enum_to_proto(view.authority_of(claim)),
        confidence=claim.confidence,
        recorded_at=times.to_rfc3339(claim.recorded) if claim.recorded else "",
        record_id=claim.record_id,
        speaker=view.subjects.display_name(speaker) if speaker else "",
        quote=record.text[claim.start : quote_end] if record else "",
        start=claim.start,
        end=quote_end,
        target_id=stating_claim.id if claim.target else "",
    )


def claims_to_proto(
    view: FactView, claims: Iterable[Claim], records_by_seq: Mapping[int, StoredRecord]
) -> list[pb.Claim]:
    """Return claims as messages, given the records that they came from."""
    return [claim_to_proto(view, claim, records_by_seq.get(claim.record_seq)) for claim in claims]


def entity_to_proto(entity: Entity) -> service_pb.Entity:
    """Return an entity as a message."""
    return service_pb.Entity(name=entity.name, fact_count=entity.fact_count)


def neighbour_to_proto(view: FactView, neighbour: Neighbour, at: int, doubts: DoubtsByFact) -> service_pb.Neighbour:
    """Return an entity, and the facts that it shares with another, as a message."""
    return service_pb.Neighbour(name=neighbour.name, facts=facts_to_proto(view, neighbour.facts, at, doubts))


def profile_to_proto(view: FactView, profile: Profile, at: int, doubts: DoubtsByFact) -> service_pb.GetProfileResponse:
    """Return an entity's profile as a response that has no summary yet."""
    return service_pb.GetProfileResponse(
        entity=profile.entity,
        prompt=profile.prompt,
        facts=facts_to_proto(view, profile.facts, at, doubts),
        omitted=profile.omitted,
    )


def summary_sentence_to_proto(text: str, cited_facts: Iterable[Fact]) -> service_pb.SummarySentence:
    """Return one sentence of a profile's summary as a message."""
    return service_pb.SummarySentence(text=text, fact_ids=[fact.claims[0].id for fact in cited_facts])


def predicate_to_proto(predicate: predicates.Predicate) -> service_pb.Predicate:
    """Return a predicate as a message."""
    return service_pb.Predicate(
        name=predicate.name,
        one_valued=predicate.one_valued,
        kind=enum_to_proto(predicate.kind),
        topic=predicate.topic,
    )


def model_call_to_proto(call: ModelCall) -> service_pb.ModelCall:
    """Return a call to a language model as a message."""
    return service_pb.ModelCall(
        id=call.id,
        role=call.role,
        model=call.model,
        state=enum_to_proto(call.state),
        prompt_tokens=call.prompt_tokens,
        completion_tokens=call.completion_tokens,
        started_at=times.to_rfc3339(call.started),
        job_id=call.job_id,
    )


def citation_from_proto(message: pb.Operand) -> OperandCitation:
    """Return the record or fact that a caller cites as an operand."""
    return OperandCitation(
        record_id=message.record_id, quote=message.quote, fact_id=message.fact_id, second=message.second
    )


def calculation_to_proto(calculation: Calculation) -> pb.Calculation:
    """Return a calculation and its result as a message."""
    return pb.Calculation(
        operation=enum_to_proto(calculation.operation),
        operands=[_operand_to_proto(operand) for operand in calculation.operands],
        result=calculation.result,
        number=calculation.number.digits if calculation.number else "",
        unit=calculation.number.unit if calculation.number else "",
        items=calculation.items,
        unclear=calculation.unclear,
    )


def _operand_to_proto(operand: Operand) -> pb.Operand:
    return pb.Operand(
        record_id=operand.record_id,
        quote=operand.quote,
        fact_id=operand.fact_id,
        second=operand.second,
        value=operand.value,
    )
