"""The commands that read facts.

They are `quoth facts list`, `search`, `history`, `conflicts` and `doubts`, and `quoth commitments`, `entities`,
`neighbours` and `profile`. The `facts` group is made here, and takes its other subcommands from `edits.py` and
`extraction.py`.
"""

from datetime import datetime
from typing import Annotated, Any, TypedDict

import typer

from quoth.memory import Memory
from quoth_cli.destination import with_memory
from quoth_cli.display import explain_empty_result, print_claim, print_fact, print_facts
from quoth_cli.facts import edits, extraction
from quoth_cli.facts.edits import KINDS_HELP, FactId
from quoth_cli.options import DEFAULT_SCOPE, AsJson, ScopeName, Timezone, add_command_group, parse_time
from quoth_cli.output import (
    format_count,
    indent_later_lines,
    print_heading,
    print_items,
    print_json,
    print_line,
    print_note,
)

ValidAt = Annotated[str | None, typer.Option(help="What held at this time, or as this day began; now by default.")]
KnownAt = Annotated[str | None, typer.Option(help="Going by what Quoth had been told by this date or time.")]
AllTime = Annotated[bool, typer.Option("--all-time", help="Also the facts that have ended or not yet begun.")]
AnyOf = Annotated[list[str] | None, typer.Option(help="Only facts with this one. Repeat for any of several.")]
AllOf = Annotated[list[str] | None, typer.Option(help="Only facts with this one. Repeat to need several.")]
Entities = Annotated[list[str] | None, typer.Option(help="The subject, or a name in the value. May be repeated.")]
Kinds = Annotated[list[str] | None, typer.Option(help=f"{KINDS_HELP} May be repeated.")]
Statuses = Annotated[list[str] | None, typer.Option(help="active, superseded, resolved or archived. May be repeated.")]

app = typer.Typer()
facts_group = add_command_group(app, "facts", "See and edit what is true now, and what was true then.")
facts_group.add_typer(edits.app)
facts_group.add_typer(extraction.app)


@facts_group.command("list")
@with_memory()
def list_facts(
    memory: Memory,
    scope: ScopeName = DEFAULT_SCOPE,
    valid_at: ValidAt = None,
    known_at: KnownAt = None,
    all_time: AllTime = False,
    timezone: Timezone = None,
    subject: AnyOf = None,
    entity: Entities = None,
    predicate: AnyOf = None,
    kind: Kinds = None,
    status: Statuses = None,
    topic: AnyOf = None,
    tag: AllOf = None,
    as_json: AsJson = False,
) -> None:
    """List facts, except those resolved or archived."""
    fact_filter = _fact_filter(
        subject=subject, entity=entity, predicate=predicate, kind=kind, status=status, topic=topic, tag=tag
    )
    times = _parse_times(valid_at, known_at, timezone)
    facts = memory.scope(scope).facts(**times, all_time=all_time, **fact_filter)

    if_empty = "" if facts else explain_empty_result(memory, scope, "No fact matched.")
    print_facts(facts, as_json, if_empty=if_empty)


@facts_group.command("search")
@with_memory()
def search_facts(
    memory: Memory,
    query: str,
    scope: ScopeName = DEFAULT_SCOPE,
    limit: Annotated[int, typer.Option(min=1, help="Stop after this many.")] = 10,
    valid_at: ValidAt = None,
    known_at: KnownAt = None,
    all_time: AllTime = False,
    timezone: Timezone = None,
    subject: AnyOf = None,
    entity: Entities = None,
    predicate: AnyOf = None,
    kind: Kinds = None,
    status: Statuses = None,
    topic: AnyOf = None,
    tag: AllOf = None,
    as_json: AsJson = False,
) -> None:
    """List the facts nearest in meaning, best first."""
    fact_filter = _fact_filter(
        subject=subject, entity=entity, predicate=predicate, kind=kind, status=status, topic=topic, tag=tag
    )
    times = _parse_times(valid_at, known_at, timezone)
    facts = memory.scope(scope).search_facts(query, limit, **times, all_time=all_time, **fact_filter)

    if_empty = "" if facts else explain_empty_result(memory, scope, "No fact matched.")
    print_facts(facts, as_json, if_empty=if_empty)


@facts_group.command("history")
@with_memory()
def show_history(
    memory: Memory,
    fact_id: FactId,
    scope: ScopeName = DEFAULT_SCOPE,
    known_at: KnownAt = None,
    timezone: Timezone = None,
    as_json: AsJson = False,
) -> None:
    """Show a fact's values over time, and who said each."""
    history = memory.scope(scope).fact_history(fact_id, parse_time(known_at, "--known-at", timezone))
    if as_json:
        print_json(history)
        return

    print_heading("Values", history.facts)
    for fact in history.facts:
        print_fact(fact, "- ")

    print_heading("Claims, in the order recorded", history.claims)
    for claim in history.claims:
        print_claim(claim, "- ")


@facts_group.command("conflicts")
@with_memory()
def list_conflicts(memory: Memory, scope: ScopeName = DEFAULT_SCOPE, as_json: AsJson = False) -> None:
    """List the facts that a weaker claim contradicts."""
    conflicts = memory.scope(scope).conflicts()
    if as_json:
        for conflict in conflicts:
            print_json(conflict)
        return

    for conflict in conflicts:
        print_fact(conflict.fact)
        for rival in conflict.rivals:
            print_claim(rival, "  against ")

    if conflicts:
        print_note("Give the id of the fact or claim that is right to quoth facts settle.")
    else:
        print_note(explain_empty_result(memory, scope, "No conflicts."))


