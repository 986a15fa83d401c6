"""Your own models, run inside the server. A plug-in is any object or module with one or more of these methods.

Give it as `Memory.open(folder, plugins=[mine])` or `quoth serve --plugin package.module:mine`. The methods may block,
and are called from several threads.
"""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Protocol, runtime_checkable

from quoth.types import Record


class Statement(NamedTuple):
    predicate: str
    value: str
    quote: str
    """The words of the record that say so, exactly."""
    subject: str | None = None
    """None for whoever spoke."""
    holds: bool = True
    """False if the record says that it does not, or no longer does."""


@runtime_checkable
class Embedder(Protocol):
    name: str
    """The data remembers it. Change it when the vectors change."""

    def embed(self, texts: list[str], query: bool) -> Any:
        """One vector a text, as an array or as lists."""


@runtime_checkable
class ImportanceScorer(Protocol):
    def score_importance(self, records: list[Record]) -> Iterable[float]:
        """From 0 to 1 for each. It gets only those whose caller gave no importance."""


@runtime_checkable
class Extractor(Protocol):
    def extract(self, record: Record) -> Iterable[Statement]:
        """They are kept beside those of the built-in rules."""


@runtime_checkable
class Summariser(Protocol):
    def summarise(self, records: list[Record]) -> Iterable[tuple[str, Sequence[int]]]:
        """A few sentences on related records, each with the places in `records` of those that support it."""
