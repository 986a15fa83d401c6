"""quoth jobs."""

import itertools
from collections.abc import Iterable
from typing import Annotated, Any

import typer

from quoth.errors import invalid
from quoth.memory import Memory
from quoth.types import Job
from quoth_cli.options import AsJson, group, with_memory
from quoth_cli.output import show

app = typer.Typer()
jobs = group(app, "jobs", "See and steer background work.")


@jobs.command("list")
@with_memory()
def list_(
    memory: Memory,
    scope: Annotated[str | None, typer.Option("--scope", "-s", help="Only this scope's.")] = None,
    state: Annotated[list[str] | None, typer.Option(help="queued, running, succeeded, failed or cancelled.")] = None,
    limit: Annotated[int, typer.Option(min=1, help="Stop after this many.")] = 50,
    as_json: AsJson = False,
) -> None:
    """List jobs, newest first."""
    states: Any = state or ()
    show_jobs(itertools.islice(memory.jobs(scope=scope, state=states), limit), as_json)


@jobs.command()
@with_memory()
def get(memory: Memory, job_id: str, as_json: AsJson = False) -> None:
    """Show one job."""
    show_jobs([memory.job(job_id)], as_json)


@jobs.command()
@with_memory()
def wait(
    memory: Memory,
    job_id: Annotated[str | None, typer.Argument(help="Without one, all that are queued or running.")] = None,
    timeout: Annotated[float | None, typer.Option(help="Seconds to wait for each.")] = None,
    as_json: AsJson = False,
) -> None:
    """Wait for jobs to end, and fail unless they succeeded."""
    ids = [job_id] if job_id else [job.id for job in memory.jobs(state=("queued", "running"))]
    wait_for(memory, ids, timeout, as_json)


@jobs.command()
@with_memory()
def retry(
    memory: Memory,
    job_id: Annotated[str | None, typer.Argument()] = None,
    failed: Annotated[bool, typer.Option("--failed", help="Every failed job.")] = False,
    as_json: AsJson = False,
) -> None:
    """Queue a failed or cancelled job again."""
    if bool(job_id) == failed:
        raise invalid("give a job's id, or --failed")
    ids = [job_id] if job_id else [job.id for job in memory.jobs(state="failed")]
    show_jobs(map(memory.retry_job, ids), as_json)


@jobs.command()
@with_memory()
def cancel(memory: Memory, job_id: str, as_json: AsJson = False) -> None:
    """Stop a queued or running job."""
    show_jobs([memory.cancel_job(job_id)], as_json)


def wait_for(memory: Memory, ids: Iterable[str], timeout: float | None, as_json: bool) -> None:
    ended = [memory.wait_job(waited, timeout=timeout) for waited in ids]
    show_jobs(ended, as_json)
    if any(job.state != "succeeded" for job in ended):
        raise typer.Exit(1)


def show_jobs(found: Iterable[Job], as_json: bool) -> None:
    show(found, ("id", "kind", "scope", "state", "attempts", "updated_at", "error"), as_json, if_none="No jobs.")
