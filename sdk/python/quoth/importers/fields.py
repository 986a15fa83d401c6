"""From an object or a row to a record: the part that JSON Lines, JSON and CSV share."""

import contextlib
import functools
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import fields
from datetime import datetime, tzinfo
from typing import Any

from quoth.errors import invalid
from quoth.importers import timestamps
from quoth.importers.context import Context
from quoth.importers.identity import DerivedIds
from quoth.importers.items import DateOrder
from quoth.types import Record, StoredRecord

FIELDS = tuple(field.name for field in fields(Record))

_SERVER_FIELDS = {field.name for field in fields(StoredRecord)} - {*FIELDS}  # In the output of `quoth records --json`.
_LABELS = ("speaker", "session", "source", "external_id", "kind")
_ROLES = {"human": "user", "ai": "assistant", "bot": "assistant", "model": "assistant"}
_NAMES_SHOWN = 20
# Never "id" for external_id: two files that both count from 1 would claim each other's.
_USUAL_NAMES = {
    "text": ("memory", "content", "message", "body", "fact", "note"),
    "time": ("timestamp", "created_at", "created", "datetime", "date", "ts"),
    "speaker": ("author", "sender", "from"),
    "session": ("session_id", "conversation_id", "conversation", "thread_id", "chat_id"),
}
_ID_NAME = re.compile(r"(?:^|[\W_])(?i:(?:uu|gu)?id)$|[a-z]I[dD]$|^(?i:user(?:_?name|id)?)$")


@functools.lru_cache(1024)
def folded(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower()) or name


_CANDIDATES = {field: [folded(name) for name in (field, *_USUAL_NAMES.get(field, ()))] for field in FIELDS}


def columns_for(rows: Iterable[Mapping[str, Any]], given: Mapping[str, str]) -> dict[str, str]:
    """The mapping that was given, and for each other field the usual name under which these rows have a value."""
    taken = {folded(name) for column in given.values() for name in re.split("[+|]", column)}
    wanted = {name for names in _CANDIDATES.values() for name in names} - taken
    samples: dict[str, Any] = {}
    shapes: set[tuple[str, ...]] = set()  # The keys that are filled together in some row.
    for row in rows:
        known = {key: value for key, value in row.items() if folded(key) in wanted and _is_scalar(value)}
        shapes.add(tuple(key for key, value in known.items() if value not in (None, "")))
        samples |= {key: value for key, value in known.items() if samples.get(key) in (None, "")}
    columns = dict(given)
    for field in (field for field in FIELDS if field not in given):
        keys = [key for name in _CANDIDATES[field] for key in samples if folded(key) == name]
        firsts = {next((key for key in keys if key in shape), None) for shape in shapes}
        filled = [key for key in keys if key in firsts] or keys[:1]
        # Two names for a time mean the same. Two for a text, such as message and note, need not.
        if (column := "|".join(filled if field == "time" else filled[:1])) and column.strip().lower() != field:
            columns[field] = column
    day, clock = (next((key for key in samples if folded(key) == name), "") for name in ("date", "time"))
    if (
        "time" not in given
        and day
        and (hour := samples.get(clock))
        and not (timestamps.instant(hour) or timestamps.stamp(str(hour)))
    ):
        columns["time"] = f"{day}+{clock}"
    return columns


def has_text(row: Mapping[str, Any], given: Mapping[str, str]) -> bool:
    return isinstance(_find(row, columns_for([row], given).get("text", "text"))[1], str)


def no_text(name: str, keys: Iterable[str], given: Mapping[str, str]) -> Exception:
    wanted = f"no column {given['text']!r}" if "text" in given else "no column that is known to hold the text"
    names = ", ".join(key[:40] for key in list(keys)[:_NAMES_SHOWN]) or "none"
    return invalid(f"{name} has {wanted} (it has {names}); name one with --column text=NAME, or NAME.INNER if nested")


