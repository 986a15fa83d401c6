"""quoth keys, quoth tenants, quoth pair."""

import contextlib
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any

import segno
import typer

from quoth._connection import is_loopback
from quoth.cli.options import DEFAULT_SCOPE, AsJson, ScopeName, group, moment, with_memory
from quoth.cli.output import note, print_json, show, when
from quoth.errors import QuothError, invalid
from quoth.memory import Memory
from quoth.pairing import Pairing
from quoth.types import Key

app = typer.Typer()
keys = group(app, "keys", "Make, list and revoke keys and tokens.")
tenants = group(app, "tenants", "Make and list tenants.")

Permissions = Annotated[
    list[str] | None,
    typer.Option("--permission", "-p", help="read, write, delete, admin or operator. May be repeated."),
]
Patterns = Annotated[
    list[str] | None, typer.Option("--scope", "-s", help="A scope, or a prefix that ends in *. May be repeated.")
]
TenantName = Annotated[str | None, typer.Option(help="Another tenant than your own; for operators.")]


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


@tenants.command("list")
@with_memory()
def list_tenants(memory: Memory, as_json: AsJson = False) -> None:
    """List tenants."""
    show(memory.tenants(), ("name", "created_at"), as_json)


@tenants.command("create")
@with_memory()
def create_tenant(memory: Memory, name: str, as_json: AsJson = False) -> None:
    """Make a tenant. quoth keys create --tenant then gives it a key."""
    show([memory.create_tenant(name)], ("name", "created_at"), as_json)


@app.command()
@with_memory()
def pair(
    memory: Memory,
    scope: ScopeName = DEFAULT_SCOPE,
    address: Annotated[
        str | None, typer.Option(metavar="HOST:PORT", help="Where the device finds the server; else this machine's.")
    ] = None,
    name: Annotated[str, typer.Option(help="A label for the key, in quoth keys.")] = "paired device",
    expires: Annotated[str | None, typer.Option(help="A date or time, in ISO 8601.")] = None,
    png: Annotated[Path | None, typer.Option(dir_okay=False, help="Also write the QR code to this file.")] = None,
    as_json: AsJson = False,
) -> None:
    """Print a link and a QR code that let one device use one scope."""
    with _private_file(png) if png else contextlib.nullcontext():  # First, so that a bad path costs no key.
        pairing = Pairing.create(memory, scope, address=address, name=name, expires_at=moment(expires, "--expires"))
        code = segno.make(pairing.link, error="L", micro=False)
        if png:
            code.save(str(png), kind="png", scale=8)
    if as_json:
        print_json({"link": pairing.link, "address": pairing.address, "scope": pairing.scope, "tls": pairing.tls})
    else:
        code.terminal(sys.stderr, compact=True, border=2)
        note(f"Scan this, or paste the link into the app. It holds a key to {scope!r}, which quoth keys revoke ends.")
        print(pairing.link)
    if is_loopback(pairing.address):
        note("Only this machine can reach that address. For a phone: quoth serve --listen 0.0.0.0:50051 --tls auto")
    elif not pairing.tls:
        note("The server has no TLS, so the key and the text will travel in the clear. See quoth serve --tls auto.")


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
