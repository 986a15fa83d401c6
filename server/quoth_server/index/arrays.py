"""What the parts of an index share: arrays that grow, and the form in which they are saved."""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

T = TypeVar("T", bound=np.generic)

State = dict[str, NDArray[Any]]
"""A part of an index as named arrays, with nothing of any erased record."""


def grown(buffer: NDArray[T], length: int) -> NDArray[T]:
    """With at least that many rows, the new ones zero. Spare rows take no memory until they are written."""
    if len(buffer) >= length:
        return buffer
    larger = np.zeros((length + length // 4, *buffer.shape[1:]), buffer.dtype)
    larger[: len(buffer)] = buffer
    return larger
