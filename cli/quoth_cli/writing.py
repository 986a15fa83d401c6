"""quoth remember."""

import contextlib
import dataclasses
import json
import sys
import tempfile
from typing import Annotated, Any, cast

import typer

from quoth.errors import NotFoundError, invalid
from quoth.memory import Memory
from quoth.types import Ack, AckStatus, Record, RecordFields, Role
from quoth_cli.fact_output import print_claim
from quoth_cli.options import DEFAULT_SCOPE, AsJson, Destination, ScopeName, Timezone, moment, with_memory
from quoth_cli.output import counted, note, print_json, say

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
@with_memory(create=True, lazily=True)
def remember(
    destination: Destination,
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
    preview: Annotated[bool, typer.Option("--preview", help="Show the rules' claims, and store nothing.")] = False,
    as_json: AsJson = False,
) -> None:
    """Store one record."""
    text = _standard_input() if text == "-" else text
    fields = RecordFields(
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
    )
    if preview:
        _preview(destination, scope, Record(text, **fields), as_json)
        return
    with destination.open() as memory:
        ack = memory.scope(scope).remember(text, replace=replace, restore=restore, **fields)
    if as_json:
        print_json({**dataclasses.asdict(ack), "indexed": ack.indexed})
    else:
        say(_OUTCOMES[ack.status].format(id=ack.record_id))
    if ack.index_state == "failed":
        note(not_indexed(ack))
        raise typer.Exit(1)


def not_indexed(ack: Ack) -> str:
    return f"Stored and findable by words, but not indexed: {ack.error}. Then run: quoth jobs retry {ack.job_id}"


def _preview(destination: Destination, scope: str, record: Record, as_json: bool) -> None:
    with contextlib.ExitStack() as stack:
        if not destination.is_folder:
            memory = destination.open()
        else:
            try:
                memory = Memory.open(destination.name, create=False, prefer_running=True)
            except NotFoundError:  # The rules run in a server, which needs some folder.
                memory = Memory.open(stack.enter_context(tempfile.TemporaryDirectory(prefix="quoth-")))
        claims = stack.enter_context(memory).scope(scope).capture([record], preview=True)
    for claim in claims:
        if as_json:
            print_json(claim)
        else:
            print_claim(claim)
    note(f"Nothing was stored. The rules would keep {counted(len(claims), 'claim') if claims else 'no claims'}.")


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
