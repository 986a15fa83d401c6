"""What a span's wording shows whatever the query. The word lists are English; other text has no traits."""

import re

QUESTION = 1
FIRST_PERSON = 2
TIME_WORDS = 4

_WORDS = re.compile(r"[a-z]+")
_FIRST_PERSON = frozenset("i im ive my me mine we our".split())
_TIME_WORDS = frozenset(
    "yesterday today tonight tomorrow ago last next recently lately just since earlier morning evening night "
    "week weeks weekend month months year years monday tuesday wednesday thursday friday saturday sunday "
    "january february march april june july august september october november december".split()
)


def traits(text: str) -> int:
    words = set(_WORDS.findall(text.lower()))
    return (
        QUESTION * text.rstrip().endswith(("?", "？"))
        | FIRST_PERSON * (not words.isdisjoint(_FIRST_PERSON))
        | TIME_WORDS * (not words.isdisjoint(_TIME_WORDS))
    )
