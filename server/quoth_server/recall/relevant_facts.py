"""Choose the facts that a query asks about.

Each fact in a pack takes room from the evidence, so being on the subject is not enough.
"""

import itertools
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from quoth_server.domain import times
from quoth_server.domain.claims import Claim, FactKind
from quoth_server.index import claim_index, tokenizer
from quoth_server.knowledge import predicates, queries
from quoth_server.knowledge.doubts import QuotedDoubt
from quoth_server.knowledge.fact_view import FactView, Slot
from quoth_server.knowledge.facts import Fact, FactStatus
from quoth_server.recall.query import Intent, ParsedQuery, QueryEmbedding

_NEAREST_CLAIMS = 8
_MAX_VALUES_PER_PREDICATE = 8
_MAX_SUBJECTS_TO_SCAN = 20
_VALUE_CHARACTERS_READ = 400
_MAX_REPLACEMENTS = 5  # How far a chain of facts that replaced each other is followed.
_REPLACEMENT_LEAD = 0.001

# A claim is relevant if the share of the query's terms that it covers and its closeness in meaning add up to this.
_MIN_SCORE = 0.9
_MIN_SCORE_WITHOUT_RECORD = 0.35  # A claim that was asserted directly needs less, since no quote can stand in for it.

# Words that frame a question without saying what it is about.
_FRAMING_TERMS = frozenset(
    tokenizer.stems("now current currently still latest these days anymore know tell remember mr mrs ms dr".split())
)

# The one whom a question is about, in "Where does Carl live?", "Carl's job" and "Where does my sister work?".
_NAME_ASKED_ABOUT = re.compile(
    r"\b(?i:does|did|has|(?:where|who|how old) is) ([A-Z][a-z]+)\b"
    r"|\b(?!(?:Here|Let|Tonight|Tomorrow|\w+day)['’])([A-Z][a-z]+)['’]s\b"
)
_RELATIVES = (
    "mother|mom|mum|father|dad|parents|sister|brother|son|daughter|wife|husband|partner|girlfriend|boyfriend"
    "|grandmother|grandma|grandfather|grandpa|aunt|uncle|cousin|niece|nephew|friend|boss|manager|colleague|neighbou?r"
)
_RELATIVE_ASKED_ABOUT = re.compile(
    rf"\b(?:do|does|did|has|is|was) (?:my|our|(?:\w+ )?\w+['’]s) ({_RELATIVES})\b|\b({_RELATIVES})['’]s\b",
    re.IGNORECASE,
)


class ScoredFact(NamedTuple):
    """A fact with its relevance to a query, and the view of the scope that it comes from."""

    score: float
    fact_view: FactView
    fact: Fact
    doubts: Sequence[QuotedDoubt] = ()
    """They are quoted only once the fact is in a pack."""


def find_relevant_slots(
    fact_view: FactView,
    query_text: str,
    query: ParsedQuery,
    embedding: QueryEmbedding,
    *,
    speaker_names: Sequence[str],
    may_use: Callable[[Claim], bool],
) -> dict[Slot, float]:
    """Return one scope's slots that are relevant to a query, with their scores.

    `speaker_names` are the speakers of this scope whom the query names. Only claims that `may_use` accepts count.
    """
    subjects = _subjects_asked_about(fact_view, query_text, query, speaker_names)
    topic_terms = _topic_terms(query_text, query, [*subjects, *_stated_names(fact_view, subjects)])
    others = _others_asked_about(query_text, query, subjects)

    slot_scores: dict[Slot, float] = {}
    for claim, closeness in _candidate_claims(fact_view, subjects, topic_terms, embedding):
        if claim.kind is FactKind.EPISODE or not may_use(claim):
            continue
        if others and others.isdisjoint(_claim_terms(fact_view, claim)):
            continue
        if topic_terms:
            coverage = len(topic_terms & _claim_terms(fact_view, claim)) / len(topic_terms)
        else:
            coverage = 1 if subjects else 0  # A query that only names a subject asks for all of its facts.
        score = closeness + coverage
        min_score = _MIN_SCORE if claim.record_seq else _MIN_SCORE_WITHOUT_RECORD
        if score >= min_score and (slot := fact_view.slot_of(claim)):
            slot_scores[slot] = max(score, slot_scores.get(slot, 0))
    return slot_scores


