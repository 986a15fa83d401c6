"""A model of how one text bears on another, from their vectors.

A request for satay sauce and a peanut allergy are not close in meaning. A learned map moves the one towards the other.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from quoth_server.models.interface import Floats


class Direction(NamedTuple):
    """A pair model with its first text filled in. The log odds for a second text are `vector @ second + offset`."""

    vector: Floats
    offset: float


@dataclass(frozen=True, slots=True)
class PairModel:
    """Bilinear logistic regression over two vectors of length one."""

    cosine_weight: float
    bias: float
    matrix: Floats
    """It multiplies the two vectors, each with a 1 appended. It is empty if the model goes by their cosine alone."""
    typical_second: Floats
    """The mean vector of the second texts that have a match, or empty likewise."""

    def direction(self, first: Floats) -> Direction:
        """Return the direction in which the texts that pair with a first text lie."""
        vector = self.cosine_weight * first
        if not len(self.matrix):
            return Direction(vector, self.bias)
        mapped = np.einsum("d,de->e", first, self.matrix[:-1]) + self.matrix[-1]
        return Direction(vector + mapped[:-1], self.bias + float(mapped[-1]))

    def typical_log_odds(self, first: Floats) -> float:
        """Return the log odds that a first text pairs with a typical second one, or 0 if the model cannot tell."""
        if not len(self.typical_second):
            return 0
        direction = self.direction(first)
        return float(direction.vector @ self.typical_second) + direction.offset

    def for_baseline(self, unrelated_cosine: float) -> "PairModel":
        """Return this model for an embedder whose unrelated texts have this cosine, rather than about 0."""
        cosine_weight = self.cosine_weight / (1 - unrelated_cosine)
        return replace(self, cosine_weight=cosine_weight, bias=self.bias - cosine_weight * unrelated_cosine)


def with_ones(vectors: Floats) -> Floats:
    """Return vectors with a 1 appended to each."""
    return np.pad(vectors, ((0, 0), (0, 1)), constant_values=1)
