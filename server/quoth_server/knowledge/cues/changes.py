"""Find the sentences of a record that may end something, and the matters that they are on."""

import re
from collections.abc import Iterator, Sequence
from datetime import date
from typing import NamedTuple

import numpy as np

from quoth_server import dates
from quoth_server.classifiers.fact_classifiers import ChangeLabel, load_fact_classifiers
from quoth_server.domain.claims import Claim, ClaimAction, FactKind, Statement
from quoth_server.domain.times import Days
from quoth_server.index.chunker import Span
from quoth_server.knowledge.cues import scopes, sincerity, subjects, verdicts
from quoth_server.knowledge.cues.features import MAX_SENTENCE_CHARACTERS, change_features, leads_to_brand, value_terms
from quoth_server.knowledge.cues.frames import OMISSION
from quoth_server.knowledge.cues.matters import MATTERS, Matter, matter_of
from quoth_server.knowledge.cues.passage import Candidate, Judges, Passage
from quoth_server.knowledge.cues.settings import Setting, main_clause

MIN_PROMISE = 0.15
MIN_CONFIDENCE = 0.05
_MIN_MATTER_CHANCE = 0.08
_HINT_WEIGHT = 0.5
_DECISION_CONFIDENCE = 0.5
_MIN_CONFIDENCE_OF_PLAIN_CHOICE = 0.2
_SURE_WITHOUT_CUE = 0.5
_SENTENCES_AT_EACH_END = 12  # The middle of a longer record was pasted.
_SHORT_TEXT_CHARACTERS = 120
_LONG_SENTENCE_CHARACTERS = 30
_CLASSES_OF_ENDING = ("ends", "replaces")
_CONJUNCTION = r"(?:because|since|so|but|now that|which|(?:even |al)?though|and(?= (?:I|we|want|need)\b))"
_CLAUSE_JOINT = re.compile(rf"(?:[,;:] (?:and |but |so )?| {_CONJUNCTION} )")
_CONDITION = re.compile(r"\b(?:if|unless|dreamt?|dreamed|imagine|suppose|said|says|told|heard|read)\b", re.IGNORECASE)
_MATTERS_SHARED_WITH_OTHERS = (Matter.PARTNER, Matter.PET)
_REACTION = re.compile(
    r"\byou(?:r|rs)?\b|^(?:that['’]s|wow|thanks?|hey|hi|hello|sounds|glad|what|how|such)\b", re.IGNORECASE
)
_SECOND_THOUGHTS = re.compile(
    r"""
    ^ (?:h+m+|actually|wait) ,?[ ] (?: no | nope | nah ) \b
    | \b (?: after[ ]all | instead (?![ ]of) | second[ ]thoughts? | on[ ]reflection | thought[ ]better | new[ ]decision
           | change[ds]?[ ](?:of|my|our)[ ](?:plans?|minds?|heart) | (?:scrap|scratch|forget)[ ](?:that|it) ) \b
    """,
    re.IGNORECASE | re.VERBOSE,
)
"""Words that take back an earlier decision without naming it."""
_HANDS_OVER = re.compile(r"\b(?:instead|after all|tak\w+ over)\b", re.IGNORECASE)
_SPEAKER = re.compile(r"\b(?:i|me|we|us|my|our|mine)\b", re.IGNORECASE)


class FoundChange(NamedTuple):
    """A sentence that may end something."""

    words: Candidate
    matters: tuple[Matter, ...]
    """The likeliest first."""
    confidence: float
    when: Days | None = None
    kind: FactKind = FactKind.FACT
    """`DECISION` if it takes back an earlier choice, and `COMMITMENT` if it takes over a task."""


