"""What each classifier of facts sees of a text, besides its vector."""

import re
from collections.abc import Callable, Collection, Sequence
from enum import StrEnum
from itertools import pairwise
from typing import NamedTuple

from quoth_server.classifiers.text_classifier import wording_features
from quoth_server.domain.claims import FactKind, Statement
from quoth_server.index import tokenizer
from quoth_server.knowledge import value_types
from quoth_server.knowledge.cues.matters import matter_of, plain_predicate
from quoth_server.knowledge.cues.scopes import NAME_MARK, general_stems, may_be_other_thing, scoped_features
from quoth_server.knowledge.cues.subjects import is_time
from quoth_server.knowledge.value_types.words import is_brand

MAX_SENTENCE_CHARACTERS = 400

WordingOf = Callable[[str], set[str]]
"""`wording_features`, or a cache of it."""

_WORD = re.compile(r"[^\W_]+")
_DESTINATION = re.compile(r"\b(?:to|into|onto|for|in) (?:the )?([^\W\d]+)(?: ([^\W\d]+))?", re.IGNORECASE)
_MAX_DESTINATIONS = 3
_PART_MARK = "xpart"
_REPEATED_MARKS = re.compile(rf"(?:{_PART_MARK} )*{NAME_MARK}(?: (?:{NAME_MARK}|{_PART_MARK}))*")
_DESCRIBED = re.compile(rf"\b(?:the|my|our) {NAME_MARK}(?:['’]s(?: old| new)?)? ([a-z]+)", re.IGNORECASE)
_WINDOW_WORDS = 3
_MIN_SHARED_LETTERS = 5  # "Vegan" and "veganism" have different stems.


class Naming(StrEnum):
    """How far later words name a fact's value."""

    NAMED = "named"
    PARTLY = "partly named"
    """They have other words of the value than those that pick it out."""
    UNNAMED = "unnamed"


class ValueTerms(NamedTuple):
    """The stems by which later words can refer to a fact's value."""

    names: frozenset[str]
    """Those that pick it out: its capitalised words and numbers if it has any, and otherwise all but the general."""
    parts: frozenset[str]
    """The others, such as "jobs" in "use Dramatiq for jobs"."""


def value_terms(values: Collection[str]) -> ValueTerms:
    """Return the terms of a value, or of several that stand for one thing, such as "a cat" and "Miso"."""
    names: set[str] = set()
    terms: set[str] = set()
    for value in values:
        stems = tokenizer.content_stems(value[:MAX_SENTENCE_CHARACTERS])
        words = _WORD.findall(value[:MAX_SENTENCE_CHARACTERS])
        if len(words) > _WINDOW_WORDS:  # A phrase may have a capital only because it begins a sentence.
            words = words[1:]
        marked_words = " ".join(word for word in words if word != word.lower() or word[0].isdigit())
        names.update(tokenizer.content_stems(marked_words) or set(stems) - general_stems() or stems)
        terms.update(stems)
    return ValueTerms(frozenset(names), frozenset(terms - names))


def literal_features(sentences: Sequence[str], position: int, wording_of: WordingOf = wording_features) -> set[str]:
    """Return the features of one sentence of a message: its own wording, its neighbours' and that of the two ends."""
    features = set(wording_of(sentences[position]))
    before = {*sentences[: min(position, 2)], *sentences[max(position - 1, 0) : position]}
    after = {*sentences[position + 1 : position + 2], *sentences[position + 1 :][-2:]}
    for side, others in (("before", before), ("after", after)):
        features.add(f"<{side} {min(len(others), 2)}>")
        for other in others:
            features.update(f"{side} {feature}" for feature in wording_of(other) if feature[0] != "-")
    return features


