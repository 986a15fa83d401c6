"""Background work."""

from enum import IntEnum
from typing import NamedTuple

INDEX = "index"
"""The kind of job that embeds records and draws the rules' claims from them."""
EMBED = "embed"
"""Only embeds them, since they came from an export with their claims."""
EXTRACT = "extract"
"""Has a language model draw claims from records."""
EMBED_FACTS = "embed_facts"
"""Gives a scope's claims the vectors that they lack. Its range is of claims, and zeros stand for all."""
CONSOLIDATE = "consolidate"
"""Links records, and writes the summaries that are out of date."""
KINDS = (INDEX, EMBED, EXTRACT, EMBED_FACTS, CONSOLIDATE)


class JobState(IntEnum):
    QUEUED = 1
    RUNNING = 2
    SUCCEEDED = 3
    FAILED = 4
    CANCELLED = 5

    @property
    def final(self) -> bool:
        return self >= JobState.SUCCEEDED


class Job(NamedTuple):
    """Work on the records of one scope whose sequence numbers lie in a closed range."""

    id: str
    kind: str
    scope_id: int
    scope: str
    first_seq: int
    last_seq: int
    urgent: bool
    """It comes from a small write, and never queues behind bulk work."""
    state: JobState
    attempts: int
    error: str
    created: int
    updated: int
    tenant_id: int
