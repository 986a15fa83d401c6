"""Calculations on numbers and sets. Bars separate the operands, and "+" marks those of the second set."""

import pytest

from quoth_server.knowledge.calculations import Operand, Operation, calculate


@pytest.mark.parametrize(
    ("operation", "quotes", "result"),
    [
        ("sum", "0.1 kg|0.2 kg", "0.3 kg"),
        ("sum", "one mile|twenty-two miles|a 5-mile walk", "28 miles"),
        ("sum", "€2k|300 euros", "€2300"),
        ("difference", "£5|£7.50 for it", "-£2.5"),
        ("average", "10%|15 percent|10 %", "11.6667%"),
        ("sum", "Lunch - 40 dollars|$25 USD", "$65"),
        ("sum", "500 square feet|40 square feet", "540 square feet"),
        ("average", "60 km/h|80 km/h", "70 km/h"),
        ("difference", "US$5|US$45", "-US$40"),
        ("sum", "FİVE miles|2 miles", None),
        ("sum", "$1.5M|$500k", None),
        ("sum", "$40 CAD|$41 USD", None),
        ("sum", "5 square metres|3 square feet", None),
        ("sum", "5 km|3 miles", None),
        ("sum", "$5|5", None),
        ("sum", "1,5 kg|2 kg", None),
        ("sum", "3-4 hours|2 hours", None),
        ("sum", "2 and a half hours|2 hours", None),
        ("sum", "2 cats and 3 dogs|4 cats", None),
        ("sum", "some|4", None),
        ("sum", "4|4", None),
        ("count", "a Cat|the cat|dog", "3"),
        ("distinct_count", "a Cat|the cat.|C++|C#", "3"),
        ("union", "a|b|+B|+c", "a, b, c"),
        ("except", "a|b|+B|+c", "a"),
        ("intersection", "a|+c", "none"),
    ],
)
def test_a_result_comes_only_from_operands_that_read_one_way(operation, quotes, result):
    operands = [
        Operand(quote.lstrip("+"), quote_without_dates=quote, second=quote.startswith("+"))
        for quote in quotes.split("|")
    ]

    calculation = calculate(Operation[operation.upper()], operands)

    if result is None:
        assert calculation.unclear
        assert calculation.result == ""
    else:
        assert calculation.unclear == ""
        assert calculation.result == result
