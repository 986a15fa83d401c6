"""Find where clauses begin, and read each as far as its verb."""

from collections.abc import Iterator
from typing import NamedTuple

from quoth_server.knowledge.rules.grammar import pattern, words
from quoth_server.knowledge.rules.passage import Passage

# A statement counts only at the head of a clause. That alone keeps out "she thinks I live in Oslo".
_HEAD = r"(?:^|(?<=[.!?…,;)—–])(?= )|(?<=[\n—–(])|(?<= -)(?= )|(?<= ){joiner}(?= )) {0,3}(?:[-*•] )?({lead})(?=\w)"
_NAME = r"(?:(?:Dr|Mr|Mrs|Ms|Prof)\.? )?[^\W\d_a-z][\w&-]{0,30}(?: (?:[^\W_a-z][\w&-]{0,30})){0,3}(?= )"
_HELPER = (
    r"(?: {1,2}|(?='|m |ve ))(?:(?P<be>'?m|am|'re|are|is|be)|(?P<have>'?ve|have|has)|(?P<been>been)|(?P<will>'ll|will)"
    r"|(?P<be_not>isn't|aren't)|(?P<denied>not|don'?t|doesn'?t)|(?P<ended>no longer|used to)|{adverb})(?= )"
)


class Head(NamedTuple):
    start: int
    """Before any words that lead in, which may hold a date."""
    position: int
    opens_sentence: bool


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


def heads(passage: Passage) -> Iterator[Head]:
    lower = passage.lower
    for match in pattern(_HEAD).finditer(lower):
        start = match.start()
        yield Head(match.start(1), match.end(), not start or lower[start - 1] in ".!?\n")


def subject(passage: Passage, position: int) -> Subject | None:
    if speaker := pattern("{speaker}").match(passage.lower, position):
        return Subject(speaker[0], "", speaker.end())
    if relation := pattern("(?:my|our) (?:{kin}|friend|colleague|boss|neighbou?r) |the ").match(
        passage.lower, position
    ):
        position = relation.end()
    name = pattern(_NAME).match(passage.text, position)
    if name and name[0][0].isupper() and not pattern("{unnamed}").search(passage.lower[position : name.end()]):
        return Subject("name", name[0], name.end())
    return None


def verb(passage: Passage, position: int) -> Verb | None:
    """Reads past the auxiliaries and adverbs that follow a subject."""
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
    if auxiliary not in words("auxiliary") and auxiliary:
        return None
    return Verb(auxiliary, position + 1, "denied" in found, "ended" in found)
