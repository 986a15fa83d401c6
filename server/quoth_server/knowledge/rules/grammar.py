"""The rules, patterns and word lists of `patterns.toml` and `words.toml`, loaded and compiled.

In a pattern, `{name}` stands for the word list or the piece of pattern that has that name in those files.
"""

import functools
import re
import tomllib
from collections.abc import Iterable
from enum import StrEnum
from pathlib import Path
from typing import Any, NamedTuple


def _load(file_name: str) -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name(file_name).read_text("utf-8"))


_WORDS_FILE = _load("words.toml")
_PATTERNS_FILE = _load("patterns.toml")
_PIECES: dict[str, str] = _WORDS_FILE["pieces"] | _WORDS_FILE["guards"] | _PATTERNS_FILE["pieces"]

SPELLINGS: dict[str, str] = _PATTERNS_FILE["spellings"]
"""The standard form of each word that can become part of a predicate's name, such as "mother" for "mum"."""

_REFERENCE = re.compile(r"\{([a-z_]+)\}")
_AUXILIARY_AND_REST = re.compile(r"(?:(have been|have|be|will) )?(.*)")
_MATCHES_NOTHING = "(?!)"


class Tense(StrEnum):
    """How a rule's statement relates to time, which decides what a date in its clause means."""

    STATE = "state"
    """How things stand: "I live in Oslo". Only a date after "since" dates it."""
    CHANGE = "change"
    """A change of state: "I moved to Oslo". It may be dated."""
    CHOICE = "choice"
    """A decision. Only a date before the value dates it, since one inside the value is part of what was decided."""
    DEED = "deed"
    """Something that was done. It must be dated."""
    FUTURE = "future"
    """A commitment that may have a due date."""
    DEADLINE = "deadline"
    """A commitment that must have a due date."""
    TIMELESS = "timeless"
    """Never dated, like a birthday."""

    @property
    def is_commitment(self) -> bool:
        """Whether a date in the clause is a due date."""
        return self in (Tense.FUTURE, Tense.DEADLINE)

    @property
    def is_event(self) -> bool:
        """Whether the statement reports something that happened, and not how things stand."""
        return self in (Tense.CHANGE, Tense.CHOICE, Tense.DEED)


class ValueShape(NamedTuple):
    """Where a value ends, and which values to refuse. The head of `patterns.toml` explains each field."""

    stop: str
    words: int
    refuse: str = ""
    need: str = ""
    unfinished: str = ""
    capital: str = ""
    known: str = ""
    several: bool = False
    clipped: bool = False


class ClaimRule(NamedTuple):
    """One pattern of a rule in `patterns.toml`, with what a match of it states."""

    source: str
    """The pattern, before its references are expanded."""
    predicate: str
    shape: ValueShape | None
    """The shape of the value that follows a match. A pattern with a group named "value" needs none."""
    tense: Tense
    ends_value: bool
    """Whether a match says that the value no longer holds, as in "I moved out of Oslo"."""
    predicate_if_denied: str
    """The predicate that a plain "not" states instead, if there is one: "I don't like" gives `dislikes`."""
    is_fallback: bool
    """Whether it counts only where no earlier rule has found anything."""


RuleMatch = tuple[ClaimRule, re.Match[str]]


class RuleSet:
    """Rules that are tried at the same place in a clause.

    Most clauses fail on their first word, so a short prefix of each pattern is tried before the whole of it.
    """

    def __init__(self, rules: Iterable[ClaimRule]) -> None:
        self._prefixed_rules = [(get_pattern(_prefix_of(rule.source)), rule) for rule in rules]
        prefixes = dict.fromkeys(prefix.pattern for prefix, _ in self._prefixed_rules)
        self.any_prefix = re.compile("|".join(prefixes) or _MATCHES_NOTHING)
        """Matches wherever one of the rules might."""

    def match(self, lower: str, position: int) -> list[RuleMatch]:
        """Return each rule that matches the lower-case text at `position`, in the order of `patterns.toml`."""
        if not self.any_prefix.match(lower, position):
            return []
        matches = []
        for prefix, rule in self._prefixed_rules:
            if prefix.match(lower, position) and (match := get_pattern(rule.source).match(lower, position)):
                matches.append((rule, match))
        return matches


