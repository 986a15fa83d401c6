"""The commands of quoth facts that are about the language model."""

import itertools
from typing import Annotated

import typer

from quoth.memory import Memory
from quoth_cli.jobs import show_jobs, wait_for
from quoth_cli.options import DEFAULT_SCOPE, AsJson, ScopeName, with_memory
from quoth_cli.output import counted, note, show
from quoth_cli.record_output import nothing_in

app = typer.Typer()


@app.command()
@with_memory()
def extract(
    memory: Memory,
    scope: ScopeName = DEFAULT_SCOPE,
    wait: Annotated[bool, typer.Option(help="Wait for the jobs, which run only while a server does.")] = True,
    as_json: AsJson = False,
) -> None:
    """Have the language model read the records that it has not."""
    ids = memory.scope(scope).extract()
    if not ids:
        note(nothing_in(memory, scope, "Every record has been read, or is in an earlier job; see quoth jobs."))
    elif wait:
        note(f"Waiting for {counted(len(ids), 'job')}.")
        wait_for(memory, ids, None, as_json)
    else:
        show_jobs(map(memory.job, ids), as_json)


@app.command()
@with_memory()
def calls(
    memory: Memory,
    scope: ScopeName = DEFAULT_SCOPE,
    limit: Annotated[int, typer.Option(min=1, help="Stop after this many.")] = 50,
    as_json: AsJson = False,
) -> None:
    """List calls to language models, newest first."""
    columns = ("id", "role", "model", "state", "prompt_tokens", "completion_tokens", "started_at", "job_id")
    found = itertools.islice(memory.scope(scope).model_calls(), limit)
    show(found, columns, as_json, if_none=f"No language model has been called for the scope {scope!r}.")
