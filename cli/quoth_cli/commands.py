"""The list of commands. A command's module loads only when it runs, so that the help is quick."""

import importlib
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from quoth._version import __version__

COMMANDS = {
    "remember": ("writing", "Store one record."),
    "delete": ("erasing", "Erase records, a session or a scope, for good."),
    "import": ("importing", "Store the conversations in a file."),
    "export": ("exporting", "Write a scope to a file that import restores whole."),
    "retention": ("erasing", "Erase a scope's records once they are old."),
    "recall": ("recalling", "Find the evidence for a question."),
    "records": ("listing", "List records in order of time."),
    "days": ("listing", "List the days that have records, with how many."),
    "scopes": ("listing", "List the scopes that the key may read."),
    "watch": ("listing", "Print a scope's changes as they happen."),
    "status": ("status", "Show the server's models and device, and what it holds."),
    "commitments": ("facts", "List open commitments, soonest due first."),
    "profile": ("facts", "Show what is known of one person or thing."),
    "entities": ("facts", "List the people and things that facts name."),
    "neighbours": ("facts", "List those that share a fact with one."),
    "facts": ("facts", "See and edit what is true now, and what was true then."),
    "calculate": ("calculating", "Work out a result from records and facts."),
    "predicates": ("predicates", "See and set which predicates hold one value at a time."),
    "inspect": ("inspecting", "Explain one record: its strength, links and what derives from it."),
    "pin": ("marking", "Keep records from being forgotten, or stop keeping them."),
    "archive": ("marking", "Put records out of recall's way, or bring them back."),
    "feedback": ("marking", "Mark evidence as helpful, wrong or stale."),
    "consolidate": ("tending", "Link new records, and sum up those that are related."),
    "summaries": ("tending", "List a scope's summaries."),
    "forget": ("tending", "Archive the records that have faded."),
    "tune": ("tending", "Refit the ranker to feedback, if that helps."),
    "eval": ("eval.commands", "Measure recall on a labelled set, and compare runs."),
    "documents": ("documents", "Keep folders of text in sync, and search them."),
    "speakers": ("speakers", "List, name, merge and correct speakers."),
    "connect": ("connecting", "Give Claude Code or Codex a memory."),
    "mcp": ("serving_mcp", "Offer scopes to a model as MCP tools, over stdio."),
    "listen": ("voice.listening", "Turn speech into records, each with its speaker."),
    "voices": ("voice.voices", "Enrol, name, merge and forget voices on this device."),
    "bundle": ("voice.bundles", "Build and check the speech models."),
    "outbox": ("outbox", "See and send what waits on this device."),
    "jobs": ("jobs", "See and steer background work."),
    "console": ("access", "Open the web console, with a link that signs in once."),
    "pair": ("access", "Print a link and a QR code that let a device use a scope."),
    "keys": ("access", "Make, list and revoke keys and tokens."),
    "tenants": ("tenants", "Make, list and delete tenants."),
    "quotas": ("tenants", "See and set a tenant's limits."),
    "usage": ("tenants", "Show what models were used for, and what that cost."),
    "metrics": ("tenants", "Show the last hour's calls, errors and latency."),
    "audit": ("tenants", "List key, export and delete actions."),
    "webhooks": ("webhooks", "Post changes to your own servers."),
    "serve": ("serve", "Run the server."),
    "doctor": ("upkeep", "Check that everything a server needs is in order."),
    "verify": ("upkeep", "Check the stored data, or rebuild what is derived."),
    "backup": ("upkeep", "Copy the whole database into a file."),
    "restore": ("upkeep", "Put a backup into a new folder or database."),
    "move": ("upkeep", "Move a data folder's memory into PostgreSQL."),
    "reindex": ("serve", "Change the embedder."),
    "fit-ranker": ("serve", "Fit the ranker's weights to labelled questions."),
}
"""Each one's module within `quoth_cli`, whose `app` has it, and its line in the help."""

_UNDOABLE = ("pin", "archive", "forget")


class _Commands(TyperGroup):
    def list_commands(self, ctx: Any) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if cmd_name not in COMMANDS:
            if (undone := cmd_name.removeprefix("un")) in _UNDOABLE:  # Typer would suggest the opposite.
                ctx.fail(f"No such command {cmd_name!r}. Did you mean 'quoth {undone} --undo'?")
            self.commands = dict.fromkeys(COMMANDS, self)  # From which Typer suggests the one that was meant.
            return None
        holder = _new()
        holder.add_typer(importlib.import_module(f"quoth_cli.{COMMANDS[cmd_name][0]}").app)
        return typer.main.get_group(holder).commands[cmd_name]

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in COMMANDS.items()])


def _new(**options: Any) -> typer.Typer:
    return typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None, **options)


app = _new(cls=_Commands, no_args_is_help=True)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"quoth {__version__}")
        raise typer.Exit


@app.callback()
def _about(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Long-term memory for AI agents that quotes its sources."""
