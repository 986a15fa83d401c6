"""quoth status."""

import typer

from quoth.memory import Memory
from quoth_cli.options import AsJson, with_memory
from quoth_cli.output import counted, print_json, say

app = typer.Typer()


@app.command()
@with_memory()
def status(memory: Memory, as_json: AsJson = False) -> None:
    """Show the server's models and device, and what it holds."""
    now = memory.status()
    if as_json:
        print_json(now)
        return
    rows = {
        "version": now.version,
        "address": f"{now.listener.address or 'none'}{' with TLS' if now.listener.tls else ''}",
        "database": now.database,
        "embedder": f"{now.embedder} ({', '.join(filter(None, (now.runtime, now.precision)))})",
        "device": now.device,
        "reranker": now.reranker or "none",
        **(dict(sorted(now.language_models.items())) or {"llm": "none"}),
        "tenant": now.key.tenant,
        "holds": f"{counted(now.record_count, 'record')} in {counted(now.scope_count, 'scope')}",
        "jobs": f"{now.pending_jobs:,} pending, {now.failed_jobs:,} failed",
    }
    width = max(map(len, rows)) + 2
    for name, value in rows.items():
        say((name.ljust(width), "dim"), value)
