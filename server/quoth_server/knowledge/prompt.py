"""Facts as text for a prompt: one fact as a line, and all of an entity's facts as a profile."""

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

_PROFILE_ORDER = (Kind.HANDOFF, Kind.COMMITMENT, Kind.PROFILE, Kind.FACT, Kind.DECISION, Kind.PROCEDURE, Kind.EPISODE)
"""The order of a profile's sections. What must not be missed comes first, and what is most plentiful last."""


class Profile(NamedTuple):
    """The facts about one entity that fit a token budget."""

    entity: str
    """Its present name."""
    prompt: str
    facts: list[Fact]
    """The facts in the prompt, in the same order."""
    omitted: int
    """How many facts did not fit."""


def one_line(text: str) -> str:
    """Escape text as a quote is escaped, and put it on one line, so that it cannot pass for a line of the prompt."""
    return html.escape(" ".join(text.split()), quote=False)


def described(view: FactView, fact: Fact, at: int, max_value_characters: int = 200) -> str:
    """Return a fact as it stands at an instant, as an escaped line such as "Alice lives_in Lisbon, since 2026-06"."""
    lead = fact.lead
    value = lead.value
    if len(value) > max_value_characters:
        whole_words = value[:max_value_characters].rsplit(" ", 1)[0]
        value = f"{whole_words} …"

    parts = [f"{view.subject(lead)} {lead.predicate} {value}", _describe_interval(fact)]
    if fact.end is not None and fact.end <= at:
        parts.append("ended")
    if lead.due:
        parts.append(f"due {date.fromordinal(lead.due)}")
    status = fact.status(at)
    if status in (Status.RESOLVED, Status.ARCHIVED):
        parts.append(status.name.lower())
    if fact.rivals:
        parts.append("contested")
    return one_line(", ".join(parts))


async def profile(view: FactView, entity: str, at: int, budget: int) -> Profile:
    """Return the facts that name an entity and hold at an instant, as a prompt of at most `budget` tokens."""
    name = view.subjects.name(identifiers.label(entity, "entity"))
    facts: list[Fact] = []
    async for _, facts_of_slot in queries.matching_facts(view, queries.FactFilter(valid_at=at, entities=(name,))):
        facts += facts_of_slot

    def priority(fact: Fact) -> tuple[int, bool, int]:
        """Sort by section, then one-valued predicates before the others, then the latest first."""
        return _PROFILE_ORDER.index(fact.lead.kind), not view.predicates[fact.lead.predicate].one, -fact.start

    bytes_left = budget * limits.TOKEN_BYTES - len(memory_block.OPENING) - len(memory_block.CLOSING)
    included: list[Fact] = []
    body = ""
    for fact in sorted(facts, key=priority):
        text = f"- {described(view, fact, at, limits.VALUE_CHARACTERS)} {_describe_source(fact)}\n"
        if not included or included[-1].lead.kind is not fact.lead.kind:
            text = f"## {fact.lead.kind.name.title()}\n{text}"
        size = len(text.encode())
        if size <= bytes_left:
            bytes_left -= size
            body += text
            included.append(fact)

    prompt = f"{memory_block.OPENING}{body}{memory_block.CLOSING}" if body else ""
    return Profile(entity=name, prompt=prompt, facts=included, omitted=len(facts) - len(included))


def _describe_interval(fact: Fact) -> str:
    """Return when a fact holds, in words that tell a stated date from the day on which it was merely said."""
    start = _format_date(fact.start, fact.utc_offset, fact.precision)
    if fact.end is not None:
        ending = fact.ended_by or fact.lead
        precision = ending.precision if fact.end == ending.since else Precision.SAID
        return f"{start} to {_format_date(fact.end, ending.utc_offset, precision)}"

    is_dated = fact.precision is not Precision.SAID
    if fact.lead.kind in (Kind.PROFILE, Kind.FACT):
        return f"since {start}" if is_dated else f"as of {start}"
    return start if is_dated else f"said {start}"


def _describe_source(fact: Fact) -> str:
    record_ids = sources(fact)
    return f"[{record_ids[-1]}]" if record_ids else "(asserted)"


def _format_date(instant: int, utc_offset: int, precision: Precision) -> str:
    """Return as much of an instant's ISO date as is known: 2026, 2026-06 or 2026-06-10."""
    return times.local_date(instant, utc_offset).isoformat()[: precision.characters]
