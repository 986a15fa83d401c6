"""quoth predicates."""

from typing import Annotated, Literal

import typer

from quoth.memory import Memory
from quoth_cli.options import AsJson, group, with_memory
from quoth_cli.output import print_json, say, show

app = typer.Typer()
predicates = group(app, "predicates", "See and set which predicates hold one value at a time.")


@predicates.command("list")
@with_memory()
def list_(memory: Memory, as_json: AsJson = False) -> None:
    """List the known predicates. Any other holds many values."""
    show(memory.predicates(), ("name", "one_valued", "kind", "topic"), as_json)


@predicates.command("set")
@with_memory()
def set_(
    memory: Memory,
    name: str,
    values: Annotated[Literal["one", "many"], typer.Argument(help="With one, a new value supersedes the old.")],
    as_json: AsJson = False,
) -> None:
    """Say how many values a predicate holds, in every scope."""
    memory.set_predicate(name, one_valued=values == "one")
    if as_json:
        print_json({"name": name, "one_valued": values == "one"})
    else:
        say(f"{name} now holds {'one value' if values == 'one' else 'many values'} at a time.")
