"""JSON: an array of records, or an object that wraps one, as other memory systems export."""

import functools
from collections.abc import Iterator, Mapping
from typing import Any

from quoth.importers import json_stream
from quoth.importers.context import Context, Format, Glimpse
from quoth.importers.fields import Fields, columns_for, has_text, no_text
from quoth.importers.items import Broken, Item


def located(shape: Any, given: Mapping[str, str]) -> json_stream.Samples:
    """An answer such as {"message": "ok", "results": [...]} is a wrapper, though a record's text may have that name."""
    bare = {key: value for key, value in shape.items() if key != "message"} if isinstance(shape, dict) else shape
    is_record = functools.partial(has_text, given=given)
    return json_stream.samples(bare, is_record) or json_stream.samples(shape, is_record)


def _read(glimpse: Glimpse, context: Context) -> Iterator[Item]:
    file, given, shape = glimpse.file, context.options.columns, glimpse.outline
    lists = dict(_lists(shape))
    paths = located(shape, given)
    if not paths:
        if first := next((first[0] for first in lists.values() if first), None if lists else shape):
            raise no_text(file.name, first, given)
        paths = {path: [] for path in lists or [()]}  # Empty, or broken from the start.
    elif None not in paths and (others := [".".join(path) for path in lists if lists[path] and path not in paths]):
        context.note(f"These lists in {file.name} have no text, and were left out: {', '.join(others[:20])}.")

    def rows() -> Iterator[tuple[int, json_stream.Object]]:
        return ((place.line or 1, one) for place, one in json_stream.items(file, paths) if isinstance(one, dict))

    fields = Fields(context.options.timezone, columns_for((one for _, one in rows()), given))
    fields.settle(rows(), file.name, context)
    for place, one in json_stream.items(file, paths):
        try:
            yield place, one if isinstance(one, Broken) else fields.record(one)
        except ValueError as error:
            yield place, Broken(str(error))
    fields.report(context)


def _lists(shape: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], list[Any]]]:
    if isinstance(shape, list):
        yield path, shape
    elif isinstance(shape, dict) and len(path) < json_stream.WRAPPERS:
        for key, value in shape.items():
            yield from _lists(value, (*path, key))


FORMAT = Format("json", lambda glimpse: glimpse.outline is not None, _read, generic=True)
