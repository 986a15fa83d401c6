"""Count pets and relatives, who are told both by number and by name: "two cats", "Miso" and "Tofu" are two."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from quoth_server.domain.claims import Claim
from quoth_server.knowledge.calculations import NUMBER_WORDS
from quoth_server.knowledge.lists.kinds import GROUP_BY_WORD, ListKind
from quoth_server.knowledge.lists.members import Member, Tally, share_a_sentence
from quoth_server.knowledge.lists.values import count_distinct
from quoth_server.knowledge.value_types.tables import name_key
from quoth_server.knowledge.value_types.words import may_be_short_for

_VALUE_CHARACTERS_READ = 200
_PART_SEPARATOR = re.compile(r",|\band\b|&")
_NOT_A_NUMBER_OF_HEADS = re.compile(r"\b\w+[ -](?:year|month|week)s?[ -]old\b|\b(?:named|called|aged?)\b.*")
_WORD = re.compile(r"[^\W_]+")
_OTHER_NUMBERS = {"no": 0, "couple": 2, "pair": 2, "both": 2, "twins": 2, "triplets": 3, "few": 2, "several": 2}
_AGES = (
    {"twin": "twin"}
    | dict.fromkeys(("older", "elder", "big"), "older")
    | dict.fromkeys(("younger", "little"), "younger")
)
_MAX_DIGITS = 4
_ANY_GROUP = ""


class _Heads(NamedTuple):
    """Some pets or relatives that a value tells of."""

    group: str
    word: str
    """What they are called, such as "beagle" in the group of dogs."""
    age: str
    """Whether they are said to be older, younger or a twin. Nobody has two of these."""
    number: int
    is_total: bool
    """It has a number, as "two cats" has. "A cat" may be one of several."""


def tally_heads(kind: ListKind, members: Sequence[Member], losses: Sequence[Claim]) -> Tally:
    """Count the pets or relatives of a list. `losses` are the denials and endings of its predicates' values.

    A description such as "two cats" is left out of the list if names account for it.
    """
    numbers = [member for member in members if _is_number(member.claim)]
    names = [member for member in members if not _is_number(member.claim)]

    totals: dict[tuple[str, str], tuple[_Heads, Member]] = {}  # By word and age.
    for member in sorted(numbers, key=lambda member: member.claim.by):
        for heads in _read_heads(kind, member.claim):
            earlier = totals.get((heads.word, heads.age))
            if earlier is None or heads.is_total or earlier[0].number <= 1:
                totals[heads.word, heads.age] = (heads, member)
    shown = {id(member): member for heads, member in totals.values() if heads.number}

    names_by_group: dict[str, list[Member]] = {}
    for member in names:
        group = _group_of_name(kind, member, numbers)
        if group in kind.groups or (group == _ANY_GROUP and kind.wholes):
            names_by_group.setdefault(group, []).append(member)
            shown[id(member)] = member

    def most_told(group: str) -> int:
        by_age: dict[str, int] = {}
        for heads, _ in totals.values():
            if heads.group == group:
                by_age[heads.age] = max(heads.number, by_age.get(heads.age, 0))
        of_any_age = by_age.pop("", 0)
        return max(of_any_age, sum(by_age.values()))

    named_counts = {group: _count_names(names_by_group.get(group, [])) for group in kind.groups}
    by_groups = sum(max(most_told(group), named_counts[group]) for group in kind.groups)
    by_names = _count_names([member for group in names_by_group.values() for member in group])
    fewest = max(by_groups, by_names, most_told(_ANY_GROUP))
    shown_names = [member for member in names if id(member) in shown]

    def is_told_by_names(member: Member) -> bool:
        if by_names == fewest or _is_named_in_its_sentence(kind, member, numbers, shown_names):
            return True
        groups = {heads.group for heads in _read_heads(kind, member.claim)}
        return _ANY_GROUP not in groups and all(named_counts.get(group, 0) >= most_told(group) for group in groups)

    listed = []
    for member in (member for member in members if id(member) in shown):
        if member.doubtful or _may_be_lost(kind, member, losses, numbers):
            listed.append(member._replace(doubtful=True))
        elif not (_is_number(member.claim) and is_told_by_names(member)):
            listed.append(member)
    return Tally(listed, fewest)


def _count_names(names: Sequence[Member]) -> int:
    """Return the fewest whom some names can stand for. "Tom" may be "Thomas", unless one sentence has both."""
    kept: list[tuple[Member, str]] = []  # Each with the key of its first name.
    for member in sorted(names, key=lambda member: -len(member.claim.value)):
        key = name_key(member.claim.value[:_VALUE_CHARACTERS_READ])
        if not any(may_be_short_for(key, full) and not _are_named_together(member, other) for other, full in kept):
            kept.append((member, key.partition(" ")[0]))
    return count_distinct([member for member, _ in kept])


def _are_named_together(member: Member, other: Member) -> bool:
    """Return whether any sentence states both of two members."""
    by_record: dict[int, list[Claim]] = {}
    for claim in other.fact.claims:
        by_record.setdefault(claim.record_seq, []).append(claim)
    return any(share_a_sentence(one, two) for one in member.fact.claims for two in by_record.get(one.record_seq, ()))


def _is_named_in_its_sentence(
    kind: ListKind, member: Member, numbers: Sequence[Member], names: Sequence[Member]
) -> bool:
    """Return whether a member's sentence names all whom it tells of, as "a dog called Rex and a cat named Olive"."""
    told = (other for other in numbers if share_a_sentence(other.claim, member.claim))
    number_told = sum(heads.number for other in told for heads in _read_heads(kind, other.claim))
    return 0 < number_told <= _count_names([name for name in names if share_a_sentence(name.claim, member.claim)])


