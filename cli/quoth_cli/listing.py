"""quoth records, days, scopes and watch."""

import itertools
from datetime import datetime
from typing import Annotated

import typer

from quoth.memory import Memory
from quoth_cli.dynamics_output import marks
from quoth_cli.filters import AllOf, AnyOf, Since, Until, record_filter
from quoth_cli.options import DEFAULT_SCOPE, AsJson, ScopeName, Timezone, with_memory
from quoth_cli.output import counted, note, print_json, say, show, when
from quoth_cli.record_output import nothing_in, spoken

app = typer.Typer()

Archived = Annotated[bool | None, typer.Option(help="Only those in the archive, or only the others.")]
Pinned = Annotated[bool | None, typer.Option(help="Likewise.")]
NewestFirst = Annotated[bool, typer.Option("--newest-first", help="Start from the latest.")]


@app.command()
@with_memory()
def records(
    memory: Memory,
    record_ids: Annotated[list[str] | None, typer.Argument(help="Show only these.")] = None,
    scope: ScopeName = DEFAULT_SCOPE,
    since: Since = None,
    until: Until = None,
    timezone: Timezone = None,
    speaker: AnyOf = None,
    role: AnyOf = None,
    source: AnyOf = None,
    session: AnyOf = None,
    kind: AnyOf = None,
    tag: AllOf = None,
    archived: Archived = None,
    pinned: Pinned = None,
    day: Annotated[datetime | None, typer.Option(formats=["%Y-%m-%d"], help="Only one of quoth days.")] = None,
    start: Annotated[str | None, typer.Option(metavar="ID", help="Begin at this record.")] = None,
    newest_first: NewestFirst = False,
    limit: Annotated[int | None, typer.Option(min=1, help="Stop after this many.")] = None,
    as_json: AsJson = False,
) -> None:
    """List records in order of time."""
    only = record_filter(
        since, until, timezone, speaker=speaker, role=role, source=source, session=session, kind=kind, tag=tag
    )
    target, record = memory.scope(scope), None
    listed = target.records(newest_first=newest_first, archived=archived, pinned=pinned, day=day, start=start, **only)
    found = map(target.get, record_ids) if record_ids else listed
    for record in itertools.islice(found, limit):
        if as_json:
            print_json(record)
        else:
            say(
                (f"{record.record_id}  {when(record.time or record.arrived_at)}  ", "dim"),
                *spoken(record),
                (marks(record), "yellow"),
            )
    if record is None:
        note(nothing_in(memory, scope, "No record matched."))


@app.command("days")
@with_memory()
def list_days(
    memory: Memory,
    scope: ScopeName = DEFAULT_SCOPE,
    since: Since = None,
    until: Until = None,
    timezone: Timezone = None,
    speaker: AnyOf = None,
    role: AnyOf = None,
    source: AnyOf = None,
    session: AnyOf = None,
    kind: AnyOf = None,
    tag: AllOf = None,
    archived: Archived = None,
    pinned: Pinned = None,
    newest_first: NewestFirst = False,
    as_json: AsJson = False,
) -> None:
    """List the days that have records, with how many. A record's day is the one where it was said."""
    only = record_filter(
        since, until, timezone, speaker=speaker, role=role, source=source, session=session, kind=kind, tag=tag
    )
    found = list(memory.scope(scope).days(newest_first=newest_first, archived=archived, pinned=pinned, **only))
    show(found, ("day", "record_count"), as_json, if_none="" if found else nothing_in(memory, scope, "None matched."))


@app.command()
@with_memory()
def scopes(memory: Memory, as_json: AsJson = False) -> None:
    """List the scopes that the key may read."""
    show(
        memory.scopes(),
        ("name", "record_count", "stored_bytes", "retention_days", "revision", "created_at"),
        as_json,
        if_none="There are no scopes yet.",
    )


@app.command()
@with_memory()
def watch(
    memory: Memory,
    scope: ScopeName = DEFAULT_SCOPE,
    cursor: Annotated[str | None, typer.Option(help='Resume after a change, or "start" for the first.')] = None,
    as_json: AsJson = False,
) -> None:
    """Print a scope's changes as they happen."""
    for change in memory.scope(scope).watch(cursor):
        if as_json:
            print_json(change)
        else:
            print(
                f"{when(change.time)}  {change.kind}  {counted(len(change.record_ids), 'record')}  {change.cursor}",
                flush=True,
            )
