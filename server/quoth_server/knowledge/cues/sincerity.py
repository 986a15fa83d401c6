"""Whether words are their speaker's own and sincere. Two things are judged apart.

Their setting shows whether they are text to work on, fiction or a report. The words themselves, with their neighbours,
show whether they are sarcasm or a figure of speech.
"""

import re

from quoth_server.domain.claims import Statement
from quoth_server.index.chunker import Span
from quoth_server.knowledge.cues.features import literal_features
from quoth_server.knowledge.cues.passage import Judges
from quoth_server.knowledge.cues.settings import Setting, clause_of

MIN_MEANT = 0.7
MIN_MEANT_WHEN_BARE = 0.3
"""Statements with nothing around them are meant, unless they are plainly figures of speech."""
MIN_MEANT_CHANGE = 0.05
"""A change is let through more easily, since one that may not be meant can only put a fact in doubt."""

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
_AWAY = re.compile(
    r"\b(?:(?:['’]m|['’]re|am|are) (?:on (?:\w+ )?(?:holiday|vacation|honeymoon|trip|tour)|backpacking)|nights in)\b",
    re.IGNORECASE,
)
"""Words of a traveller, for whom a move is only to the next stop."""


def chance_of_being_meant(setting: Setting, clause: Span, judges: Judges) -> float:
    """Return the chance that a clause of a setting's passage is meant."""
    passage = setting.passage
    vectors = judges.vectors[passage.span_text_at(clause[0])][None]
    features = literal_features(passage.sentence_texts, passage.sentence_number_at(clause[0]), passage.wording_of)
    _, is_literal = judges.classifiers.literal.chances([features], vectors)[0]
    _, is_own = judges.classifiers.setting.chances([setting.features(clause)], vectors)[0]
    return float(is_own * is_literal)


def min_chance(setting: Setting) -> float:
    """Return how sure it must be that words in a setting are meant."""
    return MIN_MEANT_WHEN_BARE if setting.is_empty else MIN_MEANT


def is_meant(setting: Setting, statement: Statement, judges: Judges) -> bool:
    """Return whether a statement is sure enough to be meant, and is not corrected at once."""
    text = setting.passage.text
    clause = clause_of(text, statement)
    if _TAKEN_BACK.match(text, clause[1], statement.end):
        return False
    if statement.predicate == "lives_in" and statement.event and _AWAY.search(text, 0, statement.end):
        return False
    return chance_of_being_meant(setting, clause, judges) >= min_chance(setting)
