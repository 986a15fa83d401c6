"""quoth remember, quoth delete."""

import dataclasses
import json
import sys
from typing import Annotated, Any, cast

import typer

from quoth.cli.options import DEFAULT_SCOPE, AsJson, ScopeName, Timezone, moment, with_memory
from quoth.cli.output import counted, note, print_json, say
from quoth.errors import invalid
from quoth.memory import Memory
from quoth.types import Ack, AckStatus, Role

app = typer.Typer()

Replace = Annotated[bool, typer.Option("--replace", help="Erase a different record that has the same external id.")]
Restore = Annotated[bool, typer.Option("--restore", help="Store a record even if its external id was deleted.")]

_OUTCOMES = {
    AckStatus.STORED: "Stored {id}",
    AckStatus.DUPLICATE: "Already stored as {id}",
    AckStatus.ERASED: "Not stored: that external id was deleted. Give --restore to store it again.",
    AckStatus.SKIPPED: "Not stored: it holds nothing but a memory block from Quoth.",
}


@app.command()
@with_memory(create=True)
def remember(
    memory: Memory,
    text: Annotated[str, typer.Argument(help="The record's text, or - to read it from standard input.")],
    scope: ScopeName = DEFAULT_SCOPE,
    speaker: Annotated[str | None, typer.Option(help="Who said it.")] = None,
    role: Annotated[str | None, typer.Option(help="user, assistant, system or tool.")] = None,
    session: Annotated[str | None, typer.Option(help="The conversation it belongs to.")] = None,
    time: Annotated[str | None, typer.Option(help="When it was said, in ISO 8601; now by default.")] = None,
    timezone: Timezone = None,
    source: Annotated[str | None, typer.Option(help="The application it came from.")] = None,
    external_id: Annotated[str | None, typer.Option(help="Your own id for it.")] = None,
    kind: Annotated[str | None, typer.Option(help="A free label, such as decision.")] = None,
    tag: Annotated[list[str] | None, typer.Option(help="May be repeated.")] = None,
    importance: Annotated[float | None, typer.Option(help="From 0 to 1.")] = None,
    metadata: Annotated[str, typer.Option(help="A JSON object.")] = "{}",
    replace: Replace = False,
    restore: Restore = False,
    as_json: AsJson = False,
) -> None:
    """Store one record."""
    ack = memory.scope(scope).remember(
        _standard_input() if text == "-" else text,
        speaker=speaker,
        role=cast(Role, role),
        session=session,
        time=moment(time, "--time", timezone),
        source=source,
        external_id=external_id,
        kind=kind,
        tags=tag or [],
        importance=importance,
        metadata=_parsed(metadata),
        replace=replace,
        restore=restore,
    )
    if as_json:
        print_json({**dataclasses.asdict(ack), "indexed": ack.indexed})
    else:
        say(_OUTCOMES[ack.status].format(id=ack.record_id))
    if ack.index_state == "failed":
        note(not_indexed(ack))
        raise typer.Exit(1)


@app.command()
@with_memory()
def delete(
    memory: Memory,
    record_ids: Annotated[list[str] | None, typer.Argument(help="Ids, as quoth records shows them.")] = None,
    scope: ScopeName = DEFAULT_SCOPE,
    external_id: Annotated[list[str] | None, typer.Option(help="Delete by your own id. May be repeated.")] = None,
    session: Annotated[str | None, typer.Option(help="Delete a whole session.")] = None,
    everything: Annotated[bool, typer.Option("--all", help="Delete the whole scope.")] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask before --all.")] = False,
    as_json: AsJson = False,
) -> None:
    """Erase records, a session or a scope, for good."""
    if bool(record_ids or external_id) + (session is not None) + everything != 1:
        raise invalid("say what to delete with exactly one of: record ids or --external-id, --session, --all")
    target = memory.scope(scope)
    if everything:
        if not yes:
            typer.confirm(f"Erase everything in the scope {scope!r}?", abort=True, err=True)
        deleted = target.delete_scope()
    elif session is not None:
        deleted = target.delete_session(session)
    else:
        deleted = target.delete(record_ids or (), external_ids=external_id or ())
    if as_json:
        print_json({"deleted": deleted})
    else:
        say(f"Erased {counted(deleted, 'record')}." if deleted else f"Nothing in the scope {scope!r} matched.")


def not_indexed(ack: Ack) -> str:
    return f"Stored and findable by words, but not indexed: {ack.error}. Then run: quoth jobs retry {ack.job_id}"


def _standard_input() -> str:
    try:
        return sys.stdin.buffer.read().decode("utf-8-sig").removesuffix("\n").removesuffix("\r")
    except UnicodeDecodeError as error:
        raise invalid(f"standard input is not UTF-8 (at byte {error.start}); convert it first") from None


def _parsed(metadata: str) -> Any:
    try:
        return json.loads(metadata)
    except ValueError as error:
        raise invalid(f"--metadata is not JSON: {error}") from None
