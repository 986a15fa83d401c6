"""Operands from the records and facts that they cite."""

import asyncio
from collections.abc import Sequence
from datetime import timedelta
from typing import NamedTuple

from quoth_server import dates
from quoth_server.domain import identifiers, limits, times
from quoth_server.domain.days import Days, Precision
from quoth_server.domain.errors import Reason, ServiceError, invalid
from quoth_server.domain.records import StoredRecord
from quoth_server.index import text_features
from quoth_server.knowledge.calculations import Operand
from quoth_server.knowledge.fact_view import FactView, no_such_fact
from quoth_server.knowledge.facts import Fact
from quoth_server.store import records
from quoth_server.store.database import Database

_CONTEXT = 200  # Characters on each side of a quote, whose tense says which Friday it means.
_SLACK_DAYS = {Precision.DAY: 1, Precision.WEEK: 4, Precision.MONTH: 15, Precision.SEASON: 45, Precision.YEAR: 183}


class Citation(NamedTuple):
    record_id: str
    quote: str
    fact_id: str
    second: bool


async def cited(database: Database, ledger: FactView, citations: Sequence[Citation]) -> list[Operand]:
    limits.within(range(1, limits.BATCH + 1), len(citations), "the number of operands")
    stored = await records.by_id(
        database, ledger.scope, [identifiers.label(c.record_id, "record_id") for c in citations]
    )
    operands = []
    for number, citation in enumerate(citations, 1):
        if bool(citation.record_id) == bool(citation.fact_id):
            raise invalid(f"operand {number} needs one of a record_id and a fact_id")
        if citation.fact_id:
            if (fact := ledger.fact_of(ledger.find(citation.fact_id))) is None:
                raise no_such_fact()
            operand = _of_fact(fact)
        elif (record := stored.get(citation.record_id)) is None:
            raise ServiceError(Reason.NOT_FOUND, f"the record of operand {number} is not in this scope")
        else:
            size = len(citation.quote or record.text)
            limits.at_most(limits.VALUE_CHARACTERS, size, f"the quote of operand {number}", "characters")
            if (start := record.text.find(citation.quote)) < 0:
                raise invalid(f"the quote of operand {number} does not stand in its record")
            operand = of_record(record, start, start + size)
            if not (citation.quote or operand.dates or text_features.traits(record.text) & text_features.OWN_DEED):
                today = times.local_date(record.time, record.utc_offset)
                operand = operand._replace(dates=(Days(today, today, Precision.DAY),))
        operands.append(operand._replace(scope=ledger.scope.name, second=citation.second))
        await asyncio.sleep(0)
    return operands


def of_record(record: StoredRecord, start: int, end: int) -> Operand:
    offset, today = max(0, start - _CONTEXT), times.local_date(record.time, record.utc_offset)
    found = dates.find(record.text[offset : end + _CONTEXT], today)
    inside = [mention for mention in found if mention.start + offset < end and mention.end + offset > start]
    undated = quote = record.text[start:end]
    for mention in reversed(inside):
        undated = f"{undated[: max(0, mention.start + offset - start)]} {undated[mention.end + offset - start :]}"
    return Operand(quote, tuple(map(possible, inside)), undated, record_id=record.record_id, start=start)


def possible(mention: dates.DateMention) -> Days:
    """All the days that a phrase could mean. "Two weeks ago" is seldom fourteen days."""
    days = mention.days
    if not mention.rough or (days.precision is Precision.DAY and days.length == 1):
        return days
    slack = timedelta(_SLACK_DAYS[days.precision])
    return Days(days.first - slack, days.last + slack, days.precision)


def _of_fact(fact: Fact) -> Operand:
    """Its date is the day on which it began, or was first said."""
    first = times.local_date(fact.start, fact.utc_offset)
    if fact.precision in (Precision.SAID, Precision.EXACT, Precision.DAY):
        days = Days(first, first, Precision.DAY)
    else:
        latest = times.local_date(fact.claims[0].by, fact.utc_offset)
        days = Days(first, max(first, latest), fact.precision)
    claim = fact.claims[0]
    return Operand(fact.lead.value, (days,), fact.lead.value, record_id=claim.record_id, fact_id=claim.id)
