"""Turn text into search terms. No character is an operator.

A piece of text between spaces gives its stemmed words, and also its exact forms where the words alone
would lose something: `=rack-12`, `=c++`, `^NOT`. Scripts without spaces give characters and their pairs.
"""

import hashlib
import threading
import unicodedata
from itertools import pairwise
from typing import NamedTuple

import regex
import Stemmer

_UNSPACED = r"\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_ALNUM = r"\p{L}\p{N}\p{M}"
_LETTER = rf"[[{_ALNUM}]--[{_UNSPACED}]]"
_WORD = regex.compile(rf"([[{_ALNUM}]&&[{_UNSPACED}]]+)|({_LETTER}+)", regex.V1)
_ASCII_WORD = regex.compile("[a-z0-9]+")  # The same words as `analyse` finds, in a fraction of the time.
_COMPOUND = regex.compile(rf"(?:--|[.#@$])?{_LETTER}+(?:[-_.':@]{_LETTER}+)*[+#%]*", regex.V1)
_LATIN_ACCENT = regex.compile(r"(?<=\p{Latin})\p{M}+")
_QUOTES = str.maketrans("‘’“”", "''\"\"")
_OPENERS, _CLOSERS = "\"'([{<*`«", "\"')]}>*`».,;:!?"

STOP_WORDS = frozenset(
    "a about am an and any are as at be been being by can could d did do does for from had has have he her hers him "
    "his how i if in into is it its ll m many me much my not of on or our re s she should so some t than that the "
    "their them then there these they this those to us ve was we were what when where which while who whom whose why "
    "will with would you your".split()
)

_local = threading.local()  # A Stemmer must not be shared between threads.


class Piece(NamedTuple):
    """The terms of one piece of text between spaces."""

    words: list[str]
    """Folded but not stemmed."""
    exact: list[str]
    symbols: list[str]
    """Searched only by a query that has no words."""


def analyse(piece: str) -> Piece:
    if piece.isascii() and piece.isalnum():
        return Piece([piece.lower()], _capitals(piece), [])
    piece = unicodedata.normalize("NFKC", piece).translate(_QUOTES)
    folded = fold(piece)
    words: list[str] = []
    for run, word in _WORD.findall(folded):
        words += [word] if word else [*run, *map("".join, pairwise(run))]
    core = piece.lstrip(_OPENERS).rstrip(_CLOSERS)
    compounds = [form for found in _COMPOUND.findall(folded) for form in (found, found.removesuffix("'s"))]
    forms = [*compounds, *([fold(core)] if core.isascii() else [])] if words else [folded]
    exact = [f"={form}" for form in dict.fromkeys(forms) if form and not _WORD.fullmatch(form)]
    symbols = [f"~{symbol}" for symbol in dict.fromkeys(_WORD.sub("", folded)) if not symbol.isspace()]
    return Piece(words, exact + _capitals(core), symbols)


def addressed(piece: str) -> list[str]:
    """A term for a name that is called out, as in "Thanks, Ada!", rather than talked about."""
    return [vocative(fold(piece[:-1]))] if piece[-1] in ",!?." and piece[:-1].istitle() else []


def vocative(name: str) -> str:
    return f"@{name}"


def is_unspaced(text: str) -> bool:
    """Whether `text` is wholly in a script whose words need not stand between spaces."""
    match = _WORD.fullmatch(text)
    return bool(match and match[1])


def fold(text: str) -> str:
    """Without letter case, width or Latin accents."""
    if text.isascii():
        return text.lower()
    return unicodedata.normalize("NFC", _LATIN_ACCENT.sub("", unicodedata.normalize("NFKD", text.casefold())))


def stems(words: list[str]) -> list[str]:
    if not hasattr(_local, "stemmer"):
        _local.stemmer = Stemmer.Stemmer("english", 0)  # No cache, which would keep erased words.
    stemmed: list[str] = _local.stemmer.stemWords(words)
    return stemmed


def of_text(text: str) -> list[str]:
    """The stems of the words that are not stop words."""
    if text.isascii():
        words = _ASCII_WORD.findall(text.lower())
    else:
        words = [word for piece in text.split() for word in analyse(piece).words]
    return stems([word for word in words if word not in STOP_WORDS])


def term_id(term: str) -> int:
    """The index holds these hashes and no words."""
    return int.from_bytes(hashlib.blake2b(term.encode(), digest_size=8).digest(), signed=True)


def _capitals(word: str) -> list[str]:
    return [f"^{word}"] if len(word) > 1 and word.isalpha() and word.isupper() else []
