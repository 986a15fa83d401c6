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

from quoth_server.knowledge.rules.beginnings import MAX_LENGTH, Beginnings
from quoth_server.knowledge.rules.linker import Linker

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

_MAX_UNGROUPED_CHOICES = 8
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

    @functools.cached_property
    def is_plan(self) -> bool:
        """Whether the statement is of a plan."""
        return self in (Tense.PLAN, Tense.DATED_PLAN)

    @functools.cached_property
    def lies_ahead(self) -> bool:
        """Whether a date in the clause is a due date."""
        return self.is_plan or self in (Tense.FUTURE, Tense.DEADLINE)

    @functools.cached_property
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
    whole_list: bool = False
    rare: bool = False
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
    unless_after: str = ""
    adds: str = ""
    adds_after: str = ""
    ends: bool = False
    denied: str = ""
    negative: bool = False
    personal: bool = False
    assigns: bool = False
    owned: bool = False
    fallback: bool = False
    alongside: bool = False


RuleMatch = tuple[ClaimRule, re.Match[str]]


class RuleSet:
    """Rules that are tried at the same place in a clause.

    Most rules fail on their first letters. So the rules are filed by how their matches can begin, and only those that
    are filed under the letters at hand are compiled and tried.
    """

    def __init__(self, rules: Iterable[ClaimRule]) -> None:
        self._rules = sorted(rules, key=lambda rule: rule.fallback)
        ranks_by_beginning: dict[str, set[int]] = {"": set()}
        for rank, rule in enumerate(self._rules):
            for beginning in _BEGINNINGS.of(rule.source):
                ranks_by_beginning.setdefault(beginning, set()).add(rank)
        self._ranks_by_beginning = ranks_by_beginning
        self._patterns_at = functools.cache(self._compile_patterns)

    def match(self, lower: str, position: int) -> list[RuleMatch]:
        """Return each rule that matches the lower-case text at `position`, in the files' order with fallbacks last."""
        beginning = lower[position : position + MAX_LENGTH]
        while beginning not in self._ranks_by_beginning:  # The empty one always is.
            beginning = beginning[:-1]
        return [
            (rule, match) for rule, pattern in self._patterns_at(beginning) if (match := pattern.match(lower, position))
        ]

    def gate(self) -> str:
        """Return a pattern that is quick to try, and that matches wherever one of the rules does."""
        beginnings = _any_of(re.escape(beginning) for beginning in self._ranks_by_beginning if beginning)
        without_beginning = [self._rules[rank].source for rank in sorted(self._ranks_by_beginning[""])]
        return re.sub(r"\(\?P<\w+>", "(?:", "|".join([beginnings, *without_beginning]))

    def _compile_patterns(self, beginning: str) -> list[tuple[ClaimRule, re.Pattern[str]]]:
        """Return the rules that are filed under a beginning or under its first letters, each with its pattern."""
        filed = (self._ranks_by_beginning.get(beginning[:length], ()) for length in range(len(beginning) + 1))
        return [(self._rules[rank], get_pattern(self._rules[rank].source)) for rank in sorted(set().union(*filed))]


@functools.cache
def get_word_list(name: str) -> frozenset[str]:
    """Return a word list by its name."""
    return frozenset(word.replace("_", " ") for word in _LISTS[name].split())


@functools.cache
def get_pattern(source: str) -> re.Pattern[str]:
    """Return a pattern compiled, with its references expanded.

    Each is compiled on first use, so that a command that extracts nothing does not wait for it.
    """
    return _LINKER.compile(source)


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


def _look_up(name: str) -> str:
    """Return the pattern of a named piece, word list or gate, with its references still in it."""
    if name == "opening_gate":
        return rules_at("opening").gate()
    if name == "subjectless_gate":
        return "|".join(verb_rules("none", auxiliary).gate() for auxiliary in ("", "be"))
    return _any_of(get_word_list(name)) if name in _LISTS else str(_join(_LISTS_AND_PIECES[name]))


_BEGINNINGS = Beginnings(_look_up)
_LINKER = Linker(_look_up)


def _any_of(choices: Iterable[str], levels: int = 3) -> str:
    """Return a regular expression that matches any of the choices, and tries longer ones first.

    The choices are grouped by their first letters, since `re` tries each branch in turn.
    """
    longest_first = sorted(choices, key=lambda choice: (-len(choice), choice))
    if not levels or len(longest_first) <= _MAX_UNGROUPED_CHOICES:
        return "|".join(longest_first)
    rests_by_initial: dict[str, list[str]] = {}
    for choice in longest_first:
        if choice[:1].isalpha():
            rests_by_initial.setdefault(choice[0], []).append(choice[1:])
    groups = [f"{initial}(?:{_any_of(rests, levels - 1)})" for initial, rests in rests_by_initial.items()]
    return "|".join([*groups, *(choice for choice in longest_first if not choice[:1].isalpha())])
