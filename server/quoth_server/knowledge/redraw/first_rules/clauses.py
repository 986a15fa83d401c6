"""Find where clauses begin, and read each as far as its verb."""

import functools
import re
from typing import NamedTuple

from quoth_server.knowledge.redraw.first_rules.grammar import OPENING, pattern, rules
from quoth_server.knowledge.redraw.first_rules.passage import Passage

_NAME = r"(?:(?:Dr|Mr|Mrs|Ms|Prof)\.? )?[^\W\d_a-z][\w&-]{0,30}(?: (?:[^\W_a-z][\w&-]{0,30})){0,3}(?= )"
_HELPER = (
    r"(?:(?P<be>{be})|(?P<have>{have})|(?P<been> been)|(?P<will>{will})"
    r"| (?P<denied>{denial})| (?P<ended>{ending})| {adverb})(?= )"
)
_AUXILIARIES = {"": "", "be": "{be}", "have": "{have}", "have been": "{have}{modifiers} been", "will": "{will}"}


class Head(NamedTuple):
    start: int
    """Before any words that lead in, which may hold a date."""
    position: int
    opens_sentence: bool = False
    speaker: str = ""
    """The pronoun, if it begins with "i" or "we"."""


class Subject(NamedTuple):
    who: str
    """One of "i", "we" and "name"."""
    name: str
    end: int


class Verb(NamedTuple):
    auxiliary: str
    position: int
    denied: bool
    ended: bool


def heads(passage: Passage) -> list[Head]:
    """A statement counts only at the head of a clause. That alone keeps out "she thinks I live in Oslo"."""
    lower = passage.lower
    at_start, after_joiner, after_mark = _head_patterns(any_subject=bool(_name_and_verb().search(passage.text)))
    matches = [*after_joiner.finditer(lower), *after_mark.finditer(lower)]
    if first := at_start.match(lower):
        matches.append(first)
    # Where two reach the same clause, the later in this list began earlier.
    found = {match.end(1): match for match in matches}
    return [
        Head(match.start(1), position, match is first or lower[match.start()] in ".!?\n", match[2])
        for position, match in sorted(found.items())
    ]


def subject(passage: Passage, head: Head) -> Subject | None:
    position = head.position
    if head.speaker:
        return Subject(head.speaker, "", position + len(head.speaker))
    if relation := pattern("{before_name}").match(passage.lower, position):
        position = relation.end()
    if not passage.text[position : position + 1].isupper() or pattern("{unnamed}").match(passage.lower, position):
        return None
    name = pattern(_NAME).match(passage.text, position)
    return Subject("name", name[0], name.end()) if name and not name[0].endswith(" I") else None


def verb(passage: Passage, position: int, who: str) -> Verb | None:
    """Reads past the auxiliaries and adverbs that follow a subject."""
    start = position
    found: list[str] = []
    for _ in range(6):
        if not (helper := pattern(_HELPER).match(passage.lower, position)):
            break
        position = helper.end()
        found += [helper.lastgroup] if helper.lastgroup else []
        found += ["denied"] if helper.lastgroup == "be" and helper[0].endswith("t") else []
    denials = found.count("denied") + found.count("ended")
    if denials > 1 or passage.lower[position : position + 1] != " ":
        return None
    auxiliary = " ".join(word for word in found if word not in ("denied", "ended"))
    if auxiliary == "will have":
        auxiliary, position = "will", passage.lower.rindex(" ", 0, position)
    if auxiliary not in _AUXILIARIES:
        return None
    # A name takes a singular verb, which "Developers use Kafka" and "Just use Kafka" lack.
    if who == "name" and not pattern("{singular}").match(passage.lower, start):
        return None
    return Verb(auxiliary, position + 1, "denied" in found, "ended" in found)


@functools.cache
def _head_patterns(*, any_subject: bool) -> list[re.Pattern[str]]:
    """Unless a name may be the subject, they pass over each clause that no rule can fit, which is most of the speed.

    They begin with a literal or a set, which `re` skips to several times faster than it tries a pattern.
    """
    # Each rule for "we" is also one for "i".
    gate = r"\w" if any_subject else f"{{speaker}}{_verb_gate('i')}|{rules(OPENING).gate.pattern}"
    lead = rf" {{0,3}}+(?:[-*•] )?((?>{{lead}}))(?={gate})({{speaker}}|)"
    return [pattern(before + lead) for before in ("", " {joiner}(?= )", "{mark}")]


@functools.cache
def _name_and_verb() -> re.Pattern[str]:
    return pattern(r"[A-ZÀ-ÞĀ-ӿ](?<!\bI(?=[ ']))[\w&-]{0,30}+(?: \d\w{0,9})?(?= )" + _verb_gate("name"))


def _verb_gate(who: str) -> str:
    forms = (f"{form}{{modifiers}} (?:{rules(name, who).gate.pattern})" for name, form in _AUXILIARIES.items())
    return f"{{modifiers}}(?:{'|'.join(forms)})"
