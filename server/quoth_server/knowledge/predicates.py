"""What is known of each predicate: the shipped table, under a tenant's own entries."""

import functools
import json
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from quoth_server.domain import identifiers
from quoth_server.domain.claims import Kind
from quoth_server.index import tokenizer


class Predicate(NamedTuple):
    name: str
    one: bool = False
    kind: Kind = Kind.FACT
    topic: str = ""
    opposite: str = ""
    asked: str = ""

    @property
    def group(self) -> tuple[str, ...]:
        """With its opposite, since a value has only one of the two at a time."""
        return tuple(sorted([self.name, self.opposite])) if self.opposite else (self.name,)


SHIPPED = {
    name: Predicate(name, **entry | {"kind": Kind[entry.get("kind", "profile").upper()]})
    for name, entry in tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8")).items()
}


class Predicates:
    def __init__(self, own: Mapping[str, bool]) -> None:
        """`own` says of each of a tenant's predicates whether it holds one value."""
        self.own = own
        self._described = functools.lru_cache(maxsize=1024)(self._describe)

    def __getitem__(self, name: str) -> Predicate:
        return self._described(name)

    def _describe(self, name: str) -> Predicate:
        """One that nobody has described holds many values, which never hides a fact."""
        family = f"{name.partition('_')[0]}_*"
        known = SHIPPED.get(name) or SHIPPED.get(family) or Predicate(name)
        one = self.own.get(name, self.own.get(family, known.one))
        paired = not (one or self.own.get(known.opposite))
        return known._replace(name=name, one=one, opposite=known.opposite * paired)

    def listed(self) -> list[Predicate]:
        return [self[name] for name in sorted({*SHIPPED, *self.own})]


@functools.lru_cache(maxsize=256)
def of_tenant(stored: str) -> Predicates:
    return Predicates(json.loads(stored))


def name(typed: str) -> str:
    """So that "Lives in" and "lives-in" are lives_in."""
    return "_".join(identifiers.required_label(typed, "predicate").lower().replace("-", " ").split()) or typed


@functools.lru_cache(maxsize=4096)
def query_terms_for(predicate: Predicate) -> frozenset[str]:
    """The stems of the words by which a question asks for it."""
    return frozenset(tokenizer.stems([*predicate.name.split("_"), *predicate.asked.split()]))
