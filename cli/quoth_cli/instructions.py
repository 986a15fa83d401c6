"""`quoth instructions`: list what every context holds, and dismiss some of it."""

from typing import Annotated

import typer

from quoth.errors import invalid
from quoth.memory import Memory
from quoth.types import Instruction
from quoth_cli.destination import with_memory
from quoth_cli.display import explain_empty_result, format_speaker
from quoth_cli.options import DEFAULT_SCOPE, AsJson, ScopeName
from quoth_cli.output import format_time, indent_later_lines, print_json, print_line, print_note

app = typer.Typer()


@app.command()
@with_memory()
def instructions(
    memory: Memory,
    scope: ScopeName = DEFAULT_SCOPE,
    dismiss: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="Take this one out of every context. May be repeated.")
    ] = None,
    undo: Annotated[bool, typer.Option("--undo", help="With --dismiss, bring it back instead.")] = False,
    as_json: AsJson = False,
) -> None:
    """List the standing instructions and the pins, which every context holds, or dismiss one. Its record stays."""
    if undo and not dismiss:
        raise invalid("--undo needs the id to bring back; give --dismiss ID too")
    if not dismiss:
        _list_instructions(memory, scope, as_json)
        return

    for instruction_id in dismiss:
        memory.scope(scope).dismiss_instruction(instruction_id, undo=undo)
        if as_json:
            print_json({"id": instruction_id, "dismissed": not undo})
        elif undo:
            print_line(f"Brought back {instruction_id}.")
        else:
            print_line(f"Dismissed {instruction_id}. To bring it back, run this again with --undo.")


def _list_instructions(memory: Memory, scope: str, as_json: bool) -> None:
    standing = memory.scope(scope).instructions()
    for instruction in standing:
        if as_json:
            print_json(instruction)
        else:
            _print_instruction(instruction)

    if not standing and not as_json:
        print_note(explain_empty_result(memory, scope, "There are no standing instructions or pins."))


def _print_instruction(instruction: Instruction) -> None:
    print_line(
        (f"{instruction.id}  {format_time(instruction.time)}  ", "dim"),
        (format_speaker(instruction.speaker), "bold"),
        indent_later_lines(instruction.text),
        (" (pinned)" if instruction.pinned else "", "yellow"),
    )
