"""The names in a text, as far as capitals show them."""

import regex

from quoth_server.index import terms

_CAPITALISED = regex.compile(r"(?<![\w'’])\p{Lu}[\p{L}\p{N}]{2,}")
_OPENS = regex.compile(r"(?r)(?:^|[.!?:\n])[^\w]*$")
# At the start of a sentence a capital says nothing, so there a name must be followed as a subject is.
_AS_SUBJECT = regex.compile(r"['’]s\b| (?:is|was|has|had|will|can|does|did|and|just|also|still|now|[a-z]+(?:ed|s))\b")
_NO_NAMES = terms.STOP_WORDS | frozenset(
    "monday tuesday wednesday thursday friday saturday sunday january february march april may june july august "
    "september october november december today tomorrow yesterday tonight everyone everything everybody someone "
    "something somebody nothing nobody anyone anything here one all both each just now also thanks thank sounds "
    "let but yes yeah wow hey good great nice life things people time work use keep got last next".split()
)
_MOST = 12


def names(text: str) -> list[str]:
    """Folded, a word at a time, in order."""
    found: dict[str, None] = {}
    for match in _CAPITALISED.finditer(text):
        word, start = terms.fold(match[0]), match.start()
        if word in _NO_NAMES or word in found:
            continue
        if not _OPENS.search(text[max(0, start - 8) : start]) or (
            _AS_SUBJECT.match(text, match.end()) and not word.endswith(("ing", "ed"))
        ):
            found[word] = None
    return list(found)[:_MOST]
