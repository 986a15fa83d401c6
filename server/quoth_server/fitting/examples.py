"""The examples that a ranker is fitted to."""

from dataclasses import dataclass

from quoth_server.models.interface import Floats
from quoth_server.recall.candidates import Ints


@dataclass(frozen=True, slots=True)
class Example:
    set_name: str
    scope: str
    generated: bool
    signals: dict[str, Floats]
    sizes: Ints
    answers: list[int]
    """For each labelled record among the candidates, its span that answers."""
    labelled: int
    """How many records are labelled, gathered or not."""
