"""The entry point of the `quoth` command.

It imports as late as it can, because a coding agent runs `quoth hook` at every prompt and waits for it.
"""

import atexit
import gc
import sys


def main() -> None:
    """Run the command in `sys.argv`. A QuothError becomes one line on standard error, and exit status 1."""
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]

    if sys.argv[1:2] == ["hook"]:
        # Hooks bypass Typer. It is slow to load, and its exit status 2 for a bad flag would stop the coding agent.
        from quoth.coding_agents import hook_command

        # This returns only for `quoth hook mcp`, with the arguments of the `quoth mcp` to run in its place.
        sys.argv[1:] = hook_command.run(sys.argv[2:])
    elif sys.argv[1:] in ([], ["--help"], ["--version"]):
        # Garbage collection, most of it at exit, would take a quarter of these commands' time.
        gc.disable()
        atexit.register(gc.freeze)

    from quoth_cli.commands import app

    try:
        app(prog_name="quoth")
    except Exception as error:
        from quoth.errors import QuothError
        from quoth_cli.output import print_note

        if not isinstance(error, QuothError):
            raise
        print_note(f"quoth: {error}")
        sys.exit(1)
