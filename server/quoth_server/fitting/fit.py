"""Fit a ranker to labelled sets."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from quoth_server.domain.errors import invalid
from quoth_server.domain.limits import TOKEN_BYTES
from quoth_server.fitting import intervals, optimizer
from quoth_server.fitting.examples import Example
from quoth_server.models.interface import Floats
from quoth_server.recall import prompt
from quoth_server.recall.budget import FRAMING_BYTES, by_value
from quoth_server.recall.ranker import RERANKER, Ranker

BUDGETS = (2000, 500)

# A note or document has only these. Leaving out the rest is what keeps its own best match first.
_STANDALONE = (
    "standalone",
    "words",
    "coverage",
    "lookup_match",
    "meaning",
    "speaker",
    "other_people",
    "period",
    "after_period",
    RERANKER,
)
# Where the ridge pulls a weight, if not to zero.
_PRIORS = {
    "lookup_match": 6.0,  # Whoever looks up an exact word expects its record first, so it outweighs the rest.
    "other_people": -2.0,  # It arises only across scopes, which no set has. About the cost of the wrong speaker.
}
_HELD_AT = 0.15
_RIDGE = 0.002
_GENERATED_SHARE = 0.15
_FOLDS = 4


def fit(examples: Sequence[Example], shipped: Ranker) -> Ranker:
    """A signal that tells no candidates apart in the examples keeps its weight in `shipped`, as the reranker's may."""
    usable = [example for example in examples if example.answers]
    if not any(not example.generated for example in usable):
        raise invalid("no question's evidence was among its candidates, so there is nothing to fit")
    names = [name for name in usable[0].signals if name != RERANKER]
    columns = [("turn", n) for n in names if n != "standalone"] + [("standalone", n) for n in names if n in _STANDALONE]
    chance = np.random.default_rng(0)
    # Each question counts twice: as it is, and with a random part of its candidates taken for notes. That teaches
    # the weights for notes, and how a note compares with a turn.
    views = [view for example in usable for view in (example, _partly_notes(example, chance))]
    idle = {name for name in names if not any(np.ptp(view.signals[name]) for view in views)}
    priors = {(kind, name): getattr(shipped, kind).get(name, 0.0) for kind, name in columns if name in idle}
    priors[optimizer.HELD] = _HELD_AT
    prior = np.array([priors.get(column, _PRIORS.get(column[1], 0.0)) for column in columns])
    lessons = _lessons([optimizer.matrix(view.signals, columns) for view in views], views)
    fast = optimizer.as_ranker(columns, optimizer.fit(lessons, prior, optimizer.ridges(columns, _RIDGE)))

    opinion = shipped.turn.get(RERANKER, 0.0)
    if reranked := [example for example in usable if RERANKER in example.signals]:
        # Fitted on top of the fast score, since that must stand without it.
        pairs = [np.stack([fast.score(e.signals), e.signals[RERANKER]], axis=1) for e in reranked]
        scale, weight = optimizer.fit(_lessons(pairs, reranked), np.array([1.0, 0.0]), _RIDGE)
        opinion = round(float(weight / scale), 3)
    return Ranker({**fast.turn, RERANKER: opinion}, {**fast.standalone, RERANKER: opinion})


def cross_validate(examples: Sequence[Example], shipped: Ranker) -> dict[str, dict[int, intervals.Estimate]]:
    """The share of labelled records that fast recall would pack, by set and budget. Empty if only one scope teaches."""
    fold = {scope: number % _FOLDS for number, scope in enumerate(dict.fromkeys(e.scope for e in examples))}
    teaching = {fold[example.scope] for example in examples if example.answers and not example.generated}
    scopes: dict[str, list[str]] = defaultdict(list)
    shares: dict[tuple[str, int], list[float]] = defaultdict(list)
    for held in set(fold.values()) if len(teaching) > 1 else ():
        ranker = fit([example for example in examples if fold[example.scope] != held], shipped)
        for example in examples:
            if fold[example.scope] == held and not example.generated:
                scopes[example.set_name].append(example.scope)
                for budget in BUDGETS:
                    shares[example.set_name, budget].append(_packed_share(ranker, example, budget))
    return {name: {size: intervals.mean(shares[name, size], own) for size in BUDGETS} for name, own in scopes.items()}


def _packed_share(ranker: Ranker, example: Example, budget: int) -> float:
    scores = ranker.score({name: values for name, values in example.signals.items() if name != RERANKER})
    order = by_value(scores, example.sizes)
    room = budget * TOKEN_BYTES - prompt.FRAME_BYTES
    packed = order[(example.sizes[order] + FRAMING_BYTES).cumsum() <= room]
    return int(np.isin(example.answers, packed).sum()) / example.labelled


def _partly_notes(example: Example, chance: np.random.Generator) -> Example:
    notes = chance.random(len(example.sizes)) < chance.choice((0.5, 1.0))
    return replace(example, signals={**example.signals, "standalone": np.maximum(example.signals["standalone"], notes)})


def _lessons(matrices: Sequence[Floats], examples: Sequence[Example]) -> list[optimizer.Lesson]:
    """Each set counts the same however many questions it has."""
    sizes = Counter((example.set_name, example.generated) for example in examples)
    return [
        optimizer.Lesson(rows, e.answers, (_GENERATED_SHARE if e.generated else 1) / sizes[e.set_name, e.generated])
        for rows, e in zip(matrices, examples, strict=True)
    ]
