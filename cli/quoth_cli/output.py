"""Printing. Results go to standard output and remarks to standard error, and stored text is never markup."""

import base64
import contextlib
import dataclasses
import json
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime
from decimal import Decimal
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn
from rich.table import Table
from rich.text import Text

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """With control characters spelled out, so that a record cannot steer the terminal."""
    return _CONTROL.sub(lambda match: f"\\x{ord(match[0]):02x}", text.replace("\r\n", "\n"))


def say(*parts: str | tuple[str, str]) -> None:
    """Print text, or pairs of text and style, as one line."""
    styled = [(part, "") if isinstance(part, str) else part for part in parts]
    if sys.stdout.isatty():
        Console(soft_wrap=True).print(Text.assemble(*((printable(text), style) for text, style in styled)))
    else:
        print(printable("".join(text for text, _ in styled)), flush=True)


def note(message: str) -> None:
    print(printable(message), file=sys.stderr)


def print_json(value: Any) -> None:
    print(json.dumps(value, default=_plain), flush=True)


def show(items: Iterable[Any], columns: Sequence[str], as_json: bool, *, if_none: str = "") -> None:
    """Print dataclasses whole as JSON, or some of their fields as a table."""
    if as_json:
        for item in items:
            print_json(item)
        return
    rows = ([getattr(item, name) for name in columns] for item in items)
    table([name.replace("_", " ") for name in columns], rows, if_none=if_none)


def table(headings: Sequence[str], rows: Iterable[Sequence[object]], *, if_none: str = "") -> None:
    grid = Table(*headings, box=None, pad_edge=False)
    for row in rows:
        grid.add_row(*(Text(printable(_cell(value))) for value in row))
    if grid.row_count:
        Console(width=10_000).print(grid)  # An id that is cut short or wrapped cannot be copied.
    elif if_none:
        note(if_none)


def progress_bar(*, timed: bool = True) -> Progress:
    console, figures = Console(stderr=True), (TaskProgressColumn(), TimeRemainingColumn()) if timed else ()
    columns = (TextColumn("{task.description}", markup=False), BarColumn(), *figures)
    return Progress(*columns, console=console, transient=True, redirect_stdout=False, disable=not console.is_terminal)


@contextlib.contextmanager
def working(description: str) -> Iterator[None]:
    """A bar for work that cannot say how far it is."""
    with progress_bar(timed=False) as bar:
        bar.add_task(description, total=None)
        yield


def heading(title: str, items: Sequence[object]) -> None:
    if items:
        say((title, "cyan"))


def indented(text: str) -> str:
    """So that a line of someone's text cannot pass for one of the command's."""
    return "\n    ".join(text.splitlines())


def when(time: datetime) -> str:
    return time.isoformat(" ", "minutes")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _cell(value: object) -> str:
    if isinstance(value, datetime):
        return when(value)
    if isinstance(value, list):
        return ", ".join(value)
    if isinstance(value, bool):
        return "yes" if value else ""
    return "" if value is None else str(value)


def _plain(value: Any) -> Any:
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, Decimal):
        return f"{value:f}"  # As text, since most readers of JSON would round it.
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
