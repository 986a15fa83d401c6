"""Facts as lines of a prompt."""

import html
from datetime import date

from quoth_server.domain import times
from quoth_server.domain.claims import Kind
from quoth_server.domain.days import Precision
from quoth_server.knowledge.facts import Fact, Status
from quoth_server.knowledge.ledger import Ledger


def one_line(text: str) -> str:
    """Escaped like a quote, and unable to begin a line of its own."""
    return html.escape(" ".join(text.split()), quote=False)


def described(ledger: Ledger, fact: Fact, at: int, most: int = 200) -> str:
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
