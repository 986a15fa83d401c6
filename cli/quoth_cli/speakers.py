"""`quoth speakers`: who spoke a scope's records. Each subcommand ends by listing the speakers as they now are."""

from typing import Annotated

import typer

from quoth.memory import Memory
from quoth_cli.destination import with_memory
from quoth_cli.options import DEFAULT_SCOPE, AsJson, ScopeName, add_command_group
from quoth_cli.output import print_items

SpeakerId = Annotated[str, typer.Argument(help="A speaker's id, as records carry it.")]

app = typer.Typer()
speakers_group = add_command_group(app, "speakers", "List, name, merge and correct speakers.")


@speakers_group.command("list")
@with_memory()
def list_speakers(memory: Memory, scope: ScopeName = DEFAULT_SCOPE, as_json: AsJson = False) -> None:
    """List everyone who has spoken or been named."""
    _print_speakers(memory, scope, as_json)


@speakers_group.command("name")
@with_memory()
def name_speaker(
    memory: Memory, speaker: SpeakerId, name: str, scope: ScopeName = DEFAULT_SCOPE, as_json: AsJson = False
) -> None:
    """Give a speaker a display name. An empty one removes it."""
    memory.scope(scope).name_speaker(speaker, name)
    _print_speakers(memory, scope, as_json)


@speakers_group.command("alias")
@with_memory()
def set_aliases(
    memory: Memory,
    speaker: SpeakerId,
    aliases: Annotated[list[str] | None, typer.Argument()] = None,
    scope: ScopeName = DEFAULT_SCOPE,
    as_json: AsJson = False,
) -> None:
    """Replace the other names by which a question may mean a speaker."""
    memory.scope(scope).alias_speaker(speaker, aliases or [])
    _print_speakers(memory, scope, as_json)


@speakers_group.command("merge")
@with_memory()
def merge_speakers(
    memory: Memory, speaker: SpeakerId, into: str, scope: ScopeName = DEFAULT_SCOPE, as_json: AsJson = False
) -> None:
    """Attribute all that SPEAKER says to INTO. An empty INTO undoes that."""
    memory.scope(scope).merge_speakers(speaker, into)
    _print_speakers(memory, scope, as_json)


@speakers_group.command("owner")
@with_memory()
def set_owner(memory: Memory, speaker: SpeakerId, scope: ScopeName = DEFAULT_SCOPE, as_json: AsJson = False) -> None:
    """Say whom "I" means in a question. An empty id leaves no owner."""
    memory.scope(scope).set_owner(speaker)
    _print_speakers(memory, scope, as_json)


@speakers_group.command("correct")
@with_memory()
def correct_speaker(
    memory: Memory, record_id: str, speaker: SpeakerId, scope: ScopeName = DEFAULT_SCOPE, as_json: AsJson = False
) -> None:
    """Attribute one record to another speaker. An empty id undoes that."""
    memory.scope(scope).correct_speaker(record_id, speaker)
    _print_speakers(memory, scope, as_json)


def _print_speakers(memory: Memory, scope: str, as_json: bool) -> None:
    speakers = memory.scope(scope).speakers()
    columns = ("id", "name", "record_count", "owner", "aliases", "merged_ids")
    print_items(speakers, columns, as_json, if_empty=f"Nobody has spoken in the scope {scope!r}.")
