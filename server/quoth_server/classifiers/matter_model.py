"""A model of whether two instructions are on the same matter, so that only one of them can hold.

"Use metric" and "Give me feet and pounds" are not much closer in meaning than "Use metric" and "Use pnpm". So each
instruction is classified among about a hundred common matters. On any other matter, only closeness counts.
"""

from dataclasses import dataclass

import numpy as np

from quoth_server.classifiers.pair_model import with_ones
from quoth_server.classifiers.text_classifier import softmax
from quoth_server.models.interface import Floats

# Two instructions this close are on the same subject for certain, and the chance falls off steeply. Both were chosen on
# matters that were held back.
_CERTAIN_CLOSENESS = 0.75
_STEEPNESS = 12.0


@dataclass(frozen=True, slots=True)
class MatterModel:
    """Multinomial logistic regression from an instruction's vector to its matter."""

    weights: Floats
    """A row for each dimension and one for the bias, and a column for each matter and one for none of them. It is
    empty if the model goes by closeness alone.
    """
    unrelated_cosine: float = 0

    def closeness(self, cosines: Floats) -> Floats:
        """Put cosines on a scale where unrelated texts have 0."""
        return np.asarray((cosines - self.unrelated_cosine) / (1 - self.unrelated_cosine), np.float32)

    def compare(self, vectors: Floats) -> tuple[Floats, Floats]:
        """Return two tables of chances, for each two of some instructions.

        The first is that they are on the same common matter, or say the same. The second is that they are on the same
        subject, as "never edit vendor" and "never edit migrations" are, although both can hold.
        """
        closeness = self.closeness(vectors @ vectors.T)
        same_matter = np.exp(_STEEPNESS * (closeness - 1))
        if len(self.weights):
            matters = softmax(with_ones(vectors) @ self.weights)[:, :-1]
            same_matter += matters @ matters.T
        same_subject = same_matter + np.exp(_STEEPNESS * (closeness - _CERTAIN_CLOSENESS))
        return same_matter.clip(max=1), same_subject.clip(max=1)
