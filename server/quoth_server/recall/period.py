"""The days that a query asks about. They only favour records and never filter, so a rough phrase gets plenty."""

from datetime import date
from typing import NamedTuple

from quoth_server import dates
from quoth_server.knowledge.operands import possible


class Period(NamedTuple):
    first: date
    last: date
    start: int
    """With `end`, where the query says so."""
    end: int


def find_period(query: str, today: date) -> Period | None:
    """The most exact kind of phrase wins. Two of one kind, as in "on 3 May or 9 May", span both."""
    mentions = dates.find(query, today)
    if not mentions:
        return None
    finest = min(mention.days.precision for mention in mentions)
    chosen = [mention for mention in mentions if mention.days.precision is finest]
    days = list(map(possible, chosen))
    return Period(min(one.first for one in days), max(one.last for one in days), chosen[0].start, chosen[0].end)
