"""quoth recall."""

from typing import Annotated, Literal

import typer

from quoth.memory import Memory
from quoth.types import Evidence, Pack
from quoth_cli.dynamics_output import marks, print_summary
from quoth_cli.fact_output import days, print_calculation, print_fact
from quoth_cli.filters import AllOf, AnyOf, Since, Until, record_filter
from quoth_cli.options import DEFAULT_SCOPE, AsJson, DefaultScope, Timezone, moment, with_memory
from quoth_cli.output import counted, heading, indented, note, print_json, say, when
from quoth_cli.record_output import never_written, spoken

app = typer.Typer()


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
    only = record_filter(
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
        note(never_written(name))
    if pack.weak and len(unwritten) < len(pack.revisions):
        note("Nothing matched well; these are the nearest records." if pack.evidence else "No record matched.")
    if pack.unindexed:
        note(f"{counted(pack.unindexed, 'record')} could be searched only by words; see quoth jobs.")


def _print_evidence(pack: Pack, top: int | None, explain: bool) -> None:
    shown = pack.evidence[:top]
    for number, item in enumerate(shown, 1):
        say((f"[{number}] ", "cyan"), *spoken(item), (_superseded(item, shown) + marks(item), "yellow"))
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