class Fields:
    """Reading the same rows again gives the same external ids, in whichever of the three formats they come."""

    def __init__(
        self, zone: tzinfo, columns: Mapping[str, str] | None = None, *, cells: bool = False, plain: bool = False
    ) -> None:
        """With `cells`, every value is text, even the tags and the metadata.

        With `plain`, ids leave out the metadata. Such ids are in people's stores, and must never change.
        """
        self._zone, self._columns, self._cells, self._plain = zone, columns or {}, cells, plain
        self._ids = DerivedIds("jsonl")
        self._order: DateOrder | None = None  # Until it is settled, times are ISO 8601.
        self._unused = dict(self._columns)
        self.zoned = False
        """Whether any time needed the zone."""
        self.unknown_fields: set[str] = set()
        """Those that went into metadata, because a Record has no such field."""

    def settle(self, rows: Iterable[tuple[int, Mapping[str, Any]]], name: str, context: Context) -> None:
        """Take times in other forms too, once all the numbered rows have shown the order of day and month."""

        def written() -> Iterator[tuple[int, timestamps.Stamp]]:
            for line, row in rows:
                self._unused = {field: at for field, at in self._unused.items() if not _find(row, at)[0]}
                value = _find(row, self._columns.get("time", "time"))[1]
                if (
                    isinstance(value, str)
                    and not timestamps.instant(value)
                    and (stamp := timestamps.stamp(value[:100]))
                ):
                    yield line, stamp

        self._order = timestamps.settle(written(), name, context)
        for field, column in self._unused.items():
            if field in context.options.columns:
                raise invalid(f"{name} has no column {column!r}; correct --column {field}={column}")

    def record(self, given: Mapping[str, Any]) -> Record:
        """Raises ValueError."""
        values, extra = self._sorted(given)
        if not isinstance(values.get("text"), str):
            column, keys = self._columns.get("text", "text"), ", ".join(list(given)[:12]) or "no fields"
            raise ValueError(f'there is no string in "{column}"; the line has {keys}')
        for name in _LABELS:
            if type(values.get(name)) is int:
                values[name] = str(values[name])
            elif not isinstance(values.get(name, ""), str):
                raise ValueError(f"{name} must be a string")
        if isinstance(role := values.get("role"), str):
            values["role"] = _ROLES.get(role.lower(), role)
        if "importance" in values:
            values["importance"] = _number(values["importance"])
        if self._cells:
            values |= {name: _structure(name, values[name]) for name in ("tags", "metadata") if name in values}
        if extra:
            own = values.get("metadata", {})
            if not isinstance(own, dict) or own.keys() & extra.keys():
                raise ValueError(f"{min(extra)!r} is not a field of a record, and metadata has no room for it")
            values["metadata"] = own | extra
            if len(self.unknown_fields) < _NAMES_SHOWN:
                self.unknown_fields.update(extra)
        written = self._time(values["time"]) if "time" in values else None
        if "external_id" not in values:
            # A time without an offset counts as written, so that importing again with another zone adds nothing.
            when = written and (written.timestamp() if written.tzinfo else written.isoformat())
            identity = map(values.get, ("source", "session", "speaker", "role", "text"))
            values["external_id"] = self._ids.next(when, *identity, *([] if self._plain else _particulars(values)))
        if written:
            self.zoned |= written.tzinfo is None
            values["time"] = written if written.tzinfo else written.replace(tzinfo=self._zone)
        return Record(**values)

    def report(self, context: Context) -> None:
        context.zoned |= self.zoned
        if chosen := [
            f"{at} as {field}" for field, at in self._columns.items() if field not in context.options.columns
        ]:
            context.note(f"Read {', '.join(chosen)}; --column FIELD=NAME chooses another.")
        if self.unknown_fields:
            names = ", ".join(sorted(self.unknown_fields)[:_NAMES_SHOWN])
            context.note(f"Kept in metadata, as they are not fields of a record: {names}.")

    def _sorted(self, given: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
        """The values of a record's fields, and the others."""
        values: dict[str, Any] = {}
        extra: dict[str, Any] = {}
        rest = given
        for field, column in self._columns.items():
            paths, values[field] = _find(given, column)
            for path in paths:
                rest = _without(rest, path)
        for key, value in rest.items():
            name = key.strip().lower()
            if name in FIELDS and name not in self._columns and (name == key or name not in given):
                values[name] = value
            elif name not in _SERVER_FIELDS and not (self._cells and value == ""):
                extra[key] = value
        return {name: value for name, value in values.items() if value not in (None, "")}, extra

    def _time(self, value: object) -> datetime:
        said = f"time is {str(value)[:40]!r}"
        if time := timestamps.instant(value, counted=bool(self._order)):
            return time
        if self._order and isinstance(value, str) and (stamp := timestamps.stamp(value[:100])):
            try:
                return stamp.read(self._order)
            except ValueError as error:
                raise ValueError(f"{said}: {error}") from None
        otherwise = "" if self._order else ", or give --column time=time to take other forms"
        raise ValueError(f"{said}; write it in ISO 8601, such as 2026-03-02T09:30:00+01:00{otherwise}")


def _particulars(values: Mapping[str, Any]) -> list[tuple[str, str]]:
    """What else tells a row from one like it. With a time only its ids do, since scores and the like keep changing."""
    others = metadata if isinstance(metadata := values.get("metadata"), dict) else {}
    if "time" in values:
        others = {name: value for name, value in others.items() if _ID_NAME.search(name)}
    else:
        others = others | {name: values[name] for name in ("kind", "tags") if name in values}
    return sorted(
        (folded(name), value if isinstance(value, str) else json.dumps(value, sort_keys=True))
        for name, value in others.items()
        if value not in (None, "", [], {})
    )


def _is_scalar(value: object) -> bool:
    return not isinstance(value, dict | list)


def _find(row: Any, column: str) -> tuple[list[list[Any]], Any]:
    """The paths to a column, and its value. A key with a dot, a plus or a bar in it comes before what those mean."""
    if isinstance(row, list):
        row = {str(n): value for n, value in enumerate(row)}
    if not isinstance(row, dict):
        return [], None
    if column in row:
        return [[column]], row[column]
    if "|" in column:
        found = [_find(row, part) for part in column.split("|")]
        return max(found, key=lambda one: (one[1] not in (None, ""), bool(one[0])))
    if "+" in column:
        found = [_find(row, part) for part in column.split("+")]
        joined = " ".join(str(value) for _, value in found if value not in (None, ""))
        return [path for paths, _ in found for path in paths], joined if any(paths for paths, _ in found) else None
    if "." in column:
        outer, inner = column.split(".", 1)
        above, parent = _find(row, outer)
        below, value = _find(parent, inner)
        return [above[0] + path for path in below], value
    wanted = column.strip().lower()
    return next((([[key]], value) for key, value in row.items() if key.strip().lower() == wanted), ([], None))


def _without(row: Any, path: list[Any]) -> Any:
    """So that a mapped value is not kept in the metadata too."""
    if isinstance(row, list):
        return list(_without({str(n): value for n, value in enumerate(row)}, path).values())
    rest = dict(row)
    if path[0] in rest and len(path) > 1 and (inner := _without(rest[path[0]], path[1:])):
        rest[path[0]] = inner
    else:
        rest.pop(path[0], None)
    return rest


def _number(value: object) -> float:
    with contextlib.suppress(ValueError):
        if 0 <= (number := float(str(value).replace(",", "."))) <= 1:  # So a comma can only be a decimal one.
            return number
    raise ValueError(f"importance is {str(value)[:40]!r}; it must be a number from 0 to 1")


def _structure(name: str, cell: str) -> Any:
    if name == "tags" and not cell.startswith("["):
        return [tag.strip() for tag in re.split("[,;]", cell) if tag.strip()]
    try:
        return json.loads(cell)
    except (ValueError, RecursionError):
        raise ValueError(f"{name} is not valid JSON") from None
