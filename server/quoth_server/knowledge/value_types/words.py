"""What else a name may be besides a place: a common word, a given name, a surname or a product."""

from quoth_server.knowledge.value_types.tables import find_rows, get_list, name_key

# The letters by which the table `words` marks each use of a word.
COMMON_WORD = "w"
GIVEN_NAME = "g"
SURNAME = "s"
BRAND = "b"


def _uses_of(key: str) -> str:
    rows = find_rows("words", key)
    return rows[0][0] if rows else ""


def is_given_name(word: str) -> bool:
    """Return whether a word, in any case, is a given name. Of those that are words too, only the usual ones count."""
    key = name_key(word)
    return key in get_list("given_names") or GIVEN_NAME in _uses_of(key)


def is_surname(key: str) -> bool:
    """Return whether a word is a frequent surname."""
    return SURNAME in _uses_of(key)


def is_common_word(key: str) -> bool:
    """Return whether a word is one that an English dictionary has in lower case."""
    return COMMON_WORD in _uses_of(key)


def is_brand(key: str) -> bool:
    """Return whether a name is that of a well-known product or company."""
    return key in get_list("products") or key in get_list("firms") or BRAND in _uses_of(key)
