"""quoth backup, restore, move, verify and doctor. Their flags are here, and their work is in the server package."""

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from quoth_cli.options import DEFAULT_FOLDER, AsJson, Data, server_package
from quoth_cli.output import counted, note, print_json, progress_bar, say
from quoth_cli.serve import DatabaseUrl, Device

if TYPE_CHECKING:
    from quoth_server.admin.doctor import Finding

app = typer.Typer()

_STYLES = {"ok": "green", "warning": "yellow", "failed": "bold red"}


@app.command()
def backup(
    file: Annotated[Path, typer.Argument(help="A new file.")], data: Data = None, database: DatabaseUrl = None
) -> None:
    """Copy the whole database, as it is at one moment, into a file. Servers go on meanwhile."""
    with _working("Copying") as progress:
        from quoth_server.admin import backup as admin_backup

        count = admin_backup.backup(data or DEFAULT_FOLDER, {"database": database}, file, progress)
    say(f"Backed up {counted(count, 'record')} to {file}.")


@app.command()
def restore(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="From quoth backup.")],
    data: Data = None,
    database: DatabaseUrl = None,
) -> None:
    """Put a backup into a new data folder, or into an empty PostgreSQL database."""
    with _working("Copying") as progress:
        from quoth_server.admin import backup as admin_backup

        count = admin_backup.restore(data or DEFAULT_FOLDER, {"database": database}, file, progress)
    say(f"Restored {counted(count, 'record')}. What was deleted or revoked after the backup is back too.")


@app.command()
def move(data: Data = None, database: DatabaseUrl = None) -> None:
    """Move a data folder's memory into an empty PostgreSQL database. Stop its server first."""
    with _working("Copying") as progress:
        from quoth_server.admin import backup as admin_backup

        count, left = admin_backup.move(data or DEFAULT_FOLDER, {"database": database}, progress)
    say(f"Moved {counted(count, 'record')}. Serve with the same --database from now on.")
    note(f"The SQLite file is now {left}. Erasure no longer reaches it, so remove it once you are satisfied.")


@app.command()
def verify(
    data: Data = None,
    database: DatabaseUrl = None,
    sample: Annotated[int, typer.Option(min=0, help="How many records to embed again and compare.")] = 200,
    rebuild: Annotated[
        bool, typer.Option("--rebuild", help="First make all totals and vectors again, and any missing rule claims.")
    ] = False,
    device: Device = None,
    as_json: AsJson = False,
) -> None:
    """Check the database, and a sample of vectors against their text. Servers go on meanwhile."""
    with _working("Rebuilding" if rebuild else "Checking") as progress:
        from quoth_server.admin import verify as admin_verify

        flags = {"database": database, "device": device}
        verdict = admin_verify.verify(data or DEFAULT_FOLDER, flags, sample, rebuild, progress)
    if as_json:
        print_json(verdict._asdict())
    elif verdict.problems:
        say("\n".join(verdict.problems))
        if verdict.scopes and not rebuild:
            note("quoth verify --rebuild mends these.")
    else:
        whole = f"{counted(verdict.records, 'record')} in {counted(verdict.scopes, 'scope')}"
        say(f"Found nothing wrong with {whole}, or with the vectors of {verdict.sampled:,} of them.")
    raise typer.Exit(bool(verdict.problems))


@app.command()
def doctor(data: Data = None, database: DatabaseUrl = None, device: Device = None, as_json: AsJson = False) -> None:
    """Check the paths, disk, database, device, models and endpoints of quoth.toml and QUOTH_*, with no paid call."""
    results = set()

    def report(finding: "Finding") -> None:
        results.add(finding.result)
        if as_json:
            print_json(finding._asdict())
        else:
            say((f"{finding.result:8}", _STYLES[finding.result]), f"{finding.check}: {finding.detail}")

    with server_package():
        from quoth_server.admin.doctor import examine

        examine(data or DEFAULT_FOLDER, {"database": database, "device": device}, report)
    raise typer.Exit("failed" in results)


@contextlib.contextmanager
def _working(what: str) -> Iterator[Callable[[int, int], None]]:
    with server_package(), progress_bar() as bar:
        task = bar.add_task(what, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
