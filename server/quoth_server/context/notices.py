"""The line that ends a prompt when memory does not hold what a message asks for."""

from dataclasses import replace

import numpy as np

from quoth_server.recall.ranker import Ranking

NO_ANSWER = "Nothing in memory answers this."
NO_CLEAR_ANSWER = "Nothing in memory clearly answers this."
NO_PROFILE = "Memory holds nothing about the user yet."
NO_LAST_SESSION = "Memory holds no earlier session."

_MIN_RELEVANCE_TO_QUOTE = 0.005
_MIN_RELEVANCE_OF_CLEAR_ANSWER = 0.2


def judge_answer(ranking: Ranking | None) -> tuple[Ranking | None, str]:
    """Return the ranking to quote from for a question about the past, and its notice, or "" if it has an answer."""
    best = float(np.max(ranking.relevance, initial=0)) if ranking else 0
    if ranking is None or best < _MIN_RELEVANCE_TO_QUOTE:
        return None, NO_ANSWER
    if best < _MIN_RELEVANCE_OF_CLEAR_ANSWER:
        return replace(ranking, weak=True), NO_CLEAR_ANSWER
    return replace(ranking, weak=False), ""
