"""Arithmetic on dates, numbers and sets, by code. It gives a result only if every operand can be read one way."""

import itertools
from collections.abc import Callable, Sequence
from decimal import Decimal
from enum import IntEnum
from typing import NamedTuple, TypeVar

from quoth_server.domain.days import Days, Precision
from quoth_server.domain.errors import invalid
from quoth_server.index.subjects import key
from quoth_server.knowledge.quantities import Quantity, Unclear, quantity

T = TypeVar("T")

_PLACES = Decimal("0.0001")


class Operation(IntEnum):
    DAYS_BETWEEN = 1
    ORDER = 2
    COUNT = 3
    DISTINCT_COUNT = 4
    SUM = 5
    DIFFERENCE = 6
    AVERAGE = 7
    LATEST = 8
    UNION = 9
    INTERSECTION = 10
    EXCEPT = 11


class Operand(NamedTuple):
    quote: str
    dates: tuple[Days, ...] = ()
    """All that it names."""
    undated: str = ""
    """The quote without those, so that their digits are not taken for its number."""
    scope: str = ""
    record_id: str = ""
    start: int = 0
    fact_id: str = ""
    second: bool = False
    value: str = ""
    """What was read from it."""


class Calculation(NamedTuple):
    operation: Operation
    operands: Sequence[Operand]
    result: str = ""
    number: Quantity | None = None
    items: Sequence[str] = ()
    unclear: str = ""


def calculate(operation: Operation, operands: Sequence[Operand]) -> Calculation:
    if operation in (Operation.DAYS_BETWEEN, Operation.DIFFERENCE) and len(operands) != 2:
        raise invalid(f"{operation.name.lower()} takes two operands, not {len(operands)}")
    try:
        if operation in (Operation.DAYS_BETWEEN, Operation.ORDER, Operation.LATEST):
            return _of_dates(operation, *_read(operands, _date))
        if operation in (Operation.SUM, Operation.DIFFERENCE, Operation.AVERAGE):
            return _of_numbers(operation, *_read(_once(operands), lambda one: quantity(one.undated)))
        return _of_values(operation, *_read(_once(operands), lambda one: key(one.quote)))
    except Unclear as why:
        return Calculation(operation, operands, unclear=str(why))


def _read(operands: Sequence[Operand], read: Callable[[Operand], T]) -> tuple[list[Operand], list[T]]:
    values = []
    for number, operand in enumerate(operands, 1):
        try:
            values.append(read(operand))
        except Unclear as why:
            raise Unclear(f"operand {number} {why}") from None
    return [operand._replace(value=str(value)) for operand, value in zip(operands, values, strict=True)], values


def _once(operands: Sequence[Operand]) -> Sequence[Operand]:
    if len(set(operands)) < len(operands):
        raise Unclear("the same words are given twice")
    return operands


def _date(operand: Operand) -> Days:
    if len(set(operand.dates)) != 1:
        raise Unclear("has more than one date; quote just the one" if operand.dates else "has no date")
    return operand.dates[0]


def _of_dates(operation: Operation, operands: list[Operand], days: list[Days]) -> Calculation:
    if operation is Operation.DAYS_BETWEEN:
        if any(one.length > 1 or one.precision is not Precision.DAY for one in days):
            raise Unclear("a date is not known to the day")
        count = abs((days[1].first - days[0].first).days)
        number = Quantity(Decimal(count), "day" if count == 1 else "days")
        return Calculation(operation, operands, str(number), number)
    order = sorted(range(len(days)), key=lambda n: days[n].last)
    pairs = list(itertools.pairwise(order))[-1 if operation is Operation.LATEST else 0 :]
    if any(days[earlier].last >= days[later].first for earlier, later in pairs):
        raise Unclear("the dates overlap, so their order is not known")
    items = [operands[n].quote for n in (order[-1:] if operation is Operation.LATEST else order)]
    return Calculation(operation, operands, ", then ".join(items), items=items)


def _of_numbers(operation: Operation, operands: list[Operand], amounts: list[Quantity]) -> Calculation:
    if len({amount.dimension for amount in amounts}) > 1:
        raise Unclear("the numbers are not all in one unit")
    numbers = [amount.number for amount in amounts]
    total = numbers[0] - numbers[1] if operation is Operation.DIFFERENCE else sum(numbers, Decimal())
    if operation is Operation.AVERAGE:
        total = (total / len(numbers)).quantize(_PLACES) if abs(total) < 10**20 else total // len(numbers)
    number = Quantity(total, max((amount.unit for amount in amounts), key=len))
    return Calculation(operation, operands, str(number), number)


def _of_values(operation: Operation, operands: list[Operand], values: list[str]) -> Calculation:
    if operation in (Operation.COUNT, Operation.DISTINCT_COUNT):
        number = Quantity(Decimal(len(values if operation is Operation.COUNT else set(values))), "")
        return Calculation(operation, operands, str(number), number)
    first, second = ({one.value for one in operands if one.second is which} for which in (False, True))
    if not (first and second):
        raise invalid(f"{operation.name.lower()} takes two sets; mark the operands of the second")
    members = {Operation.UNION: first | second, Operation.INTERSECTION: first & second}.get(operation, first - second)
    spellings = {one.value: one.quote for one in reversed(operands)}
    items = [spellings[value] for value in dict.fromkeys(values) if value in members]
    return Calculation(operation, operands, ", ".join(items) or "none", items=items)
