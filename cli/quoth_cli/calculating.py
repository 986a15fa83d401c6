"""quoth calculate."""

import contextlib
from typing import Annotated, cast, get_args

import typer

from quoth.errors import NotFoundError, for_reason
from quoth.facts import Operand, Operation
from quoth.memory import Memory
from quoth.scope import Scope
from quoth_cli.fact_output import print_calculation
from quoth_cli.options import DEFAULT_SCOPE, AsJson, ScopeName, with_memory
from quoth_cli.output import note, print_json

app = typer.Typer()


@app.command()
@with_memory()
def calculate(
    memory: Memory,
    operation: Annotated[str, typer.Argument(help=f"One of {', '.join(get_args(Operation))}.")],
    operands: Annotated[
        list[str], typer.Argument(help="Each a fact's id, a record's id, or RECORD_ID:QUOTE for some of its words.")
    ],
    second: Annotated[
        list[str] | None, typer.Option(help="An operand in the second set of a set operation. May be repeated.")
    ] = None,
    scope: ScopeName = DEFAULT_SCOPE,
    as_json: AsJson = False,
) -> None:
    """Work out a result from records and facts, and fail if they are unclear."""
    target = memory.scope(scope)
    sets = ([_operand(target, typed) for typed in given] for given in (operands, second or ()))
    calculation = target.calculate(cast(Operation, operation.replace("-", "_")), *sets)
    if as_json:
        print_json(calculation)
    elif not calculation.unclear:
        print_calculation(calculation)
    if calculation.unclear:
        note(f"quoth: no result: {calculation.unclear}")
        raise typer.Exit(1)


def _operand(scope: Scope, typed: str) -> Operand:
    """The ids of records and of facts look alike, so only the server can tell which this is."""
    cited, _, quote = typed.partition(":")
    with contextlib.suppress(NotFoundError):
        return Operand(scope.get(cited).record_id, quote or None)
    if not quote:
        with contextlib.suppress(NotFoundError):
            scope.fact_history(cited)
            return Operand(fact_id=cited)
    wanted = "record" if quote else "record or fact"
    advice = "quoth records and quoth facts show their ids"
    raise for_reason("NOT_FOUND", f"there is no {wanted} {cited!r} in the scope {scope.name!r}; {advice}")
