"""quoth keys, quoth tenants."""

from collections.abc import Iterable
from typing import Annotated, Any

import typer

from quoth.cli.options import AsJson, group, moment, with_memory
from quoth.cli.output import note, print_json, show, when
from quoth.memory import Memory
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
