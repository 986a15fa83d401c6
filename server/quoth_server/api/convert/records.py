"""Between proto messages and the server's own types.

Summaries and strengths as proto messages.
"""

import zlib
from collections.abc import Iterable
from datetime import date, datetime
from enum import IntEnum
from typing import Any, TypeVar

from quoth.v1 import dynamics_service_pb2 as pb
from quoth.v1 import recall_pb2 as recall_pb
from quoth.v1 import record_pb2 as record_pb
from quoth_server.domain import identifiers, limits, times
from quoth_server.domain.errors import invalid
from quoth_server.domain.record_state import RecordState, Usage
from quoth_server.domain.records import NO_FILTER, Ack, Filter, Role, StoredRecord
from quoth_server.domain.scopes import SpeakerMap
from quoth_server.dynamics import strength as curves
from quoth_server.dynamics.summaries import ResolvedSummary
from quoth_server.records.validate import Submission
from quoth_server.records.watch import START, Cursor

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


def stored_record(record: StoredRecord, roster: SpeakerMap, standing: RecordState | None) -> record_pb.StoredRecord:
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
        name: identifiers.labels(getattr(message, name), name, limits.LIST if name == "tags" else limits.BATCH)
        for name in ("speakers", "sources", "sessions", "kinds", "tags")
    }
    return Filter(
        since=instant_from(message.since, "since"),
        until=instant_from(message.until, "until"),
        roles=tuple({enum_from(Role, role, "roles").value for role in message.roles}),
        **lists,
    )


_CURVE_POINTS, _POINTS_TO_FADING = 25, 20


def summary(digest: ResolvedSummary) -> recall_pb.Summary:
    first, last, author = digest.members[0], digest.members[-1], digest.summary.author
    return recall_pb.Summary(
        id=digest.id,
        scope=digest.scope,
        lines=[
            recall_pb.SummaryLine(
                text=text,
                record_ids=[record.record_id for record in cited],
                speaker=speaker,
                time="" if author else times.text(cited[0].time, cited[0].utc_offset),
            )
            for text, cited, speaker in digest.lines
        ],
        record_ids=[member.record_id for member in digest.members],
        first_time=times.text(first.time, first.utc_offset),
        last_time=times.text(last.time, last.utc_offset),
        author=author,
        written_at=times.text(digest.summary.written) if digest.summary.written else "",
    )


def strength(arrived: int, usage: Usage, at: int) -> pb.Strength:
    def retention(time: int) -> float:
        return float(curves.retention(arrived, usage.last_used, usage.stability, time))

    start, fades = max(arrived, usage.last_used), curves.fades_at(arrived, usage)
    moments = (start + (fades - start) * n // _POINTS_TO_FADING for n in range(_CURVE_POINTS))
    return pb.Strength(
        uses=usage.uses,
        last_used_at=times.text(usage.last_used) if usage.uses else "",
        activation=float(curves.activation(arrived, usage.uses, usage.last_used, at)),
        retention=retention(at),
        stability_days=usage.stability,
        fades_at=times.text(fades),
        curve=[pb.RetentionPoint(time=times.text(time), retention=retention(time)) for time in moments],
    )
