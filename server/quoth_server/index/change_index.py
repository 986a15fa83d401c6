"""A scope's claims of the action `CHANGE`, filed so that those which bear on a fact are quick to find."""

import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from quoth_server.domain.claims import Claim, FactKind
from quoth_server.index import tokenizer

ANYONE = ""
"""Stands for the subject where the changes of all speakers are filed together."""

_MAX_NAME_CHARACTERS = 30  # A longer value is a phrase, whose words name nothing by themselves.
_OF_SPEAKER_ALONE = re.compile(r"\b(?:i|my|me)\b", re.IGNORECASE)


class Shelf(NamedTuple):
    """A place where changes are filed: by their matter, or else by a stem of their sentence."""

    subject_key: str
    relation: str
    """The changes' predicate, which says whether they are about the subject or a relative."""
    matter: str = ""
    term: str = ""


class _Timeline(NamedTuple):
    """The changes of a shelf in the order in which they were said, with their times and confidences."""

    changes: list[Claim]
    said: NDArray[np.int64]
    confidences: NDArray[np.float32]


class ChangeIndex:
    """A scope's changes, and the values that they may name."""

    def __init__(self) -> None:
        self._filed_with: dict[int, tuple[str, Claim | None]] = {}  # What `add` was given with each change.
        self._by_shelf: dict[Shelf, dict[int, Claim]] = {}
        self._timelines: dict[Shelf, _Timeline] = {}  # Each is made when it is first read.
        self._stated: dict[tuple[str, str], dict[int, Claim]] = {}  # By a subject key and a stem.

    def __bool__(self) -> bool:
        return bool(self._filed_with)

    def add(self, change: Claim, subject_key: str, question: Claim | None) -> None:
        """File a change under its subject, by its own words and by those of any question that it answers."""
        self._filed_with[change.seq] = (subject_key, question)
        for shelf in _shelves_of(change, subject_key, question):
            self._by_shelf.setdefault(shelf, {})[change.seq] = change
            self._timelines.pop(shelf, None)

    def discard(self, change: Claim) -> None:
        """Remove a change if it is here, and leave none of its words behind."""
        if change.seq not in self._filed_with:
            return
        for shelf in _shelves_of(change, *self._filed_with.pop(change.seq)):
            remove_nested(self._by_shelf, shelf, change.seq)
            self._timelines.pop(shelf, None)

    def surest(self, shelf: Shelf, start: int, end: int | None, count: int) -> list[tuple[int, Claim]]:
        """Return the surest few of a shelf's changes that were said from `start` to `end`, both included.

        Each comes with its place among all of those, counted from 1.
        """
        if shelf not in self._by_shelf:
            return []
        changes, said, confidences = self._timelines.get(shelf) or self._make_timeline(shelf)
        first = int(said.searchsorted(start))
        last = len(changes) if end is None else int(said.searchsorted(end, "right"))
        places: Iterable[int] = range(last - first)
        if last - first > count:
            places = np.argpartition(-confidences[first:last], count)[:count].tolist()
        return [(place + 1, changes[first + place]) for place in places]

    def add_stated(self, claim: Claim, subject_key: str) -> None:
        """File a claim that a change may name, by the words of its value."""
        for term in _value_terms_of(claim):
            self._stated.setdefault((subject_key, term), {})[claim.seq] = claim

    def remove_stated(self, claim: Claim, subject_key: str) -> None:
        """Undo `add_stated`."""
        for term in _value_terms_of(claim):
            remove_nested(self._stated, (subject_key, term), claim.seq)

    def stated_with(self, subject_keys: Iterable[str], term: str) -> Iterator[Claim]:
        """Yield the claims of some subjects whose values have a stem."""
        for subject_key in subject_keys:
            yield from self._stated.get((subject_key, term), {}).values()

    def _make_timeline(self, shelf: Shelf) -> _Timeline:
        changes = sorted(self._by_shelf[shelf].values(), key=lambda change: (change.said, change.turn, change.start))
        self._timelines[shelf] = _Timeline(
            changes,
            np.array([change.said for change in changes], np.int64),
            np.array([change.confidence for change in changes], np.float32),
        )
        return self._timelines[shelf]


def remove_nested(outer: dict[Any, dict[Any, Any]], outer_key: object, inner_key: object) -> None:
    """Delete an entry from a dict of dicts, and the inner dict too if that leaves it empty."""
    del outer[outer_key][inner_key]
    if not outer[outer_key]:
        del outer[outer_key]


def _shelves_of(change: Claim, subject_key: str, question: Claim | None) -> set[Shelf]:
    """Return where a change is filed. One that may replace another's choice or task is also filed under `ANYONE`."""
    shelves = {Shelf(subject_key, change.predicate, matter=matter) for matter in change.topics}
    if question and change.start == 0:
        shelves.update(Shelf(subject_key, change.predicate, matter=matter) for matter in question.topics)
        shelves.update(
            Shelf(subject_key, change.predicate, term=term) for term in tokenizer.content_stems(question.value)
        )
    is_for_group = change.kind is FactKind.COMMITMENT or not (change.subject or _OF_SPEAKER_ALONE.search(change.value))
    for term in tokenizer.content_stems(change.value):
        shelves.add(Shelf(subject_key, change.predicate, term=term))
        if is_for_group:
            shelves.add(Shelf(ANYONE, change.predicate, term=term))
    return shelves


def _value_terms_of(claim: Claim) -> set[str]:
    is_phrase = claim.kind is FactKind.EPISODE or len(claim.value) > _MAX_NAME_CHARACTERS
    return set() if is_phrase else set(tokenizer.content_stems(claim.value))
