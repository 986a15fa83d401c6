"""What the rules would draw from records that are not stored."""

from collections.abc import Sequence
from typing import NamedTuple

from quoth_server.domain import times
from quoth_server.domain.claims import Claim
from quoth_server.domain.records import Record, StoredRecord
from quoth_server.ingest.validation import Submission, admit
from quoth_server.knowledge import claiming

_UNSTORED = -1  # A sequence number that no record has, so no correction of a speaker applies to it.


class Preview(NamedTuple):
    record: StoredRecord | None
    claims: list[Claim]
    error: str = ""


def preview(sent: Sequence[Submission]) -> list[Preview]:
    now, previews = times.now(), []
    for admitted in map(admit, sent):
        if isinstance(admitted, Record):
            timed = admitted._replace(time=now) if admitted.time is None else admitted
            record = StoredRecord._make((_UNSTORED, "", now, *timed))
            previews.append(Preview(record, claiming.by_rules(record)))
        else:
            previews.append(Preview(None, [], admitted.error))
    return previews
