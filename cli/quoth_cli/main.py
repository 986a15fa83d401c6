"""The `quoth` command."""

import atexit
import gc
import sys


def main() -> None:
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    if sys.argv[1:2] == ["hook"]:  # Ahead of Typer, which is slow to load, and whose exit status 2 would stop a host.
        from quoth.coding_agents import command

        sys.argv[1:] = command.run(sys.argv[2:])
    elif sys.argv[1:] in ([], ["--help"], ["--version"]):
        gc.disable()  # Collecting, most of it at exit, would take a quarter of their time.
        atexit.register(gc.freeze)
    from quoth_cli.commands import app

    try:
        app(prog_name="quoth")
    except Exception as error:
        from quoth.errors import QuothError
        from quoth_cli.output import note

        if not isinstance(error, QuothError):
            raise
        note(f"quoth: {error}")
        sys.exit(1)
