"""Between proto messages and the server's own types."""

import math
import zlib
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from enum import IntEnum
from typing import Any, TypeVar

from quoth.v1 import memory_service_pb2 as memory_pb
from quoth.v1 import recall_pb2 as recall_pb
from quoth.v1 import record_pb2 as record_pb
from quoth_server.domain import block, limits, names, times
from quoth_server.domain.errors import invalid
from quoth_server.domain.records import NO_FILTER, Ack, Filter, Role, StoredRecord
from quoth_server.domain.speakers import Roster
from quoth_server.ingest.validation import Submission
from quoth_server.recall.packing import TOKEN_BYTES
from quoth_server.recall.reading import Reading
from quoth_server.recall.request import DEFAULT_BUDGET, Order, Pack, Request
from quoth_server.recall.watching import START, Cursor

E = TypeVar("E", bound=IntEnum)

_EVIDENCE_A_MESSAGE = 100  # With the largest metadata and tags, still under gRPC's default limit of 4 MiB.


def wire(value: int) -> Any:
    """A domain enum as its proto twin, which has the same numbers."""
    return value


def enum_from(kind: type[E], number: int, field: str) -> E:
    try:
        return kind(number)
    except ValueError:
        raise invalid(f"{field} has the unknown value {number}") from None


def optional_time(at: int | None) -> str:
    return "" if at is None else times.text(at)


def pair_from(token: str, field: str) -> tuple[int, int]:
    """A cursor or page token: two integers, opaque to clients."""
    try:
        first, second = (int(part) for part in token.split("_"))
        if max(abs(first), abs(second)) < 2**63:
            return first, second
    except ValueError:
        pass
    raise invalid(f"{field} is not one that this server gave out")


def pair_text(first: int, second: int) -> str:
    return f"{first}_{second}"


def cursor_from(text: str, scope: str) -> Cursor | None:
    if text in ("", "start"):
        return START if text else None
    cursor = Cursor(*pair_from(text.rpartition("_")[0], "cursor"))
    if cursor_text(cursor, scope) != text:
        raise invalid("the cursor belongs to another scope")
    return cursor


def cursor_text(cursor: Cursor, scope: str) -> str:
    """Marked with the scope's name, since another scope's id would read as this one having been deleted."""
    return f"{pair_text(*cursor)}_{zlib.crc32(scope.encode()):08x}"


def submissions(records: Iterable[record_pb.Record]) -> list[Submission]:
    return [
        Submission(
            r.text,
            r.speaker,
            r.role,
            r.session,
            r.time,
            r.source,
            r.external_id,
            r.kind,
            r.tags,
            r.importance if r.HasField("importance") else None,
            r.metadata_json,
        )
        for r in records
    ]


def acks(placed: Iterable[tuple[int, Ack]]) -> list[record_pb.Ack]:
    return [
        record_pb.Ack(
            position=position,
            status=wire(ack.status),
            record_id=ack.record_id,
            external_id=ack.external_id,
            index_state=wire(ack.index_state),
            revision=ack.revision,
            error=ack.error,
            job_id=ack.job_id,
        )
        for position, ack in placed
    ]


def stored_record(record: StoredRecord, roster: Roster) -> record_pb.StoredRecord:
    speaker_id, speaker = roster.attribute(record.seq, record.speaker)
    return record_pb.StoredRecord(
        record_id=record.record_id,
        record=record_pb.Record(
            text=record.text,
            speaker=speaker,
            role=wire(record.role),
            session=record.session,
            time=times.text(record.time, record.utc_offset),
            source=record.source,
            external_id=record.external_id,
            kind=record.kind,
            tags=record.tags,
            importance=record.importance,
            metadata_json=record.metadata_json,
        ),
        speaker_id=speaker_id,
        original_speaker=record.speaker,
        arrived_at=times.text(record.arrived),
        sequence=record.seq,
    )


def filter_from(message: record_pb.Filter) -> Filter:
    if not message.ByteSize():
        return NO_FILTER
    lists = ("speakers", "sources", "sessions", "kinds", "tags")
    return Filter(
        since=times.instant(times.parse(message.since, "since")) if message.since else None,
        until=times.instant(times.parse(message.until, "until")) if message.until else None,
        roles=tuple({enum_from(Role, role, "roles").value for role in message.roles}),
        **{
            name: names.labels(getattr(message, name), name, limits.LIST if name == "tags" else limits.BATCH)
            for name in lists
        },
    )


def recall_request(message: memory_pb.RecallRequest) -> Request:
    only = filter_from(message.filter)
    if message.order:
        order = enum_from(Order, message.order, "order")
    else:
        order = Order.RECENT if only != NO_FILTER and not message.query else Order.RELEVANCE
    if message.effort not in recall_pb.Effort.values():
        raise invalid(f"effort has the unknown value {message.effort}")
    return Request(
        scopes=tuple(dict.fromkeys(message.scopes)),
        query=block.strip_blocks(message.query),
        asked_at=times.parse_plausible(message.asked_at, "asked_at") if message.asked_at else datetime.now(UTC),
        budget=message.budget if message.HasField("budget") else DEFAULT_BUDGET,
        only=only,
        order=order,
        thorough=message.effort == recall_pb.EFFORT_THOROUGH,
        explain=message.explain,
        min_revisions=dict(message.min_revisions),
    )


def recall_responses(event: Reading | Pack) -> Iterator[memory_pb.RecallResponse]:
    if isinstance(event, Reading):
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
            )
            for signal in quote.signals:
                item.signals.add(**signal._asdict())
        yield response
    pack = recall_pb.Pack(
        prompt=event.prompt,
        tokens=math.ceil(len(event.prompt.encode()) / TOKEN_BYTES),
        weak=event.weak,
        revisions=event.revisions,
        draft=event.draft,
        trace=[recall_pb.StageTiming(stage=stage, milliseconds=taken) for stage, taken in event.trace.items()],
        unindexed=event.unindexed,
    )
    yield memory_pb.RecallResponse(pack=pack)


def _reading(reading: Reading) -> recall_pb.Reading:
    return recall_pb.Reading(
        terms=reading.words,
        speakers=dict.fromkeys(person.name for people in reading.people for person in people).keys(),
        first_day=reading.period.first.isoformat() if reading.period else "",
        last_day=reading.period.last.isoformat() if reading.period else "",
        intents=[wire(intent) for intent in sorted(reading.intents)],
    )
