"""The operands of a calculation, made from the records and facts that it cites."""

import asyncio
from collections.abc import Sequence
from datetime import timedelta
from typing import NamedTuple

from quoth_server import dates
from quoth_server.domain import identifiers, limits, times
from quoth_server.domain.errors import Reason, ServiceError, invalid_request
from quoth_server.domain.records import StoredRecord
from quoth_server.domain.times import DateMention, Days, Precision
from quoth_server.index import text_features
from quoth_server.knowledge.calculations import Operand
from quoth_server.knowledge.fact_view import FactView, no_such_fact
from quoth_server.knowledge.facts import Fact
from quoth_server.store import records
from quoth_server.store.database import Database

_CONTEXT_CHARACTERS = 200  # Read on each side of a quote, since the tense there says which Friday it means.
_DAYS_OF_ERROR = {Precision.DAY: 1, Precision.WEEK: 4, Precision.MONTH: 15, Precision.SEASON: 45, Precision.YEAR: 183}
"""How far off a rough date may be, each way: about half a unit of its precision."""


class OperandCitation(NamedTuple):
    """A caller's reference to one operand: a fact, or a record with an optional quote from it."""

    record_id: str
    quote: str
    fact_id: str
    second: bool
    """Whether it belongs to the second set of a set operation."""


async def load_operands(database: Database, view: FactView, citations: Sequence[OperandCitation]) -> list[Operand]:
    """Check a caller's citations against a scope, and return the operand for each."""
    limits.check_within(range(1, limits.BATCH_ITEMS + 1), len(citations), "the number of operands")
    record_ids = [identifiers.check_label(citation.record_id, "record_id") for citation in citations]
    record_by_id = await records.by_id(database, view.scope, record_ids)

    operands = []
    for number, citation in enumerate(citations, 1):
        if bool(citation.record_id) == bool(citation.fact_id):
            raise invalid_request(f"operand {number} needs one of a record_id and a fact_id")
        if citation.fact_id:
            fact = view.fact_of(view.find_claim(citation.fact_id))
            if fact is None:
                raise no_such_fact()
            operand = _operand_from_fact(fact)
        else:
            record = record_by_id.get(citation.record_id)
            if record is None:
                raise ServiceError(Reason.NOT_FOUND, f"the record of operand {number} is not in this scope")
            operand = _operand_from_quote(record, citation.quote, number)
        operands.append(operand._replace(scope=view.scope.name, second=citation.second))
        await asyncio.sleep(0)  # Let the event loop serve other calls.
    return operands


def operand_from_span(record: StoredRecord, start: int, end: int) -> Operand:
    """Return the operand that quotes a record from `start` to `end`, with the dates that those words name."""
    today = times.local_date(record.time, record.utc_offset)
    context_start = max(0, start - _CONTEXT_CHARACTERS)
    mentions = dates.find(record.text[context_start : end + _CONTEXT_CHARACTERS], today)

    # The offsets of the mentions count from the start of the context.
    quote_start = start - context_start
    quote_end = end - context_start
    in_quote = [mention for mention in mentions if mention.start < quote_end and mention.end > quote_start]

    quote = record.text[start:end]
    without_dates = quote
    for mention in reversed(in_quote):
        before = without_dates[: max(0, mention.start - quote_start)]
        after = without_dates[mention.end - quote_start :]
        without_dates = f"{before} {after}"
    return Operand(
        quote=quote,
        dates=tuple(possible_days(mention) for mention in in_quote),
        quote_without_dates=without_dates,
        record_id=record.record_id,
        start=start,
    )


def possible_days(mention: DateMention) -> Days:
    """Return all the days that a date phrase could mean. "Two weeks ago" is seldom exactly fourteen days ago."""
    days = mention.days
    if not mention.rough or (days.precision is Precision.DAY and days.length == 1):
        return days
    error = timedelta(days=_DAYS_OF_ERROR[days.precision])
    return Days(days.first - error, days.last + error, days.precision)


def _operand_from_quote(record: StoredRecord, quote: str, number: int) -> Operand:
    """Return the operand for a quote from a record, or for the whole record if the quote is empty.

    A whole record that names no date and tells of no past deed stands for its own day.
    """
    length = len(quote or record.text)
    limits.check_at_most(limits.VALUE_CHARACTERS, length, f"the quote of operand {number}", "characters")
    start = record.text.find(quote)
    if start < 0:
        raise invalid_request(f"the quote of operand {number} does not stand in its record")

    operand = operand_from_span(record, start, start + length)
    if quote or operand.dates or text_features.find_features(record.text) & text_features.OWN_DEED:
        return operand
    day = times.local_date(record.time, record.utc_offset)
    return operand._replace(dates=(Days(day, day, Precision.DAY),))


def _operand_from_fact(fact: Fact) -> Operand:
    """Return the operand for a fact's value. Its date is the day on which the fact began, or was first said."""
    first_claim = fact.claims[0]
    first_day = times.local_date(fact.start, fact.utc_offset)
    if fact.precision in (Precision.SAID, Precision.EXACT, Precision.DAY):
        days = Days(first_day, first_day, Precision.DAY)
    else:
        last_day = times.local_date(first_claim.by, fact.utc_offset)
        days = Days(first_day, max(first_day, last_day), fact.precision)
    return Operand(
        quote=fact.lead_claim.value,
        dates=(days,),
        quote_without_dates=fact.lead_claim.value,
        record_id=first_claim.record_id,
        fact_id=first_claim.id,
    )
