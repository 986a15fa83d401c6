"""quoth recall, records, days, scopes, watch and status."""

import itertools
from datetime import datetime
from typing import Annotated, Any, Literal, cast

import typer

from quoth.cli.dynamics_output import marks, print_summary
from quoth.cli.fact_output import days, print_calculation, print_fact
from quoth.cli.options import DEFAULT_SCOPE, AsJson, DefaultScope, ScopeName, Timezone, moment, with_memory
from quoth.cli.output import counted, heading, indented, note, print_json, say, show, when
from quoth.memory import Memory
from quoth.types import Evidence, Filter, Pack, Record

app = typer.Typer()

Since = Annotated[str | None, typer.Option(help="Only records from this date or time on.")]
Until = Annotated[str | None, typer.Option(help="Only records before this date or time.")]
AnyOf = Annotated[list[str] | None, typer.Option(help="Only records with this one. Repeat for any of several.")]
AllOf = Annotated[list[str] | None, typer.Option(help="Only records with this one. Repeat to need several.")]
Archived = Annotated[bool | None, typer.Option(help="Only those in the archive, or only the others.")]
Pinned = Annotated[bool | None, typer.Option(help="Likewise.")]
NewestFirst = Annotated[bool, typer.Option("--newest-first", help="Start from the latest.")]


