"""The rules, patterns and word lists of the files in `areas` and `english`, loaded and compiled.

`README.md` in this folder explains their format.
"""

import functools
import itertools
import re
import tomllib
from collections.abc import Iterable
from enum import StrEnum
from pathlib import Path
from typing import Any, NamedTuple

_FILES = [tomllib.loads(path.read_text("utf-8")) for path in sorted(Path(__file__).parent.glob("*/*.toml"))]


def _merge_tables(*table_names: str) -> dict[str, Any]:
    """Return the entries that all the files have in some tables. No two may have the same name."""
    merged: dict[str, Any] = {}
    for file, table_name in itertools.product(_FILES, table_names):
        table = file.get(table_name, {})
        if repeated := merged.keys() & table.keys():
            raise ValueError(f"The rules define these names twice: {sorted(repeated)}")
        merged |= table
    return merged


_LISTS_AND_PIECES = _merge_tables("lists", "pieces")
_LISTS = _merge_tables("lists")
_SHAPES = _merge_tables("shapes")
_RULES = [entry for file in _FILES for entry in file.get("rules", ())]

SPELLINGS: dict[str, str] = _merge_tables("spellings")
"""The standard form of each word that can become part of a predicate's name, such as "mother" for "mum"."""

_REFERENCE = re.compile(r"\{([a-z_]+)\}")
_AUXILIARY_AND_REST = re.compile(r"(?:(have been|have|be|will) )?(.*)")


class Tense(StrEnum):
    """How a rule's statement relates to time, which decides what a date in its clause means."""

    STATE = "state"
    """How things stand: "I live in Oslo". Only a date after "since" dates it."""
    CHANGE = "change"
    """A change of state: "I moved to Oslo". It may be dated."""
    CHOICE = "choice"
    """A decision. Only a date before the value dates it, since one inside the value is part of what was decided."""
    PAST = "past"
    """Something that stays true however long ago it was: "I have been to Oslo". It may be dated."""
    DEED = "deed"
    """Something that was done. It must be dated."""
    FUTURE = "future"
    """A commitment that may have a due date."""
    DEADLINE = "deadline"
    """A commitment that must have a due date."""
    PLAN = "plan"
    """A plan that may have a date."""
    DATED_PLAN = "dated plan"
    """A plan that must have a date, since without one its words could be about the present."""
    TIMELESS = "timeless"
    """Never dated, like a birthday."""

    @property
    def is_plan(self) -> bool:
        """Whether the statement is of a plan."""
        return self in (Tense.PLAN, Tense.DATED_PLAN)

    @property
    def lies_ahead(self) -> bool:
        """Whether a date in the clause is a due date."""
        return self.is_plan or self in (Tense.FUTURE, Tense.DEADLINE)

    @property
    def is_event(self) -> bool:
        """Whether the statement reports something that happened, and not how things stand."""
        return self in (Tense.CHANGE, Tense.CHOICE, Tense.PAST, Tense.DEED)


class ValueShape(NamedTuple):
    """Where a value ends, and which values to refuse. `README.md` explains each field."""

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
    """One pattern of a rule, with what a match of it states. `README.md` explains each field."""

    source: str
    """The pattern, before its references are expanded."""
    predicate: str
    shape: ValueShape | None
    tense: Tense
    value: str = ""
    needs: str = ""
    unless: str = ""
    ends: bool = False
    denied: str = ""
    negative: bool = False
    assigns: bool = False
    owned: bool = False
    fallback: bool = False
    alongside: bool = False


RuleMatch = tuple[ClaimRule, re.Match[str]]


class RuleSet:
    """Rules that are tried at the same place in a clause.

    Most rules fail on their first word. So one pattern tries a short prefix of each, and only the rules whose prefix
    matches are compiled and tried in full.
    """

    def __init__(self, rules: Iterable[ClaimRule]) -> None:
        rules_by_prefix: dict[str, list[tuple[int, ClaimRule]]] = {}
        for rank, rule in enumerate(sorted(rules, key=lambda rule: rule.fallback)):
            rules_by_prefix.setdefault(_prefix_of(rule.source), []).append((rank, rule))
        self._ranked_rules = list(rules_by_prefix.values())
        self._prefixes = get_pattern("".join(f"(?:(?=(?:{prefix}))(?=(.))|)" for prefix in rules_by_prefix))

    def match(self, lower: str, position: int) -> list[RuleMatch]:
        """Return each rule that matches the lower-case text at `position`, in the files' order with fallbacks last."""
        prefixes = self._prefixes.match(lower, position)
        if not prefixes or prefixes.lastindex is None:
            return []
        fitting = itertools.compress(self._ranked_rules, prefixes.groups())
        return [
            (rule, match)
            for _, rule in sorted(itertools.chain.from_iterable(fitting))
            if (match := get_pattern(rule.source).match(lower, position))
        ]


@functools.cache
def get_word_list(name: str) -> frozenset[str]:
    """Return a word list by its name."""
    return frozenset(word.replace("_", " ") for word in _LISTS[name].split())


@functools.cache
def get_pattern(source: str) -> re.Pattern[str]:
    """Return a pattern compiled, with its references expanded.

    Each is compiled on first use, so that a command that extracts nothing does not wait for it.
    """
    return re.compile(_expand_references(source))


@functools.cache
def rules_at(place: str) -> RuleSet:
    """Return the rules whose patterns are listed under "opening", "mention" or "inverted"."""
    return RuleSet(_make_rule(entry, source) for entry in _RULES for source in entry.get(place, ()))


@functools.cache
def verb_rules(subject_kind: str, auxiliary: str) -> RuleSet:
    """Return the rules for the verb after a kind of subject and an auxiliary, or after none."""
    rules = []
    for entry in _RULES:
        if subject_kind not in entry.get("who", ["i"]):
            continue
        for source in entry.get("verb", ()):
            leading_auxiliary, rest = _AUXILIARY_AND_REST.findall(source)[0]
            if leading_auxiliary == auxiliary:
                rules.append(_make_rule(entry, rest))
    return RuleSet(rules)


def _make_rule(entry: dict[str, Any], source: str) -> ClaimRule:
    fields = _join_patterns(entry, without=("who", "verb", "opening", "mention", "inverted"))
    fields["shape"] = ValueShape(**_join_patterns(_SHAPES[entry["shape"]])) if "shape" in entry else None
    fields["tense"] = Tense(entry.get("tense", "state"))
    return ClaimRule(source, **fields)


def _join_patterns(table: dict[str, Any], without: tuple[str, ...] = ()) -> dict[str, Any]:
    """Return a table in which each array of patterns has become one pattern that matches any of them."""
    return {key: _join(value) for key, value in table.items() if key not in without}


def _join(value: Any) -> Any:
    return "|".join(value) if isinstance(value, list) else value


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
    if name in _LISTS:
        return f"(?:{_any_of(get_word_list(name))})"
    return f"(?:{_expand_references(_join(_LISTS_AND_PIECES[name]))})"


def _any_of(choices: Iterable[str]) -> str:
    """Return a regular expression that matches any of the choices, and tries longer ones first.

    The choices are grouped by first letter, since `re` tries each branch in turn.
    """
    rests_by_initial: dict[str, list[str]] = {}
    for choice in sorted(choices, key=lambda choice: (-len(choice), choice)):
        initial = choice[0] if choice[0].isalpha() else ""
        rests_by_initial.setdefault(initial, []).append(choice[len(initial) :])
    return "|".join(f"{initial}(?:{'|'.join(rests)})" for initial, rests in rests_by_initial.items())
