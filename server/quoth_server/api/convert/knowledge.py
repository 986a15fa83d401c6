"""Between the proto's facts, claims and calculations and the server's own."""

import base64
import contextlib
import json
from collections.abc import Mapping, Sequence
from datetime import date
from typing import Any

from quoth.v1 import knowledge_pb2 as pb
from quoth.v1 import knowledge_service_pb2 as service_pb
from quoth_server.api.convert.records import day_from, enum_from, moment_from, wire
from quoth_server.domain import identifiers, limits, times
from quoth_server.domain.claims import Action, Claim, Kind
from quoth_server.domain.days import Days
from quoth_server.domain.errors import invalid
from quoth_server.domain.records import StoredRecord
from quoth_server.knowledge import predicates
from quoth_server.knowledge.calculations import Calculation
from quoth_server.knowledge.edits import Wording
from quoth_server.knowledge.fact_view import FactView, Slot, sources, tags
from quoth_server.knowledge.facts import Fact, Status, WeightedClaim, facts_of
from quoth_server.knowledge.queries import FactFilter

_QUOTE_CHARACTERS = 2_000


def valid_at_from(text: str) -> int:
    return times.instant(times.parse(text, "valid_at")) if text else times.now()


def wording_from(request: service_pb.AssertFactRequest | service_pb.CorrectFactRequest) -> Wording:
    due = day_from(request.due, "due")
    start, end = moment_from(request.valid_from, "valid_from"), moment_from(request.valid_to, "valid_to")
    return Wording(request.value, start, end, due, request.request_id)


def filter_from(message: service_pb.FactFilter) -> FactFilter:
    lists = ("subjects", "entities", "topics", "tags", "predicates")
    subjects, entities, topics, own_tags, typed = (
        identifiers.labels(getattr(message, n), n, limits.LIST) for n in lists
    )
    return FactFilter(
        valid_at_from(message.valid_at),
        message.all_time,
        subjects,
        entities,
        tuple(map(predicates.name, typed)),
        tuple({enum_from(Kind, kind, "kinds") for kind in message.kinds}),
        tuple({enum_from(Status, status, "statuses") for status in message.statuses}),
        topics,
        own_tags,
    )


def slot_from(token: str) -> Slot | None:
    return Slot(*place_from(token, str, 3)) if token else None


def place_from(token: str, kind: type, length: int) -> tuple[Any, ...]:
    """Where a listing goes on. It is empty for the first page."""
    with contextlib.suppress(ValueError, TypeError, RecursionError):
        place = tuple(json.loads(base64.urlsafe_b64decode(token))) if token else ()
        if not token or list(map(type, place)) == [kind] * length:
            return place
    raise invalid("page_token is not one that this server gave out")


def place_text(place: Sequence[str | int] | None) -> str:
    return base64.urlsafe_b64encode(json.dumps(place).encode()).decode() if place else ""


def fact(ledger: FactView, one: Fact, at: int) -> pb.Fact:
    lead, by = one.lead, one.ended_by
    return pb.Fact(
        id=one.claims[0].id,
        scope=ledger.scope.name,
        subject=ledger.subject(lead),
        predicate=lead.predicate,
        value=lead.value,
        valid_from=times.text(one.start, one.utc_offset),
        valid_to="" if one.end is None else times.text(one.end, (by or lead).utc_offset),
        precision=wire(one.precision),
        sources=sources(one),
        ended_by=[by.record_id] if by and by.record_id and by not in one.claims else (),
        kind=wire(lead.kind),
        status=wire(one.status(at)),
        authority=wire(one.authority),
        confidence=max(claim.confidence for claim in one.claims),
        contested=bool(one.rivals),
        due=_day(lead.due),
        entities=ledger.entities(one),
        topics=ledger.topics(one),
        tags=tags(one),
        recorded_at=times.text(min(claim.recorded for claim in one.claims)),
    )


def asserted(ledger: FactView, claims: Sequence[Claim]) -> pb.Fact:
    """The fact that these claims make by themselves."""
    return fact(ledger, facts_of(WeightedClaim(one, ledger.authority(one)) for one in claims)[0], times.now())


def claim(ledger: FactView, one: Claim, records: Mapping[int, StoredRecord]) -> pb.Claim:
    about, record = ledger.claims.by_seq.get(one.target, one), records.get(one.record_seq)
    timed, end = not one.target or one.action is Action.END, min(one.end, one.start + _QUOTE_CHARACTERS)
    speaker = ledger.subjects.speaker(one) or (record.speaker if record else "")
    return pb.Claim(
        id=one.id,
        action=wire(one.action),
        origin=wire(one.origin),
        kind=wire(about.kind),
        subject=ledger.subject(about),
        predicate=about.predicate,
        value=about.value,
        valid_from=times.text(one.since, one.utc_offset) if timed else "",
        valid_to="" if one.until is None else times.text(one.until, one.utc_offset),
        precision=wire(one.precision * timed),
        due=_day(one.due),
        authority=wire(ledger.authority(one)),
        confidence=one.confidence,
        recorded_at=times.text(one.recorded) if one.recorded else "",
        record_id=one.record_id,
        speaker=speaker and ledger.subjects.name(speaker),
        quote=record.text[one.start : end] if record else "",
        start=one.start,
        end=end,
        target_id=about.id if one.target else "",
    )


def days(named: Days) -> dict[str, Any]:
    return {"first_day": named.first.isoformat(), "last_day": named.last.isoformat(), "precision": named.precision}


def calculation(one: Calculation) -> pb.Calculation:
    return pb.Calculation(
        operation=wire(one.operation),
        operands=[
            pb.Operand(record_id=o.record_id, quote=o.quote, fact_id=o.fact_id, second=o.second, value=o.value)
            for o in one.operands
        ],
        result=one.result,
        number=one.number.digits if one.number else "",
        unit=one.number.unit if one.number else "",
        items=one.items,
        unclear=one.unclear,
    )


def _day(ordinal: int | None) -> str:
    return date.fromordinal(ordinal).isoformat() if ordinal else ""
