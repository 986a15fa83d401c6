"""Finds the plainest relative dates."""

import re
from datetime import date, timedelta

from quoth_server.dates.mention import Lean, Mention
from quoth_server.domain.days import Days, Precision

_NEAR = {"yesterday": -1, "last night": -1, "today": 0, "tonight": 0, "tomorrow": 1}
_PHRASE = re.compile(rf"\b(?:{'|'.join(_NEAR)})\b", re.IGNORECASE | re.ASCII)


def find(text: str, today: date, lean: Lean | None = None) -> list[Mention]:
    """In text order, never overlapping."""
    found = []
    for match in _PHRASE.finditer(text):
        day = today + timedelta(_NEAR[match[0].lower()])
        found.append(Mention(match.start(), match.end(), Days(day, day, Precision.DAY), True, False))
    return found
