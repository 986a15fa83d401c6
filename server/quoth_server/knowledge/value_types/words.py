"""What else a name may be besides a place: a common word, a given name, a surname or a product."""

import re

from quoth_server.knowledge.value_types.tables import find_rows, get_list, get_section, name_key

# The letters by which the table `words` marks each use of a word.
COMMON_WORD = "w"
GIVEN_NAME = "g"
SURNAME = "s"
BRAND = "b"

_SHORTEST_NAME = 3
_PET_ENDING = re.compile(r"(?:(?<=(.))\1)?(?:y|ie|i)$")


def _uses_of(key: str) -> str:
    rows = find_rows("words", key)
    return rows[0][0] if rows else ""


def is_given_name(word: str) -> bool:
    """Return whether a word, in any case, is a given name. Of those that are words too, only the usual ones count."""
    key = name_key(word)
    return key in get_list("given_names") or GIVEN_NAME in _uses_of(key)


def may_be_short_for(short: str, full: str) -> bool:
    """Return whether one given name may be a pet form of another, as "Sam" and "Sammy" of "Samuel". Both are keys."""
    stem = _PET_ENDING.sub("", short)
    if any(len(start) >= _SHORTEST_NAME and full.startswith(start) for start in (short, stem)):
        return True
    if len(short) >= _SHORTEST_NAME and full.endswith(short):
        return True
    families = ([name, *forms.split()] for name, forms in get_section("nicknames").items())
    return any(short in family and full in family for family in families)


def is_surname(key: str) -> bool:
    """Return whether a word is a frequent surname."""
    return SURNAME in _uses_of(key)


def is_common_word(key: str) -> bool:
    """Return whether a word is one that an English dictionary has in lower case."""
    return COMMON_WORD in _uses_of(key)


def is_brand(key: str) -> bool:
    """Return whether a name is that of a well-known product or company."""
    return key in get_list("products") or key in get_list("firms") or BRAND in _uses_of(key)
