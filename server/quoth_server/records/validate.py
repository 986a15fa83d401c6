"""Decide whether a submitted record can be stored."""

import json
import math
from collections.abc import Sequence
from typing import NamedTuple

from quoth import memory_block
from quoth_server.domain import identifiers, limits, times
from quoth_server.domain.errors import ServiceError, invalid
from quoth_server.domain.records import Ack, AckStatus, Record, Role

_ROLES = frozenset(Role)


class Submission(NamedTuple):
    """A record as a client sent it."""

    text: str
    speaker: str = ""
    role: int = Role.NONE
    session: str = ""
    time: str = ""
    source: str = ""
    external_id: str = ""
    kind: str = ""
    tags: Sequence[str] = ()
    importance: float | None = None
    metadata_json: str = ""


def admit(sent: Submission, *, strip: bool = True) -> Record | Ack:
    """The record to store, or the ack that says why there is none. An export's text has had its `strip` already."""
    try:
        record = _checked(sent, strip)
    except ServiceError as error:
        return Ack(AckStatus.REJECTED, sent.external_id[: limits.LABEL_CHARACTERS], error=str(error))
    return record if record.text else Ack(AckStatus.SKIPPED, sent.external_id)


def _checked(sent: Submission, strip: bool) -> Record:
    limits.at_most(limits.TEXT_CHARACTERS, len(sent.text), "text", "characters")
    if not sent.text or sent.text.isspace():
        raise invalid("text is empty")
    if "\0" in sent.text:
        raise invalid(f"text holds a NUL character at position {sent.text.index(chr(0))}; remove it")
    for field in ("speaker", "session", "source", "external_id", "kind"):
        if value := getattr(sent, field):
            identifiers.label(value, field)
    if sent.role not in _ROLES:
        raise invalid(f"role {sent.role} is not user, assistant, system or tool")
    if sent.importance is not None and not 0 <= sent.importance <= 1:
        raise invalid(f"importance is {sent.importance}; it must be from 0 to 1")
    if sent.metadata_json:
        _check_metadata(sent.metadata_json)
    moment = times.parse_plausible(sent.time, "time") if sent.time else None
    return Record(
        memory_block.strip_blocks(sent.text) if strip else sent.text,
        sent.speaker,
        sent.role,
        sent.session,
        times.instant(moment) if moment else None,
        times.offset(moment) if moment else 0,
        sent.source,
        sent.external_id,
        sent.kind,
        identifiers.labels(sent.tags, "tags", limits.LIST) if sent.tags else (),
        sent.importance,
        sent.metadata_json,
    )


def _check_metadata(text: str) -> None:
    limits.at_most(limits.METADATA_BYTES, len(text.encode()), "metadata", "bytes")
    try:
        value = json.loads(text, parse_constant=_finite, parse_float=_finite)
    except (ValueError, RecursionError):
        raise invalid("metadata is not valid JSON") from None
    if not isinstance(value, dict):
        raise invalid("metadata must be a JSON object")
    # Whatever is stored must also parse in every client, whose stack may be shallower than ours.
    level: list[object] = [value]
    for _ in range(limits.METADATA_DEPTH):
        groups = (item.values() if isinstance(item, dict) else item for item in level if isinstance(item, dict | list))
        if not (level := [child for group in groups for child in group]):
            return
    raise invalid(f"metadata is nested more than {limits.METADATA_DEPTH} deep")


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(text)
    return number
