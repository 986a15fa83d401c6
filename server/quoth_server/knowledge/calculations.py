"""Calculations on quoted dates, numbers and sets, done by code and never by a language model.

A calculation gives a result only if each of its operands can be read in exactly one way.
"""

import itertools
import re
from collections.abc import Callable, Sequence
from decimal import Decimal
from enum import IntEnum
from typing import NamedTuple, TypeVar

from quoth_server.domain.errors import invalid_request
from quoth_server.domain.times import Days, Precision
from quoth_server.index import claim_index, tokenizer

T = TypeVar("T")

_ONES = "one two three four five six seven eight nine".split()
_TEENS = "ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen".split()
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety".split()
NUMBER_WORDS = dict(zip(["zero", *_ONES, *_TEENS, *_TENS], [*range(20), *range(20, 100, 10)], strict=True))
_SCALE_WORDS = {"dozen": 12, "hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9}
_UNIT_SYMBOLS = {"dollar": "$", "usd": "$", "buck": "$", "euro": "€", "eur": "€", "gbp": "£", "percent": "%"}
_CURRENCY_SYMBOLS = ("$", "€", "£", "¥", "₹")

_QUANTITY = re.compile(
    rf"""(?<![\w.,]) (?P<sign>[-−])? (?:(?P<currency>(?:[A-Z]{{1,2}})?[$€£¥₹])[ ]?)?
    (?P<number> \d (?:[\d.,/:-]*\d)? | (?a:{"|".join(NUMBER_WORDS)})\b (?:-(?a:{"|".join(_ONES)})\b)? )
    (?: (?P<k>k)\b | [ ](?P<scale>{"|".join(_SCALE_WORDS)})\b )?
    (?: (?P<gap>[ -])? (?P<unit> [%$€£¥₹] | (?:(?:square|sq|cubic|fluid|nautical)[ ])? [^\W\d_]+ (?:/\w+)? ) )?""",
    re.IGNORECASE | re.VERBOSE,
)
_UNAMBIGUOUS_DIGITS = re.compile(r"(?:\d{1,15}|[1-9]\d{0,2}(?:,\d{3}){1,4})(?:\.\d{1,9})?")
"""Matches "1200.5" and "1,200.5", but not "1,5", "3-4" or "3/4"."""
_FRACTION = re.compile(r"\b(?:half|quarters?|thirds?)\b|[¼½¾]", re.IGNORECASE)
_CURRENCY_CODE = re.compile("[A-Z]{3}")

_AVERAGE_PLACES = Decimal("0.0001")
_MAX_TOTAL_WITH_PLACES = 10**20  # A Decimal has 28 digits, so the average of a larger total is a whole number.


class Operation(IntEnum):
    """The kinds of calculation, numbered as in the proto."""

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
    """Some quoted words that go into a calculation, with where they come from."""

    quote: str
    dates: tuple[Days, ...] = ()
    """Every date that the quote names."""
    quote_without_dates: str = ""
    """The text in which its number is sought, so that the digits of a date are not taken for that."""
    scope: str = ""
    record_id: str = ""
    start: int = 0
    """The offset of the quote in its record."""
    fact_id: str = ""
    second: bool = False
    """Whether it belongs to the second set of a set operation."""
    value: str = ""
    """The date, number or key that the calculation read from it."""


class Quantity(NamedTuple):
    """A number with its unit, which may be empty."""

    number: Decimal
    unit: str

    @property
    def unit_stem(self) -> str:
        """The unit in a form that is the same for "mile" and "miles"."""
        return tokenizer.stems([self.unit])[0]

    @property
    def digits(self) -> str:
        """The number as text, with no exponent and no zeros at the end of a fraction."""
        return f"{self.number.normalize():f}"

    def __str__(self) -> str:
        if self.unit.endswith(_CURRENCY_SYMBOLS):
            sign = "-" if self.number < 0 else ""
            return f"{sign}{self.unit.upper()}{self.digits.lstrip('-')}"
        space = " " if self.unit[:1].isalpha() else ""
        return f"{self.digits}{space}{self.unit}"


class Calculation(NamedTuple):
    """A calculation with its result, or with the reason why it has none."""

    operation: Operation
    operands: Sequence[Operand]
    result: str = ""
    """The result as text. It is empty if the calculation is unclear."""
    number: Quantity | None = None
    """The result of an operation that gives a number."""
    items: Sequence[str] = ()
    """The result of an operation that gives a list: the quotes of some operands."""
    unclear: str = ""
    """Why there is no result."""


class _UnclearError(Exception):
    """The operands give no single result. The message says why, and never quotes a record."""


def calculate(operation: Operation, operands: Sequence[Operand]) -> Calculation:
    """Carry out a calculation.

    Operands that cannot be read in one way give a calculation with no result. Operands of the wrong number, or a set
    operation with only one set, raise a ServiceError.
    """
    if operation in (Operation.DAYS_BETWEEN, Operation.DIFFERENCE) and len(operands) != 2:
        raise invalid_request(f"{operation.name.lower()} takes two operands, not {len(operands)}")
    try:
        if operation in (Operation.DAYS_BETWEEN, Operation.ORDER, Operation.LATEST):
            return _calculate_with_dates(operation, operands)
        if len(set(operands)) < len(operands):
            raise _UnclearError("the same words are given twice")
        if operation in (Operation.SUM, Operation.DIFFERENCE, Operation.AVERAGE):
            return _calculate_with_numbers(operation, operands)
        return _calculate_with_sets(operation, operands)
    except _UnclearError as error:
        return Calculation(operation, operands, unclear=str(error))


def _calculate_with_dates(operation: Operation, operands: Sequence[Operand]) -> Calculation:
    operands, spans = _read_each(operands, _read_date)
    if operation is Operation.DAYS_BETWEEN:
        if any(span.length > 1 or span.precision is not Precision.DAY for span in spans):
            raise _UnclearError("a date is not known to the day")
        count = abs((spans[1].first - spans[0].first).days)
        quantity = Quantity(Decimal(count), "day" if count == 1 else "days")
        return Calculation(operation, operands, result=str(quantity), number=quantity)

    order = sorted(range(len(spans)), key=lambda index: spans[index].last)
    if operation is Operation.LATEST:
        order = order[-2:]  # Only the last two must be told apart.
    if any(spans[earlier].last >= spans[later].first for earlier, later in itertools.pairwise(order)):
        raise _UnclearError("the dates overlap, so their order is not known")
    items = [operands[index].quote for index in order]
    if operation is Operation.LATEST:
        items = items[-1:]
    return Calculation(operation, operands, result=", then ".join(items), items=items)


def _calculate_with_numbers(operation: Operation, operands: Sequence[Operand]) -> Calculation:
    operands, quantities = _read_each(operands, _read_quantity)
    if len({quantity.unit_stem for quantity in quantities}) > 1:
        raise _UnclearError("the numbers are not all in one unit")

    numbers = [quantity.number for quantity in quantities]
    if operation is Operation.DIFFERENCE:
        number = numbers[0] - numbers[1]
    elif operation is Operation.SUM:
        number = sum(numbers, Decimal())
    else:
        number = _average(numbers)
    longest_unit = max((quantity.unit for quantity in quantities), key=len)  # So "miles" rather than "mile".
    result = Quantity(number, longest_unit)
    return Calculation(operation, operands, result=str(result), number=result)


def _average(numbers: Sequence[Decimal]) -> Decimal:
    total = sum(numbers, Decimal())
    if abs(total) < _MAX_TOTAL_WITH_PLACES:
        return (total / len(numbers)).quantize(_AVERAGE_PLACES)
    return total // len(numbers)


def _calculate_with_sets(operation: Operation, operands: Sequence[Operand]) -> Calculation:
    operands, keys = _read_each(operands, lambda operand: claim_index.match_key(operand.quote))
    if operation in (Operation.COUNT, Operation.DISTINCT_COUNT):
        count = len(keys) if operation is Operation.COUNT else len(set(keys))
        quantity = Quantity(Decimal(count), unit="")
        return Calculation(operation, operands, result=str(quantity), number=quantity)

    first_set = {operand.value for operand in operands if not operand.second}
    second_set = {operand.value for operand in operands if operand.second}
    if not (first_set and second_set):
        raise invalid_request(f"{operation.name.lower()} takes two sets; mark the operands of the second")
    if operation is Operation.UNION:
        members = first_set | second_set
    elif operation is Operation.INTERSECTION:
        members = first_set & second_set
    else:
        members = first_set - second_set

    first_spellings: dict[str, str] = {}
    for operand in operands:
        first_spellings.setdefault(operand.value, operand.quote)
    items = [quote for key, quote in first_spellings.items() if key in members]
    return Calculation(operation, operands, result=", ".join(items) or "none", items=items)


def _read_each(operands: Sequence[Operand], read: Callable[[Operand], T]) -> tuple[list[Operand], list[T]]:
    """Read a value from each operand. Return the operands with their `value` filled in, and the values."""
    values = []
    for number, operand in enumerate(operands, 1):
        try:
            values.append(read(operand))
        except _UnclearError as error:
            raise _UnclearError(f"operand {number} {error}") from None
    filled_in = [operand._replace(value=str(value)) for operand, value in zip(operands, values, strict=True)]
    return filled_in, values


def _read_date(operand: Operand) -> Days:
    if not operand.dates:
        raise _UnclearError("has no date")
    if len(set(operand.dates)) > 1:
        raise _UnclearError("has more than one date; quote just the one")
    return operand.dates[0]


def _read_quantity(operand: Operand) -> Quantity:
    """Return the one number that an operand states, with its unit."""
    text = operand.quote_without_dates
    matches = list(_QUANTITY.finditer(text))
    if not matches:
        raise _UnclearError("has no number")
    if len(matches) > 1 or _FRACTION.search(text):
        raise _UnclearError("has more than one number; quote just the one")
    match = matches[0]
    parts = {name: part.lower() for name, part in match.groupdict("").items()}

    is_spelled = not parts["number"][0].isdigit()
    has_ambiguous_digits = not is_spelled and not _UNAMBIGUOUS_DIGITS.fullmatch(parts["number"])
    has_unknown_suffix = parts["currency"] and parts["unit"] and not parts["gap"]  # Such as $1.5M.
    if has_ambiguous_digits or has_unknown_suffix:
        raise _UnclearError("has a number that can be read in more than one way")

    if is_spelled:
        number = Decimal(sum(NUMBER_WORDS[word] for word in parts["number"].split("-")))
    else:
        number = Decimal(parts["number"].replace(",", ""))
    scale = 1000 if parts["k"] else _SCALE_WORDS.get(parts["scale"], 1)
    sign = -1 if parts["sign"] else 1

    if _CURRENCY_CODE.fullmatch(match["unit"] or ""):  # In "$40 CAD" the code says more than the symbol.
        unit = parts["unit"]
    elif parts["currency"]:
        unit = parts["currency"]
    else:
        unit = "" if parts["unit"] in tokenizer.STOP_WORDS else parts["unit"]
    return Quantity(number * scale * sign, _UNIT_SYMBOLS.get(unit.removesuffix("s"), unit))
