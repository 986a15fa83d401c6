"""`quoth mcp`."""

import functools
from typing import Annotated

import typer

from quoth._extras import needs_extra
from quoth.memory import Memory
from quoth_cli.options import DEFAULT_SCOPE, DefaultScope, Destination, Timezone, with_memory, zone

app = typer.Typer()

_SCOPES = "Which memory; else QUOTH_SCOPE. Repeat it to read several, of which the first is the default for writes."


@app.command()
@with_memory(create=True, lazily=True)
def mcp(
    destination: Destination,
    scope: Annotated[list[str] | None, typer.Option("--scope", "-s", metavar="NAME", help=_SCOPES)] = None,
    default_scope: DefaultScope = DEFAULT_SCOPE,
    read_only: Annotated[bool, typer.Option("--read-only", help="Leave out remember and delete.")] = False,
    timezone: Timezone = None,
) -> None:
    """Offer scopes to a model as MCP tools, over stdio. The model can reach no others."""
    with needs_extra("mcp", "quoth mcp"):
        from quoth.mcp_server import build

    open_memory = destination.open
    if read_only and destination.is_folder:
        open_memory = functools.partial(Memory.open, destination.name, create=False, prefer_running=True)
    build(open_memory, list(dict.fromkeys(scope or [default_scope])), zone(timezone), read_only=read_only).run()
