"""The cross-validation that `quoth fit-ranker` and `quoth tune` share."""

import numpy as np

from quoth_server.fitting.examples import TrainingExample
from quoth_server.fitting.validation import cross_validate


def example(scope, *, generated=False):
    return TrainingExample(
        scope=scope, signals={}, sizes=np.ones(1), answers=[0], labelled_count=1, generated=generated
    )


def test_each_labelled_example_is_scored_by_a_fit_to_the_other_folds():
    examples = [example("a"), example("b"), example("c"), example("d", generated=True)]
    scores = cross_validate(
        examples,
        folds=[0, 1, 0, 1],
        fit=lambda training: "".join(example.scope for example in training),
        score=lambda fitted_to, example: (example.scope, fitted_to),
    )
    assert scores == {0: ("a", "bd"), 1: ("b", "ac"), 2: ("c", "bd")}
