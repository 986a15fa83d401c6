"""Say how relevant each candidate is to a message, and stop where quotes stop being worth their room."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from quoth_server.context.message import Message
from quoth_server.context.search import MessageSearch
from quoth_server.domain.statements import MessageLabel
from quoth_server.recall.budget import QUOTE_OVERHEAD_BYTES
from quoth_server.recall.ranker import Ranking
from quoth_server.recall.relevance import estimate_relevance, logistic
from quoth_server.recall.types import IndexedScope

# A statement bears on a request with a chance of a half at this value of the signal `bearing`.
_EVEN_BEARING = 5.0
_BEARING_STEEPNESS = 1.5
_MIN_BEARING_OF_PREFERENCE = 1.5

# It gives blocks of about 1,300 tokens on LoCoMo, given 2,000. Half of it gives 1,670, with a point more evidence.
_MIN_SHARE_PER_BYTE = 1.62e-5
_LENIENCE_FOR_OTHER_MESSAGES = 0.03  # A question has one answer or a few, whereas much can bear on a request.
# The best of five unrelated notes has a fine share of the odds. So in a small scope, where each quote is much of what
# is known of someone, a quote must also be relevant: fully up to so many spans, and ever less beyond.
_RELEVANT = 0.1
_SMALL_SCOPE_SPANS = 25


def with_relevance(ranking: Ranking, message: Message, search: MessageSearch, weights: Mapping[str, float]) -> Ranking:
    """Return a ranking with the chance that each candidate answers the message, its request or the exchange before.

    `weights` are those of a recall's relevance. As there, the chances are dealt out in the order of the scores.
    """
    relevance = estimate_relevance(weights, search.scored, ranking.scores)
    bearing = search.kinds["request"] * logistic(_BEARING_STEEPNESS * (search.signals["bearing"] - _EVEN_BEARING))
    relevance = np.maximum(relevance, bearing)
    if earlier := search.earlier_ranking:
        earlier_bearing = logistic(_BEARING_STEEPNESS * (search.signals["earlier_bearing"] - _EVEN_BEARING))
        through_earlier = earlier.relevance.max() * np.exp(
            search.signals["earlier_score"] - search.signals["earlier_score"].max()
        )
        relevance = np.maximum(relevance, message.leaning * np.maximum(through_earlier, earlier_bearing))

    dealt = np.empty(len(relevance), np.float32)
    dealt[ranking.best_first()] = np.sort(relevance)[::-1]
    return replace(ranking, relevance=dealt)


def find_preferences(scopes: Sequence[IndexedScope], search: MessageSearch) -> set[tuple[str, int]]:
    """Return, by scope name and sequence number, the candidates with a lasting statement that bears on a request."""
    candidates = search.scored.candidates
    bears = search.kinds["request"] * search.signals["lasting_bearing"] >= _MIN_BEARING_OF_PREFERENCE
    numbers, seqs = candidates.scope[bears].tolist(), candidates.seq[bears].tolist()
    return {(scopes[number].scope.name, seq) for number, seq in zip(numbers, seqs, strict=True)}


def cut_off(ranking: Ranking, message: Message, search: MessageSearch) -> Ranking:
    """Return a ranking without the candidates that are not worth their room."""
    odds = np.exp(ranking.scores - ranking.scores.max())
    is_question = message.last.chance_of(MessageLabel.MEMORY)
    min_share_per_byte = _MIN_SHARE_PER_BYTE * max(is_question, _LENIENCE_FOR_OTHER_MESSAGES)
    is_worth_room = odds >= odds.sum() * min_share_per_byte * (ranking.spans.size + QUOTE_OVERHEAD_BYTES)
    min_relevance = _RELEVANT * min(_SMALL_SCOPE_SPANS / search.scored.span_count, 1) ** 2
    return ranking.where(is_worth_room & (ranking.relevance >= min_relevance))
