"""The events that a pipeline reports to its `on_event` callback. Every time in them has a time zone."""

from dataclasses import dataclass
from datetime import datetime

UNKNOWN = "unknown"
"""The speaker of an utterance that is too short or unclear to tell who said it."""


@dataclass(frozen=True, slots=True)
class Level:
    """How loud the latest audio is, for a meter. A microphone gives about ten of these a second."""

    loudness: float
    """From 0 at -60 dBFS to 1 at full scale."""
    speaking: bool
    """Whether a segment of speech is under way."""
    position: float
    """Seconds since the source began."""


@dataclass(frozen=True, slots=True)
class Utterance:
    """One speaker's turn, as text. Its record is already in the outbox when this is reported."""

    id: str
    """The record's external id."""
    text: str
    speaker: str
    """A voice's id, or UNKNOWN."""
    time: datetime
    """When the turn began."""
    start: float
    """Where the turn begins, in seconds since the source began."""
    end: float
    """Where it ends, likewise."""
    session: str
    language: str
    confidence: float
    """How sure the recogniser is of the text, from 0 to 1: the mean probability of its words."""


@dataclass(frozen=True, slots=True)
class Gap:
    """A stretch of audio that was lost.

    While a microphone is away, its gap is reported twice: without an `end` when it begins, and with one when it ends.
    """

    start: datetime
    end: datetime | None
    reason: str


@dataclass(frozen=True, slots=True)
class Failure:
    """Speech that could not be recognised. Its audio stays on the device until it is retried or discarded."""

    id: int
    """The id to give to `Profile.discard`."""
    time: datetime
    seconds: float
    message: str


@dataclass(frozen=True, slots=True)
class Behind:
    """How much speech waits on disk because recognition is slower than speech. It is 0 once that has caught up."""

    seconds: float


Event = Level | Utterance | Gap | Failure | Behind
