"""quoth inspect."""

import textwrap
from typing import Annotated

import typer

from quoth.dynamics import Inspection, Link, Strength
from quoth.memory import Memory
from quoth_cli.dynamics_output import marks, print_summary
from quoth_cli.fact_output import print_fact
from quoth_cli.options import DEFAULT_SCOPE, AsJson, ScopeName, Timezone, moment, with_memory
from quoth_cli.output import heading, indented, print_json, say, when

app = typer.Typer()

_BARS = "▁▂▃▄▅▆▇█"


@app.command()
@with_memory()
def inspect(
    memory: Memory,
    own_id: Annotated[str, typer.Argument(metavar="ID", help="A record's, or with --fact a fact's.")],
    scope: ScopeName = DEFAULT_SCOPE,
    fact: Annotated[bool, typer.Option("--fact", help="Show a fact's strength.")] = False,
    as_of: Annotated[str | None, typer.Option(help="As it will stand at this time, if it is not used.")] = None,
    timezone: Timezone = None,
    as_json: AsJson = False,
) -> None:
    """Explain one record: its strength, its links, and what derives from it. That does not count as a use."""
    target = memory.scope(scope)
    found = (target.inspect_fact if fact else target.inspect)(own_id, as_of=moment(as_of, "--as-of", timezone))
    if as_json:
        print_json(found)
    elif isinstance(found, Inspection):
        _print_record(found)
    else:
        _print_rows(_strength(found))


def _print_record(found: Inspection) -> None:
    record = found.record
    say((f"{record.speaker}: " if record.speaker else "", "bold"), indented(record.text), (marks(record), "yellow"))
    rows = {
        "said": f"{when(record.time or record.arrived_at)}; arrived {when(record.arrived_at)}",
        "importance": f"{found.importance:.2f} ({found.importance_from})",
        **_strength(found),
        "kept for": ", ".join(found.kept_for) or "nothing; quoth forget archives it once it has faded",
    }
    _print_rows(rows)
    heading("Links", found.links)
    for link in found.links:
        say(
            f"- {link.strength:.2f}  {textwrap.shorten(link.text, 90)}",
            (f"  {_reasons(link)}, {link.record_id}", "dim"),
        )
    heading("Facts", found.facts)
    for fact in found.facts:
        print_fact(fact, "- ")
    if found.summary:
        heading("Summary (derived)", [found.summary])
        print_summary(found.summary)
    heading("Feedback", found.feedback)
    for one in found.feedback:
        say(f"- {one.verdict} for: {indented(one.query)}", (f"  {when(one.given_at)}", "dim"))


def _strength(found: Strength) -> dict[str, str]:
    bars = "".join(_BARS[min(int(retention * len(_BARS)), len(_BARS) - 1)] for _, retention in found.curve)
    return {
        "uses": f"{found.uses:,}{f', the last {when(found.last_used_at)}' if found.last_used_at else ''}",
        "activation": f"{found.activation:+.2f}",
        "retention": f"{found.retention:.0%}; stability {found.stability_days:,.0f} days",
        "fades": str(found.fades_at.date()),
        "curve": f"{found.curve[0][0].date()} {bars} {found.curve[-1][0].date()}",
    }


def _print_rows(rows: dict[str, str]) -> None:
    for name, value in rows.items():
        say((name.ljust(12), "dim"), value)


def _reasons(link: Link) -> str:
    given = {
        "similar": link.similar,
        "shared name": link.shared_name,
        f"used together {link.used_together}×": link.used_together,
    }
    return ", ".join(reason for reason, holds in given.items() if holds)
