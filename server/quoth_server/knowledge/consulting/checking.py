"""Whether a record supports what a model says it states. A real quote is not enough."""

import re
from datetime import date

from pydantic import BaseModel

from quoth_server import dates
from quoth_server.domain.claims import Kind, Statement
from quoth_server.index import spans, terms
from quoth_server.index.subjects import key
from quoth_server.knowledge import predicates, rules

SUPPORTED, UNSUPPORTED, APPROVED = 0.8, 0.5, 0.9
"""Confidence: the sentence has a word of the predicate's; it has none; a reviewer has said yes."""

# Whoever is last mentioned before the value is taken to be its subject.
_SOMEONE = re.compile(r"\b(?:(?P<self>(?i:i|im|ive|we))|(?i:my|our) (?P<owned>\w+)|(?i:he|she|they|you)|[A-Z]\w+)\b")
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
    around = [(a, b) for a, b in spans.sentences(text, (0, len(text))) if a < quote.end() and b > quote.start()]
    value = _find(proposal.value, text, around[0][0], around[-1][1])
    if not value or len(value[0]) > _LONGEST_VALUE or not set(terms.of_text(value[0])) - _PRONOUNS:
        return None
    start, end = next(((a, b) for a, b in around if a <= value.start() < b), around[0])
    end, sentence = max(end, value.end()), text[start:end]
    predicate = known[proposal.predicate]
    if key(proposal.subject) in (*_SELF, key(speaker)):
        subject = "" if _is_about_speaker(text[start : value.start()], predicate) else None
    else:
        named = _find(proposal.subject, text, start, end)
        subject = named[0] if named and not named[0].islower() and key(named[0]) not in _PRONOUNS else None
    polarity = rules.Mood.PLAIN if proposal.holds else rules.Mood.NEGATED
    if subject is None or key(subject) == key(value[0]) or rules.mood(text, *value.span()) is not polarity:
        return None

    if predicate.kind not in (Kind.COMMITMENT, Kind.DECISION) and _FUTURE.search(text, start, value.end()):
        return None
    named_days = [mention.days for mention in dates.find(sentence, today)]
    past, future = [d for d in named_days if d.first <= today], [d for d in named_days if d.last >= today]
    when = past[0] if predicate.kind is Kind.EPISODE and len(past) == 1 else None
    if predicate.kind is Kind.EPISODE and when is None:
        return None
    due = future[0].last if predicate.kind is Kind.COMMITMENT and len(future) == 1 else None
    supported = not predicates.asking(predicate).isdisjoint(terms.of_text(sentence.replace(value[0], " ")))
    found = Statement(
        predicate.kind, subject, predicate.name, value[0], start, end, proposal.holds, when, bool(when), due
    )
    return found._replace(confidence=SUPPORTED if supported else UNSUPPORTED)


def _is_about_speaker(lead: str, predicate: predicates.Predicate) -> bool:
    """For lives_in, "my home is" is about the speaker, and "my sister lives in" is not."""
    *_, last = None, *_SOMEONE.finditer(lead)
    if last and last["owned"]:
        return not predicates.asking(predicate).isdisjoint(terms.of_text(last["owned"]))
    return bool(last and last["self"])


def _find(words: str, text: str, start: int, end: int) -> re.Match[str] | None:
    """Whole words, whatever a model has done to their case, spacing, apostrophes or final stop."""
    pieces = [re.sub("['’]", "['’]", re.escape(piece)) for piece in words.strip(' .!"“”').split()]
    pattern = r"(?<![A-Za-z0-9])" + r"\s+".join(pieces) + r"(?![A-Za-z0-9])"
    return re.compile(pattern, re.IGNORECASE).search(text, start, end) if pieces else None
