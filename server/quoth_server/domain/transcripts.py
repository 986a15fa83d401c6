"""Transcribed speech, and whether its recogniser was sure enough of the words to draw anything from them."""

import json

from quoth_server.domain.records import StoredRecord

CONFIDENCE_KEY = "transcript_confidence"
"""The key in a record's metadata whose value, from 0 to 1, says how sure a recogniser was of the record's text."""

MIN_CONFIDENCE = 0.7
"""It was chosen by `tests/benchmarks/voice.py --only noise`. Below it, most transcripts have many wrong words."""


def is_unsure_transcript(record: StoredRecord) -> bool:
    """Return whether a record is marked as speech that may have been misheard. A mark that is no number is ignored."""
    if CONFIDENCE_KEY not in record.metadata_json:  # This saves parsing the metadata of most records.
        return False
    confidence = json.loads(record.metadata_json).get(CONFIDENCE_KEY)
    return type(confidence) in (int, float) and confidence < MIN_CONFIDENCE
