"""Finding the speakers that a query names."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from quoth_server.domain.records import Role
from quoth_server.domain.scopes import Speaker, all_names
from quoth_server.index import tokenizer

_WORD = re.compile(r"[^\W_]+")
_ROLE_NAMES = frozenset({*(role.name.lower() for role in Role), "human", "ai", "agent", "bot", "me", "you", "unknown"})
# These are also everyday words, so they name someone only when capitalised after the query's first word.
_AMBIGUOUS_NAMES = frozenset(
    "a i an he do so will may mark bill pat sue rob art grace hope rose dawn jack drew chase".split()
)
_MIN_FIRST_NAME_LETTERS = 3


class Person(NamedTuple):
    """Someone who speaks in a scope, with all the speaker ids that have been merged into theirs."""

    name: str
    ids: frozenset[str]


class SpeakerMention(NamedTuple):
    """A person that a query names, and the code points of the name in the query."""

    person: Person
    start: int
    end: int


class SpeakerLookup:
    """A scope's people by their ids, names, first names and aliases."""

    def __init__(self, people: Mapping[str, Sequence[Speaker]], owner: str) -> None:
        """Index the result of `SpeakerMap.people`. `owner` is the speaker id of the scope's owner, or empty."""
        self.owner: Person | None = None
        self.named_count = 0
        """How many people have a name of their own, rather than only a role's such as "user"."""
        self._people_by_name: dict[tuple[str, ...], list[Person]] = {}  # A name is its folded words.
        self._max_name_words = 0
        self._unspaced_names: list[tuple[str, Person]] = []  # In scripts without spaces, such as Chinese.

        for speaker_id, speakers in people.items():
            person = Person(speakers[0].name or speaker_id, frozenset(speaker.id for speaker in speakers))
            if speaker_id == owner:
                self.owner = person
            names = [name for name in all_names(speakers) if _WORD.search(name) and name.casefold() not in _ROLE_NAMES]
            if names:
                self.named_count += 1
            for name in names:
                self._add(name, person)

    def is_name(self, word: str) -> bool:
        """Return whether a folded word is a speaker's name or first name."""
        return (word,) in self._people_by_name

    def find_mentions(self, query: str) -> Iterator[SpeakerMention]:
        """Yield a mention for each person that a query names. A name that several people share mentions them all."""
        matches = list(_WORD.finditer(query))
        words = [tokenizer.fold(match[0]) for match in matches]
        for position, match in enumerate(matches):
            name = self._longest_name_at(words, position)
            if not name:
                continue
            is_ambiguous = len(name) == 1 and name[0] in _AMBIGUOUS_NAMES
            if is_ambiguous and not (position > 0 and match[0].istitle()):
                continue
            for person in self._people_by_name[name]:
                yield SpeakerMention(person, match.start(), matches[position + len(name) - 1].end())

        for spelling, person in self._unspaced_names:
            start = query.find(spelling)
            if start >= 0:
                yield SpeakerMention(person, start, start + len(spelling))

    def _longest_name_at(self, words: Sequence[str], start: int) -> tuple[str, ...]:
        """Return the longest known name that begins at a word, or none. So "Ann Lee" does not also name Ann Ng."""
        for end in range(min(start + self._max_name_words, len(words)), start, -1):
            name = tuple(words[start:end])
            if name in self._people_by_name:
                return name
        return ()

    def _add(self, name: str, person: Person) -> None:
        if len(name) > 1 and tokenizer.is_unspaced(name):
            self._unspaced_names.append((name, person))
            return

        words = _WORD.findall(tokenizer.fold(name)) or [name]
        self._people_by_name.setdefault(tuple(words), []).append(person)
        self._max_name_words = max(self._max_name_words, len(words))

        is_full_name = len(words) > 1 and name.istitle() and name.split()[0].isalpha()
        if is_full_name and len(words[0]) >= _MIN_FIRST_NAME_LETTERS:
            self._people_by_name.setdefault((words[0],), []).append(person)