def change_candidates(passage: Passage) -> list[Candidate]:
    """Return the sentences that may be changes, once as the speaker's and once for each other whom they name."""
    sentences = dict.fromkeys(
        (*passage.sentences[:_SENTENCES_AT_EACH_END], *passage.sentences[-_SENTENCES_AT_EACH_END:])
    )
    candidates = []
    for span in (span for sentence in sentences for span in _spans_to_judge(passage.text, sentence)):
        words = passage.text[slice(*span)]
        candidates.append(Candidate(span, words, change_features(words, passage.wording_of)))
        for subject, relation in subjects.find_others(words):
            own_words = subjects.in_first_person(words, subject, relation)
            candidates.append(Candidate(span, own_words, change_features(own_words), subject, relation))
    return passage.promising(candidates, load_fact_classifiers().plain.change, MIN_PROMISE)


def _spans_to_judge(text: str, sentence: Span) -> Iterator[Span]:
    """Yield a sentence if it is worth judging, and each of its clauses that tells of an end.

    News that is given in passing would be lost among the other words. To save time, a sentence with no cue is passed
    over if it only reacts to the listener or apologises, or is in a long text.
    """
    start, end = sentence[0], min(sentence[1], sentence[0] + MAX_SENTENCE_CHARACTERS)
    words = text[start:end]
    cue_classes = scopes.cue_classes_in(words) - {"stays"}
    if cue_classes.isdisjoint(_CLASSES_OF_ENDING):
        is_reaction = _REACTION.search(words) and not _SPEAKER.search(words)
        is_apology = cue_classes <= {"corrects"} and OMISSION.search(words)
        if not (is_reaction or is_apology) and (cue_classes or len(text) <= _SHORT_TEXT_CHARACTERS):
            yield start, end
        return

    yield start, end
    edges = [start, *(edge for joint in _CLAUSE_JOINT.finditer(text, start, end) for edge in joint.span()), end]
    if len(edges) > 2 and len(words) >= _LONG_SENTENCE_CHARACTERS and not _CONDITION.search(words):
        for clause in zip(edges[::2], edges[1::2], strict=True):
            clause_words = text[slice(*clause)]
            if clause_words.count(" ") > 1 and not scopes.cue_classes_in(clause_words).isdisjoint(_CLASSES_OF_ENDING):
                yield clause


def find_changes(
    setting: Setting, candidates: Sequence[Candidate], judges: Judges, today: date
) -> Iterator[FoundChange]:
    """Yield those of some candidates that may end something, and that may be meant."""
    if not candidates:
        return
    text = setting.passage.text
    chances = judges.chances(judges.classifiers.change, candidates)
    confidences = chances[:, ChangeLabel.ENDS] + _HINT_WEIGHT * chances[:, ChangeLabel.HINTS]
    for candidate, confidence in zip(candidates, confidences.tolist(), strict=True):
        start, end = candidate.span
        if confidence < MIN_CONFIDENCE:
            continue
        meant = sincerity.chance_of_being_meant(setting, main_clause(text, candidate.span), judges)
        if meant < sincerity.MIN_MEANT_CHANGE:
            continue
        if meant < sincerity.min_chance(setting):
            confidence = min(confidence, verdicts.MIN_CONFIDENCE_TO_END / 2)
        if matters := _matters_of(candidate, judges):
            mentions = dates.find(text[start:end], today)
            is_dated = len(mentions) == 1 and mentions[0].days.first <= today
            yield FoundChange(candidate, matters, confidence, mentions[0].days if is_dated else None)


def _matters_of(candidate: Candidate, judges: Judges) -> tuple[Matter, ...]:
    """Return the matters of a change. Someone else's news can end only the speaker's ties to them."""
    chances = judges.chances(judges.classifiers.matter, [candidate])[0]
    matters = tuple(MATTERS[label] for label in np.argsort(-chances) if chances[label] >= _MIN_MATTER_CHANCE)
    if leads_to_brand(candidate.features):  # "I moved to Figma."
        matters = tuple(matter for matter in matters if matter is not Matter.HOME)
    is_the_speakers = not candidate.subject and candidate.relation == subjects.OWN
    if is_the_speakers and (rest := subjects.after_other_person(candidate.text)) and not _SPEAKER.search(rest):
        return tuple(matter for matter in matters if matter in _MATTERS_SHARED_WITH_OTHERS)
    return matters


