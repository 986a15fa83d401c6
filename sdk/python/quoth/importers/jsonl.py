"""JSON Lines: one object a line, with the fields of a Record."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import fields
from datetime import datetime, tzinfo
from typing import Any

from quoth.types import Record, StoredRecord

_FIELDS = {field.name for field in fields(Record)}
_SERVER_FIELDS = {field.name for field in fields(StoredRecord)} - _FIELDS  # In the output of `quoth records --json`.
_LABELS = ("speaker", "session", "source", "external_id", "kind")


class JsonLines:
    """Reading the same lines again gives the same external ids, so a second import adds only what is new."""

    def __init__(self, zone: tzinfo) -> None:
        """`zone` is for times without an offset."""
        self._zone = zone
        self._seen: Counter[bytes] = Counter()
        self.zoned = False
        """Whether any time needed the zone."""
        self.unknown_fields: set[str] = set()
        """Those that went into metadata, because a Record has no such field."""

    def read(self, lines: Iterable[str]) -> Iterator[tuple[int, Record | str]]:
        """The number of each line that is not blank, with its record or the reason why it has none."""
        for number, line in enumerate(lines, 1):
            if line := line.strip().lstrip("\ufeff"):  # Files joined with cat have byte order marks inside.
                try:
                    yield number, self._record(_object(line))
                except ValueError as error:
                    yield number, str(error)

    def _record(self, given: dict[str, Any]) -> Record:
        values: dict[str, Any] = {}
        extra: dict[str, Any] = {}
        for key, value in given.items():
            name = key.strip().lower()
            if name not in _FIELDS or (name != key and name in given):
                if name not in _SERVER_FIELDS:
                    extra[key] = value
            elif value not in (None, ""):
                values[name] = value
        if not isinstance(values.get("text"), str):
            raise ValueError(f'there is no string in "text"; the line has {", ".join(list(given)[:12]) or "no fields"}')
        for name in _LABELS:
            if type(values.get(name)) is int:
                values[name] = str(values[name])
            elif not isinstance(values.get(name, ""), str):
                raise ValueError(f"{name} must be a string")
        if "importance" in values:
            values["importance"] = _number(values["importance"])
        if extra:
            own = values.get("metadata", {})
            if not isinstance(own, dict) or own.keys() & extra.keys():
                raise ValueError(f"{min(extra)!r} is not a field of a record, and metadata has no room for it")
            values["metadata"] = own | extra
            self.unknown_fields.update(extra)
        written = _time(values["time"]) if "time" in values else None
        if "external_id" not in values:
            values["external_id"] = self._derived_id(values, written)
        if written:
            self.zoned |= written.tzinfo is None
            values["time"] = written if written.tzinfo else written.replace(tzinfo=self._zone)
        return Record(**values)

    def _derived_id(self, values: dict[str, Any], time: datetime | None) -> str:
        """A time without an offset counts as written, so that importing again with another zone adds nothing."""
        when = time and (time.timestamp() if time.tzinfo else time.isoformat())
        identity = [when, *map(values.get, ("source", "session", "speaker", "role", "text"))]
        digest = hashlib.sha256(json.dumps(identity).encode()).digest()[:16]
        self._seen[digest] += 1  # Two messages that happen to be alike are both kept.
        return f"jsonl-{digest.hex()}-{self._seen[digest]}"


def _object(line: str) -> dict[str, Any]:
    try:
        line.encode()
    except UnicodeEncodeError:
        raise ValueError("it is not in the expected encoding; save the file as UTF-8, or give --encoding") from None
    if "\0" in line:
        raise ValueError("it holds NUL bytes, as UTF-16 does; save the file as UTF-8, or give --encoding")
    if not line.startswith("{"):
        raise ValueError("it is not a JSON object; JSON Lines has one object on each line, with no enclosing array")
    try:
        value: dict[str, Any] = json.loads(line, strict=False)
    except json.JSONDecodeError as error:
        raise ValueError(
            f"it is not one JSON object ({error.msg.removesuffix(' at')} at column {error.colno})"
        ) from None
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    return value


def _number(value: object) -> float:
    try:
        return float(str(value))
    except ValueError:
        raise ValueError(f"importance is {str(value)[:40]!r}; it must be a number from 0 to 1") from None


def _time(value: object) -> datetime:
    try:
        if isinstance(value, str):
            return datetime.fromisoformat(value.strip().upper())
    except ValueError:
        pass
    raise ValueError(f"time is {str(value)[:40]!r}; write it in ISO 8601, such as 2026-03-02T09:30:00+01:00")