def choose_facts(
    fact_view: FactView,
    slot_scores: Mapping[Slot, float],
    query: ParsedQuery,
    valid_at: int,
    may_use: Callable[[Claim], bool],
) -> list[ScoredFact]:
    """Return the facts to show of some relevant slots, in any order. `may_use` must accept a claim of each."""
    relevant = []
    for slot, score in slot_scores.items():
        for fact in _facts_to_show(fact_view.facts_in(slot), query, valid_at):
            if any(may_use(claim) for claim in fact.claims):
                relevant.append(ScoredFact(score, fact_view, fact))
    return relevant if query.period else _with_replacements(relevant, valid_at, may_use)


def _with_replacements(relevant: list[ScoredFact], valid_at: int, may_use: Callable[[Claim], bool]) -> list[ScoredFact]:
    """Add the facts that took the place of ended ones, and rank each above the one that it replaced.

    "Use RQ, replacing Dramatiq" may share no word with the question that "Use Dramatiq for jobs" answers.
    """
    by_claim = {scored.fact.claims[0].seq: scored for scored in relevant}
    latest = relevant
    for _ in range(_MAX_REPLACEMENTS):
        replacements = {
            fact.claims[0].seq: ScoredFact(ended.score + _REPLACEMENT_LEAD, ended.fact_view, fact)
            for ended in sorted(latest, key=lambda scored: scored.score)
            for fact in _stated_with_ending(ended.fact_view, ended.fact, valid_at, may_use)
        }
        latest = [new for seq, new in replacements.items() if seq not in by_claim or by_claim[seq].score < new.score]
        by_claim |= {scored.fact.claims[0].seq: scored for scored in latest}
    return list(by_claim.values())


def _stated_with_ending(
    fact_view: FactView, ended: Fact, valid_at: int, may_use: Callable[[Claim], bool]
) -> Iterator[Fact]:
    """Yield the facts on the same topic that the record which ended a fact states, apart from those of its own slot."""
    ending = ended.ended_by
    if ending is None or not ending.record_seq or ended.holds_at(valid_at) or not may_use(ending):
        return
    old = ended.lead_claim
    topic = fact_view.predicates[old.predicate].topic
    for claim in fact_view.claim_index.by_record.get(ending.record_seq, {}).values():
        fact = fact_view.fact_of(claim)
        if fact is None or claim.kind is not old.kind or fact_view.predicates[claim.predicate].topic != topic:
            continue
        if fact_view.slot_of(claim) != fact_view.slot_of(old) and _can_be_shown(fact) and fact.start <= valid_at:
            yield fact


def _can_be_shown(fact: Fact) -> bool:
    return fact.edited_status is not FactStatus.ARCHIVED and fact.start != fact.end


def _subjects_asked_about(
    fact_view: FactView, query_text: str, query: ParsedQuery, speaker_names: Sequence[str]
) -> set[str]:
    """Return the canonical keys of the subjects that a query names, or else the user's if it is about whoever asks."""
    subjects = queries.canonical_subjects(fact_view, speaker_names) | fact_view.subjects_named_in(query_text)
    if subjects:
        return subjects
    user = fact_view.subjects.canonical_key(claim_index.USER)
    names = _names_asked_about(query_text, query)
    if names and _terms_of(names) & _terms_of(_stated_names(fact_view, {user})):
        return {user}
    is_about_asker = query.is_personal and not query.name_words
    return {user} if is_about_asker and user in fact_view.all_subjects() else set()


def _others_asked_about(query_text: str, query: ParsedQuery, subjects: set[str]) -> set[str]:
    """Return the terms for the people whom a query is about, if they are not subjects of this scope.

    A fact that mentions none of them is another person's, and so is no answer.
    """
    relatives = [word for match in _RELATIVE_ASKED_ABOUT.findall(query_text) for word in match]
    return _terms_of(relatives if subjects else relatives + _names_asked_about(query_text, query))


def _names_asked_about(query_text: str, query: ParsedQuery) -> list[str]:
    """Return the names of speakers in a query, and any other name that it is about."""
    return [*query.name_words, *(word for match in _NAME_ASKED_ABOUT.findall(query_text) for word in match)]


