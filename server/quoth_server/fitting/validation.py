"""Test a ranker on examples that it was not fitted to."""

import functools
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from quoth_server.fitting import intervals
from quoth_server.fitting.examples import TrainingExample
from quoth_server.fitting.intervals import Estimate
from quoth_server.fitting.optimizer import fit_to_feedback, fit_to_labelled_sets
from quoth_server.models.interface import Floats
from quoth_server.recall.budget import QUOTE_OVERHEAD_BYTES, packing_order, room_for_quotes
from quoth_server.recall.candidates import Flags, Ints
from quoth_server.recall.ranker import Ranker
from quoth_server.recall.signals import RERANKER

Score = TypeVar("Score")

_LABELLED_SET_FOLDS = 4
_FEEDBACK_FOLDS = 5
_REPORTED_BUDGETS = (2000, 500)
_HIT_RANK = 5  # A ranker hits if it puts an answer among this many first candidates.


class RankerComparison(NamedTuple):
    """How the current ranker and a rival do on the same questions. The fields are named as in `TuneResponse`."""

    current_hits: float
    """The share of the questions for which the current ranker puts an answer among the first five candidates."""
    rival_hits: float
    p_value: float
    """One-sided: a small value means that the rival is better."""


def cross_validate(
    examples: Sequence[TrainingExample],
    folds: Sequence[int],
    fit: Callable[[Sequence[TrainingExample]], Ranker],
    score: Callable[[Ranker, TrainingExample], Score],
) -> dict[int, Score]:
    """Score each example with a ranker that was fitted to the examples of all the other folds.

    `folds` gives each example's fold. The scores are keyed by the example's position, and are in order of fold.
    Generated examples are fitted to, but get no score.
    """
    scores = {}
    for held_back in sorted(set(folds)):
        ranker = fit([example for example, fold in zip(examples, folds, strict=True) if fold != held_back])
        for position, example in enumerate(examples):
            if folds[position] == held_back and not example.generated:
                scores[position] = score(ranker, example)
    return scores


def estimate_packed_shares(examples: Sequence[TrainingExample], shipped: Ranker) -> dict[str, dict[int, Estimate]]:
    """Estimate, by set and budget, the share of labelled records that fast recall would pack after a fit to the sets.

    Whole scopes are held back. The result is empty unless at least two folds have a question to fit to.
    """
    scopes = dict.fromkeys(example.scope for example in examples)
    fold_of_scope = {scope: number % _LABELLED_SET_FOLDS for number, scope in enumerate(scopes)}
    usable_folds = {fold_of_scope[example.scope] for example in examples if example.answers and not example.generated}
    if len(usable_folds) < 2:
        return {}

    shares = cross_validate(
        examples,
        folds=[fold_of_scope[example.scope] for example in examples],
        fit=functools.partial(fit_to_labelled_sets, shipped=shipped),
        score=_packed_shares,
    )
    positions_by_set = defaultdict(list)
    for position in shares:
        positions_by_set[examples[position].set_name].append(position)

    estimates = {}
    for set_name, positions in positions_by_set.items():
        question_scopes = [examples[position].scope for position in positions]
        estimates[set_name] = {
            budget: intervals.mean([shares[position][budget] for position in positions], question_scopes)
            for budget in _REPORTED_BUDGETS
        }
    return estimates


def compare_with_refit(examples: Sequence[TrainingExample], current: Ranker, default: Ranker) -> RankerComparison:
    """Compare the current ranker with a refit of the default one to a tenant's feedback, by cross-validation.

    The refit must place helpful records higher both by score and in the order of packing. Only what was shown can be
    marked, so even random marks favour short records, or high scores; but no ranker gains from them in both orders.
    """
    ranks_by_position = cross_validate(
        examples,
        folds=[position % _FEEDBACK_FOLDS for position in range(len(examples))],
        fit=functools.partial(fit_to_feedback, default=default),
        score=_answer_ranks,
    )
    refit_ranks = [ranks_by_position[position] for position in range(len(examples))]
    current_ranks = [_answer_ranks(current, example) for example in examples]

    gains = [
        (np.log1p(before) - np.log1p(after)).mean(axis=1)
        for before, after in zip(current_ranks, refit_ranks, strict=True)
    ]
    return RankerComparison(
        current_hits=float(_hits(current_ranks).mean()),
        rival_hits=float(_hits(refit_ranks).mean()),
        p_value=intervals.gains_p_value(np.array(gains)),
    )


def compare_rankers(examples: Sequence[TrainingExample], current: Ranker, rival: Ranker) -> RankerComparison:
    """Compare two rankers by McNemar's test on their hits. Neither should have been fitted to these examples."""
    current_hits = _hits([_answer_ranks(current, example) for example in examples])
    rival_hits = _hits([_answer_ranks(rival, example) for example in examples])
    return RankerComparison(
        current_hits=float(current_hits.mean()),
        rival_hits=float(rival_hits.mean()),
        p_value=intervals.mcnemar_p_value(current_hits, rival_hits),
    )


def _packed_shares(ranker: Ranker, example: TrainingExample) -> dict[int, float]:
    """Return, by budget, the share of an example's labelled records that would fit in a fast recall's pack."""
    fast_signals = {name: values for name, values in example.signals.items() if name != RERANKER}
    return packed_shares(ranker.score(fast_signals), example)


def packed_shares(scores: Floats, example: TrainingExample) -> dict[int, float]:
    """Return, by budget, the share of an example's labelled records that would fit if its candidates scored so."""
    order = packing_order(scores, example.sizes)
    running_bytes = (example.sizes[order] + QUOTE_OVERHEAD_BYTES).cumsum()
    shares = {}
    for budget in _REPORTED_BUDGETS:
        packed = order[running_bytes <= room_for_quotes(budget)]
        shares[budget] = int(np.isin(example.answers, packed).sum()) / example.labelled_count
    return shares


def _answer_ranks(ranker: Ranker, example: TrainingExample) -> Ints:
    """Return the ranks of an example's answers, from 1: a row by score, and a row in the order of packing."""
    scores = ranker.score(example.signals)
    orders = (np.argsort(-scores, kind="stable"), packing_order(scores, example.sizes))
    return np.array([order.argsort()[example.answers] + 1 for order in orders])


def _hits(ranks_by_example: Sequence[Ints]) -> Flags:
    """Return, for each example, whether an answer is among the first few by score."""
    return np.array([ranks_by_score.min() <= _HIT_RANK for ranks_by_score, _ in ranks_by_example])
