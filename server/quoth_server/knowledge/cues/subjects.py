"""Whom a change may be about, besides its speaker.

The classifiers know only changes in the first person. "Daniel eats fish again" is put to them as "I eats fish again".
"""

import calendar
import itertools
import re

import regex

from quoth_server.index import tokenizer
from quoth_server.knowledge import value_types
from quoth_server.knowledge.value_types.words import is_common_word

OWN = "own"
"""The predicate of a change that is about its subject. That of a change about a relative names the relation."""

_NAMES_OF_TIMES = frozenset((*calendar.month_name, *calendar.day_name))
_WORDS_BY_RELATION = {
    "partner": "wife|husband|partner|girlfriend|boyfriend|fianc[eé]e?",
    "mother": "mother|mom|mum|mam",
    "father": "father|dad",
    "parents": "parents",
    "sister": "sister",
    "brother": "brother",
    "son": "son",
    "daughter": "daughter",
    "child": "child|kid",
    "grandmother": "grandmother|grandma|granny|nan",
    "grandfather": "grandfather|grandpa|grandad",
    "granddaughter": "granddaughter",
    "grandson": "grandson",
    "aunt": "aunt|auntie",
    "uncle": "uncle",
    "niece": "niece",
    "nephew": "nephew",
    "cousin": "cousin",
}
_RELATIONS = "|".join(f"(?P<{relation}>{words})" for relation, words in _WORDS_BY_RELATION.items())
_RELATIVE = re.compile(rf"(?:\b(?:my|our) |^)(?:{_RELATIONS})\b", re.IGNORECASE)
_ANOTHER_PERSON = re.compile(
    rf"\b(?:s?he|(?:your|ur) (?:\w+ )?(?:{_RELATIONS}|friend|mate|boss|colleague|neighbou?r|ex)s?)\b", re.IGNORECASE
)
_NAME = regex.compile(r"(?<![\w'’])\p{Lu}\p{L}+(?: \p{Lu}\p{Ll}+){0,2}(?=['’]s | \p{Ll})")
_LEADS_TO_THING = re.compile(r"\b(?:in|at|on|from|the|an?|my|our) $")
_MAX_OTHERS = 2
_PRONOUN = re.compile(r"\b(?:i['’]m|i['’]ve|i|my|me|s?he['’]s|s?he|his|her|him)\b", re.IGNORECASE)
_SWAPPED_PRONOUNS = {
    "i'm": "someone is",
    "i've": "someone has",
    "i": "someone",
    "my": "someone's",
    "me": "someone",
    "he's": "I'm",
    "she's": "I'm",
    "he": "I",
    "she": "I",
    "his": "my",
    "her": "my",
    "him": "me",
}
_CONTRACTED_VERB = re.compile(r" (?:an?|not|no|now|back|off|been|\w+(?:ed|ing|en)|got|quit|left|sold|gone|done)\b")


def split_predicate(predicate: str) -> tuple[str, str]:
    """Return the relation in a predicate such as `father_works_at`, or else `OWN`, and the rest of the predicate."""
    relation, _, rest = predicate.partition("_")
    return (relation, rest) if rest and relation in _WORDS_BY_RELATION else (OWN, predicate)


def find_others(sentence: str) -> list[tuple[str, str]]:
    """Return the first few others whom a sentence may be about, each as a change's subject and predicate."""
    others = [("", str(match.lastgroup)) for match in _RELATIVE.finditer(sentence)]
    for match in _NAME.finditer(sentence):
        name = " ".join(itertools.dropwhile(_is_ordinary_word, match[0].split()))  # As in "Apparently Daniel".
        if name and not _LEADS_TO_THING.search(sentence, 0, match.start()) and not is_time(name):
            others.append((name, OWN))
    first_word = sentence.partition(" ")[0].removesuffix("'s")
    if first_word.islower() and value_types.is_given_name(first_word) and not is_common_word(first_word):
        others.append((first_word, OWN))
    return list(dict.fromkeys(others))[:_MAX_OTHERS]


def mentions_another_person(sentence: str) -> bool:
    """Return whether a sentence has "he" or "she", a relative or a friend of the listener's, or a given name."""
    names = (name.split()[0] for name, relation in find_others(sentence) if relation == OWN)
    return bool(_ANOTHER_PERSON.search(sentence)) or any(map(value_types.is_given_name, names))


def after_other_person(sentence: str) -> str:
    """Return the rest of a sentence that opens with a relative or a given name, and otherwise nothing."""
    if relative := _RELATIVE.match(sentence):
        return sentence[relative.end() :]
    name = _NAME.match(sentence)
    first_word = name[0].split()[0] if name else ""
    is_person = value_types.is_given_name(first_word) and not is_common_word(first_word.lower())
    return sentence[len(first_word) :] if is_person else ""


def in_first_person(sentence: str, subject: str, relation: str) -> str:
    """Return a sentence as a named subject, or the speaker's relative, might have said it."""
    if relation != OWN:
        mention = next((match for match in _RELATIVE.finditer(sentence) if match.lastgroup == relation), None)
    else:
        mention = re.search(rf"\b{re.escape(subject)}\b", sentence, re.IGNORECASE) if subject else None
    if not mention:
        return sentence

    pronoun = "I"
    rest = sentence[mention.end() :]
    if rest.startswith(("'s ", "’s ")):
        rest = rest[2:]
        pronoun = "I've" if _CONTRACTED_VERB.match(rest) else "my"
    return f"{_swap_pronouns(sentence[: mention.start()])}{pronoun}{_swap_pronouns(rest)}"


def _swap_pronouns(text: str) -> str:
    return _PRONOUN.sub(lambda match: _SWAPPED_PRONOUNS.get(match[0].lower().replace("’", "'"), match[0]), text)


def is_time(name: str) -> bool:
    """Return whether a name is that of a month or a weekday."""
    return name in _NAMES_OF_TIMES


def _is_ordinary_word(word: str) -> bool:
    key = word.lower()
    return key in tokenizer.STOP_WORDS or (is_common_word(key) and not value_types.is_given_name(word))