def change_features(sentence: str, wording_of: WordingOf = wording_features) -> set[str]:
    """Return the features of a sentence that may be a change: its wording, and what sort of thing it leads to."""
    sentence = sentence[:MAX_SENTENCE_CHARACTERS]
    features = wording_of(sentence) | scoped_features(sentence)
    for destination in list(_DESTINATION.finditer(sentence))[:_MAX_DESTINATIONS]:
        if sort := _sort_of(destination[1], destination[2]):
            features.add(f"<{destination[0].split()[0].lower()} {sort}>")
    return features


def leads_to_brand(features: set[str]) -> bool:
    """Return whether a sentence with these features tells of a move to a product or a firm, and to no place."""
    return "<to brand>" in features and features.isdisjoint(("<to place>", "<in place>"))


def names_product(text: str) -> bool:
    """Return whether a text has the capitalised name of a known product or firm."""
    return any(word[0].isupper() and is_brand(word.lower()) for word in _WORD.findall(text[:MAX_SENTENCE_CHARACTERS]))


def ending_features(sentence: str, predicate: str, terms: ValueTerms) -> tuple[set[str], Naming]:
    """Return the features of a change beside one fact, and how far the change names the fact's value.

    The value's words are replaced by marks, so that "left Fenwick" teaches as much as "left Orbis".
    """
    masked = _REPEATED_MARKS.sub(NAME_MARK, _WORD.sub(lambda word: _mask(word[0], terms), sentence))
    naming = Naming.NAMED if NAME_MARK in masked else Naming.PARTLY if _PART_MARK in masked else Naming.UNNAMED

    features = change_features(masked)
    predicate = plain_predicate(predicate)
    features.update((f"<{naming}>", f"<{naming} {predicate}>", f"<{naming} {matter_of(predicate)}>", f"<{predicate}>"))
    words = _WORD.findall(masked.lower())
    for position, word in enumerate(words):
        if word == NAME_MARK:
            features.update(f"leads {other}" for other in words[max(position - _WINDOW_WORDS, 0) : position])
            features.update(f"follows {other}" for other in words[position + 1 : position + 1 + _WINDOW_WORDS])
    if any(word != word.lower() and len(word) > 1 for _, word in pairwise(_WORD.findall(masked))):
        features.add(f"<{naming} with another name>")
    described = _DESCRIBED.search(masked)
    if described and may_be_other_thing(described[1]):
        features.add("<name describes>")
    stems = set(tokenizer.content_stems(sentence))
    features.add(
        f"<{predicate} {_describe_share(terms.names, stems)} names {_describe_share(terms.parts, stems)} parts>"
    )
    return features, naming


def _describe_share(terms: frozenset[str], stems: set[str]) -> str:
    """Return in a word how many of some terms are among a sentence's stems."""
    missing = len(terms - stems)
    if missing == len(terms):
        return "no"
    return "all" if not missing else "most" if missing * 2 <= len(terms) else "few"


def _mask(word: str, terms: ValueTerms) -> str:
    for stem in tokenizer.content_stems(word):
        if stem in terms.names:
            return NAME_MARK
        if stem in terms.parts:
            return _PART_MARK
        if any(_begin_alike(name, stem) for name in terms.names):
            return _PART_MARK
    return word


def _begin_alike(first: str, second: str) -> bool:
    return min(len(first), len(second)) >= _MIN_SHARED_LETTERS and (
        first.startswith(second) or second.startswith(first)
    )


def _sort_of(first_word: str, second_word: str | None) -> str:
    """Return "time", "place" or "brand" if one or two words are a known one, and otherwise nothing."""
    if first_word.lower() in tokenizer.STOP_WORDS:
        return ""
    if is_time(first_word.title()):
        return "time"
    if second_word and second_word.istitle() and _is_place(f"{first_word} {second_word}"):
        return "place"
    if _is_place(first_word):
        return "place"
    return "brand" if is_brand(first_word.lower()) else ""


def _is_place(name: str) -> bool:
    move = Statement(FactKind.PROFILE, "", "lives_in", name, 0, len(name), event=True)
    return value_types.check_type(move, name) == move
