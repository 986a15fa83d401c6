"""The examples that a ranker is fitted to and tested on."""

from collections.abc import Sequence
from dataclasses import dataclass

from quoth_server.recall.candidates import Ints
from quoth_server.recall.signals import Signals


@dataclass(frozen=True, slots=True, kw_only=True)
class TrainingExample:
    """One question with its candidates, and which of those answer it. It comes from a labelled set or from feedback."""

    scope: str
    signals: Signals
    sizes: Ints
    """Each candidate's bytes, which decide how many fit in a pack."""
    answers: list[int]
    """For each right record among the candidates, the position of the span that answers."""
    labelled_count: int
    """How many records are known to be right, whether or not they were gathered."""

    set_name: str = ""
    """The labelled set that the question comes from, if any."""
    generated: bool = False
    """The question was made up from a record of a labelled set. It is fitted to, but never tested on."""

    rejected: Sequence[int] = ()
    """The positions of the spans whose records got a verdict of wrong or stale."""
    feedback_time: int = 0
    """When the question's latest verdict was given."""
