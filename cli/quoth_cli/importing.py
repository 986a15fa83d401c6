"""quoth import."""

import itertools
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from io import BufferedReader
from pathlib import Path
from typing import Annotated, Any, cast

import typer

from quoth.errors import invalid
from quoth.exports import File, begins_export, is_export
from quoth.importers import FORMATS, Options, Reading, Report, store
from quoth.importers.items import UNPACKED_BYTES, DateOrder
from quoth.types import AckStatus
from quoth_cli.options import DEFAULT_SCOPE, AsJson, Destination, ScopeName, Timezone, moment, with_memory, zone
from quoth_cli.output import counted, note, print_json, progress_bar, say, working
from quoth_cli.writing import Replace, Restore, not_indexed

app = typer.Typer()

_MEGABYTE = 1_000_000
_ERRORS_SHOWN, _FILES_SHOWN = 20, 5
_OUTCOMES = {
    AckStatus.DUPLICATE: "already there",
    AckStatus.ERASED: "deleted earlier (--restore brings them back)",
    AckStatus.SKIPPED: "only a memory block",
    AckStatus.REJECTED: "rejected",
}


@app.command("import")
@with_memory(create=True, lazily=True)
def import_(
    destination: Destination,
    file: Annotated[
        Path, typer.Argument(exists=True, allow_dash=True, help="A file, a zip, a folder, or - for standard input.")
    ],
    scope: ScopeName = DEFAULT_SCOPE,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Read and report, and store nothing.")] = False,
    format_: Annotated[
        str | None, typer.Option("--format", help=f"One of {', '.join(FORMATS)}; else the content decides.")
    ] = None,
    timezone: Timezone = None,
    date_order: Annotated[
        str | None, typer.Option(metavar="dmy|mdy|ymd", help="For dates like 03/04/26, if the file leaves it open.")
    ] = None,
    column: Annotated[
        list[str] | None,
        typer.Option(metavar="FIELD=NAME", help="Where JSON or CSV has a field, such as text=memory. May be repeated."),
    ] = None,
    start: Annotated[
        str | None, typer.Option(metavar="TIME", help="When the recording began, for subtitles; in ISO 8601.")
    ] = None,
    chat: Annotated[
        str | None, typer.Option(metavar="NAME", help="Which WhatsApp chat it is, if the file's name does not say.")
    ] = None,
    encoding: Annotated[str, typer.Option(help="Of the file, such as utf-16 or cp1252.")] = "utf-8",
    max_unpacked: Annotated[
        int, typer.Option(metavar="MB", min=1, help="The most text that a zip may hold.")
    ] = UNPACKED_BYTES // _MEGABYTE,
    wait: Annotated[bool, typer.Option(help="Wait for indexing, not only for storing.")] = True,
    replace: Replace = False,
    restore: Restore = False,
    as_json: AsJson = False,
) -> None:
    """Store a ChatGPT, Claude, Slack or WhatsApp export, coding transcripts, subtitles, JSON, JSON Lines or CSV.

    Importing again, or a later export, adds only what is new.
    """
    options = Options(
        timezone=zone(timezone),
        date_order=cast(DateOrder | None, date_order and date_order.lower()),
        format=format_ and format_.lower(),
        encoding=encoding,
        columns=dict(map(_mapping, column or ())),
        start=moment(start, "--start", timezone),
        max_unpacked=max_unpacked * _MEGABYTE,
        chat=chat,
    )
    piped = str(file) == "-"
    if begins_export(cast(BufferedReader, sys.stdin.buffer).peek()) if piped else is_export(file):
        if dry_run or replace or restore:
            raise invalid("a file from quoth export takes none of --dry-run, --replace and --restore")
        _restore(destination, sys.stdin.buffer if piped else file, scope, wait, as_json)
        return
    with ExitStack() as stack:
        reading = Reading(sys.stdin.buffer, options, "standard input") if piped else Reading(file, options)
        stack.enter_context(reading)
        stack.enter_context(_progress(reading))
        items = iter(reading)
        first = list(itertools.islice(items, 1))  # So that a file which is refused makes no data folder.
        into = None if dry_run else stack.enter_context(destination.open()).scope(scope)
        report = store(itertools.chain(first, items), into, wait=wait, replace=replace, restore=restore)
    if reading.zoned and not timezone:
        note(f"Times without an offset were read in this machine's zone, {options.timezone}; --timezone sets another.")
    for sentence in reading.notes:
        note(sentence)
    if as_json:
        print_json(_as_json(report) | {"formats": reading.formats, "dry_run": dry_run})
    else:
        _print(report, scope, list(reading.formats) if dry_run else None)
    for ack in report.failed_jobs.values():
        note(not_indexed(ack))
    if report.errors or report.unindexed:
        raise typer.Exit(1)


def _restore(destination: Destination, file: File, scope: str, wait: bool, as_json: bool) -> None:
    with destination.open() as memory, working("Restoring"):
        report = Report.of_restore(memory.scope(scope).restore(file, wait=wait))
    if as_json:
        print_json(_as_json(report) | {"formats": {"quoth-export": 1}, "dry_run": False})
    else:
        _print(report, scope, None)
    if report.errors:
        raise typer.Exit(1)


def _mapping(given: str) -> tuple[str, str]:
    field, _, name = given.partition("=")
    if not name:
        raise invalid(f"--column is {given!r}; write a record's field and the file's name for it, such as text=memory")
    return field.strip().lower(), name.strip()


@contextmanager
def _progress(reading: Reading) -> Iterator[None]:
    """Watched from a thread, since a reader may go through a whole file before its first item."""
    ended = threading.Event()
    with progress_bar() as bar:
        task = bar.add_task("Importing", total=reading.size)

        def follow() -> None:
            while not ended.wait(0.1):
                bar.update(task, completed=reading.position)

        threading.Thread(target=follow, daemon=True).start()
        try:
            yield
        finally:
            ended.set()


def _as_json(report: Report) -> dict[str, Any]:
    errors = [
        {"line": place.line, "error": error} | {key: value for key, value in place._asdict().items() if value}
        for place, error in report.errors
    ]
    return {status.lower(): report.counts[status] for status in AckStatus} | {
        "unindexed": report.unindexed,
        "errors": errors,
        "left_out": dict(report.left_out.most_common()),
        "files_left_out": report.files_left_out,
    }


def _print(report: Report, scope: str, rehearsed: list[str] | None) -> None:
    """`rehearsed` has the formats that a dry run found."""
    for place, error in report.errors[:_ERRORS_SHOWN]:
        where = str(place) if place.file else str(place).capitalize()
        note(error if not place.line and where in error else f"{where}: {error}")
    if (hidden := report.counts[AckStatus.REJECTED] - _ERRORS_SHOWN) > 0:
        note(f"And {counted(hidden, 'more line')}; --json lists them.")
    records = counted(report.counts[AckStatus.STORED], "record")
    others = "".join(
        f", {report.counts[status]:,} {said}" for status, said in _OUTCOMES.items() if report.counts[status]
    )
    if rehearsed is None:
        say(f"Stored {records} in {scope}{others}.")
    else:
        formats = f" as {', '.join(rehearsed)}" if rehearsed else ""
        say(f"Dry run: read {records}{formats}{others}. Nothing was stored.")
    if report.left_out:
        reasons = "; ".join(f"{reason} {count:,}" for reason, count in report.left_out.most_common())
        say(f"Skipped {report.left_out.total():,}: {reasons}.")
    if names := report.files_left_out:
        say(f"Files skipped: {', '.join(names[:_FILES_SHOWN])}{', and more' if names[_FILES_SHOWN:] else ''}.")
