"""Options that many commands share, and how they reach a Memory."""

import contextlib
import functools
import inspect
import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date, datetime, tzinfo
from pathlib import Path
from typing import Annotated, Any
from zoneinfo import ZoneInfo

import typer
import tzlocal
from typer.core import TyperGroup

from quoth._extras import needs_extra
from quoth._transport.connection import is_loopback
from quoth.errors import invalid
from quoth.memory import Memory
from quoth.pairing import Pairing

DEFAULT_FOLDER = Path("~/.quoth")
DEFAULT_SCOPE = "default"

# Whatever may be a mangled link is parsed as one, so that no error shows its key. quoth:50051 is an address.
_LINK = re.compile(r"quoth(:|%3a)(?!\d+$)|key(=|%3d)", re.IGNORECASE)

Data = Annotated[Path | None, typer.Option(envvar="QUOTH_DATA", help=f"The data folder; {DEFAULT_FOLDER} by default.")]
ScopeName = Annotated[str, typer.Option("--scope", "-s", envvar="QUOTH_SCOPE", help="Which memory.")]
DefaultScope = Annotated[str, typer.Option(envvar="QUOTH_SCOPE", hidden=True)]
"""For `default_scope`, beside a --scope that may be repeated, whose variable Typer would split at spaces."""
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, one object a line.")]
Timezone = Annotated[
    str | None,
    typer.Option(metavar="ZONE", help="Such as Europe/Lisbon, for times without an offset; else the machine's."),
]
Patterns = Annotated[
    list[str] | None, typer.Option("--scope", "-s", help="A scope, or a prefix that ends in *. May be repeated.")
]
TenantName = Annotated[str | None, typer.Option(help="Another tenant than your own; for operators.")]

Command = Callable[..., None]


def usual_folders() -> tuple[Path, ...]:
    """The data folders that commands use when none is named."""
    return DEFAULT_FOLDER, Path(os.environ.get("QUOTH_DATA") or DEFAULT_FOLDER)


@dataclass(frozen=True, slots=True)
class Destination:
    """The memory that the options chose, not yet opened."""

    name: str
    """A server's address or a data folder's path."""
    open: Callable[[], Memory]
    is_folder: bool = False
    typed: bool = False
    """Whether the command line named it, not a variable or the default."""
    paired_scope: str | None = None
    """The one scope that its key reaches, if it came as a pairing link."""


def _destination(
    context: typer.Context,
    data: Data = None,
    server: Annotated[
        str | None,
        typer.Option(
            envvar="QUOTH_SERVER", metavar="HOST:PORT", help="A server, with its key in QUOTH_KEY; or a pairing link."
        ),
    ] = None,
    ca: Annotated[Path | None, typer.Option(envvar="QUOTH_CA", help="A PEM certificate to trust for TLS.")] = None,
    server_name: Annotated[
        str | None, typer.Option(envvar="QUOTH_SERVER_NAME", help="The certificate's name, if not the address.")
    ] = None,
    tls: Annotated[
        bool | None,
        typer.Option("--tls/--no-tls", envvar="QUOTH_SERVER_TLS", help="By default, on unless the server is loopback."),
    ] = None,
    *,
    create: bool,
) -> Destination:
    server = _server(context, data, server)
    typed = _source(context, "server" if server else "data") == "COMMANDLINE"
    if server and _LINK.search(server):
        pairing = Pairing.parse(server)
        return Destination(pairing.address, pairing.connect, typed=typed, paired_scope=pairing.scope)
    if server:
        is_loopback(server)
        connect = functools.partial(Memory.connect, server, tls=tls, ca=ca, server_name=server_name)
        return Destination(server, connect, typed=typed)
    folder = data or DEFAULT_FOLDER
    opener = functools.partial(Memory.open, folder, create=create, prefer_running=True)
    return Destination(str(folder.expanduser().resolve()), opener, is_folder=True, typed=typed)


def _server(context: typer.Context, data: Path | None, server: str | None) -> str | None:
    """The server, unless the data folder is what was meant. A flag beats a variable."""
    if not (data and server):
        return server
    typed = [name for name in ("data", "server") if _source(context, name) == "COMMANDLINE"]
    if len(typed) != 1:
        raise invalid("both a data folder and a server are given; keep one of --data and --server")
    return server if typed == ["server"] else None


def _source(context: typer.Context, name: str) -> str:
    return getattr(context.get_parameter_source(name), "name", "")


def with_memory(*, create: bool = False, lazily: bool = False) -> Callable[[Command], Command]:
    """Give a command the options that choose a memory, and pass it the open Memory as its first argument.

    With `lazily` it gets a Destination instead. A pairing link's scope takes the place of DEFAULT_SCOPE.
    """
    shared = [parameter for name, parameter in inspect.signature(_destination).parameters.items() if name != "create"]

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def run(**arguments: Any) -> None:
            given = {parameter.name: arguments.pop(parameter.name) for parameter in shared}
            destination = _destination(**given, create=create)
            for name in ("scope", "default_scope"):
                if arguments.get(name) == DEFAULT_SCOPE and _source(given["context"], name) == "DEFAULT":
                    arguments[name] = destination.paired_scope or DEFAULT_SCOPE
            if lazily:
                command(destination, **arguments)
                return
            with destination.open() as memory:
                command(memory, **arguments)

        own = list(inspect.signature(command).parameters.values())[1:]
        parameters = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in (*own, *shared)]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return run

    return decorate


class ListsByDefault(TyperGroup):
    """Makes `quoth jobs --data DIR` mean `quoth jobs list --data DIR`."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        bare = not args or (args[0].startswith("-") and args[0] != "--help")
        return super().parse_args(ctx, ["list", *args] if bare else args)


def group(parent: typer.Typer, name: str, summary: str) -> typer.Typer:
    commands = typer.Typer(cls=ListsByDefault, help=summary)
    parent.add_typer(commands, name=name)
    return commands


def zone(name: str | None) -> tzinfo:
    try:
        return ZoneInfo(name) if name else tzlocal.get_localzone()
    except (KeyError, ValueError, OSError):
        subject = f"{name!r} is not a time zone" if name else "this machine's time zone is unclear"
        raise invalid(f"{subject}; give --timezone a name such as Europe/Lisbon or UTC") from None


def day(text: str | None, option: str) -> date | None:
    try:
        return None if text is None else date.fromisoformat(text.strip())
    except ValueError:
        raise invalid(f"{option} is {text!r}; write it like 2026-03-02") from None


def moment(text: str | None, option: str, zone_name: str | None = None) -> datetime | None:
    """A time as typed. Without an offset it is in the given zone, or the machine's."""
    if text is None:
        return None
    try:
        value = datetime.fromisoformat(text.strip().upper())
    except ValueError:
        raise invalid(f"{option} is {text!r}; write it like 2026-03-02 or 2026-03-02T09:30+01:00") from None
    return value if value.tzinfo else value.replace(tzinfo=zone(zone_name))


@contextlib.contextmanager
def server_package() -> Iterator[None]:
    """Report a missing `server` extra, and the server's own errors, as the client's errors."""
    with needs_extra("server", "running a server", otherwise="connect to a server"):
        from quoth_server.embedded import as_client_errors

        with as_client_errors():
            yield
