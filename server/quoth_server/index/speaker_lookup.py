"""Find the speakers that a query names."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from quoth_server.domain.records import Role
from quoth_server.domain.scopes import Speaker, names_of
from quoth_server.index import tokenizer

_WORD = re.compile(r"[^\W_]+")
_ROLE_NAMES = frozenset({*(role.name.lower() for role in Role), "human", "ai", "agent", "bot", "me", "you", "unknown"})
# Also everyday words, so they name someone only with a capital in the middle of a sentence.
_AMBIGUOUS = frozenset(
    "a i an he do so will may mark bill pat sue rob art grace hope rose dawn jack drew chase".split()
)


class Person(NamedTuple):
    name: str
    ids: frozenset[str]


class SpeakerMention(NamedTuple):
    person: Person
    start: int
    end: int


class SpeakerLookup:
    def __init__(self, people: Mapping[str, Sequence[Speaker]], owner: str) -> None:
        self.owner: Person | None = None
        self.size = 0
        """How many people have a name of their own, rather than a role's."""
        self._by_words: dict[tuple[str, ...], list[Person]] = {}
        self._longest = 0
        self._unspaced: list[tuple[str, Person]] = []
        for speaker_id, ids in people.items():
            person = Person(ids[0].name or speaker_id, frozenset(speaker.id for speaker in ids))
            if speaker_id == owner:
                self.owner = person
            proper = [name for name in names_of(ids) if _WORD.search(name) and name.casefold() not in _ROLE_NAMES]
            self.size += bool(proper)
            for name in proper:
                self._add(name, person)

    def knows(self, word: str) -> bool:
        """Whether a folded word is a speaker's name or first name."""
        return (word,) in self._by_words

    def mentions(self, query: str) -> Iterator[SpeakerMention]:
        found = list(_WORD.finditer(query))
        words = [tokenizer.fold(match[0]) for match in found]
        for place, word in enumerate(words):
            # Only the longest name, since "Ann Lee" does not name Ann Ng.
            ends = range(min(place + self._longest, len(words)), place, -1)
            end = next((end for end in ends if tuple(words[place:end]) in self._by_words), place)
            everyday = end == place + 1 and word in _AMBIGUOUS and not (place and found[place][0].istitle())
            for person in () if everyday else self._by_words.get(tuple(words[place:end]), ()):
                yield SpeakerMention(person, found[place].start(), found[end - 1].end())
        for spelling, person in self._unspaced:
            if (start := query.find(spelling)) >= 0:
                yield SpeakerMention(person, start, start + len(spelling))

    def _add(self, name: str, person: Person) -> None:
        words = _WORD.findall(tokenizer.fold(name)) or [name]
        if len(name) > 1 and tokenizer.is_unspaced(name):
            self._unspaced.append((name, person))
            return
        self._by_words.setdefault(tuple(words), []).append(person)
        self._longest = max(self._longest, len(words))
        if len(words) > 1 and len(words[0]) > 2 and name.istitle() and name.split()[0].isalpha():
            self._by_words.setdefault((words[0],), []).append(person)  # A first name.
