"""Find the user's earlier askings of a query, which match it better than its answer does and tell nothing."""

from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from quoth_server.domain.records import Role
from quoth_server.index.columns import NO_ROW
from quoth_server.index.scope_index import ScopeIndex
from quoth_server.models.interface import Floats
from quoth_server.recall.query import ParsedQuery

# Closeness is a cosine on a scale from 0, for unrelated texts, to 1. With the default embedder, "When do I see the
# dentist?" is at about 0.75 from "When is my dentist appointment?", and the same question about a haircut at about 0.5.
_SAME_CLOSENESS = 0.85
_NEAR_CLOSENESS = 0.6
_MAX_NEW_TERMS = 2  # A question with more terms that the query lacks tells something of its own.


class Echo(IntEnum):
    """How a span repeats an earlier round of the same question."""

    NONE = 0
    SAME_ASKING = 1
    """The user asked just this. It is no candidate."""
    NEAR_ASKING = 2
    """It asks much the same. It stays a candidate, since its reply may make no sense without it."""
    OLD_ANSWER = 3
    """An assistant's reply to either."""


def find_echoes(
    index: ScopeIndex, window: NDArray[np.integer], query: ParsedQuery, closeness: Floats, term_counts: Floats
) -> NDArray[np.uint8]:
    """Return the `Echo` of each candidate. The caller holds the index's lock.

    `window` has two rows, for the turn before each candidate and for the candidate itself. `closeness` is that of each
    to the query, or NaN. `term_counts` is a table like them for each of the query's terms.
    """
    rows = index.rows
    echoes = np.zeros(window.shape[1], np.uint8)
    asked_terms = rows.asked_terms[window] * (window != NO_ROW)
    is_asking = (asked_terms > 0) & ~(closeness < _NEAR_CLOSENESS)
    if query.is_about_asking or not is_asking.any():
        return echoes

    matched_terms = np.count_nonzero(term_counts[: len(query.terms)], axis=0)
    new_terms = (asked_terms - matched_terms).clip(0)
    has_all_terms = matched_terms >= max(len(query.terms), 1)
    is_asking &= (new_terms <= _MAX_NEW_TERMS) & (has_all_terms | ~np.isnan(closeness))

    # Between people, a question is part of what was said. In a document it may head its answer.
    role = rows.role[window]
    sessions = rows.session[window]
    with_assistant = index.turn_order.has_assistant[sessions]
    alone = ~index.turn_order.conversational[sessions]
    is_asking &= (role <= Role.USER) & (with_assistant | alone) & ~index.is_document(window.astype(np.intp))

    # "My doctor" in place of "my dentist" is close, and is another question.
    is_same = (new_terms == 0) | (has_all_terms & (new_terms == 1)) | (closeness >= _SAME_CLOSENESS)
    is_same &= (with_assistant | (role == Role.USER)) & (not query.is_lookup)

    follows_asking, asks = is_asking
    echoes[follows_asking & (role[1] == Role.ASSISTANT)] = Echo.OLD_ANSWER
    echoes[asks] = Echo.NEAR_ASKING
    echoes[asks & is_same[1]] = Echo.SAME_ASKING
    return echoes
