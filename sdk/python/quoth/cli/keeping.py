"""quoth export and retention."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from quoth.cli.options import DEFAULT_SCOPE, AsJson, ScopeName, with_memory
from quoth.cli.output import counted, note, print_json, say, when, working
from quoth.memory import Memory

app = typer.Typer()


@app.command()
@with_memory()
def export(
    memory: Memory,
    file: Annotated[Path, typer.Argument(allow_dash=True, help="Compressed if it ends in .gz; - for standard output.")],
    scope: ScopeName = DEFAULT_SCOPE,
    as_json: AsJson = False,
) -> None:
    """Write a scope to a file that quoth import restores whole."""
    if str(file) == "-":
        memory.scope(scope).export(sys.stdout.buffer)
        return
    with working("Exporting"):
        count = memory.scope(scope).export(file)
    if as_json:
        print_json({"exported": count})
    else:
        say(f"Exported {counted(count, 'record')} of {scope} to {file}.")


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
