"""`quoth webhooks`: create and delete webhooks, and list and replay their deliveries."""

import itertools
from typing import Annotated, Any, Literal, get_args

import typer

from quoth.memory import Memory
from quoth.types import ChangeKind
from quoth_cli.destination import with_memory
from quoth_cli.options import AsJson, ScopePatterns, add_command_group
from quoth_cli.output import format_count, print_items, print_json, print_line, print_note

app = typer.Typer()
webhooks_group = add_command_group(app, "webhooks", "Post changes to your own servers.")


@webhooks_group.command("list")
@with_memory()
def list_webhooks(memory: Memory, as_json: AsJson = False) -> None:
    """List webhooks, without their secrets."""
    print_items(memory.webhooks(), ("id", "url", "scopes", "kinds"), as_json, if_empty="No webhooks.")


@webhooks_group.command("create")
@with_memory()
def create_webhook(
    memory: Memory,
    url: str,
    scope: ScopePatterns = None,
    kind: Annotated[
        list[str] | None, typer.Option(help=f"{', '.join(get_args(ChangeKind))}. May be repeated; all by default.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Post changes to a URL from now on, and print the secret that signs them."""
    kinds: Any = kind or None  # The SDK checks them.
    webhook = memory.create_webhook(url, scopes=scope or None, kinds=kinds)

    if as_json:
        print_json(webhook)
    else:
        print_note(f"{webhook.id} posts the changes of {', '.join(webhook.scopes)}. Its secret is shown only now:")
        print(webhook.secret)


@webhooks_group.command("delete")
@with_memory()
def delete_webhook(memory: Memory, webhook_id: str) -> None:
    """End a webhook, with its log and all that is not yet delivered."""
    memory.delete_webhook(webhook_id)
    print_line("Deleted.")


@webhooks_group.command("deliveries")
@with_memory()
def list_deliveries(
    memory: Memory,
    webhook_id: str,
    state: Literal["pending", "delivered", "failed"] | None = None,
    limit: Annotated[int, typer.Option(min=0, help="How many of the newest; 0 for all.")] = 100,
    as_json: AsJson = False,
) -> None:
    """List a webhook's deliveries, newest first."""
    deliveries = itertools.islice(memory.deliveries(webhook_id, state), limit or None)
    columns = ("id", "state", "attempts", "created_at", "next_attempt_at", "error")
    print_items(deliveries, columns, as_json, if_empty="None.")


@webhooks_group.command("replay")
@with_memory()
def replay_deliveries(
    memory: Memory,
    webhook_id: str,
    ids: Annotated[
        list[str] | None, typer.Argument(help="The deliveries' ids; by default all that have failed.")
    ] = None,
) -> None:
    """Send deliveries again, under the same ids."""
    queued_count = memory.replay_deliveries(webhook_id, ids or None)
    print_line(f"Queued {format_count(queued_count, 'message')} again.")
