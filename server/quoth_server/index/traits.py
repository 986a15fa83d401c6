"""What a span's wording shows whatever the query. The word lists are English; other text has no traits."""

import re

from quoth_server import dates
from quoth_server.domain import times
from quoth_server.domain.records import StoredRecord

QUESTION = 1
FIRST_PERSON = 2
TIME_WORDS = 4
SECOND_PERSON = 8
"""More of "you" than of "I"."""
OWN_DEED = 16
"""Such as "I went" or "we have just moved"."""

_WORDS = re.compile(r"[a-z]+")
_FIRST_PERSON = frozenset("i im ive my me mine we our".split())
_TIME_WORDS = frozenset(
    "yesterday today tonight tomorrow ago last next recently lately just since earlier morning evening night "
    "week weeks weekend month months year years monday tuesday wednesday thursday friday saturday sunday "
    "january february march april june july august september october november december".split()
)
_OWN_DEED = re.compile(
    r"\b(?:i|we)(?:['’]ve| have| had| just| also| recently| actually){0,3} "
    r"(?:[a-z]+ed|went|got|had|was|took|made|bought|been|saw|met|did)\b"
)


def traits(text: str) -> int:
    lower = text.lower()
    words = _WORDS.findall(lower)
    first_person = sum(map(_FIRST_PERSON.__contains__, words))
    return (
        QUESTION * text.rstrip().endswith(("?", "？"))
        | FIRST_PERSON * (first_person > 0)
        | TIME_WORDS * (not _TIME_WORDS.isdisjoint(words))
        | SECOND_PERSON * (words.count("you") + words.count("your") > first_person)
        | OWN_DEED * bool(first_person and _OWN_DEED.search(lower))
    )


def days_told(text: str, record: StoredRecord) -> tuple[int, int]:
    """The first and last day of the most exact phrase that is not about the record's own day, or zeros."""
    today = times.local_date(record.time, record.utc_offset)
    named = [mention.days for mention in dates.find(text, today) if mention.days[:2] != (today, today)]
    days = min(named, key=lambda days: days.length, default=None)
    return (days.first.toordinal(), days.last.toordinal()) if days else (0, 0)
