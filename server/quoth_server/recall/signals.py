"""The named signals that the ranker weighs. `docs/reference/recall.md` says what each means."""

import math

import numpy as np

from quoth_server.domain.records import Role
from quoth_server.index import text_features
from quoth_server.index.vector_search import CosineStats
from quoth_server.models.interface import Floats
from quoth_server.recall.candidates import Candidates
from quoth_server.recall.query import Intent, ParsedQuery

# A few records say little about what an ordinary cosine is, so they are joined by this many imagined ones
# that are unrelated to the query. Their spread is that of MiniLM's cosines over a conversation.
_PRIOR_SPANS = 20
_PRIOR_SPREAD = 0.1
_ON_TOPIC = 2  # In standard deviations.
_TYPICAL_BYTES = 200
_AFTERMATH_DAYS = 7  # People tell of a day in the days that follow it.
# People who write to an assistant state their business whole and early, where friends spread it over turns.
_DIFFERENT_IF_ASSISTED = ("words", "window_words", "position")
# Turns. Later is no worse: the sets have almost no evidence beyond these, and an agent's session runs to hundreds.
_LATE, _LATE_IF_ASSISTED = 30, 10

# Chosen so that about one in ten answerable questions is called weak; `docs/reference/benchmarks.md` has the rates.
_WEAK_COVERAGE = 0.6
_LEAST_CLOSENESS = 0.2


def measure(found: Candidates, background: CosineStats, reading: ParsedQuery, unrelated: float) -> dict[str, Floats]:
    """`unrelated` is the embedder's cosine for texts with nothing in common."""
    best_words = _best(found.words)
    words = found.words / best_words

    count = background.count + _PRIOR_SPANS
    mean = (background.total + _PRIOR_SPANS * unrelated) / count
    squares = background.squares + _PRIOR_SPANS * (unrelated**2 + (_PRIOR_SPREAD * (1 - unrelated)) ** 2)
    spread = math.sqrt(max(squares / count - mean**2, 1e-8))
    cosines = np.stack([found.cosine, found.cosine_before, found.window_cosine, found.thread_cosine])
    standard = np.where(np.isnan(cosines), 0, (cosines - mean) / spread)
    # Until a record has its vector, its words stand in, or it would lose to every older near miss.
    meaning = np.where(np.isnan(found.cosine), words * max(standard[0].max(), 1), standard[0])

    asked_before = found.traits_before & text_features.QUESTION > 0
    time_words = found.traits & text_features.TIME_WORDS > 0
    in_period, after_period = np.zeros(len(words)), np.zeros(len(words))
    if period := reading.period:
        first, last = period.first.toordinal(), period.last.toordinal()
        days_after = found.day - last
        # "Last week" may well mean the day asked about, whereas "last year" hardly does.
        shared = (np.minimum(found.told_last, last) - np.maximum(found.told_first, first) + 1).clip(0)
        told = np.minimum(1, _AFTERMATH_DAYS * shared / (found.told_last - found.told_first + 1))
        in_period = np.maximum(told, (found.day >= first) & (days_after <= 0))
        after_period = np.where(days_after > 0, np.exp(-np.abs(days_after) / _AFTERMATH_DAYS), 0) * (1 - in_period)
    signals = {
        "words": words,
        "coverage": found.coverage,
        "lookup_match": found.complete & reading.lookup,
        "meaning": meaning,
        "on_topic": np.minimum(meaning, _ON_TOPIC),
        "speaker": found.named,
        "other_people": found.among_others & ~found.among_others.all(),
        "period": in_period,
        "after_period": after_period,
        "words_before": found.words_before / best_words,
        "words_after": found.words_after / best_words,
        "standalone": ~found.conversational,
        "window_words": found.window_words / _best(found.window_words),
        "window_meaning": np.maximum(standard[2], meaning),
        "session_words": found.thread_words / _best(found.thread_words),
        "session_meaning": np.maximum(standard[3], meaning),
        "answers": asked_before * standard[1],
        "question": found.traits & text_features.QUESTION > 0,
        "first_person": found.traits & text_features.FIRST_PERSON > 0,
        "second_person": found.traits & text_features.SECOND_PERSON > 0,
        "own_deed": found.traits & text_features.OWN_DEED > 0,
        "number": found.traits & text_features.NUMBER > 0,
        "time_words": time_words,
        "time_words_asked": time_words & (Intent.ORDER in reading.intents),
        "length": np.log(np.minimum(found.size, 2 * _TYPICAL_BYTES) / _TYPICAL_BYTES),
        "position": np.log1p(np.minimum(found.position, np.where(found.assisted, _LATE_IF_ASSISTED, _LATE))),
        "assistant": (found.role == Role.ASSISTANT) & (Intent.ASSISTANT not in reading.intents),
    }
    signals |= {f"assisted_{name}": found.assisted * signals[name] for name in _DIFFERENT_IF_ASSISTED}
    return {name: np.asarray(values, np.float32) for name, values in signals.items()}


def normalise_reranker_scores(scores: Floats) -> Floats:
    """The `reranker` signal, from a cross-encoder's scores on any scale. It is never below the 0 of the unscored."""
    return np.asarray((scores - scores.min()) / max(float(scores.std()), 1e-6), np.float32)


def is_weak(found: Candidates, background: CosineStats, unrelated: float) -> bool:
    """Whether no span holds most of the query's words, and none is closer in meaning than chance would bring."""
    closeness = (np.fmax.reduce(found.cosine, initial=-1) - unrelated) / (1 - unrelated)
    by_chance = _PRIOR_SPREAD * math.sqrt(2 * math.log1p(background.count))  # The expected best of that many draws.
    return bool(found.coverage.max() < _WEAK_COVERAGE and closeness < max(by_chance, _LEAST_CLOSENESS))


def _best(values: Floats) -> float:
    return float(values.max()) or 1.0
