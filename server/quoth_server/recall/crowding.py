"""Lower the scores of candidates that repeat each other or the question, so that they do not bury the one that differs.

Copies, and the user's askings of the very same question, are already gone: see `copies` and `askings`.
"""

import numpy as np

from quoth_server.domain.records import Role
from quoth_server.models.interface import Floats
from quoth_server.recall.askings import Echo
from quoth_server.recall.candidates import Candidates, Ints
from quoth_server.recall.ranker import Ranking

SERIES = "series"
ECHO = "echo"
"""With `SERIES`, the names under which `explain` shows these changes."""

# A series is spans that differ only in numbers and dates. A few such are different facts, which all matter. Of more,
# the nth loses twice the log of n. The limit keeps a long list that was asked for above what is off the subject.
_MAX_UNCROWDED_SERIES = 5
_SERIES_STEEPNESS = 2.0
_MAX_SERIES_PENALTY = 4.0

# In log odds. A statement that is further than this behind an echo is not taken to be on its subject.
_ON_SUBJECT_MARGIN = 5.0
_ECHO_GAP = 0.5


def uncrowd(ranking: Ranking) -> Ranking:
    """Return a ranking of candidates in which series and echoes stand lower. Call it once, on the final scores."""
    candidates = ranking.spans
    if not isinstance(candidates, Candidates) or not len(ranking.scores):
        return ranking
    ranking = ranking.adjusted(SERIES, -_series_penalties(candidates, ranking.scores))
    if candidates.echo.any():
        ranking = ranking.adjusted(ECHO, -_echo_penalties(candidates, ranking.scores))
    return ranking


def _series_penalties(candidates: Candidates, scores: Floats) -> Floats:
    """Return what each candidate loses for the better ones of its series."""
    penalties = np.zeros(len(scores), np.float32)
    patterns = np.sort(candidates.pattern)
    step = _MAX_UNCROWDED_SERIES
    for pattern in set(patterns[step:][patterns[step:] == patterns[:-step]].tolist()):
        members = np.flatnonzero(candidates.pattern == pattern)
        penalties[members[np.argsort(-scores[members], kind="stable")]] = _rising_penalties(len(members))
    return penalties


def _echo_penalties(candidates: Candidates, scores: Floats) -> Floats:
    """Return what each echo loses, so that it stands below what it must not outrank.

    An asking stands below the best span that asks nothing. An assistant's old answer stands below its later answers,
    and below the best thing that a person has said since.
    """
    lowered = scores.copy()
    is_statement = (candidates.echo == Echo.NONE) & (candidates.role <= Role.USER) & ~candidates.only_asks
    answers: Ints = np.flatnonzero(candidates.echo == Echo.OLD_ANSWER)
    answers = answers[np.lexsort((candidates.seq[answers], candidates.time[answers]))[::-1]]
    for position, penalty in zip(answers.tolist(), _rising_penalties(len(answers)).tolist(), strict=True):
        is_later = np.where(
            candidates.time == candidates.time[position],
            candidates.seq > candidates.seq[position],
            candidates.time > candidates.time[position],
        )
        lowered[position] = _below(scores[position], scores[is_statement & is_later]) - penalty

    is_asking = candidates.echo == Echo.NEAR_ASKING
    answer_scores = lowered[~is_asking & ~candidates.only_asks]
    for position in np.flatnonzero(is_asking).tolist():
        lowered[position] = _below(scores[position], answer_scores)
    return scores - lowered


def _below(score: float, rivals: Floats) -> float:
    """Return a score, lowered if need be to stand below the best of some rivals that is on its subject."""
    best = float(rivals.max(initial=-np.inf))
    return min(score, best - _ECHO_GAP) if best > score - _ON_SUBJECT_MARGIN else score


def _rising_penalties(count: int) -> Floats:
    """Return what the first, the second and each further member of a series loses."""
    return np.minimum(_SERIES_STEEPNESS * np.log1p(np.arange(count, dtype=np.float32)), _MAX_SERIES_PENALTY)
