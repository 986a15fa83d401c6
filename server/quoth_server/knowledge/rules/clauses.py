"""Find where clauses begin, and read each as far as its verb."""

from typing import NamedTuple

from quoth_server.knowledge.rules.grammar import pattern
from quoth_server.knowledge.rules.passage import Passage

# A statement counts only at the head of a clause. That alone keeps out "she thinks I live in Oslo".
# Each of these begins with a set or a literal, which `re` skips to several times faster than it tries a pattern.
_LEAD = r" {0,3}(?:[-*•] )?({lead})(?=\w)(?:({speaker})|)"
_AFTER_MARK = r"[-.!?…,;)\n—–(](?:(?<=[\n—–(])|(?= )(?<!\w-))" + _LEAD
_AFTER_JOINER = r" {joiner}(?= )" + _LEAD
_NAME = r"(?:(?:Dr|Mr|Mrs|Ms|Prof)\.? )?[^\W\d_a-z][\w&-]{0,30}(?: (?:[^\W_a-z][\w&-]{0,30})){0,3}(?= )"
_BEFORE_NAME = "(?:my|our) (?:{kin}|friend|colleague|boss|neighbou?r) |the "
_HELPER = (
    r"(?: {1,2}|(?='|m |ve ))(?:(?P<be>'?m|am|'re|are|is|be)|(?P<have>'?ve|have|has)|(?P<been>been)|(?P<will>'ll|will)"
    r"|(?P<be_not>isn't|aren't)|(?P<denied>not|don'?t|doesn'?t)|(?P<ended>no longer|used to)|{adverb})(?= )"
)
_AUXILIARIES = {"", "be", "have", "have been", "will"}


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
    lower = passage.lower
    matches = [*pattern(_AFTER_JOINER).finditer(lower), *pattern(_AFTER_MARK).finditer(lower)]
    if first := pattern(_LEAD).match(lower):
        matches.append(first)
    # Where two reach the same clause, the later in this list began earlier.
    found = {match.end(1): match for match in matches}
    return [
        Head(match.start(1), position, match is first or lower[match.start()] in ".!?\n", match[2] or "")
        for position, match in sorted(found.items())
    ]


def subject(passage: Passage, head: Head) -> Subject | None:
    position = head.position
    if head.speaker:
        return Subject(head.speaker, "", position + len(head.speaker))
    if relation := pattern(_BEFORE_NAME).match(passage.lower, position):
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
        found += helper.lastgroup.replace("_not", " denied").split() if helper.lastgroup else ()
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
