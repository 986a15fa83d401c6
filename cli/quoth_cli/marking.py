"""quoth pin, archive and feedback."""

from typing import Annotated

import typer

from quoth.errors import invalid
from quoth.memory import Memory
from quoth_cli.options import DEFAULT_SCOPE, AsJson, ScopeName, Timezone, moment, with_memory
from quoth_cli.output import counted, print_json, say

app = typer.Typer()

RecordIds = Annotated[list[str], typer.Argument()]
Undo = Annotated[bool, typer.Option("--undo", help="Take the mark away.")]
Judged = Annotated[list[str] | None, typer.Option(metavar="ID", help="A record. May be repeated.")]


@app.command()
@with_memory()
def pin(
    memory: Memory, record_ids: RecordIds, scope: ScopeName = DEFAULT_SCOPE, undo: Undo = False, as_json: AsJson = False
) -> None:
    """Keep records from being forgotten."""
    target = memory.scope(scope)
    _report("Unpinned" if undo else "Pinned", (target.unpin if undo else target.pin)(record_ids), as_json)


@app.command()
@with_memory()
def archive(
    memory: Memory, record_ids: RecordIds, scope: ScopeName = DEFAULT_SCOPE, undo: Undo = False, as_json: AsJson = False
) -> None:
    """Leave records out of every recall that does not ask for the archive."""
    target = memory.scope(scope)
    _report("Brought back" if undo else "Archived", (target.unarchive if undo else target.archive)(record_ids), as_json)


@app.command()
@with_memory()
def feedback(
    memory: Memory,
    query: Annotated[str, typer.Argument(help="As it was asked.")],
    scope: ScopeName = DEFAULT_SCOPE,
    helpful: Judged = None,
    wrong: Judged = None,
    stale: Judged = None,
    withdraw: Annotated[list[str] | None, typer.Option(metavar="ID", help="Erase the verdict on a record.")] = None,
    asked_at: Annotated[str | None, typer.Option(help="As in the recall.")] = None,
    timezone: Timezone = None,
    as_json: AsJson = False,
) -> None:
    """Mark the evidence for a query as helpful, wrong or stale. quoth tune learns from it."""
    given = {"helpful": helpful or [], "wrong": wrong or [], "stale": stale or [], "withdrawn": withdraw or []}
    if not any(given.values()):
        raise invalid("name a record with --helpful, --wrong, --stale or --withdraw")
    memory.scope(scope).feedback(query, asked_at=moment(asked_at, "--asked-at", timezone), **given)
    _report("Noted for", sum(map(len, given.values())), as_json)


def _report(done: str, count: int, as_json: bool) -> None:
    if as_json:
        print_json({"changed": count})
    else:
        say(f"{done} {counted(count, 'record')}.")
