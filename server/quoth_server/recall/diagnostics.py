"""Work out at which stage of a recall each followed record dropped out."""

from collections.abc import Mapping, Sequence

import numpy as np

from quoth_server.domain.records import StoredRecord
from quoth_server.recall.budget import QUOTE_OVERHEAD_BYTES, room_for_quotes
from quoth_server.recall.ranker import Ranking
from quoth_server.recall.types import Fate, IndexedScope, Pack, RecallRequest, Stage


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
    quoted_ids = {quote.record.record_id for quote in pack.quotes}
    for scope_number, (_, index) in enumerate(scopes):
        for record_id, record in followed_records[scope_number].items():
            with index.lock:
                row = index.first_row(record.seq)
                if row is None:
                    continue
                passes_filter = index.filter_mask(request.filter, request.include_archived)[row]
                has_vector = index.rows.embedded[row]
            rank, fits = _find_rank(ranking, scope_number, record.seq, request.budget) if ranking else (0, False)

            if record_id in quoted_ids:
                lost_at = Stage.NONE
            elif rank:
                lost_at = Stage.PACK if fits else Stage.RANK
            elif not passes_filter:
                lost_at = Stage.FILTER
            else:
                lost_at = Stage.GATHER if has_vector else Stage.INDEX
            fates[record_id] = Fate(record_id, lost_at, rank)
    return list(fates.values())


def _find_rank(ranking: Ranking, scope_number: int, seq: int, budget: int) -> tuple[int, bool]:
    """Return the rank of a record's best span, and whether that would fit if the pack were filled by score alone.

    Ranks count from 1. A record that was no candidate gets 0.
    """
    spans = ranking.spans
    order = ranking.best_first()
    matches = np.flatnonzero((spans.scope[order] == scope_number) & (spans.seq[order] == seq))
    if not len(matches):
        return 0, False
    rank = int(matches[0]) + 1
    bytes_so_far = int((spans.size[order[:rank]] + QUOTE_OVERHEAD_BYTES).sum())
    return rank, bytes_so_far <= room_for_quotes(budget)
