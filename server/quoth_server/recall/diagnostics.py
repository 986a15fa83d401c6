"""Work out at which stage of a recall each followed record dropped out."""

from collections.abc import Mapping, Sequence

import numpy as np

from quoth_server.domain.records import StoredRecord
from quoth_server.recall.budget import QUOTE_OVERHEAD_BYTES, room_for_quotes
from quoth_server.recall.copies import collapse_candidates
from quoth_server.recall.ranker import Ranking
from quoth_server.recall.types import Fate, IndexedScope, Order, Pack, RecallRequest, Stage


def find_fates(
    scopes: Sequence[IndexedScope],
    request: RecallRequest,
    ranking: Ranking | None,
    pack: Pack,
    *,
    followed_records: Sequence[Mapping[str, StoredRecord]],
) -> list[Fate]:
    """Return the fate of each record that the request follows, in the request's order.

    `followed_records` has, for each scope, those of the records that it holds, by id.
    """
    fates = {record_id: Fate(record_id, Stage.STORE) for record_id in request.follow}
    for scope_number, (scope, index) in enumerate(scopes):
        for record_id, record in followed_records[scope_number].items():
            with index.lock:
                row = index.first_row(record.seq)
                if row is None:
                    continue
                allowed = index.filter_mask(request.filter, request.include_archived)
                passes_filter = allowed[row]
                has_vector = index.rows.embedded[row]
                seq = record.seq
                if allowed[row] and request.order is not Order.RECENT:  # A copy shares the fate of the latest.
                    seq = int(index.rows.seq[collapse_candidates(index, np.array([row]), allowed, None).rows[0]])
            seqs = {record.seq, seq}
            rank, fits = _find_rank(ranking, scope_number, seqs, request.budget) if ranking else (0, False)

            if any(quote.scope == scope.name and quote.record.seq in seqs for quote in pack.quotes):
                lost_at = Stage.NONE
            elif rank:
                lost_at = Stage.PACK if fits and rank <= (request.limit or rank) else Stage.RANK
            elif not passes_filter:
                lost_at = Stage.FILTER
            else:
                lost_at = Stage.GATHER if has_vector else Stage.INDEX
            fates[record_id] = Fate(record_id, lost_at, rank)
    return list(fates.values())


def _find_rank(ranking: Ranking, scope_number: int, seqs: set[int], budget: int) -> tuple[int, bool]:
    """Return the rank of some records' best span, and whether that would fit if the pack were filled by score alone.

    Ranks count from 1. A record that was no candidate gets 0.
    """
    spans = ranking.spans
    order = ranking.best_first()
    matches = np.flatnonzero((spans.scope[order] == scope_number) & np.isin(spans.seq[order], list(seqs)))
    if not len(matches):
        return 0, False
    rank = int(matches[0]) + 1
    bytes_so_far = int((spans.size[order[:rank]] + QUOTE_OVERHEAD_BYTES).sum())
    return rank, bytes_so_far <= room_for_quotes(budget)
