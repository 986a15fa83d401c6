"""The kinds of list, as `kinds.toml` describes them."""

import re
import tomllib
from collections.abc import Mapping
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple


class Counting(StrEnum):
    """What one is, in the count of a list."""

    VALUES = "values"
    HEADS = "heads"
    """A person or an animal. A value may stand for several, as "two cats" does, or name one of those."""
    TRIPS = "trips"
    PLACES = "places"
    COUNTRIES = "countries"
    TOWNS = "towns"


class ListKind(NamedTuple):
    """One kind of list. The top of `kinds.toml` explains the fields."""

    title: str
    nouns: str
    verbs: frozenset[str]
    phrases: str
    predicates: tuple[str, ...]
    only: tuple[str, ...]
    counting: Counting
    groups: frozenset[str]
    wholes: frozenset[str]

    @property
    def is_of_visits(self) -> bool:
        """Whether its members happened, rather than hold for a time."""
        return self.predicates == ("visited",)


_TABLE = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))


def _from_toml(title: str, entry: Mapping[str, str]) -> ListKind:
    only = _TABLE["words"][entry["only"]] if "only" in entry else ""
    return ListKind(
        title=title,
        nouns=entry["nouns"],
        verbs=frozenset(entry.get("verbs", "").split()),
        phrases=entry.get("phrases", ""),
        predicates=tuple(entry["predicates"].split()),
        only=tuple(word.replace("_", " ") for word in only.split()),
        counting=Counting(entry.get("counting", Counting.VALUES)),
        groups=frozenset(entry.get("groups", "").split()),
        wholes=frozenset(entry.get("wholes", "").split()),
    )


KINDS = tuple(_from_toml(title, entry) for title, entry in _TABLE["lists"].items())

CUE_WORDS = frozenset(_TABLE["cue_words"].split()).union(
    *(re.findall(r"[a-z]{3,}s\b", re.sub(r"\(\?=.*?\)", "", kind.nouns)) for kind in KINDS)
)
"""A question that asks for a list has one of these words, so most questions need no closer reading."""

GROUP_BY_WORD: Mapping[str, str] = {word: group for group, words in _TABLE["groups"].items() for word in words.split()}
"""The group of a headcount that each word for a relative or an animal belongs to."""
