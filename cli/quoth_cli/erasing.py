"""quoth delete and retention."""

from typing import Annotated

import typer

from quoth.errors import invalid
from quoth.memory import Memory
from quoth_cli.options import DEFAULT_SCOPE, AsJson, ScopeName, with_memory
from quoth_cli.output import counted, note, print_json, say, when

app = typer.Typer()


@app.command()
@with_memory()
def delete(
    memory: Memory,
    record_ids: Annotated[list[str] | None, typer.Argument(help="Ids, as quoth records shows them.")] = None,
    scope: ScopeName = DEFAULT_SCOPE,
    external_id: Annotated[list[str] | None, typer.Option(help="Delete by your own id. May be repeated.")] = None,
    session: Annotated[str | None, typer.Option(help="Delete a whole session.")] = None,
    everything: Annotated[bool, typer.Option("--all", help="Delete the whole scope.")] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask before --all.")] = False,
    as_json: AsJson = False,
) -> None:
    """Erase records, a session or a scope, for good."""
    if bool(record_ids or external_id) + (session is not None) + everything != 1:
        raise invalid("say what to delete with exactly one of: record ids or --external-id, --session, --all")
    target = memory.scope(scope)
    if everything:
        if not yes:
            typer.confirm(f"Erase everything in the scope {scope!r}?", abort=True, err=True)
        deleted = target.delete_scope()
    elif session is not None:
        deleted = target.delete_session(session)
    else:
        deleted = target.delete(record_ids or (), external_ids=external_id or ())
    if as_json:
        print_json({"deleted": deleted})
    else:
        say(f"Erased {counted(deleted, 'record')}." if deleted else f"Nothing in the scope {scope!r} matched.")


@app.command()
@with_memory()
def retention(
    memory: Memory,
    days: Annotated[int, typer.Argument(min=0, help="Counted from each record's own time; 0 keeps them for ever.")],
    scope: ScopeName = DEFAULT_SCOPE,
    preview: Annotated[bool, typer.Option("--preview", help="Only say what would be erased.")] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask before erasing.")] = False,
    as_json: AsJson = False,
) -> None:
    """Erase a scope's records once they are this many days old, now and from now on."""
    result = memory.scope(scope).set_retention(days, preview=True)
    old = f"{counted(result.erased, 'record')} from before {when(result.before)}" if result.before else "nothing"
    if not preview:
        if result.erased and not yes:
            typer.confirm(f"Erase {old} now, for good?", abort=True, err=True)
        result = memory.scope(scope).set_retention(days)
    if as_json:
        print_json(result)
    elif preview:
        say(f"It would erase {old}, and keep {result.kept:,}.")
    else:
        say(f"{scope} keeps its records {f'for {days:,} days' if days else 'for ever'}.")
        if result.erased:
            note(f"Erased {counted(result.erased, 'record')}.")
