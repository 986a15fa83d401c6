"""Facts as lines of a prompt.

One entity's facts as a prompt.
"""

import html
from datetime import date
from typing import NamedTuple

from quoth import memory_block
from quoth_server.domain import identifiers, limits, times
from quoth_server.domain.claims import Kind
from quoth_server.domain.days import Precision
from quoth_server.knowledge import queries
from quoth_server.knowledge.fact_view import FactView, sources
from quoth_server.knowledge.facts import Fact, Status


def one_line(text: str) -> str:
    """Escaped like a quote, and unable to begin a line of its own."""
    return html.escape(" ".join(text.split()), quote=False)


def described(ledger: FactView, fact: Fact, at: int, most: int = 200) -> str:
    """Such as "Alice lives_in Lisbon, since 2026-06". The value is cut after `most` characters."""
    lead, status = fact.lead, fact.status(at)
    value = lead.value if len(lead.value) <= most else f"{lead.value[:most].rsplit(' ', 1)[0]} …"
    start = _day(fact.start, fact.utc_offset, fact.precision)
    if fact.end is not None:
        ending = fact.ended_by or lead
        end = _day(fact.end, ending.utc_offset, ending.precision if fact.end == ending.since else Precision.SAID)
        parts = [f"{start} to {end}", *(["ended"] if fact.end <= at else [])]
    elif lead.kind in (Kind.PROFILE, Kind.FACT):
        parts = [f"as of {start}" if fact.precision is Precision.SAID else f"since {start}"]
    else:
        parts = [f"said {start}" if fact.precision is Precision.SAID else start]
    if lead.due:
        parts.append(f"due {date.fromordinal(lead.due)}")
    if status in (Status.RESOLVED, Status.ARCHIVED):
        parts.append(status.name.lower())
    if fact.rivals:
        parts.append("contested")
    return one_line(", ".join([f"{ledger.subject(lead)} {lead.predicate} {value}", *parts]))


def _day(at: int, utc_offset: int, precision: Precision) -> str:
    return times.local_date(at, utc_offset).isoformat()[: precision.characters]


# What must not be missed comes first, and what is most plentiful last.
_ORDER = (Kind.HANDOFF, Kind.COMMITMENT, Kind.PROFILE, Kind.FACT, Kind.DECISION, Kind.PROCEDURE, Kind.EPISODE)


class Profile(NamedTuple):
    entity: str
    prompt: str
    facts: list[Fact]
    omitted: int


async def profile(ledger: FactView, entity: str, at: int, budget: int) -> Profile:
    name = ledger.subjects.name(identifiers.label(entity, "entity"))
    only = queries.FactFilter(at, entities=(name,))
    found = [fact async for _, facts in queries.passing(ledger, only) for fact in facts]
    found.sort(key=lambda f: (_ORDER.index(f.lead.kind), not ledger.predicates[f.lead.predicate].one, -f.start))
    room = budget * limits.TOKEN_BYTES - len(memory_block.OPENING) - len(memory_block.CLOSING)
    kept: list[Fact] = []
    body = ""
    for fact in found:
        heading = "" if kept and kept[-1].lead.kind is fact.lead.kind else f"## {fact.lead.kind.name.title()}\n"
        cited = f"[{ids[-1]}]" if (ids := sources(fact)) else "(asserted)"
        line = f"{heading}- {described(ledger, fact, at, limits.VALUE_CHARACTERS)} {cited}\n"
        if len(line.encode()) <= room:
            room -= len(line.encode())
            body += line
            kept.append(fact)
    return Profile(name, body and f"{memory_block.OPENING}{body}{memory_block.CLOSING}", kept, len(found) - len(kept))