@facts_group.command("doubts")
@with_memory()
def list_doubts(memory: Memory, scope: ScopeName = DEFAULT_SCOPE, as_json: AsJson = False) -> None:
    """List the facts that later words may have ended."""
    facts = memory.scope(scope).facts(possibly_out_of_date=True)
    if as_json:
        print_facts(facts, as_json)
        return

    for fact in facts:
        print_fact(fact)

    if facts:
        print_note("If one still holds, use quoth facts assert. If it has ended, use quoth facts retract --ended-at.")
    else:
        print_note(explain_empty_result(memory, scope, "No fact is in doubt."))


@app.command("commitments")
@with_memory()
def list_commitments(
    memory: Memory,
    scope: ScopeName = DEFAULT_SCOPE,
    subject: Annotated[str | None, typer.Option(help="Only this person's.")] = None,
    as_json: AsJson = False,
) -> None:
    """List open commitments, soonest due first."""
    commitments = memory.scope(scope).commitments(subject)

    if_empty = "" if commitments else explain_empty_result(memory, scope, "No open commitments.")
    print_facts(commitments, as_json, if_empty=if_empty)


@app.command("entities")
@with_memory()
def list_entities(
    memory: Memory,
    prefix: Annotated[str | None, typer.Argument(help="How a word of the name begins.")] = None,
    scope: ScopeName = DEFAULT_SCOPE,
    known_at: KnownAt = None,
    timezone: Timezone = None,
    as_json: AsJson = False,
) -> None:
    """List the people and things that facts name."""
    entities = list(memory.scope(scope).entities(prefix, known_at=parse_time(known_at, "--known-at", timezone)))

    if_empty = "" if entities else explain_empty_result(memory, scope, "None matched.")
    print_items(entities, ("name", "fact_count"), as_json, if_empty=if_empty)


@app.command("neighbours")
@with_memory()
def list_neighbours(
    memory: Memory,
    entity: Annotated[str, typer.Argument(help="A name or speaker id.")],
    scope: ScopeName = DEFAULT_SCOPE,
    limit: Annotated[int, typer.Option(min=1, help="Stop after this many.")] = 12,
    valid_at: ValidAt = None,
    known_at: KnownAt = None,
    all_time: AllTime = False,
    timezone: Timezone = None,
    as_json: AsJson = False,
) -> None:
    """List the people and things that share a fact with one, those most often named with it first."""
    times = _parse_times(valid_at, known_at, timezone)
    neighbourhood = memory.scope(scope).neighbours(entity, limit, **times, all_time=all_time)

    for neighbour in neighbourhood.neighbours:
        if as_json:
            print_json(neighbour)
        else:
            print_line((neighbour.name, "bold"))
            for fact in neighbour.facts:
                print_fact(fact, "- ")

    if neighbourhood.more:
        print_note("There are more; raise --limit.")
    elif not neighbourhood.neighbours:
        print_note(explain_empty_result(memory, scope, f"No fact joins {neighbourhood.entity!r} to anything."))


@app.command("profile")
@with_memory()
def show_profile(
    memory: Memory,
    entity: Annotated[str | None, typer.Argument(help="A name or speaker id; the scope's user by default.")] = None,
    scope: ScopeName = DEFAULT_SCOPE,
    valid_at: ValidAt = None,
    known_at: KnownAt = None,
    timezone: Timezone = None,
    budget: Annotated[int, typer.Option(help="The most tokens in the prompt.")] = 2000,
    summarise: Annotated[bool, typer.Option("--summarise", help="Have the language model sum it up.")] = False,
    prompt: Annotated[bool, typer.Option("--prompt", help="Print the prompt that a model would get.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show what is known of one person or thing."""
    times = _parse_times(valid_at, known_at, timezone)
    profile = memory.scope(scope).profile(entity, budget=budget, summarise=summarise, **times)

    if as_json:
        print_json(profile)
    elif prompt:
        print_line(profile.prompt)
    else:
        for sentence in profile.summary:
            print_line(indent_later_lines(sentence.text), (f"  {', '.join(sentence.fact_ids)}", "dim"))
        print_facts(profile.facts, as_json=False)

    if profile.omitted:
        print_note(f"{format_count(profile.omitted, 'more fact')} did not fit; raise --budget.")
    elif not profile.facts:
        advice = "" if entity else " Give a name, or choose the owner with quoth speakers owner."
        print_note(explain_empty_result(memory, scope, f"Nothing is known of {profile.entity!r}.{advice}"))


class _Times(TypedDict):
    """The keyword arguments by which the SDK reads facts as they were at another time."""

    valid_at: datetime | None
    known_at: datetime | None


def _parse_times(valid_at: str | None, known_at: str | None, timezone: str | None) -> _Times:
    return _Times(
        valid_at=parse_time(valid_at, "--valid-at", timezone),
        known_at=parse_time(known_at, "--known-at", timezone),
    )


def _fact_filter(**values_by_field: list[str] | None) -> Any:
    """Return the filtering flags as the SDK's keyword arguments. They are untyped, since the SDK checks the values."""
    return values_by_field
