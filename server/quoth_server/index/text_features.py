"""What a span's wording shows whatever the query. The word lists are English."""

import re

QUESTION = 1
FIRST_PERSON = 2
TIME_WORDS = 4
SECOND_PERSON = 8
"""More of "you" than of "I"."""
OWN_DEED = 16
"""Such as "I went" or "we have just moved"."""
WEIGHTY = 32
"""It asks to be remembered, or is of a sort that is costly to forget."""
NUMBER = 64
"""In digits or in words."""

_WORDS = re.compile(r"[a-z]+")
_FIRST_PERSON = frozenset("i im ive my me mine we our".split())
_TIME_WORDS = frozenset(
    "yesterday today tonight tomorrow ago last next recently lately just since earlier morning evening night "
    "week weeks weekend month months year years monday tuesday wednesday thursday friday saturday sunday "
    "january february march april june july august september october november december".split()
)
_DIGIT = re.compile(r"\d")
_NUMBER_WORDS = frozenset(  # Not "one", which is mostly a pronoun.
    "two three four five six seven eight nine ten eleven twelve twenty thirty forty fifty hundred thousand".split()
)
_OWN_DEED = re.compile(
    r"\b(?:i|we)(?:['’]ve| have| had| just| also| recently| actually){0,3} "
    r"(?:[a-z]+ed|went|got|had|was|took|made|bought|been|saw|met|did)\b"
)
_WEIGHTY_WORDS = frozenset(
    "remember forget important crucial critical allergic allergy allergies diagnosed medication emergency birthday "
    "anniversary passport".split()
)
_WEIGHTY = re.compile(
    r"(?:^|[.!] |please |to )remember\b(?! when| how)|(?:don['’]?t|not|never) forget"
    r"|\b(?:important|crucial|critical)[:!]"
    r"|(?:this is|very) (?:important|crucial|critical)(?:[:.!,]|$)|\ballerg|\bdiagnosed with|\bmy medication"
    r"|emergency (?:contact|number)|(?:birthday|anniversary|passport)(?: number)? (?:is|expires)\b"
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
        | WEIGHTY * bool(not _WEIGHTY_WORDS.isdisjoint(words) and _WEIGHTY.search(lower))
        | NUMBER * bool(not _NUMBER_WORDS.isdisjoint(words) or _DIGIT.search(text))
    )
