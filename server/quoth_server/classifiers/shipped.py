"""The fitted classifiers that come with the server, and their file.

There are two sets. One reads the default embedder's vectors. The other serves every other embedder, whose dimensions
mean other things, and so goes by wording and plain cosines alone.
"""

import dataclasses
import functools
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from quoth_server.classifiers.matter_model import MatterModel
from quoth_server.classifiers.pair_model import PairModel
from quoth_server.classifiers.text_classifier import TextClassifier
from quoth_server.models.embedder_pool import EmbedderPool
from quoth_server.models.interface import Floats

SHIPPED_CLASSIFIERS = Path(__file__).with_name("classifiers.npz")
"""The file that `quoth fit-classifiers` writes."""

_TEXT_CLASSIFIERS = ("sentence", "message")
_PAIR_MODELS = ("touches", "bears_on")
_SETS = ("with_vectors", "plain")


@dataclass(frozen=True, slots=True)
class Classifiers:
    """One set of classifiers."""

    sentence: TextClassifier
    """Gives the chance of each `SentenceLabel`."""
    message: TextClassifier
    """Gives the chance of each `MessageLabel`."""
    touches: PairModel
    """Whether the answer to a message could violate a constraint."""
    bears_on: PairModel
    """Whether the answer to a message should take a statement into account."""
    same_matter: MatterModel
    """Whether an instruction or a revocation replaces an earlier instruction."""

    def closeness(self, cosines: Floats) -> Floats:
        """Put the embedder's cosines on a scale where unrelated texts have 0."""
        return self.same_matter.closeness(cosines)


@dataclass(frozen=True, slots=True)
class ClassifierFile:
    """Both sets of classifiers, with the probe of the embedder whose vectors the first reads."""

    with_vectors: Classifiers
    plain: Classifiers
    probe: bytes

    def save(self, path: Path) -> None:
        """Write the file. Weights are kept in half precision."""
        arrays: dict[str, NDArray[Any]] = {"probe": np.frombuffer(self.probe, np.uint8)}
        for set_name in _SETS:
            classifiers = getattr(self, set_name)
            for name in _TEXT_CLASSIFIERS:
                arrays |= getattr(classifiers, name).to_arrays(f"{set_name}.{name}")
            for name in _PAIR_MODELS:
                model = getattr(classifiers, name)
                arrays[f"{set_name}.{name}.scalars"] = np.array([model.cosine_weight, model.bias])
                arrays[f"{set_name}.{name}.matrix"] = model.matrix.astype(np.float16)
                arrays[f"{set_name}.{name}.typical"] = model.typical_second
            arrays[f"{set_name}.same_matter"] = classifiers.same_matter.weights.astype(np.float16)
        with path.open("wb") as file:
            np.savez_compressed(file, allow_pickle=False, **arrays)

    @classmethod
    def load(cls, path: Path) -> "ClassifierFile":
        """Read what `save` wrote."""
        sets = []
        with np.load(path) as arrays:
            for set_name in _SETS:
                models: dict[str, Any] = {}
                for name in _TEXT_CLASSIFIERS:
                    models[name] = TextClassifier.from_arrays(f"{set_name}.{name}", arrays)
                for name in _PAIR_MODELS:
                    cosine_weight, bias = arrays[f"{set_name}.{name}.scalars"].tolist()
                    matrix = arrays[f"{set_name}.{name}.matrix"].astype(np.float32)
                    models[name] = PairModel(cosine_weight, bias, matrix, arrays[f"{set_name}.{name}.typical"])
                models["same_matter"] = MatterModel(arrays[f"{set_name}.same_matter"].astype(np.float32))
                sets.append(Classifiers(**models))
            with_vectors, plain = sets
            return cls(with_vectors, plain, arrays["probe"].tobytes())


@functools.cache
def load_shipped() -> ClassifierFile:
    """Return the classifiers that come with the server."""
    return ClassifierFile.load(SHIPPED_CLASSIFIERS)


def classifiers_for(embedder: EmbedderPool) -> Classifiers:
    """Return the set of classifiers that suits an embedder."""
    shipped = load_shipped()
    if embedder.matches_probe(shipped.probe):
        return shipped.with_vectors
    plain = shipped.plain
    return dataclasses.replace(
        plain,
        touches=plain.touches.for_baseline(embedder.unrelated_cosine),
        bears_on=plain.bears_on.for_baseline(embedder.unrelated_cosine),
        same_matter=MatterModel(plain.same_matter.weights, embedder.unrelated_cosine),
    )
