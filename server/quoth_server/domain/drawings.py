"""What is remembered about the drawing of claims from records: by which rules, and where a fact was deleted."""

from collections.abc import Iterable
from typing import NamedTuple

from quoth_server.domain.claims import Claim

DRAWING_VERSION = 1
"""The version of the rules and classifiers that draw claims. Raise it to have all stored records drawn again."""
FIRST_DRAWING_VERSION = 0
"""That of release d3bc884, which kept no tombstones of claims and did not mark those of plug-ins."""

TextSpan = tuple[int, int]
"""A start and an end in a record's text. The span of a deleted claim is its tombstone."""

UNPLACED: TextSpan = (0, 0)
"""The tombstone of a language model's claim that d3bc884 may have deleted, anywhere in the record."""


class OutdatedRange(NamedTuple):
    """Records whose claims are yet to be drawn again. Both ends are included."""

    first_seq: int
    last_seq: int
    drawing_version: int
    """The version that drew the claims which they have."""


def touches(claim: Claim, spans: Iterable[TextSpan]) -> bool:
    """Return whether the words that a claim cites overlap any of some spans of its record."""
    return any(start < claim.end and claim.start < end for start, end in spans)


def drawing_version_of(record_seq: int, outdated: Iterable[OutdatedRange], otherwise: int = DRAWING_VERSION) -> int:
    """Return the version that drew a record's claims, given the outdated ranges near it."""
    return next((version for first, last, version in outdated if first <= record_seq <= last), otherwise)
