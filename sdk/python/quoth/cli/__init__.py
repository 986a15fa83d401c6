"""The `quoth` command."""

import sys
from typing import Annotated

import typer

import quoth
from quoth.cli import (
    access,
    calculating,
    facts,
    importing,
    jobs,
    operating,
    outbox,
    predicates,
    reading,
    speakers,
    writing,
)
from quoth.cli.output import note
from quoth.cli.voice import bundles, listening, voices
from quoth.errors import QuothError

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
for commands in (
    *(writing, importing, reading, facts, calculating, predicates, speakers),
    *(listening, voices, bundles, outbox, jobs, access, operating),
):
    app.add_typer(commands.app)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"quoth {quoth.__version__}")
        raise typer.Exit


@app.callback()
def _about(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Long-term memory for AI agents that quotes its sources."""


def main() -> None:
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        app(prog_name="quoth")
    except QuothError as error:
        note(f"quoth: {error}")
        sys.exit(1)
