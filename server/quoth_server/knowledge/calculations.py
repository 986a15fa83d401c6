"""The one number that some words state, with its unit.

Arithmetic on dates, numbers and sets, by code. It gives a result only if every operand can be read one way.
"""

import itertools
import re
from collections.abc import Callable, Sequence
from decimal import Decimal
from enum import IntEnum
from typing import NamedTuple, TypeVar

from quoth_server.domain.days import Days, Precision
from quoth_server.domain.errors import invalid
from quoth_server.index import tokenizer
from quoth_server.index.claim_index import key

_WORDS = dict(
    zip(
        "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
        "seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety".split(),
        [*range(21), *range(30, 100, 10)],
        strict=True,
    )
)
_SCALES = {"k": 10**3, "dozen": 12, "hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9}
_UNITS = {"dollar": "$", "usd": "$", "buck": "$", "euro": "€", "eur": "€", "gbp": "£", "percent": "%"}
_NUMBER = re.compile(
    rf"""(?<![\w.,]) (?P<sign>[-−])? (?:(?P<currency>(?:[A-Z]{{1,2}})?[$€£¥₹])[ ]?)?
    (?P<number> \d (?:[\d.,/:-]*\d)? | (?a:{"|".join(_WORDS)})\b (?:-(?a:{"|".join(list(_WORDS)[1:10])})\b)? )
    (?: (?P<k>k)\b | [ ](?P<scale>{"|".join(list(_SCALES)[1:])})\b )?
    (?: (?P<gap>[ -])? (?P<unit> [%$€£¥₹] | (?:(?:square|sq|cubic|fluid|nautical)[ ])? [^\W\d_]+ (?:/\w+)? ) )?""",
    re.IGNORECASE | re.VERBOSE,
)
_PLAIN = re.compile(r"(?:\d{1,15}|[1-9]\d{0,2}(?:,\d{3}){1,4})(?:\.\d{1,9})?")
_FRACTION = re.compile(r"\b(?:half|quarters?|thirds?)\b|[¼½¾]", re.IGNORECASE)


class Unclear(Exception):
    """The message says why, and holds no memory text."""


class Quantity(NamedTuple):
    number: Decimal
    unit: str

    @property
    def dimension(self) -> str:
        """The same for "mile" and "miles"."""
        return tokenizer.stems([self.unit])[0]

    @property
    def digits(self) -> str:
        return f"{self.number.normalize():f}"

    def __str__(self) -> str:
        if self.unit.endswith(tuple("$€£¥₹")):
            return f"{'-' * (self.number < 0)}{self.unit.upper()}{self.digits.lstrip('-')}"
        return f"{self.digits}{' ' * self.unit[:1].isalpha()}{self.unit}"


def quantity(text: str) -> Quantity:
    found = list(_NUMBER.finditer(text))
    if len(found) != 1 or _FRACTION.search(text):
        raise Unclear("has no number" if not found else "has more than one number; quote just the one")
    parts = {name: value.lower() for name, value in found[0].groupdict("").items()}
    if not parts["number"][0].isdigit():
        number = Decimal(sum(_WORDS[word] for word in parts["number"].split("-")))
    elif _PLAIN.fullmatch(parts["number"]):
        number = Decimal(parts["number"].replace(",", ""))
    else:
        raise Unclear("has a number that can be read in more than one way")
    if parts["currency"] and parts["unit"] and not parts["gap"]:  # Such as $1.5M.
        raise Unclear("has a number that can be read in more than one way")
    code = bool(re.fullmatch("[A-Z]{3}", found[0]["unit"] or ""))  # Such as $40 CAD.
    unit = (
        parts["unit"] if code else parts["currency"] or ("" if parts["unit"] in tokenizer.STOP_WORDS else parts["unit"])
    )
    scale = _SCALES.get(parts["k"] or parts["scale"], 1)
    return Quantity(number * scale * (-1 if parts["sign"] else 1), _UNITS.get(unit.removesuffix("s"), unit))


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
