"""JSON Lines: one object a line, with the fields of a Record."""

import contextlib
import json
from collections.abc import Iterable, Iterator
from typing import Any

from quoth.importers.context import Context, Format, Glimpse
from quoth.importers.fields import Fields, columns_for, has_text, no_text
from quoth.importers.files import WRONG_ENCODING, File, decodable
from quoth.importers.items import Broken, Item, Options, Place
from quoth.importers.json_records import located
from quoth.importers.json_stream import DECODER
from quoth.types import Record


class JsonLines(Fields):
    """Reading the same lines again gives the same external ids, so a second import adds only what is new."""

    def read(self, lines: Iterable[str]) -> Iterator[tuple[int, Record | str]]:
        """The number of each line that is not blank, with its record or the reason why it has none."""
        for number, given in objects(lines):
            try:
                yield number, given if isinstance(given, str) else self.record(given)
            except ValueError as error:
                yield number, str(error)


def objects(lines: Iterable[str]) -> Iterator[tuple[int, dict[str, Any] | str]]:
    """The number of each line that is not blank, with its object or the reason why it has none."""
    for number, line in enumerate(lines, 1):
        if line := line.strip().lstrip("\ufeff"):  # Files joined with cat have byte order marks inside.
            yield number, _object(line)


def is_live(first_line: bytes, options: Options) -> bool:
    """Whether a pipe that starts so can be stored as it flows, since nothing depends on its later lines."""
    if options.columns or options.date_order or options.format not in (None, FORMAT.name):
        return False
    with contextlib.suppress(UnicodeError):
        return any(isinstance(one, dict) and _is_record(one) for _, one in objects([first_line.decode()]))
    return False


def read_plain(file: File, context: Context) -> Iterator[Item]:
    return _items(JsonLines(context.options.timezone, plain=True), file, context)


def _read(glimpse: Glimpse, context: Context) -> Iterator[Item]:
    file, options = glimpse.file, context.options

    def rows() -> Iterator[tuple[int, dict[str, Any]]]:
        return ((n, one) for n, one in objects(file.lines()) if isinstance(one, dict))

    # The names of a record's own fields mean just what they do in the API. Any other name is an unknown field.
    own = not glimpse.objects or any(map(_is_record, glimpse.objects))
    columns = options.columns if own else columns_for((one for _, one in rows()), options.columns)
    if glimpse.objects and not any(has_text(one, columns) for one in glimpse.objects) and "text" not in columns:
        raise no_text(file.name, glimpse.objects[0], columns)
    reader = JsonLines(options.timezone, columns, plain=own)
    if columns or options.date_order:
        reader.settle(rows(), file.name, context)
    return _items(reader, file, context)


def _items(reader: JsonLines, file: File, context: Context) -> Iterator[Item]:
    for line, record in reader.read(file.lines()):
        yield Place(line), Broken(record) if isinstance(record, str) else record
    reader.report(context)


def _is_record(given: dict[str, Any]) -> bool:
    return any(key.strip().lower() == "text" for key in given)


def _recognises(glimpse: Glimpse) -> bool:
    if not glimpse.objects:  # Perhaps every line is broken, and then each should be named.
        lines = glimpse.lines
        return len(lines) > 1 and all(line.startswith('{"') and not line.endswith(("[", ",")) for line in lines)
    wrapped = located(glimpse.objects[0], glimpse.options.columns)
    return any(map(_is_record, glimpse.objects)) or not wrapped or None in wrapped


def _object(line: str) -> dict[str, Any] | str:
    if not decodable(line):
        return WRONG_ENCODING
    if "\0" in line:
        return "it holds NUL bytes, as UTF-16 does; save the file as UTF-8, or give --encoding"
    if not line.startswith("{"):
        return "it is not a JSON object; JSON Lines has one object on each line, with no enclosing array"
    try:
        value: dict[str, Any] = DECODER.decode(line)
    except json.JSONDecodeError as error:
        return f"it is not one JSON object ({error.msg.removesuffix(' at')} at column {error.colno})"
    except RecursionError:
        return "it is nested too deeply"
    except ValueError:
        return "it has too long a number"
    return value


FORMAT = Format("jsonl", _recognises, _read, generic=True)
