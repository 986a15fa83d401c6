"""Work out what release d3bc884 did not write down: which claims were a plug-in's, and which were deleted."""

from collections.abc import Sequence
from typing import NamedTuple

from quoth_server.domain.claims import CUE_ACTIONS, Claim, ClaimOrigin
from quoth_server.domain.drawings import TextSpan
from quoth_server.domain.handoffs import is_hook_handoff
from quoth_server.domain.records import StoredRecord
from quoth_server.domain.times import Precision
from quoth_server.index.claim_index import match_key
from quoth_server.knowledge import extraction
from quoth_server.knowledge.redraw import first_rules
from quoth_server.models.plugins import Plugins


class Findings(NamedTuple):
    """What a record's claims show when they are compared with those that d3bc884 would have drawn."""

    by_plugin: list[Claim]
    tombstones: set[TextSpan]


def examine(record: StoredRecord, stored: Sequence[Claim], drawn: Sequence[Claim], plugins: Plugins) -> Findings:
    """Examine the `stored` claims of a record that d3bc884 has read. `drawn` are those of today's rules.

    A plug-in is asked only about a record in which today's rules find a statement, since no other can bring back a
    fact of its that was deleted.
    """
    if is_hook_handoff(record):  # The upgrade has erased its claims.
        return Findings([], set())

    unexplained = [claim for claim in stored if claim.origin is ClaimOrigin.RULE and claim.action not in CUE_ACTIONS]
    statements = first_rules.find_statements(record)
    deleted = _find_missing(
        [extraction.make_claim(record, found, ClaimOrigin.RULE) for found in statements], unexplained
    )
    # A plug-in gives no dates. So a dated claim is the rules' own, from a phrase that is now read in another way.
    by_plugin = [claim for claim in unexplained if claim.precision is Precision.SAID and claim.due is None]

    stated = [claim for claim in drawn if claim.action not in CUE_ACTIONS]
    if stated:
        deleted += _find_missing(extraction.extract_by_plugin([record], plugins), unexplained)

    # The record may give a deleted value a second time, in words that only today's rules read.
    deleted_values = {(claim.predicate, match_key(claim.value)) for claim in deleted}
    deleted += [claim for claim in stated if (claim.predicate, match_key(claim.value)) in deleted_values]
    return Findings(by_plugin, {(claim.start, claim.end) for claim in deleted})


def _find_missing(expected: Sequence[Claim], stored: list[Claim]) -> list[Claim]:
    """Return the expected claims that are not stored, and take the others out of `stored`."""
    missing = []
    for claim in expected:
        key = (claim.action, claim.predicate, claim.start)
        alike = [old for old in stored if (old.action, old.predicate, old.start) == key]
        found = next((old for old in alike if old.value == claim.value), None)
        if found is None and (claim.due or claim.precision is not Precision.SAID):
            # A date is cut from the end of a value, and today's parser may find one that d3bc884's did not.
            found = next((old for old in alike if old.value.startswith(claim.value)), None)
        if found:
            stored.remove(found)
        else:
            missing.append(claim)
    return missing