def _is_number(claim: Claim) -> bool:
    """Return whether a claim says how many or what someone has, rather than a name."""
    return claim.predicate.startswith("has_")


def _read_heads(kind: ListKind, claim: Claim) -> Iterator[_Heads]:
    """Yield the heads of a list that a value tells of. "Two sons and a daughter" has two groups of them."""
    for part in _PART_SEPARATOR.split(claim.value[:_VALUE_CHARACTERS_READ].lower()):
        words = _WORD.findall(_NOT_A_NUMBER_OF_HEADS.sub("", part))
        if not words or words[-1] in ("law", "laws"):
            continue
        word = words[-1] if words[-1] in GROUP_BY_WORD or words[-1] in kind.wholes else words[-1].removesuffix("s")
        group = GROUP_BY_WORD.get(word, _ANY_GROUP)
        is_any_pet = claim.predicate == "has_pet" and group == _ANY_GROUP and bool(kind.wholes)
        if group not in kind.groups and word not in kind.wholes and not is_any_pet:
            continue
        number = next((number for number in map(_read_number, words) if number is not None), None)
        age = next(filter(None, map(_AGES.get, words)), "") if claim.predicate == "has_relative" else ""
        if number is None:
            yield _Heads(group, word, age, 1 if word == words[-1] and word != "children" else 2, is_total=False)
        else:
            yield _Heads(group, "child" if word in ("kid", "children") else word, age, number, is_total=True)


def _read_number(word: str) -> int | None:
    if word.isdecimal() and len(word) <= _MAX_DIGITS:
        return int(word)
    return NUMBER_WORDS.get(word, _OTHER_NUMBERS.get(word))


def _groups_in(claim: Claim) -> set[str]:
    words = _WORD.findall(claim.value[:_VALUE_CHARACTERS_READ].lower())
    return {GROUP_BY_WORD.get(word) or GROUP_BY_WORD.get(word.removesuffix("s"), _ANY_GROUP) for word in words} - {
        _ANY_GROUP
    }


def _group_of_name(kind: ListKind, member: Member, numbers: Sequence[Member]) -> str:
    """Return the group of a named relative, or of a pet whose sentence tells of only one kind of animal."""
    if member.claim.predicate in kind.groups:
        return member.claim.predicate
    groups = {
        group
        for other in numbers
        if share_a_sentence(other.claim, member.claim) or share_a_sentence(other.fact.claims[0], member.fact.claims[0])
        for group in _groups_in(other.claim)
    }
    return groups.pop() if len(groups) == 1 else _ANY_GROUP


def _may_be_lost(kind: ListKind, member: Member, losses: Sequence[Claim], numbers: Sequence[Member]) -> bool:
    """Return whether a later loss may bear on a member: "Miso died" on "two cats", or "my cat died" on "Miso"."""
    if member.ended:
        return False
    is_number = _is_number(member.claim)
    groups = _groups_in(member.claim) if is_number else {_group_of_name(kind, member, numbers)} - {_ANY_GROUP}
    named_at = {loss.by for loss in losses if not _is_number(loss)}
    for loss in losses:
        if loss.by <= member.fact.claims[-1].by:
            continue
        if not is_number and (not _is_number(loss) or loss.by in named_at):
            continue  # It is known by name who was lost.
        lost_groups = _groups_in(loss) if _is_number(loss) else {loss.predicate} & GROUP_BY_WORD.keys()
        if not groups or not lost_groups or groups & lost_groups:
            return True
    return False
