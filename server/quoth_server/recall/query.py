"""The days that a query asks about. They only favour records and never filter, so a rough phrase gets plenty.

Stage 1: read the query for its terms, the speakers and days it names, and its intent.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from enum import IntEnum
from typing import NamedTuple

from quoth_server import dates
from quoth_server.index import tokenizer
from quoth_server.index.speaker_lookup import Person, SpeakerLookup
from quoth_server.knowledge.operands import possible


class Period(NamedTuple):
    first: date
    last: date
    start: int
    """With `end`, where the query says so."""
    end: int


def find_period(query: str, today: date) -> Period | None:
    """The most exact kind of phrase wins. Two of one kind, as in "on 3 May or 9 May", span both."""
    mentions = dates.find(query, today)
    if not mentions:
        return None
    finest = min(mention.days.precision for mention in mentions)
    chosen = [mention for mention in mentions if mention.days.precision is finest]
    days = list(map(possible, chosen))
    return Period(min(one.first for one in days), max(one.last for one in days), chosen[0].start, chosen[0].end)


class Intent(IntEnum):
    ORDER = 1
    COUNT = 2
    CURRENT = 3
    ASSISTANT = 4
    HISTORY = 5
    OVERVIEW = 6


_INTENTS = {
    intent: re.compile(rf"\b(?:{pattern})\b", re.IGNORECASE)
    for intent, pattern in {
        Intent.ORDER: r"when|first|order|before|after|earliest|ago|since|how long"
        r"|(?:what|which) (?:day|date|month|year)",
        Intent.COUNT: r"how (?:many|much|often)|total|number of|average|difference|in common",
        Intent.CURRENT: r"now|current(?:ly)?|latest|still|these days|most recent(?:ly)?",
        Intent.ASSISTANT: r"assistant|did you|your|you (?:\w+ed|said|told|gave|wrote|made|found)"
        r"|we (?:discussed|talked|spoke)|(?:our|previous|earlier|last) (?:conversation|chat|discussion)",
        Intent.HISTORY: r"(?:what|which|the) (?:order|sequence)|timeline|chronolog\w+|over (?:time|the years)"
        r"|history (?:of|with)|(?:my|our|his|her|their|\w+['’]s) (?:\w+ )?history"
        r"|(?:what|which|who)\b.{0,80} (?:first|earlier|earliest)(?=[,:?]|$)|what (?:has )?happened|before or after"
        r"|how (?:has|have|did) .{1,80} (?:changed?|evolved?|progress(?:ed)?)"
        r"|where (?:has|have) .{1,40} (?:lived|worked)|used? to (?:live|work)"
        r"|previous(?:ly| (?:job|employer|address|home))",
        Intent.OVERVIEW: r"summar(?:y|i[sz]e)|sum up|overview|recap|gist|catch (?:me|us) up|tell (?:me|us) about"
        r"|what do (?:you|we|i) (?:know|remember|have) (?:about|on|of)|(?:status|state|story) (?:of|with)"
        r"|(?:going on|happening|the latest) (?:on|with)|everything (?:about|on)|where (?:are we|do \w+ stand)",
    }.items()
}
_FIRST_PERSON = re.compile(r"\b(?:i|me|my|mine)\b", re.IGNORECASE)
_LOOKUP_WORDS = 3
_QUESTION = re.compile(r"^(?:who|what|when|where|which|why|how)\b|\?", re.IGNORECASE)
_POSSESSIVE = re.compile(r"['’]s\b")


@dataclass(frozen=True, slots=True)
class ParsedQuery:
    words: tuple[str, ...]
    """What is searched for, as a person would read it."""
    terms: tuple[str, ...]
    """The same, as the index spells it."""
    extras: tuple[str, ...]
    """Exact forms and the words of a date. They help where they occur, and are not missed where they don't."""
    meaning: str
    """The text to embed."""
    people: tuple[tuple[Person, ...], ...]
    """For each scope, the speakers named."""
    name_words: tuple[str, ...]
    personal: bool
    """The query is about someone: a speaker, or whoever asks."""
    period: Period | None
    intents: frozenset[Intent]
    lookup: bool
    """The query is a word or a short phrase to find, rather than a question."""


def parse_query(query: str, today: date, directories: Sequence[SpeakerLookup]) -> ParsedQuery:
    mentions = [list(directory.mentions(query)) for directory in directories]
    named = sorted({(m.start, m.end) for own in mentions for m in own}, key=lambda span: (span[0], -span[1]))
    about_owner = not named and _FIRST_PERSON.search(query)
    people = tuple(
        (directory.owner,) if about_owner and directory.owner else tuple(dict.fromkeys(m.person for m in own))
        for directory, own in zip(directories, mentions, strict=True)
    )
    # Names are left out of the search, or every turn that greets the person would match.
    unnamed = _as_first_person(query, named)
    words, exact = _content(unnamed)
    if not words:
        unnamed = query
        words, exact = _content(query)
    symbols: list[str] = []
    if not words:
        words, exact, symbols = _everything(query)
    period = find_period(query, today)
    dated = set(_everything(query[period.start : period.end])[0]) if period else set()
    if dated.issuperset(words):
        dated = set()
    return ParsedQuery(
        words=tuple(dict.fromkeys([*words, *(form[1:] for form in (*exact, *symbols))])),
        terms=tuple(dict.fromkeys([*tokenizer.stems([word for word in words if word not in dated]), *symbols])),
        extras=tuple(dict.fromkeys([*exact, *tokenizer.stems([word for word in words if word in dated])])),
        meaning=unnamed,
        people=people,
        name_words=tuple(dict.fromkeys(word for a, b in named for word in _everything(query[a:b])[0][:1])),
        personal=bool(named or about_owner),
        period=period,
        intents=frozenset(intent for intent, pattern in _INTENTS.items() if pattern.search(query)),
        lookup=len(query.split()) <= _LOOKUP_WORDS and not (" " in query and _QUESTION.search(query)),
    )


def _as_first_person(query: str, names: Sequence[tuple[int, int]]) -> str:
    """People speak of themselves as "I", so that is what a query about them should resemble."""
    pieces, position = [], 0
    for start, end in names:
        if start >= position:
            possessive = _POSSESSIVE.match(query, end)
            pieces += [query[position:start], " my " if possessive else " I "]
            position = possessive.end() if possessive else end
    return " ".join("".join([*pieces, query[position:]]).split())


def _content(text: str) -> tuple[list[str], list[str]]:
    """The words that are not stop words, and the exact forms worth having."""
    words: list[str] = []
    exact: list[str] = []
    shouted = text.isupper() and " " in text
    for piece in map(tokenizer.analyse, text.split()):
        own = [word for word in piece.words if word not in tokenizer.STOP_WORDS]
        words += own
        for form in piece.exact:
            if not shouted if form[0] == "^" else own and not form.endswith("'s"):
                exact.append(form)
    return words, exact


def _everything(text: str) -> tuple[list[str], list[str], list[str]]:
    """All words and exact forms; and symbols, if there are no words."""
    pieces = [tokenizer.analyse(piece) for piece in text.split()]
    words = [word for piece in pieces for word in piece.words]
    symbols = [] if words else [symbol for piece in pieces for symbol in piece.symbols]
    return words, [form for piece in pieces for form in piece.exact], symbols
