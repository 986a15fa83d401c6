"""Whether a record supports what a model says it states. A real quote is not enough."""

import re
from datetime import date

from pydantic import BaseModel

from quoth_server import dates
from quoth_server.domain.claims import Kind, Statement
from quoth_server.index import chunker, tokenizer
from quoth_server.index.claim_index import key
from quoth_server.knowledge import predicates, rules

SUPPORTED, UNSUPPORTED = 0.8, 0.5
"""Confidence: the sentence has a word of the predicate's, or has none."""

# Whoever is last mentioned before the value is taken to be its subject.
_SOMEONE = re.compile(
    r"\b(?:(?P<self>(?i:i|im|ive|we))|(?i:my|our) (?P<mine>\w+)|(?i:he|she|they|you|his|her|their|who|which)"
    r"|(?P<name>[A-Z]\w+(?: \d+)?)(?:['’]s (?P<theirs>\w+))?)\b"
)
_PASSING = re.compile(r"\b(?:staying|visiting|temporarily|for now|right now|on (?:holiday|vacation))\b", re.IGNORECASE)
_OVER = re.compile(r"(?<!ve )(?<!has )\b(?:was|were|had|lived|worked|owned|liked|loved|studied|drove)\b", re.IGNORECASE)
_FUTURE = re.compile(r"['’]ll\b|\b(?:will|going to|gonna|about to|plan(?:s|ning)? (?:to|on))\b", re.IGNORECASE)
_SELF = frozenset(("i", "me", "we", "speaker", "user"))
_PRONOUNS = frozenset("he she it they you him her them this that these those there here one something someone".split())
_LONGEST_VALUE = 200


class Proposal(BaseModel):
    message: int
    quote: str
    subject: str
    predicate: str
    value: str
    holds: bool


def checked(proposal: Proposal, text: str, speaker: str, today: date, known: predicates.Predicates) -> Statement | None:
    """Its subject and value are the record's own words, so nothing from a neighbouring record can end up in it."""
    if not (quote := _find(proposal.quote, text, 0, len(text))):
        return None
    around = [(a, b) for a, b in chunker.sentences(text, (0, len(text))) if a < quote.end() and b > quote.start()]
    value = _find(proposal.value, text, around[0][0], around[-1][1])
    if not value or len(value[0]) > _LONGEST_VALUE or not set(tokenizer.of_text(value[0])) - _PRONOUNS:
        return None
    start, end = next(((a, b) for a, b in around if a <= value.start() < b), around[0])
    end, sentence = max(end, value.end()), text[start:end]
    predicate = known[proposal.predicate]
    lead = text[start : value.start()]
    subject = _subject(proposal.subject, lead, speaker, predicate)
    polarity = rules.Mood.PLAIN if proposal.holds else rules.Mood.NEGATED
    if subject is None or rules.mood(text, *value.span()) is not polarity:
        return None
    supported = not predicates.query_terms_for(predicate).isdisjoint(tokenizer.of_text(sentence.replace(value[0], " ")))
    found = Statement(predicate.kind, subject, predicate.name, value[0], start, end, proposal.holds)
    return _timed(found._replace(confidence=SUPPORTED if supported else UNSUPPORTED), lead, sentence, today)


def _subject(proposed: str, lead: str, speaker: str, predicate: predicates.Predicate) -> str | None:
    """As the text has it, if it is the last to be mentioned before the value; empty for the speaker."""
    *_, last = None, *_SOMEONE.finditer(lead)
    if last is None:
        return None
    # For lives_in, "my home is" is about the speaker, and "my sister lives in" is not.
    owned = last["mine"] or last["theirs"]
    if owned and predicates.query_terms_for(predicate).isdisjoint(tokenizer.of_text(owned)):
        return None
    if key(proposed) in (*_SELF, key(speaker)) and (last["self"] or last["mine"]):
        return ""
    named = last["name"] and _find(proposed, lead, 0, last.end("name"))
    return named[0] if named and named.end() == last.end("name") and key(named[0]) not in _PRONOUNS else None


def _timed(found: Statement, lead: str, sentence: str, today: date) -> Statement | None:
    """None for a plan, a state that is over or passing, or an episode without a date."""
    named = [mention.days for mention in dates.find(sentence, today)]
    past, coming = [days for days in named if days.first <= today], [days for days in named if days.last >= today]
    if found.kind is Kind.COMMITMENT:
        return found._replace(due=coming[0].last if len(coming) == 1 else None)
    if found.kind is Kind.DECISION:
        return found
    if _FUTURE.search(lead + found.value):
        return None
    if found.kind is Kind.EPISODE:
        return found._replace(when=past[0], event=True) if len(past) == 1 else None
    if coming or len(past) > 1 or _PASSING.search(sentence) or (found.holds and _OVER.search(lead)):
        return None
    return found._replace(when=past[0], event="since" not in sentence.lower()) if past else found


def _find(words: str, text: str, start: int, end: int) -> re.Match[str] | None:
    """Whole words, whatever a model has done to their case, spacing, apostrophes or final stop."""
    pieces = [re.sub("['’]", "['’]", re.escape(piece)) for piece in words.strip(' .!"“”').split()]
    pattern = r"(?<![A-Za-z0-9])" + r"\s+".join(pieces) + r"(?![A-Za-z0-9])"
    return re.compile(pattern, re.IGNORECASE).search(text, start, end) if pieces else None
