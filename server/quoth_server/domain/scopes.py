"""Scopes and their change log."""

from enum import IntEnum
from typing import NamedTuple


class Scope(NamedTuple):
    """A scope's row at one moment. The store gives one only for a Grant or a leased job."""

    id: int
    name: str
    revision: int
    last_seq: int
    record_count: int
    log_floor: int
    """The log holds every change after this revision."""
    created: int
    last_claim: int
    model_id: int
    """The database's active embedder at that moment."""
    predicates: str
    """The tenant's own, as stored."""
    tenant_id: int = 0
    stored_bytes: int = 0
    retention_days: int = 0
    hooked: bool = False
    """Its tenant has a webhook."""
    ranker: str = ""
    """The tenant's own, as stored."""
    last_stamp: int = 0
    """Counts the changes to its records' standings, most of which are not in the log."""
    consolidated_seq: int = 0
    consolidated_claim: int = 0


class ChangeKind(IntEnum):
    STORED = 1
    INDEXED = 2
    ERASED = 3
    SPEAKERS = 4
    SCOPE_DELETED = 5
    FACTS = 6
    """Its `seqs` are of claims that were erased or given vectors. New claims are not listed."""
    MARKED = 7
    SUMMARIES = 8


class Change(NamedTuple):
    revision: int
    kind: ChangeKind
    seqs: list[int]
    record_ids: list[str]
    time: int
