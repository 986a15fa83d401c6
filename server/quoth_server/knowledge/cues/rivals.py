"""Later statements that cannot be true beside a fact, though they are in another slot. They put it in doubt."""

import itertools
import re
from collections.abc import Iterator, Sequence

from quoth_server.domain.claims import Claim, ClaimAction
from quoth_server.index import tokenizer
from quoth_server.index.claim_index import PARTNER_PREDICATES, ClaimIndex, match_key

RIVAL_PREDICATES = {"marital_status": PARTNER_PREDICATES, "has_children": ("has_children",)}
"""The predicates whose facts can have such rivals, each with the predicates of those."""

# These bound the work for one fact.
_MAX_VALUES = 32
_MAX_CLAIMS_PER_VALUE = 8

_COUNTED = re.compile(r"(one|two|three|four|five|six|seven|eight|\d+) (.+)")
_ANY_CHILDREN = frozenset(tokenizer.content_stems("kid child children"))


def find_rivals(index: ClaimIndex, subject_keys: Sequence[str], fact: Claim) -> Iterator[Claim]:
    """Yield a subject's claims that contradict a fact: a girlfriend for "single", "three kids" for "two kids"."""
    for predicate, subject_key in itertools.product(RIVAL_PREDICATES.get(fact.predicate, ()), subject_keys):
        by_value = index.by_subject.get(subject_key, {}).get(predicate, {})
        for claims in itertools.islice(reversed(by_value.values()), _MAX_VALUES):
            first = next(filter(_is_stated, claims.values()), None)
            if first and _contradicts(first, fact):  # Then so do the others, which have the same value.
                yield first  # It shows since when the fact has been in doubt.
                later = (claim for claim in reversed(claims.values()) if _is_stated(claim) and claim is not first)
                yield from itertools.islice(later, _MAX_CLAIMS_PER_VALUE)


def _is_stated(claim: Claim) -> bool:
    return claim.action is ClaimAction.STATE and bool(claim.record_seq)


def _contradicts(claim: Claim, fact: Claim) -> bool:
    if fact.predicate == "marital_status":
        return match_key(fact.value) == "single"
    new, old = _COUNTED.fullmatch(match_key(claim.value)), _COUNTED.fullmatch(match_key(fact.value))
    if not (new and old) or new[1] == old[1]:
        return False
    new_kind, old_kind = set(tokenizer.content_stems(new[2])), set(tokenizer.content_stems(old[2]))
    return new_kind == old_kind or new_kind | old_kind <= _ANY_CHILDREN
