"""The people and things that a ledger's facts name, and which of them share a fact."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from quoth_server.domain.claims import Claim
from quoth_server.index.subjects import key
from quoth_server.knowledge.facts import Fact
from quoth_server.knowledge.ledger import Ledger
from quoth_server.knowledge.listing import FactFilter, Stating, in_turns

_FACTS_A_NEIGHBOUR = 3


class Entity(NamedTuple):
    key: str
    name: str
    fact_count: int


class Neighbour(NamedTuple):
    name: str
    facts: list[Fact]


async def page(ledger: Ledger, prefix: str, after: str, size: int, now: int) -> list[Entity]:
    """By key, from those after one."""
    start, stating, only = f" {key(prefix)}", Stating(ledger), FactFilter(now, all_time=True)
    mains = set(map(ledger.subjects.main, (*ledger.claims.shelves, *ledger.claims.mentions)))
    found: list[Entity] = []
    async for main in in_turns(sorted(main for main in mains if main > after and start in f" {main}")):
        counted: dict[int, Claim] = {}
        async for claim in in_turns(list(_naming(ledger, main))):
            if (fact := stating.fact(claim)) and only.passes(ledger, fact):
                counted.setdefault(fact.lead.seq, claim)
        if counted:
            found.append(Entity(main, _names(ledger, next(iter(counted.values())))[main], len(counted)))
        if len(found) == size:
            break
    return found


async def neighbours(ledger: Ledger, entity: str, only: FactFilter, limit: int) -> list[Neighbour]:
    """They are ranked by claims, so that facts need to be worked out only for the first."""
    main, stating, shared = ledger.main(entity), Stating(ledger), defaultdict[str, list[Claim]](list)
    async for claim in in_turns([claim for claim in _naming(ledger, main) if claim.entities]):
        for other in _names(ledger, claim).keys() - {main}:
            shared[other].append(claim)
    found: list[Neighbour] = []
    async for other in in_turns(sorted(shared, key=lambda other: (-len(shared[other]), other))):
        facts: dict[int, Fact] = {}
        async for claim in in_turns(sorted(shared[other], key=lambda claim: -claim.seq)):
            if (fact := stating.fact(claim)) and only.passes(ledger, fact):
                facts[fact.lead.seq], name = fact, _names(ledger, claim)[other]
                if len(facts) == _FACTS_A_NEIGHBOUR:
                    break
        if facts:
            found.append(Neighbour(name, list(facts.values())))
        if len(found) == limit:
            break
    return found


def _naming(ledger: Ledger, main: str) -> Iterator[Claim]:
    """The claims about an entity, and those with it in their values. One may be both."""
    for own in ledger.subjects.keys(main):
        for values in ledger.claims.shelves.get(own, {}).values():
            for claims in values.values():
                yield from claims.values()
        yield from ledger.claims.mentions.get(own, {}).values()


def _names(ledger: Ledger, claim: Claim) -> dict[str, str]:
    """The present names of those in a claim, by their main keys."""
    written = (*claim.entities, claim.subject or ledger.subjects.speaker(claim))
    return {ledger.main(name): ledger.name(name) for name in written}
