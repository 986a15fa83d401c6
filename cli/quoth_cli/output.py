"""Printing of lines, tables, JSON and progress bars.

Results go to standard output, and notes and progress to standard error. Stored text is never read as Rich's markup,
and its control characters are escaped.
"""

import base64
import contextlib
import dataclasses
import json
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date, datetime
from decimal import Decimal
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, Progress, ProgressColumn, TaskProgressColumn, TextColumn, TimeRemainingColumn
from rich.table import Table
from rich.text import Text

_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
"""Any but a tab or a line feed."""

_TABLE_WIDTH = 10_000
"""So wide that no cell is cut short or wrapped, since an id could then not be copied."""

StyledText = tuple[str, str]
"""Some text and its Rich style, such as "bold" or "dim". The style shows only in a terminal."""


def print_line(*parts: str | StyledText) -> None:
    """Print one line of a command's result, joined from plain and styled parts."""
    styled_parts = [(part, "") if isinstance(part, str) else part for part in parts]
    if sys.stdout.isatty():
        escaped_parts = [(escape_controls(text), style) for text, style in styled_parts]
        Console(soft_wrap=True).print(Text.assemble(*escaped_parts))
    else:
        line = "".join(text for text, _ in styled_parts)
        print(escape_controls(line), flush=True)


def print_note(message: str) -> None:
    """Print a remark or an error to standard error, where it stays out of piped results."""
    print(escape_controls(message), file=sys.stderr)


def print_heading(title: str, items: Sequence[object]) -> None:
    """Print the title of a section, unless the section has no items."""
    if items:
        print_line((title, "cyan"))


def print_json(value: Any) -> None:
    """Print a value as one line of JSON. It may hold dataclasses, dates, decimals and bytes."""
    print(json.dumps(value, default=_to_json_type), flush=True)


def print_items(items: Iterable[Any], columns: Sequence[str], as_json: bool, *, if_empty: str = "") -> None:
    """Print dataclasses, either whole as JSON or as a table of the fields named in `columns`.

    `if_empty` is a note that takes the place of a table without rows.
    """
    if as_json:
        for item in items:
            print_json(item)
        return

    headings = [name.replace("_", " ") for name in columns]
    rows = ([getattr(item, name) for name in columns] for item in items)
    print_table(headings, rows, if_empty=if_empty)


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]], *, if_empty: str = "") -> None:
    """Print a table, or the note `if_empty` when there are no rows."""
    table = Table(*headings, box=None, pad_edge=False)
    for row in rows:
        cells = [Text(escape_controls(_format_cell(value))) for value in row]
        table.add_row(*cells)

    if table.row_count:
        Console(width=_TABLE_WIDTH).print(table)
    elif if_empty:
        print_note(if_empty)


def progress_bar(*, show_estimate: bool = True) -> Progress:
    """Return a progress bar that is drawn only if standard error is a terminal, and is erased when it ends.

    With `show_estimate` it also shows the percentage done and the time left.
    """
    columns: list[ProgressColumn] = [TextColumn("{task.description}", markup=False), BarColumn()]
    if show_estimate:
        columns += [TaskProgressColumn(), TimeRemainingColumn()]

    console = Console(stderr=True)
    return Progress(*columns, console=console, transient=True, redirect_stdout=False, disable=not console.is_terminal)


@contextlib.contextmanager
def show_progress(description: str) -> Iterator[Callable[[int, int], None]]:
    """Show a progress bar during the block, and yield a function that takes how much is done and the total."""
    with progress_bar() as bar:
        task = bar.add_task(description, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


@contextlib.contextmanager
def show_busy(description: str) -> Iterator[None]:
    """Show a pulsing bar during the block, for work that cannot say how far it has got."""
    with progress_bar(show_estimate=False) as bar:
        bar.add_task(description, total=None)
        yield


def escape_controls(text: str) -> str:
    """Return text with its control characters spelt out, so that a record cannot steer the terminal."""
    text = text.replace("\r\n", "\n")
    return _CONTROL_CHARACTER.sub(lambda match: f"\\x{ord(match[0]):02x}", text)


def indent_later_lines(text: str) -> str:
    """Indent every line but the first, so that a line of stored text cannot pass for one of the command's own."""
    return "\n    ".join(text.splitlines())


def collapse_whitespace(text: str) -> str:
    """Return text as one line, with a single space between its words."""
    return " ".join(text.split())


def join_present(*parts: str | None) -> str:
    """Join with commas the parts that are neither empty nor None."""
    return ", ".join(part for part in parts if part)


def format_time(time: datetime) -> str:
    """Return a time to the minute, such as "2026-03-02 09:30+01:00"."""
    return time.isoformat(sep=" ", timespec="minutes")


def format_count(count: int, noun: str) -> str:
    """Return a number with its noun, such as "1 record" or "1,200 records"."""
    plural = "" if count == 1 else "s"
    return f"{count:,} {noun}{plural}"


def _format_cell(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, datetime):
        return format_time(value)
    if isinstance(value, list):
        return ", ".join(value)
    if isinstance(value, bool):
        return "yes" if value else ""
    return str(value)


def _to_json_type(value: Any) -> Any:
    """Convert a value that the `json` module cannot write. Any that is not listed here must be a dataclass."""
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, Decimal):
        return f"{value:f}"  # As text, since most readers of JSON would round a number.
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
