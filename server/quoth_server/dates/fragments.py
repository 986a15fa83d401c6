"""Tells when a reading is only a piece of something else, where half an answer would be a wrong one."""

from quoth_server.dates.passage import Passage, pattern
from quoth_server.dates.words import NUMBER, UNIT, UNITS, WEEKDAY, WEEKDAYS

_LOOK_BACK = 32
_TOKEN_BEFORE = pattern(r"(?:[a-z0-9$#@_=\\/]|\d[-.,:]|\$ )\Z")
_DAYS_BEFORE = pattern(r"\b\d\d?(?:-| to | and )\d\d? (?:in|of) \Z")
_TOKEN_AFTER = pattern(r"[_@]|-\d+\b(?![:.]\d| ?[ap]m)|\.[a-z]{2,4}\b(?! )")
_LONGER_BEFORE = pattern(
    rf"\b(?:(?:{UNIT}|night|weekend)s?,? (?:before|after|prior to|following|since|(?:\d\d? )?of)"
    rf"|(?:{NUMBER}|a|few|several) {UNIT}s?,? (?:from|starting(?: from| on)?)"
    r"|(?:more|less|fewer) than|hundred|thousand|(?:twenty|thirty)[-\s]\w+)(?: the)?(?: year)? \Z"
)
_LONGER_AFTER = pattern(
    r",? (?:(?:of|in) )?(?:that|the same|the following|the previous|the next|each|every) (?:year|month|week)\b"
    r"| (?:a while|a long time|\w+ years|years) (?:ago|back)\b"
    r"| (?:hundred|thousand)\b| (?:two thousand|(?:seven|eigh|nine)teen \w)"
    rf"|,? (?:{NUMBER}|a) {UNIT}s? (?:ago|from|after|before)\b"
)
_COUNT = pattern(rf"(?:the )?(?:\w+ )?(?:{NUMBER}|an?) {UNIT}")
_COUNT_BEFORE = pattern(rf"(?:\b(?:{NUMBER}|a) {UNIT}s?(?:,| and)?|\b{WEEKDAY},?) \Z")
_COUNT_AFTER = pattern(rf" (?:and {NUMBER} {UNIT}s?\b(?! ago| later)|on {WEEKDAY}\b)")
_COUNTED = pattern(rf"\b(?:{NUMBER}|a) {UNIT}s?(?: (?:ago|from|after|before)(?: \w+)?)? on \Z")
_SIGNS = frozenset(
    word.encode()
    for word in (
        *(unit + plural for unit in (*UNITS, "night", "weekend") for plural in ("", "s")),
        *WEEKDAYS,
        *"than hundred thousand twenty thirty".split(),
    )
)
"""Each pattern that looks back over words needs one of these, and testing for them is ten times cheaper."""


def is_fragment(passage: Passage, start: int, end: int, *, recurs: bool) -> bool:
    """Of a price, an address or a part number, or of a longer phrase such as "the week before Friday"."""
    low, back = passage.low, max(0, start - _LOOK_BACK)
    if _TOKEN_BEFORE.search(low, max(0, start - 2), start) or _TOKEN_AFTER.match(low, end):
        return True
    if low[start].isdigit() and low[start - 1 : start] in ("-", ".") and low[start - 2 : start - 1].isalpha():
        return True
    if low.startswith("month", end - 5) and _DAYS_BEFORE.search(low, back, start):  # "From 4 to 9 in next month."
        return True
    counted = not recurs and _COUNT.match(low, start)
    if (recurs and _LONGER_AFTER.match(low, end)) or (counted and _COUNT_AFTER.match(low, end)):
        return True
    if _SIGNS.isdisjoint(passage.shapes[back:start].split()):
        return False
    return bool(
        _LONGER_BEFORE.search(low, back, start)
        or (recurs and _COUNTED.search(low, back, start))
        or (counted and _COUNT_BEFORE.search(low, back, start))
    )
