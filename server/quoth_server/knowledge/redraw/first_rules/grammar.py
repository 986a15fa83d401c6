"""The word lists and patterns, read from their files and compiled."""

import functools
import re
import tomllib
from collections.abc import Iterable
from enum import StrEnum
from pathlib import Path
from typing import Any, NamedTuple

_WORDS, _PATTERNS = (
    tomllib.loads(Path(__file__).with_name(name).read_text("utf-8")) for name in ("words.toml", "patterns.toml")
)
_PIECES: dict[str, str] = _WORDS["pieces"] | _WORDS["guards"] | _PATTERNS["pieces"]
_REFERENCE = re.compile(r"\{([a-z_]+)\}")
_AUXILIARY = re.compile(r"(?:(have been|have|be|will) )?(.*)")

SPELLINGS: dict[str, str] = _PATTERNS["spellings"]
OPENING, ANYWHERE = "opening", "anywhere"


class Tense(StrEnum):
    STATE = "state"
    CHANGE = "change"
    CHOICE = "choice"
    DEED = "deed"
    FUTURE = "future"
    DEADLINE = "deadline"
    TIMELESS = "timeless"


class Shape(NamedTuple):
    stop: str
    words: int
    refuse: str = ""
    need: str = ""
    unfinished: str = ""
    capital: str = ""
    known: str = ""
    several: bool = False
    clipped: bool = False


class Rule(NamedTuple):
    source: str
    predicate: str
    shape: Shape | None
    tense: Tense
    ends: bool
    denied: str
    fallback: bool


class Rules:
    """Rules that are tried at one place. Most clauses fail on their first word, so that is looked at first."""

    def __init__(self, listed: Iterable[Rule]) -> None:
        self._by_opener = [(pattern(_opener(rule.source)), rule) for rule in listed]
        self.gate = re.compile("|".join(dict.fromkeys(opener.pattern for opener, _ in self._by_opener)) or "(?!)")

    def matching(self, lower: str, position: int) -> list[tuple[Rule, re.Match[str]]]:
        if not self.gate.match(lower, position):
            return []
        likely = [rule for opener, rule in self._by_opener if opener.match(lower, position)]
        return [(rule, match) for rule in likely if (match := pattern(rule.source).match(lower, position))]


@functools.cache
def words(name: str) -> frozenset[str]:
    return frozenset(word.replace("_", " ") for word in _WORDS["lists"][name].split())


@functools.cache
def pattern(source: str) -> re.Pattern[str]:
    """Compiled on first use, so that a command which extracts nothing does not wait for it."""
    return re.compile(_expanded(source))


@functools.cache
def rules(place: str, who: str = "") -> Rules:
    """The rules for `OPENING`, for `ANYWHERE`, or for the verbs of `who` after an auxiliary, which may be empty."""
    return Rules(
        Rule(
            source,
            entry["predicate"],
            Shape(**_PATTERNS["shapes"][entry["shape"]]) if "shape" in entry else None,
            Tense(entry.get("tense", "state")),
            entry.get("ends", False),
            entry.get("denied", ""),
            entry.get("fallback", False),
        )
        for entry in _PATTERNS["rules"]
        for source in _sources(entry, place, who)
    )


def _sources(entry: dict[str, Any], place: str, who: str) -> list[str]:
    if not who:
        return list(entry.get(place, ()))
    if who not in entry.get("who", ["i"]):
        return []
    parts = (_AUXILIARY.findall(source)[0] for source in entry.get("verb", ()))
    return [rest for auxiliary, rest in parts if auxiliary == place]


def _opener(source: str) -> str:
    """A pattern's first word, and its second if that is quick to compile, without the names of groups."""
    depth, spaces = 0, []
    for mark in re.finditer(r"\\.|\[[^]]*]|[() ]", source):
        depth += (mark[0] == "(") - (mark[0] == ")")
        if mark[0] == " " and not depth:
            spaces.append(mark.start())
    if spaces:
        short = len(spaces) > 1 and not _REFERENCE.search(source, spaces[0], spaces[1])
        source = source[: spaces[short]] + " "
    return re.sub(r"\(\?P<\w+>", "(?:", source)


def _expanded(source: str) -> str:
    return _REFERENCE.sub(lambda reference: _piece(reference[1]), source)


@functools.cache
def _piece(name: str) -> str:
    return f"(?:{_expanded(_PIECES[name]) if name in _PIECES else _any_of(words(name))})"


def _any_of(choices: Iterable[str]) -> str:
    """Grouped by first letter, since `re` tries each branch in turn. The longest choice comes first."""
    groups: dict[str, list[str]] = {}
    for choice in sorted(choices, key=lambda choice: (-len(choice), choice)):
        first = choice[0] if choice[0].isalpha() else ""
        groups.setdefault(first, []).append(choice[len(first) :])
    return "|".join(f"{first}(?:{'|'.join(rests)})" for first, rests in groups.items())
