"""Finding the statements of records: their sentences that say something lasting."""

import asyncio
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from quoth_server.domain.records import DOCUMENT_KIND, HINT_KIND, Role, StoredRecord
from quoth_server.domain.statements import SentenceLabel
from quoth_server.index import chunker, text_features
from quoth_server.index.statement_index import CERTAIN, statement_dtype, statement_terms
from quoth_server.index.vectors import quantise
from quoth_server.models.embedder_pool import EmbedderPool
from quoth_server.models.interface import Floats


class _Sentence(NamedTuple):
    """A sentence that is kept as a statement."""

    seq: int
    start: int
    end: int
    text: str
    terms: list[int]
    whole_span: int | None
    """If the sentence is all of its span, that span's position among the spans of all the records."""


async def find_statements(
    pool: EmbedderPool, records: Sequence[StoredRecord], span_vectors: Floats, *, urgent: bool
) -> dict[int, bytes]:
    """Return each record's statements in their stored form, by sequence number. A record without any may be left out.

    `span_vectors` are the vectors of all the records' spans, in order. The caller counts the pool's usage.
    """
    sentences = await asyncio.to_thread(_first_person_sentences, records)
    parts_of_spans = [sentence.text for sentence in sentences if sentence.whole_span is None]
    new_vectors = iter(await pool.embed_documents(parts_of_spans, urgent=urgent))

    chances = [CERTAIN * (label is SentenceLabel.ABOUT) for label in SentenceLabel]
    statements_by_seq: dict[int, bytes] = {}
    for seq, start, end, text, terms, whole_span in sentences:
        vector = next(new_vectors) if whole_span is None else span_vectors[whole_span]
        fields = (start, end, len(text.encode()), chances, 0, terms, quantise(vector))
        packed = np.array([fields], statement_dtype(pool.dimensions)).tobytes()
        statements_by_seq[seq] = statements_by_seq.get(seq, b"") + packed
    return statements_by_seq


def _first_person_sentences(records: Sequence[StoredRecord]) -> list[_Sentence]:
    spans = [(record, span) for record in records for span in chunker.split(record.text)]
    sentences = []
    for position, (record, span) in enumerate(spans):
        if record.role not in (Role.USER, Role.NONE) or record.kind in (DOCUMENT_KIND, HINT_KIND):
            continue
        sentence_spans = chunker.split_sentences(record.text, span)
        whole_span = position if len(sentence_spans) == 1 else None
        for start, end in sentence_spans:
            text = record.text[start:end]
            if text_features.find_features(text) & text_features.FIRST_PERSON:
                sentences.append(_Sentence(record.seq, start, end, text, statement_terms(text), whole_span))
    return sentences
