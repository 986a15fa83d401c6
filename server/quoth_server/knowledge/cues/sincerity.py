"""Whether a sentence is its speaker's own sincere words, and not text to work on, fiction, a report or a joke."""

import re
import statistics
from collections.abc import Sequence

from quoth_server.domain.claims import Statement
from quoth_server.index.chunker import Span
from quoth_server.knowledge.cues.features import sincerity_features
from quoth_server.knowledge.cues.matters import Matter, matter_of
from quoth_server.knowledge.cues.passage import Judges, Passage

MIN_MEANT = 0.7
MIN_MEANT_WITHOUT_SIGN = 0.45
"""For a text that has none of the marks and words that usually go with a frame."""
MIN_MEANT_WHEN_BARE = 0.12
"""Statements with nothing around them are meant, unless they are plainly figures of speech."""
MIN_MEANT_CHANGE = 0.15
"""A change is let through more easily, since one that may not be meant can only put a fact in doubt."""

_SENTENCES_IN_A_LIST = 3  # The classifier would take a long list of bare statements for pasted text.
_SIGN_OF_FRAME = re.compile(
    r"""
    [?:"“\n>] | \.\.\.
    | \b (?: sa(?:y|id) | goes\b | like\b | told | wr[oi]te | text | mail | post | sentence | transl | gramm | story
           | pretend | imagin | suppos | play | jok | kidding | lol | haha | sorry | actually | wait | well\b | please )
    """,
    re.IGNORECASE | re.VERBOSE,
)
_SUBJECT = re.compile(r"\b(?:i|we|my|our)\b", re.IGNORECASE)
_ONLY_JOINING = re.compile(r"(?:[\s.,;!]|\b(?:and|but|also|too|now|hi|hello|btw)\b)*+", re.IGNORECASE)
_TAKEN_BACK = re.compile(
    r"""
    \s* (?: [,(–—-] | \.\.\. ) \s*
    (?: i[ ]meant?[ ] (?! , | i\b | it\b | who | what | how )
      | (?: er+m? | no[ ]wait | wait[ ]no | sorry ) ,?[ ] (?! i\b | if | for | to | about )
      | (?: make | scratch ) [ ]that
      | (?: or[ ] | [\w ]{1,30},[ ] )? rather\b (?! [ ]than )
    )
    """,
    re.IGNORECASE | re.VERBOSE,
)
"""What follows a value that is corrected at once, as in "I work at Monzo, I mean Revolut"."""


def chance_of_being_meant(passage: Passage, position: int, judges: Judges) -> float:
    """Return the chance that the sentence at an offset is meant."""
    features = sincerity_features(passage.sentence_texts, passage.sentence_number_at(position), passage.wording_of)
    vector = judges.vectors[passage.span_text_at(position)]
    _, chance = judges.classifiers.meant.chances([features], vector[None])[0]
    return float(chance)


def keep_meant(passage: Passage, statements: Sequence[Statement], judges: Judges) -> list[Statement]:
    """Return those of a passage's statements that are sure enough to be meant, and are not corrected at once."""
    if not statements:
        return []
    is_all_bare = is_bare(passage.text, statements)
    if is_all_bare and len(passage.sentences) >= _SENTENCES_IN_A_LIST:
        return list(statements)
    may_be_framed = bool(_SIGN_OF_FRAME.search(passage.text))
    chances = {start: chance_of_being_meant(passage, start, judges) for start in {one.start for one in statements}}
    # A passage is mostly all of one kind, so a sentence among doubtful ones is doubtful too.
    overall = statistics.fmean(chances.values())
    return [
        statement
        for statement in statements
        if min(chances[statement.start], overall) >= _min_chance(statement, is_all_bare, may_be_framed)
        and not _is_taken_back(passage.text, statement)
    ]


def _is_taken_back(text: str, statement: Statement) -> bool:
    _, value_end = _clause_of(text, statement)
    return bool(_TAKEN_BACK.match(text, value_end, statement.end))


def _min_chance(statement: Statement, is_all_bare: bool, may_be_framed: bool) -> float:
    """Return how sure a statement must be to be meant. A taste can be sarcasm with no sign of it."""
    if is_all_bare:
        return MIN_MEANT_WHEN_BARE
    return MIN_MEANT if may_be_framed or matter_of(statement.predicate) is Matter.TASTE else MIN_MEANT_WITHOUT_SIGN


def _clause_of(text: str, statement: Statement) -> Span:
    """Return roughly the words that make a statement: from its subject to the end of its value."""
    value_start = text.find(statement.value, statement.start, statement.end)
    if value_start < 0:  # The value is only implied, as "alcohol" is by "I don't drink".
        return statement.start, statement.end
    subjects = [match.start() for match in _SUBJECT.finditer(text, statement.start, value_start)]
    named_at = text.find(statement.subject, statement.start, value_start) if statement.subject else -1
    start = named_at if named_at >= 0 else subjects[-1] if subjects else value_start
    return start, value_start + len(statement.value)


def is_bare(text: str, statements: Sequence[Statement]) -> bool:
    """Return whether a text has statements, and nothing besides that could say how they are meant."""
    if not statements:
        return False
    rest = []
    position = 0
    for start, end in sorted(_clause_of(text, statement) for statement in statements):
        rest.append(text[position:start])
        position = max(position, end)
    return bool(_ONLY_JOINING.fullmatch("".join(rest) + text[position:]))
