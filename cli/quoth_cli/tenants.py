"""The commands about tenants and what they use: `quoth tenants`, `quotas`, `usage`, `metrics` and `audit`."""

import contextlib
import dataclasses
import itertools
from collections import defaultdict
from typing import Annotated, Any, Literal

import typer

from quoth.errors import invalid
from quoth.memory import Memory
from quoth.operations import Quotas, Usage
from quoth_cli.destination import with_memory
from quoth_cli.options import AsJson, TenantName, add_command_group, parse_day
from quoth_cli.output import format_count, print_items, print_json, print_line, print_note, print_table

_TENANT_COLUMNS = ("name", "created_at")

_QUOTA_NAMES = [field.name for field in dataclasses.fields(Quotas)]
_FRACTIONAL_QUOTAS = ("requests_per_second", "daily_spend")

_USAGE_GROUPINGS = ("tenant", "day", "scope", "role", "model")
_USAGE_COUNTS = ("calls", "prompt_tokens", "completion_tokens")

OnlyScope = Annotated[str | None, typer.Option("--scope", "-s", help="Only this scope.")]
UtcDay = Annotated[str | None, typer.Option(metavar="YYYY-MM-DD", help="In UTC, and included.")]

app = typer.Typer()
tenants_group = add_command_group(app, "tenants", "Make, list and delete tenants.")
quotas_group = add_command_group(app, "quotas", "See and set a tenant's limits.")


@tenants_group.command("list")
@with_memory()
def list_tenants(memory: Memory, as_json: AsJson = False) -> None:
    """List tenants."""
    print_items(memory.tenants(), _TENANT_COLUMNS, as_json)


@tenants_group.command("create")
@with_memory()
def create_tenant(memory: Memory, name: str, as_json: AsJson = False) -> None:
    """Make a tenant. quoth keys create --tenant then gives it a key."""
    print_items([memory.create_tenant(name)], _TENANT_COLUMNS, as_json)


@tenants_group.command("delete")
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
    deleted_count = memory.delete_tenant(name)

    if as_json:
        print_json({"deleted": deleted_count})
    else:
        print_line(f"Erased the tenant {name!r}, with {format_count(deleted_count, 'record')}.")


@quotas_group.command("list")
@with_memory()
def list_quotas(memory: Memory, tenant: TenantName = None, as_json: AsJson = False) -> None:
    """Show each quota, and how much of it is used."""
    status = memory.quotas(tenant)
    if as_json:
        print_json(status)
        return

    rows = []
    for name in _QUOTA_NAMES:
        limit = _format_number(getattr(status.quotas, name))
        used = _format_number(getattr(status.used, name))
        rows.append((name, limit or "none", used))
    print_table(("quota", "limit", "used"), rows)


@quotas_group.command("set")
@with_memory()
def set_quotas(
    memory: Memory,
    changes: Annotated[
        list[str],
        typer.Argument(
            metavar="NAME=LIMIT...", help=f"NAME is one of {', '.join(_QUOTA_NAMES)}. A LIMIT of none removes it."
        ),
    ],
    tenant: TenantName = None,
    as_json: AsJson = False,
) -> None:
    """Change some quotas, and leave the rest."""
    new_limits = dict(map(_parse_quota_change, changes))
    quotas = memory.set_quotas(tenant, **new_limits)
    if as_json:
        print_json(quotas)
        return

    limits = dataclasses.asdict(quotas)
    in_force = [f"{name}={_format_number(limit)}" for name, limit in limits.items() if limit is not None]
    print_line(", ".join(in_force) or "No quotas.")


@app.command("usage")
@with_memory()
def show_usage(
    memory: Memory,
    since: UtcDay = None,
    until: UtcDay = None,
    by: Annotated[
        str, typer.Option(help=f"What to sum by, from {','.join(_USAGE_GROUPINGS)}.")
    ] = "day,scope,role,model",
    scope: OnlyScope = None,
    tenant: TenantName = None,
    as_json: AsJson = False,
) -> None:
    """Show what models were used for, and what that cost. With --by tenant, an operator sees them all."""
    first_day = parse_day(since or None, "--since")
    last_day = parse_day(until or None, "--until")
    groupings = [name.strip() for name in by.split(",")]
    if not set(groupings) <= set(_USAGE_GROUPINGS):
        raise invalid(f"--by is {by!r}; give some of {','.join(_USAGE_GROUPINGS)}")

    tenant_names = [tenant]
    if "tenant" in groupings and not tenant:
        tenant_names = [listed_tenant.name for listed_tenant in memory.tenants()]

    usages_by_group: dict[tuple[Any, ...], list[Usage]] = defaultdict(list)
    for tenant_name in tenant_names:
        for usage in memory.usage(first_day, last_day, scope=scope, tenant=tenant_name):
            group = tuple(tenant_name if grouping == "tenant" else getattr(usage, grouping) for grouping in groupings)
            usages_by_group[group].append(usage)

    rows = []
    for group, usages in usages_by_group.items():
        labels = dict(zip(groupings, group, strict=True))
        rows.append(labels | _sum_usage(usages))
    _print_usage(rows, groupings, as_json)


