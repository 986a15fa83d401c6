"""The fitted classifiers that judge facts, and their file. As in `shipped`, one set reads vectors and one does not."""

import functools
from dataclasses import dataclass, fields
from enum import IntEnum
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from quoth_server.classifiers.text_classifier import TextClassifier
from quoth_server.domain.claims import Frame
from quoth_server.models.embedder_pool import EmbedderPool

SHIPPED_FACT_CLASSIFIERS = Path(__file__).with_name("fact_classifiers.npz")
"""The file that `quoth fit-classifiers --facts` writes."""

FRAMES = tuple(Frame)
"""In the order of the classifier's labels, which begin with one for a turn that frames nothing."""

_SETS = ("with_vectors", "plain")


class ChangeLabel(IntEnum):
    """What later words do to a fact."""

    LEAVES = 0
    HINTS = 1
    """They suggest that it has ended or soon will, and do not settle it."""
    ENDS = 2


@dataclass(frozen=True, slots=True)
class FactClassifiers:
    """One set of the classifiers that read a record when it is indexed."""

    setting: TextClassifier
    """Gives the chances that the words around a statement do not, and that they do, leave it the speaker's own."""
    literal: TextClassifier
    """Gives the chances that a sentence is sarcasm or a figure of speech, and that it means what it says."""
    frame: TextClassifier
    change: TextClassifier
    """Gives the chance of each `ChangeLabel` for whichever fact a sentence is about."""
    matter: TextClassifier


@dataclass(frozen=True, slots=True)
class FactClassifierFile:
    """Both sets of classifiers, with the probe of the embedder whose vectors the first reads."""

    with_vectors: FactClassifiers
    plain: FactClassifiers
    ending: TextClassifier
    """Gives the chance of each `ChangeLabel` for one fact. It reads no vector, so facts do not wait for any."""
    probe: bytes

    def for_embedder(self, embedder: EmbedderPool) -> FactClassifiers:
        """Return the set of classifiers that suits an embedder."""
        return self.with_vectors if embedder.matches_probe(self.probe) else self.plain

    def save(self, path: Path) -> None:
        """Write the file."""
        arrays: dict[str, NDArray[Any]] = {"probe": np.frombuffer(self.probe, np.uint8)}
        arrays |= self.ending.to_arrays("ending")
        for set_name in _SETS:
            for field in fields(FactClassifiers):
                arrays |= getattr(getattr(self, set_name), field.name).to_arrays(f"{set_name}.{field.name}")
        with path.open("wb") as file:
            np.savez_compressed(file, allow_pickle=False, **arrays)

    @classmethod
    def load(cls, path: Path) -> "FactClassifierFile":
        """Read what `save` wrote."""
        with np.load(path) as arrays:
            sets = []
            for set_name in _SETS:
                prefixes = [f"{set_name}.{field.name}" for field in fields(FactClassifiers)]
                sets.append(FactClassifiers(*(TextClassifier.from_arrays(prefix, arrays) for prefix in prefixes)))
            with_vectors, plain = sets
            return cls(with_vectors, plain, TextClassifier.from_arrays("ending", arrays), arrays["probe"].tobytes())


@functools.cache
def load_fact_classifiers() -> FactClassifierFile:
    """Return the classifiers of facts that come with the server."""
    return FactClassifierFile.load(SHIPPED_FACT_CLASSIFIERS)
