"""The checks that a record really states the claim that a language model proposes for it.

A real quote is not enough. The subject, the value, any negation and the time must each be borne out by the text.
"""

import re
from datetime import date

from pydantic import BaseModel

from quoth_server import dates
from quoth_server.domain.claims import FactKind, Statement
from quoth_server.index import chunker, claim_index, tokenizer
from quoth_server.knowledge import rules
from quoth_server.knowledge.predicates import Predicate, Predicates, query_terms_for

SUPPORTED_CONFIDENCE = 0.8
"""The confidence of a claim whose sentence has one of its predicate's words, such as "home" for `lives_in`."""
UNSUPPORTED_CONFIDENCE = 0.5
"""The confidence of a claim whose sentence has none."""

_MAX_VALUE_CHARACTERS = 200
_WORDS_FOR_SPEAKER = frozenset(("i", "me", "we", "speaker", "user"))
_PRONOUNS = frozenset("he she it they you him her them this that these those there here one something someone".split())

_PERSON = re.compile(
    r"\b(?:(?P<speaker>(?i:i|im|ive|we))|(?i:my|our) (?P<owned_by_speaker>\w+)"
    r"|(?i:he|she|they|you|his|her|their|who|which)"
    r"|(?P<name>[A-Z]\w+(?: \d+)?)(?:['’]s (?P<owned_by_name>\w+))?)\b"
)
"""A mention of someone: "I", "my sister", "she", "Bob" or "Bob's sister"."""
_TEMPORARY = re.compile(
    r"\b(?:staying|visiting|temporarily|for now|right now|on (?:holiday|vacation))\b", re.IGNORECASE
)
_PAST_STATE = re.compile(
    r"(?<!ve )(?<!has )\b(?:was|were|had|lived|worked|owned|liked|loved|studied|drove)\b", re.IGNORECASE
)
_FUTURE = re.compile(r"['’]ll\b|\b(?:will|going to|gonna|about to|plan(?:s|ning)? (?:to|on))\b", re.IGNORECASE)


class Proposal(BaseModel):
    """A claim as the extraction model gives it. The model sees the names of these fields, in this order."""

    message: int
    """The number of its message in the batch, from 1."""
    quote: str
    subject: str
    predicate: str
    value: str
    holds: bool


def ground_proposal(
    proposal: Proposal, text: str, speaker: str, today: date, predicates: Predicates
) -> Statement | None:
    """Return the statement for a proposal, or None unless a record's text supports it.

    The statement's subject and value are cut from the text, so nothing from a neighbouring record can end up in it.
    """
    located = _locate_value(proposal, text)
    if located is None:
        return None
    value, (start, end) = located
    sentence = text[start:end]
    before_value = text[start : value.start()]

    predicate = predicates[proposal.predicate]
    subject = _find_subject(proposal.subject, before_value, speaker, predicate)
    expected_modality = rules.Modality.PLAIN if proposal.holds else rules.Modality.NEGATED
    if subject is None or rules.modality_of(text, *value.span()) is not expected_modality:
        return None

    is_supported = _has_word_for(predicate, sentence.replace(value[0], " "))
    statement = Statement(
        kind=predicate.kind,
        subject=subject,
        predicate=predicate.name,
        value=value[0],
        start=start,
        end=max(end, value.end()),  # A value may run on into the next sentence.
        holds=proposal.holds,
        confidence=SUPPORTED_CONFIDENCE if is_supported else UNSUPPORTED_CONFIDENCE,
    )
    return _with_date(statement, before_value, sentence, today)


def _locate_value(proposal: Proposal, text: str) -> tuple[re.Match[str], chunker.Span] | None:
    """Find a proposal's value in the sentences that its quote touches. Return it, and the sentence where it begins.

    Return None if the quote or the value is not there, or if the value is too long or would mean nothing alone.
    """
    quote = _find_words(proposal.quote, text, 0, len(text))
    if not quote:
        return None
    all_sentences = chunker.split_sentences(text, (0, len(text)))
    quoted = [(start, end) for start, end in all_sentences if start < quote.end() and end > quote.start()]

    value = _find_words(proposal.value, text, quoted[0][0], quoted[-1][1])
    if not value or len(value[0]) > _MAX_VALUE_CHARACTERS or _PRONOUNS.issuperset(tokenizer.content_stems(value[0])):
        return None
    sentence = next(((start, end) for start, end in quoted if start <= value.start() < end), quoted[0])
    return value, sentence


def _find_subject(proposed: str, before_value: str, speaker: str, predicate: Predicate) -> str | None:
    """Return the proposed subject as the text has it, or None unless it is the last one mentioned before the value.

    The speaker is returned as an empty string.
    """
    mentions = list(_PERSON.finditer(before_value))
    if not mentions:
        return None
    last = mentions[-1]

    # For `lives_in`, "my home is" is about the speaker, and "my sister lives in" is not.
    owned = last["owned_by_speaker"] or last["owned_by_name"]
    if owned and not _has_word_for(predicate, owned):
        return None

    proposed_key = claim_index.match_key(proposed)
    proposes_speaker = proposed_key in _WORDS_FOR_SPEAKER or proposed_key == claim_index.match_key(speaker)
    if proposes_speaker and (last["speaker"] or last["owned_by_speaker"]):
        return ""
    if not last["name"]:
        return None
    name = _find_words(proposed, before_value, 0, last.end("name"))
    if name and name.end() == last.end("name") and claim_index.match_key(name[0]) not in _PRONOUNS:
        return name[0]
    return None


def _has_word_for(predicate: Predicate, text: str) -> bool:
    return not query_terms_for(predicate).isdisjoint(tokenizer.content_stems(text))


def _with_date(statement: Statement, before_value: str, sentence: str, today: date) -> Statement | None:
    """Return a statement with the date that its sentence gives it, if any.

    Return None for a mere plan, for a state that is over or only temporary, and for an episode without one past date.
    """
    named_days = [mention.days for mention in dates.find(sentence, today)]
    past = [days for days in named_days if days.first <= today]
    coming = [days for days in named_days if days.last >= today]
    if statement.kind is FactKind.COMMITMENT:
        return statement._replace(due=coming[0].last if len(coming) == 1 else None)
    if statement.kind is FactKind.DECISION:
        return statement
    if _FUTURE.search(before_value + statement.value):
        return None
    if statement.kind is FactKind.EPISODE:
        return statement._replace(when=past[0], event=True) if len(past) == 1 else None

    is_over = statement.holds and _PAST_STATE.search(before_value)
    if coming or len(past) > 1 or is_over or _TEMPORARY.search(sentence):
        return None
    if past:
        return statement._replace(when=past[0], event="since" not in sentence.lower())
    return statement


def _find_words(words: str, text: str, start: int, end: int) -> re.Match[str] | None:
    """Find whole words in a text, whatever a model has done to their case, spacing, apostrophes or final stop."""
    word_patterns = [re.sub("['’]", "['’]", re.escape(word)) for word in words.strip(' .!"“”').split()]
    if not word_patterns:
        return None
    pattern = r"(?<![A-Za-z0-9])" + r"\s+".join(word_patterns) + r"(?![A-Za-z0-9])"
    return re.compile(pattern, re.IGNORECASE).search(text, start, end)