@app.command("metrics")
@with_memory()
def show_metrics(
    memory: Memory,
    method: Annotated[list[str] | None, typer.Option(help="Only this call, such as Recall. May be repeated.")] = None,
    by: Annotated[Literal["method", "minute"], typer.Option(help="What to sum by.")] = "method",
    tenant: TenantName = None,
    as_json: AsJson = False,
) -> None:
    """Show the last hour's calls, errors and latency, as the replica that answers has seen them."""
    metrics = memory.metrics(method, tenant=tenant)
    if by == "method":
        first_column = "method"
        rows = metrics.methods
    else:
        first_column = "time"
        rows = [minute for minute in metrics.minutes if minute.calls]

    columns = (first_column, "calls", "errors", "p50_ms", "p95_ms", "p99_ms")
    print_items(rows, columns, as_json, if_empty="No calls.")


@app.command("audit")
@with_memory()
def list_audit_events(
    memory: Memory,
    scope: OnlyScope = None,
    limit: Annotated[int, typer.Option(min=0, help="How many of the newest; 0 for all.")] = 100,
    tenant: TenantName = None,
    as_json: AsJson = False,
) -> None:
    """List key, export and delete actions, newest first."""
    events = memory.audit(scope=scope, tenant=tenant)
    columns = ("time", "action", "key_id", "scope", "subject", "count")
    print_items(itertools.islice(events, limit or None), columns, as_json, if_empty="Nothing is logged.")

    if next(events, None):
        print_note("There are older ones; --limit 0 lists them all.")


def _parse_quota_change(change: str) -> tuple[str, Any]:
    """Parse NAME=LIMIT into a quota's name and its new limit, which is None to remove the quota."""
    name, _, limit = change.partition("=")
    name = name.strip().lower().replace("-", "_")
    if name in _QUOTA_NAMES:
        if limit.strip().lower() == "none":
            return name, None
        with contextlib.suppress(ValueError):
            return name, float(limit) if name in _FRACTIONAL_QUOTAS else int(limit)
    raise invalid(f"{change!r} is not like records=100000 or records=none; the quotas are {', '.join(_QUOTA_NAMES)}")


def _sum_usage(usages: list[Usage]) -> dict[str, Any]:
    """Add up calls, tokens and cost. The cost is that of the calls that had a price, or None if none had."""
    totals: dict[str, Any] = {}
    for count_name in _USAGE_COUNTS:
        totals[count_name] = sum(getattr(usage, count_name) for usage in usages)

    costs = [usage.cost for usage in usages if usage.cost is not None]
    totals["cost"] = sum(costs) if costs else None
    totals["unpriced_calls"] = sum(usage.calls for usage in usages if usage.cost is None)
    return totals


def _print_usage(rows: list[dict[str, Any]], groupings: list[str], as_json: bool) -> None:
    """Print rows that each have a label for every grouping, and the totals of `_sum_usage`."""
    if as_json:
        for row in rows:
            print_json(row)
        return

    table_rows = []
    for row in rows:
        labels = [row[grouping] or "(deleted)" for grouping in groupings]
        counts = [f"{row[count_name]:,}" for count_name in _USAGE_COUNTS]
        table_rows.append([*labels, *counts, _format_cost(row["cost"], row["unpriced_calls"])])
    print_table([*groupings, "calls", "tokens in", "tokens out", "cost"], table_rows, if_empty="No usage.")


def _format_cost(cost: float | None, unpriced_calls: int) -> str:
    parts = []
    if cost is not None:
        parts.append(_format_number(cost))
    if unpriced_calls:
        parts.append("unpriced")
    return " + ".join(parts)


def _format_number(value: float | None) -> str:
    """Return a count or an amount as text. A small amount keeps six significant digits, so that it never reads as 0."""
    if value is None:
        return ""
    if isinstance(value, int):
        return f"{value:,}"
    return f"{value:,.2f}" if value >= 1000 else f"{value:.6g}"
