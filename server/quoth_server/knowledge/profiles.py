"""One entity's facts as a prompt."""

from typing import NamedTuple

from quoth import block
from quoth_server.domain import limits, names
from quoth_server.domain.claims import Kind
from quoth_server.knowledge import listing, wording
from quoth_server.knowledge.facts import Fact
from quoth_server.knowledge.ledger import Ledger, sources

# What must not be missed comes first, and what is most plentiful last.
_ORDER = (Kind.HANDOFF, Kind.COMMITMENT, Kind.PROFILE, Kind.FACT, Kind.DECISION, Kind.PROCEDURE, Kind.EPISODE)


class Profile(NamedTuple):
    entity: str
    prompt: str
    facts: list[Fact]
    omitted: int


async def profile(ledger: Ledger, entity: str, at: int, budget: int) -> Profile:
    name = ledger.subjects.name(names.label(entity, "entity"))
    only = listing.FactFilter(at, entities=(name,))
    found = [fact async for _, facts in listing.passing(ledger, only) for fact in facts]
    found.sort(key=lambda f: (_ORDER.index(f.lead.kind), not ledger.predicates[f.lead.predicate].one, -f.start))
    room = budget * limits.TOKEN_BYTES - len(block.OPENING) - len(block.CLOSING)
    kept: list[Fact] = []
    body = ""
    for fact in found:
        heading = "" if kept and kept[-1].lead.kind is fact.lead.kind else f"## {fact.lead.kind.name.title()}\n"
        cited = f"[{ids[-1]}]" if (ids := sources(fact)) else "(asserted)"
        line = f"{heading}- {wording.described(ledger, fact, at, limits.VALUE_CHARACTERS)} {cited}\n"
        if len(line.encode()) <= room:
            room -= len(line.encode())
            body += line
            kept.append(fact)
    return Profile(name, body and f"{block.OPENING}{body}{block.CLOSING}", kept, len(found) - len(kept))
