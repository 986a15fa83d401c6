"""The answer to "what do you know about me?": the lasting things that the user has said of themselves."""

from collections.abc import Sequence

import numpy as np

from quoth_server.classifiers.shipped import Classifiers
from quoth_server.context.excerpts import chance_of, statement_vectors
from quoth_server.domain.statements import SentenceLabel, StatementFlag
from quoth_server.index.scope_user import get_scope_user
from quoth_server.index.statement_index import CERTAIN
from quoth_server.models.interface import Floats
from quoth_server.recall.candidates import Spans
from quoth_server.recall.ranker import Ranking
from quoth_server.recall.types import IndexedScope, RecallRequest

PROFILE_QUERY = "What do you know about me?"
"""The query by which a profile's facts are found, however the user put it."""

# How much a statement of each label says about who someone is.
_WORTH_BY_LABEL = {
    SentenceLabel.PROFILE: 1.0,
    SentenceLabel.CONSTRAINT: 1.0,
    SentenceLabel.TASTE: 0.6,
    SentenceLabel.ABOUT: 0.15,
}
_WORTHS = np.array([_WORTH_BY_LABEL.get(label, 0) for label in SentenceLabel], np.float32) / CERTAIN
_MIN_WORTH = 0.1
_MIN_CHANCE_OF_TASK = 0.5
_MAX_STATEMENTS = 200
_SCORE_PER_LOG_WORTH = 3.0  # Packing favours short quotes, and this keeps worth ahead of brevity.
_SAME_SUBJECT_CLOSENESS = 0.6
_SAME_SUBJECT_PENALTY = 2.0


def rank_profile(scopes: Sequence[IndexedScope], request: RecallRequest, classifiers: Classifiers) -> Ranking | None:
    """Rank the statements that say most about the user. Return None if there are none."""
    if not scopes:
        return None
    columns_by_scope = []
    for number, (scope, index) in enumerate(scopes):
        with index.lock:
            statements = index.statements
            allowed = get_scope_user(index, scope.name).said & index.filter_mask(
                request.filter, request.include_archived
            )
            worths = np.einsum("sl,l->s", statements.chances, _WORTHS)
            is_own = statements.alive & allowed[statements.row] & (statements.flags & StatementFlag.PASTED == 0)
            is_task = chance_of(index, SentenceLabel.TASK) >= _MIN_CHANCE_OF_TASK
            places = np.flatnonzero(is_own & ~is_task & (worths >= _MIN_WORTH))
            places = places[np.lexsort((-statements.row[places], -worths[places].round(1)))[:_MAX_STATEMENTS]]

            rows = statements.row[places]
            repetition = _repetition(statement_vectors(index, places), classifiers)
            scores = _SCORE_PER_LOG_WORTH * np.log(worths[places]) - repetition
            relevance = chance_of(index, *_WORTH_BY_LABEL)[places].clip(max=1)
            span_columns = (index.rows.seq[rows], statements.start[places], statements.end[places])
            copies = np.ones(len(places), np.intp)
            spans = (
                np.full(len(places), number),
                *span_columns,
                statements.size[places],
                copies,
                index.rows.time[rows],
            )
            columns_by_scope.append((*spans, scores, relevance))

    *columns, scores, relevance = map(np.concatenate, zip(*columns_by_scope, strict=True))
    return Ranking(Spans(*columns), scores, relevance, weak=False) if len(scores) else None


def _repetition(vectors: Floats, classifiers: Classifiers) -> Floats:
    """Return what each statement loses for the better ones on its subject, so that a profile covers many."""
    is_alike = np.tril(classifiers.closeness(vectors @ vectors.T) >= _SAME_SUBJECT_CLOSENESS, -1)
    return np.asarray(_SAME_SUBJECT_PENALTY * is_alike.sum(axis=1), np.float32)
