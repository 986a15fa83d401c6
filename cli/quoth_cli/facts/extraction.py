"""`quoth facts extract` and `calls`: have the language model extract facts, and list the calls made to models."""

import itertools
from typing import Annotated

import typer

from quoth.memory import Memory
from quoth_cli.destination import with_memory
from quoth_cli.display import explain_empty_result
from quoth_cli.jobs import print_jobs, wait_for_jobs
from quoth_cli.options import DEFAULT_SCOPE, AsJson, ScopeName
from quoth_cli.output import format_count, print_items, print_note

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
    job_ids = memory.scope(scope).extract()
    if not job_ids:
        explanation = "Every record has been read, or is in an earlier job; see quoth jobs."
        print_note(explain_empty_result(memory, scope, explanation))
    elif wait:
        print_note(f"Waiting for {format_count(len(job_ids), 'job')}.")
        wait_for_jobs(memory, job_ids, timeout=None, as_json=as_json)
    else:
        print_jobs(map(memory.job, job_ids), as_json)


@app.command("calls")
@with_memory()
def list_model_calls(
    memory: Memory,
    scope: ScopeName = DEFAULT_SCOPE,
    limit: Annotated[int, typer.Option(min=1, help="Stop after this many.")] = 50,
    as_json: AsJson = False,
) -> None:
    """List calls to language models, newest first."""
    calls = itertools.islice(memory.scope(scope).model_calls(), limit)
    columns = ("id", "role", "model", "state", "prompt_tokens", "completion_tokens", "started_at", "job_id")
    print_items(calls, columns, as_json, if_empty=f"No language model has been called for the scope {scope!r}.")
