"""Read an answer in the light of its question, as in "How is your brother?", "Moved to Sydney".

Each half is found in its own record, and `FrameIndex` puts them together.
"""

import re
from collections.abc import Iterator, Sequence

from quoth_server.domain.claims import Claim
from quoth_server.index import tokenizer
from quoth_server.index.frame_index import Exchange
from quoth_server.knowledge.cues import scopes, subjects
from quoth_server.knowledge.cues.changes import FoundChange
from quoth_server.knowledge.cues.features import ValueTerms, change_features
from quoth_server.knowledge.cues.frames import MAX_FRAME_CHARACTERS, FoundFrame
from quoth_server.knowledge.cues.matters import MATTERS, matter_of
from quoth_server.knowledge.cues.passage import Candidate, Judges, Passage
from quoth_server.knowledge.cues.verdicts import MIN_CONFIDENCE_TO_END

_MAX_QUESTION_CHARACTERS = 120
_MIN_MATTER_CHANCE = 0.3
_LAST_QUESTION = re.compile(r"(?:^|[.!?]\s|\n)\s*(\w(?:[^.!?\n]|\.\w)*\?)\W*\Z")
_LISTENER = re.compile(r"\b(?:you|u|yourself)\b", re.IGNORECASE)
_SPEAKER = re.compile(r"\b(?:i|im|ive|me|my|we|us|our)\b", re.IGNORECASE)
_AFTER_NEWS = re.compile(
    r"\b(?:still|happened|news|what about|how(?! (?:do|does|to|many|much)\b)|(?:are|do|did|have) (?:you|u))\b",
    re.IGNORECASE,
)
_OFFER = re.compile(r"\b(?:would|could|can|shall|want|need|help|questions)\b", re.IGNORECASE)
_ADDRESS = re.compile(
    r"^(?:(?:hey|hi|hello|hiya|morning),? \w+|(?:\w+,? ){1,3}(?=(?:how|what|where|any)(?:s|thing)?\b))", re.IGNORECASE
)
"""Words such as "Hey Ana", whose name is the listener's."""
_SMALL_TALK = re.compile(r"\b(?:how['’]?s|life|everything|news|happened|feeling|lately|treating|u|ya)\b", re.IGNORECASE)
_WHETHER = re.compile(r"\b(?:still|(?:are|do) (?:you|u))\b", re.IGNORECASE)
_STILL = re.compile(r"^(?!.*\b(?:why|how|what)\b).*\bstill\b", re.IGNORECASE)
_NO = re.compile(r"(?:no|nope|nah|not (?:any ?more|now|really|since \w+)|no longer)(?=[,.!]|$| not\b| i\b)", re.I)


# Drawing the halves.


def question_candidates(text: str) -> list[Candidate]:
    """Return the last sentence of a turn, if it asks after someone else or after something of the listener's."""
    match = _LAST_QUESTION.search(text, max(len(text) - _MAX_QUESTION_CHARACTERS, 0))
    if not match:
        return []
    words = match[1]
    asks_for_news = _AFTER_NEWS.search(words) and not _SPEAKER.search(words) and not _OFFER.search(words)
    names_something = scopes.other_stems(_SMALL_TALK.sub("", _ADDRESS.sub("", words))) or _STILL.search(words)
    if (asks_for_news and names_something) or _is_about_another(words):
        return [Candidate(match.span(1), words, change_features(words))]
    return []


def find_questions(candidates: Sequence[Candidate], judges: Judges) -> Iterator[FoundFrame]:
    """Yield each question as a frame, with the matters that it is plainly on."""
    for question in candidates:
        chances = judges.chances(judges.classifiers.matter, [question])[0]
        matters = tuple(matter for matter, chance in zip(MATTERS, chances, strict=True) if chance >= _MIN_MATTER_CHANCE)
        half = Exchange.ASKS_ABOUT_ANOTHER if _is_about_another(question.text) else Exchange.ASKS
        yield FoundFrame(half, question.span, confidence=1, matters=matters)


def _is_about_another(question: str) -> bool:
    return not _LISTENER.search(question) and subjects.mentions_another_person(_ADDRESS.sub("", question))


def find_omitted_subject(passage: Passage, drawn: Sequence[Claim]) -> Iterator[FoundFrame]:
    """Yield the first sentence of a turn, if it gives claims without saying whose they are."""
    if not passage.sentences:
        return
    first, (_, first_end) = passage.sentence_texts[0], passage.sentences[0]
    is_taken_for_speakers = any(
        claim.start < first_end and not claim.subject and claim.confidence >= MIN_CONFIDENCE_TO_END for claim in drawn
    )
    if is_taken_for_speakers and len(first) <= MAX_FRAME_CHARACTERS and not _SPEAKER.search(first):
        yield FoundFrame(Exchange.OMITS_SUBJECT, passage.sentences[0], confidence=1)


def find_bare_no(text: str, changes: Sequence[FoundChange]) -> Iterator[FoundChange]:
    """Yield the "no" that opens a turn as a change on no matter, unless its sentence is a change already."""
    is_found = any(change.words.span[0] == 0 and not change.words.subject for change in changes)
    if not is_found and (no := _NO.match(text)):
        yield FoundChange(Candidate(no.span(), no[0], set()), matters=(), confidence=MIN_CONFIDENCE_TO_END / 2)


# Reading them together.


def is_about(question: Claim, fact: Claim, terms: ValueTerms) -> bool:
    """Return whether a question names a fact's value or is on its matter."""
    return matter_of(fact.predicate) in question.topics or _names(question, terms)


def denies(question: Claim, answer: Claim, fact: Claim, terms: ValueTerms) -> bool:
    """Return whether a question asks if a fact holds, and its answer is no."""
    if question.predicate != Exchange.ASKS or not (_NO.match(answer.value) and _WHETHER.search(question.value)):
        return False
    own_stems = {*terms.names, *terms.parts, *tokenizer.content_stems(fact.predicate.replace("_", " "))}
    asks_nothing_else = scopes.other_stems(question.value) <= own_stems
    if _names(question, terms):
        return asks_nothing_else or bool(_STILL.search(question.value))
    is_over = "over" in scopes.cue_classes_in(answer.value)
    return is_about(question, fact, terms) and asks_nothing_else and (is_over or "there" in question.value)


def _names(question: Claim, terms: ValueTerms) -> bool:
    return not terms.names.isdisjoint(tokenizer.content_stems(question.value))
