"""quoth keys, pair and console."""

import contextlib
import sys
import webbrowser
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from quoth.errors import QuothError, invalid
from quoth.memory import Memory
from quoth.pairing import DEVICE_NAME, Pairing
from quoth.types import Key
from quoth_cli.options import DEFAULT_SCOPE, AsJson, Patterns, ScopeName, TenantName, group, moment, with_memory
from quoth_cli.output import note, print_json, show, when

app = typer.Typer()
keys = group(app, "keys", "Make, list and revoke keys and tokens.")

Permissions = Annotated[
    list[str] | None,
    typer.Option("--permission", "-p", help="read, write, delete, admin or operator. May be repeated."),
]


@keys.command("list")
@with_memory()
def list_keys(memory: Memory, tenant: TenantName = None, as_json: AsJson = False) -> None:
    """List keys, without their secrets."""
    _show(memory.keys(tenant=tenant), as_json)


@keys.command("create")
@with_memory()
def create_key(
    memory: Memory,
    name: Annotated[str, typer.Argument(help="A label for people.")] = "",
    permission: Permissions = None,
    scope: Patterns = None,
    expires: Annotated[str | None, typer.Option(help="A date or time, in ISO 8601.")] = None,
    tenant: TenantName = None,
    as_json: AsJson = False,
) -> None:
    """Make a key and print its secret. By default it may read and write all of your scopes."""
    allowed, expiry = _split(permission) or ["read", "write"], moment(expires, "--expires")
    _reveal(
        memory.create_key(name, permissions=allowed, scopes=scope or None, expires_at=expiry, tenant=tenant), as_json
    )


@keys.command()
@with_memory()
def token(
    memory: Memory,
    permission: Permissions = None,
    scope: Patterns = None,
    ttl: Annotated[int | None, typer.Option(help="Seconds that it lasts; 900 by default.")] = None,
    as_json: AsJson = False,
) -> None:
    """Mint a short-lived token that can do at most what your key can."""
    _reveal(memory.mint_token(permissions=_split(permission) or None, scopes=scope or None, ttl=ttl), as_json)


@keys.command()
@with_memory()
def revoke(memory: Memory, key_id: str, as_json: AsJson = False) -> None:
    """End a key and its tokens at once."""
    _show([memory.revoke_key(key_id)], as_json)


@app.command()
@with_memory()
def pair(
    memory: Memory,
    scope: ScopeName = DEFAULT_SCOPE,
    address: Annotated[
        str | None, typer.Option(metavar="HOST:PORT", help="Where the device finds the server; else this machine's.")
    ] = None,
    name: Annotated[str, typer.Option(help="A label for the key, in quoth keys.")] = DEVICE_NAME,
    expires: Annotated[str | None, typer.Option(help="A date or time, in ISO 8601.")] = None,
    png: Annotated[Path | None, typer.Option(dir_okay=False, help="Also write the QR code to this file.")] = None,
    as_json: AsJson = False,
) -> None:
    """Print a link and a QR code that let one device use one scope."""
    with _private_file(png) if png else contextlib.nullcontext():  # First, so that a bad path costs no key.
        pairing = Pairing.create(memory, scope, address=address, name=name, expires_at=moment(expires, "--expires"))
        code = pairing.qr_code()
        if png:
            code.save(str(png), kind="png", scale=8)
    if as_json:
        print_json({"link": pairing.link, "address": pairing.address, "scope": pairing.scope, "tls": pairing.tls})
    else:
        code.terminal(sys.stderr, compact=True, border=2)
        note(f"Scan this, or paste the link into the app. It holds a key to {scope!r}, which quoth keys revoke ends.")
        print(pairing.link)
    if pairing.warning:
        note(pairing.warning)


@app.command()
@with_memory()
def console(
    memory: Memory,
    browse: Annotated[bool, typer.Option("--open/--no-open", help="Open the link in a browser.")] = True,
    as_json: AsJson = False,
) -> None:
    """Print a link that signs one browser in to the web console, with the rights of your key."""
    made = memory.console_link()
    if as_json:
        print_json(made)
    else:
        note(f"This link works once, until {made.expires_at.astimezone():%H:%M}:")
        print(made.link, flush=True)
    if browse:
        webbrowser.open(made.link)


@contextlib.contextmanager
def _private_file(path: Path) -> Iterator[None]:
    """Make it for the block to fill, and leave no empty one behind."""
    try:
        path.touch(0o600)
        path.open("ab").close()
        try:
            yield
        finally:
            if path.is_file() and not path.stat().st_size:
                path.unlink()
    except QuothError:  # A deadline is an OSError too.
        raise
    except OSError as error:
        raise invalid(f"cannot write {path}: {error.strerror}") from None


def _split(permissions: list[str] | None) -> Any:
    return [name.strip() for given in permissions or () for name in given.split(",")]


def _reveal(key: Key, as_json: bool) -> None:
    if as_json:
        print_json(key)
        return
    until = f" until {when(key.expires_at)}" if key.expires_at else ""
    note(f"{key.id} has {', '.join(key.permissions)} in {', '.join(key.scopes)}{until}. Its secret is shown only now:")
    print(key.secret)


def _show(found: Iterable[Key], as_json: bool) -> None:
    show(found, ("id", "name", "permissions", "scopes", "expires_at", "revoked_at"), as_json, if_none="No keys.")