@functools.cache
def get_word_list(name: str) -> frozenset[str]:
    """Return one of the lists of `words.toml`."""
    return frozenset(word.replace("_", " ") for word in _WORDS_FILE["lists"][name].split())


@functools.cache
def get_pattern(source: str) -> re.Pattern[str]:
    """Return a pattern compiled, with its references expanded.

    Each is compiled on first use, so that a command that extracts nothing does not wait for it.
    """
    return re.compile(_expand_references(source))


@functools.cache
def opening_rules() -> RuleSet:
    """Return the rules whose pattern opens a clause, such as "my name is"."""
    return _rules_under("opening")


@functools.cache
def anywhere_rules() -> RuleSet:
    """Return the rules whose pattern may stand anywhere in a clause, such as "my wife"."""
    return _rules_under("anywhere")


@functools.cache
def verb_rules(subject_kind: str, auxiliary: str) -> RuleSet:
    """Return the rules for the verb after a kind of subject ("i", "we" or "name") and an auxiliary, or after none."""
    rules = []
    for entry in _PATTERNS_FILE["rules"]:
        if subject_kind not in entry.get("who", ["i"]):
            continue
        for source in entry.get("verb", ()):
            leading_auxiliary, rest = _AUXILIARY_AND_REST.findall(source)[0]
            if leading_auxiliary == auxiliary:
                rules.append(_make_rule(entry, rest))
    return RuleSet(rules)


def _rules_under(key: str) -> RuleSet:
    """Return a rule for each pattern that the entries of `patterns.toml` list under a key."""
    return RuleSet(_make_rule(entry, source) for entry in _PATTERNS_FILE["rules"] for source in entry.get(key, ()))


def _make_rule(entry: dict[str, Any], source: str) -> ClaimRule:
    return ClaimRule(
        source=source,
        predicate=entry["predicate"],
        shape=ValueShape(**_PATTERNS_FILE["shapes"][entry["shape"]]) if "shape" in entry else None,
        tense=Tense(entry.get("tense", "state")),
        ends_value=entry.get("ends", False),
        predicate_if_denied=entry.get("denied", ""),
        is_fallback=entry.get("fallback", False),
    )


def _prefix_of(source: str) -> str:
    """Return a pattern's first word, and its second too if that has no reference, and so is quick to compile.

    Groups lose their names, so that several prefixes can be joined into one pattern.
    """
    depth = 0
    spaces = []  # Those between words: outside any group, set or escape.
    for token in re.finditer(r"\\.|\[[^]]*]|[() ]", source):
        if token[0] == "(":
            depth += 1
        elif token[0] == ")":
            depth -= 1
        elif token[0] == " " and depth == 0:
            spaces.append(token.start())

    if spaces:
        takes_second_word = len(spaces) > 1 and not _REFERENCE.search(source, spaces[0], spaces[1])
        end = spaces[1] if takes_second_word else spaces[0]
        source = source[:end] + " "
    return re.sub(r"\(\?P<\w+>", "(?:", source)


def _expand_references(source: str) -> str:
    return _REFERENCE.sub(lambda reference: _expand_name(reference[1]), source)


@functools.cache
def _expand_name(name: str) -> str:
    """Return the regular expression for a named piece or word list."""
    expanded = _expand_references(_PIECES[name]) if name in _PIECES else _any_of(get_word_list(name))
    return f"(?:{expanded})"


def _any_of(choices: Iterable[str]) -> str:
    """Return a regular expression that matches any of the choices, and tries longer ones first.

    The choices are grouped by first letter, since `re` tries each branch in turn.
    """
    rests_by_initial: dict[str, list[str]] = {}
    for choice in sorted(choices, key=lambda choice: (-len(choice), choice)):
        initial = choice[0] if choice[0].isalpha() else ""
        rests_by_initial.setdefault(initial, []).append(choice[len(initial) :])
    return "|".join(f"{initial}(?:{'|'.join(rests)})" for initial, rests in rests_by_initial.items())
