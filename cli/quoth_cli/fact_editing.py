"""The commands of quoth facts that change one."""

from typing import Annotated, cast

import typer

from quoth.facts import FactKind
from quoth.memory import Memory
from quoth_cli.fact_output import show_facts
from quoth_cli.options import DEFAULT_SCOPE, AsJson, ScopeName, Timezone, day, moment, with_memory
from quoth_cli.output import counted, print_json, say

app = typer.Typer()

KINDS = "profile, fact, decision, commitment, episode, procedure or handoff."

FactId = Annotated[str, typer.Argument(help="A fact's id, as quoth facts shows it.")]
ValidFrom = Annotated[str | None, typer.Option(help="The date or time from which it holds.")]
ValidTo = Annotated[str | None, typer.Option(help="The date or time at which it no longer holds.")]
Due = Annotated[str | None, typer.Option(help="For a commitment, the day.")]
Labels = Annotated[list[str] | None, typer.Option(help="May be repeated.")]


@app.command("assert")
@with_memory(create=True)
def assert_(
    memory: Memory,
    subject: Annotated[str, typer.Argument(help="Such as Alice.")],
    predicate: Annotated[str, typer.Argument(help="Such as lives_in; quoth predicates lists the usual ones.")],
    value: Annotated[str, typer.Argument(help="Such as Lisbon.")],
    scope: ScopeName = DEFAULT_SCOPE,
    valid_from: ValidFrom = None,
    valid_to: ValidTo = None,
    timezone: Timezone = None,
    kind: Annotated[str | None, typer.Option(help=f"{KINDS} By default the predicate's.")] = None,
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
        moment(valid_from, "--valid-from", timezone),
        valid_to=moment(valid_to, "--valid-to", timezone),
        kind=cast(FactKind, kind),
        due=day(due, "--due"),
        sources=record or (),
        entities=entity or (),
        topics=topic or (),
        tags=tag or (),
    )
    show_facts([fact], as_json)


@app.command()
@with_memory()
def correct(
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
    start, end = moment(valid_from, "--valid-from", timezone), moment(valid_to, "--valid-to", timezone)
    fact = memory.scope(scope).correct_fact(fact_id, value, valid_from=start, valid_to=end, due=day(due, "--due"))
    show_facts([fact], as_json)


@app.command()
@with_memory()
def retract(
    memory: Memory,
    fact_id: FactId,
    scope: ScopeName = DEFAULT_SCOPE,
    ended_at: Annotated[str | None, typer.Option(help="It was true until this date or time.")] = None,
    timezone: Timezone = None,
    as_json: AsJson = False,
) -> None:
    """Say that a fact was never true, or that it ended."""
    memory.scope(scope).retract_fact(fact_id, moment(ended_at, "--ended-at", timezone))
    _done("retracted" if ended_at is None else "ended", fact_id, as_json)


@app.command()
@with_memory()
def resolve(memory: Memory, fact_id: FactId, scope: ScopeName = DEFAULT_SCOPE, as_json: AsJson = False) -> None:
    """Mark a commitment as done."""
    memory.scope(scope).resolve(fact_id)
    _done("resolved", fact_id, as_json)


@app.command()
@with_memory()
def archive(memory: Memory, fact_id: FactId, scope: ScopeName = DEFAULT_SCOPE, as_json: AsJson = False) -> None:
    """Keep a fact out of lists and packs."""
    memory.scope(scope).set_fact_status(fact_id, "archived")
    _done("archived", fact_id, as_json)


@app.command()
@with_memory()
def reopen(memory: Memory, fact_id: FactId, scope: ScopeName = DEFAULT_SCOPE, as_json: AsJson = False) -> None:
    """Make a resolved or archived fact active again."""
    memory.scope(scope).set_fact_status(fact_id, "active")
    _done("reopened", fact_id, as_json)


@app.command()
@with_memory()
def settle(
    memory: Memory,
    winner_id: Annotated[str, typer.Argument(help="The fact or claim that is right, from quoth facts conflicts.")],
    scope: ScopeName = DEFAULT_SCOPE,
    as_json: AsJson = False,
) -> None:
    """Decide a conflict for one side."""
    memory.scope(scope).settle_conflict(winner_id)
    _done("confirmed", winner_id, as_json)


@app.command()
@with_memory()
def delete(memory: Memory, fact_id: FactId, scope: ScopeName = DEFAULT_SCOPE, as_json: AsJson = False) -> None:
    """Erase a fact's claims for good. Its records stay."""
    deleted = memory.scope(scope).delete_fact(fact_id)
    if as_json:
        print_json({"deleted": deleted})
    else:
        say(f"Erased {counted(deleted, 'claim')}." if deleted else f"Nothing in the scope {scope!r} matched.")


def _done(outcome: str, fact_id: str, as_json: bool) -> None:
    if as_json:
        print_json({outcome: fact_id})
    else:
        say(f"{outcome.capitalize()} {fact_id}")
