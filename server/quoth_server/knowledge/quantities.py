"""The one number that some words state, with its unit."""

import re
from decimal import Decimal
from typing import NamedTuple

from quoth_server.index import terms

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
        return terms.stems([self.unit])[0]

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
    unit = parts["unit"] if code else parts["currency"] or ("" if parts["unit"] in terms.STOP_WORDS else parts["unit"])
    scale = _SCALES.get(parts["k"] or parts["scale"], 1)
    return Quantity(number * scale * (-1 if parts["sign"] else 1), _UNITS.get(unit.removesuffix("s"), unit))
