"""Weigh one change against one fact.

A wrong ending hides a true fact, while a needless doubt costs only a few words. So it takes much to end a fact, and
little to put it in doubt.

Both scores are log odds. Their weights are adapted from logistic regressions that tell the real changes in
tests/benchmarks/fact_cases/tuning from the harmless remarks there and from real chat.
"""

import math
import re
from typing import NamedTuple

from quoth_server.classifiers.fact_classifiers import ChangeLabel, load_fact_classifiers
from quoth_server.index import tokenizer
from quoth_server.knowledge.cues import scopes
from quoth_server.knowledge.cues.features import Naming, ValueTerms, ending_features

MIN_ENDING_SCORE = 5.3
MIN_DOUBT_SCORE = -0.8
MIN_CONFIDENCE_TO_END = 0.3
_MIN_CLOSENESS_OF_REVISION = 0.3
_MIN_CLOSENESS_AT_ONCE = 0.12
_MIN_CHANCE_BY_WORDING = 0.25
_MAX_CONFIDENCE = 0.95  # The classifier is surer than this of some harmless remarks.
_MIN_CHANCE_TO_END_A_MENTION = 0.4
_MIN_CHANCE = 0.003
_TERSE_WORDS = 4
_VAGUE = re.compile(r"^(?:it|that)\b|\bmy (?:last(?! day)|first|previous|former|business)\b", re.IGNORECASE)


class Wording(NamedTuple):
    """What a sentence's wording says of one fact."""

    naming: Naming
    names_all: bool
    """Whether it has every word that picks the value out."""
    ends: float
    """The chance that it ends the fact."""
    changes: float
    """The chance that it ends the fact or hints at that."""
    has_cue: bool
    """Whether it says in so many words that something is ended or replaced."""
    is_terse: bool
    """Whether it is very short, or has such words and speaks of nothing else. That leaves little room to misread it."""
    is_vague: bool
    """Whether it says only that "it" has ended, or speaks of "my last" or "my first" of something."""
    is_unreal: bool
    """Whether its words of ending are all denied, wished for or asked about."""
    only_describes: bool
    """Whether the name only describes something else, as in "I sold the Civic's tyres"."""
    is_of_others: bool
    """Whether it speaks of other people, and not of the speaker."""


