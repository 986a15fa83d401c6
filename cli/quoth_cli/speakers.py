"""quoth speakers."""

from typing import Annotated

import typer

from quoth.memory import Memory
from quoth_cli.options import DEFAULT_SCOPE, AsJson, ScopeName, group, with_memory
from quoth_cli.output import show

app = typer.Typer()
speakers = group(app, "speakers", "List, name, merge and correct speakers.")

SpeakerId = Annotated[str, typer.Argument(help="A speaker's id, as records carry it.")]


@speakers.command("list")
@with_memory()
def list_(memory: Memory, scope: ScopeName = DEFAULT_SCOPE, as_json: AsJson = False) -> None:
    """List everyone who has spoken or been named."""
    _show(memory, scope, as_json)


@speakers.command()
@with_memory()
def name(
    memory: Memory, speaker: SpeakerId, name: str, scope: ScopeName = DEFAULT_SCOPE, as_json: AsJson = False
) -> None:
    """Give a speaker a display name. An empty one removes it."""
    memory.scope(scope).name_speaker(speaker, name)
    _show(memory, scope, as_json)


@speakers.command()
@with_memory()
def alias(
    memory: Memory,
    speaker: SpeakerId,
    aliases: Annotated[list[str] | None, typer.Argument()] = None,
    scope: ScopeName = DEFAULT_SCOPE,
    as_json: AsJson = False,
) -> None:
    """Replace the other names by which a question may mean a speaker."""
    memory.scope(scope).alias_speaker(speaker, aliases or [])
    _show(memory, scope, as_json)


@speakers.command()
@with_memory()
def merge(
    memory: Memory, speaker: SpeakerId, into: str, scope: ScopeName = DEFAULT_SCOPE, as_json: AsJson = False
) -> None:
    """Attribute all that SPEAKER says to INTO. An empty INTO undoes that."""
    memory.scope(scope).merge_speakers(speaker, into)
    _show(memory, scope, as_json)


@speakers.command()
@with_memory()
def owner(memory: Memory, speaker: SpeakerId, scope: ScopeName = DEFAULT_SCOPE, as_json: AsJson = False) -> None:
    """Say whom "I" means in a question. An empty id leaves no owner."""
    memory.scope(scope).set_owner(speaker)
    _show(memory, scope, as_json)


@speakers.command()
@with_memory()
def correct(
    memory: Memory, record_id: str, speaker: SpeakerId, scope: ScopeName = DEFAULT_SCOPE, as_json: AsJson = False
) -> None:
    """Attribute one record to another speaker. An empty id undoes that."""
    memory.scope(scope).correct_speaker(record_id, speaker)
    _show(memory, scope, as_json)


def _show(memory: Memory, scope: str, as_json: bool) -> None:
    columns = ("id", "name", "record_count", "owner", "aliases", "merged_ids")
    show(memory.scope(scope).speakers(), columns, as_json, if_none=f"Nobody has spoken in the scope {scope!r}.")
