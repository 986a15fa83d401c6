"""Whether a drawn value only repeats one that holds, in other words or less exactly, and so does not replace it."""

from quoth_server.domain.claims import Claim, ClaimOrigin
from quoth_server.index.claim_index import match_key
from quoth_server.knowledge import value_types
from quoth_server.knowledge.value_types.places import read_place

_PLACE_ENDINGS = ("lives_in", "comes_from")
_NAME_ENDINGS = ("works_at", "studies_at", "drives", "married_to", "partner", "reports_to", "name")


def repeats(later: Claim, earlier: Claim) -> bool:
    """Return whether a claim says no more than an earlier one: "Fenwick" after "Fenwick Labs", "Spain" after "Vigo"."""
    if later.origin is ClaimOrigin.CALLER or later.predicate != earlier.predicate:
        return False
    if later.predicate.endswith(_PLACE_ENDINGS):
        return value_types.same_place(later.value, earlier.value) or _lies_in(earlier.value, later.value)
    return _shortens(later, earlier)


def spells_out(later: Claim, earlier: Claim) -> bool:
    """Return whether a claim gives in full the name that an earlier one gave in short."""
    return later.origin is not ClaimOrigin.CALLER and later.predicate == earlier.predicate and _shortens(earlier, later)


def _lies_in(inner: str, outer: str) -> bool:
    """Return whether a place lies in another, whichever of its namesakes is meant. Birmingham may not be in the US."""
    countries = {place.areas[:1] for place in read_place(inner).places}
    return len(countries) == 1 and value_types.contains(outer, inner)


def _shortens(short: Claim, full: Claim) -> bool:
    """Return whether a name is the first or the last words of another."""
    if not short.predicate.endswith(_NAME_ENDINGS):
        return False
    short_key, full_key = match_key(short.value), match_key(full.value)
    may_keep_end = short.predicate.endswith(
        "drives"
    )  # "The Civic" is "a Honda Civic", but "Labs" is no "Fenwick Labs".
    return full_key.startswith(f"{short_key} ") or (may_keep_end and full_key.endswith(f" {short_key}"))
