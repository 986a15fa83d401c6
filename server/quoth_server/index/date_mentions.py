"""The dates that a scope's records speak of. They are found once, since that costs more than the rest of a pack."""

from array import array
from bisect import bisect_left
from collections.abc import Sequence
from datetime import date

import numpy as np
from numpy.typing import NDArray

from quoth_server import dates
from quoth_server.dates import DateMention
from quoth_server.domain import limits, times
from quoth_server.domain.days import Days, Precision
from quoth_server.domain.records import StoredRecord
from quoth_server.index.columns import State

_FIELDS = 6
_RECORD = limits.TEXT_CHARACTERS + 1
_PRECISIONS = {precision.value: precision for precision in Precision}


class DateMentions:
    """One thread appends, in order of record and place. Any may read."""

    def __init__(self) -> None:
        self._places, self._fields = array("q"), array("i")

    @property
    def nbytes(self) -> int:
        return len(self._places) * (8 + 4 * _FIELDS)

    def add(self, record: StoredRecord, start: int, end: int) -> tuple[int, int]:
        """Read a span. Gives the first and last day of its most exact phrase about another day, or zeros."""
        today = times.local_date(record.time, record.utc_offset)
        found = dates.find(record.text[start:end], today)
        for one in found:
            first, last, precision = one.days
            self._fields.extend((start + one.end, first.toordinal(), last.toordinal(), precision, *one[3:]))
            self._places.append(record.seq * _RECORD + start + one.start)
        others = (one.days for one in found if one.days[:2] != (today, today))
        days = min(others, key=lambda days: days.length, default=None)
        return (days.first.toordinal(), days.last.toordinal()) if days else (0, 0)

    def state(self, erased: NDArray[np.int64]) -> State:
        """`erased` are sequence numbers."""
        places, fields = np.array(self._places, np.int64), np.array(self._fields, np.int32).reshape(-1, _FIELDS)
        kept = ~np.isin(places // _RECORD, erased)
        return {"places": places[kept], "fields": fields[kept]}

    def restore(self, state: State) -> None:
        self._places, self._fields = array("q", state["places"].tobytes()), array("i", state["fields"].tobytes())

    def within(self, seq: int, start: int, end: int) -> Sequence[DateMention]:
        """Placed within the record's text."""
        base, found = seq * _RECORD, []
        row = bisect_left(self._places, base + start)
        while row < len(self._places) and self._places[row] < base + end:
            stop, first, last, precision, relative, rough = self._fields[row * _FIELDS : (row + 1) * _FIELDS]
            if stop <= end:
                days = Days(date.fromordinal(first), date.fromordinal(last), _PRECISIONS[precision])
                found.append(DateMention(self._places[row] - base, stop, days, bool(relative), bool(rough)))
            row += 1
        return found
