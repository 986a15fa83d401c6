"""The standing part of a prompt: the user's instructions and the pinned records, which every message gets."""

import numpy as np
from numpy.typing import NDArray

from quoth_server.classifiers.shipped import Classifiers
from quoth_server.context.excerpts import Excerpt, span_excerpt, statement_excerpt
from quoth_server.context.instructions import find_instructions
from quoth_server.domain.records import NO_FILTER, Filter
from quoth_server.index import chunker
from quoth_server.index.scope_index import ScopeIndex
from quoth_server.index.scope_user import get_scope_user
from quoth_server.models.interface import Floats
from quoth_server.recall.types import IndexedScope, Part, QuoteReason

_MAX_PINNED_SPANS = 2_000  # The latest so many. No budget's quarter holds more.
_RECENCY_STEP = 1e-6  # So that, of two that are as relevant, the later gets room.
_INSTRUCTION_BONUS = 1.0  # An instruction is seldom close to a message, and a pin that is comes as a relevant quote.
_LONG_PIN_PENALTY = 1.0  # A pin that would take over half of the room gets what the short ones leave.


def find_standing(
    indexed_scope: IndexedScope,
    scope_number: int,
    classifiers: Classifiers,
    *,
    vector: Floats | None = None,
    record_filter: Filter = NO_FILTER,
    include_archived: bool = False,
    pin_characters: int = chunker.SPAN_BYTES,
) -> list[Excerpt]:
    """Return a scope's standing instructions, oldest first, and then the starts of its pinned records.

    An excerpt's priority goes by its cosine with `vector`, the message's. The caller holds the index's lock.
    """
    scope, index = indexed_scope
    allowed = index.filter_mask(record_filter, include_archived)
    instructions = find_instructions(index, get_scope_user(index, scope.name), classifiers, record_filter)
    excerpts = []

    cosines = np.zeros(len(instructions.places)) if vector is None else instructions.vectors @ vector
    for place, priority in zip(instructions.places.tolist(), _with_recency(cosines).tolist(), strict=True):
        if allowed[index.statements.row[place]]:
            excerpt = statement_excerpt(index, scope_number, place, Part.INSTRUCTIONS, QuoteReason.INSTRUCTION)
            excerpts.append(excerpt._replace(priority=priority + _INSTRUCTION_BONUS))

    pins = _find_pins(index, scope_number, allowed, vector, pin_characters)
    whole_instructions = {(excerpt.seq, excerpt.start, excerpt.end) for excerpt in excerpts}
    return excerpts + [pin for pin in pins if (pin.seq, pin.start, pin.end) not in whole_instructions]


def _find_pins(
    index: ScopeIndex, scope_number: int, allowed: NDArray[np.bool_], vector: Floats | None, characters: int
) -> list[Excerpt]:
    """Return an excerpt of each pinned record: the spans that begin within its first so many characters."""
    rows = np.flatnonzero(index.rows.pinned & allowed)
    rows = rows[index.rows.start[rows] < characters][-_MAX_PINNED_SPANS:]
    cosines = np.zeros(len(rows)) if vector is None else index.vectors.cosines_for_rows(rows, vector)

    pins: dict[int, Excerpt] = {}
    for row, priority in zip(rows.tolist(), _with_recency(cosines).tolist(), strict=True):
        span = span_excerpt(index, scope_number, row, Part.PINS, QuoteReason.PIN)._replace(priority=priority)
        if pin := pins.get(span.seq):
            span = pin._replace(end=span.end, size=pin.size + span.size, priority=max(pin.priority, priority))
        pins[span.seq] = span
    return [
        pin._replace(priority=pin.priority - _LONG_PIN_PENALTY) if 2 * pin.size > characters else pin
        for pin in pins.values()
    ]


def _with_recency(cosines: NDArray[np.floating]) -> NDArray[np.floating]:
    return cosines + _RECENCY_STEP * np.arange(len(cosines))
