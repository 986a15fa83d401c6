"""Judge from their text how surely some later words change a quote, and whether they should rank above it.

The word lists are English. `docs/reference/recall.md` has the error rates that the thresholds give.
"""

import re
from enum import Enum, auto

from quoth_server.domain.records import StoredRecord
from quoth_server.index import chunker, tokenizer
from quoth_server.recall.matching import NAME, Bar, Match
from quoth_server.recall.query import ParsedQuery
from quoth_server.recall.types import Quote

# A remark on the same subject is as close as a change is, so closeness alone neither binds nor outranks. The chances
# are waived for a sentence that is worded as a correction.
POSSIBLE_BAR = Bar(log_odds=-1.0, chance=0.1)
_LIKELY_BAR = Bar(log_odds=0.0, chance=0.15)
SURE_BAR = Bar(log_odds=1.75, chance=0.3)

_MAX_GUESSED_CHARACTERS = 120  # A guess is not worth the room of a longer sentence.
_MAX_BOUND_CHARACTERS = 400  # A longer passage says many things, and it is not known which has changed.

_NUMBER = re.compile(r"\w*\d\w*")
_OPENING = re.compile(r"(?:the|my|our) (?P<subject>\w+) (?P<next>\w+ \w+)")
# A pronoun among the first few words, or a word that takes something back.
_POINTS_BACK = re.compile(
    r"^\W*(?:no\b|(?:[\w'’]+\W+){0,3}(?:it|that|they|them|those|he|she)\b)"
    r"|\b(?:actually|sorry|oops|wait|meant|correction|instead|never ?mind|after all|second thoughts?|(?:my|our) minds?"
    r"|change of plans?)\b",
    re.IGNORECASE,
)


class Tie(Enum):
    """How surely some later words change a quote."""

    NONE = auto()
    POSSIBLE = auto()
    """They are offered room beside a top quote."""
    LIKELY = auto()
    """The quote is never shown without them."""
    SURE = auto()
    """They also rank above it."""
    NOTED = auto()
    """They supersede a fact. They rank above the quote, which may stand alone because a note says so."""


def judge(match: Match, quote: Quote, record: StoredRecord) -> Tie:
    """Return how surely a match changes a quote, given the record of the later words."""
    sentence = record.text[slice(*match.sentence)]
    changed = quote.record.text[slice(*match.changed)]
    if _says_same_of_other(sentence, changed):
        return Tie.NONE

    points_back = match.next_turn_bonus and _POINTS_BACK.search(sentence)
    log_odds = match.log_odds + (match.next_turn_bonus if points_back else 0)
    chance = 1 if points_back or match.corrects else match.chance
    if len(changed) <= _MAX_BOUND_CHARACTERS:
        for tie, bar in ((Tie.SURE, SURE_BAR), (Tie.LIKELY, _LIKELY_BAR)):
            if log_odds >= bar.log_odds and chance >= bar.chance:
                return tie
    is_worth_room = log_odds >= POSSIBLE_BAR.log_odds and len(sentence) <= _MAX_GUESSED_CHARACTERS
    return Tie.POSSIBLE if is_worth_room else Tie.NONE


def answers_instead(
    query_text: str, query: ParsedQuery, earlier: Quote, changed_span: chunker.Span, later: Quote, tie: Tie
) -> bool:
    """Return whether a query is about the words that were changed, so that the later ones answer it instead."""
    text = earlier.record.text
    start, end = changed_span
    changed = text[start:end]
    rest = f"{text[earlier.start : start]} {text[end : earlier.end]}"
    if not rest.isspace() and _count_terms(query, rest) > _count_terms(query, changed):
        return False
    is_guess = tie is not Tie.NOTED
    if query.is_lookup and is_guess and not _count_terms(query, later.text):
        return False

    # "The Oslo flight is off" is close to "I fly to Rome", but must not answer a question that names Rome.
    for pattern in (NAME, _NUMBER):
        named = pattern.findall(f"of {query_text}" if query.is_lookup else query_text)
        if any(word in changed and word not in later.text for word in named):
            has_its_own = is_guess and any(word not in changed for word in pattern.findall(later.text))
            if has_its_own or query.is_lookup:
                return False
    return True


def _says_same_of_other(sentence: str, changed: str) -> bool:
    """Return whether two sentences differ in their subjects and then go on alike, which makes them close but apart."""
    first, second = _OPENING.match(changed.lower()), _OPENING.match(sentence.lower())
    return bool(first and second and first["subject"] != second["subject"] and first["next"] == second["next"])


def _count_terms(query: ParsedQuery, text: str) -> int:
    return len(set(query.terms).intersection(tokenizer.content_stems(text)))