class Pairing(NamedTuple):
    """What speaks for and against a change's being about a fact."""

    confidence: float
    """The chance that the change ends anything, going by its sentence alone."""
    revises: bool
    """Whether it makes a choice, and says that it takes back an earlier one."""
    may_answer_otherwise: bool
    """Whether it answers a question about someone or something else, which it may then be about."""
    wording: Wording
    closeness: float
    """In meaning, from 0 for unrelated texts to 1."""
    is_main_matter: bool
    """Whether the fact's matter is the likeliest of the change's."""
    is_sole: bool
    """Whether the subject had no other value for the predicate."""
    names_another: bool
    """Whether the change names the value of another of the subject's facts, which would account for it."""
    both_name_products: bool
    """Two such names, as "Tailwind" and "Bootstrap", can be alike in kind though their vectors are not close."""
    is_decision: bool
    is_by_name: bool
    """Whether the fact's matter is one of many things, such as pastimes, whose changes mostly name the thing."""
    follows_at_once: bool
    """Whether the change was said within minutes of the fact."""
    number: int
    """Its place, from 1, among the changes that may bear on the fact. In a long chat some will look right by chance."""

    def ends(self) -> bool:
        """Return whether the change ends the fact."""
        wording = self.wording
        if self.may_answer_otherwise or wording.is_unreal or wording.is_of_others:
            return False
        if self.revises and (self.is_decision or wording.naming is Naming.UNNAMED):
            return self.is_decision and self._is_revised()
        if wording.only_describes:  # Second thoughts often do, as in "Actually no, paint the kitchen yellow".
            return False
        is_named = wording.naming is Naming.NAMED or (self.is_decision and wording.naming is Naming.PARTLY)
        if not (is_named or (self.is_sole and not self.names_another and not wording.is_vague)):
            return False
        is_sure = self.confidence >= MIN_CONFIDENCE_TO_END and wording.ends >= _MIN_CHANCE_BY_WORDING
        return is_sure and self.ending_score() >= MIN_ENDING_SCORE

    def _is_revised(self) -> bool:
        """Return whether a change that takes back some decision means this one."""
        if self.wording.naming is Naming.NAMED:  # It may be "We'll stay with Redis after all."
            return self.wording.changes >= _MIN_CHANCE_BY_WORDING
        if self.names_another or not self.is_sole:
            return False
        if self.follows_at_once:
            return self.both_name_products or self.closeness >= _MIN_CLOSENESS_AT_ONCE
        return self.closeness >= _MIN_CLOSENESS_OF_REVISION

    def raises_doubt(self) -> bool:
        """Return whether the change may have ended the fact."""
        return self.doubt_score() >= MIN_DOUBT_SCORE

    def ending_score(self) -> float:
        """Return how far the change is from a harmless remark."""
        wording = self.wording
        return (
            0.8 * _log_odds(min(self.confidence, _MAX_CONFIDENCE))
            + 0.7 * _log_odds(wording.ends)
            + 5.0 * self.closeness
            + 1.5 * self.is_main_matter
            + (1.6 if wording.naming is Naming.UNNAMED else 2.4) * self.is_decision
            + 0.5 * wording.has_cue
            + 0.9 * wording.is_terse
            - 1.4 * (wording.naming is Naming.NAMED)
            - 0.7 * wording.names_all
            - (0.2 if wording.has_cue else 1.0) * math.log(self.number)
        )

    def doubt_score(self) -> float:
        """Return how far the change is from ordinary chat."""
        wording = self.wording
        is_named = wording.naming is Naming.NAMED
        is_unnamed = wording.naming is Naming.UNNAMED
        return (
            0.6 * _log_odds(_MAX_CONFIDENCE if self.revises else min(self.confidence, _MAX_CONFIDENCE))
            + 0.6 * _log_odds(wording.changes)
            + 4.4 * self.closeness
            + 2.1 * self.is_main_matter
            + (0.4 if is_unnamed else 1.7) * self.is_decision
            + 0.2 * wording.has_cue
            - 0.9 * (not is_unnamed)
            - (2.0 - 3.2 * self.closeness) * (self.is_by_name and is_unnamed)
            - 3.0 * (self.is_by_name and not self.is_sole and not (is_named and wording.has_cue))
            - 5.0 * (self.names_another and not is_named)
            - (1.2 if wording.has_cue else 2.1) * math.log(self.number)
        )


def weigh_wording(sentence: str, predicate: str, terms: ValueTerms) -> Wording:
    """Return what a sentence in the first person says of its speaker's fact with a predicate and a value."""
    features, naming = ending_features(sentence, predicate, terms)
    chances = load_fact_classifiers().ending.chances([features])[0].tolist()
    has_cue = scopes.has_cue(features)
    is_only_cue = has_cue and scopes.other_stems(sentence) <= terms.names | terms.parts
    return Wording(
        naming=naming,
        names_all=terms.names.issubset(tokenizer.content_stems(sentence)),
        ends=chances[ChangeLabel.ENDS],
        changes=1 - chances[ChangeLabel.LEAVES],
        has_cue=has_cue,
        is_terse=is_only_cue or len(sentence.split()) <= _TERSE_WORDS,
        is_vague=bool(_VAGUE.search(sentence)),
        is_unreal=scopes.is_unreal(features),
        only_describes="<name describes>" in features,
        is_of_others=scopes.is_of_others(features),
    )


def ends_what_it_mentions(confidence: float, wording: Wording) -> bool:
    """Return whether a change ends a value that the rules found in its own sentence."""
    return not wording.is_unreal and confidence * wording.ends >= _MIN_CHANCE_TO_END_A_MENTION


def _log_odds(chance: float) -> float:
    chance = min(max(chance, _MIN_CHANCE), 1 - _MIN_CHANCE)
    return math.log(chance / (1 - chance))
