"""Between proto messages and the server's own types."""

import zlib
from collections.abc import Iterable
from datetime import date, datetime
from enum import IntEnum
from typing import Any, TypeVar

from quoth.v1 import record_pb2 as record_pb
from quoth_server.domain import limits, names, times
from quoth_server.domain.errors import invalid
from quoth_server.domain.records import NO_FILTER, Ack, Filter, Role, StoredRecord
from quoth_server.domain.speakers import Roster
from quoth_server.domain.standing import Standing
from quoth_server.ingest.validation import Submission
from quoth_server.recall.watching import START, Cursor

E = TypeVar("E", bound=IntEnum)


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


def optional(message: Any, field: str) -> Any:
    return getattr(message, field) if message.HasField(field) else None


def instant_from(text: str, field: str) -> int | None:
    return times.instant(times.parse(text, field)) if text else None


def moment_from(text: str, field: str) -> datetime | None:
    return times.parse_plausible(text, field) if text else None


def moment_or_now(text: str, field: str) -> datetime:
    return moment_from(text, field) or times.moment(times.now())


def day_from(text: str, field: str) -> date | None:
    try:
        return date.fromisoformat(text) if text else None
    except ValueError:
        raise invalid(f"{field} is not a day such as 2026-03-02") from None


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
            id_taken=ack.id_taken,
        )
        for position, ack in placed
    ]


def stored_record(record: StoredRecord, roster: Roster, standing: Standing | None) -> record_pb.StoredRecord:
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
        pinned=bool(standing and standing.pinned),
        archived=bool(standing and standing.archived),
    )


def filter_from(message: record_pb.Filter) -> Filter:
    if not message.ByteSize():
        return NO_FILTER
    lists: dict[str, Any] = {
        name: names.labels(getattr(message, name), name, limits.LIST if name == "tags" else limits.BATCH)
        for name in ("speakers", "sources", "sessions", "kinds", "tags")
    }
    return Filter(
        since=instant_from(message.since, "since"),
        until=instant_from(message.until, "until"),
        roles=tuple({enum_from(Role, role, "roles").value for role in message.roles}),
        **lists,
    )
