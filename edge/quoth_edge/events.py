"""What a pipeline tells whoever shows it. Every time is aware."""

from dataclasses import dataclass
from datetime import datetime

UNKNOWN = "unknown"
"""The speaker of what is too short or unclear to judge."""


@dataclass(frozen=True, slots=True)
class Level:
    """About ten a second."""

    loudness: float
    """From 0 at -60 dBFS to 1 at full scale."""
    speaking: bool
    position: float
    """Seconds since the source began."""


@dataclass(frozen=True, slots=True)
class Utterance:
    """One speaker's turn. It is in the outbox before it is announced."""

    id: str
    """The record's external id."""
    text: str
    speaker: str
    """A voice's id, or UNKNOWN."""
    time: datetime
    start: float
    """Seconds since the source began."""
    end: float
    session: str
    language: str


@dataclass(frozen=True, slots=True)
class Gap:
    """A stretch that was not heard. It is announced when it begins, and again with its `end`."""

    start: datetime
    end: datetime | None
    reason: str


@dataclass(frozen=True, slots=True)
class Failure:
    """Speech that could not be recognised. Its audio is held on the device until it is retried or discarded."""

    id: int
    time: datetime
    seconds: float
    message: str


@dataclass(frozen=True, slots=True)
class Behind:
    """How much speech waits on disk because recognition is slower than speech. It is 0 once that has caught up."""

    seconds: float


Event = Level | Utterance | Gap | Failure | Behind
