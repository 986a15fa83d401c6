"""Predicates, such as `lives_in` and `likes`: the table in `predicates.toml`, and each tenant's changes to it."""

import functools
import json
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from quoth_server.domain import identifiers
from quoth_server.domain.claims import FactKind
from quoth_server.index import tokenizer


class Predicate(NamedTuple):
    """The relation between a fact's subject and its value."""

    name: str
    one_valued: bool = False
    """Whether it holds one value at a time, so that a new value supersedes the old."""
    kind: FactKind = FactKind.FACT
    topic: str = ""
    opposite: str = ""
    """The predicate that cannot hold the same value at the same time, as `dislikes` is to `likes`."""
    query_words: str = ""
    """The words by which a question asks for it, besides those of its name."""

    @property
    def group(self) -> tuple[str, ...]:
        """Its name and that of its opposite, sorted. Their claims share slots, since only one can hold of a value."""
        return tuple(sorted([self.name, self.opposite])) if self.opposite else (self.name,)


def _from_toml(predicate_name: str, entry: Mapping[str, Any]) -> Predicate:
    return Predicate(
        name=predicate_name,
        one_valued=entry.get("one_valued", False),
        kind=FactKind[entry.get("kind", "profile").upper()],
        topic=entry.get("topic", ""),
        opposite=entry.get("opposite", ""),
        query_words=entry.get("query_words", ""),
    )


_BUILT_IN = {
    predicate_name: _from_toml(predicate_name, entry)
    for predicate_name, entry in tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8")).items()
}


class Predicates:
    """The predicates of one tenant: the built-in ones, with the tenant's overrides."""

    def __init__(self, overrides: Mapping[str, bool]) -> None:
        self.overrides = overrides
        """Whether each predicate that the tenant has set holds one value."""
        self._cached_look_up = functools.lru_cache(maxsize=1024)(self._look_up)

    def __getitem__(self, predicate_name: str) -> Predicate:
        """Return a predicate by name. One that nobody has described holds many values, which never hides a fact."""
        return self._cached_look_up(predicate_name)

    def list_all(self) -> list[Predicate]:
        """Return the built-in predicates and those that the tenant has set, sorted by name."""
        return [self[predicate_name] for predicate_name in sorted({*_BUILT_IN, *self.overrides})]

    def _look_up(self, predicate_name: str) -> Predicate:
        wildcard = f"{predicate_name.partition('_')[0]}_*"  # Such as "favorite_*".
        built_in = _BUILT_IN.get(predicate_name) or _BUILT_IN.get(wildcard) or Predicate(predicate_name)
        one_valued = self.overrides.get(predicate_name, self.overrides.get(wildcard, built_in.one_valued))
        # Opposites share a slot for each value, so they are paired only while both hold many values.
        is_paired = not (one_valued or self.overrides.get(built_in.opposite))
        return Predicate(
            name=predicate_name,
            one_valued=one_valued,
            kind=built_in.kind,
            topic=built_in.topic,
            opposite=built_in.opposite if is_paired else "",
            query_words=built_in.query_words,
        )


DEFAULTS = Predicates({})
"""The predicates of a tenant that has changed none."""


@functools.lru_cache(maxsize=256)
def for_tenant(overrides_json: str) -> Predicates:
    """Return a tenant's predicates, from its overrides as the database stores them."""
    return Predicates(json.loads(overrides_json))


def normalise_name(text: str) -> str:
    """Validate a predicate's name and return its standard form: "Lives in" and "lives-in" both give `lives_in`."""
    words = identifiers.check_required_label(text, "predicate").lower().replace("-", " ").split()
    return "_".join(words) or text


@functools.lru_cache(maxsize=4096)
def query_terms_for(predicate: Predicate) -> frozenset[str]:
    """Return the stems of the words by which a question asks for a predicate."""
    return frozenset(tokenizer.stems([*predicate.name.split("_"), *predicate.query_words.split()]))
