"""How much a span matters, from 0 to 1, where neither the caller nor a rater has said."""

import numpy as np
from numpy.typing import NDArray

from quoth_server.domain.records import Role
from quoth_server.index import traits
from quoth_server.models.interface import Floats

IMPORTANT = 0.7
"""From here up, a record is never forgotten. By the heuristic, only a person's weighty statement gets there."""

_BRIEF_BYTES = 20  # Such as "ok, thanks".


def _by_wording(own: int) -> float:
    if own & traits.QUESTION:
        return 0.3
    return (
        0.4
        + 0.1 * bool(own & traits.FIRST_PERSON)
        + 0.1 * bool(own & traits.OWN_DEED)
        + 0.35 * bool(own & traits.WEIGHTY)
    )


_BY_TRAITS = np.array([_by_wording(own) for own in range(256)], np.float32)


def of_spans(given: Floats, own: NDArray[np.integer], size: NDArray[np.integer], role: NDArray[np.integer]) -> Floats:
    """`given` is NaN where nobody has said, and `own` are the spans' traits."""
    guessed = np.where(role > Role.USER, np.float32(0.3), _BY_TRAITS[own]) - np.float32(0.2) * (size < _BRIEF_BYTES)
    return np.asarray(np.where(np.isnan(given), guessed, given), np.float32)
