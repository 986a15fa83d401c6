"""Features that say under what a word stands: whose clause it is in, and whether that is denied, unreal or asked.

"I quit", "he quit" and "I nearly quit" share their words and nearly their vector. These features tell them apart.
"""

import functools
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path

from quoth_server.index import tokenizer

NAME_MARK = "xname"
"""What stands in a sentence for the value of the fact that it is judged against."""

_TOKEN = re.compile(r"[^\W_]+|[,;:.!?—–]| - ")
_APOSTROPHES = str.maketrans("", "", "'’")
_CLAUSE_OPENERS = frozenset(("but", "so", "because", "since", "though", "although"))
_QUESTION_OPENERS = frozenset(
    "how what why when where which who should can could would do does did is are has have".split()
)
_MAX_PHRASE_WORDS = 3
_OWN_WORDS = ("i", "im", "ive", "me", "we", "weve", "us", "my", "our")
_MOODS = ("plain", "denied", "unreal", "asked")
_PLAIN_SIGNS = ("<plain over>", "<denied over>")  # As in "no longer" and "not any more".


def scoped_features(sentence: str) -> set[str]:
    """Return a sentence's stems and classes of cue, each with the scope in which it stands."""
    features = set()
    person = "nobody"
    scope_classes, cue_classes = _classes("scopes"), _classes("cues")
    for number, clause in enumerate(_split_clauses(sentence)):
        mood = "asked" if clause[0] in _QUESTION_OPENERS and "?" in sentence else "plain"
        if mood == "asked" and not number:  # A later question may follow some news.
            features.add("<asks>")
        cue = ""
        is_after_name = False
        phrases = list(_join_phrases(clause))
        for phrase, stem in zip(phrases, tokenizer.stems(phrases), strict=True):
            scope = scope_classes.get(phrase)
            if scope in ("self", "other"):
                person = scope
            elif scope and mood == "plain":
                mood = scope

            if phrase == NAME_MARK:
                is_after_name = True
                features.add(f"<{mood} {cue} then name>")
            elif word_class := cue_classes.get(phrase):
                cue = word_class
                features.update((f"<{cue}>", f"<{mood} {cue}>", f"<{person} {mood} {cue}>"))
                if is_after_name:
                    features.add(f"<name then {mood} {cue}>")
            if phrase not in tokenizer.STOP_WORDS:
                features.add(f"{'other' if person == 'other' and mood == 'plain' else mood}: {stem}")
    return features


def is_unreal(features: set[str]) -> bool:
    """Return whether a sentence with these features only asks, or has words of ending that are all unreal."""
    moods = {mood for mood in _MOODS for cue in ("ends", "replaces") if f"<{mood} {cue}>" in features}
    if "<asks>" in features and not has_cue(features):
        return True
    return bool(moods) and "plain" not in moods and features.isdisjoint(_PLAIN_SIGNS)


def is_of_others(features: set[str]) -> bool:
    """Return whether a sentence with these features speaks of other people, and not of its speaker."""
    return not features.isdisjoint(_words_for_others()) and features.isdisjoint(_OWN_WORDS)


def has_cue(features: set[str]) -> bool:
    """Return whether a sentence with these features says in so many words that something is ended or replaced."""
    return not features.isdisjoint(("<plain ends>", "<plain replaces>", *_PLAIN_SIGNS))


def cue_classes_in(sentence: str) -> set[str]:
    """Return the classes of a sentence's cues, in whatever scope they stand."""
    cue_classes = _classes("cues")
    return {cue_classes[phrase] for phrase in _join_phrases(_TOKEN.findall(sentence.lower())) if phrase in cue_classes}


def other_stems(sentence: str) -> set[str]:
    """Return the stems of a sentence's words, leaving out cues and the words that are too general to name a thing."""
    phrases = _join_phrases(_TOKEN.findall(sentence.translate(_APOSTROPHES).lower()))
    words = [phrase for phrase in phrases if phrase[0].isalnum() and not _is_listed(phrase)]
    return set(tokenizer.content_stems(" ".join(words))) - general_stems()


def may_be_other_thing(word: str) -> bool:
    """Return whether a word after a name makes it another thing: "tyres" after "Civic", not "allergy" after "egg"."""
    return bool(other_stems(word)) and not word.endswith(("ed", "ly")) and word.lower() not in _classes("after_names")


def _split_clauses(sentence: str) -> Iterator[list[str]]:
    clause: list[str] = []
    for token in _TOKEN.findall(sentence.translate(_APOSTROPHES).lower()):
        if token[0].isalnum() and token not in _CLAUSE_OPENERS:
            clause.append(token)
        elif clause:
            yield clause
            clause = []
    if clause:
        yield clause


def _join_phrases(words: list[str]) -> Iterator[str]:
    """Yield some words, with those that make up a listed phrase joined into one."""
    openers = _phrase_openers()
    position = 0
    while position < len(words):
        length = 1
        if words[position] in openers:
            lengths = range(_MAX_PHRASE_WORDS, 1, -1)
            length = next((count for count in lengths if _is_listed("_".join(words[position : position + count]))), 1)
        yield "_".join(words[position : position + length])
        position += length


def _is_listed(phrase: str) -> bool:
    return phrase in _classes("cues") or phrase in _classes("scopes")


@functools.cache
def general_stems() -> frozenset[str]:
    """Return the stems of the words that are too general to name a value."""
    return frozenset(tokenizer.stems(list(_classes("values"))))


@functools.cache
def _words_for_others() -> frozenset[str]:
    return frozenset(word for word, scope in _classes("scopes").items() if scope == "other")


@functools.cache
def _phrase_openers() -> frozenset[str]:
    return frozenset(phrase.partition("_")[0] for phrase in (*_classes("cues"), *_classes("scopes")) if "_" in phrase)


@functools.cache
def _classes(section: str) -> dict[str, str]:
    """Return the class of each word and phrase in a section of `words.toml`."""
    lists = tomllib.loads(Path(__file__).with_name("words.toml").read_text("utf-8"))[section]
    return {phrase: name for name, phrases in lists.items() for phrase in phrases.split()}
