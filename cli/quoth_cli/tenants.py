"""quoth tenants, quotas, usage, metrics and audit."""

import itertools
from collections import defaultdict
from dataclasses import asdict, fields
from typing import Annotated, Any, Literal

import typer

from quoth.errors import invalid
from quoth.memory import Memory
from quoth.operations import Quotas, Usage
from quoth_cli.options import AsJson, TenantName, day, group, with_memory
from quoth_cli.output import counted, note, print_json, say, show, table

app = typer.Typer()
tenants = group(app, "tenants", "Make, list and delete tenants.")
quotas = group(app, "quotas", "See and set a tenant's limits.")

OneScope = Annotated[str | None, typer.Option("--scope", "-s", help="Only this one.")]
Day = Annotated[str | None, typer.Option(metavar="YYYY-MM-DD", help="In UTC, and included.")]

_QUOTAS = [one.name for one in fields(Quotas)]
_GROUPS = ("tenant", "day", "scope", "role", "model")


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


@tenants.command("delete")
@with_memory()
def delete_tenant(
    memory: Memory,
    name: str,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")] = False,
    as_json: AsJson = False,
) -> None:
    """Erase a tenant whole: its scopes, keys, webhooks, usage and audit log."""
    if not yes:
        typer.confirm(f"Erase the tenant {name!r}, with all its scopes and keys?", abort=True, err=True)
    deleted = memory.delete_tenant(name)
    if as_json:
        print_json({"deleted": deleted})
    else:
        say(f"Erased the tenant {name!r}, with {counted(deleted, 'record')}.")


@quotas.command("list")
@with_memory()
def list_quotas(memory: Memory, tenant: TenantName = None, as_json: AsJson = False) -> None:
    """Show each quota, and how much of it is used."""
    status = memory.quotas(tenant)
    if as_json:
        print_json(status)
    else:
        rows = (
            (name, _number(getattr(status.quotas, name)) or "none", _number(getattr(status.used, name)))
            for name in _QUOTAS
        )
        table(("quota", "limit", "used"), rows)


@quotas.command("set")
@with_memory()
def set_quotas(
    memory: Memory,
    changes: Annotated[
        list[str],
        typer.Argument(metavar="NAME=LIMIT...", help=f"Of {', '.join(_QUOTAS)}. A limit of none removes one."),
    ],
    tenant: TenantName = None,
    as_json: AsJson = False,
) -> None:
    """Change some quotas, and leave the rest."""
    now = memory.set_quotas(tenant, **dict(map(_change, changes)))
    if as_json:
        print_json(now)
    else:
        say(", ".join(f"{n}={_number(limit)}" for n, limit in asdict(now).items() if limit is not None) or "No quotas.")


@app.command()
@with_memory()
def usage(
    memory: Memory,
    since: Day = None,
    until: Day = None,
    by: Annotated[str, typer.Option(help=f"What to sum by, from {','.join(_GROUPS)}.")] = "day,scope,role,model",
    scope: OneScope = None,
    tenant: TenantName = None,
    as_json: AsJson = False,
) -> None:
    """Show what models were used for, and what that cost. With --by tenant, an operator sees them all."""
    groups = [name.strip() for name in by.split(",")]
    days = day(since or None, "--since"), day(until or None, "--until")
    if not set(groups) <= set(_GROUPS):
        raise invalid(f"--by is {by!r}; give some of {','.join(_GROUPS)}")
    sums: dict[tuple[Any, ...], list[Usage]] = defaultdict(list)
    for name in [one.name for one in memory.tenants()] if "tenant" in groups and not tenant else [tenant]:
        for one in memory.usage(*days, scope=scope, tenant=name):
            sums[tuple(name if own == "tenant" else getattr(one, own) for own in groups)].append(one)
    rows = [dict(zip(groups, names, strict=True)) | _summed(uses) for names, uses in sums.items()]
    if as_json:
        for row in rows:
            print_json(row)
        return
    counts = ("calls", "prompt_tokens", "completion_tokens")
    cells = ([*(r[n] or "(deleted)" for n in groups), *(f"{r[n]:,}" for n in counts), _cost(r)] for r in rows)
    table([*groups, "calls", "tokens in", "tokens out", "cost"], cells, if_none="No usage.")


@app.command()
@with_memory()
def metrics(
    memory: Memory,
    method: Annotated[list[str] | None, typer.Option(help="Only this call, such as Recall. May be repeated.")] = None,
    by: Annotated[Literal["method", "minute"], typer.Option(help="What to sum by.")] = "method",
    tenant: TenantName = None,
    as_json: AsJson = False,
) -> None:
    """Show the last hour's calls, errors and latency, as the replica that answers has seen them."""
    hour = memory.metrics(method, tenant=tenant)
    rows, first = (hour.methods, "method") if by == "method" else ([one for one in hour.minutes if one.calls], "time")
    show(rows, (first, "calls", "errors", "p50_ms", "p95_ms", "p99_ms"), as_json, if_none="No calls.")


@app.command()
@with_memory()
def audit(
    memory: Memory,
    scope: OneScope = None,
    limit: Annotated[int, typer.Option(min=0, help="How many of the newest; 0 for all.")] = 100,
    tenant: TenantName = None,
    as_json: AsJson = False,
) -> None:
    """List key, export and delete actions, newest first."""
    events = memory.audit(scope=scope, tenant=tenant)
    columns = ("time", "action", "key_id", "scope", "subject", "count")
    show(itertools.islice(events, limit or None), columns, as_json, if_none="Nothing is logged.")
    if next(events, None):
        note("There are older ones; --limit 0 lists them all.")


def _summed(uses: list[Usage]) -> dict[str, Any]:
    """`cost` is that of the calls which had a price, or None if none had."""
    sums = {name: sum(getattr(one, name) for one in uses) for name in ("calls", "prompt_tokens", "completion_tokens")}
    costs = [one.cost for one in uses if one.cost is not None]
    return sums | {
        "cost": sum(costs) if costs else None,
        "unpriced_calls": sum(u.calls for u in uses if u.cost is None),
    }


def _cost(row: dict[str, Any]) -> str:
    return " + ".join(filter(None, (_number(row["cost"]), "unpriced" * bool(row["unpriced_calls"]))))


def _number(value: float | None) -> str:
    """One that is tiny must not read as zero."""
    if value is None or isinstance(value, int):
        return "" if value is None else f"{value:,}"
    return f"{value:,.2f}" if value >= 1000 else f"{value:.6g}"


def _change(given: str) -> tuple[str, Any]:
    name, _, limit = given.partition("=")
    name = name.strip().lower().replace("-", "_")
    try:
        kind = float if name in ("requests_per_second", "daily_spend") else int
        if name in _QUOTAS:
            return name, None if limit.strip().lower() == "none" else kind(limit)
    except ValueError:
        pass
    raise invalid(f"{given!r} is not like records=100000 or records=none; the quotas are {', '.join(_QUOTAS)}")
