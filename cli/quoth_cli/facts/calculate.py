"""`quoth calculate`: work out a sum, a count, a span of days or the like from cited records and facts."""

import contextlib
from typing import Annotated, cast, get_args

import typer

from quoth.errors import NotFoundError, for_reason
from quoth.facts import Operand, Operation
from quoth.memory import Memory
from quoth.scope import Scope
from quoth_cli.destination import with_memory
from quoth_cli.display import print_calculation
from quoth_cli.options import DEFAULT_SCOPE, AsJson, ScopeName
from quoth_cli.output import print_json, print_note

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
    memory_scope = memory.scope(scope)
    first_set = [_resolve_operand(memory_scope, argument) for argument in operands]
    second_set = [_resolve_operand(memory_scope, argument) for argument in second or ()]
    calculation = memory_scope.calculate(cast(Operation, operation.replace("-", "_")), first_set, second_set)

    if as_json:
        print_json(calculation)
    elif not calculation.unclear:
        print_calculation(calculation)
    if calculation.unclear:
        print_note(f"quoth: no result: {calculation.unclear}")
        raise typer.Exit(1)


def _resolve_operand(scope: Scope, argument: str) -> Operand:
    """Return the operand for a record's id, a fact's id or RECORD_ID:QUOTE.

    The ids of records and of facts look alike, so this asks the server which of them it is.
    """
    cited_id, _, quote = argument.partition(":")
    with contextlib.suppress(NotFoundError):
        record = scope.get(cited_id)
        return Operand(record_id=record.record_id, quote=quote or None)

    if not quote:
        with contextlib.suppress(NotFoundError):
            scope.fact_history(cited_id)
            return Operand(fact_id=cited_id)

    expected = "record" if quote else "record or fact"
    advice = "quoth records and quoth facts show their ids"
    raise for_reason("NOT_FOUND", f"there is no {expected} {cited_id!r} in the scope {scope.name!r}; {advice}")
