"""`quoth export`: write a whole scope to a file.

It is apart from `import_.py` so that it does not load the importers.
"""

import sys
from pathlib import Path
from typing import Annotated

import typer

from quoth.errors import invalid
from quoth.exports import is_export
from quoth.memory import Memory
from quoth_cli.destination import with_memory
from quoth_cli.options import DEFAULT_SCOPE, AsJson, ScopeName
from quoth_cli.output import format_count, print_json, print_line, show_busy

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
    if file.is_file() and file.stat().st_size and not is_export(file):
        raise invalid(f"{file} exists and is not an export, so it is left as it is; give another name")

    with show_busy("Exporting"):
        record_count = memory.scope(scope).export(file)

    if as_json:
        print_json({"exported": record_count})
    else:
        print_line(f"Exported {format_count(record_count, 'record')} of {scope} to {file}.")
