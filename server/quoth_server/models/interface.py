"""What a runtime provides. Its methods block, and several threads call them at once."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]


@dataclass(frozen=True, slots=True)
class Placement:
    """Where a model runs, and how it is best fed there."""

    runtime: str
    device: str
    precision: str
    workers: int
    """How many bulk batches may run at once."""
    batch_bytes: int
    """The size of a bulk batch, padding included."""


class Embedder(Protocol):
    placement: Placement

    def embed(self, texts: Sequence[str], *, query: bool) -> Floats:
        """One row a text, of any length. Prefixes are already in place."""

    def close(self) -> None: ...


class CrossEncoder(Protocol):
    def score(self, query: str, texts: Sequence[str]) -> Floats:
        """Higher is more relevant, on any scale."""
