"""Later statements that cannot be true beside a fact, though they are in another slot. They put it in doubt."""

import re
from collections.abc import Iterator, Sequence

from quoth_server.domain.claims import Claim, ClaimAction
from quoth_server.index import tokenizer
from quoth_server.index.claim_index import PARTNER_PREDICATES, ClaimIndex, match_key

RIVAL_PREDICATES = {"marital_status": PARTNER_PREDICATES, "has_children": ("has_children",)}
"""The predicates whose facts can have such rivals, each with the predicates of those."""

_COUNTED = re.compile(r"(one|two|three|four|five|six|seven|eight|\d+) (.+)")
_ANY_CHILDREN = frozenset(tokenizer.content_stems("kid child children"))


def find_rivals(index: ClaimIndex, subject_keys: Sequence[str], fact: Claim) -> Iterator[Claim]:
    """Yield a subject's claims that contradict a fact: a girlfriend for "single", "three kids" for "two kids"."""
    for subject_key in subject_keys:
        for predicate in RIVAL_PREDICATES.get(fact.predicate, ()):
            for claims in index.by_subject.get(subject_key, {}).get(predicate, {}).values():
                stated = (claim for claim in claims.values() if claim.action is ClaimAction.STATE and claim.record_seq)
                yield from (claim for claim in stated if _contradicts(claim, fact))


def _contradicts(claim: Claim, fact: Claim) -> bool:
    if fact.predicate == "marital_status":
        return match_key(fact.value) == "single"
    new, old = _COUNTED.fullmatch(match_key(claim.value)), _COUNTED.fullmatch(match_key(fact.value))
    if not (new and old) or new[1] == old[1]:
        return False
    new_kind, old_kind = set(tokenizer.content_stems(new[2])), set(tokenizer.content_stems(old[2]))
    return new_kind == old_kind or new_kind | old_kind <= _ANY_CHILDREN