def ends_what_it_mentions(change: FoundChange, statement: Statement) -> bool:
    """Return whether a statement is only the mention of what its sentence ends, as in "We lost our beagle"."""
    start, end = change.words.span
    if not (start < statement.end and statement.start < end) or change.words.subject != statement.subject:
        return False
    is_mentioned = re.search(rf"\b(?:my|our|the) {re.escape(statement.value)}", change.words.text, re.IGNORECASE)
    if not (is_mentioned and statement.holds and matter_of(statement.predicate)) or statement.event:
        return False
    wording = verdicts.weigh_wording(change.words.text, statement.predicate, value_terms([statement.value]))
    return verdicts.ends_what_it_mentions(change.confidence, wording)


def unaccounted(changes: Sequence[FoundChange], stated: Sequence[Claim]) -> list[FoundChange]:
    """Return the changes without the unsure ones that have no cue and state something, as "We got a kitten" does."""
    places = {(claim.start, matter_of(claim.predicate)) for claim in stated if claim.kind is FactKind.PROFILE}
    return [
        change
        for change in changes
        if (change.words.span[0], change.matters[0]) not in places
        or change.confidence >= _SURE_WITHOUT_CUE
        or scopes.cue_classes_in(change.words.text) - {"stays"}
    ]


def with_replacements(passage: Passage, changes: Sequence[FoundChange], stated: Sequence[Claim]) -> list[FoundChange]:
    """Return some changes with what their record's statements add. Any decision may replace another, for example."""
    by_place = {(change.words.span[0], change.words.subject, change.words.relation): change for change in changes}
    for claim in (claim for claim in stated if claim.action is ClaimAction.STATE):
        place = (claim.start, "", subjects.OWN)
        span = (claim.start, min(claim.end, claim.start + MAX_SENTENCE_CHARACTERS))
        sentence = passage.text[slice(*span)]
        found = by_place.get(place) or FoundChange(Candidate(span, "", set()), (), confidence=0)
        confidence = max(found.confidence, _DECISION_CONFIDENCE)
        if claim.kind is FactKind.DECISION:
            matters = tuple(dict.fromkeys((Matter.CHOICE, *found.matters, *_matters_ended_by(claim))))
            by_place[place] = FoundChange(found.words, matters, confidence)
        elif claim.kind is FactKind.COMMITMENT and _HANDS_OVER.search(sentence):
            by_place[place] = found._replace(confidence=confidence, kind=FactKind.COMMITMENT)
        elif claim.predicate == "owns" and found.matters and "replaces" in scopes.cue_classes_in(sentence):
            by_place[place] = found._replace(matters=tuple(dict.fromkeys((Matter.BELONGINGS, *found.matters))))
    return [
        change._replace(kind=FactKind.DECISION) if _is_revision(passage, change) else change
        for change in by_place.values()
    ]


def _matters_ended_by(decision: Claim) -> list[Matter]:
    """Return the matter of what is decided, if that is to end something, as in "I decided to quit"."""
    deed = f"I {decision.value}"
    if "ends" not in scopes.cue_classes_in(deed):
        return []
    chances = load_fact_classifiers().plain.matter.chances([change_features(deed)])[0]
    return [MATTERS[label] for label in np.argsort(-chances) if chances[label] >= _MIN_MATTER_CHANCE]


def _is_revision(passage: Passage, change: FoundChange) -> bool:
    """Return whether a change makes a choice, and takes back an earlier one.

    The words for that are in its own sentence, or else are all that the sentence before says.
    """
    min_confidence = _MIN_CONFIDENCE_OF_PLAIN_CHOICE if len(change.matters) == 1 else _DECISION_CONFIDENCE
    if change.confidence < min_confidence or Matter.CHOICE not in change.matters:
        return False
    number = passage.sentence_number_at(change.words.span[0])
    if _SECOND_THOUGHTS.search(passage.sentence_texts[number]):
        return True
    rest, count = _SECOND_THOUGHTS.subn("", passage.sentence_texts[number - 1] if number else "")
    return count > 0 and not scopes.other_stems(rest)
