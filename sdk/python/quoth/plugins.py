"""The interfaces for your own models, which run inside the server.

A plug-in is any object or module that follows one or more of these protocols. Give it to the server with
`Memory.open(folder, plugins=[mine])` or `quoth serve --plugin package.module:mine`. Its methods may block, and are
called from several threads.
"""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Protocol, runtime_checkable

from quoth.types import Record


class Statement(NamedTuple):
    """Something that an Extractor found a record to say."""

    predicate: str
    """Which property of the subject it gives, such as "lives_in"."""
    value: str
    """The value of that property."""
    quote: str
    """The exact words of the record that say so."""
    subject: str | None = None
    """Whom or what it is about. None means whoever spoke."""
    holds: bool = True
    """False if the record says that it does not hold, or no longer does."""


@runtime_checkable
class Embedder(Protocol):
    """A plug-in that turns texts into vectors, in place of the server's embedding model."""

    name: str
    """A name for the model, which is stored with the data. Change it whenever the vectors change."""

    def embed(self, texts: list[str], query: bool) -> Any:
        """Return one vector for each text, as an array or as lists. `query` says whether the texts are queries."""


@runtime_checkable
class ImportanceScorer(Protocol):
    """A plug-in that rates how much records matter."""

    def score_importance(self, records: list[Record]) -> Iterable[float]:
        """Return an importance from 0 to 1 for each record. It is given only the records that were sent without one."""


@runtime_checkable
class Extractor(Protocol):
    """A plug-in that draws statements from records, to become facts."""

    def extract(self, record: Record) -> Iterable[Statement]:
        """Return the statements that a record makes. They are kept beside those that the built-in rules find."""


@runtime_checkable
class Summariser(Protocol):
    """A plug-in that writes the summaries of related records."""

    def summarise(self, records: list[Record]) -> Iterable[tuple[str, Sequence[int]]]:
        """Return a few sentences that sum up the records, each with the indexes in `records` of those supporting it."""
