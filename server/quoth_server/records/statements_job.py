"""The background job that finds the statements of records which an earlier release indexed without any."""

from collections.abc import Sequence

import numpy as np

from quoth_server.domain.jobs import Job
from quoth_server.domain.records import StoredRecord
from quoth_server.domain.scopes import Scope
from quoth_server.index.vectors import dequantise
from quoth_server.models.current_embedder import CurrentEmbedder, LoadedEmbedder
from quoth_server.models.embedder_pool import noting_documents
from quoth_server.records.find_statements import find_statements
from quoth_server.store import scopes, vectors
from quoth_server.store.database import Database

# An import shares the bulk threads with one such piece at a time. This is a quarter of what its two workers give them.
_RECORDS_PER_COMMIT = 128


async def add_missing_statements(database: Database, embedder: CurrentEmbedder, job: Job) -> None:
    """Find the statements of those of a job's records that have vectors but no statements yet, a piece at a time."""
    first_seq = job.first_seq
    has_more = True
    while has_more and (scope := await scopes.by_id(database, job.scope_id)):
        records, has_more = await vectors.list_without_statements(
            database, scope, first_seq, job.last_seq, _RECORDS_PER_COMMIT
        )
        loaded = await embedder.get(scope.model_id)
        if not records or loaded.model_id != scope.model_id:  # A reindex finds the statements itself.
            return
        await _add_statements(database, scope, loaded, records)
        first_seq = records[-1].seq + 1


async def _add_statements(
    database: Database, scope: Scope, embedder: LoadedEmbedder, records: Sequence[StoredRecord]
) -> None:
    """Find and store the statements of some records, from the vectors that their spans already have."""
    stored = await vectors.by_seq(database, scope, [record.seq for record in records])
    records = [record for record in records if record.seq in stored.vectors]  # The others have just been erased.
    if not records:
        return
    data = b"".join(stored.vectors[record.seq] for record in records)
    span_vectors = dequantise(np.frombuffer(data, np.int8).reshape(-1, embedder.pool.dimensions))

    with noting_documents() as texts:
        found = await find_statements(embedder.pool, records, span_vectors, urgent=False)
    embedder.count_usage(scope, texts)
    statements_by_seq = {record.seq: found.get(record.seq, b"") for record in records}
    await vectors.save_missing_statements(database, scope.id, embedder.model_id, statements_by_seq)
