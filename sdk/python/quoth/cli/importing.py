"""quoth import."""

import sys
import threading
from collections import Counter, deque
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, TextIO

import typer
from rich.progress import Progress

from quoth.cli.options import DEFAULT_SCOPE, AsJson, ScopeName, Timezone, with_memory, zone
from quoth.cli.output import counted, note, print_json, progress_bar, say
from quoth.cli.writing import Replace, Restore, not_indexed
from quoth.errors import invalid
from quoth.importers.jsonl import JsonLines
from quoth.memory import Memory
from quoth.types import Ack, AckStatus, Record

app = typer.Typer()

_PROBLEMS_SHOWN = 20
_OUTCOMES = {
    AckStatus.DUPLICATE: "already there",
    AckStatus.ERASED: "deleted earlier (--restore brings them back)",
    AckStatus.SKIPPED: "only a memory block",
    AckStatus.REJECTED: "rejected",
}


class _Tally:
    """Follows lines out to the server and their acks back. The two happen on different threads."""

    def __init__(self, bar: Progress, size: int | None) -> None:
        self._bar, self._task = bar, bar.add_task("Importing", total=size)
        self._lock = threading.Lock()
        self._read = 0
        self._in_flight: deque[tuple[int, int]] = deque()
        self.counts: Counter[AckStatus] = Counter()
        self.problems: list[tuple[int, str]] = []
        self.unindexed: list[Ack] = []

    def records(self, reader: JsonLines, file: TextIO) -> Iterator[Record]:
        for line, record in reader.read(self._measured(file)):
            if isinstance(record, str):
                self._count(line, Ack(AckStatus.REJECTED, error=record))
            else:
                self._in_flight.append((line, self._read))
                yield record

    def acknowledged(self, ack: Ack) -> None:
        line, position = self._in_flight.popleft()
        self._count(line, ack)
        self._bar.update(self._task, completed=position)

    def _measured(self, file: TextIO) -> Iterator[str]:
        for line in file:
            self._read += len(line.encode(errors="replace"))
            yield line

    def _count(self, line: int, ack: Ack) -> None:
        with self._lock:
            self.counts[ack.status] += 1
            if ack.status is AckStatus.REJECTED:
                self.problems.append((line, ack.error or ""))
            elif ack.index_state == "failed":
                self.unindexed.append(ack)


@app.command("import")
@with_memory(create=True)
def import_(
    memory: Memory,
    file: Annotated[
        Path, typer.Argument(exists=True, dir_okay=False, allow_dash=True, help="A file, or - for standard input.")
    ],
    scope: ScopeName = DEFAULT_SCOPE,
    timezone: Timezone = None,
    encoding: Annotated[str, typer.Option(help="Of the file, such as utf-16 or cp1252.")] = "utf-8",
    wait: Annotated[bool, typer.Option(help="Wait for indexing, not only for storing.")] = True,
    replace: Replace = False,
    restore: Restore = False,
    as_json: AsJson = False,
) -> None:
    """Store JSON Lines whose objects have a record's fields. Importing again adds only what is new."""
    try:
        "x".encode(encoding)
    except LookupError:
        raise invalid(f"{encoding!r} is not an encoding; give one such as utf-8, utf-16 or cp1252") from None
    local = zone(timezone)
    reader = JsonLines(local)
    source = sys.stdin.fileno() if str(file) == "-" else file
    with open(source, encoding=encoding, errors="surrogateescape") as lines, progress_bar() as bar:  # noqa: PTH123
        tally = _Tally(bar, file.stat().st_size if file.is_file() else None)
        try:
            records = tally.records(reader, lines)
            memory.scope(scope).ingest(records, wait=wait, replace=replace, restore=restore, on_ack=tally.acknowledged)
        except UnicodeError as error:
            raise invalid(
                f"{file} is not in {encoding} ({error}); give the right --encoding and import again"
            ) from None
    if reader.zoned and not timezone:
        note(f"Times without an offset were read in this machine's zone, {local}; --timezone sets another.")
    if reader.unknown_fields:
        note(f"Kept in metadata, as they are not fields of a record: {', '.join(sorted(reader.unknown_fields)[:20])}.")
    _report(tally, scope, as_json)
    if tally.problems or tally.unindexed:
        raise typer.Exit(1)


def _report(tally: _Tally, scope: str, as_json: bool) -> None:
    problems = sorted(tally.problems)
    if as_json:
        counts = {status.lower(): tally.counts[status] for status in AckStatus}
        errors = [{"line": line, "error": error} for line, error in problems]
        print_json({**counts, "unindexed": len(tally.unindexed), "errors": errors})
    else:
        for line, error in problems[:_PROBLEMS_SHOWN]:
            note(f"Line {line}: {error}")
        if hidden := problems[_PROBLEMS_SHOWN:]:
            note(f"And {counted(len(hidden), 'more line')}; --json lists them all.")
        others = "".join(
            f", {tally.counts[status]:,} {said}" for status, said in _OUTCOMES.items() if tally.counts[status]
        )
        say(f"Stored {counted(tally.counts[AckStatus.STORED], 'record')} in {scope}{others}.")
    for ack in {ack.job_id: ack for ack in tally.unindexed}.values():
        note(not_indexed(ack))
