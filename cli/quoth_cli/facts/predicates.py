"""`quoth predicates`: list the predicates, and set whether each holds one value at a time or many."""

from typing import Annotated, Literal

import typer

from quoth.memory import Memory
from quoth_cli.destination import with_memory
from quoth_cli.options import AsJson, add_command_group
from quoth_cli.output import print_items, print_json, print_line

app = typer.Typer()
predicates_group = add_command_group(app, "predicates", "See and set which predicates hold one value at a time.")


@predicates_group.command("list")
@with_memory()
def list_predicates(memory: Memory, as_json: AsJson = False) -> None:
    """List the known predicates. Any other holds many values."""
    print_items(memory.predicates(), ("name", "one_valued", "kind", "topic"), as_json)


@predicates_group.command("set")
@with_memory()
def set_predicate(
    memory: Memory,
    name: str,
    values: Annotated[Literal["one", "many"], typer.Argument(help="With one, a new value supersedes the old.")],
    as_json: AsJson = False,
) -> None:
    """Say how many values a predicate holds, in every scope."""
    one_valued = values == "one"
    memory.set_predicate(name, one_valued=one_valued)

    if as_json:
        print_json({"name": name, "one_valued": one_valued})
    else:
        capacity = "one value" if one_valued else "many values"
        print_line(f"{name} now holds {capacity} at a time.")
