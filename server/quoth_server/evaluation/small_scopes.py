"""Cut small scopes out of a labelled one, so that relevance is also fitted on what a new user's memory is like."""

import random
from collections.abc import Collection, Iterator, Mapping

from quoth_server.domain.records import StoredRecord
from quoth_server.index.scope_index import ScopeIndex

_OTHER_RECORD_COUNTS = (4, 15, 60)  # How many records stand beside a question's answer.


def sample_small_scopes(
    index: ScopeIndex,
    records: Mapping[int, StoredRecord],
    answer_seq: int,
    evidence_seqs: Collection[int],
    generator: random.Random,
) -> Iterator[ScopeIndex]:
    """Yield indexes of a few of a scope's records: of each size, one with a question's answer and one without.

    `records` are all of the scope's, by sequence number. The question's other evidence is in no sample. About half of
    the samples have their records as notes, with no session.
    """
    others = sorted(records.keys() - set(evidence_seqs))
    for count in _OTHER_RECORD_COUNTS:
        for answer in ([answer_seq], []):
            seqs = sorted({*answer, *generator.sample(others, min(count, len(others)))})
            as_notes = generator.random() < 0.5
            sample = [records[seq]._replace(session="") if as_notes else records[seq] for seq in seqs]
            if sample:
                yield _index_again(index, sample)


def _index_again(index: ScopeIndex, records: list[StoredRecord]) -> ScopeIndex:
    """Return an index of only some records of another, with the vectors that they have there."""
    small = ScopeIndex(index.model_id, index.vectors.dimensions)
    small.add(records)
    with index.lock:
        vectors = {record.seq: index.vectors.take(index.rows_of([record.seq]))[0].tobytes() for record in records}
    small.set_vectors(vectors)
    small.finish_update(last_seq=records[-1].seq, erased_seqs=[], speaker_map=index.speaker_map)
    return small
