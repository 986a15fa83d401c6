"""quoth webhooks."""

import itertools
from typing import Annotated, Any, Literal, get_args

import typer

from quoth.memory import Memory
from quoth.types import ChangeKind
from quoth_cli.options import AsJson, Patterns, group, with_memory
from quoth_cli.output import counted, note, print_json, say, show

app = typer.Typer()
webhooks = group(app, "webhooks", "Post changes to your own servers.")


@webhooks.command("list")
@with_memory()
def list_(memory: Memory, as_json: AsJson = False) -> None:
    """List webhooks, without their secrets."""
    show(memory.webhooks(), ("id", "url", "scopes", "kinds"), as_json, if_none="No webhooks.")


@webhooks.command()
@with_memory()
def create(
    memory: Memory,
    url: str,
    scope: Patterns = None,
    kind: Annotated[
        list[str] | None, typer.Option(help=f"{', '.join(get_args(ChangeKind))}. May be repeated; all by default.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Post changes to a URL from now on, and print the secret that signs them."""
    kinds: Any = kind or None
    made = memory.create_webhook(url, scopes=scope or None, kinds=kinds)
    if as_json:
        print_json(made)
    else:
        note(f"{made.id} posts the changes of {', '.join(made.scopes)}. Its secret is shown only now:")
        print(made.secret)


@webhooks.command()
@with_memory()
def delete(memory: Memory, webhook_id: str) -> None:
    """End a webhook, with its log and all that is not yet delivered."""
    memory.delete_webhook(webhook_id)
    say("Deleted.")


@webhooks.command()
@with_memory()
def deliveries(
    memory: Memory,
    webhook_id: str,
    state: Literal["pending", "delivered", "failed"] | None = None,
    limit: Annotated[int, typer.Option(min=0, help="How many of the newest; 0 for all.")] = 100,
    as_json: AsJson = False,
) -> None:
    """List a webhook's deliveries, newest first."""
    found = itertools.islice(memory.deliveries(webhook_id, state), limit or None)
    show(found, ("id", "state", "attempts", "created_at", "next_attempt_at", "error"), as_json, if_none="None.")


@webhooks.command()
@with_memory()
def replay(
    memory: Memory,
    webhook_id: str,
    ids: Annotated[list[str] | None, typer.Argument(help="Of deliveries; by default all that have failed.")] = None,
) -> None:
    """Send deliveries again, under the same ids."""
    say(f"Queued {counted(memory.replay_deliveries(webhook_id, ids or None), 'message')} again.")
