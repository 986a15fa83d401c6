"""quoth facts, commitments, entities, neighbours and profile: the commands that read facts."""

from typing import Annotated, Any

import typer

from quoth.memory import Memory
from quoth_cli import extracting, fact_editing
from quoth_cli.fact_editing import FactId
from quoth_cli.fact_output import print_claim, print_fact, show_facts
from quoth_cli.options import DEFAULT_SCOPE, AsJson, ScopeName, Timezone, group, moment, with_memory
from quoth_cli.output import counted, heading, indented, note, print_json, say, show
from quoth_cli.record_output import nothing_in

app = typer.Typer()
facts = group(app, "facts", "See and edit what is true now, and what was true then.")
facts.add_typer(fact_editing.app)
facts.add_typer(extracting.app)

ValidAt = Annotated[str | None, typer.Option(help="What held at this time, or as this day began; now by default.")]
KnownAt = Annotated[str | None, typer.Option(help="Going by what Quoth had been told by this date or time.")]
AllTime = Annotated[bool, typer.Option("--all-time", help="Also the facts that have ended or not yet begun.")]
AnyOf = Annotated[list[str] | None, typer.Option(help="Only facts with this one. Repeat for any of several.")]
AllOf = Annotated[list[str] | None, typer.Option(help="Only facts with this one. Repeat to need several.")]
Entities = Annotated[list[str] | None, typer.Option(help="The subject, or a name in the value. May be repeated.")]
Kinds = Annotated[list[str] | None, typer.Option(help=f"{fact_editing.KINDS} May be repeated.")]
Statuses = Annotated[list[str] | None, typer.Option(help="active, superseded, resolved or archived. May be repeated.")]


@facts.command("list")
@with_memory()
def list_(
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
    only = _filter(subject=subject, entity=entity, predicate=predicate, kind=kind, status=status, topic=topic, tag=tag)
    found = memory.scope(scope).facts(**_times(valid_at, known_at, timezone), all_time=all_time, **only)
    show_facts(found, as_json, if_none="" if found else nothing_in(memory, scope, "No fact matched."))


@facts.command()
@with_memory()
def search(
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
    only = _filter(subject=subject, entity=entity, predicate=predicate, kind=kind, status=status, topic=topic, tag=tag)
    times = _times(valid_at, known_at, timezone)
    found = memory.scope(scope).search_facts(query, limit, **times, all_time=all_time, **only)
    show_facts(found, as_json, if_none="" if found else nothing_in(memory, scope, "No fact matched."))


@facts.command()
@with_memory()
def history(
    memory: Memory,
    fact_id: FactId,
    scope: ScopeName = DEFAULT_SCOPE,
    known_at: KnownAt = None,
    timezone: Timezone = None,
    as_json: AsJson = False,
) -> None:
    """Show a fact's values over time, and who said each."""
    found = memory.scope(scope).fact_history(fact_id, moment(known_at, "--known-at", timezone))
    if as_json:
        print_json(found)
        return
    heading("Values", found.facts)
    for fact in found.facts:
        print_fact(fact, "- ")
    heading("Claims, in the order recorded", found.claims)
    for claim in found.claims:
        print_claim(claim, "- ")


@facts.command()
@with_memory()
def conflicts(memory: Memory, scope: ScopeName = DEFAULT_SCOPE, as_json: AsJson = False) -> None:
    """List the facts that a weaker claim contradicts."""
    found = memory.scope(scope).conflicts()
    for conflict in found:
        if as_json:
            print_json(conflict)
            continue
        print_fact(conflict.fact)
        for rival in conflict.rivals:
            print_claim(rival, "  against ")
    if not as_json:
        advice = "Give the id of the fact or claim that is right to quoth facts settle."
        note(advice if found else nothing_in(memory, scope, "No conflicts."))


@app.command()
@with_memory()
def commitments(
    memory: Memory,
    scope: ScopeName = DEFAULT_SCOPE,
    subject: Annotated[str | None, typer.Option(help="Only this person's.")] = None,
    as_json: AsJson = False,
) -> None:
    """List open commitments, soonest due first."""
    found = memory.scope(scope).commitments(subject)
    show_facts(found, as_json, if_none="" if found else nothing_in(memory, scope, "No open commitments."))


@app.command()
@with_memory()
def entities(
    memory: Memory,
    prefix: Annotated[str | None, typer.Argument(help="How a word of the name begins.")] = None,
    scope: ScopeName = DEFAULT_SCOPE,
    known_at: KnownAt = None,
    timezone: Timezone = None,
    as_json: AsJson = False,
) -> None:
    """List the people and things that facts name."""
    found = list(memory.scope(scope).entities(prefix, known_at=moment(known_at, "--known-at", timezone)))
    show(found, ("name", "fact_count"), as_json, if_none="" if found else nothing_in(memory, scope, "None matched."))


@app.command()
@with_memory()
def neighbours(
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
    found = memory.scope(scope).neighbours(entity, limit, **_times(valid_at, known_at, timezone), all_time=all_time)
    for neighbour in found.neighbours:
        if as_json:
            print_json(neighbour)
            continue
        say((neighbour.name, "bold"))
        for fact in neighbour.facts:
            print_fact(fact, "- ")
    if found.more:
        note("There are more; raise --limit.")
    elif not found.neighbours:
        note(nothing_in(memory, scope, f"No fact joins {found.entity!r} to anything."))


@app.command()
@with_memory()
def profile(
    memory: Memory,
    entity: Annotated[str | None, typer.Argument(help="A name or speaker id; the scope's owner by default.")] = None,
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
    times = _times(valid_at, known_at, timezone)
    found = memory.scope(scope).profile(entity, budget=budget, summarise=summarise, **times)
    if as_json:
        print_json(found)
    elif prompt:
        say(found.prompt)
    else:
        for sentence in found.summary:
            say(indented(sentence.text), (f"  {', '.join(sentence.fact_ids)}", "dim"))
        show_facts(found.facts, as_json)
    if found.omitted:
        note(f"{counted(found.omitted, 'more fact')} did not fit; raise --budget.")
    elif not found.facts:
        advice = "" if entity else " Give a name, or choose the owner with quoth speakers owner."
        note(nothing_in(memory, scope, f"Nothing is known of {found.entity!r}.{advice}"))


def _filter(**lists: list[str] | None) -> Any:
    """Untyped, because it is the SDK that checks kinds and statuses."""
    return lists


def _times(valid_at: str | None, known_at: str | None, timezone: str | None) -> dict[str, Any]:
    return {"valid_at": moment(valid_at, "--valid-at", timezone), "known_at": moment(known_at, "--known-at", timezone)}