def _stated_names(fact_view: FactView, subjects: set[str]) -> list[str]:
    """Return the name that each of some subjects last said they have."""
    return [
        fact.lead_claim.value for subject in subjects for fact in fact_view.facts_in(Slot(subject, "name", ""))[-1:]
    ]


def _terms_of(words: Sequence[str]) -> set[str]:
    return set(tokenizer.content_stems(" ".join(words))) if words else set()


def _topic_terms(query_text: str, query: ParsedQuery, names: Sequence[str]) -> set[str]:
    """Return the terms that say what a query wants to know, without those that say of whom or when."""
    terms = set(tokenizer.content_stems(" ".join(query.words))) - _FRAMING_TERMS
    terms -= _terms_of(names)
    if query.period:
        terms -= set(tokenizer.content_stems(query_text[query.period.start : query.period.end]))
    return terms


def _claim_terms(fact_view: FactView, claim: Claim) -> frozenset[str]:
    """Return the terms of a claim's value, and those by which a query asks for its predicate."""
    predicate_terms = predicates.query_terms_for(fact_view.predicates[claim.predicate])
    return predicate_terms.union(tokenizer.content_stems(claim.value[:_VALUE_CHARACTERS_READ]))


def _candidate_claims(
    fact_view: FactView, subjects: set[str], topic_terms: set[str], embedding: QueryEmbedding
) -> Iterator[tuple[Claim, float]]:
    """Yield the claims that are worth scoring, each with its closeness in meaning to the query, from 0 to 1.

    They are the nearest claims, and the latest ones of each predicate that the query asks for by name.
    """
    seqs, cosines = fact_view.claim_index.cosines(embedding.vector, subjects)
    closeness = (cosines - embedding.unrelated_cosine) / (1 - embedding.unrelated_cosine)
    if len(seqs) > _NEAREST_CLAIMS:
        positions = set(np.argpartition(-cosines, _NEAREST_CLAIMS)[:_NEAREST_CLAIMS].tolist())
    else:
        positions = set(range(len(seqs)))
    if latest_seqs := _latest_claims_asked_for(fact_view, subjects, topic_terms):
        positions.update(seqs.searchsorted(latest_seqs).tolist())

    for position in sorted(positions):
        yield fact_view.claim_index.by_seq[int(seqs[position])], max(0.0, float(closeness[position]))


def _latest_claims_asked_for(fact_view: FactView, subjects: set[str], topic_terms: set[str]) -> list[int]:
    """Return the sequence number of the latest claim for each recent value of each predicate that a query asks for.

    A query that names no subject is taken to be about all of them. If that makes too many subjects, none is scanned.
    """
    by_subject = fact_view.claim_index.by_subject
    subject_keys: Collection[str] = [key for subject in subjects for key in fact_view.subjects.all_keys(subject)]
    subject_keys = subject_keys or by_subject
    if len(subjects or subject_keys) > _MAX_SUBJECTS_TO_SCAN:
        return []

    seqs = []
    for subject_key in subject_keys:
        for predicate, claims_by_value in by_subject.get(subject_key, {}).items():
            if topic_terms and topic_terms.isdisjoint(predicates.query_terms_for(fact_view.predicates[predicate])):
                continue
            for claims_by_seq in itertools.islice(reversed(claims_by_value.values()), _MAX_VALUES_PER_PREDICATE):
                seqs.append(next(reversed(claims_by_seq)))
    return seqs


def _facts_to_show(facts: Sequence[Fact], query: ParsedQuery, valid_at: int) -> Sequence[Fact]:
    """Choose among the facts of one slot, which come earliest first.

    Return those of the period asked about; or all of them, latest first, for a history; or those that hold; or else
    the last to have begun.
    """
    facts = [fact for fact in facts if _can_be_shown(fact)]
    if period := query.period:
        start = times.day_start(period.first, 0)
        end = times.day_start(period.last, 0) + times.DAY
        in_period = [fact for fact in facts if fact.start < end and (fact.end is None or fact.end > start)]
        if in_period:
            return in_period
    if Intent.HISTORY in query.intents:
        return facts[::-1]
    holding = [fact for fact in facts if fact.holds_at(valid_at)]
    return holding or [fact for fact in facts if fact.start <= valid_at][-1:]
