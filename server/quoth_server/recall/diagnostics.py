"""How far some records got in a recall."""

from collections.abc import Sequence

import numpy as np

from quoth_server.domain.limits import TOKEN_BYTES
from quoth_server.recall import prompt
from quoth_server.recall.budget import FRAMING_BYTES
from quoth_server.recall.pack_builder import IndexedScope, Ranked
from quoth_server.recall.types import Fate, Pack, RecallRequest, Stage
from quoth_server.store import records
from quoth_server.store.database import Database


async def fates(
    database: Database, sources: Sequence[IndexedScope], request: RecallRequest, ranked: Ranked | None, pack: Pack
) -> list[Fate]:
    found = {record_id: Fate(record_id, Stage.STORE) for record_id in request.follow}
    quoted = {quote.record.record_id for quote in pack.quotes}
    for number, (scope, index) in enumerate(sources):
        for record_id, record in (await records.by_id(database, scope, request.follow)).items():
            with index.lock:
                if (row := index.first_row(record.seq)) is None:
                    continue
                passes, embedded = index.filter_mask(request.only, request.archive)[row], index.rows.embedded[row]
            rank, fits = _place(ranked, number, record.seq, request.budget) if ranked else (0, False)
            if rank:
                stage = Stage.PACK if fits else Stage.RANK
            else:
                stage = (Stage.GATHER if embedded else Stage.INDEX) if passes else Stage.FILTER
            found[record_id] = Fate(record_id, Stage.NONE if record_id in quoted else stage, rank)
    return list(found.values())


def _place(ranked: Ranked, scope: int, seq: int, budget: int) -> tuple[int, bool]:
    """The rank of a record's best span, and whether that would fit if the pack were filled by score alone."""
    order = np.argsort(-ranked.scores, kind="stable")
    if not len(own := np.flatnonzero((ranked.spans.scope[order] == scope) & (ranked.spans.seq[order] == seq))):
        return 0, False
    needed = prompt.FRAME_BYTES + int((ranked.spans.size[order[: own[0] + 1]] + FRAMING_BYTES).sum())
    return int(own[0]) + 1, needed <= budget * TOKEN_BYTES