@app.command()
@with_memory()
def recall(
    memory: Memory,
    query: Annotated[str | None, typer.Argument(help="A question. Without one, the latest records.")] = None,
    scope: Annotated[list[str] | None, typer.Option("--scope", "-s", help="Which memory. May be repeated.")] = None,
    default_scope: DefaultScope = DEFAULT_SCOPE,
    budget: Annotated[int, typer.Option(help="The most tokens in the prompt.")] = 2000,
    order: Annotated[Literal["recent", "important"] | None, typer.Option(help="In place of a query.")] = None,
    effort: Annotated[
        Literal["fast", "thorough"], typer.Option(help="Thorough needs a reranker or a planner.")
    ] = "fast",
    asked_at: Annotated[str | None, typer.Option(help='The time that "last week" counts from.')] = None,
    since: Since = None,
    until: Until = None,
    timezone: Timezone = None,
    speaker: AnyOf = None,
    role: AnyOf = None,
    source: AnyOf = None,
    session: AnyOf = None,
    kind: AnyOf = None,
    tag: AllOf = None,
    include_archived: Annotated[bool, typer.Option("--include-archived", help="Search the archive too.")] = False,
    reinforce: Annotated[bool, typer.Option(help="Whether the best quotes count as used.")] = True,
    follow: Annotated[list[str] | None, typer.Option(metavar="ID", help="Say how far this record got.")] = None,
    top: Annotated[int | None, typer.Option(min=1, help="Show only the best few quotes.")] = None,
    explain: Annotated[bool, typer.Option("--explain", help="Show each score's signals, and stage timings.")] = False,
    prompt: Annotated[bool, typer.Option("--prompt", help="Print the prompt that a model would get.")] = False,
    as_json: AsJson = False,
) -> None:
    """Find the evidence for a question."""
    only = _filter(
        since, until, timezone, speaker=speaker, role=role, source=source, session=session, kind=kind, tag=tag
    )
    asked = moment(asked_at, "--asked-at", timezone)
    scopes = scope or [default_scope]
    pack = memory.recall(
        query,
        scopes=scopes,
        budget=budget,
        order=order,
        effort=effort,
        asked_at=asked,
        explain=explain,
        reinforce=reinforce,
        include_archived=include_archived,
        follow=follow or (),
        **only,
    )
    if as_json:
        print_json(pack)
    elif prompt:
        say(pack.prompt)
    else:
        _print_evidence(pack, top, explain)
        _print_derived(pack)
        if explain:
            say(("Milliseconds: " + ", ".join(f"{stage} {taken:.1f}" for stage, taken in pack.trace.items()), "dim"))
    unwritten = [name for name, revision in pack.revisions.items() if not revision]
    for name in unwritten:
        note(_never_written(name))
    if pack.weak and len(unwritten) < len(pack.revisions):
        note("Nothing matched well; these are the nearest records." if pack.evidence else "No record matched.")
    if pack.unindexed:
        note(f"{counted(pack.unindexed, 'record')} could be searched only by words; see quoth jobs.")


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
    only = _filter(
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
                *_spoken(record),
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
    only = _filter(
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


@app.command()
@with_memory()
def status(memory: Memory, as_json: AsJson = False) -> None:
    """Show the server's models and device, and what it holds."""
    now = memory.status()
    if as_json:
        print_json(now)
        return
    rows = {
        "version": now.version,
        "address": f"{now.listener.address or 'none'}{' with TLS' if now.listener.tls else ''}",
        "database": now.database,
        "embedder": f"{now.embedder} ({', '.join(filter(None, (now.runtime, now.precision)))})",
        "device": now.device,
        "reranker": now.reranker or "none",
        **(dict(sorted(now.language_models.items())) or {"llm": "none"}),
        "tenant": now.key.tenant,
        "holds": f"{counted(now.record_count, 'record')} in {counted(now.scope_count, 'scope')}",
        "jobs": f"{now.pending_jobs:,} pending, {now.failed_jobs:,} failed",
    }
    width = max(map(len, rows)) + 2
    for name, value in rows.items():
        say((name.ljust(width), "dim"), value)


def nothing_in(memory: Memory, scope: str, remark: str) -> str:
    """The remark on an empty result, unless the likelier cause is a wrong scope."""
    return remark if any(info.name == scope for info in memory.scopes()) else _never_written(scope)


def _filter(since: str | None, until: str | None, timezone: str | None, **lists: Any) -> Filter:
    return cast(
        Filter, {"since": moment(since, "--since", timezone), "until": moment(until, "--until", timezone), **lists}
    )


def _print_evidence(pack: Pack, top: int | None, explain: bool) -> None:
    shown = pack.evidence[:top]
    for number, item in enumerate(shown, 1):
        say((f"[{number}] ", "cyan"), *_spoken(item), (_superseded(item, shown) + marks(item), "yellow"))
        if item.dates:
            say((f"    {'; '.join(f'{indented(found.text)} = {days(found)}' for found in item.dates)}", "dim"))
        where = (
            when(item.time),
            item.source,
            item.session,
            item.scope if len(pack.revisions) > 1 else None,
            item.record_id,
        )
        say((f"    {', '.join(filter(None, where))}", "dim"))
        if explain and item.signals:
            parts = ", ".join(f"{signal.name} {signal.contribution:+.2f}" for signal in item.signals)
            say((f"    score {item.score:.2f}: {parts}", "dim"))


def _print_derived(pack: Pack) -> None:
    heading("Facts", pack.facts)
    for fact in pack.facts:
        print_fact(fact, "- ")
    heading("Timeline", pack.timeline)
    for event in pack.timeline:
        who = f"{event.speaker}: " if event.speaker else ""
        say(f"- {days(event)}  ", (who, "bold"), indented(event.text), (f"  {event.record_id}", "dim"))
    heading("Calculations", pack.calculations)
    for calculation in pack.calculations:
        print_calculation(calculation, "- ")
    heading("Summary (derived)", pack.summaries)
    for summary in pack.summaries:
        print_summary(summary)
    for fate in pack.fates:
        ranked = f", ranked {fate.rank}" if fate.rank else ""
        say((f"{fate.record_id}: {f'lost at {fate.lost_at}' if fate.lost_at else 'quoted'}{ranked}", "dim"))


def _superseded(item: Evidence, shown: list[Evidence]) -> str:
    if not item.superseded:
        return ""
    numbers = (f"[{number}]" for number, other in enumerate(shown, 1) if other.record_id == item.superseded_by)
    successor = next(numbers, item.superseded_by)
    return f" (superseded by {successor})" if successor else " (superseded)"


def _spoken(item: Record | Evidence) -> list[tuple[str, str]]:
    who = item.speaker or item.role
    return [(f"{who}: " if who else "", "bold"), (indented(item.text), "")]


def _never_written(scope: str) -> str:
    return f"Nothing has been written to the scope {scope!r}; quoth scopes lists those that exist."
