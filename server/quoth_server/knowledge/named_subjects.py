"""Find the subjects whom a query calls by a short form of their name."""

from collections.abc import Collection, Iterator
from typing import NamedTuple
from weakref import WeakKeyDictionary

from quoth_server.domain.claims import Claim, FactKind
from quoth_server.index import short_names, tokenizer
from quoth_server.index.claim_index import ClaimIndex, SubjectResolver, match_key
from quoth_server.index.short_names import Form

_NEVER_NAMES = tokenizer.STOP_WORDS - {"will"}


class _NameWords(NamedTuple):
    """The words of a scope's full names, with the resolver and the filing keys that they were read from."""

    subjects: SubjectResolver
    keys: list[str]
    keys_by_word: dict[str, list[str]]


_NAME_WORDS: WeakKeyDictionary[ClaimIndex, _NameWords] = WeakKeyDictionary()


def find_by_short_name(index: ClaimIndex, subjects: SubjectResolver, query: str) -> set[str]:
    """Return the canonical keys of everyone whom a first name, a surname or another short form in a query can mean."""
    by_form = _subjects_by_form(index, subjects, short_names.form_of(query))
    if not by_form:
        return set()
    uses = short_names.find_uses(query, by_form)
    forms = {use.form for use in uses if short_names.reads_as_name(query, use)}
    return {subject for form in forms for subject in by_form[form]}


def find_called(index: ClaimIndex, subjects: SubjectResolver, name: str) -> set[str]:
    """Return the canonical keys of everyone who has this name, whole or as a short form."""
    form = short_names.without_titles(short_names.form_of(name))
    return {subjects.canonical_key(match_key(name)), *_subjects_by_form(index, subjects, form).get(form, ())}


def _subjects_by_form(index: ClaimIndex, subjects: SubjectResolver, words: Collection[str]) -> dict[Form, set[str]]:
    """Return the subjects whose full names have any of some words, by each form of those names."""
    wanted = set(words) - _NEVER_NAMES
    by_form: dict[Form, set[str]] = {}
    for subject, name in _full_names(index, subjects, wanted):
        if forms := short_names.short_forms(name):
            for form in (*forms, short_names.form_of(name)):
                by_form.setdefault(form, set()).add(subject)
    return by_form


def _full_names(index: ClaimIndex, subjects: SubjectResolver, words: set[str]) -> Iterator[tuple[str, str]]:
    """Yield the canonical key and the written name of each person whose name has one of some words."""
    keys_by_word = _get_keys_by_word(index, subjects)
    for key in {key for word in words for key in keys_by_word.get(word, ())}:
        samples = [next(iter(next(iter(by_value.values())).values())) for by_value in index.by_subject[key].values()]
        if any(map(_is_of_person, samples)):
            name = subjects.display_name(samples[0].subject or subjects.speaker_id(samples[0]))
            yield subjects.canonical_key(key), name


def _get_keys_by_word(index: ClaimIndex, subjects: SubjectResolver) -> dict[str, list[str]]:
    """Return the filing keys of the subjects that have a full name, by each word of it. They are cached."""
    keys = list(index.by_subject)
    cached = _NAME_WORDS.get(index)
    if cached and cached.subjects is subjects and cached.keys == keys:
        return cached.keys_by_word

    keys_by_word: dict[str, list[str]] = {}
    for key in keys:
        name = subjects.canonical_key(key)
        if " " in name and not name[-1].isdigit():
            for word in short_names.form_of(name):
                keys_by_word.setdefault(word, []).append(key)
    _NAME_WORDS[index] = _NameWords(subjects, keys, keys_by_word)
    return keys_by_word


def _is_of_person(claim: Claim) -> bool:
    """Return whether a claim shows that its subject is a person. "Lisbon" is not short for "Lisbon Office"."""
    return not claim.subject or claim.kind in (FactKind.PROFILE, FactKind.COMMITMENT) or claim.predicate == "visited"
