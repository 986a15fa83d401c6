"""Claims: single statements, each from a record or from a caller. They are only ever appended, or erased."""

from datetime import date
from enum import IntEnum
from typing import NamedTuple

from quoth_server.domain.days import Days, Precision


class Kind(IntEnum):
    PROFILE = 1
    FACT = 2
    DECISION = 3
    COMMITMENT = 4
    EPISODE = 5
    PROCEDURE = 6
    HANDOFF = 7


class Origin(IntEnum):
    CALLER = 1
    RULE = 2
    MODEL = 3


class Authority(IntEnum):
    """Weakest first."""

    INFERENCE = 1
    HEARSAY = 2
    OWN = 3
    EXPLICIT = 4


class Action(IntEnum):
    STATE = 1
    DENY = 2
    """It does not hold, or no longer does. Without a value, that goes for any."""
    # The rest are edits of an earlier claim. They hold no text, so erasing that claim leaves nothing of it.
    RETRACT = 3
    CONFIRM = 4
    END = 5
    RESOLVE = 6
    ARCHIVE = 7
    REOPEN = 8


class Statement(NamedTuple):
    """What an extractor finds in a text."""

    kind: Kind
    subject: str
    """A name as the text has it, or empty for whoever is speaking."""
    predicate: str
    value: str
    start: int
    """With `end`, the sentence that says so."""
    end: int
    holds: bool = True
    when: Days | None = None
    """When it began, ended or happened, if the text says."""
    event: bool = False
    """It reports a change ("we moved"), and not how things stand as it is said ("we have lived here since")."""
    due: date | None = None
    confidence: float = 1.0


class Claim(NamedTuple):
    action: Action
    origin: Origin
    kind: Kind = Kind.FACT
    subject: str = ""
    """Empty for whoever spoke the record."""
    predicate: str = ""
    value: str = ""
    since: int = 0
    """The earliest time at which it can have begun, or for a denial ended."""
    by: int = 0
    """The time by which it had."""
    until: int | None = None
    precision: Precision = Precision.SAID
    utc_offset: int = 0
    due: int | None = None
    """A day, as `date.toordinal` counts."""
    confidence: float = 1.0
    topics: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    entities: tuple[str, ...] = ()
    record_seq: int = 0
    """0 if it cites no record. The fields up to `turn` are that record's."""
    record_id: str = ""
    speaker: str = ""
    """As written, so that names, merges and corrections apply when it is read."""
    start: int = 0
    end: int = 0
    said: int = 0
    turn: int = 0
    """Orders claims that were said at one instant, by nothing that depends on the order in which records arrive."""
    target: int = 0
    """For an edit, the `seq` of the claim that it is about. Until it is stored, -n is the nth of its own batch."""
    seq: int = 0
    """From here on, the store fills them in."""
    id: str = ""
    recorded: int = 0
