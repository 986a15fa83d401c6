"""CSV and TSV, with a header that names the columns."""

import csv
import itertools
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from quoth.errors import invalid
from quoth.importers.context import Context, Format, Glimpse
from quoth.importers.fields import Fields, columns_for, has_text, no_text
from quoth.importers.files import WRONG_ENCODING, File, decodable
from quoth.importers.items import Broken, Item, Place

_DELIMITERS = ",;\t|"
_TITLE_LINES = 20  # How far down the header may be.
_CELL_CHARACTERS = 1_000_000  # More than a record holds, so only a quote that is never closed gets this far.


class _Header(NamedTuple):
    line: int
    delimiter: str
    names: list[str]


def is_table(glimpse: Glimpse, above: int | None = None) -> bool:
    """By a header that has the text, `above` some line; or else by its name, so that the error can list the columns."""
    header = _header(glimpse.lines[:above], glimpse.options.columns)
    named = glimpse.file.name.lower().endswith((".csv", ".tsv"))
    return named or bool(header and (header.line == 1 or len(header.names) > 1))


def _read(glimpse: Glimpse, context: Context) -> Iterator[Item]:
    file, given = glimpse.file, context.options.columns
    csv.field_size_limit(max(csv.field_size_limit(), _CELL_CHARACTERS))  # It can only be set for the whole process.
    if not (header := _header(file.lines(), given)):
        widest: list[str] = max((_cells(glimpse.lines[0], delimiter) for delimiter in _DELIMITERS), key=len)
        raise no_text(file.name, widest, given)
    names = [name or f"column {n}" for n, name in enumerate(header.names, 1)]
    if twice := next((name for n, name in enumerate(names) if name in names[:n]), None):
        raise invalid(f"{file.name} has two columns named {twice!r}; rename one")

    def rows() -> Iterator[tuple[int, dict[str, str] | Broken]]:
        for line, cells in _rows(file, header):
            yield line, cells if isinstance(cells, Broken) else dict(zip(names, cells, strict=False))

    whole = itertools.chain([dict.fromkeys(names, "")], (row for _, row in rows() if isinstance(row, dict)))
    fields = Fields(context.options.timezone, columns_for(whole, given), cells=True)
    fields.settle(((line, row) for line, row in rows() if isinstance(row, dict)), file.name, context)
    for line, row in rows():
        try:
            yield Place(line), row if isinstance(row, Broken) else fields.record(row)
        except ValueError as error:
            yield Place(line), Broken(str(error))
    fields.report(context)


def _header(lines: Iterable[str], given: Mapping[str, str]) -> _Header | None:
    """The first line with a column for the text, split by whichever delimiter gives most columns."""
    found = []
    for number, line in enumerate(itertools.islice(lines, _TITLE_LINES), 1):
        splits = (_Header(number, delimiter, _cells(line, delimiter)) for delimiter in _DELIMITERS)
        if fits := [one for one in splits if has_text(dict.fromkeys(one.names, ""), given)]:
            found.append(max(fits, key=lambda one: len(one.names)))
    # A title may be the one word "Memory", above the real header.
    return next((one for one in found if sum(map(bool, one.names)) > 1), found[0] if found else None)


def _cells(line: str, delimiter: str) -> list[str]:
    try:
        return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))]
    except csv.Error:
        return []


def _rows(file: File, header: _Header) -> Iterator[tuple[int, list[str] | Broken]]:
    """A stray quote swallows the lines after it, so those of a broken row are read again, without its first."""
    source = itertools.islice(enumerate(file.lines(), 1), header.line, None)
    again: deque[tuple[int, str]] = deque()
    taken: list[tuple[int, str]] = []
    width = max(n for n, name in enumerate(header.names, 1) if name)

    def feed() -> Iterator[str]:
        while numbered := again.popleft() if again else next(source, None):
            taken.append(numbered)
            yield numbered[1]

    while True:
        try:
            for raw in csv.reader(feed(), delimiter=header.delimiter, skipinitialspace=True, strict=True):
                line, cells = taken[0][0], [cell.strip() for cell in raw]
                taken.clear()
                if not any(cells) or cells == header.names:
                    continue
                if len(cells) < width or any(cells[len(header.names) :]):
                    yield line, Broken(f"the header has {len(header.names)} cells, and this row {len(cells)}")
                else:
                    yield line, cells if all(map(decodable, cells)) else Broken(WRONG_ENCODING)
            return
        except csv.Error:
            yield taken[0][0], Broken("a quote is out of place, or never closed")
            again.extendleft(reversed(taken[1:]))
            taken.clear()


FORMAT = Format("csv", is_table, _read, generic=True)
