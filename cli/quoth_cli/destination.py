"""How a command reaches its memory: in a data folder, at a server's address, or by a pairing link.

The decorators `with_memory` and `with_destination` give a command the options that choose one, such as --data and
--server. The operator's commands, which run the server's code directly, use `needs_server_extra` instead.
"""

import contextlib
import functools
import inspect
import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

from quoth._extras import needs_extra
from quoth._transport.connection import is_loopback
from quoth.errors import invalid
from quoth.memory import Memory
from quoth.pairing import Pairing
from quoth_cli.options import DEFAULT_SCOPE

DEFAULT_FOLDER = Path("~/.quoth")

_LOOKS_LIKE_PAIRING_LINK = re.compile(r"quoth(:|%3a)(?!\d+$)|key(=|%3d)", re.IGNORECASE)
"""Matches a damaged link too, since the error for a bad address would print the link's key.

It does not match the address of a host called quoth, such as quoth:50051.
"""

DataPath = Annotated[
    Path | None, typer.Option(envvar="QUOTH_DATA", help=f"The data folder; {DEFAULT_FOLDER} by default.")
]

Command = Callable[..., None]


@dataclass(frozen=True, slots=True)
class Destination:
    """The memory that the options chose, not yet opened."""

    name: str
    """A server's address or a data folder's path."""
    open: Callable[[], Memory]
    is_folder: bool = False
    from_command_line: bool = False
    """Whether a flag named it, and not an environment variable or the default."""
    paired_scope: str | None = None
    """If it came from a pairing link, the one scope that the link's key reaches."""


def with_destination(*, create: bool = False) -> Callable[[Command], Command]:
    """Give a command the options that choose a memory, and pass it their Destination as its first argument.

    With `create`, opening a data folder that holds no memory makes one. With a pairing link, the link's scope becomes
    the default of the command's `scope` or `default_scope`.
    """
    signature = inspect.signature(_choose_destination)
    shared_parameters = [parameter for name, parameter in signature.parameters.items() if name != "create"]

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def run(**arguments: Any) -> None:
            shared_arguments = {parameter.name: arguments.pop(parameter.name) for parameter in shared_parameters}
            destination = _choose_destination(**shared_arguments, create=create)

            context = shared_arguments["context"]
            for name in ("scope", "default_scope"):
                if arguments.get(name) == DEFAULT_SCOPE and _source_of_value(context, name) == "DEFAULT":
                    arguments[name] = destination.paired_scope or DEFAULT_SCOPE
            command(destination, **arguments)

        command_parameters = list(inspect.signature(command).parameters.values())[1:]
        _set_parameters(run, [*command_parameters, *shared_parameters])
        return run

    return decorate


def with_memory(*, create: bool = False) -> Callable[[Command], Command]:
    """Give a command the options that choose a memory, and pass it that Memory, open, as its first argument.

    In all else it is like `with_destination`.
    """

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def run(destination: Destination, /, **arguments: Any) -> None:
            with destination.open() as memory:
                command(memory, **arguments)

        return with_destination(create=create)(run)

    return decorate


def default_data_folders() -> tuple[Path, ...]:
    """Return the data folders that commands use when no flag names one: the default, and that of QUOTH_DATA."""
    return DEFAULT_FOLDER, Path(os.environ.get("QUOTH_DATA") or DEFAULT_FOLDER)


@contextlib.contextmanager
def needs_server_extra() -> Iterator[None]:
    """Guard a block that imports and calls `quoth_server`.

    A missing `server` extra and the server's own errors both become a QuothError, which `main` prints as one line.
    """
    with needs_extra("server", "running a server", otherwise="connect to a server"):
        from quoth_server.embedded import as_client_errors

        with as_client_errors():
            yield


def _choose_destination(
    context: typer.Context,
    data: DataPath = None,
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
    """Return the memory that the options choose. Every parameter but `create` is added to each decorated command."""
    if data and server and not _server_beats_folder(context):
        server = None

    if not server:
        folder = data or DEFAULT_FOLDER
        return Destination(
            name=str(folder.expanduser().resolve()),
            open=functools.partial(Memory.open, folder, create=create, prefer_running=True),
            is_folder=True,
            from_command_line=_is_from_command_line(context, "data"),
        )

    from_command_line = _is_from_command_line(context, "server")
    if _LOOKS_LIKE_PAIRING_LINK.search(server):
        pairing = Pairing.parse(server)
        return Destination(
            name=pairing.address,
            open=pairing.connect,
            from_command_line=from_command_line,
            paired_scope=pairing.scope,
        )

    is_loopback(server)  # Called only for its error, if the address is not HOST:PORT.
    return Destination(
        name=server,
        open=functools.partial(Memory.connect, server, tls=tls, ca=ca, server_name=server_name),
        from_command_line=from_command_line,
    )


def _server_beats_folder(context: typer.Context) -> bool:
    """Return whether to use the server when a data folder is given too. A flag beats an environment variable."""
    server_is_flag = _is_from_command_line(context, "server")
    folder_is_flag = _is_from_command_line(context, "data")
    if server_is_flag == folder_is_flag:
        raise invalid("both a data folder and a server are given; keep one of --data and --server")
    return server_is_flag


def _is_from_command_line(context: typer.Context, parameter_name: str) -> bool:
    return _source_of_value(context, parameter_name) == "COMMANDLINE"


def _source_of_value(context: typer.Context, parameter_name: str) -> str:
    """Return Typer's name for where a parameter's value came from, such as COMMANDLINE, ENVIRONMENT or DEFAULT."""
    source = context.get_parameter_source(parameter_name)
    return "" if source is None else source.name


def _set_parameters(command: Command, parameters: list[inspect.Parameter]) -> None:
    """Replace the signature from which Typer reads a command's options and arguments."""
    keyword_only = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in parameters]
    command.__signature__ = inspect.Signature(keyword_only)  # type: ignore[attr-defined]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
