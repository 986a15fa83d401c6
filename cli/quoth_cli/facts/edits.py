"""The subcommands of `quoth facts` that state, change or erase a fact."""

from typing import Annotated, cast

import typer

from quoth.facts import FactKind
from quoth.memory import Memory
from quoth_cli.destination import with_memory
from quoth_cli.display import print_facts
from quoth_cli.options import DEFAULT_SCOPE, AsJson, ScopeName, Timezone, parse_day, parse_time
from quoth_cli.output import format_count, print_json, print_line

KINDS_HELP = "profile, fact, decision, commitment, episode, procedure or handoff."

FactId = Annotated[str, typer.Argument(help="A fact's id, as quoth facts shows it.")]
ValidFrom = Annotated[str | None, typer.Option(help="The date or time from which it holds.")]
ValidTo = Annotated[str | None, typer.Option(help="The date or time at which it no longer holds.")]
Due = Annotated[str | None, typer.Option(help="For a commitment, the day.")]
Labels = Annotated[list[str] | None, typer.Option(help="May be repeated.")]

app = typer.Typer()


@app.command("assert")
@with_memory(create=True)
def assert_fact(
    memory: Memory,
    subject: Annotated[str, typer.Argument(help="Such as Alice.")],
    predicate: Annotated[str, typer.Argument(help="Such as lives_in; quoth predicates lists the usual ones.")],
    value: Annotated[str, typer.Argument(help="Such as Lisbon.")],
    scope: ScopeName = DEFAULT_SCOPE,
    valid_from: ValidFrom = None,
    valid_to: ValidTo = None,
    timezone: Timezone = None,
    kind: Annotated[str | None, typer.Option(help=f"{KINDS_HELP} By default the predicate's.")] = None,
    due: Due = None,
    record: Annotated[list[str] | None, typer.Option(help="The id of a record that says so. May be repeated.")] = None,
    entity: Labels = None,
    topic: Labels = None,
    tag: Labels = None,
    as_json: AsJson = False,
) -> None:
    """State a fact, by default from now on."""
    fact = memory.scope(scope).assert_fact(
        subject,
        predicate,
        value,
        valid_from=parse_time(valid_from, "--valid-from", timezone),
        valid_to=parse_time(valid_to, "--valid-to", timezone),
        kind=cast(FactKind, kind),
        due=parse_day(due, "--due"),
        sources=record or (),
        entities=entity or (),
        topics=topic or (),
        tags=tag or (),
    )
    print_facts([fact], as_json)


@app.command("correct")
@with_memory()
def correct_fact(
    memory: Memory,
    fact_id: FactId,
    value: Annotated[str | None, typer.Argument(help="The right value.")] = None,
    scope: ScopeName = DEFAULT_SCOPE,
    valid_from: ValidFrom = None,
    valid_to: ValidTo = None,
    timezone: Timezone = None,
    due: Due = None,
    as_json: AsJson = False,
) -> None:
    """Replace a fact that was wrong. What is not given stays as it was."""
    fact = memory.scope(scope).correct_fact(
        fact_id,
        value,
        valid_from=parse_time(valid_from, "--valid-from", timezone),
        valid_to=parse_time(valid_to, "--valid-to", timezone),
        due=parse_day(due, "--due"),
    )
    print_facts([fact], as_json)


@app.command("retract")
@with_memory()
def retract_fact(
    memory: Memory,
    fact_id: FactId,
    scope: ScopeName = DEFAULT_SCOPE,
    ended_at: Annotated[str | None, typer.Option(help="It was true until this date or time.")] = None,
    timezone: Timezone = None,
    as_json: AsJson = False,
) -> None:
    """Say that a fact was never true, or that it ended."""
    memory.scope(scope).retract_fact(fact_id, parse_time(ended_at, "--ended-at", timezone))
    _print_outcome("retracted" if ended_at is None else "ended", fact_id, as_json)


@app.command("resolve")
@with_memory()
def resolve_commitment(
    memory: Memory, fact_id: FactId, scope: ScopeName = DEFAULT_SCOPE, as_json: AsJson = False
) -> None:
    """Mark a commitment as done."""
    memory.scope(scope).resolve(fact_id)
    _print_outcome("resolved", fact_id, as_json)


@app.command("archive")
@with_memory()
def archive_fact(memory: Memory, fact_id: FactId, scope: ScopeName = DEFAULT_SCOPE, as_json: AsJson = False) -> None:
    """Keep a fact out of lists and packs."""
    memory.scope(scope).set_fact_status(fact_id, "archived")
    _print_outcome("archived", fact_id, as_json)


@app.command("reopen")
@with_memory()
def reopen_fact(memory: Memory, fact_id: FactId, scope: ScopeName = DEFAULT_SCOPE, as_json: AsJson = False) -> None:
    """Make a resolved or archived fact active again."""
    memory.scope(scope).set_fact_status(fact_id, "active")
    _print_outcome("reopened", fact_id, as_json)


@app.command("settle")
@with_memory()
def settle_conflict(
    memory: Memory,
    winner_id: Annotated[str, typer.Argument(help="The fact or claim that is right, from quoth facts conflicts.")],
    scope: ScopeName = DEFAULT_SCOPE,
    as_json: AsJson = False,
) -> None:
    """Decide a conflict for one side."""
    memory.scope(scope).settle_conflict(winner_id)
    _print_outcome("confirmed", winner_id, as_json)


@app.command("delete")
@with_memory()
def delete_fact(memory: Memory, fact_id: FactId, scope: ScopeName = DEFAULT_SCOPE, as_json: AsJson = False) -> None:
    """Erase a fact's claims for good. Its records stay."""
    deleted_count = memory.scope(scope).delete_fact(fact_id)
    if as_json:
        print_json({"deleted": deleted_count})
    elif deleted_count:
        print_line(f"Erased {format_count(deleted_count, 'claim')}.")
    else:
        print_line(f"Nothing in the scope {scope!r} matched.")


def _print_outcome(outcome: str, fact_id: str, as_json: bool) -> None:
    """Print what was done to a fact. `outcome` is a past participle, such as "archived", and is the key in JSON."""
    if as_json:
        print_json({outcome: fact_id})
    else:
        print_line(f"{outcome.capitalize()} {fact_id}")
