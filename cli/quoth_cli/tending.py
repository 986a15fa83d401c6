"""quoth consolidate, summaries, forget and tune."""

import textwrap
from typing import Annotated

import typer

from quoth.errors import invalid
from quoth.memory import Memory
from quoth_cli.dynamics_output import print_summary
from quoth_cli.options import DEFAULT_SCOPE, AsJson, ScopeName, Timezone, moment, with_memory
from quoth_cli.output import counted, note, print_json, say, when, working
from quoth_cli.record_output import nothing_in

app = typer.Typer()

Preview = Annotated[bool, typer.Option("--preview", "--dry-run", help="Change nothing, and say what would be done.")]

_SHOWN = 20


@app.command()
@with_memory()
def consolidate(
    memory: Memory, scope: ScopeName = DEFAULT_SCOPE, preview: Preview = False, as_json: AsJson = False
) -> None:
    """Link the new records, and sum up those that are related. A server also does this by itself."""
    with working("Consolidating"):
        done = memory.scope(scope).consolidate(preview=preview)
    if as_json:
        print_json(done)
        return
    for summary in done.summaries[:_SHOWN]:
        print_summary(summary)
    if done.written > _SHOWN:
        say((f"and {done.written - _SHOWN:,} more{'' if preview else ', which quoth summaries lists'}", "dim"))
    if not (done.records or done.written):
        note(nothing_in(memory, scope, "There is nothing new to consolidate."))
        return
    taken, written = (
        counted(done.records, "new record"),
        f"{done.written:,} {'summary' if done.written == 1 else 'summaries'}",
    )
    say(f"It would take in {taken}, and write {written}." if preview else f"Took in {taken}, and wrote {written}.")
    if done.remaining:
        note(f"The preview left out {counted(done.remaining, 'later record')}.")


@app.command()
@with_memory()
def summaries(memory: Memory, scope: ScopeName = DEFAULT_SCOPE, as_json: AsJson = False) -> None:
    """List a scope's summaries, the last written first."""
    summary = None
    for summary in memory.scope(scope).summaries():
        (print_json if as_json else print_summary)(summary)
    if summary is None:
        note(
            nothing_in(
                memory, scope, "There are none yet. quoth consolidate writes one for three or more related records."
            )
        )


@app.command()
@with_memory()
def forget(
    memory: Memory,
    scope: ScopeName = DEFAULT_SCOPE,
    preview: Preview = False,
    as_of: Annotated[str | None, typer.Option(help="Go by what will have faded at this time.")] = None,
    timezone: Timezone = None,
    undo: Annotated[bool, typer.Option("--undo", help="Bring back what the last run archived.")] = False,
    as_json: AsJson = False,
) -> None:
    """Archive the records that have faded, unless they are important, pinned, well linked or behind a current fact."""
    target = memory.scope(scope)
    if undo and (preview or as_of):
        raise invalid("--undo takes neither --preview nor --as-of")
    if undo:
        count = target.undo_forget()
        print_json({"restored": count}) if as_json else say(f"Brought back {counted(count, 'record')}.")
        return
    ids = target.forget(preview, moment(as_of, "--as-of", timezone))
    if as_json:
        print_json({"record_ids": ids, "archived": not preview})
    elif not ids:
        note(nothing_in(memory, scope, "Nothing has faded."))
    else:
        for record in map(target.get, ids[:_SHOWN]):
            say(
                (f"{record.record_id}  {when(record.time or record.arrived_at)}  ", "dim"),
                textwrap.shorten(record.text[:400], 90),
            )
        if len(ids) > _SHOWN:
            say((f"and {len(ids) - _SHOWN:,} more, which --json lists", "dim"))
        count_text = counted(len(ids), "record")
        say(
            f"It would archive {count_text}."
            if preview
            else f"Archived {count_text}. quoth forget --undo brings them back."
        )


@app.command()
@with_memory()
def tune(
    memory: Memory,
    preview: Preview = False,
    reset: Annotated[bool, typer.Option("--reset", help="Go back to the server's own ranker.")] = False,
    as_json: AsJson = False,
) -> None:
    """Refit the tenant's ranker to its feedback if that wins, or put the earlier one back if newer feedback says so."""
    with working("Tuning"):
        done = memory.tune(preview=preview, reset=reset)
    if as_json:
        print_json(done)
    else:
        say(f"{'A preview; nothing has changed. ' * preview}{done.explanation}")
