"""The standing part of a prompt: the user's instructions and the pinned records, which every message gets."""

import numpy as np
from numpy.typing import NDArray

from quoth_server.classifiers.shipped import Classifiers
from quoth_server.context.excerpts import Excerpt, span_excerpt, statement_excerpt
from quoth_server.context.instructions import find_instructions
from quoth_server.domain.records import NO_FILTER, Filter
from quoth_server.index.scope_user import get_scope_user
from quoth_server.models.interface import Floats
from quoth_server.recall.types import IndexedScope, Part, QuoteReason

_MAX_PINNED_SPANS = 2_000  # The latest so many. No budget's quarter holds more.
_RECENCY_STEP = 1e-6  # So that, of two that are as relevant, the later gets room.
_LATER_SPAN_PENALTY = 1.0  # Every pin's start gets room before the rest of a long one.


def find_standing(
    indexed_scope: IndexedScope,
    scope_number: int,
    classifiers: Classifiers,
    *,
    vector: Floats | None = None,
    record_filter: Filter = NO_FILTER,
    include_archived: bool = False,
) -> list[Excerpt]:
    """Return a scope's standing instructions, oldest first, and then the spans of its pinned records.

    An excerpt's priority is its cosine with `vector`, the message's. The caller holds the index's lock.
    """
    scope, index = indexed_scope
    allowed = index.filter_mask(record_filter, include_archived)
    instructions = find_instructions(index, get_scope_user(index, scope.name), classifiers, record_filter)
    excerpts = []
    covered_rows = set()

    cosines = np.zeros(len(instructions.places)) if vector is None else instructions.vectors @ vector
    for place, priority in zip(instructions.places.tolist(), _with_recency(cosines).tolist(), strict=True):
        row = int(index.statements.row[place])
        if allowed[row]:
            excerpt = statement_excerpt(index, scope_number, place, Part.INSTRUCTIONS, QuoteReason.INSTRUCTION)
            excerpts.append(excerpt._replace(priority=priority))
            if excerpt.size == index.rows.size[row]:
                covered_rows.add(row)

    pinned_rows = np.flatnonzero(index.rows.pinned & allowed)[-_MAX_PINNED_SPANS:]
    if not len(pinned_rows):
        return excerpts
    cosines = np.zeros(len(pinned_rows)) if vector is None else index.vectors.cosines_for_rows(pinned_rows, vector)
    is_later_span = np.diff(index.rows.seq[pinned_rows], prepend=0) == 0
    priorities = _with_recency(cosines) - _LATER_SPAN_PENALTY * is_later_span
    for row, priority in zip(pinned_rows.tolist(), priorities.tolist(), strict=True):
        if row not in covered_rows:
            excerpts.append(
                span_excerpt(index, scope_number, row, Part.PINS, QuoteReason.PIN)._replace(priority=priority)
            )
    return excerpts


def _with_recency(cosines: NDArray[np.floating]) -> NDArray[np.floating]:
    return cosines + _RECENCY_STEP * np.arange(len(cosines))
