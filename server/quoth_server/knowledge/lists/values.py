"""Count members of which each value is one thing, such as hobbies or languages."""

import re
from collections.abc import Collection, Sequence

from quoth_server.index import claim_index, tokenizer
from quoth_server.knowledge.lists.members import Member, Tally
from quoth_server.knowledge.rules.grammar import get_pattern

_VALUE_CHARACTERS_READ = 200
_EMPTY_TERMS = frozenset(tokenizer.stems("play go going doing".split()))
_MAY_BE_SEVERAL = re.compile(r",|;|\b(?:and|or)\b")


def terms_of(member: Member) -> frozenset[str]:
    """Return the terms by which two wordings are one member, as "guitar" and "playing the guitar" are."""
    key = claim_index.match_key(member.claim.value[:_VALUE_CHARACTERS_READ])
    symbols = {word for word in key.split() if word.endswith(("+", "#")) or len(word) == 1}  # "C++" is not "C#".
    return frozenset(tokenizer.content_stems(key)).union(symbols) - _EMPTY_TERMS or frozenset([key])


def without_repeats(members: Sequence[Member]) -> list[Member]:
    """Return one member for each thing: the wording that was last stated or ended."""

    def last_news(member: Member) -> int:
        return member.fact.end if member.ended and member.fact.end is not None else member.fact.claims[-1].by

    latest = {terms_of(member): member for member in sorted(members, key=last_news)}
    kept = {id(member) for member in latest.values()}
    return [member for member in members if id(member) in kept]


def has_word_of(member: Member, words: Collection[str]) -> bool:
    """Return whether a member's value ends with one of some words, so that it is such a thing."""
    value = f" {claim_index.match_key(member.claim.value)}"
    is_about_it = value.split()[0] in ("watching", "following", "collecting", "building", "making", "fantasy")
    return not is_about_it and any(value.endswith((f" {word}", f" {word}s")) for word in words)


def is_mere_taste(member: Member) -> bool:
    """Return whether a member is a dislike, or a liking for anything but an activity, such as a food or a band."""
    claim = member.claim
    if claim.predicate == "likes":
        return not get_pattern("{liked_activity}").match(claim.value[:_VALUE_CHARACTERS_READ].lower())
    return claim.predicate == "dislikes"


def count_distinct(members: Sequence[Member]) -> int:
    """Return how many members are not just a vaguer wording of another, as "running" may be of "trail running"."""
    term_sets = set(map(terms_of, members))
    return sum(not any(terms < other for other in term_sets) for terms in term_sets)


def tally_values(members: Sequence[Member]) -> Tally:
    """Count members, unless one of them may be several, as "French and German" is and "rock and roll" is not."""
    is_unclear = any(_MAY_BE_SEVERAL.search(member.claim.value) for member in members)
    return Tally(members, 0 if is_unclear else count_distinct(members))
