"""What callers say of records: pins, the archive, and feedback."""

from collections.abc import Mapping, Sequence
from datetime import datetime

from quoth_server.domain import identifiers, limits, times
from quoth_server.domain.errors import invalid
from quoth_server.domain.keys import Key, Permission
from quoth_server.domain.record_state import Feedback, Link, Verdict
from quoth_server.dynamics import use_counter
from quoth_server.store import erase, feedback, quotas, record_state
from quoth_server.store.database import Database
from quoth_server.store.record_state import RecordStateBatch

_VOUCHED = 2  # A caller's word that records helped together counts as two packs that merely held them.


async def mark(
    database: Database, key: Key, scope: str, record_ids: Sequence[str], pinned: bool | None, archived: bool | None
) -> tuple[int, int]:
    """Return how many records changed, and the revision."""
    grant, ids = key.grant(scope, Permission.WRITE), identifiers.labels(record_ids, "record_ids", limits.BATCH)
    if not ids or (pinned is None and archived is None):
        raise invalid("give at least one record id, and pinned or archived")

    def change(sheet: RecordStateBatch) -> int:
        seqs, now = sheet.find(ids), times.now()
        before = [sheet[seq] for seq in seqs]
        for seq, was in zip(seqs, before, strict=True):
            if pinned not in (None, was.pinned):
                sheet.mark(seq, pinned=pinned)
            if archived and not was.archived:
                sheet.mark(seq, archived=now)
            elif archived is False and was.archived:
                bring_back(sheet, seq, now)
        return sum(sheet[seq] != was for seq, was in zip(seqs, before, strict=True))

    return await record_state.edit(database, grant, change)


def bring_back(sheet: RecordStateBatch, seq: int, now: int) -> None:
    """Its retention starts afresh, or the next forgetting would take it again."""
    sheet.mark(seq, archived=0, faded=False, last_used=now)


async def give_feedback(
    database: Database, key: Key, scope: str, query: str, asked: datetime, given: Mapping[Verdict | None, Sequence[str]]
) -> int:
    """Those under None lose their verdict. Return the revision."""
    grant = key.grant(scope, Permission.WRITE)
    limits.at_most(limits.QUERY_CHARACTERS, len(query), "the query", "characters")
    if not query.strip() or "\0" in query:
        raise invalid("the query is empty or holds NUL; give it as it was asked")
    lists = {verdict: identifiers.labels(ids, "the feedback", limits.FEW) for verdict, ids in given.items()}
    every = [record_id for ids in lists.values() for record_id in ids]
    limits.within(range(1, limits.FEW + 1), len(every), "the number of records")
    if twice := next((record_id for record_id in every if every.count(record_id) > 1), None):
        raise invalid(f"the record {twice!r} has two verdicts; give it one")
    if key.quotas.stored_bytes is not None and (verdicts := len(every) - len(lists[None])):
        await quotas.check_room(database, key.tenant_id, key.quotas.stored_bytes, verdicts * len(query.encode()))

    def change(sheet: RecordStateBatch) -> None:
        seqs, now = dict(zip(every, sheet.find(every), strict=True)), times.now()
        said = [
            Feedback(seqs[record_id], verdict.value, query, times.instant(asked), times.offset(asked), now)
            for verdict, ids in lists.items()
            for record_id in ids
            if verdict
        ]
        news = feedback.put(sheet, said, [(seqs[record_id], query) for record_id in lists[None]])
        if helped := [one.record_seq for one in news if one.verdict == Verdict.HELPFUL]:
            earlier = feedback.helped(sheet, query).difference(helped)
            use_counter.apply(sheet, [use_counter.Use(now, helped, weight=_VOUCHED)])
            sheet.link([(seq, Link(other, together=_VOUCHED)) for seq in helped for other in earlier])

    _, revision = await record_state.edit(database, grant, change)
    if lists[None]:
        await erase.flush(database)
    return revision
