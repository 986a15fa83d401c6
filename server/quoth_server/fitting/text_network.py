"""Fit a `TextClassifier` to labelled texts. This needs the `fit` extra."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from scipy import sparse
from sklearn.feature_extraction import DictVectorizer
from sklearn.neural_network import MLPClassifier

from quoth_server.classifiers.text_classifier import TextClassifier, feature_value
from quoth_server.models.interface import Floats

# These were chosen by the results on the groups that are held back.
_NETWORKS = 3  # One alone is sure of odd things, which differ from seed to seed.
_HIDDEN_UNITS = 16
_MIN_EPOCHS = 7
_MIN_TEXTS_SEEN = 250_000  # Few texts need more epochs.
_MAX_EPOCHS = 30
_DROPOUT = 0.4  # The share of each text's inputs that is hidden, afresh in each epoch.
_LEARNING_RATE = 4e-3
_BATCH_SIZE = 256
_VECTOR_SCALE = 2.0
_MIN_TEXTS_WITH_FEATURE = 3
_MAX_FEATURES = 30_000  # It bounds the size of the shipped file.


def fit_text_classifier(
    features_by_text: Sequence[set[str]],
    labels: Sequence[int],
    vectors: Floats | None,
    max_features: int = _MAX_FEATURES,
) -> TextClassifier:
    """Fit a classifier to texts that have every label between them. Without vectors it goes by wording alone."""
    vocabulary = _choose_vocabulary(features_by_text, labels, max_features)
    vectoriser = DictVectorizer(dtype=np.float32).fit([dict.fromkeys(vocabulary, 1)])
    inputs = vectoriser.transform(
        dict.fromkeys(sorted(features), feature_value(len(features))) for features in features_by_text
    )
    if vectors is not None:
        inputs = sparse.hstack([inputs, sparse.csr_array(vectors * _VECTOR_SCALE)], format="csr")

    # Side by side, the networks are one with more hidden units, which takes the mean of their scores.
    networks = [_fit_network(inputs, labels, seed) for seed in range(_NETWORKS)]
    input_weights, label_weights, hidden_biases, label_biases = zip(*networks, strict=True)
    joined_inputs = np.hstack(input_weights)
    joined_labels = np.vstack(label_weights) / _NETWORKS
    label_bias = np.mean(label_biases, axis=0)
    if len(label_bias) == 1:  # Of two labels only the second has an output, which is its score over the first.
        joined_labels = np.pad(joined_labels, ((0, 0), (1, 0)))
        label_bias = np.pad(label_bias, (1, 0))
    return TextClassifier(
        vocabulary={feature: row for row, feature in enumerate(vocabulary)},
        wording_weights=joined_inputs[: len(vocabulary)],
        vector_weights=joined_inputs[len(vocabulary) :] * _VECTOR_SCALE,
        hidden_bias=np.concatenate(hidden_biases),
        label_weights=joined_labels,
        label_bias=label_bias,
    )


def _fit_network(inputs: sparse.csr_array, labels: Sequence[int], seed: int) -> list[Floats]:
    """Return one network's two tables of weights and its two biases, each as the mean over the later epochs."""
    network = MLPClassifier(
        (_HIDDEN_UNITS,), batch_size=min(_BATCH_SIZE, len(labels)), learning_rate_init=_LEARNING_RATE, random_state=seed
    )
    generator = np.random.default_rng(seed)
    epochs = min(max(_MIN_TEXTS_SEEN // len(labels), _MIN_EPOCHS), _MAX_EPOCHS)
    arrays_by_epoch = []
    for _ in range(epochs):
        thinned = inputs.copy()
        thinned.data *= (generator.random(thinned.nnz) >= _DROPOUT) / (1 - _DROPOUT)
        network.partial_fit(thinned, labels, classes=np.unique(labels))
        arrays_by_epoch.append([array.copy() for array in (*network.coefs_, *network.intercepts_)])
    return [np.mean(arrays, axis=0) for arrays in zip(*arrays_by_epoch[epochs // 3 :], strict=True)]


def _choose_vocabulary(features_by_text: Sequence[set[str]], labels: Sequence[int], max_features: int) -> list[str]:
    """Return in order the commonest features, where a text counts for more the rarer its label is."""
    label_sizes = Counter(labels)
    counts: Counter[str] = Counter()
    worths: dict[str, float] = {}
    for features, label in zip(features_by_text, labels, strict=True):
        counts.update(features)
        for feature in features:
            worths[feature] = worths.get(feature, 0) + label_sizes[label] ** -0.5
    common = sorted(feature for feature, count in counts.items() if count >= _MIN_TEXTS_WITH_FEATURE)
    return sorted(sorted(common, key=lambda feature: -worths[feature])[:max_features])
