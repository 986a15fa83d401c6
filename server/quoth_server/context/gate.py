"""The gate: decide what a message needs from memory, which for small talk and general knowledge is nothing.

Wording alone cannot decide it. "Who wrote the poem for the Europa mission?" is general knowledge, unless the memory
holds a document on it. So a logistic model weighs the kind of message against what the search found.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from quoth_server.context.message import Message
from quoth_server.context.search import MessageSearch
from quoth_server.domain.records import Role
from quoth_server.domain.statements import MessageLabel
from quoth_server.recall.signals import ScoredCandidates
from quoth_server.recall.types import Need

_CERTAIN_SMALL_TALK = 0.95
_MIN_CHANCE_OF_SPECIAL_NEED = 0.5
_MIN_CHANCE_OF_QUESTION = 0.5
_SMALLEST_CHANCE = 0.003


class _Match(NamedTuple):
    closeness: float = 0
    closeness_of_note: float = 0
    coverage: float = 0


def need_from_wording(message: Message) -> Need | None:
    """Return what a message needs if that is plain without a search, or else None."""
    last = message.last
    if last.chance_of(MessageLabel.SMALL_TALK) >= _CERTAIN_SMALL_TALK:
        return Need.NOTHING
    if last.chance_of(MessageLabel.PROFILE) >= _MIN_CHANCE_OF_SPECIAL_NEED:
        return Need.PROFILE
    if last.chance_of(MessageLabel.RESUME) >= _MIN_CHANCE_OF_SPECIAL_NEED:
        return Need.LAST_SESSION
    return None


def need_from_search(message: Message, search: MessageSearch | None, weights: Mapping[str, float]) -> Need:
    """Return what a message needs, given what a search for it found."""
    if gate_log_odds(message, search, weights) < 0:
        return Need.NOTHING
    is_question = message.last.chance_of(MessageLabel.MEMORY) >= _MIN_CHANCE_OF_QUESTION
    return Need.ANSWER if is_question else Need.BACKGROUND


def gate_log_odds(message: Message, search: MessageSearch | None, weights: Mapping[str, float]) -> float:
    """Return how far a message is from being stopped. It is below 0 for one that needs nothing."""
    return sum(weights[name] * value for name, value in gate_signals(message, search).items())


def gate_signals(message: Message, search: MessageSearch | None) -> dict[str, float]:
    """Return the values that the gate weighs."""
    last = message.last
    small_talk = last.chance_of(MessageLabel.SMALL_TALK)
    has_subject = 1 - small_talk  # "Thanks!" matches every earlier "thanks!", which is no reason to quote them.
    match = _best_match(search.scored) if search else _Match()
    return {
        "bias": 1.0,
        "small_talk": _log_odds(small_talk),
        "idle": _log_odds(last.chance_of(MessageLabel.SMALL_TALK, MessageLabel.GENERAL)),
        "names_speaker": float(bool(last.query.name_words)),
        "personal": has_subject * last.query.is_personal,
        "closeness": has_subject * match.closeness,
        "closeness_of_note": has_subject * match.closeness_of_note,
        "coverage": has_subject * match.coverage,
        "scope_size": has_subject * math.log(search.scored.span_count if search else 1),
        "same_subject": has_subject * message.closeness,
        "follows_up": message.follows_up,
    }


def _best_match(scored: ScoredCandidates) -> _Match:
    """Return how well the best candidates match. An assistant's replies are left out, since they are on everything."""
    candidates = scored.candidates
    counts = (candidates.role != Role.ASSISTANT) & ~candidates.only_asks
    return _Match(
        closeness=float(np.fmax.reduce(scored.closeness[counts], initial=0)),
        closeness_of_note=float(np.fmax.reduce(scored.closeness[counts & ~candidates.is_conversational], initial=0)),
        coverage=float(candidates.coverage[counts].max(initial=0)),
    )


def _log_odds(chance: float) -> float:
    chance = min(max(chance, _SMALLEST_CHANCE), 1 - _SMALLEST_CHANCE)
    return math.log(chance / (1 - chance))
