"""`quoth mcp`."""

import functools
import os
from typing import Annotated, Any

import typer

from quoth._encoding import many
from quoth.adapters._extra import needs_extra
from quoth.cli.options import DEFAULT_SCOPE, Destination, Timezone, with_memory, zone
from quoth.memory import Memory

app = typer.Typer()

_SCOPES = "Which memory; else QUOTH_SCOPE. Repeat it to read several, of which the first is the default for writes."


@with_memory(create=True, lazily=True)
def _serve(
    destination: Destination,
    scope: Annotated[list[str] | None, typer.Option("--scope", "-s", metavar="NAME", help=_SCOPES)] = None,
    read_only: Annotated[bool, typer.Option("--read-only", help="Leave out remember and delete.")] = False,
    timezone: Timezone = None,
) -> None:
    """Offer scopes to a model as MCP tools, over stdio. The model can reach no others."""
    with needs_extra("mcp", "quoth mcp"):
        from quoth.mcp_server import build

    open_memory = destination.open
    if read_only and destination.is_folder:
        open_memory = functools.partial(Memory.open, destination.name, create=False, prefer_running=True)
    build(open_memory, list(dict.fromkeys(many(scope))), zone(timezone), read_only=read_only).run()


@app.command("mcp")
@functools.wraps(_serve)
def mcp(scope: list[str] | None, **arguments: Any) -> None:
    # Typer would split the variable at spaces, and `with_memory` puts a link's scope in place of only the bare default.
    _serve(scope=scope or os.environ.get("QUOTH_SCOPE") or DEFAULT_SCOPE, **arguments)
