"""A small classifier over a text's wording and its vector.

A sentence vector says what a text is about, and its wording says what the text does. "Always use metric" and "Use
metric for this one" have nearly the same vector.
"""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from quoth_server.models.interface import Floats

_TOKEN = re.compile(r"\w+|[^\w\s]")
_APOSTROPHES = str.maketrans("", "", "'’")  # So "don't" and "dont" are one word.
_MAX_CHARACTERS = 600
_SUFFIX_LETTERS = 3
_LAYER_ARRAYS = ("wording_weights", "vector_weights", "hidden_bias", "label_weights", "label_bias")
_WORDING_STEP = 1 / 64


def wording_features(text: str) -> set[str]:
    """Return the features of a text's wording: its words and their pairs, how it begins and ends, and its length."""
    tokens = _TOKEN.findall(text[:_MAX_CHARACTERS].translate(_APOSTROPHES))
    words = ["0" if token[0].isdigit() else token.lower() for token in tokens if token != "."]
    features = set(words)
    features.update(f"{first} {second}" for first, second in pairwise(["<", *words, ">"]))
    features.update(f"-{word[-_SUFFIX_LETTERS:]}" for word in words if len(word) > _SUFFIX_LETTERS + 2)
    features.add(f"< {' '.join(words[:2])}")
    features.add(f"<length {len(words).bit_length()}>")
    if any(token.istitle() and len(token) > 2 and before.isalnum() for before, token in pairwise(tokens)):
        features.add("<name>")
    return features


def feature_value(feature_count: int) -> float:
    """Return the value of each feature of a text that has so many, which keeps long texts from being too certain."""
    return 1 / math.sqrt(feature_count)


@dataclass(frozen=True, slots=True)
class TextClassifier:
    """A neural network with one hidden layer.

    A linear model takes twice as many sentences of real chat for instructions and constraints, at the same recall.
    """

    vocabulary: Mapping[str, int]
    """The row of `wording_weights` for each feature."""
    wording_weights: Floats
    """It has a column for each hidden unit, as the next two have."""
    vector_weights: Floats
    """A row for each dimension, or none if the classifier goes by wording alone."""
    hidden_bias: Floats
    label_weights: Floats
    """A row for each hidden unit, and a column for each label."""
    label_bias: Floats

    def chances(self, features_by_text: Sequence[set[str]], vectors: Floats | None = None) -> Floats:
        """Return the chance of each label for each text, given its `wording_features` and its vector."""
        hidden = np.empty((len(features_by_text), len(self.hidden_bias)), np.float32)
        for position, features in enumerate(features_by_text):
            rows = [row for row in map(self.vocabulary.get, features) if row is not None]
            hidden[position] = np.add.reduce(self.wording_weights.take(rows, axis=0)) * feature_value(len(features))
        hidden += self.hidden_bias
        if vectors is not None and len(self.vector_weights):
            hidden += np.einsum("td,dh->th", vectors, self.vector_weights)  # Not BLAS, whose threads spin afterwards.
        return softmax(np.einsum("th,hl->tl", np.maximum(hidden, 0), self.label_weights) + self.label_bias)

    def to_arrays(self, prefix: str) -> dict[str, NDArray[Any]]:
        """Return the classifier as arrays for a file, in half precision, with names that begin with `prefix`."""
        layers = {name: getattr(self, name) for name in _LAYER_ARRAYS}
        # The wording's weights are most of the file, and with fewer digits they compress to half.
        layers["wording_weights"] = np.round(self.wording_weights / _WORDING_STEP) * _WORDING_STEP
        arrays = {f"{prefix}.{name}": layer.astype(np.float16) for name, layer in layers.items()}
        return {f"{prefix}.vocabulary": np.frombuffer("\n".join(self.vocabulary).encode(), np.uint8), **arrays}

    @classmethod
    def from_arrays(cls, prefix: str, arrays: Mapping[str, NDArray[Any]]) -> "TextClassifier":
        """Read what `to_arrays` returned."""
        features = arrays[f"{prefix}.vocabulary"].tobytes().decode().split("\n")
        vocabulary = {feature: row for row, feature in enumerate(features)}
        return cls(vocabulary, **{name: arrays[f"{prefix}.{name}"].astype(np.float32) for name in _LAYER_ARRAYS})


def softmax(scores: Floats) -> Floats:
    """Turn each row of scores into chances that add up to 1."""
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=1, keepdims=True), np.float32)
