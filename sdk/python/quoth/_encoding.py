"""From the client's types to proto messages."""

import json
import os
import time
from collections.abc import Callable, Iterable, Mapping
from datetime import UTC, date, datetime
from typing import Any, TypeVar

from google.protobuf.message import Message

from quoth.chat import TEXT_CHARACTERS
from quoth.errors import invalid
from quoth.types import Ack, AckStatus, Filter, RecallOptions, Record
from quoth.v1 import memory_service_pb2, recall_pb2, record_pb2

M = TypeVar("M", bound=Message)

_RECORD_BYTES = 1024 * 1024  # More than any valid record, so one that is too large cannot sink its batch.
_FILTER_LISTS = ("speaker", "source", "session", "kind", "tag")


def build(kind: Callable[..., M], /, **fields: Any) -> M:
    """A message, or an error that names the field which protobuf will not take."""
    try:
        return kind(**fields)
    except (TypeError, ValueError, OverflowError):
        for name, value in fields.items():
            try:
                kind(**{name: value})
            except (TypeError, ValueError, OverflowError):
                raise invalid(f"{name} {_fault(value)}") from None
        raise


def record(sent: Record) -> record_pb2.Record | Ack:
    """The message to send, or a rejection if none can be made. The server checks everything else."""
    if not isinstance(sent, Record):
        return Ack(AckStatus.REJECTED, error=f"expected a Record, not {type(sent).__name__}")
    try:
        message = build(
            record_pb2.Record,
            text=sent.text,
            speaker=sent.speaker,
            role=sent.role and choice(record_pb2.Role, "role", sent.role),
            session=sent.session,
            time=moment(sent.time, "time"),
            source=sent.source,
            external_id=sent.external_id or new_id(),
            kind=sent.kind,
            tags=many(sent.tags),
            importance=sent.importance,
            metadata_json=_json(sent.metadata) if sent.metadata else None,
        )
        if len(sent.text or "") > TEXT_CHARACTERS:
            raise invalid(f"text has {len(sent.text):,} characters; the limit is {TEXT_CHARACTERS:,}")
        if message.ByteSize() > _RECORD_BYTES:
            raise invalid("the record's labels, tags or metadata are far past their limits")
    except ValueError as error:
        return Ack(AckStatus.REJECTED, external_id=sent.external_id, error=str(error))
    return message


def record_filter(only: Filter) -> record_pb2.Filter:
    check_names(only, Filter)
    lists = {name: some(only.get(name), name) for name in (*_FILTER_LISTS, "role")}
    return build(
        record_pb2.Filter,
        since=moment(only.get("since"), "since"),
        until=moment(only.get("until"), "until"),
        roles=[choice(record_pb2.Role, "role", role) for role in lists["role"]],
        **{f"{name}s": lists[name] for name in _FILTER_LISTS},
    )


def recall(scopes: Iterable[str], query: str | None, options: RecallOptions) -> memory_service_pb2.RecallRequest:
    check_names(options, RecallOptions)
    only: Any = {name: value for name, value in options.items() if name in Filter.__optional_keys__}
    return build(
        memory_service_pb2.RecallRequest,
        scopes=many(scopes),
        query=query,
        budget=options.get("budget"),
        asked_at=moment(options.get("asked_at") or datetime.now(UTC).astimezone(), "asked_at"),
        filter=record_filter(only) if only else None,
        order=choice(recall_pb2.Order, "order", options.get("order") or ("recent" if query is None else "relevance")),
        effort=choice(recall_pb2.Effort, "effort", options.get("effort") or "fast"),
        explain=options.get("explain"),
        passive=not options.get("reinforce", True),
        min_revisions=options.get("min_revisions"),
        include_archived=options.get("include_archived"),
        follow=many(options.get("follow")),
    )


def day(value: date | None, name: str) -> str | None:
    if value is not None and not isinstance(value, date):
        raise invalid(f"{name} must be a date, not {type(value).__name__}")
    return value.isoformat()[:10] if value else None


def moment(value: datetime | None, field: str) -> str | None:
    if value is None:
        return None
    if not isinstance(value, datetime):
        raise invalid(f"{field} must be a datetime with a time zone, not {type(value).__name__}")
    if value.utcoffset() is None:
        raise invalid(f"{field} has no time zone; give the datetime a tzinfo")
    return value.isoformat()


def choice(enum: Any, field: str, name: str) -> int:
    """The number of the enum value whose name, without its prefix, is `name`."""
    values = enum.DESCRIPTOR.values
    prefix = values[0].name.removesuffix("UNSPECIFIED")
    if (value := enum.DESCRIPTOR.values_by_name.get(f"{prefix}{name}".upper())) and value.number:
        return int(value.number)
    known = ", ".join(value.name.removeprefix(prefix).lower() for value in values if value.number)
    raise invalid(f"{field} is {str(name)[:40]!r}; it must be one of {known}")


def many(values: Any) -> list[Any]:
    """One value or several. A string counts as one, never as its letters."""
    if values is None:
        return []
    return list(values) if isinstance(values, Iterable) and not isinstance(values, str | bytes | Mapping) else [values]


def some(given: Any, name: str) -> list[Any]:
    """The values of a filter."""
    if not (values := many(given)) and given is not None and name != "tag":  # The wire would read it as "any".
        raise invalid(f"{name} is an empty list, which nothing could match; give a value, or leave it out")
    return values


def new_id() -> str:
    return f"{time.time_ns() // 1_000_000:012x}{os.urandom(10).hex()}"


def _json(metadata: Mapping[str, Any]) -> str:
    if not isinstance(metadata, Mapping):
        raise invalid(f"metadata must be a mapping, not {type(metadata).__name__}")
    try:
        return json.dumps(dict(metadata), ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    except (TypeError, ValueError, RecursionError) as error:
        raise invalid(f"metadata cannot be written as JSON: {error}") from None


def _fault(value: object) -> str:
    for item in many(value):
        if isinstance(item, str) and (lone := next((c for c in item if "\ud800" <= c <= "\udfff"), None)):
            return f"holds the lone surrogate U+{ord(lone):04X}, which is not valid Unicode; repair or remove it"
    return f"cannot be this {type(value).__name__}: its type is wrong or its value is out of range"


def check_names(given: Mapping[str, object], known: Any) -> None:
    if unknown := given.keys() - known.__optional_keys__:
        raise TypeError(f"unexpected argument {min(unknown)!r}; expected {', '.join(sorted(known.__optional_keys__))}")
