"""`quoth recall`: ask a question, and print the pack of evidence that comes back."""

from typing import Annotated, Literal

import typer

from quoth.memory import Memory
from quoth.types import Evidence, Pack
from quoth_cli.destination import with_memory
from quoth_cli.display import (
    explain_missing_scope,
    format_days,
    format_marks,
    format_speaker,
    print_calculation,
    print_fact,
    print_summary,
    styled_quote,
)
from quoth_cli.options import (
    DEFAULT_SCOPE,
    AllOf,
    AnyOf,
    AsJson,
    DefaultScope,
    Since,
    Timezone,
    Until,
    parse_record_filter,
    parse_time,
)
from quoth_cli.output import (
    format_count,
    format_time,
    indent_later_lines,
    join_present,
    print_heading,
    print_json,
    print_line,
    print_note,
)

app = typer.Typer()


@app.command()
@with_memory()
def recall(
    memory: Memory,
    query: Annotated[str | None, typer.Argument(help="A question. Without one, the latest records.")] = None,
    scope: Annotated[list[str] | None, typer.Option("--scope", "-s", help="Which memory. May be repeated.")] = None,
    default_scope: DefaultScope = DEFAULT_SCOPE,
    budget: Annotated[int, typer.Option(help="The most tokens in the prompt.")] = 2000,
    order: Annotated[
        Literal["recent", "important"] | None, typer.Option(help="Choose records by this order, in place of a query.")
    ] = None,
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
    follow: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="Say whether this record was quoted, or which stage lost it.")
    ] = None,
    top: Annotated[int | None, typer.Option(min=1, help="Show only the best few quotes.")] = None,
    explain: Annotated[bool, typer.Option("--explain", help="Show each score's signals, and stage timings.")] = False,
    prompt: Annotated[bool, typer.Option("--prompt", help="Print the prompt that a model would get.")] = False,
    as_json: AsJson = False,
) -> None:
    """Find the evidence for a question."""
    record_filter = parse_record_filter(
        since, until, timezone, speaker=speaker, role=role, source=source, session=session, kind=kind, tag=tag
    )
    pack = memory.recall(
        query,
        scopes=scope or [default_scope],
        budget=budget,
        order=order,
        effort=effort,
        asked_at=parse_time(asked_at, "--asked-at", timezone),
        explain=explain,
        reinforce=reinforce,
        include_archived=include_archived,
        follow=follow or (),
        **record_filter,
    )

    if as_json:
        print_json(pack)
    elif prompt:
        print_line(pack.prompt)
    else:
        _print_evidence(pack, top, explain=explain)
        _print_derived_sections(pack)
        _print_followed_records(pack)
        if explain:
            _print_timings(pack)
    _print_warnings(pack)


def _print_evidence(pack: Pack, top: int | None, *, explain: bool) -> None:
    """Print the first `top` quotes, numbered, each with the dates that it names and where it came from."""
    shown = pack.evidence[:top]
    has_several_scopes = len(pack.revisions) > 1
    for number, evidence in enumerate(shown, 1):
        marks = _format_superseded(evidence, shown) + format_marks(evidence)
        print_line((f"[{number}] ", "cyan"), *styled_quote(evidence), (marks, "yellow"))

        if evidence.dates:
            dates = [f"{indent_later_lines(mention.text)} = {format_days(mention)}" for mention in evidence.dates]
            print_line((f"    {'; '.join(dates)}", "dim"))

        provenance = join_present(
            format_time(evidence.time),
            evidence.source,
            evidence.session,
            evidence.scope if has_several_scopes else None,
            evidence.record_id,
        )
        print_line((f"    {provenance}", "dim"))

        if explain and evidence.signals:
            signals = ", ".join(f"{signal.name} {signal.contribution:+.2f}" for signal in evidence.signals)
            print_line((f"    score {evidence.score:.2f}: {signals}", "dim"))


def _format_superseded(evidence: Evidence, shown: list[Evidence]) -> str:
    """Return the mark of a superseded quote. It names the later record by its number if that is shown, else by id."""
    if not evidence.superseded:
        return ""
    for number, other in enumerate(shown, 1):
        if other.record_id == evidence.superseded_by:
            return f" (superseded by [{number}])"
    if evidence.superseded_by:
        return f" (superseded by {evidence.superseded_by})"
    return " (superseded)"


def _print_derived_sections(pack: Pack) -> None:
    """Print what the pack has besides quotes: facts, a timeline, calculations and summaries."""
    print_heading("Facts", pack.facts)
    for fact in pack.facts:
        print_fact(fact, "- ")

    print_heading("Timeline", pack.timeline)
    for event in pack.timeline:
        print_line(
            f"- {format_days(event)}  ",
            (format_speaker(event.speaker), "bold"),
            indent_later_lines(event.text),
            (f"  {event.record_id}", "dim"),
        )

    print_heading("Calculations", pack.calculations)
    for calculation in pack.calculations:
        print_calculation(calculation, "- ")

    print_heading("Summary (derived)", pack.summaries)
    for summary in pack.summaries:
        print_summary(summary)


def _print_followed_records(pack: Pack) -> None:
    """Print, for each record named with --follow, that it was quoted or which stage lost it."""
    for fate in pack.fates:
        outcome = f"lost at {fate.lost_at}" if fate.lost_at else "quoted"
        rank = f", ranked {fate.rank}" if fate.rank else ""
        print_line((f"{fate.record_id}: {outcome}{rank}", "dim"))


def _print_timings(pack: Pack) -> None:
    timings = ", ".join(f"{stage} {milliseconds:.1f}" for stage, milliseconds in pack.trace.items())
    print_line((f"Milliseconds: {timings}", "dim"))


def _print_warnings(pack: Pack) -> None:
    """Say why a pack may be poor: a scope does not exist, nothing matched well, or records are not yet indexed."""
    missing_scopes = [scope for scope, revision in pack.revisions.items() if not revision]
    for scope in missing_scopes:
        print_note(explain_missing_scope(scope))

    any_scope_exists = len(missing_scopes) < len(pack.revisions)
    if pack.weak and any_scope_exists:
        print_note("Nothing matched well; these are the nearest records." if pack.evidence else "No record matched.")

    if pack.unindexed:
        print_note(f"{format_count(pack.unindexed, 'record')} could be searched only by words; see quoth jobs.")
